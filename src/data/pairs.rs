//! Tells from their names which arrays belong together, and which part a file or folder is.
//!
//! A name is a list of words in any letter case, whatever stands between them, and includes the folders below the one
//! that the user gave. So `train-images-idx3-ubyte.gz`, `Train_Images.idx` and `train/images.idx` all mean the same.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::images;
use crate::encode::Part;
use crate::encode::spelling::words::of_name;
use crate::option::TEST;
use crate::{Error, Result};

/// How many folders deep to look. torchvision keeps the files in `MNIST/raw`.
const DEPTH: usize = 3;
const ELEMENT_TYPES: [&str; 7] = ["byte", "sbyte", "short", "int", "uint", "float", "double"];

/// The files of one part of a data set.
#[derive(Debug, PartialEq)]
pub struct Pair {
    pub inputs: PathBuf,
    pub labels: Option<PathBuf>,
}

/// What some words say.
#[derive(Clone, Default, PartialEq)]
struct Meaning {
    /// Whether they say "images" or "labels", and if so, whether the latter.
    labels: Option<bool>,
    part: Option<Part>,
    /// The words that have no role, such as `emnist` and `letters`.
    set: Vec<String>,
}

impl Meaning {
    fn with(mut self, words: &[String]) -> Self {
        let is_numpy = words.last().is_some_and(|last| last == "npy");
        for word in words {
            match word.as_str() {
                "images" | "image" | "imgs" | "img" | "x" => self.labels = Some(false),
                "labels" | "label" | "lbls" | "lbl" | "y" => self.labels = Some(true),
                "data" | "features" | "inputs" if is_numpy => self.labels = self.labels.or(Some(false)),
                "targets" | "target" if is_numpy => self.labels = Some(true),
                "train" | "training" => self.part = Some(Part::Training),
                "val" | "valid" | "validation" => self.part = Some(Part::Validation),
                "t10k" | "test" | "testing" => self.part = Some(Part::Test),
                _ if says_array(word) || ELEMENT_TYPES.contains(&word.trim_end_matches(char::is_numeric)) => {}
                _ => self.set.push(word.clone()),
            }
        }
        self
    }

    /// Whether it is labels, and its part.
    fn role(&self) -> (bool, Part) {
        (self.labels == Some(true), self.part.unwrap_or(Part::Training))
    }
}

fn says_array(word: &str) -> bool {
    word.starts_with("idx") || word == "ubyte" || word == "npy"
}

/// The words of a path's last part, without `gz`.
pub fn words(path: &Path) -> Vec<String> {
    of_name(&path.file_name().unwrap_or_default().to_string_lossy()).into_iter().filter(|word| word != "gz").collect()
}

/// The part that the name of a file or a folder speaks of.
pub fn part_of(path: &Path) -> Option<Part> {
    Meaning::default().with(&words(path)).part
}

/// A file whose name says that it is an array of inputs or of labels.
struct Name {
    path: PathBuf,
    meaning: Meaning,
}

impl Name {
    /// `folders` is what the folders above it say.
    fn parse(path: &Path, folders: &Meaning) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let words = words(path);
        // `train-labels.csv` and hidden copies such as `._train-labels-idx1-ubyte` are something else.
        let has_extension = name.trim_end_matches(".gz").contains('.');
        let plausible = (!has_extension || words.iter().any(|word| says_array(word))) && !name.starts_with('.');
        let meaning = folders.clone().with(&words);
        (plausible && meaning.labels.is_some()).then(|| Self { path: path.into(), meaning })
    }

    fn is_labels(&self) -> bool {
        self.meaning.role().0
    }

    /// The file of the other kind that goes with this one.
    fn partner<'a>(&self, names: &'a [Name]) -> Option<&'a Name> {
        let wanted = Meaning { labels: Some(!self.is_labels()), ..self.meaning.clone() };
        names.iter().find(|other| other.meaning == wanted)
    }

    /// Another file that claims this one's place. A copy with the same words, packed or not, is no rival.
    fn rival<'a>(&self, names: &'a [Name]) -> Option<&'a Name> {
        let same_place =
            |other: &&Name| (other.meaning.role(), &other.meaning.set) == (self.meaning.role(), &self.meaning.set);
        names
            .iter()
            .filter(same_place)
            .find(|other| other.meaning != self.meaning || words(&other.path) != words(&self.path))
    }

    fn pair(&self, names: &[Name]) -> Result<Pair> {
        let partner = self.partner(names);
        if let Some((one, other)) = partner.and_then(|partner| Some((partner, partner.rival(names)?))) {
            let problem = format!("goes with both {} and {}", one.path.display(), other.path.display());
            return Err(Error::file(&self.path, problem, "Move one of them to another folder."));
        }
        match (self.is_labels(), partner.map(|partner| partner.path.clone())) {
            (false, labels) => Ok(Pair { inputs: self.path.clone(), labels }),
            (true, Some(inputs)) => Ok(Pair { inputs, labels: Some(self.path.clone()) }),
            (true, None) => {
                let remedy =
                    "Put the two in one folder, with names that differ only in the words \"images\" and \"labels\".";
                Err(Error::file(&self.path, "no file of images goes with it", remedy))
            }
        }
    }
}

/// The pair that a file belongs to. A file that its name does not explain is inputs without labels.
pub fn around(file: &Path) -> Result<Pair> {
    let Some(name) = Name::parse(file, &Meaning::default()) else {
        return Ok(Pair { inputs: file.into(), labels: None });
    };
    let neighbours = entries(file.parent().unwrap_or(Path::new("")))?.into_iter().filter(|path| !path.is_dir());
    name.pair(&neighbours.filter_map(|path| Name::parse(&path, &Meaning::default())).collect::<Vec<_>>())
}

/// The parts among a folder's arrays.
pub fn in_folder(folder: &Path) -> Result<Vec<(Part, Pair)>> {
    parts(folder, &nearest(folder)?)
}

/// The parts among the entries of a NumPy archive.
pub fn in_archive(archive: &Path, entries: &[PathBuf]) -> Result<Vec<(Part, Pair)>> {
    let lone = |inputs: &PathBuf, labels: Option<&PathBuf>| {
        Ok(vec![(Part::Training, Pair { inputs: inputs.clone(), labels: labels.cloned() })])
    };
    match entries {
        [only] => lone(only, None),
        // These are the names of arrays that were saved without any.
        [first, second] if first.ends_with("arr_0.npy") && second.ends_with("arr_1.npy") => lone(first, Some(second)),
        _ => {
            // Arrays such as `label_names` have a word to spare.
            let names = entries.iter().filter_map(|entry| Name::parse(entry, &Meaning::default()));
            parts(archive, &names.filter(|name| name.meaning.set.is_empty()).collect::<Vec<_>>())
        }
    }
}

fn parts(folder: &Path, names: &[Name]) -> Result<Vec<(Part, Pair)>> {
    let images = || names.iter().filter(|name| !name.is_labels());
    let Some(first) = images().next() else { return Ok(Vec::new()) };
    let other_set = images().find(|name| name.meaning.set != first.meaning.set).map(|other| (first, other));
    if let Some((one, other)) = other_set.or_else(|| images().find_map(|name| Some((name, name.rival(names)?)))) {
        let problem = format!("holds several data sets, such as {} and {}", one.path.display(), other.path.display());
        return Err(Error::file(
            folder,
            problem,
            format!("Give one set's file of images, and its test images with {TEST}."),
        ));
    }
    // Labels whose images are missing would otherwise make a test part pass for training data.
    for labels in names.iter().filter(|name| name.is_labels() && name.meaning.set == first.meaning.set) {
        labels.pair(names)?;
    }
    let of_part = |part| images().find(|name| name.meaning.role().1 == part).map(|name| Ok((part, name.pair(names)?)));
    [Part::Training, Part::Validation, Part::Test].into_iter().filter_map(of_part).collect()
}

/// Whether `folder` has a file that serves as `file` would, under any spelling.
pub fn has(folder: &Path, file: &str) -> Result<bool> {
    let role = Meaning::default().with(&words(file.as_ref())).role();
    Ok(folder.join(file).exists() || nearest(folder)?.iter().any(|name| name.meaning.role() == role))
}

/// The arrays of the shallowest level that has any. A folder such as `test`, whose name is no set's, adds no level.
fn nearest(folder: &Path) -> Result<Vec<Name>> {
    let mut names = Vec::new();
    let mut next_level = Vec::new();
    let mut level = VecDeque::from([(folder.to_path_buf(), Meaning::default(), 0)]);
    while let Some((folder, meaning, depth)) = level.pop_front() {
        // A folder below that cannot be read may have nothing to do with the data.
        for path in if depth == 0 { entries(&folder)? } else { entries(&folder).unwrap_or_default() } {
            if images::is_named_so(&path) {
                continue;
            }
            if !path.is_dir() {
                names.extend(Name::parse(&path, &meaning));
            } else if depth < DEPTH {
                let below = meaning.clone().with(&words(&path));
                if below.set == meaning.set {
                    level.push_back((path, below, depth + 1));
                } else {
                    next_level.push((path, below, depth + 1));
                }
            }
        }
        if level.is_empty() && names.is_empty() {
            level.extend(next_level.drain(..));
        }
    }
    Ok(names)
}

/// In order of name, so an unpacked file comes before its `.gz`.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = Path::new(".").join(folder).read_dir().map_err(Error::io("list it", folder))?;
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    Ok(paths)
}

//! Finds what the user calls DATA, and reads it into pictures and labels.

mod digits;
mod download;
mod idx;
mod idx_names;

use std::path::Path;

pub use download::Store;

use self::idx_names::Pair;
use crate::encode::{Part, Pictures, Preview};
use crate::{Error, Observer, Result};

/// A data set that has been found, but not yet read.
#[derive(Debug)]
pub struct Source {
    name: String,
    training: Place,
    test: Option<Place>,
}

#[derive(Debug)]
enum Place {
    Digits,
    Idx(Pair),
}

impl Source {
    /// `data` is a file, a folder or a built-in name; a path that exists wins. A missing built-in set is downloaded.
    pub fn locate(data: &Path, store: &Store, observer: &mut dyn Observer) -> Result<Self> {
        if data.try_exists().map_err(Error::io("open it", data))? {
            return Self::at(data, name_of(data));
        }
        let name = data.to_string_lossy().to_lowercase().replace('_', "-");
        if name == digits::NAME {
            return Ok(Self { name, training: Place::Digits, test: None });
        }
        let Some(remote) = download::REMOTES.iter().find(|remote| remote.name == name) else {
            let remedy = "Give an IDX file, a folder of them, or one of digits, mnist and fashion-mnist.";
            return Err(Error::file(data, "no such file, folder or built-in data set", remedy));
        };
        Self::at(&store.fetch(remote, observer)?, name)
    }

    fn at(path: &Path, name: String) -> Result<Self> {
        let (training, test) =
            if path.is_dir() { idx_names::in_folder(path)? } else { (idx_names::around(path)?, None) };
        Ok(Self { name, training: Place::Idx(training), test: test.map(Place::Idx) })
    }

    /// A name for files that are made from it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every file that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let pairs = [Some(&self.training), self.test.as_ref()].into_iter().filter_map(|place| match place {
            Some(Place::Idx(pair)) => Some(pair),
            _ => None,
        });
        pairs.flat_map(|pair| [Some(pair.pictures.as_path()), pair.labels.as_deref()]).flatten()
    }

    /// Its training part. A lone part is training data, whatever its files are called.
    pub fn training_part(&self) -> Result<Part> {
        self.training.part()
    }

    /// What can be told of its training part before the pictures are read, if anything can.
    pub fn preview(&self) -> Option<Preview> {
        let Place::Idx(Pair { pictures, labels: Some(labels) }) = &self.training else { return None };
        // A pipe can be read only once.
        (pictures.is_file() && labels.is_file()).then(|| idx::preview(pictures, labels).ok())?
    }

    /// Its own test part, if it has one.
    pub fn test_part(&self) -> Result<Option<Part>> {
        self.test.as_ref().map(Place::part).transpose()
    }

    /// What a model is scored on: the test part, or else the only part.
    pub fn part_to_score(&self) -> Result<Part> {
        self.to_score().part()
    }

    /// The pictures of [`Self::part_to_score`], which need no labels.
    pub fn pictures_to_predict(&self) -> Result<Pictures> {
        match self.to_score() {
            Place::Digits => Ok(digits::read()?.pictures),
            Place::Idx(pair) => idx::read_pictures(&pair.pictures),
        }
    }

    fn to_score(&self) -> &Place {
        self.test.as_ref().unwrap_or(&self.training)
    }
}

impl Place {
    fn part(&self) -> Result<Part> {
        let Self::Idx(Pair { pictures: path, labels }) = self else { return digits::read() };
        let pictures = idx::read_pictures(path)?;
        let labels = labels.as_ref().ok_or_else(|| idx_names::unpaired(path, "labels"))?;
        Part::new(pictures, idx::read_labels(labels)?)
    }
}

fn name_of(path: &Path) -> String {
    // `.` and `..` have no name of their own.
    let named = if path.file_name().is_some() { path.into() } else { path.canonicalize().unwrap_or_default() };
    let unpacked = if named.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")) {
        named.with_extension("")
    } else {
        named
    };
    let name = if path.is_dir() { unpacked.file_name() } else { unpacked.file_stem() };
    name.map_or("model".into(), |name| name.to_string_lossy().into())
}

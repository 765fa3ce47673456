//! Finds what the user calls DATA, and reads it into tables and images.

mod arrays;
mod digits;
mod download;
mod format;
mod grid;
mod image_folder;
mod images;
mod input;
mod limits;
mod options;
mod pairs;
mod parquet;
mod place;
pub mod slices;
mod text;
mod xlsx;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::download::Store;
use self::image_folder::ImageFolder;
pub use self::input::Batches;
use self::input::guarded;
use self::options::Request;
pub use self::options::{Encoding, ReadOptions, Separator};
use self::place::Place;
use crate::encode::{Data, DataSet, Hints, Part, Preview};
use crate::option::TEST;
use crate::{Error, Observer, Result};

/// A data set that has been found, but not yet read.
pub struct Source {
    name: String,
    options: ReadOptions,
    parts: BTreeMap<Part, Place>,
    /// Whether the test part came from [`Self::with_test`].
    test_is_given: bool,
}

impl Source {
    /// `data` is a file, a folder, `-` for standard input, or a built-in name; a path that exists wins.
    ///
    /// A missing built-in set is downloaded.
    pub fn locate(data: &Path, store: &Store, options: &ReadOptions, observer: &mut dyn Observer) -> Result<Self> {
        if data == Path::new(input::STDIN) || data.try_exists().map_err(Error::io("open it", data))? {
            return Self::new(data, name_of(data), place::find(data, options)?, options);
        }
        let name = data.to_string_lossy().to_lowercase().replace('_', "-");
        if name == digits::NAME {
            return Self::new(data, name, vec![(Part::Training, Place::Digits)], options);
        }
        let Some(remote) = download::REMOTES.iter().find(|remote| remote.name == name) else {
            let remedy = "Give a table, a folder of images, or one of digits, mnist and fashion-mnist.";
            return Err(Error::file(data, "no such file, folder or built-in data set", remedy));
        };
        Self::new(data, name, place::find(&store.fetch(remote, observer)?, options)?, options)
    }

    /// One for each path, except that a run of image files is one together. Each is opened in its turn.
    pub fn groups(paths: &[PathBuf]) -> impl Iterator<Item = &[PathBuf]> {
        paths.chunk_by(|one, next| [one, next].iter().all(|path| images::is_named_so(path) && path.is_file()))
    }

    /// As [`Self::locate`], for one of [`Self::groups`].
    pub fn locate_group(
        group: &[PathBuf],
        store: &Store,
        options: &ReadOptions,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        match group {
            [only] => Self::locate(only, store, options, observer),
            _ => Self::new(
                &group[0],
                name_of(&group[0]),
                vec![(Part::Training, Place::Images(ImageFolder::of_files(group.into())))],
                options,
            ),
        }
    }

    fn new(path: &Path, name: String, found: Vec<(Part, Place)>, options: &ReadOptions) -> Result<Self> {
        let count = found.len();
        let mut parts = found.into_iter().collect::<BTreeMap<_, _>>();
        if parts.len() < count {
            return Err(Error::file(
                path,
                "holds several training, validation or test parts",
                format!("Give the one that you mean, and a test part with {TEST}."),
            ));
        }
        // A lone part is training data, whatever its files are called.
        if let Some((_, first)) = parts.pop_first() {
            parts.insert(Part::Training, first);
        }
        Ok(Self { name, options: options.clone(), parts, test_is_given: false })
    }

    /// With what a model would be scored on in `other` as its test part.
    pub fn with_test(mut self, mut other: Self) -> Self {
        self.parts.extend(other.parts.pop_last().map(|(_, place)| (Part::Test, place)));
        Self { test_is_given: true, ..self }
    }

    /// A name for files that are made from it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every file that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.parts.values().flat_map(Place::files)
    }

    /// Whether its rows are the images in a folder, whose order the user cannot see.
    pub fn is_image_folder(&self) -> bool {
        matches!(self.to_score(), Place::Images(_))
    }

    /// What a model is scored on: the test part, or else the validation part, or else the only one.
    pub fn part_to_score(&self, hints: &Hints) -> Result<Data> {
        self.read_whole(self.to_score(), hints)
    }

    /// The rows of [`Self::part_to_score`], without ever holding them all.
    pub fn batches<'a>(&'a self, hints: &'a Hints) -> Result<Batches<'a>> {
        self.to_score().batches(Request { options: &self.options, hints, whole: false })
    }

    fn to_score(&self) -> &Place {
        self.parts.values().next_back().expect("a source has a part")
    }

    fn read_whole(&self, place: &Place, hints: &Hints) -> Result<Data> {
        let mut batches = place.batches(Request { options: &self.options, hints, whole: true })?;
        let mut data = batches.next().expect("a reader gives rows or an error")?;
        for next in batches {
            let next = next?;
            if !next.table.names().eq(data.table.names()) || next.images.is_some() != data.images.is_some() {
                let problem =
                    format!("has other columns than {}, or has them in another order", data.table.source.display());
                return Err(Error::file(
                    &next.table.source,
                    problem,
                    "Keep the files of one table in a folder of their own.",
                ));
            }
            data.append(next);
        }
        Ok(data)
    }
}

impl DataSet for Source {
    fn read(&self, part: Part, hints: &Hints) -> Result<Option<Data>> {
        self.parts.get(&part).map(|place| self.read_whole(place, hints)).transpose()
    }

    fn insists_on(&self, part: Part) -> bool {
        part == Part::Test && self.test_is_given
    }

    fn has(&self, part: Part) -> bool {
        self.parts.contains_key(&part)
    }

    fn preview(&self) -> Option<Preview> {
        if let Place::Arrays(pair) = &self.parts[&Part::Training] { arrays::preview(pair, &self.options) } else { None }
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
    name.filter(|&name| name != input::STDIN).map_or("model".into(), |name| name.to_string_lossy().into())
}

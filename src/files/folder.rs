//! Saving several results side by side.

use std::path::{Path, PathBuf};

use super::Destination;
use crate::option::OptionName;
use crate::{Error, Result};

/// A folder that results can be saved in. Check it before the work, so that no run is wasted.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    option: OptionName<'static>,
}

impl Folder {
    /// Checks that `path` can be written, or made. `option` is the one that names it.
    pub fn new(path: &Path, option: OptionName<'static>) -> Result<Self> {
        let whole = std::path::absolute(path).map_err(Error::io("write there", path))?;
        let nearest = whole.ancestors().find(|folder| folder.exists()).unwrap_or(&whole);
        if !nearest.is_dir() {
            return Err(Error::file(nearest, "is not a folder", format!("Give {option} a folder, or a new name.")));
        }
        tempfile::tempfile_in(nearest).map_err(Error::io("write there", path))?;
        Ok(Self { path: path.into(), option })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes some files, each a name and its contents, over any of those names. If one is `input`, it writes none.
    pub fn save(&self, files: &[(String, String)], input: Option<&Path>) -> Result<()> {
        std::fs::create_dir_all(&self.path).map_err(Error::io("make it", &self.path))?;
        let places =
            files.iter().map(|(name, _)| Destination::new(&self.path.join(name), self.option, input.into_iter()));
        let places: Vec<Destination> = places.collect::<Result<_>>()?;
        places.iter().zip(files).try_for_each(|(place, (_, contents))| place.replace(contents.as_bytes()))
    }
}

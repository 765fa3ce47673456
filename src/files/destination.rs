//! Saving a result without ever losing the one before it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Draft;
use crate::{Error, Result};

/// A place that a result can be saved to. Check it before the work, so that no run is wasted.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    previous: PathBuf,
}

impl Destination {
    /// Checks that `path` and the name for the file before it can be written, and that neither is one of the `inputs`.
    ///
    /// `option` is how a message refers to what names it.
    pub fn new<'a>(path: &Path, option: impl Display, inputs: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let inputs: Vec<&Path> = inputs.collect();
        // There may be a million images. Comparing sizes spares nearly all of them the search for their real path.
        let size = |path: &Path| path.metadata().map(|metadata| metadata.len()).ok();
        let is_input = |path: PathBuf| {
            let own = size(&path);
            inputs.iter().any(|input| size(input) == own && input.canonicalize().is_ok_and(|input| input == path))
        };
        let check = |path: &Path| {
            let refuse = |problem| Err(Error::file(path, problem, format!("Give {option} another file name.")));
            let names_a_folder =
                path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator);
            if names_a_folder || (path.exists() && !path.is_file()) {
                return refuse("is a folder or a device, not a file");
            }
            if path.canonicalize().is_ok_and(is_input) {
                return refuse("is an input of this command");
            }
            // Asking about a name finds one that is too long.
            path.try_exists().map(drop).map_err(Error::io("write it", path))
        };
        check(path)?;
        // Saving through a link replaces the file, not the link.
        let path = path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or_else(|| path.into());
        let mut previous = path.with_extension("previous");
        previous.add_extension(path.extension().unwrap_or_default());
        check(&previous)?;
        // Both names are in one folder, so one trial file answers for both.
        Draft::new(&path, &[])?;
        Ok(Self { path, previous })
    }

    /// Saves `contents`, and keeps nothing of a file that was there.
    pub fn replace(&self, contents: &[u8]) -> Result<()> {
        self.replace_guarded_like(contents, self)
    }

    /// The same, with the permissions of the `other` file if that exists.
    pub(crate) fn replace_guarded_like(&self, contents: &[u8], other: &Self) -> Result<()> {
        let draft = Draft::new(&self.path, contents)?;
        if other.path.exists() { draft.guarded_like(&other.path)? } else { draft }.publish()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Saves `contents`. A file that was there is kept, and its new name is returned. A failure leaves it in place.
    pub fn save(&self, contents: &[u8]) -> Result<Option<&Path>> {
        let draft = Draft::new(&self.path, contents)?;
        if !self.path.exists() {
            return draft.publish().map(|()| None);
        }
        let earlier = std::fs::read(&self.path).map_err(Error::io("read it", &self.path))?;
        Draft::new(&self.previous, &earlier)?.guarded_like(&self.path)?.publish()?;
        draft.guarded_like(&self.path)?.publish().map(|()| Some(self.previous.as_path()))
    }
}

//! Files that appear whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A file's next contents, safe on the disk beside it. Dropping it leaves no trace.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    pub fn new(path: &Path, contents: &[u8]) -> Result<Self> {
        let write = || {
            let folder = std::path::absolute(path)?.with_file_name("");
            // Opening it ourselves gives it the usual permissions, where a temporary file's are the owner's alone.
            let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            file.as_file_mut().write_all(contents)?;
            file.as_file().sync_all().map(|()| file)
        };
        Ok(Self { file: write().map_err(Error::io("write it", path))?, path: path.into() })
    }

    /// Gives it the permissions of another file.
    pub fn guarded_like(self, other: &Path) -> Result<Self> {
        let copied = other.metadata().and_then(|other| self.file.as_file().set_permissions(other.permissions()));
        copied.map_err(Error::io("write it", &self.path)).map(|()| self)
    }

    /// Puts it in the place of whatever has its name.
    pub fn publish(self) -> Result<()> {
        self.file.persist(&self.path).map(drop).map_err(|failure| Error::io("replace it", &self.path)(failure.error))
    }
}

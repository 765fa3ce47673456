//! Files that appear whole or not at all.

use std::fs::File;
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
            // Opening it ourselves gives it the usual permissions, where a temporary file's are the owner's alone.
            let mut file =
                tempfile::Builder::new().prefix(&prefix(path)).make_in(folder(path)?, |path| File::create_new(path))?;
            file.as_file_mut().write_all(contents)?;
            if contents.is_empty() { Ok(file) } else { file.as_file().sync_all().map(|()| file) }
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
        self.file.persist(&self.path).map_err(|failure| Error::io("replace it", &self.path)(failure.error))?;
        // This makes the new name outlast a power cut. Some systems cannot do it, and the file is whole regardless.
        _ = folder(&self.path).and_then(File::open).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// Removes the drafts of `path` that a killed program has left.
    pub fn sweep(path: &Path) {
        let prefix = prefix(path);
        let entries = folder(path).and_then(std::fs::read_dir).into_iter().flatten().flatten();
        for draft in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix)) {
            _ = std::fs::remove_file(draft.path());
        }
    }
}

fn folder(path: &Path) -> std::io::Result<PathBuf> {
    Ok(std::path::absolute(path)?.with_file_name(""))
}

/// The file's own name may leave no room for more.
fn prefix(path: &Path) -> String {
    let mut sum = flate2::Crc::new();
    sum.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    format!(".perc-draft-{:08x}-", sum.sum())
}

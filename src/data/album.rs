//! Picture files in folders: a folder for each class, perhaps inside one for each part.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::pairs;
use super::pictures::{decode_file, rows};
use crate::encode::table::Chunk;
use crate::encode::{Cell, Data, Part, PictureFile};
use crate::wording::count;
use crate::{Error, Result};

const EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "jpe", "jfif", "bmp"];
const OTHER_EXTENSIONS: [&str; 9] = ["gif", "webp", "tif", "tiff", "heic", "heif", "avif", "ppm", "pgm"];

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub fn is_named_so(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

/// Picture files, which are in a folder or were given one by one.
#[derive(Debug)]
pub struct Album {
    source: PathBuf,
    pub files: Vec<PathBuf>,
    /// Whether the folders directly below `source` name classes.
    labelled: bool,
    note: Option<String>,
}

impl Album {
    pub fn of_files(files: Vec<PathBuf>) -> Self {
        let source = if files.len() == 1 {
            files[0].clone()
        } else {
            format!("{} and {} more", files[0].display(), files.len() - 1).into()
        };
        Self { source, files, labelled: false, note: None }
    }

    /// The parts of a folder, if it has pictures. They are in order of name.
    pub fn in_folder(folder: &Path) -> Result<Vec<(Part, Self)>> {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !(entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX")
        };
        let (mut files, mut others) = (Vec::new(), Vec::new());
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
            let entry = entry.map_err(|cause| Error::Io {
                path: cause.path().unwrap_or(folder).into(),
                action: "read it",
                cause: cause.into(),
            })?;
            if entry.file_type().is_file() && is_named_so(entry.path()) {
                files.push(entry.into_path());
            } else if has_extension(entry.path(), &OTHER_EXTENSIONS) {
                others.push(entry.into_path());
            }
        }
        let note = others.first().map(|first| {
            format!("left out {} not in PNG, JPEG or BMP, such as {}.", count(others.len(), "picture"), first.display())
        });
        let mut parts = Self::split(folder.into(), files);
        parts.iter_mut().for_each(|(_, album)| album.note.clone_from(&note));
        Ok(parts)
    }

    fn split(folder: PathBuf, files: Vec<PathBuf>) -> Vec<(Part, Self)> {
        let depth = folder.components().count();
        let below = |file: &Path| file.components().count() - depth - 1;
        let first = |file: &Path| file.components().take(depth + 1).collect::<PathBuf>();
        let groups: Vec<&[PathBuf]> =
            files.chunk_by(|one, other| one.components().nth(depth) == other.components().nth(depth)).collect();
        let has_classes = |group: &[PathBuf]| group.iter().any(|file| below(file) > 1);
        let part_of = |group: &[PathBuf]| pairs::part_of(&first(&group[0])).filter(|_| below(&group[0]) > 0);
        // A class may be called "train", but then it has no classes in it.
        if groups.iter().any(|group| part_of(group).is_some() && has_classes(group)) {
            let album =
                |group: &&[PathBuf]| Some((part_of(group)?, Self::split(first(&group[0]), group.to_vec()).pop()?.1));
            return groups.iter().filter_map(album).collect();
        }
        match groups[..] {
            [] => Vec::new(),
            // Unpacking an archive often leaves one folder inside another.
            [only]
                if only.iter().all(|file| below(file) > 1)
                    || (below(&only[0]) > 0 && first(&only[0]).file_name() == folder.file_name()) =>
            {
                Self::split(first(&only[0]), files)
            }
            _ => vec![(
                Part::Training,
                Self { labelled: files.iter().any(|file| below(file) > 0), source: folder, files, note: None },
            )],
        }
    }

    pub fn is_labelled(&self) -> bool {
        self.labelled
    }

    pub fn read(&self) -> Data {
        let depth = self.source.components().count();
        let label = |file: &'_ PathBuf| {
            let class = file.parent().and_then(|folder| folder.components().nth(depth));
            class.map_or(Cell::Blank, |class| Cell::Text(class.as_os_str().to_string_lossy().into_owned().into()))
        };
        let labels = self.labelled.then(|| Chunk::of_cells(self.files.iter().map(label)));
        let files = self.files.iter().cloned().map(|path| -> PictureFile {
            Arc::new(move || decode_file(&std::fs::read(&path).map_err(Error::io("read it", &path))?, &path))
        });
        let mut data = rows(&self.source, labels, &self.files, files.collect());
        data.notes.extend(self.note.iter().map(|note| format!("{}: {note}", self.source.display())));
        data
    }
}

//! Image files in folders: a folder for each class, perhaps inside one for each part.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::images::{decode_file, has_extension, is_named_so, rows};
use super::pairs;
use crate::encode::table::Chunk;
use crate::encode::{Cell, Data, ImageFile, Part};
use crate::wording::count;
use crate::{Error, Result};

const OTHER_EXTENSIONS: [&str; 9] = ["gif", "webp", "tif", "tiff", "heic", "heif", "avif", "ppm", "pgm"];

/// The part that a folder's name speaks of, also as in `trainset`, `test1` and `dev`.
fn part_of(folder: &Path) -> Option<Part> {
    let name = folder.file_name()?.to_string_lossy().to_lowercase();
    match name.trim_end_matches(char::is_numeric).trim_end_matches("set").trim_end_matches("data") {
        "dev" => Some(Part::Validation),
        "eval" | "evaluation" => Some(Part::Test),
        stem => pairs::part_of(stem.as_ref()).or_else(|| pairs::part_of(folder)),
    }
}

/// Image files, which are in a folder or were given one by one.
#[derive(Debug)]
pub struct ImageFolder {
    source: PathBuf,
    pub files: Vec<PathBuf>,
    /// How many folders directly below `source` name classes.
    classes: usize,
    notes: Vec<String>,
}

impl ImageFolder {
    pub fn of_files(files: Vec<PathBuf>) -> Self {
        let source = if files.len() == 1 {
            files[0].clone()
        } else {
            format!("{} and {} more", files[0].display(), files.len() - 1).into()
        };
        Self { source, files, classes: 0, notes: Vec::new() }
    }

    /// The parts of a folder, if it has images. They are in order of name.
    pub fn in_folder(folder: &Path) -> Result<Vec<(Part, Self)>> {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !(entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX")
        };
        let mut files = Vec::new();
        let mut others = Vec::new();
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
        let mut parts = Self::split(folder.into(), &files);
        let is_taken = |file: &PathBuf| parts.iter().any(|(_, image_folder)| file.starts_with(&image_folder.source));
        let strays: Vec<PathBuf> = files.into_iter().filter(|file| !is_taken(file)).collect();
        let note = |(files, why): (&[PathBuf], &str)| {
            let images = count(files.len(), "image");
            let first = files.first()?.display();
            Some(format!("{}: left out {images} {why}, such as {first}.", folder.display()))
        };
        let notes = [(&others[..], "not in PNG, JPEG or BMP"), (&strays, "outside the folders of its parts")].map(note);
        parts
            .iter_mut()
            .min_by_key(|(part, _)| *part)
            .into_iter()
            .for_each(|(_, image_folder)| image_folder.notes.extend(notes.iter().flatten().cloned()));
        Ok(parts)
    }

    /// The parts among some files below a folder. Files that belong to none are left out.
    fn split(folder: PathBuf, files: &[PathBuf]) -> Vec<(Part, Self)> {
        let depth = folder.components().count();
        let below = |file: &PathBuf| file.components().count() - depth - 1;
        let top = |group: &[PathBuf]| group[0].components().take(depth + 1).collect::<PathBuf>();
        let groups = files.chunk_by(|one, other| one.components().nth(depth) == other.components().nth(depth));
        let groups: Vec<&[PathBuf]> = groups.filter(|group| below(&group[0]) > 0).collect();
        let parts: Vec<(Part, &[PathBuf])> =
            groups.iter().filter_map(|&group| Some((part_of(&top(group))?, group))).collect();
        let has_classes = |group: &[PathBuf]| group.iter().all(|file| below(file) > 1);
        // A class may be called "train", but then no other is called "test".
        let are_parts = match parts[..] {
            [(_, only)] => has_classes(only) && groups.iter().filter(|group| has_classes(group)).count() == 1,
            _ => {
                parts.iter().any(|(part, _)| *part == Part::Training)
                    && (parts.len() == groups.len() || parts.iter().any(|(_, group)| has_classes(group)))
            }
        };
        match groups[..] {
            _ if files.is_empty() => Vec::new(),
            _ if are_parts => parts
                .into_iter()
                .filter_map(|(part, group)| Some((part, Self::split(top(group), group).pop()?.1)))
                .collect(),
            // Unpacking an archive often leaves one folder inside another.
            [only] if has_classes(only) || top(only).file_name() == folder.file_name() => Self::split(top(only), only),
            _ => vec![(
                Part::Training,
                Self { classes: groups.len(), source: folder, files: files.into(), notes: Vec::new() },
            )],
        }
    }

    /// Whether it has folders for several classes.
    pub fn has_classes(&self) -> bool {
        self.classes > 1
    }

    pub fn read(&self) -> Data {
        let depth = self.source.components().count();
        let label = |file: &'_ PathBuf| {
            let class = file.parent().and_then(|folder| folder.components().nth(depth));
            class.map_or(Cell::Blank, |class| Cell::Text(class.as_os_str().to_string_lossy().into_owned().into()))
        };
        let labels = (self.classes > 0).then(|| Chunk::of_cells(self.files.iter().map(label)));
        let files = self.files.iter().cloned().map(|path| -> ImageFile {
            Arc::new(move || decode_file(&std::fs::read(&path).map_err(Error::io("read it", &path))?, &path))
        });
        let mut data = rows(&self.source, labels, &self.files, files.collect());
        data.notes.clone_from(&self.notes);
        data
    }
}

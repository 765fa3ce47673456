//! Picture files, and folders of them with a folder for each class.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader};
use walkdir::WalkDir;

use super::format::Format;
use super::input::{Input, read_up_to};
use super::limits::MAX_PIXELS;
use super::pairs;
use crate::encode::table::{Chunk, Defined, Lines};
use crate::encode::{Cell, Data, Geometry, Part, Picture, PictureFile, Pictures, Table};
use crate::wording::{count, thousands};
use crate::{Error, Result};

const EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "jpe", "jfif", "bmp"];
const OTHER_EXTENSIONS: [&str; 9] = ["gif", "webp", "tif", "tiff", "heic", "heif", "avif", "ppm", "pgm"];
/// No picture within the limit needs a larger file.
const MAX_FILE_BYTES: u64 = 4 * MAX_PIXELS + (1 << 20);
/// What is drawn in lighter shades than this on nothing would vanish on white.
const LIGHT: u8 = 224;

/// A picture, upright and without transparency; or a problem and its remedy.
pub fn decode(bytes: &[u8]) -> std::result::Result<Picture, (String, &'static str)> {
    let remedy = match Format::of(&bytes[..bytes.len().min(1024)]) {
        Format::Picture => "Replace the picture, or remove it.",
        Format::Foreign(what, remedy) => return Err((format!("is {what}, not a PNG, JPEG or BMP picture"), remedy)),
        other => return Err((format!("is {}, not a picture", other.describe().0), "Remove it.")),
    };
    let damaged =
        |cause: &dyn std::fmt::Display| (format!("is a damaged picture: {}", cause.to_string().trim()), remedy);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(|cause| damaged(&cause))?;
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_FILE_BYTES);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(|cause| damaged(&cause))?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err((
            format!("has {width} x {height} pixels, and the limit is {} in all", thousands(MAX_PIXELS as usize)),
            "Scale it down.",
        ));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(|cause| damaged(&cause))?;
    image.apply_orientation(orientation);
    let (colour, channels) = (image.color(), if image.color().has_color() { 3 } else { 1 });
    let geometry = Geometry { width: image.width() as usize, height: image.height() as usize, channels };
    let pixels = match (colour.has_color(), colour.has_alpha()) {
        (false, false) => image.into_luma8().into_raw(),
        (true, false) => image.into_rgb8().into_raw(),
        (false, true) => flatten(&image.into_luma_alpha8(), channels),
        (true, true) => flatten(&image.into_rgba8(), channels),
    };
    Ok(Picture { geometry, pixels })
}

/// Lays a picture on white, or on black if all that shows of it is nearly white.
fn flatten(values: &[u8], channels: usize) -> Vec<u8> {
    let pixels = || values.chunks_exact(channels + 1).map(|pixel| (&pixel[..channels], u32::from(pixel[channels])));
    let is_light =
        pixels().filter(|&(_, alpha)| alpha > 127).all(|(levels, _)| levels.iter().all(|&level| level > LIGHT));
    let (ground, mut flat) = (if is_light { 0 } else { 255 }, Vec::with_capacity(values.len()));
    for (levels, alpha) in pixels() {
        flat.extend(
            levels.iter().map(|&level| ((u32::from(level) * alpha + ground * (255 - alpha) + 127) / 255) as u8),
        );
    }
    flat
}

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
            Arc::new(move || decode_input(&std::fs::read(&path).map_err(Error::io("read it", &path))?, &path))
        });
        let mut data = rows(&self.source, labels, &self.files, files.collect());
        data.notes.extend(self.note.iter().map(|note| format!("{}: {note}", self.source.display())));
        data
    }
}

/// A picture that is open already.
pub fn read_one(mut input: Input) -> Result<Data> {
    let path = input.path.clone();
    let bytes = read_up_to(&path, &mut input, MAX_FILE_BYTES)?;
    Ok(rows(
        &path.clone(),
        None,
        std::slice::from_ref(&path.clone()),
        vec![Arc::new(move || decode_input(&bytes, &path))],
    ))
}

fn decode_input(bytes: &[u8], path: &Path) -> Result<Picture> {
    super::guarded(path, || decode(bytes).map_err(|(problem, remedy)| Error::file(path, problem, remedy)))
}

fn rows(source: &Path, labels: Option<Chunk>, paths: &[PathBuf], files: Vec<PictureFile>) -> Data {
    let mut table = Table::new(source, "picture files", labels.iter().map(|_| "label").chain(["file"]));
    (table.defined, table.line_word) = (if labels.is_some() { Defined::Classes } else { Defined::Nothing }, "picture");
    let names = Chunk::of_cells(paths.iter().map(|path| Cell::Text(path.to_string_lossy())));
    table.push(labels.into_iter().chain([names]).collect(), &Lines::run(1, files.len()));
    Data::new(table, Some(Pictures::Files(files)))
}

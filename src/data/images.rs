//! Decodes PNG, JPEG and BMP files.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader};

use super::format::Format;
use super::input::{Input, read_up_to};
use super::limits::MAX_PIXELS;
use crate::encode::table::{Chunk, Defined, Lines};
use crate::encode::{Cell, Data, Decoded, FILE_COLUMN, Geometry, Image, ImageFile, Images, Table};
use crate::wording::thousands;
use crate::{Error, Result};

/// No image within the limit needs a larger file.
const MAX_FILE_BYTES: u64 = 4 * MAX_PIXELS + (1 << 20);
/// What is drawn in lighter shades than this on nothing would vanish on white.
const LIGHT: u8 = 224;

/// An image, upright and without transparency; or a problem and its remedy.
pub fn decode(bytes: &[u8]) -> std::result::Result<Decoded, (String, &'static str)> {
    let remedy = match Format::of(bytes) {
        Format::Image => "Replace the image, or remove it.",
        Format::Foreign(what, remedy) => return Err((format!("is {what}, not a PNG, JPEG or BMP image"), remedy)),
        other => return Err((format!("is {}, not an image", other.describe().0), "Remove it.")),
    };
    let damaged = |cause: &dyn std::fmt::Display| (format!("is a damaged image: {}", cause.to_string().trim()), remedy);
    if is_cut_jpeg(bytes) {
        return Err(damaged(&"it is cut short"));
    }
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
    let mut decoded = DynamicImage::from_decoder(decoder).map_err(|cause| damaged(&cause))?;
    decoded.apply_orientation(orientation);
    let colour = decoded.color();
    let channels = if decoded.color().has_color() { 3 } else { 1 };
    let geometry = Geometry { width: decoded.width() as usize, height: decoded.height() as usize, channels };
    let deep = deep_levels(&decoded).map(|pixels| Image { geometry, pixels });
    let pixels = match (colour.has_color(), colour.has_alpha()) {
        (false, false) if let Some(bytes) = widened_bytes(&decoded) => bytes,
        (false, false) => decoded.into_luma8().into_raw(),
        (true, false) => decoded.into_rgb8().into_raw(),
        (false, true) => flatten(&decoded.into_luma_alpha8(), channels),
        (true, true) => flatten(&decoded.into_rgba8(), channels),
    };
    Ok(Decoded { image: Image { geometry, pixels }, deep })
}

/// Whether a JPEG lacks its end, which the decoder would fill in with grey.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&[0xff, 0xd8]) else { return false };
    // The segments before the first scan may hold a thumbnail, with an end of its own.
    while let [0xff, marker, high, low, ..] = *rest
        && marker != 0xda
    {
        let length = if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &[0xff, 0xd9]).is_none()
}

/// The levels of an opaque image of 16 bits.
fn deep_levels(decoded: &DynamicImage) -> Option<Vec<u16>> {
    let samples = decoded.as_flat_samples_u16()?;
    let levels = samples.samples;
    let channels = usize::from(samples.layout.channels);
    if !decoded.color().has_alpha() {
        return Some(levels.into());
    }
    let is_opaque = levels.chunks(channels).all(|pixel| pixel[channels - 1] == u16::MAX);
    is_opaque.then(|| levels.chunks(channels).flat_map(|pixel| &pixel[..channels - 1]).copied().collect())
}

/// The pixels of a 16-bit image that uses only the levels of a byte, as one saved from an array of integers does.
fn widened_bytes(decoded: &DynamicImage) -> Option<Vec<u8>> {
    decoded.as_luma16()?.iter().map(|&level| u8::try_from(level).ok()).collect()
}

/// Lays an image on white, or on black if all that shows of it is nearly white.
fn flatten(values: &[u8], channels: usize) -> Vec<u8> {
    let pixels = || values.chunks_exact(channels + 1).map(|pixel| (&pixel[..channels], u32::from(pixel[channels])));
    let is_light =
        pixels().filter(|&(_, alpha)| alpha > 127).all(|(levels, _)| levels.iter().all(|&level| level > LIGHT));
    let ground = if is_light { 0 } else { 255 };
    let mut flat = Vec::with_capacity(values.len());
    for (levels, alpha) in pixels() {
        flat.extend(
            levels.iter().map(|&level| ((u32::from(level) * alpha + ground * (255 - alpha) + 127) / 255) as u8),
        );
    }
    flat
}

/// An image that is open already.
pub fn read_one(mut input: Input) -> Result<Data> {
    let path = input.path.clone();
    let bytes = read_up_to(&path, &mut input, MAX_FILE_BYTES)?;
    Ok(rows(
        &path.clone(),
        None,
        std::slice::from_ref(&path.clone()),
        vec![Arc::new(move || decode_file(&bytes, &path))],
    ))
}

pub fn decode_file(bytes: &[u8], path: &Path) -> Result<Decoded> {
    super::guarded(path, || decode(bytes).map_err(|(problem, remedy)| Error::file(path, problem, remedy)))
}

/// A row for each image, with its label if there are any, and its file.
pub fn rows(source: &Path, labels: Option<Chunk>, paths: &[PathBuf], files: Vec<ImageFile>) -> Data {
    let mut table = Table::new(source, "image files", labels.iter().map(|_| "label").chain([FILE_COLUMN]));
    (table.defined, table.line_word) = (if labels.is_some() { Defined::Classes } else { Defined::Nothing }, "image");
    let names = Chunk::of_cells(paths.iter().map(|path| Cell::Text(path.to_string_lossy())));
    table.push(labels.into_iter().chain([names]).collect(), &Lines::run(1, files.len()));
    Data::new(table, Some(Images::Files(files)))
}

pub const EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "jpe", "jfif", "bmp"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub fn is_named_so(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

//! Images as they are read, and how a training set of any sizes is brought to one.

mod array;
mod border;
pub(super) mod foreground;
pub(super) mod foreground_statistics;
mod image;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

pub use self::array::Array;
pub use self::image::{Decoded, Image};
use super::cells::{quantile, sample};
use super::{Cells, Choices, Colour, Geometry, Size, Table};
use crate::error::require;
use crate::network::MAX_WIDTH;
use crate::option::SIZE;
use crate::wording::{count, shape, thousands};
use crate::{Error, Result, memory};

/// Larger image files are shrunk to this area, unless `--size` says otherwise. It bounds the first layer.
const USUAL_AREA: f64 = 64.0 * 64.0;
/// How many files show a set's size and colour.
const SAMPLE: usize = 15;

/// The fewest columns of bytes that are taken for an image.
pub(super) const FEWEST_PIXELS: usize = 64;
/// Neighbouring pixels are correlated by this much more than distant ones, in a sample of so many.
const AGREEMENT: f64 = 0.1;
const AGREEMENT_PIXELS: usize = 1 << 17;

/// The column that holds the names of image files.
pub const FILE_COLUMN: &str = "file";

/// Decodes an image. Files stay packed until they are needed, so memory does not grow with their size.
pub type ImageFile = Arc<dyn Fn() -> Result<Decoded> + Send + Sync>;

/// An image for each row.
pub enum Images {
    Array(Array),
    Files(Vec<ImageFile>),
}

impl Images {
    pub(super) fn retain(&mut self, keep: &[bool]) {
        let rows = (0..keep.len()).filter(|&row| keep[row]);
        match self {
            Self::Array(array) => {
                let width = array.width();
                array.pixels = array.pixels.pick(rows.flat_map(|row| row * width..(row + 1) * width));
            }
            Self::Files(files) => *files = rows.map(|row| files[row].clone()).collect(),
        }
    }

    /// Upright, and in the size and colour that `choices` ask for or that suit them.
    pub(super) fn gather(self, source: &Path, choices: &Choices) -> Result<Array> {
        let array = match self {
            Self::Files(files) => of_files(source, &files, choices)?,
            Self::Array(array) if choices.size.is_none() && choices.colour.is_none() => array,
            Self::Array(array) if array.shape.len() == 1 => {
                Array { shape: shape_of_row(array.width(), choices)?, ..array }
            }
            Self::Array(array) => {
                let own = array.geometry()?;
                let levels = array.levels(array.whole_range());
                let canvas = chosen(own, choices);
                let image = |row| Ok(array.image(row, own, levels));
                if canvas == own { array } else { resized(source, array.rows(), canvas, image)? }
            }
        };
        if choices.transpose == Some(true) { array.transposed() } else { Ok(array) }
    }
}

/// A geometry with what `choices` say in place of its own.
fn chosen(own: Geometry, choices: &Choices) -> Geometry {
    let channels = choices.colour.map_or(own.channels, |colour| if colour == Colour::Rgb { 3 } else { 1 });
    Geometry { channels, ..choices.size.map_or(own, |Size { width, height }| own.sized([width, height])) }
}

fn of_files(source: &Path, files: &[ImageFile], choices: &Choices) -> Result<Array> {
    let glance = |file: &ImageFile| file().ok().map(|Decoded { image, .. }| (image.geometry.size(), image.is_grey()));
    let sample: Vec<_> = sample(files, SAMPLE).collect::<Vec<_>>().into_par_iter().filter_map(glance).collect();
    let median = |axis: usize| {
        let mut sides: Vec<f64> = sample.iter().map(|(size, _)| size[axis] as f64).collect();
        if sides.is_empty() { 1.0 } else { quantile(&mut sides, 0.5) }
    };
    let shrink = (USUAL_AREA / (median(0) * median(1))).sqrt().min(1.0);
    let [width, height] = [0, 1].map(|axis| (median(axis) * shrink).round().max(1.0) as usize);
    let canvas =
        chosen(Geometry { width, height, channels: if sample.iter().all(|&(_, grey)| grey) { 1 } else { 3 } }, choices);

    let [missed_colour, is_deep] = [(); 2].map(|()| AtomicBool::new(false));
    let image = |row: usize| {
        let file = files[row]()?;
        let watches = canvas.channels == 1 && choices.colour.is_none();
        missed_colour.fetch_or(watches && !file.image.is_grey(), Ordering::Relaxed);
        is_deep.fetch_or(file.needs_depth(), Ordering::Relaxed);
        Ok(file.image)
    };
    let array = resized(source, files.len(), canvas, image)?;
    let own = Geometry { channels: if missed_colour.into_inner() { 3 } else { canvas.channels }, ..canvas };
    if is_deep.into_inner() {
        draw_deep(source, files, own)
    } else if own != canvas {
        resized(source, files.len(), own, |row| Ok(files[row]()?.image))
    } else {
        Ok(array)
    }
}

/// An array of files on a canvas, in the levels of 16 bits.
pub(super) fn draw_deep(source: &Path, files: &[ImageFile], canvas: Geometry) -> Result<Array> {
    let mut pixels: Vec<f64> = memory::matrix(source, files.len(), canvas.values())?;
    let draw = |(file, into): (&ImageFile, &mut [f64])| file().map(|file| file.draw_deep(canvas, into));
    let outcomes: Vec<Result<()>> = files.par_iter().zip(pixels.par_chunks_mut(canvas.values())).map(draw).collect();
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok(Array { deep: true, ..Array::new(source.into(), canvas.shape(), Cells::Numbers(pixels))? })
}

fn resized(
    source: &Path,
    rows: usize,
    canvas: Geometry,
    image: impl Fn(usize) -> Result<Image> + Sync,
) -> Result<Array> {
    require!(
        canvas.values() <= MAX_WIDTH,
        "{SIZE} gives images of {}, and the limit is {} values",
        shape(&canvas.shape()),
        thousands(MAX_WIDTH)
    );
    let draw = |row| {
        image(row).map(|image| {
            (image.geometry.stretches_to(canvas), image.resized(canvas.size()).with_channels(canvas.channels))
        })
    };
    let (stretched, array) = draw_all(source, rows, canvas, draw)?;
    Ok(Array { decoded: true, stretched: stretched.contains(&true), ..array })
}

/// An array of the images that `draw` gives on a canvas, and what else it has to say of each.
pub(super) fn draw_all<T: Send>(
    source: &Path,
    rows: usize,
    canvas: Geometry,
    draw: impl Fn(usize) -> Result<(T, Image)> + Sync,
) -> Result<(Vec<T>, Array)> {
    let mut pixels: Vec<u8> = memory::matrix(source, rows, canvas.values())?;
    let fill = |(row, into): (usize, &mut [u8])| {
        let (remark, image) = draw(row)?;
        into.copy_from_slice(&image.pixels);
        Ok(remark)
    };
    let outcomes: Vec<Result<T>> = pixels.par_chunks_mut(canvas.values()).enumerate().map(fill).collect();
    let failures = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    let remarks = outcomes.into_iter().collect::<Result<_>>().map_err(|mut error| {
        if let (Error::File { remedy, .. }, 2..) = (&mut error, failures) {
            *remedy += &format!(" In all, {} cannot be read.", count(failures, "image"));
        }
        error
    })?;
    Ok((remarks, Array::new(source.into(), canvas.shape(), Cells::Bytes(pixels))?))
}

/// The shape of an image that is stored as one row of values.
pub(super) fn shape_of_row(values: usize, choices: &Choices) -> Result<Vec<usize>> {
    let grey = chosen(Geometry { width: 1, height: 1, channels: 1 }, choices);
    let side = (values / grey.channels).isqrt();
    let geometry = if choices.size.is_some() { grey } else { grey.sized([side; 2]) };
    if let Some(geometry) =
        [geometry, Geometry { channels: 3, ..geometry }].into_iter().find(|geometry| geometry.values() == values)
    {
        return Ok(geometry.shape());
    }
    require!(choices.size.is_none(), "{SIZE} must give an image of the {} that a row has", count(values, "value"));
    Ok(vec![values])
}

/// Whether the table beside some images has nothing but their files' names.
pub(super) fn are_unlabelled(table: &Table) -> bool {
    table.names().all(|name| name == FILE_COLUMN)
}

/// The error for images that should have labels.
pub(super) fn unlabelled(table: &Table) -> Error {
    if table.columns.is_empty() {
        let remedy = "Put the two in one folder, with names that differ only in the words \"images\" and \"labels\".";
        return Error::file(&table.source, "no file of labels goes with it", remedy);
    }
    Error::file(
        &table.source,
        "the images have no labels",
        "Put those of each class in a folder of its name, and give the folder above.",
    )
}

/// Whether rows of `width` values are square images: a value varies with those beside and below it, and not so with
/// distant ones. `pixel` takes a row and a place.
pub(super) fn neighbours_agree(rows: usize, width: usize, pixel: impl Fn(usize, usize) -> f64) -> bool {
    let side = width.isqrt();
    if width < FEWEST_PIXELS || side * side != width || rows == 0 {
        return false;
    }
    let rows = (0..rows).step_by(rows.div_ceil((AGREEMENT_PIXELS / width).max(SAMPLE)));
    let mut sample: Vec<Vec<f64>> = rows.map(|row| (0..width).map(|place| pixel(row, place)).collect()).collect();
    if sample.len() > 1 {
        for place in 0..width {
            let mean = sample.iter().map(|row| row[place]).sum::<f64>() / sample.len() as f64;
            sample.iter_mut().for_each(|row| row[place] -= mean);
        }
    }
    let covariance = |lag: usize| -> f64 {
        sample.iter().flat_map(|row| row.iter().zip(row[lag..].iter().chain(row))).map(|(one, other)| one * other).sum()
    };
    let [own, beside, below, along, distant] = [0, 1, side, side / 2, side / 2 * (side + 1)].map(covariance);
    // In a smooth series, or in blocks of like questions, values a whole side apart agree less than those half as far.
    beside.min(below) - distant > AGREEMENT * (own - distant) && beside - below < 1.5 * (beside - along).max(0.0)
}

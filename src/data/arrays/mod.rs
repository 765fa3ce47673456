//! An array of inputs and one of labels, from IDX or NumPy files or from a NumPy archive.

mod header;
mod idx;
mod npy;
mod tensor;

use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use self::header::Header;
use self::tensor::{Tensor, Values};
use super::format::{Format, START_BYTES};
use super::input::{Input, SharedFile, damaged, read_up_to};
use super::pairs::Pair;
use super::{ReadOptions, limits};
use crate::encode::table::{Chunk, Lines};
use crate::encode::{Array, Cell, Cells, Data, Images, Preview, Table};
use crate::wording::shape;
use crate::{Error, Result};

/// A pair of files.
pub fn read_files(pair: &Pair, options: &ReadOptions) -> Result<Data> {
    read_pair(pair, |path| tensor_of(Input::open(path, options)?))
}

/// One array by itself.
pub fn read_lone(input: Input) -> Result<Data> {
    join(tensor_of(input)?, None)
}

/// A pair of entries in an archive.
pub fn read_entries(file: &SharedFile, pair: &Pair) -> Result<Data> {
    read_pair(pair, |name| {
        let mut archive =
            zip::ZipArchive::new(BufReader::new(file.clone())).map_err(|cause| damaged(&file.path, cause))?;
        let mut entry = archive.by_name(&name.to_string_lossy()).map_err(|cause| damaged(&file.path, cause))?;
        let path = file.path.join(name.with_extension(""));
        let start = read_up_to(&path, &mut entry, START_BYTES as u64)?;
        Tensor::read(&path, &mut Cursor::new(&start).chain(entry), &start)
    })
}

/// The size of a pair of files, if they hold images.
pub fn preview(pair: &Pair, options: &ReadOptions) -> Option<Preview> {
    // A pipe can be read only once.
    let open = |path: &Path| path.is_file().then(|| Input::open(path, options).ok())?;
    let mut input = open(&pair.inputs)?;
    let start = input.start.clone();
    let header = Header::read(&pair.inputs, &mut input, &start).ok()?;
    let labels =
        tensor_of(open(pair.labels.as_ref()?)?).ok().filter(|labels| labels.width() == 1 && header.sizes.len() > 2)?;
    let Values::Numbers(Cells::Bytes(mut labels)) = labels.values else { return None };
    labels.sort_unstable();
    labels.dedup();
    Some(Preview {
        rows: header.sizes[0],
        width: header.width(),
        geometry: crate::encode::Geometry::of(&header.sizes[1..]),
        classes: labels.len(),
        bytes: header.element.bytes == 1,
    })
}

fn tensor_of(mut input: Input) -> Result<Tensor> {
    let path = input.path.clone();
    let start = input.start.clone();
    Tensor::read(&path, &mut input, &start)
}

fn read_pair(pair: &Pair, read: impl Fn(&Path) -> Result<Tensor> + Sync) -> Result<Data> {
    let (inputs, labels) = rayon::join(|| read(&pair.inputs), || pair.labels.as_deref().map(&read).transpose());
    join(inputs?, labels?)
}

/// IDX files always hold images, and NumPy arrays do if a row has two axes or more.
fn join(mut inputs: Tensor, labels: Option<Tensor>) -> Result<Data> {
    let is_idx = inputs.format == Format::Idx;
    let rows = inputs.rows;
    if is_idx && inputs.shape.is_empty() {
        let remedy = "Give the file of images, which usually has \"images\" in its name. Were the two swapped?";
        return Err(Error::file(&inputs.path, "holds one number a row, as a file of labels does", remedy));
    }
    if let Some(labels) = labels.as_ref().filter(|labels| labels.rows != rows) {
        let problem = format!("holds {} labels, but {} holds {rows} rows", labels.rows, inputs.path.display());
        return Err(Error::file(&labels.path, problem, "The two are not a pair. Take both from the same data set."));
    }
    if !is_idx && inputs.shape.len() == 1 {
        limits::check_columns(&inputs.path, inputs.width())?;
    }
    inputs.move_channels_last();
    let format = if is_idx { "IDX" } else { "NumPy" };
    let width = inputs.width();
    let mut data = match inputs.values {
        Values::Numbers(pixels) if is_idx || inputs.shape.len() > 1 => {
            let table =
                Table::without_columns(labels.as_ref().map_or(&inputs.path, |labels| &labels.path), format, rows);
            Data::new(table, Some(Images::Array(Array::new(inputs.path, inputs.shape, pixels)?)))
        }
        Values::Numbers(cells) => Data::new(Table::of_matrix(&inputs.path, format, width, &cells), None),
        Values::Texts(_) => {
            let mut table = Table::unnamed(&inputs.path, format, width);
            let chunk = |column| Chunk::of_cells((0..rows).map(|row| inputs.cell(row * width + column)));
            table.push((0..width).map(chunk).collect(), &Lines::run(1, rows));
            Data::new(table, None)
        }
    };
    labels.map_or(Ok(()), |labels| add_labels(&mut data, &labels)).map(|()| data)
}

fn add_labels(data: &mut Data, labels: &Tensor) -> Result<()> {
    let table = &mut data.table;
    let width = labels.width();
    let hot = |row: usize| {
        let mut lit = (0..width).filter(|column| labels.cell(row * width + column) != Cell::Number(0.0));
        lit.next().filter(|column| labels.cell(row * width + column) == Cell::Number(1.0) && lit.next().is_none())
    };
    let name = if data.images.is_some() { "label" } else { "target" };
    if width == 1 {
        table.add_target(name, |row| labels.cell(row));
    } else if labels.format == Format::Idx || labels.shape.len() > 1 {
        let problem = format!("holds {} values a row, where a label is one", shape(&labels.shape));
        return Err(Error::file(&labels.path, problem, "Save one label for each image. Were the two files swapped?"));
    } else if (0..labels.rows).all(|row| hot(row).is_some()) {
        table.add_target("label", |row| hot(row).map_or(Cell::Blank, |class| Cell::Number(class as f64)));
    } else {
        (0..width).for_each(|column| {
            table.add_target(&format!("target_{}", column + 1), |row| labels.cell(row * width + column))
        });
    }
    Ok(())
}

//! Images of one shape, in one block of memory.

use std::path::PathBuf;

use rayon::prelude::*;

use super::image::Image;
use crate::encode::encoder::{BYTE_LEVELS, Kind, Missing, Reading, levels_of};
use crate::encode::{Cells, Geometry, Table};
use crate::option::SIZE;
use crate::wording::{quoted, shape};
use crate::{Error, Result, memory};

/// Columns are turned into rows this many rows at a time, which stay in the cache.
const TILE_ROWS: usize = 64;

/// Images of one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// Where they came from, for messages.
    pub source: PathBuf,
    /// One image's size along each axis, such as `[28, 28]`.
    pub shape: Vec<usize>,
    /// All are finite.
    pub pixels: Cells,
    /// Whether they were decoded or resized here, so that 0 is black and 255 is white.
    pub(crate) decoded: bool,
    /// Whether they are from files of 16 bits.
    pub(crate) deep: bool,
    /// Whether some were stretched to this shape.
    pub(crate) stretched: bool,
    /// What a pixel of 1 stands for in the rows that a model of them will be given.
    pub(crate) unit: f64,
}

impl Array {
    pub fn new(source: PathBuf, shape: Vec<usize>, pixels: Cells) -> Result<Self> {
        let array = Self { source, shape, pixels, decoded: false, deep: false, stretched: false, unit: 1.0 };
        if let Cells::Numbers(numbers) = &array.pixels
            && let Some(place) = numbers.iter().position(|number| !number.is_finite())
        {
            let problem = format!("row {} holds {}", place / array.width() + 1, numbers[place]);
            return Err(Error::file(&array.source, problem, "Replace it with a number, or leave the row out."));
        }
        Ok(array)
    }

    /// The images whose pixels are these columns.
    pub(crate) fn of_columns(table: &Table, columns: &[usize], shape: Vec<usize>) -> Result<Self> {
        let width = columns.len();
        if columns.iter().all(|&column| table.columns[column].is_bytes()) {
            let mut bytes = memory::matrix(&table.source, table.rows(), width)?;
            table.cut(&mut bytes, width).into_par_iter().enumerate().for_each(|(chunk, into)| {
                let columns: Vec<&[u8]> =
                    columns.iter().filter_map(|&column| table.columns[column].chunks[chunk].bytes()).collect();
                into_rows(&columns, into);
            });
            return Self::new(table.source.clone(), shape, Cells::Bytes(bytes));
        }
        let mut numbers: Vec<f64> = memory::matrix(&table.source, table.rows(), width)?;
        table.cut(&mut numbers, width).into_par_iter().enumerate().for_each(|(chunk, into)| {
            let read = |&column: &usize| {
                let column = &table.columns[column];
                let mut values = Vec::new();
                let reading = Reading::new(Kind::Number { mark: column.mark, unit: String::new() }, Missing::default());
                reading.read(&column.chunks[chunk], &mut values);
                values
            };
            into_rows(&columns.iter().map(read).collect::<Vec<_>>(), into);
        });
        if let Some(place) = numbers.iter().position(|number| !number.is_finite()) {
            let column = columns[place % width];
            let row = place / width;
            let problem = format!("a pixel must be a number, not {}", quoted(&table.cell(column, row).to_string()));
            return Err(table.fault(column, Some(row), problem, "Correct it, or leave the row out."));
        }
        Self::new(table.source.clone(), shape, Cells::compact(numbers))
    }

    /// The values in one image.
    pub fn width(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn rows(&self) -> usize {
        self.pixels.count() / self.width().max(1)
    }

    pub fn geometry(&self) -> Result<Geometry> {
        let problem = || format!("its rows of {} values have no width and height", shape(&self.shape));
        Geometry::of(&self.shape).ok_or_else(|| {
            Error::file(&self.source, problem(), format!("Give them with {}.", SIZE.with("WIDTHxHEIGHT")))
        })
    }

    /// The least and the greatest pixel of a row.
    pub(crate) fn range(&self, row: usize) -> [f64; 2] {
        self.pixels.range(row * self.width()..(row + 1) * self.width())
    }

    pub(crate) fn whole_range(&self) -> [f64; 2] {
        self.pixels.range(0..self.pixels.count())
    }

    /// A row, with the values that stand for black and for white.
    pub(crate) fn image(&self, row: usize, geometry: Geometry, levels: [f64; 2]) -> Image {
        let values =
            (row * self.width()..(row + 1) * self.width()).map(|place| self.pixels.get(place).unwrap_or(levels[0]));
        Image::of_values(geometry, values, levels)
    }

    /// The values that stand for black and white, if this is the range of its pixels.
    pub(crate) fn levels(&self, range: [f64; 2]) -> [f64; 2] {
        if self.decoded { BYTE_LEVELS } else { levels_of(range) }
    }

    /// The images of some lists of rows.
    pub fn images(&self, lists: &[Vec<usize>]) -> Result<Vec<Vec<Image>>> {
        let geometry = self.geometry()?;
        let levels = self.levels(self.whole_range());
        Ok(lists.iter().map(|rows| rows.iter().map(|&row| self.image(row, geometry, levels)).collect()).collect())
    }

    /// With each image's rows and columns swapped.
    pub(crate) fn transposed(self) -> Result<Self> {
        let geometry = self.geometry()?;
        let width = self.width();
        let places: Vec<usize> = geometry.transposed_places().collect();
        let pixels =
            self.pixels.pick((0..self.rows()).flat_map(|row| places.iter().map(move |place| row * width + place)));
        Ok(Self { shape: geometry.transposed().shape(), pixels, ..self })
    }
}

fn into_rows<T: Copy>(columns: &[impl AsRef<[T]>], rows: &mut [T]) {
    for (tile, rows) in rows.chunks_mut(TILE_ROWS * columns.len()).enumerate() {
        for (place, column) in columns.iter().enumerate() {
            let cells = rows.chunks_exact_mut(columns.len()).zip(&column.as_ref()[tile * TILE_ROWS..]);
            cells.for_each(|(row, &cell)| row[place] = cell);
        }
    }
}

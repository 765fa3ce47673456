//! A block of numbers that someone else owns, in either order, and its ways into a table or into images.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cells::nearest_byte;
use super::images::neighbours_agree;
use super::table::Chunk;
use super::{Array, Cells, Table};
use crate::{Result, memory};

/// Rows become columns, and columns rows, this many at a time: a cache line of f32.
const TILE: usize = 16;
/// The fewest values that are worth another thread.
const THREAD_VALUES: usize = 1 << 15;
/// An f32 of a byte over 255 is nearer than this to that byte, once it is multiplied back.
const ROUNDING: f64 = 1e-4;

/// A type that a matrix can hold: `u8`, `f32` or `f64`.
pub trait Number: Copy + Default + Into<f64> + Send + Sync {
    #[doc(hidden)]
    fn wrap(numbers: &[Self]) -> Numbers<'_>;
}

#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    Bytes(&'a [u8]),
    Singles(&'a [f32]),
    Doubles(&'a [f64]),
}

macro_rules! numbers {
    ($($number:ty => $variant:ident),*) => {
        $(impl Number for $number {
            fn wrap(numbers: &[Self]) -> Numbers<'_> {
                Numbers::$variant(numbers)
            }
        })*
    };
}
numbers!(u8 => Bytes, f32 => Singles, f64 => Doubles);

/// Compiles `$body` for each type that `$values` may have.
macro_rules! with_values {
    ($matrix:expr, $values:ident => $body:expr) => {
        match $matrix.numbers {
            $crate::encode::matrix::Numbers::Bytes($values) => $body,
            $crate::encode::matrix::Numbers::Singles($values) => $body,
            $crate::encode::matrix::Numbers::Doubles($values) => $body,
        }
    };
}
pub(super) use with_values;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub(super) numbers: Numbers<'a>,
    pub rows: usize,
    pub width: usize,
    /// Whether it lies column after column.
    by_columns: bool,
}

impl<'a> Matrix<'a> {
    /// The values make whole rows.
    pub fn new<T: Number>(values: &'a [T], width: usize, by_columns: bool) -> Self {
        Self { numbers: T::wrap(values), rows: values.len() / width, width, by_columns }
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        fn widen(number: impl Number) -> f64 {
            number.into()
        }
        with_values!(self, values => widen(values[if self.by_columns { column * self.rows + row } else { row * self.width + column }]))
    }

    /// Its bytes, if they lie row after row, and else none.
    pub fn memory_by_rows(&self) -> &'a [u8] {
        if self.by_columns { &[] } else { with_values!(self, values => bytemuck::cast_slice(values)) }
    }

    /// Some rows of its own `values`, row after row.
    pub(super) fn block<'b, T: Number>(&self, values: &'b [T], rows: Range<usize>) -> Cow<'b, [T]> {
        if !self.by_columns {
            return values[rows.start * self.width..rows.end * self.width].into();
        }
        let mut turned = vec![T::default(); rows.len() * self.width];
        for first in (0..self.width).step_by(TILE) {
            let columns = first..self.width.min(first + TILE);
            for (row, cells) in rows.clone().zip(turned.chunks_exact_mut(self.width)) {
                let down = values[first * self.rows + row..].iter().step_by(self.rows);
                cells[columns.clone()].iter_mut().zip(down).for_each(|(cell, &value)| *cell = value);
            }
        }
        turned.into()
    }

    /// Adds its rows to a table that has its columns.
    pub fn fill(&self, table: &mut Table) {
        table.fill(self.rows, |rows| {
            let tiles = (0..self.width).into_par_iter().step_by(TILE).with_min_len(THREAD_VALUES / TILE / rows.len());
            let tile = |first: usize| {
                let columns = first..self.width.min(first + TILE);
                let columns = with_values!(self, values => self.columns(values, rows.clone(), columns));
                columns.into_iter().map(|numbers| Chunk::of_numbers(Cells::compact(numbers)))
            };
            tiles.flat_map_iter(tile).collect()
        });
    }

    fn columns<T: Number>(&self, values: &[T], rows: Range<usize>, columns: Range<usize>) -> Vec<Vec<f64>> {
        if self.by_columns {
            let column =
                |column| values[column * self.rows..][rows.clone()].iter().map(|&value| value.into()).collect();
            return columns.map(column).collect();
        }
        let mut tile = Vec::with_capacity(rows.len() * columns.len());
        rows.for_each(|row| tile.extend_from_slice(&values[row * self.width..][columns.clone()]));
        let column = |column: usize| tile.chunks_exact(columns.len()).map(|row| row[column].into()).collect();
        (0..columns.len()).map(column).collect()
    }

    /// Its rows as square images, if they look like that.
    pub fn as_squares(&self, source: &Path) -> Result<Option<Array>> {
        if !neighbours_agree(self.rows, self.width, |row, place| self.get(row, place)) {
            return Ok(None);
        }
        self.as_bytes(source, vec![self.width.isqrt(); 2], &[1.0, 255.0])
    }

    /// Its rows as images of this shape. Those that are to `train` may be held in other units.
    pub fn as_images(&self, source: &Path, shape: Vec<usize>, train: bool) -> Result<Array> {
        if let Some(array) = self.as_bytes(source, shape.clone(), if train { &[1.0, 255.0] } else { &[1.0] })? {
            return Ok(array);
        }
        let mut numbers = memory::matrix(source, self.rows, self.width)?;
        with_values!(self, values => self.convert(values, &mut numbers, |number| (number, true)));
        Array::new(source.into(), shape, Cells::Numbers(numbers))
    }

    /// Its values times the first of some `factors` that makes bytes of them all. Bytes train faster.
    fn as_bytes(&self, source: &Path, shape: Vec<usize>, factors: &[f64]) -> Result<Option<Array>> {
        let mut bytes = memory::matrix(source, self.rows, self.width)?;
        for &factor in factors {
            let slack = if factor == 1.0 { 0.0 } else { ROUNDING };
            let byte = |number: f64| {
                let byte = nearest_byte(number * factor);
                (byte, (f64::from(byte) - number * factor).abs() <= slack)
            };
            if with_values!(self, values => self.convert(values, &mut bytes, byte)) {
                return Ok(Some(Array {
                    unit: factor.recip(),
                    ..Array::new(source.into(), shape, Cells::Bytes(bytes))?
                }));
            }
        }
        Ok(None)
    }

    /// Fills `into` row after row, and gives up soon after `map` says that a value does not fit.
    fn convert<T: Number, U: Send>(&self, values: &[T], into: &mut [U], map: impl Fn(f64) -> (U, bool) + Sync) -> bool {
        let rows = THREAD_VALUES.div_ceil(self.width).max(TILE);
        into.par_chunks_mut(rows * self.width).enumerate().all(|(block, into)| {
            let values = self.block(values, block * rows..block * rows + into.len() / self.width);
            dispatch!(Level::new(), _ => into.iter_mut().zip(&values[..]).fold(true, |all, (to, &value)| {
                let fits;
                (*to, fits) = map(value.into());
                all & fits
            }))
        })
    }
}

impl Cells {
    /// As rows of this width.
    pub(crate) fn matrix(&self, width: usize) -> Matrix<'_> {
        match self {
            Self::Bytes(bytes) => Matrix::new(bytes, width, false),
            Self::Numbers(numbers) => Matrix::new(numbers, width, false),
        }
    }
}

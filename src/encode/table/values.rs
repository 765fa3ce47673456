//! The values of whole chunks and columns, under some way of reading each cell.

use foldhash::HashMap;

use super::{Chunk, Column};
use crate::encode::encoder::{Lookup, Missing, Reading, UNREADABLE};
use crate::encode::{Kind, Mark};

impl Reading {
    /// Appends each cell's value. That of any category is 0.
    pub fn read(&self, chunk: &Chunk, into: &mut Vec<f64>) {
        if matches!(self.kind, Kind::Number { .. }) && self.missing.codes.is_empty() {
            chunk.read(|number| number, |text| self.text(text), into);
        } else {
            chunk.read(|number| self.number(number), |text| self.text(text), into);
        }
    }

    /// Each cell's value, which is NaN if it is missing or unreadable.
    pub fn values(&self, column: &Column) -> Vec<f64> {
        column.map(|chunk, into| self.read(chunk, into), |value| if value == UNREADABLE { f64::NAN } else { value })
    }

    /// Whether each cell is missing or unreadable.
    pub fn gaps(&self, column: &Column) -> Vec<bool> {
        column.map(|chunk, into| self.read(chunk, into), |value| !value.is_finite())
    }

    /// The rows whose cells are unreadable.
    pub fn strays(&self, column: &Column) -> Vec<usize> {
        let is_stray = column.map(|chunk, into| self.read(chunk, into), |value| value == UNREADABLE);
        (0..is_stray.len()).filter(|&row| is_stray[row]).collect()
    }
}

impl Lookup<'_> {
    /// Appends each cell's place: NaN if it is missing, and [`UNREADABLE`] if it has none.
    pub fn read(&self, chunk: &Chunk, missing: &Missing, mark: Option<Mark>, into: &mut Vec<f64>) {
        let (mut known, [mut digits, mut letters]): (HashMap<u64, f64>, [String; 2]) = Default::default();
        let number =
            |number: f64| *known.entry(number.to_bits()).or_insert_with(|| self.number(number, missing, &mut digits));
        chunk.read(number, |text| self.text(text, missing, mark, &mut letters), into);
    }

    /// Each cell's place. One that has none gets `u32::MAX`.
    pub fn places(&self, column: &Column, missing: &Missing) -> Vec<u32> {
        column.map(
            |chunk, into| self.read(chunk, missing, column.mark, into),
            |place| if place.is_finite() { place as u32 } else { u32::MAX },
        )
    }
}

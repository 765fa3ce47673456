//! The plain matrices that an encoder makes and an engine trains on.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::network::{Architecture, one_hot};
use crate::{Result, packed};

/// Encoded rows of one width.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub width: usize,
    pub values: Values,
}

/// The cells of [`Inputs`], row after row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Values {
    /// Each stands for `byte * scale`. Images stay this small on the device too.
    Bytes {
        #[serde(with = "packed::long")]
        bytes: Vec<u8>,
        scale: f32,
    },
    Floats(#[serde(with = "packed::long")] Vec<f32>),
}

impl Inputs {
    pub fn rows(&self) -> usize {
        let cells = match &self.values {
            Values::Bytes { bytes, .. } => bytes.len(),
            Values::Floats(floats) => floats.len(),
        };
        cells / self.width.max(1)
    }

    /// The number of each row, in order.
    pub fn every_row(&self) -> Vec<u32> {
        (0..self.rows() as u32).collect()
    }

    /// Fills `into` with a row's values, from column number `first` on.
    #[inline(always)]
    pub(crate) fn read(&self, row: u32, first: usize, into: &mut [f32]) {
        let start = row as usize * self.width + first;
        let cells = start..start + into.len();
        match &self.values {
            Values::Bytes { bytes, scale } => {
                into.iter_mut().zip(&bytes[cells]).for_each(|(to, &byte)| *to = f32::from(byte) * scale);
            }
            Values::Floats(floats) => into.copy_from_slice(&floats[cells]),
        }
    }

    /// Copies some rows to the start of those of `into`, which may be wider.
    pub(crate) fn gather(&self, rows: &[u32], into: &mut [f32]) {
        let width = into.len() / rows.len();
        dispatch!(Level::new(), _ => for (&row, cells) in rows.iter().zip(into.chunks_mut(width)) {
            self.read(row, 0, &mut cells[..self.width]);
        });
    }

    /// One column's values in some rows.
    #[inline(always)]
    pub(crate) fn read_down<const ROWS: usize>(&self, rows: [u32; ROWS], column: usize) -> [f32; ROWS] {
        let mut cells = [0.0; ROWS];
        for (cell, row) in cells.iter_mut().zip(rows) {
            self.read(row, column, std::slice::from_mut(cell));
        }
        cells
    }

    /// The bytes of a row, which are equal where rows are.
    pub(crate) fn bytes_of(&self, row: u32) -> &[u8] {
        self.memory(row, 0..self.width)
    }

    pub(crate) fn row(&self, row: u32) -> Vec<f32> {
        let mut cells = vec![0.0; self.width];
        self.read(row, 0, &mut cells);
        cells
    }

    /// A row in the precision of the reference.
    pub(crate) fn exact_row(&self, row: u32) -> Vec<f64> {
        self.row(row).into_iter().map(f64::from).collect()
    }

    /// The memory of some of a row's values.
    pub(crate) fn memory(&self, row: u32, columns: Range<usize>) -> &[u8] {
        let cells = row as usize * self.width + columns.start..row as usize * self.width + columns.end;
        match &self.values {
            Values::Bytes { bytes, .. } => &bytes[cells],
            Values::Floats(floats) => bytemuck::cast_slice(&floats[cells]),
        }
    }

    /// Checks that these rows exist, and are as wide as the network's input.
    pub(crate) fn validate(&self, network: &Architecture, rows: impl Iterator<Item = u32>) -> Result<()> {
        self.validate_rows(network.inputs(), rows)
    }

    pub(crate) fn validate_rows(&self, width: usize, rows: impl Iterator<Item = u32>) -> Result<()> {
        require!(self.width == width, "rows of {} values do not fit a network that takes {width}", self.width);
        let needed = rows.max().map_or(0, |last| last as usize + 1);
        require!(needed <= self.rows(), "row {} was asked for, and there are {}", needed - 1, self.rows());
        Ok(())
    }
}

/// What the network should answer for each row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Targets {
    /// The index of the right output.
    Classes(Vec<u32>),
    /// A number for each output, row after row.
    Numbers(Vec<f32>),
}

impl Targets {
    /// Those of some rows, in that order.
    pub(crate) fn of_rows(&self, rows: impl Iterator<Item = u32>, outputs: usize) -> Self {
        match self {
            Self::Classes(classes) => Self::Classes(rows.map(|row| classes[row as usize]).collect()),
            Self::Numbers(numbers) => {
                Self::Numbers(rows.flat_map(|row| &numbers[row as usize * outputs..][..outputs]).copied().collect())
            }
        }
    }

    /// Writes a row's target for each output.
    pub(crate) fn read(&self, row: u32, smoothing: f64, into: &mut [f64]) {
        match self {
            Self::Classes(classes) => one_hot(classes[row as usize], smoothing, into),
            Self::Numbers(numbers) => {
                let numbers = &numbers[row as usize * into.len()..];
                into.iter_mut().zip(numbers).for_each(|(to, &number)| *to = number.into());
            }
        }
    }
}

/// Rows with their targets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Examples {
    pub inputs: Inputs,
    pub targets: Targets,
}

impl Examples {
    pub(crate) fn validate(&self, network: &Architecture) -> Result<()> {
        self.inputs.validate(network, [0].into_iter())?;
        let rows = self.inputs.rows();
        let outputs = network.outputs();
        let fits = match &self.targets {
            Targets::Classes(classes) => {
                classes.len() == rows && classes.iter().all(|&class| (class as usize) < outputs)
            }
            Targets::Numbers(numbers) => numbers.len() == rows * outputs,
        };
        require!(fits, "the targets do not fit {rows} rows and {outputs} outputs");
        Ok(())
    }
}

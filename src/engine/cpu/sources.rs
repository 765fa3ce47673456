//! The left factor of a layer's products: some rows of values or deltas, and where they are known to be zero.
//!
//! Images on a blank ground and one-hot columns are mostly zeros. Skipping those changes no sum.

use std::ops::Range;

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::linalg::line::{LANES, Line, vectorized};
use super::linalg::panels::{PANEL, Shape};
use super::linalg::product::{NonzeroMask, TILE_ROWS, Term};
use super::threads::team::Team;
use crate::rows::{Inputs, Values};

/// A product's sum is taken this many panels at a time, so that their weights stay in cache for all rows.
pub const DEPTH_PANELS: usize = 16;
/// How many tiles of rows show whether inputs are sparse, and the share of their columns that must then be blank.
const SAMPLE_TILES: usize = 16;
const BLANK_SHARE: f64 = 0.15;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    shape: Shape,
    cells: &'a [f32],
    row_stride: usize,
    panel_stride: usize,
    /// For each panel and row, a bit for each cell that is not zero. Empty where that is not known.
    nonzero: &'a [u64],
}

impl<'a> Sources<'a> {
    pub fn new(shape: Shape, lines: &'a [Line]) -> Self {
        let row_stride = LANES * shape.pitch();
        let panel_stride = LANES * shape.start(1, 0);
        Self { shape, cells: bytemuck::cast_slice(lines), row_stride, panel_stride, nonzero: &[] }
    }

    /// Consecutive rows of floats, read where they are.
    pub fn in_place(inputs: &'a Inputs, rows: Range<usize>) -> Option<Self> {
        let (Values::Floats(floats), width) = (&inputs.values, inputs.width) else { return None };
        Some(Self::by_rows(Shape { rows: rows.len(), columns: width }, &floats[rows.start * width..]))
    }

    /// A matrix that is stored row after row.
    pub fn by_rows(shape: Shape, cells: &'a [f32]) -> Self {
        Self { shape, cells, row_stride: shape.columns, panel_stride: PANEL, nonzero: &[] }
    }

    pub fn rows(self) -> usize {
        self.shape.rows
    }

    /// Its panels, as many at a time as one product sums over.
    pub fn stretches(self) -> impl Iterator<Item = Range<usize>> {
        let panels = self.shape.panels();
        (0..panels).step_by(DEPTH_PANELS).map(move |first| first..panels.min(first + DEPTH_PANELS))
    }

    /// One of its panels, from some row on, times `right`.
    pub fn times(self, panel: usize, row: usize, right: &'a [Line], pitch: usize) -> Term<'a> {
        let nonzero = self.nonzero_of(panel).map_or(NonzeroMask::Unknown, |masks| NonzeroMask::ByRow(&masks[row..]));
        let left = &self.cells[panel * self.panel_stride + row * self.row_stride..];
        let depth = self.shape.columns_of(panel).len();
        // The next tile's rows. Where they are one run, each panel fetches its part of that.
        let part = if self.panel_stride == PANEL { panel * (TILE_ROWS - 1) * PANEL } else { 0 };
        let upcoming = (TILE_ROWS * self.row_stride + part, self.row_stride);
        Term { left, nonzero, row_stride: self.row_stride, depth_stride: 1, upcoming, right, pitch, depth }
    }

    /// The transpose of its columns, from `column` to the end of that panel, times `right`.
    pub fn turned_times(self, column: usize, right: &'a [Line], pitch: usize) -> Term<'a> {
        let panel = column / PANEL;
        let first = column % PANEL;
        let nonzero =
            self.nonzero_of(panel).map_or(NonzeroMask::Unknown, |masks| NonzeroMask::ByDepth { masks, first });
        let left = &self.cells[panel * self.panel_stride + first..];
        // The next panel.
        let upcoming = (self.panel_stride - first, self.shape.rows);
        Term {
            left,
            nonzero,
            row_stride: 1,
            depth_stride: self.row_stride,
            upcoming,
            right,
            pitch,
            depth: self.shape.rows,
        }
    }

    fn nonzero_of(self, panel: usize) -> Option<&'a [u64]> {
        self.nonzero.get(panel * self.shape.rows..(panel + 1) * self.shape.rows)
    }
}

/// A slab's copy of some columns of its inputs.
#[derive(Clone)]
pub struct Gathered {
    pub lines: Vec<Line>,
    nonzero: Vec<u64>,
}

impl Gathered {
    /// It notes where its zeros are if they are `sparse`.
    pub fn new(capacity: Shape, sparse: bool) -> Self {
        Self { lines: capacity.zeros(), nonzero: vec![0; if sparse { capacity.panels() * capacity.rows } else { 0 }] }
    }

    pub fn is_sparse(&self) -> bool {
        !self.nonzero.is_empty()
    }

    pub fn sources(&self, shape: Shape) -> Sources<'_> {
        Sources { nonzero: &self.nonzero, ..Sources::new(shape, &self.lines) }
    }

    pub fn note_zeros(&mut self, team: &mut Team<'_>, level: Level, shape: Shape) {
        let Some(nonzero) = self.nonzero.get_mut(..shape.panels() * shape.rows) else { return };
        let each = nonzero.len().div_ceil(team.items_for(shape.work(1)));
        let pitch = shape.pitch();
        team.share(nonzero.chunks_mut(each).zip(self.lines.chunks(each * pitch)), |(masks, lines), _| {
            vectorized!(level, simd => for (mask, row) in masks.iter_mut().zip(lines.chunks_exact(pitch)) {
                *mask = 0;
                for (index, line) in row.iter().enumerate() {
                    *mask |= (!line.load(simd).simd_eq(0.0)).to_bitmask() << (LANES * index);
                }
            });
        });
    }
}

/// Whether skipping the zeros of these inputs repays looking for them.
pub fn are_sparse(inputs: &Inputs) -> bool {
    let tiles = (inputs.rows() / TILE_ROWS).min(SAMPLE_TILES);
    let mut cells = vec![0.0; inputs.width];
    let blank_columns = |tile: usize| {
        let mut blank = vec![true; inputs.width];
        for row in (0..TILE_ROWS).map(|row| (row * tiles + tile) * (inputs.rows() / TILE_ROWS / tiles)) {
            inputs.read(row as u32, 0, &mut cells);
            blank.iter_mut().zip(&cells).for_each(|(blank, &cell)| *blank &= cell == 0.0);
        }
        blank.into_iter().filter(|&blank| blank).count()
    };
    (0..tiles).map(blank_columns).sum::<usize>() as f64 > BLANK_SHARE * (tiles * inputs.width) as f64
}

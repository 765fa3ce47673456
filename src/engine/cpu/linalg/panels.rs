//! How the CPU engine stores a matrix: as panels of 64 columns, one after the other, each row after row.
//!
//! A product then reads both factors in order and in place, whatever their width, and any share of the result is one
//! slice. Rows are padded to whole lines.

use std::ops::Range;

use fearless_simd::Level;

use super::line::{LANES, Line, transposed, vectorized};
use crate::network::Placed;

pub const PANEL_LINES: usize = 4;
pub const PANEL: usize = PANEL_LINES * LANES;
/// A line takes as long to load as this many products.
const LOAD_WORK: usize = 7;

#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
}

impl Shape {
    /// That of a layer's weights.
    pub fn of(layer: &Placed) -> Self {
        Self { rows: layer.rows(), columns: layer.outputs }
    }

    /// That of its transpose.
    pub fn turned(self) -> Self {
        Self { rows: self.columns, columns: self.rows }
    }

    pub fn panels(self) -> usize {
        self.columns.div_ceil(PANEL)
    }

    /// The lines from one row of a panel to the next.
    pub fn pitch(self) -> usize {
        self.columns.div_ceil(LANES).min(PANEL_LINES)
    }

    /// The columns of one panel.
    pub fn columns_of(self, panel: usize) -> Range<usize> {
        panel * PANEL..self.columns.min((panel + 1) * PANEL)
    }

    /// The lines that hold values in a row of one panel.
    pub fn width_of(self, panel: usize) -> usize {
        self.columns_of(panel).len().div_ceil(LANES)
    }

    /// The index of a row's first line in a panel.
    pub fn start(self, panel: usize, row: usize) -> usize {
        (panel * self.rows + row) * self.pitch()
    }

    /// The index of the line that holds a cell.
    pub fn line_of(self, row: usize, column: usize) -> usize {
        self.start(column / PANEL, row) + column % PANEL / LANES
    }

    pub fn cell(self, lines: &mut [Line], row: usize, column: usize) -> &mut f32 {
        &mut lines[self.line_of(row, column)].0[column % LANES]
    }

    /// Writes the transpose of a matrix of this shape.
    pub fn transpose(self, level: Level, lines: &[Line], into: &mut [Line]) {
        vectorized!(level, simd => for row in (0..self.rows).step_by(LANES) {
            for first in (0..self.columns).step_by(LANES) {
                let square = transposed(simd, &lines[self.line_of(row, first)..], self.pitch(), self.rows - row);
                for (column, line) in (first..self.columns).zip(square) {
                    into[self.turned().line_of(column, row)].store(line);
                }
            }
        });
    }

    /// The lines that hold values.
    pub fn used_lines(self) -> usize {
        self.rows * self.columns.div_ceil(LANES)
    }

    /// The time of a product of this matrix and `rows` rows, counted in products of a line and a number.
    pub fn work(self, rows: usize) -> usize {
        self.used_lines() * (rows + LOAD_WORK)
    }

    pub fn zeros(self) -> Vec<Line> {
        Line::zeros(self.start(self.panels(), 0))
    }

    /// Stores a matrix that is given row after row.
    pub fn pack(self, flat: &[f32]) -> Vec<Line> {
        let mut lines = self.zeros();
        let cells: &mut [f32] = bytemuck::cast_slice_mut(&mut lines);
        self.runs().for_each(|(from, to)| cells[to..][..from.len()].copy_from_slice(&flat[from]));
        lines
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(self, lines: &[Line], flat: &mut [f32]) {
        let cells: &[f32] = bytemuck::cast_slice(lines);
        self.runs().for_each(|(to, from)| flat[to.clone()].copy_from_slice(&cells[from..][..to.len()]));
    }

    /// For each row of each panel: its cells in the plain matrix, and its first cell in this one.
    fn runs(self) -> impl Iterator<Item = (Range<usize>, usize)> {
        (0..self.rows).flat_map(move |row| {
            (0..self.panels()).map(move |panel| {
                let columns = self.columns_of(panel);
                let start = row * self.columns;
                (start + columns.start..start + columns.end, LANES * self.start(panel, row))
            })
        })
    }

    /// Cuts matrices of this shape into `count` shares of equal work. A matrix may be empty, and its shares then are.
    pub fn shares<const N: usize>(
        self,
        mut matrices: [&mut [Line]; N],
        count: usize,
    ) -> impl ExactSizeIterator<Item = Share<'_, N>> {
        let mut next = (0, 0);
        (1..count + 1).map(move |number| {
            let used = self.used_lines() * number / count;
            let panel_lines = self.start(1, 0);
            let panel = (used / panel_lines).min(self.panels() - 1);
            let end = (panel, (used - panel * panel_lines) / self.width_of(panel));
            let start = std::mem::replace(&mut next, end);
            let lines = split_off(&mut matrices, self.start(end.0, end.1) - self.start(start.0, start.1));
            Share { shape: self, panel: start.0, row: start.1, lines }
        })
    }
}

fn split_off<'a, const N: usize>(matrices: &mut [&'a mut [Line]; N], lines: usize) -> [&'a mut [Line]; N] {
    matrices.each_mut().map(|rest| rest.split_off_mut(..lines).unwrap_or_default())
}

/// The same consecutive lines of `N` matrices of one shape.
pub struct Share<'a, const N: usize> {
    shape: Shape,
    panel: usize,
    row: usize,
    lines: [&'a mut [Line]; N],
}

/// Some rows of one panel, in `N` matrices.
pub struct Block<'a, const N: usize> {
    pub panel: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub pitch: usize,
    pub lines: [&'a mut [Line]; N],
}

impl<'a, const N: usize> Share<'a, N> {
    /// The columns of the panels that it touches.
    pub fn columns(&self) -> Range<usize> {
        let panels = (self.row + self.lines[0].len() / self.shape.pitch()).div_ceil(self.shape.rows);
        self.panel * PANEL..self.shape.columns.min((self.panel + panels) * PANEL)
    }

    /// Its blocks, none of which crosses a multiple of `height` rows.
    pub fn blocks(self, height: usize) -> impl Iterator<Item = Block<'a, N>> {
        let Self { shape, mut panel, mut row, mut lines } = self;
        std::iter::from_fn(move || {
            if row == shape.rows {
                (panel, row) = (panel + 1, 0);
            }
            let pitch = shape.pitch();
            let rows = row..(row + 1).next_multiple_of(height).min(shape.rows).min(row + lines[0].len() / pitch);
            row = rows.end;
            let lines = split_off(&mut lines, rows.len() * pitch);
            (!rows.is_empty()).then(|| Block { panel, rows, columns: shape.columns_of(panel), pitch, lines })
        })
    }
}

impl<const N: usize> Block<'_, N> {
    /// The lines of a row that hold values.
    pub fn width(&self) -> usize {
        self.columns.len().div_ceil(LANES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_shares_covers_each_cell_once() {
        for (rows, columns, count) in [(1, 1, 1), (1, 1, 5), (7, 30, 3), (5, 64, 2), (70, 65, 4), (3, 200, 9)] {
            let shape = Shape { rows, columns };
            let mut lines = shape.pack(&vec![0.5; rows * columns]);
            for block in shape.shares([&mut lines], count).flat_map(|share| share.blocks(4)) {
                for (row, lines) in block.rows.zip(block.lines[0].chunks_mut(block.pitch)) {
                    let cells = bytemuck::cast_slice_mut::<_, f32>(lines).iter_mut().zip(block.columns.clone());
                    cells.for_each(|(cell, column)| *cell += (row * columns + column) as f32);
                }
            }
            let mut flat = vec![0.0; rows * columns];
            shape.unpack(&lines, &mut flat);
            assert!(flat.iter().enumerate().all(|(index, &cell)| cell == index as f32 + 0.5), "{rows} x {columns}");
        }
    }
}

//! A slab's backward pass: each hidden layer's derivatives, times the deltas and weights above it, become its deltas.

use std::ops::Range;

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd};

use super::linalg::line::{LANES, Line, transposed, vectorized};
use super::linalg::matrix::{Layers, Matrix};
use super::linalg::panels::{PANEL, PANEL_LINES};
use super::linalg::product::{Target, Write, multiply};
use super::slab::{MOST_ROWS, Slab};
use super::sources::{DEPTH_PANELS, Sources};
use super::threads::prefetcher::Prefetcher;
use super::threads::team::{Team, ThreadScratch};

/// What a thread needs for slabs of `rows`: a block of sums, and the transposed weights that make it.
pub fn scratch_lines(layers: &Layers, rows: usize) -> usize {
    let deepest = layers.iter().map(|slices| slices[0].shape().panels()).max().unwrap_or(0);
    (rows + deepest.min(DEPTH_PANELS) * PANEL) * PANEL_LINES
}

impl Slab {
    /// The output layer must have its deltas already.
    pub fn backward(&mut self, team: &mut Team<'_>, layers: &Layers) {
        let level = self.level;
        for (index, matrix) in layers.iter().map(|slices| &slices[0]).enumerate().skip(1).rev() {
            let from = self.shape(matrix.layer.outputs);
            let to = self.shape(matrix.layer.inputs);
            let (before, after) = self.deltas.split_at_mut(index);
            let above = Above { level, matrix, deltas: Sources::new(from, &after[0]) };
            let items = team.items_for(matrix.shape().work(from.rows));
            team.share(to.shares([&mut before[index - 1]], items), |share, thread| {
                let ThreadScratch { scratch, prefetcher, .. } = thread.thread;
                for block in share.blocks(MOST_ROWS) {
                    let rows = block.rows.len();
                    let width = block.width();
                    let pitch = block.pitch;
                    let (sums, turned) = scratch.split_at_mut(rows * pitch);
                    let target = Target { lines: sums, rows, width, pitch };
                    above.multiply(block.rows.start, block.columns, target, turned, prefetcher);
                    let [derivatives] = block.lines;
                    vectorized!(level, simd => for (derivatives, sums) in derivatives.chunks_mut(pitch).zip(sums.chunks(pitch)) {
                        for (derivative, sum) in derivatives.iter_mut().zip(&sums[..width]) {
                            derivative.store(derivative.load(simd) * sum.load(simd));
                        }
                    });
                }
            });
            team.lap(("backward", Some(index)));
        }
        self.backward_to_tables(team, &layers[0][0]);
    }

    fn backward_to_tables(&mut self, team: &mut Team<'_>, matrix: &Matrix) {
        let from = self.shape(matrix.layer.outputs);
        let Some(embedded) = self.embedded.as_mut().filter(|embedded| !embedded.deltas.is_empty()) else { return };
        let above = Above { level: self.level, matrix, deltas: Sources::new(from, &self.deltas[0]) };
        let inputs = embedded.looked_up();
        let pitch = embedded.delta_pitch();
        let each = from.rows.div_ceil(team.items_for(matrix.shape().work(from.rows)));
        team.share(
            embedded.deltas[..from.rows * pitch].chunks_mut(each * pitch).enumerate(),
            |(share, lines), thread| {
                let ThreadScratch { scratch, prefetcher, .. } = thread.thread;
                let rows = lines.len() / pitch;
                for (panel, first) in inputs.clone().step_by(PANEL).enumerate() {
                    let columns = first..inputs.end.min(first + PANEL);
                    let width = columns.len().div_ceil(LANES);
                    let target = Target { lines: &mut lines[panel * PANEL_LINES..], rows, width, pitch };
                    above.multiply(share * each, columns, target, scratch, prefetcher);
                }
            },
        );
        team.lap(("backward", Some(0)));
    }
}

/// A layer's weights and deltas.
struct Above<'a> {
    level: Level,
    matrix: &'a Matrix,
    deltas: Sources<'a>,
}

impl Above<'_> {
    /// Writes the deltas from some `row` on, times the transposed weights of up to a panel of `inputs`.
    fn multiply(
        &self,
        row: usize,
        inputs: Range<usize>,
        target: Target<'_>,
        scratch: &mut [Line],
        prefetcher: &mut Prefetcher,
    ) {
        let Self { level, matrix, deltas } = *self;
        for panels in deltas.stretches() {
            let mut terms = ArrayVec::<_, DEPTH_PANELS>::new();
            for (panel, turned) in panels.clone().zip(scratch.chunks_mut(PANEL * target.width)) {
                vectorized!(level, simd => turn(simd, matrix, panel, inputs.clone(), turned));
                terms.push(deltas.times(panel, row, turned, target.width));
            }
            let target = Target { lines: target.lines, ..target };
            multiply(level, &terms, target, Write::replace_if(panels.start == 0), prefetcher);
        }
    }
}

/// Transposes the weights from some `inputs` to one panel of the layer's outputs.
#[inline(always)]
fn turn<S: Simd>(simd: S, matrix: &Matrix, panel: usize, inputs: Range<usize>, into: &mut [Line]) {
    let shape = matrix.shape();
    let pitch = inputs.len().div_ceil(LANES);
    for (in_line, input) in inputs.step_by(LANES).enumerate() {
        for out_line in 0..shape.width_of(panel) {
            let square = &matrix.weights()[shape.start(panel, input) + out_line..];
            let square = transposed(simd, square, shape.pitch(), matrix.layer.inputs - input);
            for lane in 0..LANES {
                into[(out_line * LANES + lane) * pitch + in_line].store(square[lane]);
            }
        }
    }
}

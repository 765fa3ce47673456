//! A slab's backward pass: each hidden layer's derivatives, times the deltas and weights above it, become its deltas.

use arrayvec::ArrayVec;
use fearless_simd::Simd;

use super::linalg::line::{LANES, Line, transposed, vectorized};
use super::linalg::matrix::{Layers, Matrix};
use super::linalg::panels::{Block, PANEL, PANEL_LINES};
use super::linalg::product::{Target, Write, multiply};
use super::slab::{MOST_ROWS, Slab};
use super::sources::{DEPTH_PANELS, Sources};
use super::threads::team::{Team, ThreadScratch};

/// What a thread needs for slabs of `rows`: a block of sums, and the transposed weights that make it.
pub fn scratch_lines(layers: &Layers, rows: usize) -> usize {
    let deepest = layers[1..].iter().map(|slices| slices[0].shape().panels()).max().unwrap_or(0);
    (rows + deepest.min(DEPTH_PANELS) * PANEL) * PANEL_LINES
}

impl Slab {
    /// The output layer must have its deltas already.
    pub fn backward(&mut self, team: &mut Team<'_>, layers: &Layers) {
        for (index, matrix) in layers.iter().map(|slices| &slices[0]).enumerate().skip(1).rev() {
            let level = self.level;
            let from = self.shape(matrix.layer.outputs);
            let to = self.shape(matrix.layer.inputs);
            let (before, after) = self.deltas.split_at_mut(index);
            let deltas = Sources::new(from, &after[0]);
            let items = team.items_for(matrix.shape().work(from.rows));
            team.share(to.shares([&mut before[index - 1]], items), |share, thread| {
                let ThreadScratch { scratch, prefetcher, .. } = thread.thread;
                for block in share.blocks(MOST_ROWS) {
                    let rows = block.rows.len();
                    let width = block.width();
                    let pitch = block.pitch;
                    let (sums, turned) = scratch.split_at_mut(rows * pitch);
                    for panels in deltas.stretches() {
                        let mut terms = ArrayVec::<_, DEPTH_PANELS>::new();
                        for (panel, turned) in panels.clone().zip(turned.chunks_mut(PANEL * pitch)) {
                            vectorized!(level, simd => turn(simd, matrix, panel, &block, turned));
                            terms.push(deltas.times(panel, block.rows.start, turned, pitch));
                        }
                        let target = Target { lines: sums, rows, width, pitch };
                        multiply(level, &terms, target, Write::replace_if(panels.start == 0), prefetcher);
                    }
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
    }
}

/// Transposes the weights from the columns of `block` to one panel of the layer's outputs.
#[inline(always)]
fn turn<S: Simd>(simd: S, matrix: &Matrix, panel: usize, block: &Block<'_, 1>, into: &mut [Line]) {
    let shape = matrix.shape();
    for (in_line, input) in block.columns.clone().step_by(LANES).enumerate() {
        for out_line in 0..shape.width_of(panel) {
            let square = &matrix.weights()[shape.start(panel, input) + out_line..];
            let square = transposed(simd, square, shape.pitch(), matrix.layer.inputs - input);
            for lane in 0..LANES {
                into[(out_line * LANES + lane) * block.pitch + in_line].store(square[lane]);
            }
        }
    }
}

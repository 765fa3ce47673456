//! Some rows of a batch, and their way forward through the layers and back.

use std::ops::Range;

use arrayvec::ArrayVec;
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};

use super::line::{LANES, Line, transposed, vectorized};
use super::panels::{Block, PANEL, PANEL_LINES, Shape};
use super::product::{Target, Term, Write, multiply};
use super::team::{Desk, Team};
use super::weights_shape;
use crate::network::{Activation, Control, Network, Placed};
use crate::rows::Inputs;

pub const MOST_ROWS: usize = 1024;
/// Inputs of up to this many lines fit a core's cache.
const CACHED_LINES: usize = 8192;
/// A product's sum is taken this many panels at a time, so that their weights stay in cache for all rows.
const DEPTH_PANELS: usize = 16;

/// What a thread needs on the way back: a block of sums, and the transposed weights that make it.
pub fn scratch_lines(network: &Network, rows: usize) -> usize {
    let deepest = network.layers()[1..].iter().map(|layer| layer.outputs.div_ceil(PANEL)).max().unwrap_or(0);
    (rows + deepest.min(DEPTH_PANELS) * PANEL) * PANEL_LINES
}

pub struct Slab {
    pub level: Level,
    /// How many rows it holds now.
    pub rows: usize,
    /// Copies of the rows' inputs. A thread gathers its own sooner than it reads another's.
    inputs: Vec<Vec<Line>>,
    /// Each layer's values.
    values: Vec<Vec<Line>>,
    /// Each layer's slopes after the way forward, and its deltas after the way back. Empty for prediction.
    pub deltas: Vec<Vec<Line>>,
}

impl Slab {
    pub fn for_prediction(level: Level, network: &Network, capacity: usize) -> Self {
        let zeros = |columns| Shape { rows: capacity, columns }.zeros();
        let values: Vec<_> = network.layers().iter().map(|layer| zeros(layer.outputs)).collect();
        Self { level, rows: 0, inputs: vec![zeros(network.inputs())], deltas: vec![Vec::new(); values.len()], values }
    }

    /// A slab that `threads` threads will work on.
    pub fn for_training(level: Level, network: &Network, capacity: usize, threads: usize) -> Self {
        let mut slab = Self::for_prediction(level, network, capacity);
        if slab.inputs[0].len() <= CACHED_LINES {
            let copies = threads.clamp(1, weights_shape(&network.layers()[0]).panels());
            slab.inputs.resize(copies, slab.inputs[0].clone());
        }
        Self { deltas: slab.values.clone(), ..slab }
    }

    pub fn scores(&self) -> &[Line] {
        &self.values[self.values.len() - 1]
    }

    /// The inputs of layer number `index`, for whoever works on one `panel` of its outputs.
    pub fn sources(&self, index: usize, layer: &Placed, panel: usize) -> &[Line] {
        sources(&self.inputs, &self.values[..index], layer, panel)
    }

    pub fn shape(&self, columns: usize) -> Shape {
        Shape { rows: self.rows, columns }
    }

    /// Takes the inputs of some picks, and begins to fetch those of the `next`.
    pub fn gather<P: Sync>(
        &mut self,
        team: &mut Team<'_>,
        inputs: &Inputs,
        [picks, next]: [&[P]; 2],
        row: impl Fn(&P) -> u32 + Sync,
    ) {
        self.rows = picks.len();
        let (shape, level) = (self.shape(inputs.width), self.level);
        team.share(self.inputs.iter_mut(), |copy, team| {
            // A line from main memory takes as long as this many products.
            team.share(shape.shares([copy], team.items_for(16 * shape.used_lines())), |share, thread| {
                thread.desk.ahead.clear();
                next.iter().rev().for_each(|pick| thread.desk.ahead.want(inputs.memory(row(pick), share.columns())));
                for Block { rows, columns, pitch, lines: [lines], .. } in share.blocks(MOST_ROWS) {
                    vectorized!(level, _ => for (pick, lines) in picks[rows].iter().zip(lines.chunks_mut(pitch)) {
                        let cells: &mut [f32] = bytemuck::cast_slice_mut(lines);
                        // A length that is known unrolls.
                        if columns.len() == PANEL {
                            inputs.read(row(pick), columns.start, &mut cells[..PANEL]);
                        } else {
                            inputs.read(row(pick), columns.start, &mut cells[..columns.len()]);
                        }
                    });
                }
            });
        });
        team.lap(("gather", None));
    }

    /// Computes every layer's values and slopes. Its first row is number `position` of the batch.
    pub fn forward(
        &mut self,
        team: &mut Team<'_>,
        network: &Network,
        weights: &[Vec<Line>],
        control: &Control,
        position: usize,
    ) {
        for (index, (layer, weights)) in network.layers().iter().zip(weights).enumerate() {
            let (level, from, to) = (self.level, self.shape(layer.inputs), self.shape(layer.outputs));
            let (before, after) = self.values.split_at_mut(index);
            let (inputs, before, matrix) = (&self.inputs, &*before, weights_shape(layer));
            let items = team.items_for(to.used_lines() * layer.rows());
            team.share(to.shares([&mut after[0], &mut self.deltas[index]], items), |share, thread| {
                for mut block in share.blocks(MOST_ROWS) {
                    let sources = sources(inputs, before, layer, block.panel);
                    for panels in stretches(from) {
                        let mut terms = ArrayVec::<_, { DEPTH_PANELS + 1 }>::new();
                        let right = |input: usize| &weights[matrix.start(block.panel, input)..];
                        for panel in panels.clone() {
                            terms.push(rows_term(from, sources, panel, &block.rows, right(panel * PANEL), block.pitch));
                        }
                        if layer.bias && panels.end == from.panels() {
                            terms.push(Term::of_bias(right(layer.inputs), 0, 1));
                        }
                        let (rows, width, pitch) = (block.rows.len(), block.width(), block.pitch);
                        let target = Target { lines: block.lines[0], rows, width, pitch };
                        multiply(level, &terms, target, Write::replace_if(panels.start == 0), &mut thread.desk.ahead);
                    }
                    let units = network.hidden_units();
                    vectorized!(level, simd => activate(simd, layer, &mut block, control, position, units));
                }
            });
            team.lap(("forward", Some(index)));
        }
    }

    /// Turns the slopes of every hidden layer into its deltas, given those of the output layer.
    pub fn backward(&mut self, team: &mut Team<'_>, network: &Network, weights: &[Vec<Line>]) {
        for (index, (layer, weights)) in network.layers().iter().zip(weights).enumerate().skip(1).rev() {
            let (level, from, to) = (self.level, self.shape(layer.outputs), self.shape(layer.inputs));
            let (before, after) = self.deltas.split_at_mut(index);
            let (deltas, items) = (&after[0][..], team.items_for(to.used_lines() * layer.outputs));
            team.share(to.shares([&mut before[index - 1]], items), |share, thread| {
                for block in share.blocks(MOST_ROWS) {
                    let (rows, width, pitch) = (block.rows.len(), block.width(), block.pitch);
                    let Desk { scratch, ahead, .. } = thread.desk;
                    let (sums, turned) = scratch.split_at_mut(rows * pitch);
                    for panels in stretches(from) {
                        let mut terms = ArrayVec::<_, DEPTH_PANELS>::new();
                        for (panel, turned) in panels.clone().zip(turned.chunks_mut(PANEL * pitch)) {
                            vectorized!(level, simd => turn(simd, layer, weights, panel, &block, turned));
                            terms.push(rows_term(from, deltas, panel, &block.rows, turned, pitch));
                        }
                        let target = Target { lines: sums, rows, width, pitch };
                        multiply(level, &terms, target, Write::replace_if(panels.start == 0), ahead);
                    }
                    let [slopes] = block.lines;
                    vectorized!(level, simd => for (slopes, sums) in slopes.chunks_mut(pitch).zip(sums.chunks(pitch)) {
                        for (slope, sum) in slopes.iter_mut().zip(&sums[..width]) {
                            slope.store(slope.load(simd) * sum.load(simd));
                        }
                    });
                }
            });
            team.lap(("backward", Some(index)));
        }
    }
}

/// The last of the values `before` a layer, or else the copy of the inputs that serves one panel of its outputs.
fn sources<'a>(inputs: &'a [Vec<Line>], before: &'a [Vec<Line>], layer: &Placed, panel: usize) -> &'a [Line] {
    before.last().unwrap_or_else(|| &inputs[panel * inputs.len() / weights_shape(layer).panels()])
}

/// The panels of a matrix, as many at a time as one product sums over.
fn stretches(shape: Shape) -> impl Iterator<Item = Range<usize>> {
    (0..shape.panels()).step_by(DEPTH_PANELS).map(move |first| first..shape.panels().min(first + DEPTH_PANELS))
}

/// Some rows of one panel of `left`, times `right`.
fn rows_term<'a>(
    shape: Shape,
    left: &'a [Line],
    panel: usize,
    rows: &Range<usize>,
    right: &'a [Line],
    pitch: usize,
) -> Term<'a> {
    let (left, depth) = (bytemuck::cast_slice(&left[shape.start(panel, rows.start)..]), shape.columns_of(panel).len());
    Term { left, row_stride: LANES * shape.pitch(), depth_stride: 1, right, pitch, depth }
}

/// Turns a block's sums into values, and notes their slopes if there is room for them.
#[inline(always)]
fn activate<S: Simd>(
    simd: S,
    layer: &Placed,
    block: &mut Block<'_, 2>,
    control: &Control,
    position: usize,
    units: usize,
) {
    let (width, pitch, control, activation) = (block.width(), block.pitch, *control, layer.activation);
    let drops = layer.hidden && control.dropout > 0.0;
    let [sums, slopes] = &mut block.lines;
    for (index, row) in block.rows.clone().enumerate() {
        let first_draw = (position + row) * units + layer.first_unit + block.columns.start;
        for line in 0..width {
            let (at, draw) = (index * pitch + line, first_draw + line * LANES);
            // The commonest activation is spared the jump.
            let z = sums[at].load(simd);
            let (mut value, mut slope) =
                if activation == Activation::Relu { Activation::Relu.apply(z) } else { activation.apply(z) };
            if drops {
                let mut mask = Line::default();
                for (lane, mask) in mask.0.iter_mut().enumerate() {
                    *mask = control.mask(draw + lane);
                }
                let mask: f32x16<S> = mask.load(simd);
                (value, slope) = (value * mask, slope * mask);
            }
            sums[at].store(value);
            if let Some(line) = slopes.get_mut(at) {
                line.store(slope);
            }
        }
    }
}

/// Transposes the weights from the columns of `block` to one panel of the layer's outputs.
#[inline(always)]
fn turn<S: Simd>(simd: S, layer: &Placed, weights: &[Line], panel: usize, block: &Block<'_, 1>, into: &mut [Line]) {
    let matrix = weights_shape(layer);
    for (in_line, input) in block.columns.clone().step_by(LANES).enumerate() {
        for out_line in 0..matrix.columns_of(panel).len().div_ceil(LANES) {
            let square = &weights[matrix.start(panel, input) + out_line..];
            let square = transposed(simd, square, matrix.pitch(), layer.inputs - input);
            for lane in 0..LANES {
                into[(out_line * LANES + lane) * block.pitch + in_line].store(square[lane]);
            }
        }
    }
}

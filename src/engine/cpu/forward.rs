//! A slab's forward pass: its rows are gathered, and each layer gives its values and derivatives.

use arrayvec::ArrayVec;
use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};

use super::linalg::line::{LANES, Line, vectorized};
use super::linalg::matrix::Matrix;
use super::linalg::panels::{Block, PANEL, Shape};
use super::linalg::product::{Target, Term, Write, multiply};
use super::parameters::Parameters;
use super::slab::{MOST_ROWS, Slab};
use super::sources::{DEPTH_PANELS, Gathered, Sources};
use super::threads::team::Team;
use crate::engine::WeightedSample;
use crate::network::{Activation, Placed, StepParameters};
use crate::rows::Inputs;

/// A line takes as long to fetch from afar as this many products.
const FETCH_WORK: usize = 16;

/// The rows of a slab, and what dropout needs to know of them.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub inputs: &'a Inputs,
    pub samples: &'a [WeightedSample],
    /// The rows that the slab takes next, which are fetched meanwhile.
    pub next: &'a [WeightedSample],
    pub step_parameters: StepParameters,
    /// The place of the first row in its batch.
    pub position: usize,
    pub hidden_units: usize,
    pub category_dropout: f32,
}

impl Slab {
    pub fn forward(&mut self, team: &mut Team<'_>, Parameters { tables, layers }: &Parameters, pass: &Pass<'_>) {
        self.rows = pass.samples.len();
        let level = self.level;
        let sliced = !self.partials.is_empty();
        if sliced {
            self.sliced_layer(team, &layers[0], pass);
        }
        let in_place = match &mut self.embedded {
            Some(embedded) => {
                embedded.forward(team, level, tables, pass);
                Some(embedded.sources(self.rows))
            }
            // Only training reads the inputs twice, and only a copy can note their zeros.
            None => pass.in_place().filter(|_| self.deltas[0].is_empty() && !self.inputs[0].is_sparse()),
        };
        if !sliced && in_place.is_none() {
            pass.gather(team, level, &layers[0][0], &mut self.inputs[0]);
        }
        for (index, slices) in layers.iter().enumerate().skip(sliced.into()) {
            let shape = pass.shape(slices[0].layer.inputs);
            let (before, after) = self.values.split_at_mut(index);
            let sources = match before.last() {
                Some(values) => Sources::new(shape, values),
                None => in_place.unwrap_or_else(|| self.inputs[0].sources(shape)),
            };
            let results = [&mut after[0][..], &mut self.deltas[index]];
            pass.sums(team, level, &slices[0], sources, results, |block| pass.activate(level, &slices[0].layer, block));
            team.lap(("forward", Some(index)));
        }
    }

    /// Each slice of the first layer gathers and sums its own inputs, which no other thread then reads.
    /// A slab that turns over has those sums already.
    fn sliced_layer(&mut self, team: &mut Team<'_>, slices: &[Matrix], pass: &Pass<'_>) {
        let level = self.level;
        let layer = &slices[0].layer;
        if self.next_inputs.is_empty() {
            team.share(slices.iter().zip(&mut self.inputs).zip(&mut self.partials), |((slice, inputs), sums), team| {
                pass.gather(team, level, slice, inputs);
                pass.sums(team, level, slice, inputs.sources(pass.shape(slice.layer.inputs)), [sums, &mut []], drop);
                team.lap(("forward", Some(0)));
            });
        }
        let shape = self.shape(layer.outputs);
        let items = team.items_for(FETCH_WORK * shape.used_lines());
        team.share(shape.shares([&mut self.values[0], &mut self.deltas[0]], items), |share, _| {
            for block in share.blocks(PANEL) {
                let start = shape.start(block.panel, block.rows.start);
                Line::sum(level, self.partials.iter().map(|sums| &sums[start..]), block.lines[0]);
                pass.activate(level, layer, block);
            }
        });
        team.lap(("forward", Some(0)));
    }
}

impl Pass<'_> {
    fn shape(&self, columns: usize) -> Shape {
        Shape { rows: self.samples.len(), columns }
    }

    /// The inputs where they are, if the rows are consecutive floats.
    fn in_place(&self) -> Option<Sources<'_>> {
        let first = self.samples[0].row as usize;
        let consecutive = self.samples.iter().zip(first..).all(|(sample, row)| sample.row as usize == row);
        consecutive.then(|| Sources::in_place(self.inputs, first..first + self.samples.len()))?
    }

    /// Copies the inputs that a slice of the first layer takes.
    pub fn gather(&self, team: &mut Team<'_>, level: Level, slice: &Matrix, into: &mut Gathered) {
        let shape = self.shape(slice.inputs.len());
        let first = slice.inputs.start;
        let inputs = self.inputs;
        let items = team.items_for(FETCH_WORK * shape.used_lines());
        team.share(shape.shares([&mut into.lines], items), |share, thread| {
            let columns = first + share.columns().start..first + share.columns().end;
            if !self.next.is_empty() {
                thread
                    .thread
                    .prefetcher
                    .want(self.next.iter().map(|sample| inputs.memory(sample.row, columns.clone())));
            }
            for Block { rows, columns, pitch, lines: [lines], .. } in share.blocks(MOST_ROWS) {
                let start = first + columns.start;
                vectorized!(level, _ => for (sample, lines) in self.samples[rows].iter().zip(lines.chunks_mut(pitch)) {
                    inputs.read(sample.row, start, &mut bytemuck::cast_slice_mut(lines)[..columns.len()]);
                });
            }
        });
        into.note_zeros(team, level, shape);
        team.lap(("gather", None));
    }

    /// Writes `sources` times `matrix` into the first of `results`, and gives each block to `finish`.
    fn sums<'a>(
        &self,
        team: &mut Team<'_>,
        level: Level,
        matrix: &Matrix,
        sources: Sources<'_>,
        results: [&'a mut [Line]; 2],
        finish: impl Fn(Block<'a, 2>) + Sync,
    ) {
        let Matrix { layer, .. } = matrix;
        let from = self.shape(layer.inputs);
        let to = self.shape(layer.outputs);
        team.share(to.shares(results, team.items_for(matrix.shape().work(to.rows))), |share, thread| {
            for block in share.blocks(MOST_ROWS) {
                let rows = block.rows.len();
                let width = block.width();
                let pitch = block.pitch;
                let weights = |input: usize| &matrix.weights()[matrix.shape().start(block.panel, input)..];
                for panels in sources.stretches() {
                    let mut terms = ArrayVec::<_, { DEPTH_PANELS + 1 }>::new();
                    for panel in panels.clone() {
                        terms.push(sources.times(panel, block.rows.start, weights(panel * PANEL), pitch));
                    }
                    if layer.bias && panels.end == from.panels() {
                        terms.push(Term::of_bias(weights(layer.inputs), pitch, 1));
                    }
                    let target = Target { lines: block.lines[0], rows, width, pitch };
                    multiply(
                        level,
                        &terms,
                        target,
                        Write::replace_if(panels.start == 0),
                        &mut thread.thread.prefetcher,
                    );
                }
                finish(block);
            }
        });
    }

    /// Turns a block's sums into values, and notes their derivatives if there is room for them.
    fn activate(&self, level: Level, layer: &Placed, block: Block<'_, 2>) {
        // An arm that names its activation has no choice left inside the loop.
        vectorized!(level, simd => match layer.activation {
            Activation::Relu => self.each_line(simd, Activation::Relu, layer, block),
            Activation::Gelu => self.each_line(simd, Activation::Gelu, layer, block),
            activation => self.each_line(simd, activation, layer, block),
        });
    }

    #[inline(always)]
    fn each_line<S: Simd>(self, simd: S, activation: Activation, layer: &Placed, block: Block<'_, 2>) {
        let width = block.width();
        let drops = layer.hidden && self.step_parameters.dropout > 0.0;
        let [sums, derivatives] = block.lines;
        for (index, row) in block.rows.enumerate() {
            let first_draw = (self.position + row) * self.hidden_units + layer.first_unit + block.columns.start;
            for line in 0..width {
                let at = index * block.pitch + line;
                let (mut value, mut derivative) = activation.apply(sums[at].load(simd));
                if drops {
                    let mut mask = f32x16::splat(simd, 0.0);
                    for lane in 0..LANES {
                        mask[lane] = self.step_parameters.mask(first_draw + line * LANES + lane);
                    }
                    (value, derivative) = (value * mask, derivative * mask);
                }
                sums[at].store(value);
                if let Some(line) = derivatives.get_mut(at) {
                    line.store(derivative);
                }
            }
        }
    }
}

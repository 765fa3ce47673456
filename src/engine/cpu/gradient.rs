//! A layer's gradient, and the update of its weights, a block at a time while the block is in cache.

use fearless_simd::{Level, Simd, f32x16};

use super::linalg::line::{Line, vectorized};
use super::linalg::matrix::Matrix;
use super::linalg::panels::{Block, PANEL, PANEL_LINES, Shape};
use super::linalg::product::{Target, Term, Write, multiply};
use super::slab::Slab;
use super::sources::Sources;
use super::threads::prefetcher::Prefetcher;
use super::threads::team::{Team, ThreadScratch};
use crate::network::{Method, Optimizer, Placed, StepParameters};

/// What a thread needs for the gradient of one block.
pub const SCRATCH_LINES: usize = PANEL * PANEL_LINES;
/// A line of weights takes as long to update as this many products.
const UPDATE_WORK: usize = 16;

/// One step of an optimizer.
#[derive(Clone, Copy)]
pub struct Update {
    pub level: Level,
    pub optimizer: Optimizer,
    pub step_parameters: StepParameters,
}

/// The two factors of one matrix's gradient over the rows of a slab.
pub struct Factors<'a> {
    slab: &'a Slab,
    layer: Placed,
    sources: Sources<'a>,
    deltas: &'a [Line],
}

impl<'a> Factors<'a> {
    /// Those of `matrix`, which is one `slice` of layer number `index`.
    pub fn new(slab: &'a Slab, index: usize, slice: usize, matrix: &Matrix) -> Self {
        Self { slab, layer: matrix.layer, sources: slab.sources(index, slice, matrix), deltas: &slab.deltas[index] }
    }

    /// Writes the gradient into `sums`.
    pub fn sum(&self, team: &mut Team<'_>, sums: &mut [Line], write: Write) {
        let shape = Shape::of(&self.layer);
        team.share(shape.shares([sums], team.items_for(shape.work(self.slab.rows))), |share, thread| {
            for mut block in share.blocks(PANEL) {
                let lines = std::mem::take(&mut block.lines[0]);
                self.multiply(&block, lines, write, &mut thread.thread.prefetcher);
            }
        });
    }

    /// Steps along the gradient without storing it.
    pub fn update(&self, team: &mut Team<'_>, update: Update, matrix: &mut Matrix) {
        let shape = matrix.shape();
        let state = matrix.state.each_mut().map(Vec::as_mut_slice);
        let items = team.items_for(shape.work(self.slab.rows + UPDATE_WORK));
        team.share(shape.shares(state, items), |share, thread| {
            let ThreadScratch { scratch, prefetcher, .. } = thread.thread;
            for mut block in share.blocks(PANEL) {
                if update.optimizer.method == Method::Sgd {
                    let weights = std::mem::take(&mut block.lines[0]);
                    self.multiply(&block, weights, Write::Descend(update.step_parameters), prefetcher);
                } else {
                    self.multiply(&block, scratch, Write::Replace, prefetcher);
                    update.apply(block, scratch);
                }
            }
        });
    }

    /// `block` lies within one panel of inputs, and may end in the bias.
    fn multiply<const N: usize>(
        &self,
        block: &Block<'_, N>,
        into: &mut [Line],
        write: Write,
        prefetcher: &mut Prefetcher,
    ) {
        let Self { slab, layer, sources, deltas } = *self;
        let width = block.width();
        let pitch = block.pitch;
        let inputs = block.rows.end.min(layer.inputs) - block.rows.start;
        let deltas = &deltas[slab.shape(layer.outputs).start(block.panel, 0)..];
        let (weights, biases) = into.split_at_mut(inputs * pitch);
        if inputs > 0 {
            let term = sources.turned_times(block.rows.start, deltas, pitch);
            multiply(slab.level, &[term], Target { lines: weights, rows: inputs, width, pitch }, write, prefetcher);
        }
        if block.rows.end > layer.inputs {
            let bias = Term::of_bias(deltas, pitch, slab.rows);
            multiply(slab.level, &[bias], Target { lines: biases, rows: 1, width, pitch }, write, prefetcher);
        }
    }
}

impl Update {
    /// Steps along the sum of some gradients, taken in order.
    pub fn along_sum<'a>(
        self,
        team: &mut Team<'_>,
        matrix: &mut Matrix,
        gradients: impl ExactSizeIterator<Item = &'a [Line]> + Clone + Sync,
    ) {
        let shape = matrix.shape();
        let state = matrix.state.each_mut().map(Vec::as_mut_slice);
        let items = team.items_for(shape.used_lines() * UPDATE_WORK * gradients.len());
        team.share(shape.shares(state, items), |share, thread| {
            for block in share.blocks(PANEL) {
                let start = shape.start(block.panel, block.rows.start);
                let sums = &mut thread.thread.scratch;
                let sums = &mut sums[..block.lines[0].len()];
                Line::sum(self.level, gradients.clone().map(|gradient| &gradient[start..]), sums);
                self.apply(block, sums);
            }
        });
    }

    pub fn apply(self, block: Block<'_, 3>, gradient: &[Line]) {
        // An arm that names its method has no choice left inside the loop.
        vectorized!(self.level, simd => match self.optimizer.method {
            Method::Sgd => self.each_line(simd, Method::Sgd, block, gradient),
            Method::Adam | Method::Muon => self.each_line(simd, Method::Adam, block, gradient),
            method => self.each_line(simd, method, block, gradient),
        });
    }

    #[inline(always)]
    fn each_line<S: Simd>(self, simd: S, method: Method, block: Block<'_, 3>, gradient: &[Line]) {
        let width = block.width();
        let mut state = block.lines;
        for start in (0..state[0].len()).step_by(block.pitch) {
            for (at, gradient) in (start..).zip(&gradient[start..start + width]) {
                self.one_line(method, &mut state, at, gradient.load(simd));
            }
        }
    }

    /// Updates line number `at` of the weights and moments, and returns its weights. `method` is the optimizer's own.
    #[inline(always)]
    pub fn one_line<S: Simd>(
        &self,
        method: Method,
        state: &mut [&mut [Line]; 3],
        at: usize,
        g: f32x16<S>,
    ) -> f32x16<S> {
        let optimizer = Optimizer { method, ..self.optimizer };
        let [weights, firsts, seconds] = state;
        let mut first = if optimizer.moments() > 0 { firsts[at].load(g.simd) } else { g };
        let mut second = if optimizer.moments() > 1 { seconds[at].load(g.simd) } else { g };
        let direction = optimizer.direction(&self.step_parameters, [&mut first, &mut second], g);
        let weight = self.step_parameters.descend(weights[at].load(g.simd), direction);
        weights[at].store(weight);
        if optimizer.moments() > 0 {
            firsts[at].store(first);
        }
        if optimizer.moments() > 1 {
            seconds[at].store(second);
        }
        weight
    }
}

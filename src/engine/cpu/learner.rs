//! One member in training: its weights, how it cuts a batch, and a step's phases in order.
//!
//! Memory that one core has written is slow for another to read. So a small batch on wide layers stays whole, and
//! threads share out its weights. A large batch on narrow layers is cut into streams, which exchange only gradients.

use fearless_simd::Level;

use super::backward;
use super::forward::Pass;
use super::gradient::{self, Factors, Update};
use super::line::Line;
use super::loss::Misses;
use super::matrix::{Layers, Matrix};
use super::panels::Shape;
use super::product::Write;
use super::slab::{self, Slab};
use super::stopwatch::Stopwatch;
use super::team::Team;
use crate::engine::{Member, Setup, Steps};
use crate::network::Control;
use crate::rows::{Examples, Targets};

/// The most streams of a population, and the fewest rows that repay a stream's own gradient.
const MOST_STREAMS: usize = 16;
const FEWEST_STREAM_ROWS: usize = 128;
/// A slab's rows times the network's units: what fits a core's cache, and the most that memory is spent on.
const CACHED_VALUES: usize = 1 << 16;
const MOST_VALUES: usize = 1 << 25;

/// The most slices of the first layer, and the least work, in products of a line and a number, that repays one.
const MOST_SLICES: usize = 8;
const SLICE_WORK: usize = 1 << 15;

/// How a step is cut. It decides the order of sums, so it depends on shapes alone.
#[derive(Clone, Copy)]
struct Cut {
    stream_rows: usize,
    slab_rows: usize,
    /// How many slices the first layer's inputs are cut into.
    slices: usize,
}

impl Cut {
    fn new(setup: &Setup) -> Self {
        let network = &setup.network;
        let units = network.inputs() + network.hidden_units() + network.outputs();
        // With this many rows, there are as many values as weights.
        let even_rows = (network.parameters() / units).max(FEWEST_STREAM_ROWS);
        let most_parts = MOST_STREAMS / setup.members;
        let streams = (setup.batch / even_rows).min(most_parts).max(1);
        let stream_rows = setup.batch.div_ceil(1 << streams.ilog2());
        let most_rows = (CACHED_VALUES / units).max(2 * even_rows).min(slab::MOST_ROWS).min(MOST_VALUES / units);
        let slab_rows = stream_rows.div_ceil(stream_rows.div_ceil(most_rows.max(1)));
        // Slices spare threads the exchange of inputs, and cost them an exchange of sums.
        let first = &network.layers()[0];
        let repaid = if setup.batch == 1 { MOST_SLICES } else { (2 * first.inputs / first.outputs).isqrt() };
        let slices = repaid.min(Shape::of(first).work(slab_rows) / SLICE_WORK).min(most_parts);
        let slices = if streams == 1 { 1 << slices.clamp(1, MOST_SLICES).ilog2() } else { 1 };
        Self { stream_rows, slab_rows, slices }
    }
}

/// Some rows of each batch, which pass through one slab a part at a time.
struct Stream {
    slab: Slab,
    misses: Misses,
    /// The gradient of each slice of each layer. There is none where the slab holds the whole batch.
    gradients: Vec<Vec<Vec<Line>>>,
    loss: f64,
}

pub struct Learner {
    pub layers: Layers,
    cut: Cut,
    streams: Vec<Stream>,
    threads: usize,
    /// Whether a call leaves the times of its phases in `stopwatch`.
    pub timed: bool,
    pub stopwatch: Option<Stopwatch>,
}

impl Learner {
    /// It will use up to `threads` threads, and skip the zeros of `sparse` inputs.
    pub fn new(level: Level, setup: &Setup, member: &Member, threads: usize, sparse: bool) -> Self {
        let (network, cut) = (&setup.network, Cut::new(setup));
        let layers = Matrix::layers(network, cut.slices, &member.parts()[..=setup.optimizer.moments()]);
        let largest = network.layers().iter().map(|layer| Shape::of(layer).work(setup.batch)).max();
        let threads = Team::useful_threads(threads, largest.unwrap_or(0));
        let summed = if cut.slab_rows < setup.batch { &layers[..] } else { &[] };
        let stream = |_| Stream {
            slab: Slab::new(level, &layers, cut.slab_rows, sparse && setup.batch > 1).for_training(setup.batch == 1),
            misses: Misses::new(network.outputs(), cut.slab_rows),
            gradients: summed.iter().map(|slices| slices.iter().map(|slice| slice.shape().zeros()).collect()).collect(),
            loss: 0.0,
        };
        let streams = (0..setup.batch.div_ceil(cut.stream_rows)).map(stream).collect();
        Self { layers, cut, streams, threads, timed: false, stopwatch: None }
    }

    /// Takes its part in some steps as member number `member`, and returns the sum of their losses.
    pub fn train(&mut self, setup: &Setup, examples: &Examples, steps: &Steps, member: usize) -> f64 {
        let scratch = backward::scratch_lines(&self.layers, self.cut.slab_rows).max(gradient::SCRATCH_LINES);
        Team::gather(self.threads, scratch, |team| {
            team.desk.stopwatch = self.timed.then(Stopwatch::start);
            // Past the last step, the rows that are made ready are never used.
            let pass = |step: usize| {
                let [(&control, picks), (_, next)] =
                    [step, step + 1].map(|step| steps.get(step.min(steps.count() - 1), member));
                Pass {
                    inputs: &examples.inputs,
                    picks,
                    next,
                    control,
                    position: 0,
                    hidden_units: setup.network.hidden_units(),
                }
            };
            let (level, online) = (self.streams[0].slab.level, setup.batch == 1);
            let update = |control| Update { level, optimizer: setup.optimizer, control };
            for step in 0..steps.count() {
                let batch = pass(step);
                if online && step == 0 {
                    self.streams[0].slab.turn_over(team, &mut self.layers[0], update(Control::default()), &batch);
                }
                self.propagate(team, setup, &examples.targets, &batch);
                if batch.control.rate != 0.0 {
                    self.update(team, update(batch.control), online.into());
                }
                if online {
                    self.streams[0].slab.turn_over(team, &mut self.layers[0], update(batch.control), &pass(step + 1));
                }
            }
            self.stopwatch = team.desk.stopwatch.take();
        });
        self.streams.iter_mut().map(|stream| std::mem::take(&mut stream.loss)).sum()
    }

    /// Takes a batch to the loss and back, and meanwhile fetches the next one.
    fn propagate(&mut self, team: &mut Team<'_>, setup: &Setup, targets: &Targets, batch: &Pass<'_>) {
        let (Cut { stream_rows, slab_rows, .. }, layers) = (self.cut, &self.layers);
        team.share(self.streams.iter_mut().enumerate(), |(number, stream), team| {
            let Stream { slab, misses, gradients, loss } = stream;
            let rows = number * stream_rows..setup.batch.min((number + 1) * stream_rows);
            let [parts, later_parts] = [batch.picks, batch.next].map(|picks| picks[rows.clone()].chunks(slab_rows));
            for (part, (picks, next)) in parts.clone().zip(parts.skip(1).chain(later_parts)).enumerate() {
                let position = rows.start + part * slab_rows;
                slab.forward(team, layers, &Pass { picks, next, position, ..*batch });
                *loss += misses.judge(team, setup, targets, picks, slab);
                slab.backward(team, layers);
                for (index, (slices, sums)) in layers.iter().zip(&mut *gradients).enumerate().rev() {
                    team.share(slices.iter().zip(sums).enumerate(), |(slice, (matrix, sums)), team| {
                        Factors::new(slab, index, slice, matrix).sum(
                            team,
                            matrix.shape(),
                            sums,
                            Write::replace_if(part == 0),
                        );
                    });
                    team.lap(("gradient", Some(index)));
                }
            }
        });
    }

    /// Updates the layers from number `first` on.
    fn update(&mut self, team: &mut Team<'_>, update: Update, first: usize) {
        let Stream { slab, gradients, .. } = &self.streams[0];
        for (index, slices) in self.layers.iter_mut().enumerate().skip(first).rev() {
            team.share(slices.iter_mut().enumerate(), |(slice, matrix), team| {
                if gradients.is_empty() {
                    Factors::new(slab, index, slice, matrix).update(team, update, matrix);
                } else {
                    update.along_sum(
                        team,
                        matrix,
                        self.streams.iter().map(|stream| &stream.gradients[index][slice][..]),
                    );
                }
            });
            team.lap(("update", Some(index)));
        }
    }
}

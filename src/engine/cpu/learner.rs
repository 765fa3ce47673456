//! One member in training: its weights, how it cuts a batch, and a step's phases in order.
//!
//! Memory that one core has written is slow for another to read. So a small batch on wide layers stays whole, and
//! threads share out its weights. A large batch on narrow layers is cut into streams, which exchange only gradients.

use fearless_simd::Level;

use super::gradient::{self, Factors, Update};
use super::line::Line;
use super::loss::Misses;
use super::product::Write;
use super::slab::{self, Slab};
use super::stopwatch::Stopwatch;
use super::team::Team;
use super::{pack, weights_shape};
use crate::engine::{Member, Pick, Setup, Steps};
use crate::network::{Control, Placed};
use crate::rows::Examples;

/// The most streams of a population, and the fewest rows that repay a stream's own gradient.
const MOST_STREAMS: usize = 16;
const FEWEST_STREAM_ROWS: usize = 128;
/// A slab's rows times the network's units: what fits a core's cache, and the most that memory is spent on.
const CACHED_VALUES: usize = 1 << 16;
const MOST_VALUES: usize = 1 << 25;

/// How a batch is cut. It decides the order of the gradient's sum, so it depends on shapes alone.
#[derive(Clone, Copy)]
struct Cut {
    stream_rows: usize,
    slab_rows: usize,
}

impl Cut {
    fn new(setup: &Setup) -> Self {
        let network = &setup.network;
        let units = network.inputs() + network.hidden_units() + network.outputs();
        // With this many rows, there are as many values as weights.
        let even_rows = (network.parameters() / units).max(FEWEST_STREAM_ROWS);
        let streams = (setup.batch / even_rows).min(MOST_STREAMS / setup.members).max(1);
        let stream_rows = setup.batch.div_ceil(1 << streams.ilog2());
        let most_rows = (CACHED_VALUES / units).max(2 * even_rows).min(slab::MOST_ROWS).min(MOST_VALUES / units);
        Self { stream_rows, slab_rows: stream_rows.div_ceil(stream_rows.div_ceil(most_rows.max(1))) }
    }
}

/// Some rows of each batch, which pass through one slab a part at a time.
struct Stream {
    slab: Slab,
    misses: Misses,
    /// Each layer's gradient. There is none where the slab holds the whole batch.
    gradients: Vec<Vec<Line>>,
    loss: f64,
}

pub struct Learner {
    /// Each layer's weights.
    pub weights: Vec<Vec<Line>>,
    /// Each layer's two moments. One that the optimizer does not use is empty.
    moments: Vec<[Vec<Line>; 2]>,
    cut: Cut,
    streams: Vec<Stream>,
    threads: usize,
    pub stopwatch: Option<Stopwatch>,
}

impl Learner {
    /// It will use up to `threads` threads.
    pub fn new(level: Level, setup: &Setup, member: &Member, threads: usize) -> Self {
        let (network, layers, cut) = (&setup.network, setup.network.layers(), Cut::new(setup));
        let largest = layers.iter().map(|layer| weights_shape(layer).used_lines()).max().unwrap_or(0);
        let threads = Team::useful_threads(threads, largest * setup.batch);
        let streams = setup.batch.div_ceil(cut.stream_rows);
        let summed = if cut.slab_rows < setup.batch { layers } else { &[] };
        let stream = |_| Stream {
            slab: Slab::for_training(level, network, cut.slab_rows, threads / streams),
            misses: Misses::new(network.outputs(), cut.slab_rows),
            gradients: summed.iter().map(|layer| weights_shape(layer).zeros()).collect(),
            loss: 0.0,
        };
        let moments = |layer: &Placed| {
            [1, 2].map(|part| match part <= setup.optimizer.moments() {
                true => weights_shape(layer).pack(&member.parts()[part][layer.range()]),
                false => Vec::new(),
            })
        };
        Self {
            weights: pack(network, &member.weights),
            moments: layers.iter().map(moments).collect(),
            cut,
            streams: (0..streams).map(stream).collect(),
            threads,
            stopwatch: None,
        }
    }

    pub fn member(&self, setup: &Setup) -> Member {
        let mut parts = [(); 3].map(|()| vec![0.0; setup.network.parameters()]);
        for (index, layer) in setup.network.layers().iter().enumerate() {
            let stored = std::iter::once(&self.weights[index]).chain(&self.moments[index][..setup.optimizer.moments()]);
            stored
                .zip(&mut parts)
                .for_each(|(lines, flat)| weights_shape(layer).unpack(lines, &mut flat[layer.range()]));
        }
        Member::from_parts(parts)
    }

    /// Takes its part in some steps as member number `member`, and returns the sum of their losses.
    pub fn train(&mut self, setup: &Setup, examples: &Examples, steps: &Steps, member: usize) -> f64 {
        let scratch = slab::scratch_lines(&setup.network, self.cut.slab_rows).max(gradient::SCRATCH_LINES);
        Team::gather(self.threads, scratch, |team| {
            team.desk.stopwatch = self.stopwatch.take();
            for step in 0..steps.count() {
                let (control, picks) = steps.get(step, member);
                let (_, next) = steps.get((step + 1) % steps.count(), member);
                self.propagate(team, setup, examples, control, [picks, next]);
                if control.rate != 0.0 {
                    self.update(team, setup, control);
                }
            }
            self.stopwatch = team.desk.stopwatch.take();
        });
        self.streams.iter_mut().map(|stream| std::mem::take(&mut stream.loss)).sum()
    }

    /// Takes a batch to the loss and back, and meanwhile fetches the next one.
    fn propagate(
        &mut self,
        team: &mut Team<'_>,
        setup: &Setup,
        examples: &Examples,
        control: &Control,
        batches: [&[Pick]; 2],
    ) {
        let (Cut { stream_rows, slab_rows }, network, weights) = (self.cut, &setup.network, &self.weights);
        team.share(self.streams.iter_mut().enumerate(), |(number, stream), team| {
            let Stream { slab, misses, gradients, loss } = stream;
            let rows = number * stream_rows..setup.batch.min((number + 1) * stream_rows);
            let [parts, later_parts] = batches.map(|picks| picks[rows.clone()].chunks(slab_rows));
            for (part, (picks, next)) in parts.clone().zip(parts.skip(1).chain(later_parts)).enumerate() {
                slab.gather(team, &examples.inputs, [picks, next], |pick| pick.row);
                slab.forward(team, network, weights, control, rows.start + part * slab_rows);
                *loss += misses.judge(team, setup, &examples.targets, picks, slab);
                slab.backward(team, network, weights);
                for (index, (layer, sums)) in network.layers().iter().zip(&mut *gradients).enumerate().rev() {
                    Factors { slab, index, layer }.sum(team, sums, Write::replace_if(part == 0));
                    team.lap(("gradient", Some(index)));
                }
            }
        });
    }

    fn update(&mut self, team: &mut Team<'_>, setup: &Setup, control: &Control) {
        let Stream { slab, gradients, .. } = &self.streams[0];
        let update = Update { level: slab.level, optimizer: setup.optimizer, control: *control };
        for (index, layer) in setup.network.layers().iter().enumerate().rev() {
            let [firsts, seconds] = &mut self.moments[index];
            let state = [&mut self.weights[index][..], firsts, seconds];
            if gradients.is_empty() {
                Factors { slab, index, layer }.update(team, update, state);
            } else {
                update.along_sum(team, layer, state, self.streams.iter().map(|stream| &stream.gradients[index][..]));
            }
            team.lap(("update", Some(index)));
        }
    }
}

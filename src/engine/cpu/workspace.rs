//! The memory that a member's steps need, and a step's phases in order.
//!
//! It keeps nothing from one call to the next, so members take turns in as many workspaces as there are threads.

use fearless_simd::Level;

use super::backward;
use super::forward::Pass;
use super::gradient::{self, Factors, Update};
use super::linalg::line::Line;
use super::linalg::matrix::{Layers, Matrix};
use super::linalg::product::Write;
use super::loss::LossGradients;
use super::slab::Slab;
use super::threads::partition::Partition;
use super::threads::team::Team;
use crate::engine::{Setup, Steps};
use crate::network::StepParameters;
use crate::rows::{Examples, Targets};

/// Some rows of each batch, which pass through one slab a part at a time.
struct Stream {
    slab: Slab,
    loss_gradients: LossGradients,
    /// The gradient of each slice of each layer. There is none where the slab holds the whole batch.
    gradients: Vec<Vec<Vec<Line>>>,
    loss: f64,
}

pub struct Workspace {
    partition: Partition,
    streams: Vec<Stream>,
    /// What each thread needs besides.
    pub scratch_lines: usize,
}

impl Workspace {
    /// Room for members with such `layers`. It skips the zeros of `sparse` inputs.
    pub fn new(level: Level, setup: &Setup, layers: &Layers, sparse: bool) -> Self {
        let partition = Partition::new(setup);
        let online = setup.batch == 1;
        let summed = if partition.slab_rows < setup.batch { &layers[..] } else { &[] };
        let stream = |_| Stream {
            slab: Slab::new(level, layers, partition.slab_rows, sparse && !online).for_training(online),
            loss_gradients: LossGradients::new(setup.network.outputs(), partition.slab_rows),
            gradients: summed.iter().map(|slices| slices.iter().map(|slice| slice.shape().zeros()).collect()).collect(),
            loss: 0.0,
        };
        let streams = (0..setup.batch.div_ceil(partition.stream_rows)).map(stream).collect();
        Self {
            partition,
            streams,
            scratch_lines: backward::scratch_lines(layers, partition.slab_rows).max(gradient::SCRATCH_LINES),
        }
    }

    /// Takes the steps of member number `member`, and returns the sum of their losses.
    pub fn train(
        &mut self,
        team: &mut Team<'_>,
        setup: &Setup,
        examples: &Examples,
        steps: &Steps,
        member: usize,
        layers: &mut Layers,
    ) -> f64 {
        let inputs = &examples.inputs;
        let hidden_units = setup.network.hidden_units();
        // Past the last step, the rows that are made ready are never used.
        let instructions = |step: usize| steps.get(step.min(steps.count() - 1), member);
        let pass = |step: usize| {
            let (&step_parameters, samples) = instructions(step);
            let (_, next) = instructions(step + 1);
            Pass { inputs, samples, next, step_parameters, position: 0, hidden_units }
        };
        let level = self.streams[0].slab.level;
        let online = setup.batch == 1;
        let update = |step_parameters| Update { level, optimizer: setup.optimizer, step_parameters };
        for step in 0..steps.count() {
            let batch = pass(step);
            if online && step == 0 {
                self.streams[0].slab.turn_over(team, &mut layers[0], update(StepParameters::default()), &batch);
            }
            self.propagate(team, setup, layers, &examples.targets, &batch);
            if batch.step_parameters.rate != 0.0 {
                for (index, slices) in layers.iter_mut().enumerate().skip(online.into()).rev() {
                    self.update(team, update(batch.step_parameters), index, slices);
                }
            }
            if online {
                self.streams[0].slab.turn_over(team, &mut layers[0], update(batch.step_parameters), &pass(step + 1));
            }
        }
        self.streams.iter_mut().map(|stream| std::mem::take(&mut stream.loss)).sum()
    }

    /// Takes a batch to the loss and back, and meanwhile fetches the next one.
    fn propagate(&mut self, team: &mut Team<'_>, setup: &Setup, layers: &Layers, targets: &Targets, batch: &Pass<'_>) {
        let Partition { stream_rows, slab_rows, .. } = self.partition;
        team.share(self.streams.iter_mut().enumerate(), |(number, stream), team| {
            let Stream { slab, loss_gradients, gradients, loss } = stream;
            let rows = number * stream_rows..setup.batch.min((number + 1) * stream_rows);
            let [parts, later_parts] =
                [batch.samples, batch.next].map(|samples| samples[rows.clone()].chunks(slab_rows));
            for (part, (samples, next)) in parts.clone().zip(parts.skip(1).chain(later_parts)).enumerate() {
                let position = rows.start + part * slab_rows;
                let write = Write::replace_if(part == 0);
                slab.forward(team, layers, &Pass { samples, next, position, ..*batch });
                *loss += loss_gradients.evaluate(team, setup, targets, samples, slab);
                slab.backward(team, layers);
                for (index, (slices, sums)) in layers.iter().zip(&mut *gradients).enumerate().rev() {
                    team.share(slices.iter().zip(sums).enumerate(), |(slice, (matrix, sums)), team| {
                        Factors::new(slab, index, slice, matrix).sum(team, sums, write);
                    });
                    team.lap(("gradient", Some(index)));
                }
            }
        });
    }

    /// Updates layer number `index`.
    fn update(&self, team: &mut Team<'_>, update: Update, index: usize, slices: &mut [Matrix]) {
        let Stream { slab, gradients, .. } = &self.streams[0];
        team.share(slices.iter_mut().enumerate(), |(slice, matrix), team| {
            if gradients.is_empty() {
                return Factors::new(slab, index, slice, matrix).update(team, update, matrix);
            }
            update.along_sum(team, matrix, self.streams.iter().map(|stream| &stream.gradients[index][slice][..]));
        });
        team.lap(("update", Some(index)));
    }
}

//! The memory that a member's steps need, and a step's phases in order.
//!
//! It keeps nothing from one call to the next, so members take turns in as many workspaces as there are threads.

use fearless_simd::Level;

use super::forward::Pass;
use super::gradient::{self, Factors, Update};
use super::linalg::line::Line;
use super::linalg::matrix::Matrix;
use super::linalg::product::Write;
use super::loss::LossGradients;
use super::muon::Muon;
use super::parameters::Parameters;
use super::slab::Slab;
use super::threads::partition::Partition;
use super::threads::team::Team;
use super::{backward, embedding};
use crate::engine::{Setup, Steps};
use crate::network::{Method, StepParameters};
use crate::rows::{Examples, Targets};

/// Some rows of each batch, which pass through one slab a part at a time.
struct Stream {
    slab: Slab,
    loss_gradients: LossGradients,
    /// The gradient of each slice of each layer. There is none where an update can sum it from the slab.
    gradients: Vec<Vec<Vec<Line>>>,
    /// That of each table's rows.
    table_gradients: Vec<Vec<Line>>,
    loss: f64,
}

pub struct Workspace {
    partition: Partition,
    streams: Vec<Stream>,
    /// One for each layer that Muon steps.
    muons: Vec<Muon>,
    /// Room for the lasso.
    norms: Vec<f32>,
    /// What each thread needs besides.
    pub scratch_lines: usize,
}

impl Workspace {
    /// Room for members with such parameters. It skips the zeros of `sparse` inputs.
    pub fn new(level: Level, setup: &Setup, Parameters { tables, layers }: &Parameters, sparse: bool) -> Self {
        let partition = Partition::new(setup);
        let online = is_online(setup);
        let is_summed = partition.slab_rows < setup.batch || setup.optimizer.method == Method::Muon;
        let summed = if is_summed { &layers[..] } else { &[] };
        let embedding = setup.network.embedding();
        let stream = |_| Stream {
            slab: Slab::new(level, embedding, layers, partition.slab_rows, sparse && !online).for_training(online),
            loss_gradients: LossGradients::new(setup.network.outputs(), partition.slab_rows),
            gradients: summed.iter().map(|slices| slices.iter().map(|slice| slice.shape().zeros()).collect()).collect(),
            table_gradients: tables.iter().map(embedding::TableState::zeros).collect(),
            loss: 0.0,
        };
        let streams = (0..setup.batch.div_ceil(partition.stream_rows)).map(stream).collect();
        let hidden = layers.iter().flatten().filter(|matrix| setup.optimizer.orthogonalizes(&matrix.layer));
        Self {
            partition,
            streams,
            norms: vec![0.0; embedding.outputs],
            muons: hidden.map(|matrix| Muon::new(matrix.shape())).collect(),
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
        parameters: &mut Parameters,
    ) -> f64 {
        let inputs = &examples.inputs;
        let hidden_units = setup.network.hidden_units();
        let category_dropout = setup.category_dropout as f32;
        // Past the last step, the rows that are made ready are never used.
        let instructions = |step: usize| steps.get(step.min(steps.count() - 1), member);
        let pass = |step: usize| {
            let (&step_parameters, samples) = instructions(step);
            let (_, next) = instructions(step + 1);
            Pass { inputs, samples, next, step_parameters, position: 0, hidden_units, category_dropout }
        };
        let level = self.streams[0].slab.level;
        let online = is_online(setup);
        let update = |step_parameters| Update { level, optimizer: setup.optimizer, step_parameters };
        for step in 0..steps.count() {
            let batch = pass(step);
            if online && step == 0 {
                let idle = update(StepParameters::default());
                self.streams[0].slab.turn_over(team, &mut parameters.layers[0], idle, &batch);
            }
            self.propagate(team, setup, parameters, &examples.targets, &batch);
            let Parameters { tables, layers } = &mut *parameters;
            let update = update(batch.step_parameters);
            if batch.step_parameters.rate != 0.0 {
                for (index, slices) in layers.iter_mut().enumerate().skip(online.into()).rev() {
                    self.update(team, update, index, slices);
                }
                if setup.lasso > 0.0 {
                    layers[0][0].shrink_inputs(level, batch.step_parameters.rate * setup.lasso as f32, &mut self.norms);
                }
                if setup.network.embedding().parameters > 0 {
                    embedding::update(team, update, tables, self.streams.iter().map(|own| &own.table_gradients[..]));
                }
            }
            if online {
                self.streams[0].slab.turn_over(team, &mut layers[0], update, &pass(step + 1));
            }
        }
        self.streams.iter_mut().map(|stream| std::mem::take(&mut stream.loss)).sum()
    }

    /// Takes a batch to the loss and back, and meanwhile fetches the next one.
    fn propagate(
        &mut self,
        team: &mut Team<'_>,
        setup: &Setup,
        parameters: &Parameters,
        targets: &Targets,
        batch: &Pass<'_>,
    ) {
        let layers = &parameters.layers;
        let Partition { stream_rows, slab_rows, .. } = self.partition;
        team.share(self.streams.iter_mut().enumerate(), |(number, stream), team| {
            let Stream { slab, loss_gradients, gradients, table_gradients, loss } = stream;
            let rows = number * stream_rows..setup.batch.min((number + 1) * stream_rows);
            let [parts, later_parts] =
                [batch.samples, batch.next].map(|samples| samples[rows.clone()].chunks(slab_rows));
            for (part, (samples, next)) in parts.clone().zip(parts.skip(1).chain(later_parts)).enumerate() {
                let position = rows.start + part * slab_rows;
                let write = Write::replace_if(part == 0);
                slab.forward(team, parameters, &Pass { samples, next, position, ..*batch });
                *loss += loss_gradients.evaluate(team, setup, targets, samples, slab);
                slab.backward(team, layers);
                for (index, (slices, sums)) in layers.iter().zip(&mut *gradients).enumerate().rev() {
                    team.share(slices.iter().zip(sums).enumerate(), |(slice, (matrix, sums)), team| {
                        Factors::new(slab, index, slice, matrix).sum(team, sums, write);
                    });
                    team.lap(("gradient", Some(index)));
                }
                if let Some(embedded) = slab.embedded.as_ref().filter(|embedded| !embedded.deltas.is_empty()) {
                    embedded.add_gradients(team, slab.level, slab.rows, table_gradients, write);
                }
            }
        });
    }

    /// Updates layer number `index`.
    fn update(&mut self, team: &mut Team<'_>, update: Update, index: usize, slices: &mut [Matrix]) {
        if let Some(muon) = self.muons.get_mut(index) {
            muon.update(
                team,
                update,
                &mut slices[0],
                self.streams.iter().map(|stream| &stream.gradients[index][0][..]),
            );
            return team.lap(("muon", Some(index)));
        }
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

/// Whether its first layer takes the way of `online.rs`.
fn is_online(setup: &Setup) -> bool {
    setup.batch == 1 && setup.is_dense()
}

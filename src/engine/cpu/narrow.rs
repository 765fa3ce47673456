//! The CPU's way with networks so narrow that a line of their units would be mostly padding.
//!
//! A line holds one node of sixteen rows instead. Each lane sums the gradient of its own rows, and the lanes are added
//! once a step. A thread takes whole members.

use std::sync::Arc;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use rayon::prelude::*;

use super::forward::Pass;
use super::gradient::Update;
use super::linalg::line::{LANES, Line, lane_sums, vectorized};
use super::loss::evaluate_group;
use crate::Result;
use crate::engine::{Engine, Job, KernelTime, Losses, Member, Setup, State, Steps, WeightedSample};
use crate::error::require;
use crate::rows::{Examples, Inputs};

/// With more of either, tiles of registers and rows that are copied whole were measured to win.
const MOST_PARAMETERS: usize = 160;
const MOST_INPUTS: usize = 24;
/// A shorter batch leaves most lanes empty, and a longer one is worth several threads.
const BATCHES: std::ops::RangeInclusive<usize> = 8..=1024;

/// An [`Engine`] that is right for any dense network without augmentation, and fast for those that it [`suits`](Self::suits).
pub struct NarrowEngine {
    /// Its network gives the loss's logits.
    setup: Setup,
    examples: Arc<Examples>,
    step: u64,
    level: Level,
    /// Each member's weights, first moments and second moments, in the flat layout.
    members: Vec<[Vec<Line>; 3]>,
}

impl NarrowEngine {
    pub fn suits(setup @ Setup { network, batch, augmentation, .. }: &Setup) -> bool {
        setup.is_dense()
            && augmentation.is_none()
            && network.parameters() <= MOST_PARAMETERS
            && network.inputs() <= MOST_INPUTS
            && BATCHES.contains(batch)
    }

    pub fn new(job: Job) -> Result<Self> {
        Self::with_level(job, Level::new())
    }

    pub(super) fn with_level(job: Job, level: Level) -> Result<Self> {
        job.validate()?;
        require!(job.setup.is_dense() && job.setup.augmentation.is_none(), "the narrow engine cannot take this job");
        let setup = Setup { network: job.setup.loss.logit_network(&job.setup.network)?, ..job.setup };
        let members = job.state.members.iter().map(|member| member.parts().map(Line::pack)).collect();
        Ok(Self { setup, examples: job.examples, step: job.state.step, level, members })
    }

    fn flat<'a>(&self, lines: &'a [Line]) -> &'a [f32] {
        &bytemuck::cast_slice(lines)[..self.setup.network.parameters()]
    }
}

impl Engine for NarrowEngine {
    fn plan(&self) -> &'static str {
        "narrow"
    }

    fn train(&mut self, steps: &Steps) -> Result<Losses> {
        let Self { setup, examples, level, members, .. } = self;
        steps.validate(setup, examples)?;
        let train = |group: &mut Group, (member, parts): (usize, &mut [Vec<Line>; 3])| {
            let mut loss = 0.0;
            vectorized!(*level, simd => for step in 0..steps.count() {
                           let (step_parameters, samples) = steps.get(step, member);
                           for (number, samples) in samples.chunks(LANES).enumerate() {
                               let weights = bytemuck::cast_slice(&parts[0]);
                               let hidden_units = setup.network.hidden_units();
            let pass = Pass { inputs: &examples.inputs, samples, next: &[], step_parameters: *step_parameters, position: number * LANES, hidden_units, category_dropout: 0.0 };
            group.forward(simd, setup, weights, &pass);
                               loss += group.evaluate(simd, setup, examples, samples);
                               group.backward(simd, setup, weights);
                           }
                           group.update(simd, Update { level: *level, optimizer: setup.optimizer, step_parameters: *step_parameters }, parts);
                       });
            loss
        };
        let losses = members.par_iter_mut().enumerate().map_init(|| Group::new(setup), train).collect();
        self.step += steps.count() as u64;
        Ok(Losses::ready(losses))
    }

    fn predict_folds(&mut self, inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let members: Vec<_> = self.members.iter().map(|parts| self.flat(&parts[0])).collect();
        super::predict(&self.setup.network, &members, inputs, folds)
    }

    /// Its phases are too short for a clock.
    fn profile(&mut self, steps: &Steps) -> Result<Vec<KernelTime>> {
        let start = Instant::now();
        self.train(steps).map(|_| vec![KernelTime { name: "step".into(), seconds: start.elapsed().as_secs_f64() }])
    }

    fn state(&mut self) -> Result<State> {
        let member = |parts: &[Vec<Line>; 3]| Member::from_parts(parts.each_ref().map(|part| self.flat(part).into()));
        Ok(State { step: self.step, members: self.members.iter().map(member).collect() })
    }
}

/// The sixteen rows that one thread works on.
struct Group {
    /// The inputs and then each layer's values. Each list ends with the constant 1 of a bias.
    nodes: Vec<Vec<Line>>,
    /// Each layer's derivatives, which the backward pass turns into its deltas.
    deltas: Vec<Vec<Line>>,
    /// As [`judge_group`] takes them.
    loss_gradients: Vec<Line>,
    /// Each lane's sum for each parameter. They are zero between steps.
    gradients: Vec<Line>,
}

impl Group {
    fn new(Setup { network, .. }: &Setup) -> Self {
        let widths = || network.layers().iter().map(|layer| layer.outputs);
        Self {
            nodes: [network.inputs()]
                .into_iter()
                .chain(widths())
                .map(|width| vec![Line([1.0; LANES]); width + 1])
                .collect(),
            deltas: widths().map(Line::zeros).collect(),
            loss_gradients: Line::zeros(network.outputs() + 1),
            gradients: Line::zeros(network.parameters().next_multiple_of(LANES)),
        }
    }

    #[inline(always)]
    fn forward<S: Simd>(
        &mut self,
        simd: S,
        Setup { network, .. }: &Setup,
        weights: &[f32],
        &Pass { inputs, samples, step_parameters, position, hidden_units, .. }: &Pass<'_>,
    ) {
        // Spare lanes repeat a row, so they overflow only where it does.
        let mut rows = [samples[0].row; LANES];
        rows.iter_mut().zip(samples).for_each(|(row, sample)| *row = sample.row);
        for (column, line) in self.nodes[0][..inputs.width].iter_mut().enumerate() {
            line.0 = inputs.read_down(rows, column);
        }
        for (index, layer) in network.layers().iter().enumerate() {
            let [sources, values] = self.nodes.get_disjoint_mut([index, index + 1]).expect("the two differ");
            let values = &mut values[..layer.outputs];
            let derivatives = &mut self.deltas[index];
            let sources = &sources[..layer.rows()];
            let weights = &weights[layer.range()];
            for (unit, (value, derivative)) in values.iter_mut().zip(derivatives).enumerate() {
                let mut sum = f32x16::splat(simd, 0.0);
                for (input, source) in sources.iter().enumerate() {
                    sum = source.load(simd).mul_add(weights[input * layer.outputs + unit], sum);
                }
                let mut applied = layer.activation.apply(sum);
                if layer.hidden && step_parameters.dropout > 0.0 {
                    let mut mask = Line::default();
                    for (lane, kept) in mask.0.iter_mut().enumerate() {
                        *kept = step_parameters.mask((position + lane) * hidden_units + layer.first_unit + unit);
                    }
                    applied = (applied.0 * mask.load(simd), applied.1 * mask.load(simd));
                }
                value.store(applied.0);
                derivative.store(applied.1);
            }
        }
    }

    /// Returns the weighted loss, and turns the output layer's derivatives into its deltas.
    #[inline(always)]
    fn evaluate<S: Simd>(&mut self, simd: S, setup: &Setup, examples: &Examples, samples: &[WeightedSample]) -> f64 {
        let layers = self.deltas.len();
        for (loss_gradient, logit) in self.loss_gradients.iter_mut().zip(&self.nodes[layers]) {
            loss_gradient.store(logit.load(simd));
        }
        evaluate_group(simd, setup, &examples.targets, samples, &mut self.loss_gradients);
        for (delta, loss_gradient) in self.deltas[layers - 1].iter_mut().zip(&self.loss_gradients) {
            delta.store(delta.load(simd) * loss_gradient.load(simd));
        }
        self.loss_gradients[setup.network.outputs()].load(simd).reduce_sum().into()
    }

    #[inline(always)]
    fn backward<S: Simd>(&mut self, simd: S, setup: &Setup, weights: &[f32]) {
        for (index, layer) in setup.network.layers().iter().enumerate().rev() {
            let (earlier, deltas) = self.deltas.split_at_mut(index);
            let mut derivatives = earlier.last_mut().into_iter().flatten();
            let mut gradients = &mut self.gradients[layer.range()];
            for (source, weights) in self.nodes[index].iter().zip(weights[layer.range()].chunks(layer.outputs)) {
                let own = gradients.split_off_mut(..layer.outputs).unwrap_or_default();
                let mut sum = f32x16::splat(simd, 0.0);
                for ((gradient, delta), &weight) in own.iter_mut().zip(&deltas[0]).zip(weights) {
                    gradient.store(source.load(simd).mul_add(delta.load(simd), gradient.load(simd)));
                    sum = delta.load(simd).mul_add(weight, sum);
                }
                // The inputs and the bias have no derivative.
                if let Some(derivative) = derivatives.next() {
                    derivative.store(derivative.load(simd) * sum);
                }
            }
        }
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, update: Update, parts: &mut [Vec<Line>; 3]) {
        let mut state = parts.each_mut().map(Vec::as_mut_slice);
        for (at, gradients) in self.gradients.as_chunks_mut().0.iter_mut().enumerate() {
            let gradient = lane_sums(simd, gradients);
            gradients.iter_mut().for_each(|gradient| gradient.store(f32x16::splat(simd, 0.0)));
            if update.step_parameters.rate != 0.0 {
                update.one_line(update.optimizer.method, &mut state, at, gradient);
            }
        }
    }
}

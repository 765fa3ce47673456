//! Tries a GPU's kernels against the CPU engine before they are trusted, since no driver but a few has been tested.
//!
//! An audit is one step and one prediction, with the kernels of the job itself and made-up weights and rows. The CPU
//! takes the first and the last member, and as many rows as it can in a few milliseconds.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::cpu::{self, CpuEngine};
use super::gpu::{self, GpuEngine, PlanChoice, Storage};
use super::{Engine, Job, Losses, Member, Precision, Setup, State, Steps, WeightedSample, synthetic};
use crate::Result;
use crate::gpu::{Gpu, Origin};
use crate::locks::locked;
use crate::network::{Architecture, StepParameters, noise};
use crate::rows::Inputs;

const EXAMPLES: usize = 13;
/// The multiply-adds that the CPU is given for each member.
const PRODUCTS: usize = 1 << 28;
/// A sum that rounds across a ReLU's kink changes a whole term, so only a mismatch in every draw counts.
const DRAWS: u32 = 3;
/// For f32 and for mixed precision.
const TOLERANCES: [f64; 2] = [5e-3, 0.15];

/// Compiles and audits what trains `setup` and predicts `rows` rows, unless that has been done.
pub fn pass(gpu: &Arc<Gpu>, setup: &Setup, storage: Storage, choice: PlanChoice, rows: usize) -> Result<()> {
    let kernels = gpu::kernels(gpu, setup, storage, choice, rows)?;
    let sources: Vec<String> = kernels.iter().map(|kernel| kernel.source.clone()).collect();
    let audited = || locked(&gpu.audited);
    if audited().contains(&sources) {
        return gpu.healthy();
    }
    gpu.compile(&kernels, Origin::Planner)?;
    let mut plan = "";
    for key in 0..DRAWS {
        let draw = Draw { setup, storage, key };
        let numbers = Vec::from_iter(0..setup.members);
        let mut engine = GpuEngine::new(gpu.clone(), draw.job(&numbers, setup.batch), choice)?;
        if draw.error(&mut engine, rows)? <= TOLERANCES[usize::from(setup.precision == Precision::Mixed)] {
            audited().insert(sources);
            return Ok(());
        }
        plan = engine.plan();
    }
    Err(gpu.fail(&format!("its {plan} plan does not give what the CPU does")))
}

/// Compares the first few of a member's `outputs` on some rows with the CPU's.
pub fn prediction(
    gpu: &Gpu,
    network: &Architecture,
    weights: &[f32],
    inputs: &Inputs,
    rows: &[u32],
    outputs: &[f32],
) -> Result<()> {
    let wanted = cpu::predict(network, &[weights], inputs, &[&rows[..rows.len().min(EXAMPLES)]])?.remove(0);
    // A network that overflows is the caller's to explain.
    let is_alike = !wanted.iter().all(|output| output.is_finite()) || output_error(outputs, &wanted) <= TOLERANCES[0];
    if is_alike { Ok(()) } else { Err(gpu.fail("its predictions are not those of the CPU")) }
}

fn output_error(got: &[f32], want: &[f32]) -> f64 {
    change_error(&vec![0.0; want.len()], got, want, 0.1)
}

/// One set of made-up weights and rows.
struct Draw<'a> {
    setup: &'a Setup,
    storage: Storage,
    key: u32,
}

impl Draw<'_> {
    /// The worst relative error of an engine that is fresh from the whole job.
    fn error(&self, engine: &mut dyn Engine, predicted_rows: usize) -> Result<f64> {
        let Setup { network, optimizer, members, batch, .. } = self.setup;
        let all = Vec::from_iter(0..*members);
        let mut few = vec![0, members - 1];
        few.dedup();
        let rows = (PRODUCTS / network.training_products()).clamp(1, *batch);
        let job = self.job(&few, rows);
        let start = job.state.clone();
        let inputs = &job.examples.clone().inputs;
        let mut cpu = CpuEngine::new(job.clone())?;

        let predicted: Vec<u32> = (0..EXAMPLES as u32).cycle().take(predicted_rows.clamp(1, gpu::PASS_ROWS)).collect();
        let logits = [engine.predict(inputs, &predicted)?, cpu.predict(inputs, &inputs.every_row())?];
        let losses =
            [engine.train(&self.step(self.setup, &all, rows))?, cpu.train(&self.step(&job.setup, &few, rows))?];
        let [losses, wanted_losses] = losses.map(Losses::wait);
        let losses = losses?;
        let wanted_losses = wanted_losses?;
        let end = engine.state()?;
        let wanted = cpu.state()?;

        let mut errors = Vec::new();
        for (own, &member) in few.iter().enumerate() {
            let wanted_logits: Vec<f32> =
                logits[1][own].iter().copied().cycle().take(logits[0][member].len()).collect();
            errors.push(output_error(&logits[0][member], &wanted_logits));
            errors.push((losses[member] - wanted_losses[own]).abs() / wanted_losses[own].max(0.1));
            for part in 0..=optimizer.moments() {
                let [start, got, want] =
                    [&start.members[own], &end.members[member], &wanted.members[own]].map(|own| own.parts()[part]);
                // Each layer is held to its own scale, unless next to nothing reaches it.
                let least = 0.01 * distance(start, want);
                let error = |at: Range<usize>| change_error(&start[at.clone()], &got[at.clone()], &want[at], least);
                errors.extend(network.ranges().map(error));
            }
        }
        Ok(worst(errors))
    }

    /// The job of the members with these numbers, with batches of `batch`.
    fn job(&self, numbers: &[usize], batch: usize) -> Job {
        let network = &self.setup.network;
        // With second moments of 1, Adam's step is as smooth in the gradient as the others' are.
        let member = |&number: &usize| Member {
            second_moments: vec![1.0; network.parameters()],
            ..Member::new(synthetic::weights(network, number, self.key))
        };
        Job {
            setup: Setup { members: numbers.len(), batch, ..self.setup.clone() },
            examples: Arc::new(synthetic::examples(network, self.storage, EXAMPLES, self.key)),
            state: State { step: 0, members: numbers.par_iter().map(member).collect() },
        }
    }

    /// A step of the members with these numbers, in which the first `rows` samples count.
    fn step(&self, setup: &Setup, numbers: &[usize], rows: usize) -> Steps {
        Steps::new(setup, 1, |_, member, samples| {
            let step_parameters =
                StepParameters::new(setup.optimizer, numbers[member] as u64, 1000 + u64::from(self.key), 0.5);
            for (place, sample) in (0..).zip(&mut samples[..rows]) {
                *sample = WeightedSample {
                    row: noise::bits(step_parameters.noise, place) % EXAMPLES as u32,
                    weight: (rows as f32).recip(),
                };
            }
            StepParameters { decay: 1e-3, dropout: 0.1, ..step_parameters }
        })
    }
}

fn distance(from: &[f32], to: &[f32]) -> f64 {
    from.iter().zip(to).map(|(from, to)| f64::from(from - to).powi(2)).sum::<f64>().sqrt()
}

/// The distance from `got` to `want`, as a share of the way from `start` to `want`, which counts for at least `least`.
pub(crate) fn change_error(start: &[f32], got: &[f32], want: &[f32], least: f64) -> f64 {
    // Storing a weight as f32 rounds it, however small its step.
    let rounding = f64::from(f32::EPSILON) * want.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    let residual = distance(got, want);
    if residual <= rounding { 0.0 } else { (residual - rounding) / distance(start, want).max(least) }
}

/// The largest error. `f64::max` would pass over a NaN.
pub(crate) fn worst(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors.into_iter().fold(0.0, |worst, error| if error.is_nan() { f64::INFINITY } else { worst.max(error) })
}

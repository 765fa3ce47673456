//! The loop over steps: it drives an engine through those that some settings call for.
//!
//! Training, benchmarks and the lab share it.

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use crate::Result;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Engine, Job, Losses, Member, Setup, State, Steps, Work};
use crate::network::StepParameters;
use crate::network::noise::{self, Purpose};
use crate::rows::Examples;
use crate::train::config::Settings;
use crate::train::data::{Pools, Sampler};

/// About how long a call to the engine should take, which is how often progress is told and cancelling is noticed.
const CALL_SECONDS: f64 = 0.05;
/// The most samples in a call, of one member and of all. They bound the memory of its instructions.
const MEMBER_SAMPLES: usize = 1 << 16;
const CALL_SAMPLES: usize = 1 << 20;

/// Each member's losses in some steps, added up.
pub struct StepLosses {
    pub sums: Vec<f64>,
    pub steps: Range<u64>,
}

/// A population on its way through training: the members of each variant in turn.
pub struct Run {
    /// They differ only in their rates, decays and dropouts.
    variants: Vec<Settings>,
    setup: Setup,
    pub engine: Box<dyn Engine>,
    /// Each member's seed and sampler.
    members: Vec<(u64, Sampler)>,
    row_weights: Option<Arc<[f32]>>,
    /// The members that take no more steps.
    pub stopped: Vec<bool>,
    /// The steps that have been started.
    pub step: u64,
    /// The most steps that one call should take.
    pub call_steps: u64,
    /// The steps whose losses have not come back.
    in_flight: Option<(Losses, Range<u64>)>,
}

impl Run {
    /// The state before any step, with the `weights` for each member's number and seed.
    pub fn first_state(variants: &[Settings], weights: impl Fn(usize, u64) -> Vec<f32> + Sync) -> Result<State> {
        let setup = Self::setup(variants);
        setup.validate()?;
        let member = |number| Member::new(weights(number, seed_of(&variants[0], number)));
        Ok(State { step: 0, members: (0..setup.members).into_par_iter().map(member).collect() })
    }

    pub fn setup(variants: &[Settings]) -> Setup {
        Setup { members: variants.len() * variants[0].setup.members, ..variants[0].setup.clone() }
    }

    pub fn new(
        variants: &[Settings],
        examples: Arc<Examples>,
        pools: &Pools,
        device: &Device,
        plan: PlanChoice,
        state: State,
    ) -> Result<Self> {
        let setup = Self::setup(variants);
        let step = state.step;
        let first = &variants[0];
        let member = |number: usize| {
            let seed = seed_of(first, number);
            let rows = &pools.rows[number % first.setup.members % pools.rows.len()];
            (seed, Sampler::new(rows.clone(), first.sampling, seed))
        };
        let members = (0..setup.members).map(member).collect();
        let job = Job { setup: setup.clone(), examples, state };
        let by_time = CALL_SECONDS / device.estimate_seconds(Work::training(&setup, 1));
        Ok(Self {
            engine: device.engine(job, plan)?,
            members,
            row_weights: pools.weights.clone(),
            stopped: vec![false; setup.members],
            step,
            call_steps: (by_time as usize).min(MEMBER_SAMPLES.min(CALL_SAMPLES / setup.members) / setup.batch).max(1)
                as u64,
            in_flight: None,
            variants: variants.into(),
            setup,
        })
    }

    /// Takes the steps up to `end`, and calls `observe` with the losses of each few.
    pub fn train_until(&mut self, end: u64, mut observe: impl FnMut(StepLosses) -> Result<()>) -> Result<()> {
        while self.is_busy_until(end) {
            self.advance(end)?.map(&mut observe).transpose()?;
        }
        Ok(())
    }

    /// Whether there are steps to start or to wait for, up to `end`.
    pub fn is_busy_until(&self, end: u64) -> bool {
        self.next_count(end) > 0 || self.in_flight.is_some()
    }

    /// Starts a few more steps up to `end`, and returns the losses of those that the call before started.
    ///
    /// Waiting a call behind keeps the device busy, and ties every decision to a step number.
    pub fn advance(&mut self, end: u64) -> Result<Option<StepLosses>> {
        let first = self.step;
        let mut started = None;
        if let count @ 1.. = self.next_count(end) {
            let steps = self.next_steps(count);
            started = Some((self.engine.train(&steps)?, first..self.step));
        }
        let losses = self.wait();
        self.in_flight = started;
        losses
    }

    /// Waits for the steps in flight, if there are any.
    pub fn wait(&mut self) -> Result<Option<StepLosses>> {
        self.in_flight.take().map(|(losses, steps)| Ok(StepLosses { sums: losses.wait()?, steps })).transpose()
    }

    fn next_count(&self, end: u64) -> u64 {
        // The first calls are short, so that an early leap of the loss is not averaged away.
        let count = (self.step / 4).clamp(1, self.call_steps).min(end - self.step);
        if self.stopped.contains(&false) { count } else { 0 }
    }

    /// The instructions for the next `count` steps, which then count as started.
    pub fn next_steps(&mut self, count: u64) -> Steps {
        let steps = Steps::with_samplers(
            &self.setup,
            count as usize,
            &mut self.members,
            |offset, member, (seed, sampler), samples| {
                if self.stopped[member] {
                    return StepParameters::default();
                }
                let Settings { schedule, decay, dropout, steps: total, .. } =
                    self.variants[member / self.variants[0].setup.members];
                let step = self.step + offset as u64;
                sampler.fill(step, samples);
                if let Some(weights) = &self.row_weights {
                    samples.iter_mut().for_each(|sample| sample.weight *= weights[sample.row as usize]);
                }
                let step_parameters =
                    StepParameters::new(self.setup.optimizer, *seed, step, schedule.rate_at(step, total));
                StepParameters { decay: decay as f32, dropout: dropout as f32, ..step_parameters }
            },
        );
        self.step += count;
        steps
    }
}

/// Variants draw alike, so that their settings are all that tells them apart.
fn seed_of(settings: &Settings, member: usize) -> u64 {
    noise::stream(settings.seed, Purpose::Members, (member % settings.setup.members) as u64).random()
}

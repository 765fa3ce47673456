//! Drives an engine through the steps that some settings call for. Training, benchmarks and the lab share it.

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use super::Settings;
use super::sampler::Sampler;
use crate::Result;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Engine, Job, Losses, Member, Setup, State, Steps, Work};
use crate::network::Control;
use crate::network::noise::{self, Purpose};
use crate::rows::Examples;

/// About how long a call to the engine should take, which is how often progress is told and cancelling is noticed.
const CALL_SECONDS: f64 = 0.05;
/// The most picks in a call, of one member and of all. They bound the memory of its instructions.
const MEMBER_PICKS: usize = 1 << 16;
const CALL_PICKS: usize = 1 << 20;

/// A population on its way through training.
pub(crate) struct Run {
    settings: Settings,
    setup: Setup,
    pub engine: Box<dyn Engine>,
    /// Each member's seed and sampler.
    members: Vec<(u64, Sampler)>,
    /// The members that take no more steps.
    pub parked: Vec<bool>,
    /// The steps that have been started.
    pub step: u64,
    /// The most steps that one call should take.
    pub call_steps: u64,
}

impl Run {
    /// Starts from fresh weights. Batches are drawn from `rows` of the examples.
    pub fn new(
        settings: &Settings,
        examples: Arc<Examples>,
        rows: &[u32],
        device: &Device,
        plan: PlanChoice,
    ) -> Result<Self> {
        let fresh = |_, seed| settings.init.weights(&settings.network, seed);
        Self::from_weights(settings, examples, rows, device, plan, fresh)
    }

    /// Starts each member from the `weights` for its number and its seed.
    pub fn from_weights(
        settings: &Settings,
        examples: Arc<Examples>,
        rows: &[u32],
        device: &Device,
        plan: PlanChoice,
        weights: impl Fn(usize, u64) -> Vec<f32> + Sync,
    ) -> Result<Self> {
        let seed = |member| noise::stream(settings.seed, Purpose::Members, member).random();
        let seeds: Vec<u64> = (0..settings.members as u64).map(seed).collect();
        let (setup, rows): (_, Arc<[u32]>) = (settings.setup(), rows.into());
        let fresh = seeds.par_iter().enumerate().map(|(member, &seed)| Member::new(weights(member, seed))).collect();
        let job = Job { setup: setup.clone(), examples, state: State { step: 0, members: fresh } };
        let by_time = CALL_SECONDS / device.estimate_seconds(Work::training(&setup, 1));
        Ok(Self {
            engine: device.engine(job, plan)?,
            members: seeds
                .into_iter()
                .map(|seed| (seed, Sampler::new(rows.clone(), settings.sampling, seed)))
                .collect(),
            parked: vec![false; settings.members],
            step: 0,
            call_steps: (by_time as usize).min(MEMBER_PICKS.min(CALL_PICKS / setup.members) / setup.batch).max(1)
                as u64,
            settings: settings.clone(),
            setup,
        })
    }

    /// Starts the next `count` steps.
    pub fn advance(&mut self, count: u64) -> Result<Losses> {
        let steps = self.next_steps(count);
        self.engine.train(&steps)
    }

    /// The instructions for the next `count` steps, which then count as started.
    pub fn next_steps(&mut self, count: u64) -> Steps {
        let Settings { optimizer, schedule, decay, dropout, steps: total, .. } = self.settings;
        let steps = Steps::with_samplers(
            &self.setup,
            count as usize,
            &mut self.members,
            |offset, member, (seed, sampler), picks| {
                let step = self.step + offset as u64;
                sampler.fill(step, picks);
                let rate = if self.parked[member] { 0.0 } else { schedule.rate_at(step, total) };
                Control { decay: decay as f32, dropout: dropout as f32, ..Control::new(optimizer, *seed, step, rate) }
            },
        );
        self.step += count;
        steps
    }
}

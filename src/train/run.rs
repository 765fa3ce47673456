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

/// The rows that batches are drawn from.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Pools {
    /// Member `m` draws from list number `m % rows.len()`.
    pub rows: Vec<Arc<[u32]>>,
    /// What each row of the examples counts for, unless all count the same.
    pub weights: Option<Arc<[f32]>>,
}

impl Pools {
    pub fn of(rows: &[u32]) -> Self {
        Self { rows: vec![rows.into()], weights: None }
    }
}

/// A population on its way through training: the members of each variant in turn.
pub(crate) struct Run {
    /// They differ only in their rates, decays and dropouts.
    variants: Vec<Settings>,
    setup: Setup,
    pub engine: Box<dyn Engine>,
    /// Each member's seed and sampler.
    members: Vec<(u64, Sampler)>,
    row_weights: Option<Arc<[f32]>>,
    /// The members that take no more steps.
    pub parked: Vec<bool>,
    /// The steps that have been started.
    pub step: u64,
    /// The most steps that one call should take.
    pub call_steps: u64,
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
        Setup { members: variants.len() * variants[0].members, ..variants[0].setup() }
    }

    pub fn new(
        variants: &[Settings],
        examples: Arc<Examples>,
        pools: &Pools,
        (device, plan): (&Device, PlanChoice),
        state: State,
    ) -> Result<Self> {
        let (setup, step, first) = (Self::setup(variants), state.step, &variants[0]);
        let member = |number: usize| {
            let (seed, rows) = (seed_of(first, number), &pools.rows[number % first.members % pools.rows.len()]);
            (seed, Sampler::new(rows.clone(), first.sampling, seed))
        };
        let members = (0..setup.members).map(member).collect();
        let job = Job { setup: setup.clone(), examples, state };
        let by_time = CALL_SECONDS / device.estimate_seconds(Work::training(&setup, 1));
        Ok(Self {
            engine: device.engine(job, plan)?,
            members,
            row_weights: pools.weights.clone(),
            parked: vec![false; setup.members],
            step,
            call_steps: (by_time as usize).min(MEMBER_PICKS.min(CALL_PICKS / setup.members) / setup.batch).max(1)
                as u64,
            variants: variants.into(),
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
        let steps = Steps::with_samplers(
            &self.setup,
            count as usize,
            &mut self.members,
            |offset, member, (seed, sampler), picks| {
                if self.parked[member] {
                    return Control::default();
                }
                let Settings { optimizer, schedule, decay, dropout, steps: total, .. } =
                    self.variants[member / self.variants[0].members];
                let step = self.step + offset as u64;
                sampler.fill(step, picks);
                if let Some(weights) = &self.row_weights {
                    picks.iter_mut().for_each(|pick| pick.weight *= weights[pick.row as usize]);
                }
                let control = Control::new(optimizer, *seed, step, schedule.rate_at(step, total));
                Control { decay: decay as f32, dropout: dropout as f32, ..control }
            },
        );
        self.step += count;
        steps
    }
}

/// Variants draw alike, so that their settings are all that tells them apart.
fn seed_of(settings: &Settings, member: usize) -> u64 {
    noise::stream(settings.seed, Purpose::Members, (member % settings.members) as u64).random()
}

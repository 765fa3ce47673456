//! The CPU engine: f32, SIMD chosen at run time, and threads.
//!
//! A step has the two phases of the GPU's fused plan. Slabs of rows go to the loss and back; then blocks of weights
//! each sum their gradient and update while it is in cache. Shapes alone fix the order of every sum. Threads only
//! decide who computes it, so their number never changes a result.

mod augmented;
mod backward;
mod embedding;
mod forward;
mod gradient;
mod linalg;
mod loss;
mod muon;
mod narrow;
mod online;
mod parameters;
mod predict;
mod slab;
mod sources;
mod threads;
mod workspace;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use fearless_simd::Level;
use rayon::prelude::*;

pub(crate) use self::linalg::line;
use self::linalg::panels::Shape;
pub use self::narrow::NarrowEngine;
use self::parameters::Parameters;
pub use self::predict::{Forward, predict};
use self::threads::partition::Partition;
use self::threads::stopwatch::Stopwatch;
use self::threads::team::Team;
use self::workspace::Workspace;
use super::{Engine, Job, KernelTime, Losses, Member, Setup, State, Steps};
use crate::Result;
use crate::locks::locked;
use crate::rows::{Examples, Inputs};

/// An [`Engine`] on the processor's cores.
pub struct CpuEngine {
    /// Its network gives the loss's logits.
    setup: Setup,
    examples: Arc<Examples>,
    step: u64,
    level: Level,
    sparse: bool,
    members: Vec<Parameters>,
    idle_workspaces: Mutex<Vec<Workspace>>,
}

impl CpuEngine {
    pub fn new(job: Job) -> Result<Self> {
        Self::with_level(job, Level::new())
    }

    fn with_level(job: Job, level: Level) -> Result<Self> {
        job.validate()?;
        let setup = Setup { network: job.setup.loss.logit_network(&job.setup.network)?, ..job.setup };
        let slices = Partition::new(&setup).slices;
        let moments = setup.optimizer.moments();
        let parameters = |member: Member| Parameters::new(&setup.network, slices, &member.parts()[..=moments]);
        let members = job.state.members.into_par_iter().map(parameters).collect();
        let examples = job.examples.clone();
        let step = job.state.step;
        let sparse = sources::are_sparse(&job.examples.inputs);
        Ok(Self { setup, examples, step, level, sparse, members, idle_workspaces: Mutex::default() })
    }

    /// Returns each member's loss, and the times of its phases if it is `timed`.
    fn take(&mut self, examples: &Examples, steps: &Steps, timed: bool) -> Vec<(f64, Option<Stopwatch>)> {
        let Self { setup, level, sparse, members, .. } = self;
        let idle = || locked(&self.idle_workspaces);
        let train = |threads: usize, member: usize, parameters: &mut Parameters| {
            let spare = idle().pop();
            let mut workspace = spare.unwrap_or_else(|| Workspace::new(*level, setup, parameters, *sparse));
            let outcome = Team::gather(threads, workspace.scratch_lines, |team| {
                team.thread.stopwatch = timed.then(Stopwatch::start);
                (workspace.train(team, setup, examples, steps, member, parameters), team.thread.stopwatch.take())
            });
            idle().push(workspace);
            outcome
        };

        // As long as there is a member for every thread, each works alone. The last few share the threads out.
        let mut outcomes: Vec<_> = members.iter().map(|_| (0.0, None)).collect();
        let members = members.iter_mut().enumerate().zip(&mut outcomes);
        let mut loners: Vec<_> = members.filter(|((member, _), _)| !steps.is_idle(*member)).collect();
        let threads = rayon::current_num_threads();
        let layers = setup.network.layers();
        let sharers = loners.split_off(loners.len() / threads * threads);
        let work = layers.iter().map(|layer| Shape::of(layer).work(setup.batch)).max();
        let team = Team::useful_threads(threads / sharers.len().max(1), work.unwrap_or(0));
        for (group, threads) in [(loners, 1), (sharers, team)] {
            group
                .into_par_iter()
                .with_max_len(1)
                .for_each(|((member, parameters), outcome)| *outcome = train(threads, member, parameters));
        }
        self.step += steps.count() as u64;
        outcomes
    }
}

impl Engine for CpuEngine {
    fn plan(&self) -> &'static str {
        "cpu"
    }

    fn train(&mut self, steps: &Steps) -> Result<Losses> {
        let level = self.level;
        let setup = self.setup.clone();
        let examples = self.examples.clone();
        steps.validate(&setup, &examples)?;
        let mut losses = vec![0.0; setup.members];
        let mut take = |examples: &Examples, steps: &Steps| {
            losses.iter_mut().zip(self.take(examples, steps, false)).for_each(|(sum, (loss, _))| *sum += loss);
        };
        match setup.augmentation {
            Some(augmentation) => augmented::in_stretches(level, &setup, augmentation, &examples, steps, take),
            None => take(&examples, steps),
        }
        Ok(Losses::ready(losses))
    }

    fn predict_folds(&mut self, inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let members = self.weights()?;
        predict(&self.setup.network, &members.iter().map(Vec::as_slice).collect::<Vec<_>>(), inputs, folds)
    }

    fn weights(&mut self) -> Result<Vec<Vec<f32>>> {
        Ok(self.members.par_iter().map(|member| member.flatten(&self.setup.network, 0)).collect())
    }

    fn profile(&mut self, steps: &Steps) -> Result<Vec<KernelTime>> {
        steps.validate(&self.setup, &self.examples)?;
        let start = Instant::now();
        let (_, first_member) = self.take(&self.examples.clone(), steps, true).swap_remove(0);
        Ok(first_member.map_or_default(|watch| watch.split(start.elapsed().as_secs_f64())))
    }

    fn state(&mut self) -> Result<State> {
        let member =
            |own: &Parameters| Member::from_parts([0, 1, 2].map(|part| own.flatten(&self.setup.network, part)));
        Ok(State { step: self.step, members: self.members.par_iter().map(member).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The gradient check runs only the widest.
    #[test]
    fn every_level_of_simd_passes_the_check() {
        for case in crate::check::cases().unwrap() {
            for level in line::every_level().into_iter().skip(1) {
                let mut engines: Vec<Box<dyn Engine>> =
                    vec![Box::new(CpuEngine::with_level(case.job(), level).unwrap())];
                if case.is_small() {
                    engines.push(Box::new(NarrowEngine::with_level(case.job(), level).unwrap()));
                }
                for mut engine in engines {
                    let outcomes = case.check(&mut *engine).unwrap();
                    assert!(outcomes.iter().all(|outcome| outcome.passed), "{level:?}: {outcomes:?}");
                }
            }
        }
    }
}

//! The CPU engine: f32, SIMD chosen at run time, and threads.
//!
//! A step has the two phases of the GPU's fused plan. Slabs of rows go to the loss and back; then blocks of weights
//! each sum their gradient and update while it is in cache. Shapes alone fix the order of every sum. Threads only
//! decide who computes it, so their number never changes a result.

mod backward;
mod forward;
mod gradient;
mod learner;
mod line;
mod lookahead;
mod loss;
mod matrix;
mod online;
mod panels;
mod product;
mod slab;
mod sources;
mod stopwatch;
mod team;

use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;
use rayon::prelude::*;

use self::forward::Pass;
use self::learner::Learner;
use self::matrix::Matrix;
use self::slab::Slab;
use self::team::{Desk, Team};
use super::{Engine, Job, KernelTime, Losses, Member, Pick, Setup, State, Steps};
use crate::Result;
use crate::network::{Control, Network};
use crate::rows::{Examples, Inputs};

/// The rows that a thread predicts at once.
const PREDICTED_ROWS: usize = 192;

/// An [`Engine`] on the processor's cores.
pub struct CpuEngine {
    /// Its network gives the loss's scores.
    setup: Setup,
    examples: Arc<Examples>,
    step: u64,
    learners: Vec<Learner>,
    /// How many of the learners work alone: a multiple of the threads. The rest then share the threads out.
    loners: usize,
}

impl CpuEngine {
    pub fn new(job: Job) -> Result<Self> {
        Self::with_level(job, Level::new())
    }

    fn with_level(job: Job, level: Level) -> Result<Self> {
        job.validate()?;
        let setup = Setup { network: job.setup.loss.scorer(&job.setup.network)?, ..job.setup };
        let (threads, sparse) = (rayon::current_num_threads(), sources::are_sparse(&job.examples.inputs));
        let sharers = setup.members % threads;
        let loners = setup.members - sharers;
        let learner = |(index, member)| {
            Learner::new(level, &setup, &member, if index < loners { 1 } else { threads / sharers }, sparse)
        };
        let learners = job.state.members.into_par_iter().enumerate().map(learner).collect();
        Ok(Self { setup, examples: job.examples, step: job.state.step, learners, loners })
    }
}

impl Engine for CpuEngine {
    fn plan(&self) -> &'static str {
        "cpu"
    }

    fn train(&mut self, steps: &Steps) -> Result<Losses> {
        let Self { setup, examples, learners, loners, .. } = self;
        steps.validate(setup, examples)?;
        let mut losses = Vec::with_capacity(setup.members);
        for learners in <[_; 2]>::from(learners.split_at_mut(*loners)) {
            let first = losses.len();
            let train = |(index, learner): (usize, &mut Learner)| learner.train(setup, examples, steps, first + index);
            losses.par_extend(learners.par_iter_mut().with_max_len(1).enumerate().map(train));
        }
        self.step += steps.count() as u64;
        Ok(Losses::ready(losses))
    }

    fn predict(&mut self, inputs: &Inputs, rows: &[u32]) -> Result<Vec<Vec<f32>>> {
        let network = &self.setup.network;
        let members: Vec<_> =
            self.learners.iter().map(|learner| Matrix::flatten(network, &learner.layers, 0)).collect();
        predict(network, &members.iter().map(Vec::as_slice).collect::<Vec<_>>(), inputs, rows)
    }

    fn profile(&mut self, steps: &Steps) -> Result<Vec<KernelTime>> {
        // The first member starts at once, and the others do as it does.
        let start = Instant::now();
        self.learners[0].timed = true;
        self.train(steps)?;
        Ok(self.learners[0]
            .stopwatch
            .take()
            .map(|watch| watch.split(start.elapsed().as_secs_f64()))
            .unwrap_or_default())
    }

    fn state(&mut self) -> Result<State> {
        let member = |learner: &Learner| {
            Member::from_parts([0, 1, 2].map(|part| Matrix::flatten(&self.setup.network, &learner.layers, part)))
        };
        Ok(State { step: self.step, members: self.learners.par_iter().map(member).collect() })
    }
}

/// Each member's outputs on some rows.
pub(super) fn predict(network: &Network, members: &[&[f32]], inputs: &Inputs, rows: &[u32]) -> Result<Vec<Vec<f32>>> {
    inputs.validate(network, rows.iter().copied())?;
    let slab_rows = rows.len().div_ceil(rayon::current_num_threads()).clamp(1, PREDICTED_ROWS);
    let sparse = sources::are_sparse(inputs);
    let picks: Vec<Pick> = rows.iter().map(|&row| Pick { row, weight: 0.0 }).collect();
    let predict_one = |weights: &&[f32]| {
        let (layers, mut outputs) = (Matrix::layers(network, 1, &[weights]), vec![0.0; rows.len() * network.outputs()]);
        let shares = picks.par_chunks(slab_rows).zip(outputs.par_chunks_mut(slab_rows * network.outputs()));
        shares.enumerate().for_each_init(
            || (Slab::new(Level::new(), &layers, slab_rows, sparse), Desk::default()),
            |(slab, desk), (number, (own, outputs))| {
                let next = picks.chunks(slab_rows).nth(number + 1).unwrap_or_default();
                let pass = Pass { inputs, picks: own, next, control: Control::default(), position: 0, hidden_units: 0 };
                slab.forward(&mut Team::alone(desk), &layers, &pass);
                slab.shape(network.outputs()).unpack(slab.scores(), outputs);
            },
        );
        outputs
    };
    Ok(members.par_iter().map(predict_one).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The gradient check runs only the widest.
    #[test]
    fn every_level_of_simd_passes_the_check() {
        let mut levels = vec![Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        for case in crate::check::cases().unwrap() {
            for &level in &levels {
                let outcomes = case.check(&mut CpuEngine::with_level(case.job(), level).unwrap()).unwrap();
                assert!(outcomes.iter().all(|outcome| outcome.passed), "{level:?}: {outcomes:?}");
            }
        }
    }
}

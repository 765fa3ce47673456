//! A plan made real on a GPU: its kernels compiled, and its buffers allocated and bound.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::feed::HEADER_SAMPLES;
use super::layout::{Layout, QUAD_BYTES};
use super::pacer::Pacer;
use super::plan::{Pace, Plan};
use crate::Result;
use crate::engine::WeightedSample;
use crate::gpu::{Bindings, Buffer, Gpu, Origin, Pipeline, Submit};

/// A submit costs about as much as ten dispatches, so it should hold many more.
const SUBMIT_DISPATCHES: usize = 128;
/// The most passes of one dispatch, in a plan that takes many.
const DISPATCH_PASSES: usize = 256;
/// A kernel is timed over several runs of a script, so that the wait for the last hardly counts.
const TIMED_REPEATS: u32 = 4;

pub struct Program {
    pub gpu: Arc<Gpu>,
    pub plan: Plan,
    pub work: Buffer,
    pub tally: Buffer,
    /// The window's inputs and targets.
    pub window: [Buffer; 2],
    script: Buffer,
    pipelines: Vec<Pipeline>,
    bindings: Bindings,
    pacer: Pacer,
}

impl Program {
    /// `state` is the weights and the two moments. The script has room for `passes` passes.
    pub fn new(
        gpu: Arc<Gpu>,
        plan: Plan,
        origin: Origin,
        state: [&Buffer; 3],
        window_bytes: [usize; 2],
        passes: usize,
    ) -> Result<Self> {
        let pipelines = gpu.compile(&plan.kernels, origin)?;
        let work = gpu.buffer(plan.work_quads * QUAD_BYTES)?;
        let tally = gpu.buffer(plan.layout.members * plan.tallies * size_of::<f32>())?;
        let script_samples = plan.preamble.len() + (passes + 1) * Self::pass_samples(&plan.layout);
        let script = gpu.buffer(script_samples * size_of::<WeightedSample>())?;
        if !plan.preamble.is_empty() {
            gpu.write(&script, 0, &plan.preamble)?;
        }
        let halves = gpu.buffer(plan.half_quads * QUAD_BYTES / 2)?;
        let window = [gpu.buffer(window_bytes[0])?, gpu.buffer(window_bytes[1])?];
        let bindings =
            gpu.bind([state[0], state[1], state[2], &work, &tally, &window[0], &window[1], &script, &halves]);
        if !plan.prelude.is_empty() {
            gpu.run(&bindings, &gpu.compile(&plan.prelude, origin)?, &[[0, 0]])?;
        }
        let pacer = Self::pacer(&plan, pipelines.len());
        Ok(Self { gpu, plan, work, tally, window, script, pipelines, bindings, pacer })
    }

    /// For passes of so many `dispatches`.
    fn pacer(plan: &Plan, dispatches: usize) -> Pacer {
        let dispatch_passes = if plan.pace == Pace::ManyPasses { DISPATCH_PASSES } else { 1 };
        Pacer::new(plan.layout.products(), (SUBMIT_DISPATCHES / dispatches).max(1) * dispatch_passes)
    }

    /// The size of one pass in the script, counted in samples.
    pub fn pass_samples(layout: &Layout) -> usize {
        layout.members * (HEADER_SAMPLES + layout.rows)
    }

    /// Submits the passes of `script`. They depend on nothing that earlier ones left, but the state and the sums of
    /// gradients and losses. Returns the last submit, unless that is already over.
    pub fn run(&mut self, script: &[WeightedSample]) -> Result<Option<Submit>> {
        // Entry 0 stays zeros: an idle pass, which primes a pipelined plan and is what follows the last pass.
        let pass_samples = Self::pass_samples(&self.plan.layout);
        self.gpu.write(
            &self.script,
            (self.plan.preamble.len() + pass_samples) * size_of::<WeightedSample>(),
            script,
        )?;
        self.submit(0..self.pipelines.len(), script.len() / pass_samples)
    }

    /// The seconds that each kernel takes alone, its dispatch included, for the first `passes` of the last script.
    pub fn time_kernels(&mut self, passes: usize) -> Result<Vec<f64>> {
        let kernels = 0..self.pipelines.len();
        let time = |kernel: usize| {
            // With the whole plan's short submits, a small kernel's time would be the host's.
            self.pacer = Self::pacer(&self.plan, 1);
            self.submit(kernel..kernel + 1, passes)?;
            self.gpu.flush()?;
            let start = Instant::now();
            (0..TIMED_REPEATS).try_for_each(|_| self.submit(kernel..kernel + 1, passes).map(drop))?;
            self.gpu.flush().map(|()| start.elapsed().as_secs_f64() / f64::from(TIMED_REPEATS))
        };
        let times = kernels.map(time).collect();
        self.pacer = Self::pacer(&self.plan, self.pipelines.len());
        times
    }

    fn submit(&mut self, kernels: Range<usize>, passes: usize) -> Result<Option<Submit>> {
        let Self { gpu, plan: Plan { pace, .. }, bindings, pacer, .. } = self;
        let pipelines = &self.pipelines[kernels];
        let mut first = usize::from(*pace != Pace::Pipelined);
        let mut last = None;
        while first <= passes {
            let end = (first + pacer.passes.max(1)).min(passes + 1);
            let cursors: Vec<[usize; 2]> = match pace {
                Pace::ManyPasses => {
                    (first..end).step_by(DISPATCH_PASSES).map(|now| [now, end.min(now + DISPATCH_PASSES)]).collect()
                }
                _ => (first..end).map(|now| [now, if now < passes { now + 1 } else { 0 }]).collect(),
            };
            let cursors: Vec<_> = cursors.into_iter().map(|cursor| cursor.map(|entry| entry as u32)).collect();
            let start = pacer.wants_time_of(end - first).then(|| gpu.flush().map(|()| Instant::now())).transpose()?;
            for pipelines in pipelines.chunks(if pacer.passes == 0 { 1 } else { usize::MAX }) {
                last = Some(gpu.run(bindings, pipelines, &cursors)?);
            }
            if let Some((start, submit)) = start.and_then(|start| Some((start, last.take()?))) {
                gpu.wait(submit)?;
                pacer.learn(end - first, start.elapsed());
            }
            first = end;
        }
        Ok(last)
    }
}

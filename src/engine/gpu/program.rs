//! A plan made real on a GPU: its kernels compiled, and its buffers allocated and bound.

use std::sync::Arc;
use std::time::Instant;

use super::feed::HEADER_PICKS;
use super::layout::{Layout, QUAD_BYTES};
use super::plan::{Pace, Plan};
use crate::Result;
use crate::engine::Pick;
use crate::gpu::{Bindings, Buffer, Gpu, Origin, Pipeline};

/// A submit costs about as much as ten dispatches, so it should hold many more.
const SUBMIT_DISPATCHES: usize = 128;
/// Systems reset a GPU that one submit keeps busy for seconds. This bounds its products of a weight and a row.
const SUBMIT_WORK: usize = 1 << 32;
/// The passes of one dispatch, in a plan that takes many.
const DISPATCH_PASSES: u32 = 256;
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
        let window = [gpu.buffer(window_bytes[0])?, gpu.buffer(window_bytes[1])?];
        let script = gpu.buffer((passes + 1) * Self::pass_picks(&plan.layout) * size_of::<Pick>())?;
        let halves = gpu.buffer(plan.half_quads * QUAD_BYTES / 2)?;
        let bindings =
            gpu.bind([state[0], state[1], state[2], &work, &tally, &window[0], &window[1], &script, &halves]);
        if !plan.prelude.is_empty() {
            gpu.run(&bindings, &gpu.compile(&plan.prelude, origin)?, &[[0, 0]]);
        }
        Ok(Self { gpu, plan, work, tally, window, script, pipelines, bindings })
    }

    /// The size of one pass in the script, counted in picks.
    pub fn pass_picks(layout: &Layout) -> usize {
        layout.members * (HEADER_PICKS + layout.rows)
    }

    /// Submits the passes of `script`. They depend on nothing that earlier ones left, but the state and the sums of
    /// gradients and losses.
    pub fn run(&self, script: &[Pick]) {
        // Entry 0 stays zeros: an idle pass, which primes a pipelined plan and is what follows the last pass.
        let pass_picks = Self::pass_picks(&self.plan.layout);
        self.gpu.write(&self.script, pass_picks * size_of::<Pick>(), script);
        self.submit(&self.pipelines, (script.len() / pass_picks) as u32);
    }

    /// The seconds that each kernel takes alone, its dispatch included, for the first `passes` of the last script.
    pub fn time_kernels(&self, passes: usize) -> Result<Vec<f64>> {
        let time = |pipeline: &[Pipeline]| {
            self.gpu.flush()?;
            let start = Instant::now();
            (0..TIMED_REPEATS).for_each(|_| self.submit(pipeline, passes as u32));
            self.gpu.flush().map(|()| start.elapsed().as_secs_f64() / f64::from(TIMED_REPEATS))
        };
        self.pipelines.chunks(1).map(time).collect()
    }

    fn submit(&self, pipelines: &[Pipeline], passes: u32) {
        let Plan { layout, pace, .. } = &self.plan;
        let span = if *pace == Pace::ManyPasses { DISPATCH_PASSES } else { 1 };
        let cursor = |now: u32| match pace {
            Pace::ManyPasses => [now, (now + span).min(passes + 1)],
            _ => [now, if now < passes { now + 1 } else { 0 }],
        };
        let cursors: Vec<_> =
            (u32::from(*pace != Pace::Pipelined)..=passes).step_by(span as usize).map(cursor).collect();
        let work = 4 * layout.weight_quads() * layout.rows * span as usize;
        for cursors in cursors.chunks((SUBMIT_DISPATCHES / pipelines.len()).min(SUBMIT_WORK / work).max(1)) {
            self.gpu.run(&self.bindings, pipelines, cursors);
        }
    }
}

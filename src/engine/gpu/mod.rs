//! The GPU engine: a planner, three plans, and the host's side of running them.

mod chain;
mod cost;
mod feed;
mod fused;
mod layered;
mod layout;
mod plan;
mod predict;
mod program;
mod resident;

use std::sync::Arc;

use rayon::prelude::*;

use self::feed::{HEADER_PICKS, Table, upload_parameters, write_entry};
pub use self::fused::Tiling;
pub use self::layered::{Outline, Product, Task, Tile};
pub use self::plan::{Plan, PlanChoice, Storage};
pub(super) use self::predict::predict;
use self::program::Program;
use super::{Engine, Job, KernelTime, Losses, Member, Pick, Setup, State, Steps, THREAD_PICKS};
use crate::Result;
use crate::gpu::{Buffer, Gpu, Kernel, Origin};
use crate::network::Control;
use crate::rows::{Examples, Inputs};

/// The most that one upload of the script holds, unless a single pass needs more.
const SCRIPT_BYTES: usize = 2 << 20;
/// Likewise for a window of streamed examples.
const STREAM_BYTES: usize = 32 << 20;

/// An [`Engine`] on a GPU.
pub struct GpuEngine {
    setup: Setup,
    examples: Arc<Examples>,
    step: u64,
    /// The weights and the two moments. One that the optimizer does not use is empty.
    state: [Buffer; 3],
    program: Program,
    /// Whether each script brings its own window of examples. If not, they are all on the device.
    streaming: bool,
    script_passes: usize,
}

impl GpuEngine {
    pub fn new(gpu: Arc<Gpu>, job: Job, choice: PlanChoice) -> Result<Self> {
        let plan = Plan::new(&job.setup, Storage::of(&job.examples), gpu.info().limits, choice)?;
        Self::build(gpu, job, plan, Origin::Planner)
    }

    /// Runs a plan of the caller's, with wgpu's checks on. It should have been made for this job and GPU.
    pub fn with_plan(gpu: Arc<Gpu>, job: Job, plan: Plan) -> Result<Self> {
        Self::build(gpu, job, plan, Origin::Unknown)
    }

    /// As [`Self::with_plan`], at the speed of [`Self::new`].
    ///
    /// # Safety
    /// The plan must have been made for this job's setup and storage, and its kernels left as they were.
    pub unsafe fn with_trusted_plan(gpu: Arc<Gpu>, job: Job, plan: Plan) -> Result<Self> {
        Self::build(gpu, job, plan, Origin::Planner)
    }

    fn build(gpu: Arc<Gpu>, job: Job, plan: Plan, origin: Origin) -> Result<Self> {
        job.validate()?;
        let Job { setup, examples, state: State { step, members } } = job;
        let upload = |part: usize| match part <= setup.optimizer.moments() {
            true => upload_parameters(&gpu, &plan.layout, members.iter().map(|member| member.parts()[part])),
            false => gpu.buffer(0),
        };
        let state = [upload(0)?, upload(1)?, upload(2)?];

        let tables = tables(&setup, &examples);
        let row_bytes = tables[0].padded_bytes.max(tables[1].padded_bytes);
        let streaming = examples.inputs.rows() * row_bytes > plan.window_bytes;
        let script_bytes = SCRIPT_BYTES.min(gpu.info().limits.binding_bytes / 2);
        let mut script_passes = (script_bytes / size_of::<Pick>() / Program::pass_picks(&plan.layout)).max(1);
        let mut window_rows = examples.inputs.rows();
        if streaming {
            let pass_rows = setup.members * plan.pass_rows;
            script_passes = (plan.window_bytes.min(STREAM_BYTES) / (pass_rows * row_bytes)).clamp(1, script_passes);
            window_rows = script_passes * pass_rows;
        }
        let window_bytes = tables.map(|table| window_rows * table.padded_bytes);
        let program = Program::new(gpu, plan, origin, state.each_ref(), window_bytes, script_passes)?;

        let engine = Self { setup, examples, step, state, program, streaming, script_passes };
        if !streaming {
            engine.fill_window(&engine.examples.inputs.every_row())?;
        }
        Ok(engine)
    }

    fn fill_window(&self, rows: &[u32]) -> Result<()> {
        let Program { gpu, window, .. } = &self.program;
        tables(&self.setup, &self.examples)
            .iter()
            .zip(window)
            .try_for_each(|(table, buffer)| table.upload(gpu, buffer, rows))
    }

    /// Each member's weights, or one of its moments.
    fn download(&self, part: usize) -> Result<Vec<Vec<f32>>> {
        let Program { gpu, plan: Plan { layout, .. }, .. } = &self.program;
        if part > self.setup.optimizer.moments() {
            return Ok(vec![vec![0.0; self.setup.network.parameters()]; layout.members]);
        }
        let padded = gpu.read(&self.state[part], 0..4 * layout.weight_quads())?()?;
        Ok(padded.chunks(4 * layout.member_quads).map(|member| layout.unpad(member)).collect())
    }

    /// Submits some passes, each given as its step and the first row of the batch that it takes.
    fn run_passes(&self, steps: &Steps, passes: &[(usize, usize)]) -> Result<()> {
        let Plan { layout, pass_rows, .. } = &self.program.plan;
        let (Setup { members, batch, .. }, streaming) = (&self.setup, self.streaming);
        // The control, the first row and the picks of each of the script's entries.
        let instructions = |entry: usize| {
            let (step, first_row) = passes[entry / members];
            let (end, (&control, picks)) = ((first_row + pass_rows).min(*batch), steps.get(step, entry % members));
            (if end == *batch { control } else { Control { rate: 0.0, ..control } }, first_row, &picks[first_row..end])
        };
        let mut script = bytemuck::zeroed_vec(passes.len() * Program::pass_picks(layout));
        let entries = script.par_chunks_mut(HEADER_PICKS + layout.rows).with_min_len(THREAD_PICKS / layout.rows);
        entries.enumerate().for_each(|(number, entry)| {
            let (control, first_row, picks) = instructions(number);
            let placed = |(index, &pick): (usize, &Pick)| {
                if streaming { Pick { row: (number * pass_rows + index) as u32, ..pick } } else { pick }
            };
            write_entry(entry, control, first_row, picks.iter().enumerate().map(placed));
        });
        if streaming {
            let rows = |entry| instructions(entry).2.iter().cycle().take(*pass_rows).map(|pick| pick.row);
            let window_rows: Vec<u32> = (0..passes.len() * members).flat_map(rows).collect();
            // Otherwise the host would run ahead, and stage every window of the call at once.
            self.program.gpu.flush()?;
            self.fill_window(&window_rows)?;
        }
        self.program.run(&script);
        Ok(())
    }
}

/// Leaves in the GPU's cache the kernels that train `setup` and predict `rows` rows.
pub(super) fn compile(gpu: &Gpu, setup: &Setup, storage: Storage, choice: PlanChoice, rows: usize) -> Result<()> {
    let (limits, scorer) = (gpu.info().limits, setup.loss.scorer(&setup.network)?);
    let training = Plan::new(setup, storage, limits, choice)?;
    let prediction = Plan::for_prediction(&scorer, setup.members, rows, storage.byte_scale, limits)?;
    gpu.compile(&[training.kernels, training.prelude, prediction.kernels].concat(), Origin::Planner).map(drop)
}

fn tables<'a>(setup: &Setup, examples: &'a Examples) -> [Table<'a>; 2] {
    [Table::inputs(&examples.inputs), Table::targets(&examples.targets, setup.network.outputs())]
}

impl Engine for GpuEngine {
    fn plan(&self) -> &'static str {
        self.program.plan.name
    }

    fn train(&mut self, steps: &Steps) -> Result<Losses> {
        steps.validate(&self.setup, &self.examples)?;
        let Program { gpu, plan, tally, .. } = &self.program;
        let first_rows = (0..self.setup.batch).step_by(plan.pass_rows);
        let passes: Vec<_> =
            (0..steps.count()).flat_map(|step| first_rows.clone().map(move |row| (step, row))).collect();
        gpu.clear(tally);
        passes.chunks(self.script_passes).try_for_each(|passes| self.run_passes(steps, passes))?;
        self.step += steps.count() as u64;

        let (tallies, read) = (plan.tallies, gpu.read(tally, 0..self.setup.members * plan.tallies)?);
        let total = |sums: &[f32]| sums.iter().map(|&sum| f64::from(sum)).sum();
        Ok(Losses(Box::new(move || Ok(read()?.chunks(tallies).map(total).collect()))))
    }

    fn predict_folds(&mut self, inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let (gpu, scorer) = (&self.program.gpu, self.setup.loss.scorer(&self.setup.network)?);
        predict::run(
            gpu,
            predict::plan(gpu, &scorer, self.setup.members, inputs, folds)?,
            &self.state[0],
            inputs,
            folds,
        )
    }

    fn profile(&mut self, steps: &Steps) -> Result<Vec<KernelTime>> {
        self.train(steps)?.wait()?;
        let all = steps.count() * self.setup.batch.div_ceil(self.program.plan.pass_rows);
        let timed = all.min(self.script_passes);
        let kernels = self.program.plan.kernels.iter().zip(self.program.time_kernels(timed)?);
        let time = |(kernel, seconds): (&Kernel, f64)| KernelTime {
            name: KernelTime::name(kernel.name, kernel.layer),
            seconds: seconds * all as f64 / timed as f64,
        };
        Ok(kernels.map(time).collect())
    }

    fn weights(&mut self) -> Result<Vec<Vec<f32>>> {
        self.download(0)
    }

    fn state(&mut self) -> Result<State> {
        let parts = self.download(0)?.into_iter().zip(self.download(1)?).zip(self.download(2)?);
        let members = parts.map(|((weights, first), second)| Member::from_parts([weights, first, second])).collect();
        Ok(State { step: self.step, members })
    }
}

//! The GPU engine: a planner, three plans, and the host's side of running them.

mod chain;
mod cost;
mod feed;
mod fused;
mod layered;
mod layout;
mod pacer;
mod plan;
mod planner;
mod predict;
mod program;
mod resident;
mod window;

use std::sync::Arc;

use rayon::prelude::*;

use self::feed::{HEADER_SAMPLES, Table, upload_parameters, write_entry};
pub use self::fused::Tiling;
pub use self::layered::Outline;
pub(super) use self::layered::PASS_ROWS;
#[cfg(feature = "internals")]
pub use self::layered::Task;
pub use self::plan::{Plan, PlanChoice, Storage};
pub(super) use self::predict::predict;
use self::program::Program;
use self::window::Window;
use super::{Engine, Job, KernelTime, Losses, Member, Setup, State, Steps, THREAD_SAMPLES, WeightedSample};
use crate::gpu::{Buffer, Gpu, Kernel, Origin, Submit};
use crate::network::StepParameters;
use crate::rows::{Examples, Inputs};
use crate::wording::size;
use crate::{Error, Result};

/// The most room that a window leaves beside it, for the driver and for prediction.
const SPARE_BYTES: usize = 128 << 20;

/// An [`Engine`] on a GPU.
pub struct GpuEngine {
    setup: Setup,
    examples: Arc<Examples>,
    step: u64,
    /// The weights and the two moments. One that the optimizer does not use is empty.
    state: [Buffer; 3],
    program: Program,
    window: Window,
    /// The end of the last window's work.
    streamed: Option<Submit>,
}

impl GpuEngine {
    pub fn new(gpu: Arc<Gpu>, job: Job, choice: PlanChoice) -> Result<Self> {
        let plan = Plan::new(&job.setup, Storage::of(&job.examples), gpu.info().limits, choice)?;
        Self::build(gpu, job, plan, Origin::Planner)
    }

    /// Runs a plan of the caller's, with wgpu's checks on. It should have been made for this job and GPU.
    #[cfg(feature = "internals")]
    pub fn with_plan(gpu: Arc<Gpu>, job: Job, plan: Plan) -> Result<Self> {
        Self::build(gpu, job, plan, Origin::Unknown)
    }

    /// As [`Self::with_plan`], at the speed of [`Self::new`].
    ///
    /// # Safety
    /// The plan must have been made for this job's setup and storage, and its kernels left as they were.
    #[cfg(feature = "internals")]
    pub unsafe fn with_trusted_plan(gpu: Arc<Gpu>, job: Job, plan: Plan) -> Result<Self> {
        Self::build(gpu, job, plan, Origin::Planner)
    }

    fn build(gpu: Arc<Gpu>, job: Job, plan: Plan, origin: Origin) -> Result<Self> {
        job.validate()?;
        let Job { setup, examples, state: State { step, members } } = job;
        let allocated = Self::allocate(&gpu, &setup, &examples, &members, &plan, origin);
        let (state, program, window) = allocated.map_err(|error| match error {
            Error::Gpu { .. } => too_large(&gpu, plan.bytes(setup.optimizer.moments())).unwrap_or(error),
            other => other,
        })?;
        let engine = Self { setup, examples, step, state, program, window, streamed: None };
        if !window.is_streamed {
            engine.fill_window(&engine.examples.inputs.every_row())?;
        }
        Ok(engine)
    }

    /// Uploads the state, and takes the largest window that the device then has room for.
    fn allocate(
        gpu: &Arc<Gpu>,
        setup: &Setup,
        examples: &Examples,
        members: &[Member],
        plan: &Plan,
        origin: Origin,
    ) -> Result<([Buffer; 3], Program, Window)> {
        let upload = |part: usize| match part <= setup.optimizer.moments() {
            true => upload_parameters(gpu, &plan.layout, members.iter().map(|member| member.parts()[part])),
            false => gpu.buffer(0),
        };
        let state = [upload(0)?, upload(1)?, upload(2)?];
        let mut room = plan.window_bytes;
        let within = |room| Window::within(room, plan, tables(setup, examples), examples.inputs.rows());
        loop {
            let window @ Window { bytes, script_passes, .. } = within(room);
            let program = Program::new(gpu.clone(), plan.clone(), origin, state.each_ref(), bytes, script_passes);
            match program.and_then(|program| gpu.buffer(bytes[0].min(SPARE_BYTES)).map(|_| program)) {
                Err(Error::Gpu { .. }) if window != within(0) => room = room.min(bytes[0].max(bytes[1])) / 2,
                program => return Ok((state, program?, window)),
            }
        }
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
    fn run_passes(&mut self, steps: &Steps, passes: &[(usize, usize)]) -> Result<()> {
        let Plan { layout, pass_rows, .. } = &self.program.plan;
        let (Setup { members, batch, .. }, streaming) = (&self.setup, self.window.is_streamed);
        // The step parameters, the first row and the samples of each of the script's entries.
        let instructions = |entry: usize| {
            let (step, first_row) = passes[entry / members];
            let end = (first_row + pass_rows).min(*batch);
            let (&step_parameters, samples) = steps.get(step, entry % members);
            (
                if end == *batch { step_parameters } else { StepParameters { rate: 0.0, ..step_parameters } },
                first_row,
                &samples[first_row..end],
            )
        };
        let mut script = bytemuck::zeroed_vec(passes.len() * Program::pass_samples(layout));
        let entries = script.par_chunks_mut(HEADER_SAMPLES + layout.rows).with_min_len(THREAD_SAMPLES / layout.rows);
        entries.enumerate().for_each(|(number, entry)| {
            let (step_parameters, first_row, samples) = instructions(number);
            let placed = |(index, &sample): (usize, &WeightedSample)| {
                if streaming { WeightedSample { row: (number * pass_rows + index) as u32, ..sample } } else { sample }
            };
            write_entry(entry, step_parameters, first_row, samples.iter().enumerate().map(placed));
        });
        if streaming {
            let rows = |entry| instructions(entry).2.iter().cycle().take(*pass_rows).map(|sample| sample.row);
            let window_rows: Vec<u32> = (0..passes.len() * members).flat_map(rows).collect();
            self.fill_window(&window_rows)?;
        }
        let submit = self.program.run(&script)?.filter(|_| streaming);
        // The host gathers the next window while the device works on this one, and gets no further ahead.
        std::mem::replace(&mut self.streamed, submit).map_or(Ok(()), |earlier| self.program.gpu.wait(earlier))
    }
}

/// Refuses a job that needs more `bytes` than the device has room for.
fn too_large(gpu: &Gpu, bytes: usize) -> Option<Error> {
    let name = &gpu.info().name;
    let room = gpu.room(bytes);
    let problem = format!("training this network takes {}, and {name} has room for {}", size(bytes), size(room));
    (room < bytes).then(|| Error::gpu(problem, plan::shrink()))
}

/// The kernels that train `setup`, and those that predict `rows` rows.
pub(super) fn kernels(
    gpu: &Gpu,
    setup: &Setup,
    storage: Storage,
    choice: PlanChoice,
    rows: usize,
) -> Result<Vec<Kernel>> {
    let limits = gpu.info().limits;
    let logit_network = setup.loss.logit_network(&setup.network)?;
    let training = Plan::new(setup, storage, limits, choice)?;
    let prediction = Plan::for_prediction(&logit_network, setup.members, rows, storage.byte_scale, limits)?;
    Ok([training.kernels, training.prelude, prediction.kernels].concat())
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
        let tallies = self.program.plan.tallies;
        let first_rows = (0..self.setup.batch).step_by(self.program.plan.pass_rows);
        let passes: Vec<_> =
            (0..steps.count()).flat_map(|step| first_rows.clone().map(move |row| (step, row))).collect();
        self.program.gpu.write(&self.program.tally, 0, &vec![0_f32; self.setup.members * tallies])?;
        passes.chunks(self.window.script_passes).try_for_each(|passes| self.run_passes(steps, passes))?;
        self.step += steps.count() as u64;

        let read = self.program.gpu.read(&self.program.tally, 0..self.setup.members * tallies)?;
        let total = |sums: &[f32]| sums.iter().map(|&sum| f64::from(sum)).sum();
        Ok(Losses(Box::new(move || Ok(read()?.chunks(tallies).map(total).collect()))))
    }

    fn predict_folds(&mut self, inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let gpu = &self.program.gpu;
        let logit_network = self.setup.loss.logit_network(&self.setup.network)?;
        predict::run(gpu, &logit_network, self.setup.members, &self.state[0], inputs, folds)
    }

    fn profile(&mut self, steps: &Steps) -> Result<Vec<KernelTime>> {
        self.train(steps)?.wait()?;
        let all = steps.count() * self.setup.batch.div_ceil(self.program.plan.pass_rows);
        let timed = all.min(self.window.script_passes);
        let times = self.program.time_kernels(timed)?;
        let kernels = self.program.plan.kernels.iter().zip(times);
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

//! The descent kernel on a GPU. A leg is two dispatches: the steps, and the sum of each step over the runs.

use std::ops::Range;
use std::sync::Arc;

use minijinja::context;

use super::{Oracle, Shape, Sums, Track, Turn, WAVE_FLOATS};
use crate::engine::cpu::line::LANES;
use crate::gpu::{Bindings, Buffer, Gpu, Kernel, Origin, Pipeline};
use crate::{Error, Result};

/// Enough threads to fill the largest GPU.
pub const WAVE_RUNS: usize = 1 << 17;
const GROUP_THREADS: usize = 64;
/// A longer point stays in its buffer.
const REGISTER_COORDINATES: usize = 64;
/// Mesa's software driver silently leaves a thread's loops after 65,535 rounds in all.
const LOOP_ROUNDS: usize = 60_000;
const LONGEST_LEG: usize = 1 << 10;

pub struct OnGpu {
    gpu: Arc<Gpu>,
    pipelines: Vec<Pipeline>,
    bindings: Bindings,
    states: Buffer,
    records: Buffer,
    sums: Buffer,
    script: Buffer,
    shape: Shape,
    marks: usize,
    leg: usize,
    runs: Range<usize>,
}

impl OnGpu {
    /// For waves of up to `runs` runs, and legs of up to `leg` steps.
    pub fn new<O: Oracle>(gpu: &Arc<Gpu>, oracle: &O, runs: usize, marks: usize, leg: usize) -> Result<Self> {
        let shape @ Shape { dimension, notes, sweeps, .. } = oracle.shape();
        let constants = oracle.constants();
        let in_registers = dimension <= REGISTER_COORDINATES;
        let rounds = 1 + sweeps * if in_registers { 2 } else { 2 + dimension / 4 };
        let too_large = |what: &str| Error::gpu(format!("{what} for {}", gpu.info().name), "Pass --device cpu.");
        let by_rounds = if gpu.info().is_software() { LOOP_ROUNDS / rounds } else { leg };
        if by_rounds == 0 {
            return Err(too_large("a step of this problem is too long"));
        }
        if size_of_val(constants.rows).max(size_of_val(&constants.blocks[..])) > gpu.info().limits.binding_bytes {
            return Err(too_large("this problem is too large"));
        }
        let leg = leg.min(LONGEST_LEG).min(WAVE_FLOATS / runs).min(by_rounds);

        let values =
            context! { oracle => O::SHADER, dimension, notes, lanes => LANES, in_registers, ..constants.values };
        let kernels = [
            Kernel::render("lab/descent.wgsl", values, [runs.div_ceil(GROUP_THREADS), 1, 1]),
            Kernel::render("lab/sums.wgsl", context! {}, [leg, 1, 1]),
        ];
        let floats = |count: usize| gpu.buffer(4 * count);
        let filled =
            |values: &[f32]| floats(values.len()).and_then(|buffer| gpu.write(&buffer, 0, values).map(|()| buffer));
        let states = floats(runs * shape.state())?;
        let records = floats(runs * marks * notes)?;
        let values = floats(leg * runs)?;
        let sums = floats(leg)?;
        let unused = floats(0)?;
        let rows = filled(constants.rows)?;
        let blocks = filled(&constants.blocks)?;
        let script = gpu.buffer(size_of::<Header>() + leg * size_of::<Turn>())?;
        Ok(Self {
            pipelines: gpu.compile(&kernels, Origin::Planner)?,
            bindings: gpu.bind([&states, &records, &values, &sums, &unused, &rows, &blocks, &script, &unused]),
            gpu: gpu.clone(),
            states,
            records,
            sums,
            script,
            shape,
            marks,
            leg,
            runs: 0..0,
        })
    }
}

/// The start of the shader's `Script`: the first run, and the counts of runs, marks and steps.
type Header = [u32; 4];

impl Track for OnGpu {
    fn longest_leg(&self) -> usize {
        self.leg
    }

    fn begin(&mut self, runs: Range<usize>, states: Vec<f32>) -> Result<()> {
        self.runs = runs;
        self.gpu.write(&self.states, 0, &states)
    }

    fn advance(&mut self, turns: &[Turn]) -> Result<Sums> {
        let header: Header = [self.runs.start, self.runs.len(), self.marks, turns.len()].map(|count| count as u32);
        self.gpu.write(&self.script, 0, &[bytemuck::bytes_of(&header), bytemuck::cast_slice(turns)].concat())?;
        self.gpu.run(&self.bindings, &self.pipelines, &[[0; 2]])?;
        let sums = self.gpu.read(&self.sums, 0..turns.len())?;
        Ok(Box::new(|| Ok(sums()?.into_iter().map(f64::from).collect())))
    }

    fn end(&mut self) -> Result<[Vec<f32>; 2]> {
        let runs = self.runs.len().next_multiple_of(LANES);
        let states = self.gpu.read(&self.states, 0..runs * self.shape.state())?;
        let records = self.gpu.read(&self.records, 0..runs * self.marks * self.shape.notes)?;
        Ok([states()?, records()?])
    }
}

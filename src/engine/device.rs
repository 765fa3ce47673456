//! Where a job runs.

use std::fmt;
use std::sync::Arc;

use super::cpu::{self, CpuEngine, NarrowEngine};
use super::gpu::{self, GpuEngine, PlanChoice, Storage};
use super::work::{CPU, GPU, SMALL_GPU, SOFTWARE_ADAPTER, Work};
use super::{Engine, Job, Precision, Setup, audit};
use crate::error::require;
use crate::gpu::{Adapter, AdapterKind, Gpu, Limits};
use crate::network::Architecture;
use crate::rows::Inputs;
use crate::{Event, Observer, Result};

/// An open device.
#[derive(Clone)]
pub enum Device {
    Cpu,
    Gpu(Arc<Gpu>),
}

impl Device {
    /// Opens a GPU with its own limits. Cooperative matrices are new in most drivers, so f32 does without them.
    pub fn open(adapter: &Adapter, precision: Precision) -> Result<Self> {
        let limits = adapter.info().limits;
        let matrices = limits.matrices.filter(|_| precision == Precision::Mixed);
        Ok(Self::Gpu(adapter.open(Limits { matrices, ..limits })?))
    }

    /// The precision that it has for `wanted`, with a note if that is another.
    pub fn precision(&self, wanted: Precision, observer: &mut dyn Observer) -> Precision {
        let reason = match self {
            _ if wanted == Precision::F32 => return wanted,
            Self::Gpu(gpu) if gpu.info().limits.matrices.is_some() => return wanted,
            Self::Gpu(_) => format!("{self} offers no cooperative matrices of f16"),
            Self::Cpu => "mixed precision is for GPUs, and this runs on the CPU".into(),
        };
        observer.notify(Event::Note(&format!("using f32: {reason}")));
        Precision::F32
    }

    /// About how long `work` takes here.
    pub fn estimate_seconds(&self, work: Work) -> f64 {
        work.seconds(match self {
            Self::Cpu => &CPU,
            Self::Gpu(gpu) => match gpu.info().kind {
                AdapterKind::Discrete => &GPU,
                AdapterKind::Integrated | AdapterKind::Other => &SMALL_GPU,
                AdapterKind::Software => &SOFTWARE_ADAPTER,
            },
        })
    }

    /// Compiles the kernels that train `setup` and predict `rows` rows, and fails unless they do what the CPU does.
    pub fn audit(&self, setup: &Setup, storage: Storage, plan: PlanChoice, rows: usize) -> Result<()> {
        let Self::Gpu(gpu) = self else { return Ok(()) };
        let setup = Setup { precision: self.precision(setup.precision, &mut ()), ..setup.clone() };
        audit::pass(gpu, &setup, storage, plan, rows)
    }

    /// An engine for `job`. On the CPU its shape alone decides which.
    pub fn engine(&self, mut job: Job, plan: PlanChoice) -> Result<Box<dyn Engine>> {
        job.setup.precision = self.precision(job.setup.precision, &mut ());
        Ok(match self {
            Self::Cpu if NarrowEngine::suits(&job.setup) => Box::new(NarrowEngine::new(job)?),
            Self::Cpu => Box::new(CpuEngine::new(job)?),
            Self::Gpu(gpu) => Box::new(GpuEngine::new(gpu.clone(), job, plan)?),
        })
    }

    /// The outputs of some networks of one shape on some rows, as `[member][row * outputs + output]`.
    pub fn predict(
        &self,
        network: &Architecture,
        members: &[&[f32]],
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Vec<Vec<f32>>> {
        let whole = members.iter().all(|weights| weights.len() == network.parameters());
        require!(whole && !members.is_empty(), "the weights are not those of the network {network}");
        match self {
            Self::Cpu => cpu::predict(network, members, inputs, &[rows]),
            Self::Gpu(gpu) => {
                let outputs = gpu::predict(gpu, network, members, inputs, &[rows])?;
                audit::prediction(gpu, network, members[0], inputs, rows, &outputs[0]).map(|()| outputs)
            }
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Cpu => "cpu",
            Self::Gpu(gpu) => &gpu.info().name,
        })
    }
}

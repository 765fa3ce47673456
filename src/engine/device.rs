//! Where a job runs, and the rule that picks the place.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::cpu::{self, CpuEngine};
use super::gpu::{self, GpuEngine, PlanChoice};
use super::{Engine, Job, Precision, Setup};
use crate::error::require;
use crate::gpu::{Adapter, Gpu, Limits};
use crate::network::Network;
use crate::rows::Inputs;
use crate::{Error, Event, Observer, Result};

/// The device that the user asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum DeviceChoice {
    /// A real GPU if there is one and the job is large enough to gain from it, and otherwise the CPU.
    #[default]
    Auto,
    Cpu,
    /// The best adapter, even a software one.
    Gpu,
    /// The best adapter with this text in its name, in any letter case.
    Named(String),
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        Ok(match text.to_lowercase().as_str() {
            "auto" | "" => Self::Auto,
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            _ => Self::Named(text.into()),
        })
    }
}

/// The size of a job, from which its time on a device is estimated.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    steps: f64,
    /// Arithmetic operations in all.
    operations: f64,
}

/// A device's rough speed. These are constants and never timings, so that a command always picks the same device.
struct Speed {
    seconds_a_step: f64,
    operations_a_second: f64,
}

const CPU: Speed = Speed { seconds_a_step: 2e-6, operations_a_second: 2e11 };
const GPU: Speed = Speed { seconds_a_step: 1e-5, operations_a_second: 5e12 };
const SOFTWARE_ADAPTER: Speed = Speed { seconds_a_step: 1e-3, operations_a_second: 2e9 };
/// Opening a GPU and compiling the kernels.
const GPU_START_SECONDS: f64 = 0.6;

impl Work {
    pub fn training(setup: &Setup, steps: u64) -> Self {
        // A weight costs a multiply-add forward and two back for each row, and about as much as ten rows to update.
        let step = 6.0 * (setup.members * setup.network.parameters()) as f64 * (setup.batch as f64 + 10.0);
        Self { steps: steps as f64, operations: step * steps as f64 }
    }

    pub fn predicting(network: &Network, members: usize, rows: usize) -> Self {
        Self { steps: 1.0, operations: 2.0 * (members * network.parameters()) as f64 * rows as f64 }
    }

    fn seconds(self, speed: &Speed) -> f64 {
        self.steps * speed.seconds_a_step + self.operations / speed.operations_a_second
    }

    fn gains_from_a_gpu(self) -> bool {
        GPU_START_SECONDS + self.seconds(&GPU) < self.seconds(&CPU)
    }
}

/// An open device.
#[derive(Clone)]
pub enum Device {
    Cpu,
    Gpu(Arc<Gpu>),
}

impl DeviceChoice {
    /// Opens the device for `work`, and calls `start` on it.
    ///
    /// `Auto` turns to the CPU, and says why, if the job is small, there is no GPU, or the GPU cannot start the job.
    pub fn start<T>(
        &self,
        work: Work,
        precision: Precision,
        observer: &mut dyn Observer,
        start: impl Fn(&Device) -> Result<T>,
    ) -> Result<(Device, T)> {
        let on = |device: Device| start(&device).map(|started| (device, started));
        let reason = match self {
            Self::Cpu => return on(Device::Cpu),
            Self::Gpu | Self::Named(_) => return on(Device::open(&self.adapter()?, precision)?),
            Self::Auto if !work.gains_from_a_gpu() => "the job would end before a GPU had started".into(),
            Self::Auto => match Adapter::best(|_| true).filter(|adapter| !adapter.info().is_software()) {
                None => "no GPU was found".into(),
                Some(adapter) => match Device::open(&adapter, precision).and_then(on) {
                    Err(Error::Gpu { problem, .. }) => problem,
                    outcome => return outcome,
                },
            },
        };
        observer.notify(Event::Note(&format!("using the CPU: {reason}")));
        on(Device::Cpu)
    }

    /// Plans are the GPU's, so asking for one asks for a GPU.
    pub fn for_plan(&self, plan: PlanChoice) -> Result<Self> {
        require!(plan == PlanChoice::Auto || *self != Self::Cpu, "--plan {plan} is for a GPU, not for --device cpu");
        Ok(if plan != PlanChoice::Auto && *self == Self::Auto { Self::Gpu } else { self.clone() })
    }

    /// The best adapter that the choice allows.
    pub fn adapter(&self) -> Result<Adapter> {
        let (wanted, problem) = match self {
            Self::Named(name) => (name.to_lowercase(), format!("no GPU has \"{name}\" in its name")),
            _ => (String::new(), "no GPU was found".into()),
        };
        let remedy = "`perc devices` lists those that have a working driver. Or pass --device cpu.";
        Adapter::best(|info| info.name.to_lowercase().contains(&wanted)).ok_or_else(|| Error::gpu(problem, remedy))
    }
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
            Self::Gpu(gpu) if gpu.info().is_software() => &SOFTWARE_ADAPTER,
            Self::Gpu(_) => &GPU,
        })
    }

    /// An engine for `job`. The CPU has no plans to choose from.
    pub fn engine(&self, mut job: Job, plan: PlanChoice) -> Result<Box<dyn Engine>> {
        job.setup.precision = self.precision(job.setup.precision, &mut ());
        Ok(match self {
            Self::Cpu => Box::new(CpuEngine::new(job)?),
            Self::Gpu(gpu) => Box::new(GpuEngine::new(gpu.clone(), job, plan)?),
        })
    }

    /// The outputs of some networks of one shape on some rows, as `[member][row * outputs + output]`.
    pub fn predict(
        &self,
        network: &Network,
        members: &[&[f32]],
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Vec<Vec<f32>>> {
        let whole = members.iter().all(|weights| weights.len() == network.parameters());
        require!(whole && !members.is_empty(), "the weights are not those of the network {network}");
        match self {
            Self::Cpu => cpu::predict(network, members, inputs, rows),
            Self::Gpu(gpu) => gpu::predict(gpu, network, members, inputs, rows),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::Workload;

    #[test]
    fn only_a_job_that_outlasts_the_start_of_a_gpu_asks_for_one() {
        let setup = "mnist".parse::<Workload>().unwrap().settings().unwrap().setup();
        assert!(!Work::training(&setup, 100).gains_from_a_gpu());
        assert!(Work::training(&setup, 10_000).gains_from_a_gpu());
        assert!(!Work::predicting(&setup.network, 1, 10_000).gains_from_a_gpu());
    }
}

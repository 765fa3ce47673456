//! Where a job runs, and the rule that picks the place.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use super::cpu::{self, CpuEngine, NarrowEngine};
use super::gpu::{self, GpuEngine, PlanChoice, Storage};
use super::work::{CPU, GPU, SOFTWARE_ADAPTER, Work};
use super::{Engine, Job, Precision, Setup};
use crate::error::require;
use crate::gpu::{Adapter, Gpu, Limits};
use crate::network::Network;
use crate::rows::Inputs;
use crate::{Error, Event, Observer, Result};

const NO_GPU: &str = "no GPU was found";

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

/// An open device.
#[derive(Clone)]
pub enum Device {
    Cpu,
    Gpu(Arc<Gpu>),
}

/// The devices that a choice allows. The GPU is opened when it is first needed, and only once.
pub struct Devices {
    choice: DeviceChoice,
    precision: Precision,
    /// A failure is kept too, as its problem and remedy, since the search is slow.
    gpu: OnceLock<std::result::Result<Device, [String; 2]>>,
}

impl Devices {
    pub fn new(choice: DeviceChoice, precision: Precision) -> Self {
        Self { choice, precision, gpu: OnceLock::new() }
    }

    /// Picks the device for `work`, and calls `start` on it.
    ///
    /// `Auto` turns to the CPU, and says why, if the job is small, there is no GPU, or the GPU cannot start the job.
    pub fn start<T>(
        &self,
        work: Work,
        observer: &mut dyn Observer,
        start: impl Fn(&Device) -> Result<T>,
    ) -> Result<(Device, T)> {
        let on = |device: Device| start(&device).map(|started| (device, started));
        let reason = match self.choice {
            DeviceChoice::Cpu => return on(Device::Cpu),
            DeviceChoice::Gpu | DeviceChoice::Named(_) => return on(self.gpu()?),
            DeviceChoice::Auto if !work.gains_from_a_gpu() => "the job would end no sooner on a GPU".into(),
            DeviceChoice::Auto => match self.gpu().and_then(on) {
                Err(Error::Gpu { problem, .. }) => problem,
                outcome => return outcome,
            },
        };
        observer.notify(Event::Note(&format!("using the CPU: {reason}")));
        on(Device::Cpu)
    }

    fn gpu(&self) -> Result<Device> {
        let open = || {
            let adapter = self.choice.adapter()?;
            if self.choice == DeviceChoice::Auto && adapter.info().is_software() {
                return Err(Error::gpu(NO_GPU, "Pass --device cpu."));
            }
            Device::open(&adapter, self.precision)
        };
        let kept = |error| match error {
            Error::Gpu { problem, remedy } => [problem, remedy],
            other => [other.to_string(), String::new()],
        };
        self.gpu.get_or_init(|| open().map_err(kept)).clone().map_err(|[problem, remedy]| Error::gpu(problem, remedy))
    }
}

impl DeviceChoice {
    /// Plans are the GPU's, so asking for one asks for a GPU.
    pub fn for_plan(&self, plan: PlanChoice) -> Result<Self> {
        require!(plan == PlanChoice::Auto || *self != Self::Cpu, "--plan {plan} is for a GPU, not for --device cpu");
        Ok(if plan != PlanChoice::Auto && *self == Self::Auto { Self::Gpu } else { self.clone() })
    }

    /// The best adapter that the choice allows.
    pub fn adapter(&self) -> Result<Adapter> {
        let (wanted, problem) = match self {
            Self::Named(name) => (name.to_lowercase(), format!("no GPU has \"{name}\" in its name")),
            _ => (String::new(), NO_GPU.into()),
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

    /// Compiles what an engine will need to train, and to predict `rows` rows, so that it starts at once.
    pub fn compile(&self, setup: &Setup, storage: Storage, plan: PlanChoice, rows: usize) -> Result<()> {
        let Self::Gpu(gpu) = self else { return Ok(()) };
        gpu::compile(
            gpu,
            &Setup { precision: self.precision(setup.precision, &mut ()), ..setup.clone() },
            storage,
            plan,
            rows,
        )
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
        network: &Network,
        members: &[&[f32]],
        inputs: &Inputs,
        rows: &[u32],
    ) -> Result<Vec<Vec<f32>>> {
        let whole = members.iter().all(|weights| weights.len() == network.parameters());
        require!(whole && !members.is_empty(), "the weights are not those of the network {network}");
        match self {
            Self::Cpu => cpu::predict(network, members, inputs, &[rows]),
            Self::Gpu(gpu) => gpu::predict(gpu, network, members, inputs, &[rows]),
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

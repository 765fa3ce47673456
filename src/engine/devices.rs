//! The rule that picks a job's device, and what `auto` turns to when a GPU fails.

use std::str::FromStr;
use std::sync::Mutex;

use super::gpu::PlanChoice;
use super::{Device, Precision, Work};
use crate::error::require;
use crate::gpu::{Adapter, FAULTS};
use crate::locks::locked;
use crate::option::{DEVICE, PLAN};
use crate::{Error, Event, Observer, Result};

const NO_GPU: &str = "no GPU was found";

/// The device that the user asks for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum DeviceChoice {
    /// A real GPU if there is one and the job is large enough to gain from it, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The best adapter, even a software one.
    Gpu,
    /// One of several GPUs like the best, counted from 0, and round again past the last.
    Numbered(usize),
    /// The best adapter with this text in its name, in any letter case.
    Named(String),
}

impl FromStr for DeviceChoice {
    type Err = !;

    fn from_str(text: &str) -> std::result::Result<Self, !> {
        Ok(match text.to_lowercase().as_str() {
            "auto" | "" => Self::Auto,
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            other => other
                .strip_prefix("gpu:")
                .and_then(|number| number.parse().ok())
                .map_or_else(|| Self::Named(text.into()), Self::Numbered),
        })
    }
}

impl DeviceChoice {
    /// Plans are the GPU's, so asking for one asks for a GPU.
    pub(crate) fn for_plan(&self, plan: PlanChoice) -> Result<Self> {
        require!(
            plan == PlanChoice::Auto || *self != Self::Cpu,
            "{} is for a GPU, not for {}",
            PLAN.with(plan),
            DEVICE.with("cpu")
        );
        Ok(if plan != PlanChoice::Auto && *self == Self::Auto { Self::Gpu } else { self.clone() })
    }

    /// The best adapter that the choice allows.
    #[doc(hidden)]
    pub fn adapter(&self) -> Result<Adapter> {
        let (wanted, problem) = match self {
            Self::Named(name) => (name.to_lowercase(), format!("no GPU has \"{name}\" in its name")),
            _ => (String::new(), NO_GPU.into()),
        };
        let remedy = format!("`perc devices` lists those that have a working driver. Or pass {}.", DEVICE.with("cpu"));
        let adapter = match *self {
            Self::Numbered(number) => Adapter::numbered(number),
            _ => Adapter::best(|info| info.name.to_lowercase().contains(&wanted)),
        };
        adapter.ok_or_else(|| Error::gpu(problem, remedy))
    }
}

/// The devices that a choice allows. The GPU is opened when it is first needed.
pub struct Devices {
    choice: DeviceChoice,
    precision: Precision,
    /// A failure to find it is kept too, as its problem and remedy, since the search is slow.
    gpu: Mutex<Option<std::result::Result<Device, [String; 2]>>>,
    /// A fault after which `auto` has left the GPU, and whether the user has been told.
    fault: Mutex<Option<(String, bool)>>,
}

impl Devices {
    pub fn new(choice: DeviceChoice, precision: Precision) -> Self {
        Self { choice, precision, gpu: Mutex::default(), fault: Mutex::default() }
    }

    pub(crate) fn is_auto(&self) -> bool {
        self.choice == DeviceChoice::Auto
    }

    /// The device for `work`. `Auto` takes the CPU, and says why, if the job is small or there is no GPU.
    pub fn choose(&self, work: Work, observer: &mut dyn Observer) -> Result<Device> {
        let reason = match self.choice {
            DeviceChoice::Cpu => return Ok(Device::Cpu),
            DeviceChoice::Gpu | DeviceChoice::Numbered(_) | DeviceChoice::Named(_) => return self.gpu(),
            DeviceChoice::Auto if locked(&self.fault).is_some() => return Ok(Device::Cpu),
            DeviceChoice::Auto if !work.gains_from_a_gpu() && !FAULTS.is_eager() => {
                "the job would end no sooner on a GPU".into()
            }
            DeviceChoice::Auto => match self.gpu() {
                Err(error) => error.problem(),
                gpu => return gpu,
            },
        };
        observer.notify(Event::Device(&format!("using the CPU: {reason}")));
        Ok(Device::Cpu)
    }

    /// Does a small job on the device for `work`. If that is a GPU and it fails, `Auto` does it again on the CPU.
    pub fn run<T>(&self, work: Work, job: impl Fn(&Device) -> Result<T>) -> Result<T> {
        match job(&self.choose(work, &mut ())?) {
            Err(error) if error.is_of_a_gpu() && self.is_auto() => {
                if let Error::Fault(problem) = error {
                    *locked(&self.fault) = Some((problem, false));
                }
                job(&Device::Cpu)
            }
            outcome => outcome,
        }
    }

    /// Tells of a fault that [`Self::run`] has met, once.
    pub fn tell_fault(&self, observer: &mut dyn Observer) {
        if let Some((problem, is_told @ false)) = &mut *locked(&self.fault) {
            observer.notify(Event::Note(&format!("{problem}. The CPU took over.")));
            *is_told = true;
        }
    }

    /// Leaves a GPU that has failed, for good. The caller has told the user.
    pub(crate) fn abandon(&self, problem: String) {
        (*locked(&self.gpu), *locked(&self.fault)) = (None, Some((problem, true)));
    }

    /// Opens a GPU that has failed anew, and for f32, which asks the least of its driver.
    pub(crate) fn reopen(&mut self) -> Result<Device> {
        (self.gpu, self.precision) = (Mutex::default(), Precision::F32);
        self.gpu()
    }

    fn gpu(&self) -> Result<Device> {
        let open = || {
            let adapter = self.choice.adapter()?;
            if self.is_auto() && adapter.info().is_software() && !FAULTS.is_eager() {
                return Err(Error::gpu(NO_GPU, format!("Pass {}.", DEVICE.with("cpu"))));
            }
            Device::open(&adapter, self.precision)
        };
        let kept = |error| match error {
            Error::Gpu { problem, remedy } => [problem, remedy],
            other => [other.problem(), format!("Pass {}.", DEVICE.with("cpu"))],
        };
        let gpu = locked(&self.gpu).get_or_insert_with(|| open().map_err(kept)).clone();
        gpu.map_err(|[problem, remedy]| Error::gpu(problem, remedy))
    }
}

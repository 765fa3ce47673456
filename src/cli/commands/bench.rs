//! `perc bench`

use std::sync::Arc;

use crate::bench::{self, Request, Workload};
use crate::cli::arguments::{adapter_beside_cpu, named};
use crate::cli::console::Console;
use crate::cli::flags::{ForDevice, OptionFlags};
use crate::engine::{Device, DeviceChoice, Work};
use crate::network::{Activation, Method};
use crate::{Options, report};

const EXAMPLES: &str = "\
Examples:
  perc bench mnist                      the GPU beside the CPU
  perc bench --device gpu --json        every workload on the GPU
  perc bench 784-512-256-10 --batch 256 --members 8 --kernels";

/// Unless it is asked for by name, a software adapter skips workloads whose step would take it longer than this.
const SOFTWARE_STEP_SECONDS: f64 = 1.0;

/// Time a training step, on the GPU beside the CPU
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("device", |flag| flag.help("auto for both, or one of gpu, cpu, and part of a name that `perc devices` lists")))]
pub struct Bench {
    /// Widths such as 784-300-10, or online, classic, mnist, tabular, sweep, wide or large [default: those seven]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<Workload>,
    /// Also time each kernel of a step
    #[arg(long)]
    kernels: bool,
    /// Also time prediction, on up to 10,000 rows
    #[arg(long)]
    predict: bool,

    /// The rows of a step [default: the workload's own, or 128]
    #[arg(long, visible_alias = "batch-size", value_name = "N", help_heading = "Workload")]
    batch: Option<usize>,
    /// How many networks train at once [default: the workload's own, or 1]
    #[arg(long, value_name = "M", help_heading = "Workload")]
    members: Option<usize>,
    /// [default: the workload's own, or adam]
    #[arg(long, value_name = "NAME", value_parser = named::<Method>(), ignore_case = true, help_heading = "Workload")]
    optimizer: Option<Method>,
    /// Of the hidden layers [default: the workload's own, or relu]
    #[arg(long, value_name = "NAME", value_parser = named::<Activation>(), ignore_case = true)]
    #[arg(help_heading = "Workload")]
    activation: Option<Activation>,

    #[command(flatten)]
    given: OptionFlags<ForDevice>,
}

impl Bench {
    /// The workloads as the flags change them, each checked before any is timed.
    fn workloads(&self) -> crate::Result<Vec<Workload>> {
        let named = if self.workloads.is_empty() { Workload::standard().into() } else { self.workloads.clone() };
        let changed = named.into_iter().map(|workload| Workload {
            batch: self.batch.unwrap_or(workload.batch),
            members: self.members.unwrap_or(workload.members),
            method: self.optimizer.unwrap_or(workload.method),
            activation: self.activation.unwrap_or(workload.activation),
            ..workload
        });
        changed.map(|workload| workload.settings().map(|_| workload)).collect()
    }

    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let workloads = self.workloads()?;
        let Options { device: ref choice, plan, precision, .. } = self.given.options;
        plan.allows(precision)?;
        let adapter = adapter_beside_cpu(&choice.for_plan(plan)?, console)?;
        let software = adapter.as_ref().map(|adapter| adapter.info()).filter(|info| info.is_software());
        if let Some(info) = software {
            console.tell(&format!("note: {} is a software adapter, so its times say nothing about a GPU", info.name));
        }
        let gpu = adapter.as_ref().map(|adapter| Device::open(adapter, precision)).transpose()?;
        let precision = gpu.as_ref().unwrap_or(&Device::Cpu).precision(precision, console);
        let request = Request { plan, precision, kernels: self.kernels, prediction: self.predict };
        let cpu = matches!(choice, DeviceChoice::Auto | DeviceChoice::Cpu).then_some(Device::Cpu);

        let mut timings = Vec::new();
        let mut failure = None;
        for workload in &workloads {
            let step = Work::training(&workload.settings()?.setup, 1);
            let examples = Arc::new(workload.examples());
            let too_slow = |gpu: &&Device| {
                software.is_some() && cpu.is_some() && gpu.estimate_seconds(step) > SOFTWARE_STEP_SECONDS
            };
            for device in gpu.iter().filter(|gpu| !too_slow(gpu)).chain(&cpu) {
                console.tell(&format!("timing {} on {device}", workload.name));
                match bench::time(workload, examples.clone(), device, request, console) {
                    // The other workloads' times are still worth having.
                    Err(error @ crate::Error::Gpu { .. }) => failure = failure.or(Some(error)),
                    timing => timings.push(timing?),
                }
            }
        }
        if !timings.is_empty() {
            console.result(&timings, &report::timings(&timings))?;
        }
        failure.map_or(Ok(()), |error| Err(error.into()))
    }
}

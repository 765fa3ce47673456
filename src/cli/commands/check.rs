//! `perc check`

use crate::cli::arguments::adapter_beside_cpu;
use crate::cli::console::Console;
use crate::engine::DeviceChoice;
use crate::report;

const EXAMPLES: &str = "\
Examples:
  perc check                   the best GPU, and the CPU engine
  perc check --device cpu      the CPU engine alone";

/// Check the gradients of every plan on this machine's device
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// auto, cpu, gpu, gpu:N, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

impl Check {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let adapter = adapter_beside_cpu(&self.device, console)?;
        let device = adapter.as_ref().map_or("cpu", |adapter| &adapter.info().name);
        console.tell(&format!("checking {device}"));
        let outcomes = crate::check::run(adapter.as_ref(), console)?;
        let failed = outcomes.iter().filter(|outcome| !outcome.passed).count();
        let json = serde_json::json!({ "device": device, "passed": failed == 0, "comparisons": outcomes });
        console.result(&json, &report::check(&outcomes))?;
        anyhow::ensure!(
            failed == 0,
            "{failed} of {} comparisons failed\n  Do not train with what failed: --plan and --device choose another way.",
            outcomes.len()
        );
        Ok(())
    }
}

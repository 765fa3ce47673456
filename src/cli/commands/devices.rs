//! `perc devices`

use serde_json::json;

use crate::cli::console::Console;
use crate::gpu::Adapter;
use crate::report;

const EXAMPLES: &str = "\
`--device auto` and `--device gpu` take the first GPU of the list. Only the second accepts a software one.

Examples:
  perc devices
  perc train mnist --device radeon      any part of a name picks that GPU";

/// List the devices that can train, the best first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Devices;

impl Devices {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let adapters: Vec<_> = Adapter::all().iter().map(|adapter| adapter.info().clone()).collect();
        let threads = rayon::current_num_threads();
        let cpu = json!({ "name": "cpu", "kind": "cpu", "threads": threads });
        let all: Vec<_> = adapters.iter().map(|adapter| json!(adapter)).chain([cpu]).collect();
        console.result(&all, &report::devices(&adapters, threads))
    }
}

//! `perc eval`

use std::path::PathBuf;

use perc::data::{Source, Store};
use perc::encode::Choices;
use perc::engine::{DeviceChoice, Devices, Precision};
use perc::model::Model;
use perc::report;

use super::Console;
use super::flags::{FileFlags, IntakeFlags};

const EXAMPLES: &str = "\
Examples:
  perc eval houses.safetensors sold-since.csv
  perc eval mnist.safetensors mnist --json";

/// Score a model on labelled rows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Eval {
    /// A file that `perc train` wrote
    model: PathBuf,
    /// A file, a folder, - for standard input, or a built-in name. Its test part is used, if it has one
    data: PathBuf,
    /// The column with the right answers [default: as in training]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// auto, gpu, cpu, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    #[command(flatten)]
    intake: IntakeFlags,
    #[command(flatten)]
    files: FileFlags,
}

impl Eval {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let model = Model::load(&self.model)?;
        let source = Source::locate(&self.data, &Store::from_env(), &self.files.read_options(), console)?;
        let data = source.part_to_score(&model.encoder().hints())?;
        let (source, choices) = (
            data.source().to_path_buf(),
            Choices { targets: self.target, ..self.intake.choices(self.files.choices()) },
        );
        let metrics = model.evaluate(data, &choices, &Devices::new(self.device, Precision::F32), console)?;
        console.result(&metrics, &report::evaluation(&metrics, &source))
    }
}

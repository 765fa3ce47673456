//! `perc eval`

use std::path::PathBuf;

use crate::data::{Source, Store};
use crate::encode::Choices;
use crate::engine::{DeviceChoice, Devices, Precision};
use crate::model::Threshold;
use crate::report;

use super::Console;
use super::flags::{FileFlags, IntakeFlags};
use super::page::Page;

const EXAMPLES: &str = "\
Examples:
  perc eval houses.safetensors sold-since.csv
  perc eval fraud.safetensors march.csv --threshold 0.2 --report march.html
  perc eval mnist.safetensors mnist --json";

/// Score a model on labelled rows
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Eval {
    /// A model or a checkpoint that `perc train` wrote
    model: PathBuf,
    /// A file, a folder, - for standard input, or a built-in name. Its test part is used, if it has one
    data: PathBuf,
    /// The column with the right answers [default: as in training]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// With two classes, answer the rarer one wherever it has at least this chance [default: the likelier class]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    /// auto, cpu, gpu, gpu:N, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Also write a page with the mistakes, the calibration and the inputs that matter
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    #[command(flatten)]
    intake: IntakeFlags,
    #[command(flatten)]
    files: FileFlags,
}

impl Eval {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let model = super::load_model(&self.model, console)?;
        let threshold = self.threshold.map(|chance| Threshold::new(&model.encoder().outputs, chance)).transpose()?;
        let source = Source::locate(&self.data, &Store::from_env(), &self.files.read_options(), console)?;
        let page = self.report.map(|path| Page::new(&path, &self.model, source.files())).transpose()?;
        let data = source.part_to_score(&model.encoder().hints())?;
        let choices = Choices { targets: self.target, ..self.intake.choices(self.files.choices()) };
        let exam = model.evaluate(data, &choices, threshold, &Devices::new(self.device, Precision::F32), console)?;
        if let Some(page) = page {
            page.write(&model, &exam, console, |importance| report::evaluation_page(&model, &exam, importance))?;
        }
        console.result(&exam.metrics, &report::evaluation(&exam))
    }
}

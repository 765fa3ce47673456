//! `perc eval`

use std::path::PathBuf;

use crate::cli::arguments::load_model;
use crate::cli::console::Console;
use crate::cli::flags::{ForNewRows, OptionFlags};
use crate::cli::page::Page;
use crate::model::Threshold;
use crate::{Data, report};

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
    /// With two classes, answer the rarer one wherever it has at least this probability [default: the likelier class]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    #[command(flatten)]
    given: OptionFlags<ForNewRows>,
    /// Also write a page with the mistakes, the calibration and the inputs that matter
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl Eval {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let model = load_model(&self.model, console)?;
        let threshold = self.threshold.map(|probability| Threshold::new(model.outputs(), probability)).transpose()?;
        let data = Data::open_with(&self.data, &self.given.read, console)?;
        let page = self.report.map(|path| Page::new(&path, &self.model, data.files())).transpose()?;
        let evaluation = model.evaluate_fully(&data, &self.given.options, threshold, console)?;
        if let Some(page) = page {
            page.write(&model.0, &evaluation, console, |importance| {
                report::evaluation_page(&model.0, &evaluation, importance)
            })?;
        }
        console.result(&evaluation.metrics, &report::evaluation(&evaluation))
    }
}

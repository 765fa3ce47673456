//! `perc predict`

use std::path::PathBuf;

use crate::Data;
use crate::cli::arguments::load_model;
use crate::cli::console::{Console, write_stdout};
use crate::cli::flags::{ForNewRows, OptionFlags};
use crate::data::Source;
use crate::model::Threshold;
use crate::report::{self, AnswerColumns, AnswerWriter};

/// Output is held back up to this size, so that a failure in any but a large job leaves no half of an answer.
const HELD_BYTES: usize = 4 << 20;

const EXAMPLES: &str = "\
The output is CSV with a row for each input row, in order: `prediction`, then `p_<label>` for each class.

Examples:
  perc predict houses.safetensors new.csv > answers.csv
  perc predict titanic.safetensors test.csv --keep PassengerId --as Survived
  perc predict mnist.safetensors test.csv --row-number ImageId --as Label
  perc predict mnist.safetensors scans/ --keep file";

/// Answer for new rows or images
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    /// A model or a checkpoint that `perc train` wrote
    model: PathBuf,
    /// Files, folders, - for standard input, or built-in names. The test part is used, where there is one
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// With two classes, answer the rarer one wherever it has at least this probability [default: the likelier class]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    #[command(flatten)]
    given: OptionFlags<ForNewRows>,

    /// Copy a column to the output. Images have the column `file`
    #[arg(long, value_name = "COLUMN", help_heading = "Output")]
    keep: Vec<String>,
    /// Start with a column of this name that counts the rows from 1
    #[arg(long, value_name = "NAME", help_heading = "Output")]
    row_number: Option<String>,
    /// Write the prediction under this name, without the probabilities. Repeat it for several targets
    #[arg(long = "as", value_name = "NAME", help_heading = "Output")]
    names: Vec<String>,
}

impl Predict {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let mut output = Output { held: Vec::new(), started: false };
        let outcome = self.answer(&mut output, console);
        if outcome.as_ref().is_err_and(|error| output.started && error.is::<crate::Error>()) {
            console.tell("note: the output so far is incomplete, or not to be trusted");
        }
        outcome
    }

    fn answer(self, output: &mut Output, console: &mut Console) -> anyhow::Result<()> {
        let model = load_model(&self.model, console)?;
        let OptionFlags { options, read, .. } = &self.given;
        let devices = options.devices()?;
        let columns = AnswerColumns { row_number: self.row_number, kept: self.keep, names: self.names };
        let mut writer = AnswerWriter::new(model.outputs(), &columns, console.json)?;
        let threshold = self.threshold.map(|probability| Threshold::new(model.outputs(), probability)).transpose()?;
        if let Some((own, names)) = threshold.zip(model.classes()) {
            console.tell(&format!("note: {}.", report::threshold(&names[own.class], own.probability)));
        }
        for group in Source::groups(&self.data) {
            let data = Data::open_group(group, read, console)?;
            model.predict_in_blocks(
                &data,
                &columns.kept,
                options,
                &devices,
                console,
                |table, first_row, predictions| {
                    output.write(writer.write(table, first_row, &predictions.with_threshold(threshold))?)
                },
            )?;
            if data.is_image_folder() && group[0].is_dir() && columns.kept.is_empty() {
                console.tell("note: the rows are in order of file name. --keep file adds the names.");
            }
        }
        output.started = true;
        output.write(vec![writer.end().into()])
    }
}

struct Output {
    held: Vec<Vec<u8>>,
    started: bool,
}

impl Output {
    fn write(&mut self, texts: Vec<Vec<u8>>) -> anyhow::Result<()> {
        self.held.extend(texts);
        self.started |= self.held.iter().map(Vec::len).sum::<usize>() > HELD_BYTES;
        if !self.started {
            return Ok(());
        }
        write_stdout(|out| self.held.drain(..).try_for_each(|text| out.write_all(&text)))
    }
}

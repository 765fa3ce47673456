//! `perc predict`

use std::path::PathBuf;

use crate::Observer;
use crate::data::{Source, Store};
use crate::encode::{Choices, Intake};
use crate::engine::{DeviceChoice, Devices, Precision};
use crate::model::Threshold;
use crate::report::{self, AnswerColumns, AnswerWriter};

use super::Console;
use super::flags::{FileFlags, IntakeFlags};

/// Output is held back up to this size, so that a failure in any but a large job leaves no half of an answer.
const HELD_BYTES: usize = 4 << 20;

const EXAMPLES: &str = "\
The output is CSV with a row for each input row, in order: `prediction`, then `p_<label>` for each class.

Examples:
  perc predict houses.safetensors new.csv > answers.csv
  perc predict titanic.safetensors test.csv --keep PassengerId --as Survived
  perc predict mnist.safetensors test.csv --row-number ImageId --as Label
  perc predict mnist.safetensors scans/ --keep file";

/// Answer for new rows or pictures
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    /// A model or a checkpoint that `perc train` wrote
    model: PathBuf,
    /// Files, folders, - for standard input, or built-in names. The test part is used, where there is one
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A column of answers to pass over, in a table of pixels that is laid out unlike training
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// With two classes, answer the rarer one wherever it has at least this chance [default: the likelier class]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    /// auto, cpu, gpu, gpu:N, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,

    /// Copy a column to the output. Pictures have the column `file`
    #[arg(long, value_name = "COLUMN", help_heading = "Output")]
    keep: Vec<String>,
    /// Start with a column of this name that counts the rows from 1
    #[arg(long, value_name = "NAME", help_heading = "Output")]
    row_number: Option<String>,
    /// Write the prediction under this name, without the chances. Repeat it for several targets
    #[arg(long = "as", value_name = "NAME", help_heading = "Output")]
    names: Vec<String>,
    #[command(flatten)]
    intake: IntakeFlags,
    #[command(flatten)]
    files: FileFlags,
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
        let (model, store, options) =
            (super::load_model(&self.model, console)?, Store::from_env(), self.files.read_options());
        let (encoder, devices) = (model.encoder(), Devices::new(self.device, Precision::F32));
        let choices = Choices { targets: self.target, ..self.intake.choices(self.files.choices()) };
        let mut hints = encoder.hints();
        hints.verbatim.extend(self.keep.clone());
        let columns = AnswerColumns { row_number: self.row_number, kept: self.keep, names: self.names };
        let mut writer = AnswerWriter::new(&encoder.outputs, &columns, console.json)?;
        let threshold = self.threshold.map(|chance| Threshold::new(&encoder.outputs, chance)).transpose()?;
        if let Some((own, names)) = threshold.zip(encoder.outputs.classes()) {
            console.tell(&format!("note: {}.", report::threshold(&names[own.class], own.chance)));
        }
        for group in Source::groups(&self.data) {
            let (source, mut intake) =
                (Source::locate_group(group, &store, &options, console)?, Intake::new(encoder, &choices));
            for data in source.batches(&hints)? {
                anyhow::ensure!(!console.cancelled(), crate::Error::Cancelled);
                let mut data = data?;
                let (path, inputs) = (data.source().to_path_buf(), intake.inputs(&mut data, console)?);
                for rows in model.in_steps(&inputs.every_row()) {
                    let predictions = model.predict(&path, &inputs, rows, &devices)?.with_threshold(threshold);
                    output.write(writer.write(&data.table, rows[0] as usize, &predictions)?, console)?;
                }
            }
            devices.tell_fault(console);
            intake.finish(console)?;
            if source.is_album() && group[0].is_dir() && columns.kept.is_empty() {
                console.tell("note: the rows are in order of file name. --keep file adds the names.");
            }
        }
        output.started = true;
        output.write(vec![writer.end().into()], console)
    }
}

struct Output {
    held: Vec<Vec<u8>>,
    started: bool,
}

impl Output {
    fn write(&mut self, texts: Vec<Vec<u8>>, console: &mut Console) -> anyhow::Result<()> {
        self.held.extend(texts);
        self.started |= self.held.iter().map(Vec::len).sum::<usize>() > HELD_BYTES;
        if !self.started {
            return Ok(());
        }
        console.output(|out| self.held.drain(..).try_for_each(|text| out.write_all(&text)))
    }
}

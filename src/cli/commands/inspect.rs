//! `perc inspect`

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cli::arguments::load_model;
use crate::cli::console::Console;
use crate::cli::flags::{ForInspection, OptionFlags};
use crate::data::{Source, Store};
use crate::encode::{Choices, DataSet, Image, Part, SchemaInference, Transform};
use crate::files::Destination;
use crate::model::Ensemble;
use crate::option::OptionName;
use crate::report;

const EXAMPLES: &str = "\
Examples:
  perc inspect houses.csv --target price
  perc inspect houses.safetensors
  perc inspect emnist/ --transpose --contact-sheet seen.png
  perc inspect mnist.safetensors scans/ --contact-sheet seen.png";
const NO_IMAGES: &str = "--contact-sheet needs images that have a width and a height";

/// Show how data will be read and used, or what a model holds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Inspect {
    /// Data as `perc train` takes it, or a model
    #[arg(value_name = "DATA|MODEL")]
    subject: PathBuf,
    /// After a model: new images for the contact sheet
    #[arg(requires = "contact_sheet")]
    data: Vec<PathBuf>,
    #[command(flatten)]
    given: OptionFlags<ForInspection>,
    /// Draw some of the images as the network sees them
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    contact_sheet: Option<PathBuf>,
}

impl Inspect {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let choices = &self.given.options.data;
        if self.data.is_empty() && !Ensemble::seems_to_be_in(&self.subject) {
            return self.data_set(choices, console);
        }
        let model = load_model(&self.subject, console)?.0;
        if let Some(path) = &self.contact_sheet {
            self.new_images(&model, path, choices, console)?;
        }
        console.result(&report::model_json(&model), &report::model(&model))
    }

    fn data_set(&self, choices: &Choices, console: &mut Console) -> anyhow::Result<()> {
        let source = Source::locate(&self.subject, &Store::from_env(), &self.given.read, console)?;
        let hints = choices.hints();
        let mut others = Vec::new();
        let inference = SchemaInference::new(
            source.read(Part::Training, &hints)?.context("there is no training part")?,
            choices,
            console,
        )?;
        for part in [Part::Validation, Part::Test] {
            others.extend(source.read(part, &hints)?.map(|data| (part.to_string(), data.table.rows())));
        }
        if let Some(path) = &self.contact_sheet {
            let array = inference.images.as_ref().ok_or_else(|| crate::Error::Settings(NO_IMAGES.into()))?;
            let lines = array.images(&report::contact_rows(&inference.classes))?;
            draw(&lines, path, source.files(), console)?;
        }
        console.result(&report::schema_json(&inference.schema, &others), &report::schema(&inference.schema, &others))
    }

    fn new_images(
        &self,
        model: &Ensemble,
        path: &Path,
        choices: &Choices,
        console: &mut Console,
    ) -> anyhow::Result<()> {
        let misuse = |problem: &str| crate::Error::Settings(problem.into());
        let pixels = model.encoder().pixels().ok_or_else(|| misuse(NO_IMAGES))?;
        anyhow::ensure!(!self.data.is_empty(), misuse("give the images for --contact-sheet after the model"));
        let mut images = Vec::new();
        let mut files = vec![self.subject.clone()];
        for group in Source::groups(&self.data) {
            let source = Source::locate_group(group, &Store::from_env(), &self.given.read, console)?;
            let mut data = source.part_to_score(&model.encoder().hints())?;
            let mut transform = Transform::new(model.encoder(), choices);
            let inputs = transform.inputs(&mut data, console)?;
            transform.finish(console)?;
            files.extend(source.files().map(PathBuf::from));
            for row in report::contact_rows(&vec![0; inputs.rows()]).concat() {
                images.push(pixels.image(&inputs, row).ok_or_else(|| misuse(NO_IMAGES))?);
            }
        }
        let line = |rows: &Vec<usize>| rows.iter().map(|&row| images[row].clone()).collect();
        let lines: Vec<Vec<Image>> = report::contact_rows(&vec![0; images.len()]).iter().map(line).collect();
        draw(&lines, path, files.iter().map(PathBuf::as_path), console)
    }
}

fn draw<'a>(
    lines: &[Vec<Image>],
    path: &Path,
    inputs: impl Iterator<Item = &'a Path>,
    console: &mut Console,
) -> anyhow::Result<()> {
    Destination::new(path, OptionName("contact-sheet"), inputs)?.replace(&report::contact_sheet(lines))?;
    console.tell(&format!("wrote {}", path.display()));
    Ok(())
}

//! Applies an encoder to the rows of a new file.

mod answers;
mod columns;
mod conversion;
mod direct;
mod fine_tuning;
mod header;
mod matcher;

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use self::answers::Answers;
pub(super) use self::columns::Columns;
pub use self::direct::Direct;
use self::matcher::Matcher;
use super::encoder::key;
use super::spelling::number;
use super::{Encoder, Feature, InputCode, Outputs};
use crate::encode::schema::targets;
use crate::encode::table::Defined;
use crate::encode::{Array, Choices, Data, Images, Table, images};
use crate::error::require;
use crate::option::{MISSING, TARGET};
use crate::rows::Inputs;
use crate::wording::{count, listed, quoted, shape};
use crate::{Error, Observer, Result};

/// Encodes one file, whole or in batches, and then tells what was unlike training.
pub struct Transform<'a> {
    encoder: &'a Encoder,
    choices: &'a Choices,
    work: Work<'a>,
    source: PathBuf,
    rows: usize,
}

enum Work<'a> {
    Table(Columns<'a>),
    Images(Matcher<'a>),
}

impl<'a> Transform<'a> {
    pub fn new(encoder: &'a Encoder, choices: &'a Choices) -> Self {
        let work = match &encoder.inputs {
            InputCode::Table(features) => Work::Table(Columns::new(features)),
            InputCode::Images(pixels) => Work::Images(Matcher::new(pixels, choices, encoder.legacy)),
        };
        Self { encoder, choices, work, source: PathBuf::new(), rows: 0 }
    }

    /// Names the data in messages, before any of it has been seen.
    pub fn of(self, source: &Path) -> Self {
        Self { source: source.into(), ..self }
    }

    /// The inputs and the answers of a whole file. Rows without a target are left out.
    pub fn examples(self, data: &mut Data, observer: &mut dyn Observer) -> Result<(Inputs, Answers)> {
        self.labelled(data, false, observer).map(|(inputs, answers, _)| (inputs, answers))
    }

    /// The same with the targets' columns. A label that the encoder does not know is an error if it `is_strict`.
    fn labelled(
        mut self,
        data: &mut Data,
        is_strict: bool,
        observer: &mut dyn Observer,
    ) -> Result<(Inputs, Answers, Vec<usize>)> {
        self.prepare(data, observer)?;
        let columns = self.targets(&data.table)?;
        if let (Outputs::Classes { names, missing, .. }, false) = (&self.encoder.outputs, self.encoder.legacy)
            && targets::are_words(names.iter().map(String::as_str))
        {
            targets::check_labels(&data.table, columns[0], missing, |word| {
                format!(
                    "Empty the cells that have no label, or train with {}, or on rows of that class.",
                    MISSING.with(word)
                )
            })?;
        }
        let answers = self.encoder.outputs.answers(data, &columns, self.choices, is_strict, observer)?;
        let inputs = self.inputs(data, observer)?;
        self.finish(observer).map(|()| (inputs, answers, columns))
    }

    /// Whether the rows have the target's column, with any answer that the model knows.
    pub fn can_score(&self, data: &Data) -> bool {
        self.targets(&data.table).is_ok_and(|columns| self.encoder.outputs.occur_in(&data.table.columns[columns[0]]))
    }

    /// The inputs of the next rows. It takes their images.
    pub fn inputs(&mut self, data: &mut Data, observer: &mut dyn Observer) -> Result<Inputs> {
        self.prepare(data, observer)?;
        let (table, header) = (&data.table, &self.encoder.header);
        let inputs = match &mut self.work {
            Work::Table(columns) => {
                let places = header.locate(table, columns.wanted())?;
                columns.settle(table, &places, self.choices)?;
                columns.encode(table, &places)?
            }
            Work::Images(matcher) => {
                let images =
                    data.images.take().map_or_else(|| pixels_in(table, self.encoder, matcher, self.choices), Ok)?;
                matcher.encode(images, &self.source, table.names().eq([images::FILE_COLUMN]))?
            }
        };
        self.rows += inputs.rows();
        Ok(inputs)
    }

    /// Tells what was done to the rows, or fails if a column has drifted.
    pub fn finish(self, observer: &mut dyn Observer) -> Result<()> {
        let names = &self.encoder.header.names;
        let notes = match &self.work {
            Work::Table(columns) if self.choices.allow_drift => columns.notes(names),
            Work::Table(columns) => {
                columns.check_drift(&self.source, names, self.rows).map(|()| columns.notes(names))?
            }
            Work::Images(matcher) => matcher.notes(&self.source, self.rows)?,
        };
        observer.tell(notes.iter().map(|note| format!("{}: {note}", self.source.display())));
        Ok(())
    }

    fn prepare(&mut self, data: &mut Data, observer: &mut dyn Observer) -> Result<()> {
        observer.tell(data.notes.drain(..));
        self.source = data.source().into();
        match (&self.work, &data.images) {
            (Work::Table(_), Some(_)) if self.encoder.header.named => Err(Error::file(
                &self.source,
                "holds images, but the model was trained on a table",
                "Give a table with the same columns.",
            )),
            (Work::Table(_), Some(_)) => data.spread_into_columns(self.choices),
            _ => Ok(()),
        }
    }

    /// The columns that hold the targets.
    pub(super) fn targets(&self, table: &Table) -> Result<Vec<usize>> {
        let header = &self.encoder.header;
        let as_in_training = header.locate(table, header.targets.iter().copied());
        let defined = targets::find(table, self.choices)?;
        require!(
            !table.given.amounts || defined.len() == header.targets.len(),
            "the model predicts {}, and these rows have {}",
            count(header.targets.len(), "target"),
            defined.len()
        );
        let is_given = !self.choices.targets.is_empty();
        let is_defined = table.defined != Defined::Nothing;
        let columns = match as_in_training {
            // An input may have the name that training's target had.
            Ok(columns) if table.given.has_targets() && !columns.iter().all(|column| defined.contains(column)) => {
                defined
            }
            // A position says less than a format does.
            Ok(columns) if !is_given && (table.named || !is_defined) => columns,
            _ if is_given || is_defined || matches!(self.work, Work::Images(_)) => defined,
            // If the columns cannot be matched at all, that is the error.
            _ => header.places(table).map(|_| Vec::new())?,
        };
        if columns.len() == header.targets.len() {
            return Ok(columns);
        }
        if images::are_unlabelled(table) {
            return Err(images::unlabelled(table));
        }
        let wanted = listed(header.targets.iter().map(|&target| quoted(&header.names[target])), 10);
        let columns = table.describe_columns();
        let remedy = format!("If another column has the answers, evaluation and fine-tuning take {TARGET}. {columns}");
        Err(Error::file(&table.source, format!("has no target {wanted}"), remedy))
    }
}

impl Encoder {
    /// The inputs of a table that has been taken in before, for this encoder in place of another.
    pub(crate) fn encode_again(&self, table: &Table, choices: &Choices) -> Result<Inputs> {
        let (mut columns, places) = self.settled(table, choices)?;
        columns.encode(table, &places)
    }

    fn settled(&self, table: &Table, choices: &Choices) -> Result<(Columns<'_>, Vec<usize>)> {
        let mut columns = Columns::new(if let InputCode::Table(features) = &self.inputs { features } else { &[] });
        let places = self.header.locate(table, columns.wanted())?;
        columns.settle(table, &places, choices).map(|()| (columns, places))
    }

    /// A hash of each row, which is equal where the cells of its inputs are. `inputs` are those of the `table`.
    pub(crate) fn fingerprints(&self, table: &Table, inputs: &Inputs) -> Vec<u64> {
        let hasher = foldhash::quality::FixedState::default();
        let mut prints: Vec<u64> =
            (0..inputs.rows() as u32).into_par_iter().map(|row| hasher.hash_one(inputs.bytes_of(row))).collect();
        // Rare and unseen categories share an input.
        let categorical = self.features().filter(|(feature, _)| feature.categories().is_some());
        let categorical: Vec<&Feature> = categorical.map(|(feature, _)| feature).collect();
        let places = self.header.locate(table, categorical.iter().map(|feature| feature.column)).unwrap_or_default();
        for (feature, place) in categorical.into_iter().zip(places) {
            let missing = &feature.reading.missing;
            let hash =
                |text: &str| if missing.has_text(text) { f64::NAN } else { (hasher.hash_one(key(text)) >> 11) as f64 };
            let number = |number: f64| if number.is_nan() { number } else { hash(&number::written(number)) };
            let cells = table.columns[place].map(|chunk, into| chunk.read(number, hash, into), |hash| hash as u64);
            prints.iter_mut().zip(cells).for_each(|(print, cell)| *print = hasher.hash_one((*print, cell)));
        }
        prints
    }
}

/// The images in a table: in the columns of training, or else in all but the targets.
fn pixels_in(table: &Table, encoder: &Encoder, matcher: &Matcher, choices: &Choices) -> Result<Images> {
    let own = &matcher.pixels.columns;
    let width = encoder.width();
    let targets = targets::find(table, choices)?;
    let others: Vec<usize> = (0..table.columns.len()).filter(|column| !targets.contains(column)).collect();
    let columns = match encoder.header.locate(table, own.iter().copied()) {
        Ok(columns) if !own.is_empty() && (table.named || targets.is_empty()) => columns,
        // One image may be saved as a table of its own shape.
        _ if others.len() == width || (!table.named && others.len() * table.rows() == width) => others,
        Err(error) if !own.is_empty() => return Err(error),
        _ => {
            let problem = format!(
                "has {}, and the model takes images of {}",
                count(table.columns.len(), "column"),
                shape(&matcher.pixels.shape)
            );
            let remedy = format!(
                "Give a column for each pixel. Name a column of labels with {TARGET}, as in {}.",
                TARGET.with("first")
            );
            return Err(Error::file(&table.source, problem, remedy));
        }
    };
    Array::of_columns(table, &columns, vec![width]).map(Images::Array)
}

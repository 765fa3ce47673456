//! Rows as they were read, and the data sets that they come from.

use std::path::Path;

use super::{Choices, Encoder, Form, Geometry, Images, Table};
use crate::Result;

/// Some rows as they were read: their columns, and an image each if the format holds images.
pub struct Data {
    pub table: Table,
    pub images: Option<Images>,
    /// What the reader has to tell.
    pub(crate) notes: Vec<String>,
}

impl Data {
    /// Makes a column of each pixel, followed by the targets.
    pub(super) fn spread_into_columns(&mut self, choices: &Choices) -> Result<()> {
        let Some(images) = self.images.take() else { return Ok(()) };
        let array = images.gather(&self.table.source, choices)?;
        let labels = &self.table;
        let mut table = Table::of_matrix(&array.source, &labels.format, array.width(), &array.pixels);
        for target in labels.defined.columns() {
            table.add_target(&labels.columns[target].name, |row| labels.cell(target, row));
        }
        table.given = std::mem::take(&mut self.table.given);
        self.table = table;
        Ok(())
    }

    pub(crate) fn new(table: Table, images: Option<Images>) -> Self {
        Self { table, images, notes: Vec::new() }
    }

    /// The file or folder that holds the inputs.
    pub fn source(&self) -> &Path {
        match &self.images {
            Some(Images::Array(array)) => &array.source,
            _ => &self.table.source,
        }
    }

    /// Adds the next rows of the same file.
    pub(crate) fn append(&mut self, next: Self) {
        self.table.append(next.table);
        self.notes.extend(next.notes);
        if let (Some(Images::Files(files)), Some(Images::Files(more))) = (&mut self.images, next.images) {
            files.extend(more);
        }
    }

    pub(crate) fn retain(&mut self, keep: &[bool]) {
        self.table.retain(keep);
        self.images.iter_mut().for_each(|images| images.retain(keep));
    }
}

/// The parts that a data set may come in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Training,
    Validation,
    Test,
}

/// A data set that can be read part by part.
pub trait DataSet {
    /// All the rows of a part, if there is such a part. There is always a training part.
    fn read(&self, part: Part, hints: &Hints) -> Result<Option<Data>>;

    fn training(&self, hints: &Hints) -> Result<Data> {
        Ok(self.read(Part::Training, hints)?.expect("a data set has a training part"))
    }

    fn has(&self, part: Part) -> bool;

    /// Whether the user named this part, so that it is an error if it cannot be scored.
    fn insists_on(&self, _part: Part) -> bool {
        false
    }

    /// What can be told of the training part at once.
    fn preview(&self) -> Option<Preview> {
        None
    }
}

/// What the caller knows of a file before it is read.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Names that its header may have.
    pub names: Vec<String>,
    /// Whether `names` are all the columns that a model was trained on.
    pub trained: bool,
    /// Columns whose numbers must keep their spelling.
    pub verbatim: Vec<String>,
    /// What its rows must be taken as, if that is settled.
    pub form: Option<Form>,
    /// Whether the user gives the size or the colour of its images.
    pub has_size: bool,
    /// The categories that a model knows.
    pub categories: Vec<String>,
    /// Whether percentages, durations, classes and merged cells are wanted as stored, as formats up to 4 read them.
    pub legacy: bool,
}

/// The size of a set of labelled images, before they are read. Nothing has checked it.
pub struct Preview {
    pub(crate) rows: usize,
    pub(crate) width: usize,
    pub(crate) geometry: Option<Geometry>,
    pub(crate) classes: usize,
    /// Whether each pixel is a byte.
    pub(crate) bytes: bool,
}

impl Choices {
    /// What they tell a reader of the training part.
    pub(crate) fn hints(&self) -> Hints {
        let names = [&self.targets, &self.ignored, &self.used, &self.categorical, &self.numeric];
        Hints {
            names: names.into_iter().flatten().chain(&self.group).chain(&self.time_order).cloned().collect(),
            form: self.form,
            has_size: self.size.is_some() || self.colour.is_some(),
            ..Hints::default()
        }
    }
}

impl Encoder {
    /// What it tells a reader of new rows.
    pub fn hints(&self) -> Hints {
        let names = if self.header.named { self.header.names.clone() } else { Vec::new() };
        let form = Some(if self.pixels().is_some() { Form::Pictures } else { Form::Table });
        let stored = self.stored_values();
        // As numbers, 3.1 and 3.10 would be one.
        let has_decimals = |values: &[String]| values.iter().any(|value| value.contains('.') && value.ends_with('0'));
        let spelt = stored.iter().filter(|(_, values)| !self.legacy && has_decimals(values));
        Hints {
            trained: true,
            names,
            verbatim: spelt.map(|&(name, _)| name.into()).collect(),
            form,
            has_size: false,
            categories: stored.iter().flat_map(|(_, values)| values.iter().cloned()).collect(),
            legacy: self.legacy,
        }
    }
}

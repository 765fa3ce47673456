//! Data as a reader gives it, and the fitted [`Encoder`] that turns it into a network's inputs.
//!
//! Readers decide nothing about a cell's meaning. A [`Study`] of the training part decides each column's type and use,
//! the [`Encoder`] is fitted to that, and an [`Intake`] applies it to new rows.

mod cells;
mod choices;
mod encoder;
mod pictures;
mod schema;
pub(crate) mod spelling;
pub(crate) mod table;

use std::path::Path;

pub use self::cells::Cells;
pub use self::choices::{Choices, Colour, Form, MissingValues, Size, Task};
pub use self::encoder::{
    Amount, Answers, Bins, Encoder, Feature, Inputs as InputCode, Intake, Outputs, Pixels, Ramps, Scale,
};
pub use self::pictures::{Array, Geometry, Picture, PictureFile, Pictures};
pub(crate) use self::pictures::{FILE_COLUMN, levels_of};
pub(crate) use self::schema::numbers;
pub use self::schema::{Kind, Profile, Reason, Role, Schema, Study};
pub use self::spelling::{DateOrder, Mark};
pub use self::table::{Cell, Column, Table};
use crate::Result;

/// Some rows as they were read: their columns, and a picture each if the format holds pictures.
pub struct Data {
    pub table: Table,
    pub pictures: Option<Pictures>,
    /// What the reader has to tell.
    pub(crate) notes: Vec<String>,
}

impl Data {
    pub(crate) fn new(table: Table, pictures: Option<Pictures>) -> Self {
        Self { table, pictures, notes: Vec::new() }
    }

    /// The file or folder that holds the inputs.
    pub fn source(&self) -> &Path {
        match &self.pictures {
            Some(Pictures::Array(array)) => &array.source,
            _ => &self.table.source,
        }
    }

    /// Adds the next rows of the same file.
    pub(crate) fn append(&mut self, next: Self) {
        self.table.append(next.table);
        self.notes.extend(next.notes);
        if let (Some(Pictures::Files(files)), Some(Pictures::Files(more))) = (&mut self.pictures, next.pictures) {
            files.extend(more);
        }
    }

    fn retain(&mut self, keep: &[bool]) {
        self.table.retain(keep);
        self.pictures.iter_mut().for_each(|pictures| pictures.retain(keep));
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
}

/// The size of a set of labelled pictures, before they are read. Nothing has checked it.
pub struct Preview {
    pub(crate) rows: usize,
    pub(crate) width: usize,
    pub(crate) geometry: Option<Geometry>,
    pub(crate) classes: usize,
    /// Whether each pixel is a byte.
    pub(crate) bytes: bool,
}

//! Rows that a program holds in its own memory.

use std::path::Path;

use rayon::prelude::*;

use super::limits;
use crate::encode::spelling::{date, words};
use crate::encode::table::{CHUNK_ROWS, Chunk, ChunkBuilder, Given};
use crate::encode::{Cell, Cells, Data, DataSet, Form, Hints, Images, Mark, Matrix, Part, Table};
use crate::{Result, memory};

/// What messages call them.
pub const NAME: &str = "data";
const FORMAT: &str = "in memory";
/// A cell of a table takes up to this many, as it is read and as it is encoded.
const CELL_BYTES: usize = 12;

/// The cells of one column of a table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Column<'a> {
    /// NaN is missing.
    Numbers(&'a [f64]),
    /// They are understood as a file's cells are, and an empty one is missing.
    Texts(&'a [&'a str]),
    /// Dates or local times, as seconds since 1970. NaN is missing.
    Dates(&'a [f64]),
    /// The same for times that had a zone, and are now in UTC.
    Instants(&'a [f64]),
    /// Seconds. NaN is missing.
    Durations(&'a [f64]),
}

impl Column<'_> {
    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) | Self::Dates(numbers) | Self::Instants(numbers) | Self::Durations(numbers) => {
                numbers.len()
            }
            Self::Texts(texts) => texts.len(),
        }
    }

    fn chunk(&self, rows: std::ops::Range<usize>, hints: &Hints) -> Chunk {
        let count = rows.len();
        let mut builder = ChunkBuilder::new(rows.len());
        let mut spell = |seconds: &[f64], spell: fn(f64) -> String| {
            let present = (0..).zip(&seconds[rows.clone()]).filter(|(_, seconds)| seconds.is_finite());
            present.for_each(|(row, &seconds)| builder.text(row, &spell(seconds)));
        };
        match self {
            Self::Durations(seconds) if !hints.legacy => spell(seconds, date::spell_time),
            Self::Numbers(numbers) | Self::Durations(numbers) => {
                return Chunk::of_numbers(Cells::compact(numbers[rows].into()));
            }
            Self::Dates(seconds) => spell(seconds, date::spell),
            Self::Instants(seconds) => spell(seconds, date::spell_utc),
            Self::Texts(texts) => {
                for (row, text) in texts[rows].iter().enumerate() {
                    // 3.10 may not be 3.1.
                    if text.ends_with('0') && text.contains('.') && !text.ends_with(".0") && !hints.legacy {
                        builder.text(row, words::trim(text));
                    } else {
                        builder.spelt(row, text, Some(Mark::Point));
                    }
                }
            }
        }
        builder.finish(count)
    }
}

#[derive(Clone)]
pub enum Inputs<'a> {
    Matrix(Matrix<'a>),
    /// With the shape of one.
    Images(Matrix<'a>, Vec<usize>),
    Columns(Vec<Column<'a>>),
}

#[derive(Clone, Default)]
pub enum Targets<'a> {
    #[default]
    Unknown,
    /// The classes' names, and each row's place among them.
    Classes(Vec<String>, &'a [u32]),
    Amounts(Matrix<'a>),
}

/// All its parts have one number of rows, which is not zero.
#[derive(Clone)]
pub struct Slices<'a> {
    pub inputs: Inputs<'a>,
    /// Those of the inputs' columns, if they have any, and those of the targets.
    pub names: Vec<String>,
    pub target_names: Vec<String>,
    pub targets: Targets<'a>,
    pub weights: &'a [f64],
    /// As [`Given::is_part`].
    pub is_part: bool,
}

impl<'a> Slices<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        Self {
            inputs,
            names: Vec::new(),
            target_names: Vec::new(),
            targets: Targets::Unknown,
            weights: &[],
            is_part: false,
        }
    }

    pub fn rows(&self) -> usize {
        match &self.inputs {
            Inputs::Matrix(matrix) | Inputs::Images(matrix, _) => matrix.rows,
            Inputs::Columns(columns) => columns[0].rows(),
        }
    }

    pub fn width(&self) -> usize {
        match &self.inputs {
            Inputs::Matrix(matrix) | Inputs::Images(matrix, _) => matrix.width,
            Inputs::Columns(columns) => columns.len(),
        }
    }

    /// A table of its columns, with no rows.
    pub fn header(&self) -> Table {
        let mut table = match &self.names[..] {
            [] => Table::unnamed(NAME.as_ref(), FORMAT, self.width()),
            names => Table::new(NAME.as_ref(), FORMAT, names.iter().map(String::as_str)),
        };
        table.columns.iter_mut().for_each(|column| column.mark = Some(Mark::Point));
        table
    }

    /// The inputs as images, where they can skip the table.
    fn images(&self, hints: &Hints) -> Result<Option<Images>> {
        let source = Path::new(NAME);
        let may_train = !hints.trained && hints.form != Some(Form::Table);
        let array = match &self.inputs {
            Inputs::Images(matrix, shape) => Some(matrix.as_images(source, shape.clone(), may_train)?),
            Inputs::Columns(_) => None,
            Inputs::Matrix(_) if !self.names.is_empty() => None,
            Inputs::Matrix(matrix) if hints.trained && hints.form == Some(Form::Pictures) => {
                Some(matrix.as_images(source, vec![matrix.width], false)?)
            }
            Inputs::Matrix(matrix) if may_train && hints.names.is_empty() && !hints.has_size => {
                matrix.as_squares(source)?
            }
            Inputs::Matrix(_) => None,
        };
        Ok(array.map(Images::Array))
    }

    fn table(&self, hints: &Hints) -> Result<Table> {
        limits::check_columns(NAME.as_ref(), self.width())?;
        memory::check_table(NAME.as_ref(), self.rows(), self.width(), CELL_BYTES)?;
        let mut table = self.header();
        match &self.inputs {
            Inputs::Matrix(matrix) | Inputs::Images(matrix, _) => matrix.fill(&mut table),
            Inputs::Columns(columns) => table.fill(self.rows(), |rows| {
                let columns = columns.par_iter().with_min_len(CHUNK_ROWS / rows.len());
                columns.map(|column| column.chunk(rows.clone(), hints)).collect()
            }),
        }
        Ok(table)
    }
}

impl DataSet for Slices<'_> {
    fn read(&self, part: Part, hints: &Hints) -> Result<Option<Data>> {
        if !self.has(part) {
            return Ok(None);
        }
        let images = self.images(hints)?;
        let mut table = if images.is_some() {
            Table::without_columns(NAME.as_ref(), FORMAT, self.rows())
        } else {
            self.table(hints)?
        };
        let numbers = self.names.is_empty() && !matches!(self.inputs, Inputs::Columns(_));
        table.given = Given { numbers, weights: self.weights.into(), is_part: self.is_part, ..Given::default() };
        let name = |target: usize| self.target_names.get(target).map_or("target", String::as_str);
        match &self.targets {
            Targets::Unknown => {}
            Targets::Classes(names, places) => {
                table.add_target(name(0), |row| Cell::Text(names[places[row] as usize].as_str().into()));
                table.given.classes = names.clone();
            }
            Targets::Amounts(amounts) => {
                (0..amounts.width)
                    .for_each(|target| table.add_target(name(target), |row| Cell::Number(amounts.get(row, target))));
                table.given.amounts = true;
            }
        }
        let mut data = Data::new(table, images);
        // A row that counts for nothing must not shape the scales either.
        if self.weights.contains(&0.0) {
            data.retain(&Vec::from_iter(self.weights.iter().map(|&weight| weight > 0.0)));
        }
        Ok(Some(data))
    }

    fn has(&self, part: Part) -> bool {
        part == Part::Training
    }
}

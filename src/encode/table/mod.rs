//! Rows and named columns, whatever format they came from.

mod builder;
mod cell;
mod chunk;
mod column;
mod lines;
mod messages;
pub mod names;
mod numbers;
mod values;

use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use self::builder::ChunkBuilder;
pub use self::cell::Cell;
pub use self::chunk::Chunk;
pub use self::column::Column;
pub use self::lines::Lines;
use super::Cells;

/// About how many rows a reader should put in a chunk.
pub const CHUNK_ROWS: usize = 4096;

/// What a format says of its targets.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Defined {
    #[default]
    Nothing,
    Targets(Range<usize>),
    /// The first column holds the names of classes, each just as it is spelt.
    Classes,
}

impl Defined {
    pub fn columns(&self) -> Range<usize> {
        match self {
            Self::Nothing => 0..0,
            Self::Targets(columns) => columns.clone(),
            Self::Classes => 0..1,
        }
    }
}

/// What a program says of its own rows, where a file would leave it to be inferred.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// Whether every input is a number that means just itself: no identifier, date or code.
    pub numbers: bool,
    /// Whether the same holds for the targets.
    pub amounts: bool,
    /// The target's classes, in order. Some may have no row.
    pub classes: Vec<String>,
    /// What each row counts for. Empty if all count the same.
    pub weights: Vec<f64>,
    /// Whether more rows are to come, so that these need not show all that a column can hold.
    pub is_part: bool,
}

impl Given {
    pub fn has_targets(&self) -> bool {
        self.amounts || !self.classes.is_empty()
    }
}

/// Some rows of a file.
#[derive(Clone, Debug)]
pub struct Table {
    pub source: PathBuf,
    /// The format, and what was decided in reading it.
    pub format: String,
    pub columns: Vec<Column>,
    /// Whether the columns' names come from the file.
    pub(crate) named: bool,
    pub(crate) defined: Defined,
    pub(crate) given: Given,
    /// What the file's lines are called.
    pub(crate) line_word: &'static str,
    pub(crate) lines: Lines,
    /// The first row of each chunk.
    starts: Vec<usize>,
}

impl Table {
    /// A table with no rows yet.
    pub(crate) fn new<'a>(source: &Path, format: &str, names: impl Iterator<Item = &'a str>) -> Self {
        let column = |name| Column { name, mark: None, chunks: Vec::new() };
        Self {
            source: source.into(),
            format: format.into(),
            columns: names::distinct(names).into_iter().map(column).collect(),
            named: true,
            defined: Defined::Nothing,
            given: Given::default(),
            line_word: "row",
            lines: Lines::default(),
            starts: Vec::new(),
        }
    }

    /// The rows of some images, to which targets can be added.
    pub(crate) fn without_columns(source: &Path, format: &str, rows: usize) -> Self {
        let mut table = Self::new(source, format, [].into_iter());
        table.push(Vec::new(), &Lines::run(1, rows));
        table
    }

    pub(crate) fn unnamed(source: &Path, format: &str, width: usize) -> Self {
        Self { named: false, ..Self::new(source, format, std::iter::repeat_n("", width)) }
    }

    /// Columns with no names, from values that lie row after row.
    pub(crate) fn of_matrix(source: &Path, format: &str, width: usize, cells: &Cells) -> Self {
        let mut table = Self::unnamed(source, format, width);
        cells.matrix(width).fill(&mut table);
        table
    }

    /// Adds some rows, as a chunk for each column.
    pub(crate) fn push(&mut self, chunks: Vec<Chunk>, lines: &Lines) {
        self.starts.push(self.rows());
        self.lines.append(lines);
        self.columns.iter_mut().zip(chunks).for_each(|(column, chunk)| column.chunks.push(chunk));
    }

    /// Adds so many rows, from a function that gives each column's chunk of some of them.
    pub(crate) fn fill(&mut self, rows: usize, chunks: impl Fn(std::ops::Range<usize>) -> Vec<Chunk>) {
        for start in (0..rows).step_by(CHUNK_ROWS) {
            let rows = start..rows.min(start + CHUNK_ROWS);
            self.push(chunks(rows.clone()), &Lines::run(start as u64 + 1, rows.len()));
        }
    }

    pub(crate) fn append(&mut self, next: Self) {
        let rows = self.rows();
        self.starts.extend(next.starts.iter().map(|start| rows + start));
        self.lines.append(&next.lines);
        self.columns.iter_mut().zip(next.columns).for_each(|(column, next)| column.chunks.extend(next.chunks));
    }

    /// Adds a column of targets, which has as many rows.
    pub(crate) fn add_target<'a>(&mut self, name: &str, cell: impl Fn(usize) -> Cell<'a>) {
        let chunks = self.chunk_rows().into_iter().map(|rows| Chunk::of_cells(rows.map(&cell))).collect();
        // Only the target gives way to a column that has its name.
        let is_taken = |name: &String| self.names().any(|other| other == name);
        let mut spellings = std::iter::once(name.into()).chain((2..).map(|suffix| format!("{name}_{suffix}")));
        let name = spellings.find(|name| !is_taken(name)).unwrap_or_default();
        let first = if let Defined::Targets(targets) = &self.defined { targets.start } else { self.columns.len() };
        self.columns.push(Column { name, mark: None, chunks });
        self.defined = Defined::Targets(first..self.columns.len());
    }

    pub fn rows(&self) -> usize {
        self.lines.rows()
    }

    /// The rows of each chunk.
    pub(crate) fn chunk_rows(&self) -> Vec<Range<usize>> {
        let ends = self.starts.iter().copied().skip(1).chain([self.rows()]);
        self.starts.iter().zip(ends).map(|(&start, end)| start..end).collect()
    }

    /// Cuts values that lie row after row into the part of each chunk.
    pub(crate) fn cut<'a, T>(&self, mut values: &'a mut [T], width: usize) -> Vec<&'a mut [T]> {
        self.chunk_rows().iter().filter_map(|rows| values.split_off_mut(..rows.len() * width)).collect()
    }

    pub fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        let chunk = self.starts.partition_point(|&start| start <= row) - 1;
        self.columns[column].chunks[chunk].cell(row - self.starts[chunk])
    }

    pub(crate) fn retain(&mut self, keep: &[bool]) {
        let ranges = self.chunk_rows();
        let thinned: Vec<_> =
            ranges.iter().enumerate().filter(|(_, rows)| keep[(*rows).clone()].contains(&false)).collect();
        let thin = |column: &mut Column| {
            thinned.iter().for_each(|&(chunk, rows)| column.chunks[chunk].retain(&keep[rows.clone()]))
        };
        self.columns.par_iter_mut().for_each(thin);
        let mut lines = Lines::default();
        for (start, rows) in self.starts.iter_mut().zip(ranges) {
            *start = lines.rows();
            rows.filter(|&row| keep[row]).for_each(|row| lines.push(self.lines.of(row)));
        }
        self.lines = lines;
        let mut kept = keep.iter();
        self.given.weights.retain(|_| kept.next() == Some(&true));
    }

    /// Whether the last column has neither a name nor a value, as where each line ends with a separator.
    pub(crate) fn ends_in_nothing(&self) -> bool {
        self.columns.last().is_some_and(|last| !self.has_name(self.columns.len() - 1) && last.is_blank())
    }

    /// What separators at the end of each line make is not the last column.
    pub(crate) fn drop_empty_ends(&mut self) {
        while self.columns.len() > 1 && self.ends_in_nothing() {
            self.columns.pop();
        }
    }

    pub(crate) fn has_name(&self, column: usize) -> bool {
        self.columns[column].name != format!("column {}", column + 1)
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }
}

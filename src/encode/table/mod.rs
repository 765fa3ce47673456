//! Rows and named columns, whatever format they came from.

mod chunk;
mod lines;
pub mod names;

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Zeroable;
use rayon::prelude::*;

pub use self::chunk::{Cell, Chunk, ChunkBuilder};
pub use self::lines::Lines;
use super::{Cells, Mark};
use crate::wording::{listed, quoted};
use crate::{Error, Result};

/// About how many rows a reader should put in a chunk.
pub const CHUNK_ROWS: usize = 4096;

/// A column's cells. All columns of a table are cut into chunks at the same rows.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// Its decimal mark, if the reader could tell.
    pub(crate) mark: Option<Mark>,
    pub(crate) chunks: Vec<Chunk>,
}

impl Column {
    pub(crate) fn rows(&self) -> usize {
        self.chunks.iter().map(Chunk::rows).sum()
    }

    /// A value for each cell, on all cores. `read` appends those of a chunk, and `keep` turns each into the result.
    pub(crate) fn map<T: Zeroable + Send>(
        &self,
        read: impl Fn(&Chunk, &mut Vec<f64>) + Sync,
        keep: impl Fn(f64) -> T + Sync,
    ) -> Vec<T> {
        let mut all = bytemuck::zeroed_vec(self.rows());
        let mut rest = &mut all[..];
        let parts: Vec<&mut [T]> = self.chunks.iter().filter_map(|chunk| rest.split_off_mut(..chunk.rows())).collect();
        parts.into_par_iter().zip(&self.chunks).with_min_len(8).for_each_init(Vec::new, |values, (part, chunk)| {
            values.clear();
            read(chunk, values);
            part.iter_mut().zip(&*values).for_each(|(to, &value)| *to = keep(value));
        });
        all
    }

    /// The different texts of each chunk.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.chunks.iter().flat_map(Chunk::texts)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.chunks.iter().flat_map(|chunk| (0..chunk.rows()).map(|row| chunk.cell(row)))
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.cells().all(|cell| cell == Cell::Blank)
    }

    pub(crate) fn is_bytes(&self) -> bool {
        self.chunks.iter().all(|chunk| chunk.bytes().is_some())
    }
}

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
            line_word: "row",
            lines: Lines::default(),
            starts: Vec::new(),
        }
    }

    pub(crate) fn unnamed(source: &Path, format: &str, width: usize) -> Self {
        Self { named: false, ..Self::new(source, format, std::iter::repeat_n("", width)) }
    }

    /// Columns with no names, from values that lie row after row.
    pub(crate) fn of_matrix(source: &Path, format: &str, width: usize, cells: &Cells) -> Self {
        let mut table = Self::unnamed(source, format, width);
        let rows = cells.count() / width;
        for start in (0..rows).step_by(CHUNK_ROWS) {
            let end = rows.min(start + CHUNK_ROWS);
            let chunk = |column| match cells.pick((start..end).map(|row| row * width + column)) {
                Cells::Numbers(numbers) => Chunk::of_numbers(Cells::compact(numbers)),
                bytes => Chunk::of_numbers(bytes),
            };
            table.push((0..width).into_par_iter().map(chunk).collect(), &Lines::run(start as u64 + 1, end - start));
        }
        table
    }

    /// Adds some rows, as a chunk for each column.
    pub(crate) fn push(&mut self, chunks: Vec<Chunk>, lines: &Lines) {
        self.starts.push(self.rows());
        self.lines.append(lines);
        self.columns.iter_mut().zip(chunks).for_each(|(column, chunk)| column.chunks.push(chunk));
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
        let first = if let Defined::Targets(targets) = &self.defined { targets.start } else { self.columns.len() };
        self.columns.push(Column { name: name.into(), mark: None, chunks });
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
    }

    /// Whether the last column has neither a name nor a value, as where each line ends with a separator.
    pub(crate) fn ends_in_nothing(&self) -> bool {
        self.columns.last().is_some_and(|last| !self.has_name(self.columns.len() - 1) && last.is_blank())
    }

    fn has_name(&self, column: usize) -> bool {
        self.columns[column].name != format!("column {}", column + 1)
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The columns that a flag names.
    pub fn find(&self, flag: &str, wanted: &[String]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for wanted in wanted {
            let columns = names::find_all(self.names(), wanted);
            found.extend(columns.ok_or_else(|| self.misuse(format!("has no column {} for --{flag}", quoted(wanted))))?);
        }
        Ok(found)
    }

    /// An error in how the columns were asked for, which lists them.
    pub(crate) fn misuse(&self, problem: String) -> Error {
        Error::Settings(format!("{}: {problem}\n  {}", self.source.display(), self.describe_columns()))
    }

    pub(crate) fn describe_columns(&self) -> String {
        if self.named {
            return format!("Its columns are {}.", listed(self.names().map(quoted), 40));
        }
        let first = (0..self.columns.len()).map(|column| quoted(&self.cell(column, 0).to_string()));
        let (count, first) = (self.columns.len(), listed(first, 16));
        format!("It has no header, so its columns are first, last or 1 to {count}. The first row is {first}.")
    }

    /// Such as `lines 3, 8 and 21`.
    pub(crate) fn places(&self, rows: impl ExactSizeIterator<Item = usize>) -> String {
        let plural = if rows.len() == 1 { "" } else { "s" };
        format!("{}{plural} {}", self.line_word, listed(rows.map(|row| self.lines.of(row).to_string()), 5))
    }

    /// The file and a column, to start a message with.
    pub(crate) fn mention(&self, column: usize) -> String {
        format!("{}, {}", self.source.display(), self.column_place(column))
    }

    fn column_place(&self, column: usize) -> String {
        let name = &self.columns[column].name;
        if self.has_name(column) { format!("column {}", quoted(name)) } else { name.clone() }
    }

    /// A column as it is written after a flag.
    pub(crate) fn argument(&self, column: usize) -> String {
        let name = &self.columns[column].name;
        let simple =
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if simple { name.clone() } else { (column + 1).to_string() }
    }

    /// An error in a column, or in one of its cells.
    pub(crate) fn fault(
        &self,
        column: usize,
        row: Option<usize>,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Error {
        let line = row.map(|row| self.places([row].into_iter()) + ", ").unwrap_or_default();
        Error::at(&self.source, &(line + &self.column_place(column)), problem, remedy)
    }
}

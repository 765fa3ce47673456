//! A row as it stands in the file, before it is known to be a title, a header or data.

use std::collections::BTreeMap;

use crate::encode::Cell;
use crate::encode::spelling::{self, words};

/// A row that is not empty.
#[derive(Debug)]
pub struct Row<'a> {
    pub line: u64,
    pub cells: Vec<Cell<'a>>,
}

impl Row<'_> {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| **cell != Cell::Blank).count()
    }

    /// How many cells it has up to the last that is filled.
    pub fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| *cell != Cell::Blank).map_or(0, |last| last + 1)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter_map(Cell::text)
    }

    /// A colour such as `#fff` and a column called `#` are no comments.
    pub fn is_comment(&self) -> bool {
        self.cells[0].text().is_some_and(|text| text.starts_with("# ") || (starts_comment(text) && self.filled() == 1))
    }

    /// Whether it is one text in the first cell, as a title or a footnote is.
    pub fn is_caption(&self) -> bool {
        self.reach() == 1 && self.texts().any(|text| !spelling::is_value(text) && !words::is_no_value(text))
    }
}

pub fn starts_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("```")
}

/// The commonest number of cells, and the largest of equals.
pub fn usual_width(rows: &[Row]) -> usize {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    rows.iter().filter(|row| !row.is_comment()).for_each(|row| *counts.entry(row.width()).or_default() += 1);
    // A title and footnotes may outnumber the rows of a short table.
    let weight = |&(width, rows): &(usize, usize)| if width == 1 { rows } else { 3 * rows };
    counts.into_iter().max_by_key(weight).map_or(1, |(width, _)| width)
}

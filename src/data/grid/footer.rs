//! Finds the totals and footnotes below a table.

use super::{Layout, Row};
use crate::encode::spelling::{self, number, words};
use crate::encode::{Cell, Mark, Table};

pub const MOST_ROWS: usize = 10;
const TOTALS: [&str; 9] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "итого"];
/// A word that none of so many rows above have is not one of their column's categories.
const LOOK_BACK: usize = 10_000;
/// A sum of fewer numbers may come about by chance.
const FEWEST_TERMS: usize = 4;

/// The last rows of a table that are no data.
pub struct Footer {
    /// The first of them.
    pub start: usize,
    /// The lines of those that are not empty.
    pub lines: Vec<u64>,
}

impl Footer {
    pub fn none(rows: usize) -> Self {
        Self { start: rows, lines: Vec::new() }
    }
}

/// `short` is the first line with too few cells, and `last_written` the last with anything in a cell, be it quotes.
pub fn find(table: &Table, layout: &Layout, short: Option<u64>, last_written: u64) -> Footer {
    let mut footer = Footer::none(table.rows());
    while let row @ 1.. = footer.start.saturating_sub(1) {
        if !is_empty(table, row) || table.lines.of(row) == last_written {
            if footer.lines.len() == MOST_ROWS || !is_footer(table, layout, row, short) {
                break;
            }
            footer.lines.push(table.lines.of(row));
        }
        footer.start = row;
    }
    footer
}

fn is_empty(table: &Table, row: usize) -> bool {
    (0..table.columns.len()).all(|column| table.cell(column, row) == Cell::Blank)
}

fn is_footer(table: &Table, layout: &Layout, place: usize, short: Option<u64>) -> bool {
    let columns = 0..table.columns.len();
    let row =
        Row { line: table.lines.of(place), cells: columns.clone().map(|column| table.cell(column, place)).collect() };
    let mut filled = columns.filter(|&column| row.cells[column] != Cell::Blank);
    let Some(first) = filled.next() else { return false };
    let is_sum = |column| is_sum(table, column, place);
    let Some(text) = row.cells[first].text().filter(|_| value(table, first, place).is_none()) else {
        return row.width() > 1 && is_sum(first) && filled.all(is_sum);
    };
    let above = || (place.saturating_sub(LOOK_BACK)..place).map(|above| table.cell(first, above));
    let is_new = above().all(|cell| cell != row.cells[first])
        && !layout.categories.iter().any(|own| words::fold(own) == words::fold(text));
    let says_total = TOTALS.contains(&words::fold(text).trim_end_matches(':'));
    let is_sentence =
        text.split(' ').count() > 3 && (row.line > table.lines.of(place - 1) + 1 || is_empty(table, place - 1));
    let is_note = row.width() > 1
        && row.is_caption()
        && (short.is_some_and(|line| line <= row.line) || is_sentence || text.contains(": "));
    // Among names, Total may be one. A row that wants an answer gets it, unless a sum shows what it is.
    let may_be_a_name =
        above().any(|cell| cell.text().is_some_and(|text| !spelling::is_value(text) && !words::is_no_value(text)));
    let is_unlike = (row.filled() < row.width() || place >= LOOK_BACK) && !(layout.is_answered && may_be_a_name);
    is_new && (is_note || (says_total && (is_unlike || filled.any(is_sum))))
}

/// Whether a cell is the sum of those above it, to the rounding of a spreadsheet.
fn is_sum(table: &Table, column: usize, row: usize) -> bool {
    let Some(total) = value(table, column, row).filter(|_| row < LOOK_BACK) else { return false };
    let terms: Vec<f64> =
        (0..row).filter_map(|above| value(table, column, above)).filter(|&term| term != 0.0).collect();
    terms.len() >= FEWEST_TERMS
        && !terms.contains(&total)
        && (terms.iter().sum::<f64>() - total).abs() < 1e-4 * total.abs()
}

fn value(table: &Table, column: usize, row: usize) -> Option<f64> {
    match table.cell(column, row) {
        Cell::Number(number) => Some(number),
        cell => Some(number::amount(cell.text()?, table.columns[column].mark.unwrap_or(Mark::Point))?.value),
    }
}

//! Finds the totals and footnotes below a table.

use super::Row;
use crate::encode::spelling::{number, words};
use crate::encode::{Cell, Mark, Table};

pub const MOST_ROWS: usize = 10;
const TOTALS: [&str; 9] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "итого"];
/// A word that none of so many rows above have is not one of their column's categories.
const LOOK_BACK: usize = 10_000;
/// A sum of fewer numbers may come about by chance.
const FEWEST_TERMS: usize = 4;

/// How many of the last rows are no data. `short` is the first line with too few cells.
pub fn count(table: &Table, short: Option<u64>) -> usize {
    (1..table.rows()).rev().take(MOST_ROWS).take_while(|&row| is_footer(table, row, short)).count()
}

fn is_footer(table: &Table, place: usize, short: Option<u64>) -> bool {
    let columns = 0..table.columns.len();
    let row =
        Row { line: table.lines.of(place), cells: columns.clone().map(|column| table.cell(column, place)).collect() };
    let mut filled = columns.filter(|&column| row.cells[column] != Cell::Blank);
    let Some(first) = filled.next() else { return false };
    let is_sum = |column| is_sum(table, column, place);
    let Some(text) = row.cells[first].text().filter(|_| value(table, first, place).is_none()) else {
        return is_sum(first) && filled.all(is_sum);
    };
    let is_new = (place.saturating_sub(LOOK_BACK)..place).all(|above| table.cell(first, above) != row.cells[first]);
    let says_total = TOTALS.contains(&words::fold(text).trim_end_matches(':'));
    let is_sentence = text.split(' ').count() > 3 && row.line > table.lines.of(place - 1) + 1;
    let is_note = row.width() > 1
        && row.is_caption()
        && (short.is_some_and(|line| line <= row.line) || is_sentence || text.contains(": "));
    is_new && (is_note || (says_total && (row.filled() < row.width() || place >= LOOK_BACK || filled.any(is_sum))))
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

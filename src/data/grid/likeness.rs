//! Tells a header from a row of data, by how unlike it is to the rows below.

use std::collections::BTreeSet;

use super::Row;
use crate::encode::spelling::plain::plain;
use crate::encode::spelling::{date, number, words};
use crate::encode::{Cell, Mark};

/// How many rows below a row, and how many of its cells, are looked at.
pub const BODY_ROWS: usize = 40;
const COLUMNS: usize = 256;
/// A column holds values of one form if this share of its cells do.
const MOSTLY: f64 = 0.8;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Number,
    WithUnit,
    Date,
    Boolean,
    Word,
}

impl Form {
    /// `None` for a missing value.
    fn of(cell: &Cell) -> Option<Self> {
        let Cell::Text(text) = cell else { return (*cell != Cell::Blank).then_some(Self::Number) };
        Some(match number::amount(text, Mark::Point) {
            Some(amount) if amount.unit.starts_with(char::is_alphabetic) => Self::WithUnit,
            Some(_) => Self::Number,
            None if words::is_no_value(text) => return None,
            None if date::is_date(text) || date::time(text).is_some() => Self::Date,
            None if words::boolean(text).is_some() => Self::Boolean,
            None => Self::Word,
        })
    }
}

/// How many of a row's cells are unlike the values below them, and how many are like what is there.
fn votes(row: &Row, body: &[Row]) -> (usize, usize) {
    let (mut unlike, mut like) = (0, 0);
    for (column, cell) in row.cells.iter().enumerate().take(COLUMNS) {
        let Some(own) = Form::of(cell) else { continue };
        let below = || body.iter().take(BODY_ROWS).filter_map(|row| row.cells.get(column));
        let forms: Vec<Form> = below().filter_map(Form::of).collect();
        let count = |form: Form| forms.iter().filter(|&&other| other == form).count() as f64;
        let usual =
            forms.iter().copied().find(|&form| form != Form::Word && count(form) >= MOSTLY * forms.len() as f64);
        if own != Form::Number && usual.is_some_and(|usual| usual != own) {
            unlike += 1;
        } else if own != Form::Word || below().any(|other| other == cell) {
            like += 1;
        }
    }
    (unlike, like)
}

/// `None` where all is words, and nothing tells.
pub fn is_header(row: &Row, body: &[Row]) -> Option<bool> {
    let (unlike, like) = votes(row, body);
    let numbers = |row: &Row| -> Vec<f64> {
        row.cells.iter().take(COLUMNS).filter_map(|cell| cell.to_string().parse().ok()).collect()
    };
    let own = numbers(row);
    let next = body.first().map_or_default(numbers);
    let is_numbered = own.len() == like && !next.is_empty() && are_names(&own, &next, unlike > 0);
    (unlike + like > 0).then_some(unlike > like || is_numbered)
}

/// Whether a row's numbers name its columns, as years, wavelengths and pandas's count from 0 do.
fn are_names(own: &[f64], next: &[f64], beside_names: bool) -> bool {
    let rises = |numbers: &[f64]| numbers.len() > 2 && numbers.is_sorted_by(|a, b| a < b);
    let counts = |numbers: &[f64]| numbers.len() > 1 && numbers.is_sorted_by(|a, b| a + 1.0 == *b);
    let is_year = |number: &f64| number.fract() == 0.0 && (1800.0..2200.0).contains(number);
    let are_years = rises(own) && own.iter().all(is_year) && !next.iter().any(is_year);
    let is_scale = beside_names && rises(own) && (!rises(next) || counts(own));
    let is_telling = beside_names || own.len() > 3 || next.iter().any(|number| number.fract() != 0.0);
    are_years || is_scale || (counts(own) && own[0] == 0.0 && !counts(next) && is_telling)
}

/// Whether a row below the header has only words where the data has values.
pub fn holds_units(row: &Row, body: &[Row]) -> bool {
    // A unit may be "-", and Markdown has a rule there.
    let is_rule = |text: &str| text.chars().all(|letter| "-:".contains(letter));
    let forms: Vec<Form> = row.cells.iter().filter_map(Form::of).collect();
    if forms.iter().any(|&form| form != Form::Word) || row.texts().any(|text| text.starts_with(['<', '>'])) {
        return false;
    }
    // A name beside a stray word or two is a row of data.
    let (unlike, like) = votes(row, body);
    row.texts().all(is_rule) || (like == 0 && unlike > 0 && (unlike == forms.len() || unlike > 2))
}

/// Whether a column has few values, and decimals. In a target any will do, since the rows may be sorted by it.
pub fn may_hold_versions(body: &[Row], column: usize, is_target: bool) -> bool {
    let texts: BTreeSet<&str> = body.iter().filter_map(|row| row.cells.get(column)?.text()).collect();
    let has_decimals = |text: &&str| plain(text, Some(Mark::Point)).is_some_and(|own| own.fract() != 0.0);
    4 * texts.len() <= body.len() && (is_target || texts.iter().any(has_decimals))
}

/// Whether a column has more words than a column of numbers may have strays.
pub fn has_words(body: &[Row], column: usize) -> bool {
    let texts = body
        .iter()
        .filter_map(|row| row.cells.get(column))
        .filter(|cell| cell.text().is_some_and(|text| plain(text, None).is_none()));
    10 * texts.filter(|cell| Form::of(cell) == Some(Form::Word)).count() > body.len()
}

//! Finds where a table starts among the first rows of a file, and whether it has a header.

use foldhash::HashSet;

use super::{Row, usual_width};
use crate::data::options::Request;
use crate::encode::spelling::{date, number, words};
use crate::encode::{Cell, Mark};

/// How many rows below a row show what its columns hold.
const BODY_ROWS: usize = 40;
/// A column holds values of one form if this share of its cells do.
const MOSTLY: f64 = 0.8;

/// Places in the list of rows.
#[derive(Debug, PartialEq)]
pub struct Start {
    pub header: Option<usize>,
    /// The first row of data.
    pub body: usize,
}

pub fn find(rows: &[Row], request: Request) -> Start {
    let (options, hints) = (request.options, request.hints);
    let width = usual_width(&rows[rows.len().saturating_sub(BODY_ROWS)..]);
    let is_full =
        |row: &Row| (row.reach()..=row.cells.len()).contains(&width) && 2 * row.filled() > width && !row.is_comment();
    // Where most cells are blank, no row is full.
    let full =
        rows.iter().position(is_full).or_else(|| rows.iter().position(|row| row.cells.len() == width)).unwrap_or(0);
    let verdict = |place: usize| is_header(&rows[place], &rows[place + 1..]);
    let header = match options.header {
        Some(false) => None,
        Some(true) if options.skip.is_some() => Some(0),
        _ => by_names(rows, &hints.names, verdict).or_else(|| {
            // Among nothing but words, a model's own names would have been found.
            let in_doubt = options.header == Some(true) || !hints.trained;
            // A header may have blank names, or too few, or stand behind a `#`.
            let above = (0..full).rev().take_while(|&place| rows[place].cells.len() == width || place + 1 == full);
            let names_columns = |&place: &usize| {
                (rows[place].filled() > 1 || rows[place].cells[0] == Cell::Blank) && verdict(place) == Some(true)
            };
            let first_is = verdict(full).unwrap_or(in_doubt);
            above
                .filter(|_| !first_is)
                .find(|place| names_columns(place) && is_as_wide(&rows[*place], width))
                .or((first_is || options.header == Some(true)).then_some(full))
        }),
    };
    let body = match header {
        // A second row of words above numbers holds units or descriptions.
        Some(header) => {
            header
                + 1
                + usize::from(
                    header + 2 < rows.len()
                        && options.skip.is_none()
                        && holds_units(&rows[header + 1], &rows[header + 2..]),
                )
        }
        None if options.skip.is_some() => 0,
        None => (0..full)
            .take_while(|&place| {
                rows[place].is_comment()
                    || rows[place].is_caption() && (rows[place].cells.len() != width || verdict(place) == Some(true))
            })
            .count(),
    };
    Start { header, body }
}

/// A comment is a header only if it has a name for each column.
fn is_as_wide(row: &Row, width: usize) -> bool {
    !row.is_comment()
        || row.cells.len() == width + usize::from(row.cells[0].text() == Some("#") && row.cells.len() > width)
}

/// The row that has the most of some expected names.
fn by_names(rows: &[Row], names: &[String], verdict: impl Fn(usize) -> Option<bool>) -> Option<usize> {
    let keys: HashSet<String> = names.iter().map(|name| words::name_key(name)).collect();
    // A number may as well be data, unless all the names are there.
    let matches = |row: &Row| {
        let found: HashSet<String> =
            row.cells.iter().map(|cell| words::name_key(&cell.to_string())).filter(|key| keys.contains(key)).collect();
        let words = found
            .iter()
            .filter(|key| key.parse::<f64>().is_err() && !["first", "last"].contains(&key.as_str()))
            .count();
        if found.len() > 2 && found.len() + 1 >= keys.len() && row.is_in_order(names) { found.len() } else { words }
    };
    let candidates = rows.iter().enumerate().filter(|(place, row)| {
        !keys.is_empty() && (*place == 0 || row.cells.iter().take(64).any(|cell| Form::of(cell) == Some(Form::Word)))
    });
    let scored = candidates
        .map(|(place, row)| (matches(row), row.filled(), std::cmp::Reverse(place)))
        .filter(|&(count, ..)| count > 0);
    let (count, filled, std::cmp::Reverse(place)) = scored.max()?;
    // A title may be the target's name, and a cell of data may be too.
    let is_plausible = count > 1
        || (verdict(place) != Some(false) || place == 0)
            && (filled > 1 || rows[place].cells.len() >= usual_width(rows));
    is_plausible.then_some(place)
}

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
    for (column, cell) in row.cells.iter().enumerate().take(256) {
        let Some(own) = Form::of(cell) else { continue };
        let below = || body.iter().take(BODY_ROWS).filter_map(|row| row.cells.get(column));
        let forms: Vec<Form> = below().filter_map(Form::of).collect();
        let is_usual =
            |form: &Form| forms.iter().filter(|other| *other == form).count() as f64 >= MOSTLY * forms.len() as f64;
        let usual = forms.iter().copied().find(is_usual).filter(|&form| form != Form::Word);
        if own != Form::Number && usual.is_some_and(|usual| usual != own) {
            unlike += 1;
        } else if own != Form::Word || below().any(|other| other == cell) {
            like += 1;
        }
    }
    (unlike, like)
}

/// `None` where all is words, and nothing tells.
fn is_header(row: &Row, body: &[Row]) -> Option<bool> {
    let (unlike, like) = votes(row, body);
    let numbers = |row: &Row| row.cells.iter().filter_map(|cell| cell.to_string().parse().ok()).collect::<Vec<f64>>();
    let (own, next) = (numbers(row), body.first().map(numbers).unwrap_or_default());
    let rises = |numbers: &[f64]| numbers.len() > 1 && numbers.is_sorted_by(|a, b| a < b);
    let counts = |numbers: &[f64]| numbers.len() > 1 && numbers.is_sorted_by(|a, b| a + 1.0 == *b);
    let are_years = |numbers: &[f64]| {
        numbers.iter().filter(|&&number| number.fract() == 0.0 && (1800.0..2200.0).contains(&number)).count()
    };
    // Columns are often named by years, by wavelengths, or by pandas from 0 on.
    let numbered = own.len() == like
        && !next.is_empty()
        && ((unlike > 0 && own.len() > 2 && rises(&own) && (!rises(&next) || counts(&own)))
            || (rises(&own) && are_years(&own) == own.len() && own.len() > 2 && are_years(&next) == 0)
            || (counts(&own)
                && !counts(&next)
                && (own[0] == 0.0 || own[0] > 1800.0)
                && (unlike > 0 || own.len() > 3 || next.iter().any(|x| x.fract() != 0.0))));
    (unlike + like > 0).then_some(unlike > like || numbered)
}

fn holds_units(row: &Row, body: &[Row]) -> bool {
    let (unlike, like) = votes(row, body);
    let has_value = row.cells.iter().filter_map(Form::of).any(|form| form != Form::Word);
    // Units of "-" alone look like missing values.
    let only_dashes =
        row.cells.iter().all(|cell| matches!(cell.text(), Some("-") | None) && !matches!(cell, Cell::Number(_)));
    (unlike > 0 && like == 0 && !has_value) || only_dashes
}

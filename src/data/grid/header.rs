//! Finds where a table starts among the first rows of a file, and what its columns are called.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::likeness::{BODY_ROWS, holds_units, is_header};
use super::{Medium, Row, usual_width};
use crate::data::Separator;
use crate::data::options::Request;
use crate::encode::Cell;
use crate::encode::spelling::{self, words};

const FEW_ROWS: usize = 10;

/// The places of the header, if there is one, and of the first row of data.
pub fn find(rows: &[Row], Request { options, hints, .. }: Request) -> (Option<usize>, usize) {
    let head = Head::new(rows);
    let header = match (options.header, options.skip) {
        _ if rows.is_empty() => None,
        (Some(false), _) => None,
        (Some(true), Some(_)) => Some(0),
        (Some(true), None) => head.by_names(&hints.names).or_else(|| head.by_looks(true)).or(Some(head.full)),
        // Among nothing but words, a model's own names would have been found, and in a few rows no word need recur.
        (None, _) => head
            .by_names(&hints.names)
            .or_else(|| head.by_looks(!hints.trained || (hints.names.is_empty() && rows.len() > FEW_ROWS))),
    };
    let has_units =
        |row: usize| options.header.is_none() && row + 1 < rows.len() && holds_units(&rows[row], &rows[row + 1..]);
    let body = match header {
        Some(header) => header + 1 + usize::from(has_units(header + 1)),
        None if options.skip.is_some() => 0,
        None => (0..head.full).take_while(|&row| head.is_title(row)).count(),
    };
    (header, body)
}

struct Head<'a> {
    rows: &'a [Row<'a>],
    width: usize,
    /// The first row that is as wide as the table, and mostly filled.
    full: usize,
}

impl<'a> Head<'a> {
    fn new(rows: &'a [Row<'a>]) -> Self {
        let width = usual_width(&rows[rows.len().saturating_sub(BODY_ROWS)..]);
        let fits = |row: &Row| (row.reach()..=row.width()).contains(&width) && !row.is_comment();
        let full = rows.iter().position(|row| fits(row) && 2 * row.filled() > width);
        Self { rows, width, full: full.or_else(|| rows.iter().position(fits)).unwrap_or(0) }
    }

    fn is_header(&self, row: usize) -> Option<bool> {
        is_header(&self.rows[row], &self.rows[row + 1..])
    }

    fn is_title(&self, place: usize) -> bool {
        let row = &self.rows[place];
        row.is_comment() || (row.is_caption() && (row.width() != self.width || self.is_header(place) == Some(true)))
    }

    /// The row that has the most of some expected names.
    fn by_names(&self, names: &[String]) -> Option<usize> {
        let keys: HashSet<String> = names.iter().map(|name| words::name_key(name)).collect();
        let is_word = |key: &str| !spelling::is_value(key) && !["first", "last"].contains(&key);
        let count = |row: &Row| {
            let own = row.texts().filter(|text| is_word(text)).map(words::name_key);
            own.filter(|key| is_word(key) && keys.contains(key)).collect::<HashSet<_>>().len()
        };
        let rank = |(place, row): (usize, &Row)| (count(row), row.filled(), Reverse(place));
        let (count, filled, Reverse(place)) =
            self.rows.iter().enumerate().filter(|_| !keys.is_empty()).map(rank).max()?;
        // A title may be the target's name, and a cell of data may be too.
        let is_no_title = filled > 1 || self.rows[place].width() >= self.width;
        let is_no_data = place == 0 || self.is_header(place) != Some(false);
        // Numbers may as well be data, unless they are the very names.
        let repeats_them = || {
            let mut names = names.iter();
            self.rows[self.full].width() > 2
                && self.rows[self.full].cells.iter().all(|cell| names.any(|name| *name == cell.to_string()))
        };
        (count > 1 || (count == 1 && is_no_title && is_no_data))
            .then_some(place)
            .or_else(|| repeats_them().then_some(self.full))
    }

    /// The first full row if it looks like a header, or if nothing tells and `in_doubt` says so; or else one above it.
    fn by_looks(&self, in_doubt: bool) -> Option<usize> {
        if self.is_header(self.full).unwrap_or(in_doubt) {
            return Some(self.full);
        }
        // A header may have blank names, or too few, or stand in a comment.
        let names_columns = |&place: &usize| {
            let row = &self.rows[place];
            let comment_fits =
                row.width() == self.width || (row.width() == self.width + 1 && row.cells[0].text() == Some("#"));
            (row.reach() > 1) && (!row.is_comment() || comment_fits) && self.is_header(place) == Some(true)
        };
        let above =
            (0..self.full).rev().take_while(|&place| place + 1 == self.full || self.rows[place].width() == self.width);
        above.into_iter().find(names_columns)
    }
}

/// A name for each column of the `body`.
pub fn column_names(header: &Row, body: &[Row], medium: Medium) -> Vec<String> {
    let width = usual_width(body);
    let mut names = header.cells.iter().map(Cell::to_string).collect::<Vec<_>>();
    // NumPy writes a header as a comment.
    if names[0] == "#" && names.len() == width + 1 {
        names.remove(0);
    }
    while names.len() > width && names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    // R gives no name to its column of row names, unless it writes commas. There, the extra cell is a decimal comma's.
    let row_names: HashSet<&str> =
        body.iter().filter_map(|row| row.cells[0].text()).filter(|text| !text.contains('.')).collect();
    let lacks_one = names.len() > 1 && names.len() + 1 == width && body.iter().any(|row| row.reach() == width);
    if lacks_one && row_names.len() == body.len() && medium != Medium::Text(Separator::Byte(b',')) {
        names.insert(0, String::new());
    }
    names
}

//! Makes a table of rows as people lay them out, in text or on a sheet: under a title, above a total, with gaps.

mod block;
mod header;
mod tile;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::block::{Block, BlockBuilder};
use self::header::Start;
pub use self::tile::Tile;
use super::options::Request;
use crate::encode::spelling::number::MarkVotes;
use crate::encode::spelling::{self, words};
use crate::encode::table::names;
use crate::encode::{Cell, Data, Mark, Table};
use crate::wording::{count, listed};
use crate::{Error, Result};

/// How many rows that are not empty show a file's layout.
pub const HEAD_ROWS: usize = 150;
const MOST_FOOTER_ROWS: usize = 10;
const TOTALS: [&str; 12] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "average",
    "summe",
    "gesamt",
    "totaal",
    "totale",
    "итого",
    "合计",
    "合計",
];

/// A row that is not empty.
#[derive(Debug)]
pub struct Row<'a> {
    pub line: u64,
    pub cells: Vec<Cell<'a>>,
}

impl Row<'_> {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| **cell != Cell::Blank).count()
    }

    /// How many cells it has up to the last that is filled.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| *cell != Cell::Blank).map_or(0, |last| last + 1)
    }

    /// A colour such as `#fff` and a column called `#` are no comments.
    fn is_comment(&self) -> bool {
        self.cells[0].text().is_some_and(|text| text.starts_with("# ") || (starts_comment(text) && self.filled() == 1))
    }

    /// Whether it is one text in the first cell, as a title or a footnote is.
    fn is_caption(&self) -> bool {
        self.reach() == 1
            && self.cells[0].text().is_some_and(|text| !spelling::is_value(text) && !words::is_no_value(text))
    }

    /// Whether those of its cells that are among some names are in their order.
    fn is_in_order(&self, names: &[String]) -> bool {
        let mut names = names.iter();
        2 * self.cells.iter().take_while(|cell| names.any(|name| *name == cell.to_string())).count() > self.cells.len()
    }
}

fn starts_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("```")
}

/// The commonest number of cells, and the largest of equals.
pub fn usual_width(rows: &[Row]) -> usize {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    rows.iter().filter(|row| !row.is_comment()).for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    // A title and footnotes may outnumber the rows of a short table.
    let weight = |&(width, rows): &(usize, usize)| if width == 1 { rows } else { 3 * rows };
    counts.into_iter().max_by_key(weight).map_or(1, |(width, _)| width)
}

/// How a column's texts are read.
#[derive(Clone, Copy)]
struct Spelling {
    mark: Option<Mark>,
    verbatim: bool,
}

/// What the first rows of a file say about all of it.
pub struct Layout {
    /// The columns, with no rows.
    table: Table,
    spellings: Vec<Spelling>,
    /// The header's cells, if there is one.
    header: Vec<Cell<'static>>,
    first_line: u64,
    /// Whether a row may end early, as on a sheet.
    pads: bool,
    /// The lines above the data that are neither header nor empty.
    preamble: Vec<u64>,
}

impl Layout {
    /// `usual_mark` holds where no cell tells the decimal mark.
    pub fn of_text(
        path: &Path,
        format: &str,
        rows: &[Row],
        usual_mark: Option<Mark>,
        request: Request,
    ) -> Result<Self> {
        let mut layout = Self::new(path, format, "line", rows, usual_mark, request)?;
        layout.pads = false;
        Ok(layout)
    }

    /// All `rows` are of one width.
    pub fn of_sheet(path: &Path, format: &str, rows: &[Row], request: Request) -> Result<Self> {
        Self::new(path, format, "row", rows, None, request)
    }

    fn new(
        path: &Path,
        format: &str,
        line_word: &'static str,
        rows: &[Row],
        usual_mark: Option<Mark>,
        request: Request,
    ) -> Result<Self> {
        let Start { header: place, body: first } =
            if rows.is_empty() { Start { header: None, body: 0 } } else { header::find(rows, request) };
        let (header, body) = (place.map(|place| &rows[place]), &rows[first..]);
        if body.is_empty() {
            let problem = if header.is_some() { "has a header but no rows" } else { "has no rows" };
            return Err(Error::file(
                path,
                problem,
                "Check how it was saved. If its first row is data, pass --header no.",
            ));
        }
        let mut table = match header {
            Some(header) => Table::new(path, format, column_names(header, body).iter().map(String::as_str)),
            None => Table::unnamed(path, format, usual_width(body)),
        };
        let marks = marks(body, table.columns.len(), usual_mark, request.options.decimal);
        let verbatim: Vec<usize> =
            request.hints.verbatim.iter().flat_map(|wanted| names::find_all(table.names(), wanted)).flatten().collect();
        let spellings = marks
            .iter()
            .zip(0..)
            .map(|(&mark, column)| Spelling { mark, verbatim: verbatim.contains(&column) })
            .collect();
        table.columns.iter_mut().zip(&marks).for_each(|(column, &mark)| column.mark = mark);
        table.line_word = line_word;
        table.format += if marks.contains(&Some(Mark::Comma)) { ", decimal comma" } else { "" };
        table.format +=
            &header.map_or(", no header".into(), |header| format!(", header on {line_word} {}", header.line));
        Ok(Self {
            table,
            spellings,
            // A row of data may well repeat a header of numbers.
            header: header
                .iter()
                .filter(|row| row.cells.iter().filter_map(Cell::text).any(|text| !spelling::is_value(text)))
                .flat_map(|row| &row.cells)
                .map(Cell::to_static)
                .collect(),
            first_line: body[0].line,
            pads: true,
            preamble: (0..first).filter(|&row| Some(row) != place).map(|row| rows[row].line).collect(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.table.source
    }

    pub fn width(&self) -> usize {
        self.spellings.len()
    }

    /// Joins the blocks of a batch.
    pub fn data(&self, blocks: Vec<Block>, is_first: bool, is_last: bool) -> Result<Data> {
        let (mut table, mut short) = (self.table.clone(), None);
        let mut skipped = if is_first { self.preamble.clone() } else { Vec::new() };
        for block in blocks {
            table.push(block.chunks, &block.lines);
            skipped.extend(block.skipped);
            short = short.or(block.short.first().copied());
        }
        let rows = table.rows();
        let footer = (1..rows)
            .rev()
            .take(if is_last { MOST_FOOTER_ROWS } else { 0 })
            .take_while(|&row| is_footer(&table, row, short))
            .count();
        skipped.extend((rows - footer..rows).map(|row| table.lines.of(row)));
        if let Some(row) = short.filter(|(line, _)| !skipped.contains(line)) {
            return Err(self.ragged(row));
        }
        if footer > 0 {
            table.retain(&(0..rows).map(|row| row < rows - footer).collect::<Vec<_>>());
        }
        let mut data = Data::new(table, None);
        if !skipped.is_empty() {
            skipped.sort_unstable();
            let (path, word) = (self.path().display(), self.table.line_word);
            let (lines, which) = (count(skipped.len(), word), listed(skipped.iter().map(u64::to_string), 5));
            data.notes.push(format!("{path}: skipped {lines} of titles, comments, units or totals: {which}."));
        }
        Ok(data)
    }

    fn ragged(&self, (line, cells): (u64, usize)) -> Error {
        let problem = format!("has {}, where the table has {}", count(cells, "cell"), self.width());
        let remedy = if cells > self.width() {
            "Put quotes around a cell that holds the separator"
        } else {
            "Give every row a separator for each cell, blank or not"
        };
        Error::at(
            self.path(),
            &format!("{} {line}", self.table.line_word),
            problem,
            format!("{remedy}. It was read as {}; see --separator and --skip.", self.table.format),
        )
    }
}

fn column_names(header: &Row, body: &[Row]) -> Vec<String> {
    let (width, mut names) = (usual_width(body), header.cells.iter().map(Cell::to_string).collect::<Vec<_>>());
    // NumPy writes a header as a comment.
    if names[0] == "#" && names.len() == width + 1 {
        names.remove(0);
    } else if let Some(name) = names[0].strip_prefix("# ").filter(|name| !name.starts_with("of ")) {
        names[0] = name.into();
    }
    while names.len() > width && names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    // R gives no name to its column of row names.
    let is_row_name = |(row, number): (&Row, usize)| {
        row.cells[0].text().is_some_and(|text| text == number.to_string() || !spelling::is_value(text))
    };
    if names.len() > 1
        && names.len() + 1 == width
        && body.iter().any(|row| row.reach() == width)
        && body.iter().zip(1..).all(is_row_name)
    {
        names.insert(0, String::new());
    }
    names
}

/// Each column's decimal mark: by the flag, by its own cells, or by those of the other columns.
fn marks(body: &[Row], width: usize, usual: Option<Mark>, given: Option<Mark>) -> Vec<Option<Mark>> {
    let votes = |column: usize| MarkVotes::of(body.iter().filter_map(|row| row.cells.get(column)?.text()));
    let votes: Vec<MarkVotes> = (0..width).map(votes).collect();
    let [points, commas] =
        [Mark::Point, Mark::Comma].map(|mark| votes.iter().filter(|votes| votes.winner() == Some(mark)).count());
    let has_doubtful_comma = votes.iter().any(|votes| votes.doubtful.as_ref().is_some_and(|text| text.contains(',')));
    let common = match usual {
        _ if points + commas > 0 => Some(if commas > points { Mark::Comma } else { Mark::Point }),
        Some(Mark::Comma) if !has_doubtful_comma => None,
        usual => usual,
    };
    votes.iter().map(|votes| given.or(votes.winner()).or(common)).collect()
}

/// Whether a row at the end is a total or a footnote. `short` is the first row with too few cells.
fn is_footer(table: &Table, row: usize, short: Option<(u64, usize)>) -> bool {
    let this = Row {
        line: table.lines.of(row),
        cells: (0..table.columns.len()).map(|column| table.cell(column, row)).collect(),
    };
    let Some((column, Cell::Text(text))) = this.cells.iter().enumerate().find(|(_, cell)| **cell != Cell::Blank) else {
        return false;
    };
    // "Total" may be one of a column's categories.
    let is_new = || (row.saturating_sub(10_000)..row).all(|above| table.cell(column, above) != this.cells[column]);
    let stands_apart = short.is_some_and(|(line, _)| line <= this.line)
        || this.line > table.lines.of(row - 1) + 1
        || text.contains(": ");
    let is_total = TOTALS.contains(&words::fold(text).trim_end_matches(':'))
        && (this.filled() < this.cells.len()
            || this.cells.iter().filter_map(Cell::text).all(|other| other == text || spelling::is_value(other)));
    (is_total || (this.cells.len() > 1 && this.is_caption() && stands_apart)) && is_new()
}

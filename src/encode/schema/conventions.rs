//! Settles what a cell cannot tell by itself: the decimal mark of `1,234`, and the order of `01/02/2024`.
//!
//! A flag comes first, then the column, the rest of the file, and what held in training. Nothing is guessed.

use super::Kind;
use crate::Result;
use crate::encode::cells::is_whole;
use crate::encode::spelling::number::{self, MarkVotes};
use crate::encode::spelling::{date, words};
use crate::encode::{Cell, Choices, Column, DateOrder, Mark, Table};
use crate::wording::quoted;

/// Brings a kind's mark or order in line with a column. They stay as they are where the file has no say.
pub fn settle(kind: &mut Kind, table: &Table, column: usize, choices: &Choices) -> Result<()> {
    match kind {
        Kind::Number { mark, unit } => {
            *mark = decimal_mark(table, column, *mark)?;
            if unit.is_empty() {
                *unit = unit_in_name(&table.columns[column]).unwrap_or_default();
            }
        }
        Kind::Date { order } if choices.date_order.is_some() => *order = choices.date_order,
        Kind::Date { order } => *order = date_order(table, column, *order)?,
        Kind::Boolean | Kind::Time | Kind::Category => {}
    }
    Ok(())
}

/// The unit in the first cell that has one, if the name says the same, as `weight_kg` does of `70 kg`.
fn unit_in_name(column: &Column) -> Option<String> {
    let unit = column
        .texts()
        .filter_map(|text| number::amount(text, Mark::Point))
        .find(|amount| !amount.unit.is_empty())?
        .unit;
    let is_so = |word: &String| {
        word.eq_ignore_ascii_case(&unit) || (unit == "%" && ["pct", "percent"].contains(&word.as_str()))
    };
    (words::of_name(&column.name).iter().skip(1).any(is_so) || column.name.contains(&format!("({unit})")))
        .then(|| unit.into())
}

fn decimal_mark(table: &Table, index: usize, usual: Option<Mark>) -> Result<Option<Mark>> {
    let column = &table.columns[index];
    if column.mark.is_some() {
        return Ok(column.mark);
    }
    let votes = MarkVotes::of(column.texts());
    let (known, Some(text)) = (votes.winner().or(usual), &votes.doubtful) else { return Ok(votes.winner().or(usual)) };
    // Where every number has three digits after a point, the points hardly mark thousands.
    let has_bare_numbers = || column.cells().any(|cell| matches!(cell, Cell::Number(x) if x != 0.0 && is_whole(x)));
    if known.is_some() || (!text.contains(',') && !has_bare_numbers()) {
        return Ok(known.or(Some(Mark::Point)));
    }
    let problem = format!("{} may have decimals or thousands, and nothing in the file tells which", quoted(text));
    Err(table.fault(index, row_of(column, text), problem, "Pass --decimal point or --decimal comma."))
}

/// The first text of each sort in a column.
#[derive(Default)]
struct Dates<'a> {
    day_first: Option<&'a str>,
    month_first: Option<&'a str>,
    /// One that the two orders read as different days.
    doubtful: Option<&'a str>,
}

impl<'a> Dates<'a> {
    fn of(column: &'a Column) -> Self {
        let mut dates = Self::default();
        for text in column.texts().filter(|text| date::needs_order(text)) {
            let sort = match [DateOrder::Dmy, DateOrder::Mdy].map(|order| date::instant(text, order)) {
                [Some(_), None] => &mut dates.day_first,
                [None, Some(_)] => &mut dates.month_first,
                [one, other] if one != other => &mut dates.doubtful,
                _ => continue,
            };
            sort.get_or_insert(text);
        }
        dates
    }

    fn order(&self) -> Option<DateOrder> {
        self.day_first
            .xor(self.month_first)
            .map(|_| if self.day_first.is_some() { DateOrder::Dmy } else { DateOrder::Mdy })
    }
}

fn date_order(table: &Table, index: usize, usual: Option<DateOrder>) -> Result<Option<DateOrder>> {
    let (column, dates) = (&table.columns[index], Dates::of(&table.columns[index]));
    let remedy = "Pass --date-order dmy or --date-order mdy, or write dates as 2024-01-31.";
    match dates {
        _ if usual == Some(DateOrder::Ymd) => Ok(usual),
        Dates { day_first: Some(one), month_first: Some(other), .. } => {
            let problem = format!("{} has its month first, but {} has its day first", quoted(other), quoted(one));
            Err(table.fault(index, row_of(column, other), problem, remedy))
        }
        Dates { day_first: None, month_first: None, doubtful: Some(text) } => {
            let elsewhere = table.columns.iter().find_map(|other| Dates::of(other).order());
            // Only those who put the day first write dates with dots.
            let dotted = (!text.contains(['/', '-'])).then_some(DateOrder::Dmy);
            let problem =
                format!("{} may have its day or its month first, and nothing in the file tells which", quoted(text));
            let order = elsewhere.or(dotted).or(usual);
            order.map(Some).ok_or_else(|| table.fault(index, row_of(column, text), problem, remedy))
        }
        _ => Ok(dates.order().or(usual)),
    }
}

fn row_of(column: &Column, text: &str) -> Option<usize> {
    column.cells().position(|cell| cell.text() == Some(text))
}

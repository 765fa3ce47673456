//! Settles what a cell cannot tell by itself: the decimal mark of `1,234`, and the order of `01/02/2024`.
//!
//! A flag comes first, then the column, the rest of the file, and what held in training. If none tells, it is an error.

use super::Kind;
use crate::Result;
use crate::encode::cells::range;
use crate::encode::spelling::number::is_whole;
use crate::encode::spelling::number::{self, MarkVotes};
use crate::encode::spelling::{date, words};
use crate::encode::{Cell, Choices, Column, DateOrder, Mark, Table};
use crate::wording::quoted;

/// A mark or an order, and a remark if the column's own cells do not bear it out or training had another.
type Settled<T> = Result<(Option<T>, Option<String>)>;

/// Brings a kind's mark or order in line with a column. They stay as they are where the file has no say.
///
/// Returns a remark if the user should know what was assumed.
pub fn settle(kind: &mut Kind, table: &Table, column: usize, choices: &Choices) -> Result<Option<String>> {
    let mut remark = None;
    match kind {
        Kind::Number { mark, unit } => {
            (*mark, remark) = decimal_mark(table, column, *mark)?;
            if unit.is_empty() {
                *unit = unit_in_name(&table.columns[column]).unwrap_or_default();
            }
        }
        Kind::Date { order } if choices.date_order.is_some() => *order = choices.date_order,
        Kind::Date { order } => (*order, remark) = date_order(table, column, *order)?,
        Kind::Boolean | Kind::Time | Kind::Category => {}
    }
    Ok(remark)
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

fn decimal_mark(table: &Table, index: usize, usual: Option<Mark>) -> Settled<Mark> {
    let column = &table.columns[index];
    let votes = MarkVotes::of(column.texts());
    // The reader saw only the first rows. What it took for the mark stands if a number has it.
    let is_borne_out = || column.cells().any(|cell| matches!(cell, Cell::Number(number) if !is_whole(number)));
    let own =
        votes.winner().filter(|&mark| column.mark.is_none_or(|read| read == mark || !is_borne_out())).or(column.mark);
    match (own, votes.doubtful, usual) {
        (None, Some(text), Some(mark)) => {
            let remark =
                format!("{} is read with a decimal {mark}, as in training. --decimal overrules.", quoted(&text));
            Ok((usual, Some(remark)))
        }
        (None, Some(text), None) => {
            let problem =
                format!("{} may have decimals or thousands, and nothing in the file tells which", quoted(&text));
            Err(table.fault(index, row_of(column, &text), problem, "Pass --decimal point or --decimal comma."))
        }
        _ => Ok((own.or(usual), None)),
    }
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

fn date_order(table: &Table, index: usize, usual: Option<DateOrder>) -> Settled<DateOrder> {
    let (column, dates) = (&table.columns[index], Dates::of(&table.columns[index]));
    let refuse = |text: &str, problem: &str| {
        let remedy = "Pass --date-order dmy, mdy or ymd, or write dates as 2024-01-31.";
        Err(table.fault(index, row_of(column, text), format!("{} {problem}", quoted(text)), remedy))
    };
    let assume = |order: DateOrder, text: &str, why: &str| {
        Ok((
            Some(order),
            Some(format!("{} is read in the order {order}, {why}. --date-order overrules.", quoted(text))),
        ))
    };
    if usual == Some(DateOrder::Ymd) {
        return Ok((usual, None));
    }
    match (dates.order(), dates.day_first.or(dates.month_first).or(dates.doubtful)) {
        (_, None) => Ok((usual, None)),
        (order, Some(text)) if usual.is_none() && seems_year_first(column, order) => {
            refuse(text, "may have its year first or last")
        }
        (Some(order), Some(text)) if usual.is_some_and(|usual| usual != order) => {
            assume(order, text, "unlike training")
        }
        (Some(order), _) => Ok((Some(order), None)),
        (None, Some(text)) => {
            match (dates.month_first, table.columns.iter().find_map(|other| Dates::of(other).order()), usual) {
                (Some(other), ..) => {
                    refuse(other, &format!("has its month first, but {} has its day first", quoted(text)))
                }
                (_, Some(order), _) => Ok((Some(order), None)),
                _ if !text.contains(['/', '-']) => assume(DateOrder::Dmy, text, "as is usual with dots"),
                (.., Some(order)) => assume(order, text, "as in training"),
                _ => refuse(text, "may have its day or its month first, and nothing in the file tells which"),
            }
        }
    }
}

/// Whether dates such as `21-03-30` lie closer together if the year comes first. Days taken for years spread widely.
fn seems_year_first(column: &Column, order: Option<DateOrder>) -> bool {
    let span = |order| {
        let instants = column.texts().filter(|text| date::needs_order(text)).map(|text| date::instant(text, order));
        instants.collect::<Option<Vec<f64>>>().map(|instants| range(&instants)).map(|[low, high]| high - low)
    };
    span(DateOrder::Ymd).is_some_and(|own| span(order.unwrap_or(DateOrder::Dmy)).is_some_and(|other| 2.0 * own < other))
}

fn row_of(column: &Column, text: &str) -> Option<usize> {
    column.cells().position(|cell| cell.text() == Some(text))
}

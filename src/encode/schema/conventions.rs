//! Settles what a cell cannot tell by itself: the decimal mark of `1,234`, and the order and century of `01/02/24`.
//!
//! A flag comes first, then the column, the rest of the file, and what held in training. If none tells, it is an error.

use super::Kind;
use crate::Result;
use crate::encode::cells::range;
use crate::encode::encoder::{Reading, Zone};
use crate::encode::spelling::number::{self, MarkVotes, is_whole};
use crate::encode::spelling::{date, words};
use crate::encode::table::Chunk;
use crate::encode::{Cell, Choices, Column, DateOrder, Mark, Table};
use crate::option::{DATE_ORDER, DECIMAL};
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
            if unit == "%" {
                check_percentages(table, column)?;
            }
        }
        Kind::Date { order, .. } if choices.date_order.is_some() => *order = choices.date_order,
        Kind::Date { order, .. } => (*order, remark) = date_order(table, column, *order)?,
        Kind::Boolean | Kind::Time | Kind::Category => {}
    }
    Ok(remark)
}

/// Fails if the bare numbers among percentages may be fractions.
fn check_percentages(table: &Table, index: usize) -> Result<()> {
    let column = &table.columns[index];
    if !column.chunks.iter().any(Chunk::has_numbers) {
        return Ok(());
    }
    let is_large =
        |text: &str| number::amount(text, Mark::Point).is_some_and(|own| own.unit == "%" && own.value.abs() > 1.0);
    let bare = || {
        let size = |(row, cell)| if let Cell::Number(number) = cell { Some((row, number.abs())) } else { None };
        column.cells().enumerate().filter_map(size).filter(|&(_, size)| size > 0.0)
    };
    let Some((row, _)) = bare().next().filter(|_| bare().all(|(_, size)| size < 1.0) && column.texts().any(is_large))
    else {
        return Ok(());
    };
    let problem = format!(
        "{} may be a fraction or a percentage, as other cells have a % sign",
        quoted(&table.cell(index, row).to_string())
    );
    Err(table.fault(index, Some(row), problem, "Write the sign in every cell, or in none."))
}

/// Gives a column's two-digit years the century that keeps them together. The latest stays before 2040.
pub fn find_century(reading: &mut Reading, column: &Column) {
    let Kind::Date { order, first_year, .. } = &mut reading.kind else { return };
    if !column.any_text(|text| !date::has_long_year(text)) {
        return;
    }
    let order = order.unwrap_or(DateOrder::Dmy);
    let mut occurs = [false; 100];
    for text in column.texts().filter(|text| !date::has_long_year(text)) {
        let place = date::instant(text, order).and_then(|instant| year(instant).checked_sub(date::FIRST_YEAR));
        if let Some(occurs) = place.and_then(|place| occurs.get_mut(place as usize)) {
            *occurs = *occurs || date::instant(text, order) != date::instant_from(text, order, date::FIRST_YEAR + 100);
        }
    }
    let places: Vec<u32> = (0..100).filter(|&place| occurs[place as usize]).collect();
    let widest = places.windows(2).max_by_key(|pair| pair[1] - pair[0]);
    if let (Some(&[before, after]), [first, .., last]) = (widest, &places[..])
        && after - before > first + 100 - last
    {
        *first_year = date::FIRST_YEAR + after - 100;
    }
}

/// Records what new rows must be read by: the century around a training column's `range`, and its zone.
pub fn record_dates(reading: &mut Reading, [low, high]: [f64; 2], table: &Table, index: usize) -> Result<()> {
    if !matches!(reading.kind, Kind::Date { .. }) || low > high {
        return Ok(());
    }
    let column = &table.columns[index];
    let first =
        |has_offset| column.texts().find(|text| date::has_offset(text) == has_offset && reading.text(text).is_finite());
    let is_day = |text: &str| {
        !text.bytes().any(|byte| matches!(byte, b':' | b'T'))
            || !reading.text(text).is_finite()
            || reading.text(text) % date::DAY == 0.0
    };
    let zoned = column.any_text(date::has_offset).then(|| first(true)).flatten();
    let own = match zoned.map(|zoned| (zoned, first(false))) {
        _ if !column.any_text(|text| !is_day(text)) => Zone::Days,
        None => Zone::Local,
        Some((_, None)) => Zone::Utc,
        Some((zoned, Some(local))) => {
            let problem = format!("{} has no offset, and {} has one", quoted(local), quoted(zoned));
            return Err(table.fault(index, row_of(column, local), problem, "Give every time its offset, or none."));
        }
    };
    if let Kind::Date { first_year, zone, .. } = &mut reading.kind {
        *zone = Some(own);
        if year(high) - year(low) < 100 {
            *first_year = ((year(low) + year(high)) / 2).saturating_sub(49);
        }
    }
    Ok(())
}

fn year(instant: f64) -> u32 {
    let timestamp = jiff::Timestamp::from_second(instant.floor() as i64).unwrap_or_default();
    jiff::tz::Offset::UTC.to_datetime(timestamp).year().max(0) as u32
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
                format!("{} is read with a decimal {mark}, as in training. {DECIMAL} overrules.", quoted(&text));
            Ok((usual, Some(remark)))
        }
        (None, Some(text), None) => {
            let problem =
                format!("{} may have decimals or thousands, and nothing in the file tells which", quoted(&text));
            Err(table.fault(
                index,
                row_of(column, &text),
                problem,
                format!("Pass {} or {}.", DECIMAL.with("point"), DECIMAL.with("comma")),
            ))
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
            // Once the order is known, only a date that it cannot read is news.
            if dates.order().is_some_and(|order| date::instant(text, order).is_some()) {
                continue;
            }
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
    let column = &table.columns[index];
    let dates = Dates::of(&table.columns[index]);
    let refuse = |text: &str, problem: &str| {
        let remedy = format!("Pass {}, mdy or ymd, or write dates as 2024-01-31.", DATE_ORDER.with("dmy"));
        Err(table.fault(index, row_of(column, text), format!("{} {problem}", quoted(text)), remedy))
    };
    let assume = |order: DateOrder, text: &str, why: &str| {
        Ok((
            Some(order),
            Some(format!("{} is read in the order {order}, {why}. {DATE_ORDER} overrules.", quoted(text))),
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

pub fn row_of(column: &Column, text: &str) -> Option<usize> {
    column.cells().position(|cell| cell.text() == Some(text))
}

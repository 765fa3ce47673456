//! Brings a column of new rows to the unit and the time zone of training, or refuses it.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::encode::cells::range;
use crate::encode::encoder::{Reading, UNREADABLE, Zone, unit_of};
use crate::encode::schema::conventions::row_of;
use crate::encode::spelling::{date, units};
use crate::encode::{Cell, Choices, Kind, Table};
use crate::option::{TIME_ZONE, UNIT};
use crate::wording::quoted;
use crate::{Error, Result};

/// What is done to a column's values once they are read.
pub enum Conversion {
    Nothing,
    Times(f64),
    ToUtc(TimeZone),
    ToLocal(TimeZone),
}

impl Conversion {
    /// It may change the unit that `reading`, which is that of training, reads in. Training lay well within `bounds`.
    pub fn find(
        reading: &mut Reading,
        bounds: [f64; 2],
        table: &Table,
        index: usize,
        choices: &Choices,
    ) -> Result<Self> {
        match &reading.kind {
            _ if reading.legacy => Ok(Self::Nothing),
            Kind::Date { .. } => Self::of_dates(reading, table, index, choices),
            Kind::Number { .. } | Kind::Time => Self::of_amounts(reading, bounds, table, index, choices),
            Kind::Boolean | Kind::Category => Ok(Self::Nothing),
        }
    }

    pub fn apply(&self, values: &mut [f64]) {
        let shift = |seconds: f64| {
            let timestamp = Timestamp::from_second(seconds as i64).ok()?;
            let shifted = match self {
                Self::ToUtc(zone) => zone.to_timestamp(Offset::UTC.to_datetime(timestamp)).ok()?,
                Self::ToLocal(zone) => Offset::UTC.to_timestamp(zone.to_datetime(timestamp)).ok()?,
                Self::Nothing | Self::Times(_) => timestamp,
            };
            Some(seconds + (shifted.as_second() - timestamp.as_second()) as f64)
        };
        let present = values.iter_mut().filter(|value| value.is_finite());
        match self {
            Self::Nothing => {}
            Self::Times(factor) => present.for_each(|value| *value *= factor),
            Self::ToUtc(_) | Self::ToLocal(_) => present.for_each(|value| *value = shift(*value).unwrap_or(UNREADABLE)),
        }
    }

    fn of_dates(reading: &Reading, table: &Table, index: usize, choices: &Choices) -> Result<Self> {
        let column = &table.columns[index];
        let is_utc = matches!(reading.kind, Kind::Date { zone: Some(Zone::Utc), .. });
        let mut unlike = column.texts().filter(|text| date::has_offset(text) != is_utc);
        let Some(text) = unlike.find(|text| reading.conflicts_with(text, reading.text(text))) else {
            return Ok(Self::Nothing);
        };
        let is_mixed = column.texts().any(|text| date::has_offset(text) == is_utc && reading.text(text).is_finite());
        let remedy = match &choices.time_zone {
            _ if is_mixed => "Give every time its offset, or none.".into(),
            Some(name) => return time_zone(name).map(if is_utc { Self::ToUtc } else { Self::ToLocal }),
            None => {
                let whose = if is_utc { "these are" } else { "training was" };
                format!(
                    "Pass {}, such as Asia/Tokyo, +09:00 or UTC, to say which zone {whose} in.",
                    TIME_ZONE.with("ZONE")
                )
            }
        };
        let problem = if is_utc {
            "has no offset, and training's times had one"
        } else {
            "has an offset, and training's times had none"
        };
        Err(table.fault(index, row_of(column, text), format!("{} {problem}", quoted(text)), remedy))
    }

    fn of_amounts(
        reading: &mut Reading,
        [low, high]: [f64; 2],
        table: &Table,
        index: usize,
        choices: &Choices,
    ) -> Result<Self> {
        let column = &table.columns[index];
        let argument = table.argument(index);
        let (mark, own) = match &reading.kind {
            Kind::Number { mark, unit } => (*mark, unit.clone()),
            _ => (column.mark, units::SECOND.into()),
        };
        let read_in = |unit: &str| Reading { kind: Kind::Number { mark, unit: unit.into() }, ..reading.clone() };
        let fits = |unit: &str, factor: f64| {
            let [least, most] = range(&read_in(unit).values(column));
            low <= factor * least && factor * most <= high
        };
        let refuse = |row: Option<usize>, problem: &str, remedy: String| {
            let cell = row.map_or_default(|row| quoted(&table.cell(index, row).to_string()));
            Err(table.fault(index, row, format!("{cell} {problem}"), remedy))
        };
        let unit_in_cells = column.texts().find_map(unit_of);
        let first_value = || {
            column.cells().position(|cell| {
                cell != Cell::Blank
                    && cell != Cell::Number(0.0)
                    && cell.text().is_none_or(|text| read_in(&own).text(text).is_finite())
            })
        };
        let either = |unit: &str| {
            format!(
                "Pass {} if a bare 10 means 10{unit}, or {} if it means 10.",
                UNIT.with(format!("{argument}={unit}")),
                UNIT.with(format!("{argument}=1"))
            )
        };

        // The unit of the numbers that have none, here or in training.
        let bare = match (given_unit(table, index, choices)?, unit_in_cells.as_deref()) {
            (Some(given), _) => given,
            (None, None) if reading.kind == Kind::Time && first_value().is_some() => {
                let remedy = format!(
                    "Pass {} if they are seconds, or name their unit likewise.",
                    UNIT.with(format!("{argument}=s"))
                );
                return refuse(first_value(), "has no unit, and training had times or durations", remedy);
            }
            (None, None) if let Some(size) = units::ratio(&own) => match [fits(&own, 1.0), fits(&own, size.recip())] {
                [one, other] if one == other && first_value().is_some() => {
                    return refuse(first_value(), &format!("has no {own}, and training's numbers had"), either(&own));
                }
                [false, true] => units::ONE,
                _ => &own,
            },
            (None, Some(unit @ ("%" | "‰"))) if own.is_empty() => match [fits(unit, 1.0), fits(units::ONE, 1.0)] {
                [true, false] => unit,
                [false, true] => units::ONE,
                _ => {
                    let row = column.cells().position(|cell| cell.text().and_then(unit_of).is_some());
                    return refuse(row, &format!("has a {unit} sign, and training's numbers had none"), either(unit));
                }
            },
            _ => &own,
        };
        let factor = if own.is_empty() { Some(1.0) } else { units::factor(bare, &own) };
        let factor = factor.ok_or_else(|| {
            Error::Settings(format!(
                "{UNIT} gives {} for {}, which training had in {}",
                quoted(bare),
                quoted(&column.name),
                quoted(&own)
            ))
        })?;
        if bare != own || (reading.kind == Kind::Time && unit_in_cells.is_none()) {
            *reading = read_in(bare);
        }
        let Some(text) = column.texts().find(|text| reading.conflicts_with(text, reading.text(text))) else {
            return Ok(if factor == 1.0 { Self::Nothing } else { Self::Times(factor) });
        };
        let row = row_of(column, text);
        if own.is_empty() {
            let remedy = format!(
                "Pass {} to say which unit those were in, or write it as a bare number.",
                UNIT.with(format!("{argument}=UNIT"))
            );
            return refuse(row, "has a unit, and training's numbers had none", remedy);
        }
        refuse(
            row,
            &format!("cannot be converted to {}, the unit of training", quoted(&own)),
            "Write it in that unit.".into(),
        )
    }
}

fn given_unit<'a>(table: &Table, index: usize, choices: &'a Choices) -> Result<Option<&'a str>> {
    for (column, unit) in &choices.units {
        if table.find(UNIT, std::slice::from_ref(column))?.contains(&index) {
            return Ok(Some(unit));
        }
    }
    Ok(None)
}

fn time_zone(name: &str) -> Result<TimeZone> {
    let fixed = date::offset(name).and_then(|seconds| Offset::from_seconds(seconds as i32).ok()).map(TimeZone::fixed);
    let unknown =
        || Error::Settings(format!("{TIME_ZONE} takes a zone such as Asia/Tokyo, +09:00 or UTC, not {}", quoted(name)));
    fixed.or_else(|| TimeZone::get(name).ok()).ok_or_else(unknown)
}

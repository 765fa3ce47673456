//! How a cell becomes a number.

use serde::{Deserialize, Serialize};

use crate::encode::spelling::plain::scientific;
use crate::encode::spelling::{date, number, units, words};
use crate::encode::{DateOrder, Mark, MissingValues};

/// The value of a cell that holds something else than its column does. That of a missing one is NaN.
pub const UNREADABLE: f64 = f64::INFINITY;

/// A column's type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// `mark` settles `1,234`. Numbers are converted to the `unit`, and a bare one is taken to be in it.
    Number {
        mark: Option<Mark>,
        unit: String,
    },
    Boolean,
    /// `order` settles `01/02/2024`, and a year of two digits is of the century from `first_year` on.
    Date {
        order: Option<DateOrder>,
        #[serde(default = "first_year")]
        first_year: u32,
        /// Formats up to 4 do not say.
        zone: Option<Zone>,
    },
    Time,
    Category,
}

fn first_year() -> u32 {
    date::FIRST_YEAR
}

/// What a column's dates count in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Zone {
    /// They had offsets.
    Utc,
    /// They had none.
    Local,
    /// They were whole days.
    Days,
}

impl Zone {
    /// Whether a date, with this value, can be set beside the column's own.
    pub fn fits(self, date: &str, instant: f64) -> bool {
        date::has_offset(date) == (self == Self::Utc) || (self == Self::Days && instant % date::DAY == 0.0)
    }
}

/// What stands for a missing value, besides a blank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Missing {
    pub codes: Vec<f64>,
    pub words: Vec<String>,
    /// Whether a category may be called `NA` or the like.
    pub literal: bool,
    /// Whether the user has said that whatever cannot be read is missing.
    #[serde(default)]
    pub unreadable: bool,
}

impl Missing {
    pub fn new(given: Option<&MissingValues>) -> Self {
        let Some(MissingValues(values)) = given else { return Self::default() };
        let codes = values.iter().filter_map(|value| value.parse().ok()).filter(|code: &f64| code.is_finite());
        Self { codes: codes.collect(), words: values.clone(), literal: values.is_empty(), unreadable: false }
    }

    fn is_usual(&self) -> bool {
        *self == Self::default()
    }

    /// A code matches its nearest f32 too, since binary formats often hold those.
    pub fn has_number(&self, number: f64) -> bool {
        number.is_nan() || self.codes.iter().any(|&code| number == code || number == f64::from(code as f32))
    }

    pub fn has_text(&self, text: &str) -> bool {
        let is_code = || {
            let number = || scientific(text, Mark::Point).or_else(|| scientific(text, Mark::Comma));
            !self.codes.is_empty() && number().is_some_and(|number| number.is_finite() && self.has_number(number))
        };
        (!self.literal && words::is_absent(text))
            || self.words.iter().any(|word| word.eq_ignore_ascii_case(text))
            || is_code()
    }
}

/// A column's type, and its missing values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Missing::is_usual")]
    pub missing: Missing,
    /// Whether it is from a model of format 4 or earlier, which converts no units and refuses none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub legacy: bool,
}

impl Reading {
    pub fn new(kind: Kind, missing: Missing) -> Self {
        Self { kind, missing, legacy: false }
    }

    pub fn number(&self, number: f64) -> f64 {
        match self.kind {
            _ if self.missing.has_number(number) => f64::NAN,
            Kind::Number { .. } => number,
            Kind::Boolean if number == 0.0 || number == 1.0 => number,
            Kind::Date { .. } => date::from_digits(number).or(date::from_serial(number)).unwrap_or(UNREADABLE),
            Kind::Category => 0.0,
            Kind::Boolean | Kind::Time => UNREADABLE,
        }
    }

    pub fn text(&self, text: &str) -> f64 {
        let value = match &self.kind {
            _ if self.missing.has_text(text) => return f64::NAN,
            Kind::Number { mark, unit } => (self.amount(text, mark.unwrap_or(Mark::Point), unit))
                .map(|value| if value.is_finite() { self.number(value) } else { f64::NAN }),
            Kind::Boolean => words::boolean(text).map(f64::from).or_else(|| Some(self.number(text.parse().ok()?))),
            &Kind::Date { order, first_year, .. } => {
                date::instant_from(text, order.unwrap_or(DateOrder::Dmy), first_year)
                    .or_else(|| order.map_or_else(|| date::instant_from(text, DateOrder::Mdy, first_year), |_| None))
                    .or_else(|| Some(self.number(text.parse().ok()?)))
            }
            Kind::Time if self.legacy => date::clock(text),
            Kind::Time => date::time(text).or_else(|| self.converted(text, Mark::Point, units::SECOND)),
            Kind::Category => Some(0.0),
        };
        // Beside yes and no, "unknown" is a third answer.
        value.unwrap_or_else(
            || if self.kind != Kind::Boolean && words::is_no_value(text) { f64::NAN } else { UNREADABLE },
        )
    }

    /// Whether a text with this value is in a unit or a zone that cannot be brought to the column's.
    pub fn conflicts_with(&self, text: &str, value: f64) -> bool {
        match &self.kind {
            Kind::Date { zone: Some(zone), .. } => value.is_finite() && !zone.fits(text, value),
            Kind::Number { unit, .. } if value == UNREADABLE && !self.legacy && !self.missing.unreadable => {
                unit_of(text).is_some_and(|own| !unit.is_empty() || units::is_known(&own))
            }
            _ => false,
        }
    }

    fn amount(&self, text: &str, mark: Mark, unit: &str) -> Option<f64> {
        // A currency sign beside bare numbers changes nothing.
        let is_same = |own: &str| {
            own.is_empty()
                || own == unit
                || (self.legacy && own.eq_ignore_ascii_case(unit))
                || (unit.is_empty() && number::is_currency(own))
        };
        let as_it_is = |text| number::amount(text, mark).filter(|own| is_same(&own.unit)).map(|own| own.value);
        let multiplied = || {
            let may_multiply = !self.legacy && (unit.is_empty() || number::is_currency(unit));
            let (rest, multiplier) = units::strip_multiplier(text).filter(|_| may_multiply)?;
            Some(as_it_is(rest)? * multiplier)
        };
        as_it_is(text).or_else(multiplied).or_else(|| self.converted(text, mark, unit))
    }

    fn converted(&self, text: &str, mark: Mark, unit: &str) -> Option<f64> {
        match number::amount(text, mark) {
            _ if self.legacy => None,
            Some(amount) => Some(amount.value * units::factor(&amount.unit, unit)?),
            None => Some(date::time(text)? * units::factor(units::SECOND, unit)?),
        }
    }
}

/// The unit of an amount or a duration, if it has one.
pub fn unit_of(text: &str) -> Option<String> {
    let amount = |text| number::amount(text, Mark::Point);
    let amount = amount(text).or_else(|| amount(units::strip_multiplier(text)?.0)).map(|own| own.unit.into_owned());
    amount.or_else(|| date::time(text).map(|_| units::SECOND.into())).filter(|unit| !unit.is_empty())
}

//! How a cell becomes a number.

use serde::{Deserialize, Serialize};

use crate::encode::spelling::plain::scientific;
use crate::encode::spelling::{date, number, words};
use crate::encode::{DateOrder, Mark, MissingValues};

/// The value of a cell that holds something else than its column does. That of a missing one is NaN.
pub const UNREADABLE: f64 = f64::INFINITY;

/// A column's type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// `mark` settles `1,234`, and `unit` may stand beside a number.
    Number {
        mark: Option<Mark>,
        unit: String,
    },
    Boolean,
    /// `order` settles `01/02/2024`.
    Date {
        order: Option<DateOrder>,
    },
    Time,
    Category,
}

/// What stands for a missing value, besides a blank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Missing {
    pub codes: Vec<f64>,
    pub words: Vec<String>,
    /// Whether a category may be called `NA` or the like.
    pub literal: bool,
}

impl Missing {
    pub fn new(given: Option<&MissingValues>) -> Self {
        let Some(MissingValues(values)) = given else { return Self::default() };
        let codes = values.iter().filter_map(|value| value.parse().ok()).filter(|code: &f64| code.is_finite());
        Self { codes: codes.collect(), words: values.clone(), literal: values.is_empty() }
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
}

impl Reading {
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
            Kind::Number { mark, unit } => number::amount(text, mark.unwrap_or(Mark::Point))
                .filter(|amount| fits(&amount.unit, unit))
                .map(|amount| if amount.value.is_finite() { self.number(amount.value) } else { f64::NAN }),
            Kind::Boolean => words::boolean(text).map(f64::from).or_else(|| Some(self.number(text.parse().ok()?))),
            Kind::Date { order } => date::instant(text, order.unwrap_or(DateOrder::Dmy))
                .or_else(|| order.map_or_else(|| date::instant(text, DateOrder::Mdy), |_| None))
                .or_else(|| Some(self.number(text.parse().ok()?))),
            Kind::Time => date::time(text),
            Kind::Category => Some(0.0),
        };
        // Beside yes and no, "unknown" is a third answer.
        value.unwrap_or_else(
            || if self.kind != Kind::Boolean && words::is_no_value(text) { f64::NAN } else { UNREADABLE },
        )
    }
}

/// Whether a cell's unit is its column's. A currency sign beside bare numbers changes nothing, where `k` would.
fn fits(unit: &str, expected: &str) -> bool {
    unit.is_empty() || unit.eq_ignore_ascii_case(expected) || (expected.is_empty() && number::is_currency(unit))
}

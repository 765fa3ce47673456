//! Sets an option from its name and the text of its value, for the command and for other languages.

use std::sync::Arc;
use std::time::Duration;

use strum::VariantNames;

use super::{Batch, ClassWeights, Options, Sampling};
use crate::data::{Encoding, ReadOptions, Separator};
use crate::encode::{Colour, DateOrder, Form, Mark, MissingValues, Size, Task};
use crate::engine::gpu::PlanChoice;
use crate::engine::{DeviceChoice, Precision};
use crate::model::Ensemble;
use crate::network::{Activation, Init, Loss, Method, StepRule};
use crate::option::fields::{Field, FromText};
use crate::option::{OptionName, VALIDATION, field_of};
use crate::wording::{printable, quoted};
use crate::{Error, Result};

/// Sets the option of one of `perc train`'s flags, such as `rate` or `time-order`, in whichever of the two has it.
///
/// `texts` is the value as the flag takes it, or the items of a list.
pub fn set_option(options: &mut Options, read: &mut ReadOptions, name: &str, texts: &[&str]) -> Result<()> {
    let parsed = parse(options, read, name, texts);
    parsed.ok_or_else(|| Error::Settings(format!("there is no option {}", quoted(name))))?.map_err(|expected| {
        let value = printable(&texts.join(","));
        Error::Settings(format!("invalid value '{value}' for '{}': {expected}", OptionName(name)))
    })
}

/// `None` if there is no such option. An error says what was expected.
pub fn parse(options: &mut Options, read: &mut ReadOptions, name: &str, texts: &[&str]) -> Option<Parsed<()>> {
    let is_none = name == VALIDATION.0 && matches!(texts, [text] if text.eq_ignore_ascii_case("none"));
    let texts = if is_none { &["0"] } else { texts };
    let field = field_of(name)?;
    options.set("", &field, texts).or_else(|| read.set("", &field, texts))
}

type Parsed<T> = std::result::Result<T, String>;

/// Implements [`FromText`] through `FromStr`, with a message for its error.
macro_rules! from_str {
    ($($type:ty),+ => $message:expr) => {
        $(impl FromText for $type {
            fn from_text(text: &str) -> Parsed<Self> {
                text.parse::<Self>().map_err($message)
            }
        })+
    };
}

from_str!(u64, usize => |_| "expected a whole number from 0 up".into());
from_str!(f64 => |_| "expected a number".into());
from_str!(String, DeviceChoice, MissingValues => |never| match never {});
from_str!(Batch, ClassWeights, Encoding, Init, Separator, Size => String::from);
from_str!(Activation, Colour, DateOrder, Form, Loss, Mark, Method, PlanChoice, Precision, Sampling, StepRule, Task
    => |_| format!("expected one of {}", Self::VARIANTS.join(", ")));

impl FromText for bool {
    fn from_text(text: &str) -> Parsed<Self> {
        match text.to_lowercase().as_str() {
            "yes" | "y" | "true" | "t" | "on" | "1" => Ok(true),
            "no" | "n" | "false" | "f" | "off" | "0" => Ok(false),
            _ => Err("expected yes or no".into()),
        }
    }
}

impl FromText for Duration {
    fn from_text(text: &str) -> Parsed<Self> {
        let unit = if text.ends_with(|last: char| last.is_ascii_digit()) { "s" } else { "" };
        let zero = if text.starts_with('.') { "0" } else { "" };
        let time = format!("{zero}{text}{unit}").to_lowercase().parse::<jiff::SignedDuration>().ok();
        let time = time.filter(jiff::SignedDuration::is_positive);
        time.map(|time| time.unsigned_abs()).ok_or("expected a time such as 60s, 5m or 1.5h".into())
    }
}

impl<T: FromText> FromText for Option<T> {
    fn from_text(text: &str) -> Parsed<Self> {
        T::from_text(text).map(Some)
    }
}

/// The widths of layers.
impl FromText for Vec<usize> {
    fn from_text(text: &str) -> Parsed<Self> {
        if ["none", "0", ""].contains(&text.to_lowercase().as_str()) {
            return Ok(Vec::new());
        }
        split(text).or(Err("expected widths such as 256,128, or `none`".into()))
    }
}

impl FromText for Vec<Activation> {
    fn from_text(text: &str) -> Parsed<Self> {
        split(text)
    }
}

impl FromText for Vec<bool> {
    fn from_text(text: &str) -> Parsed<Self> {
        split(text)
    }
}

fn split<T: FromText>(text: &str) -> Parsed<Vec<T>> {
    text.split(',').map(|item| T::from_text(item.trim())).collect()
}

/// Columns, whose names may hold commas.
impl FromText for Vec<String> {
    fn from_text(text: &str) -> Parsed<Self> {
        Self::from_texts(&[text])
    }

    fn from_texts(texts: &[&str]) -> Parsed<Self> {
        Ok(texts.iter().map(ToString::to_string).collect())
    }
}

/// Columns with their units.
impl FromText for Vec<(String, String)> {
    fn from_text(text: &str) -> Parsed<Self> {
        Self::from_texts(&[text])
    }

    fn from_texts(texts: &[&str]) -> Parsed<Self> {
        let pair = |text: &&str| {
            let (column, unit) = text.rsplit_once('=').filter(|(_, unit)| !unit.trim().is_empty())?;
            Some((column.into(), unit.trim().into()))
        };
        texts.iter().map(pair).collect::<Option<_>>().ok_or("expected a column and a unit, such as wait=min".into())
    }
}

/// A model has no text.
impl Field for Option<Arc<Ensemble>> {
    fn set(&mut self, _: &str, _: &str, _: &[&str]) -> Option<Parsed<()>> {
        None
    }
}

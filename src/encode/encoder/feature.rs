//! The inputs that one column of a table gives.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::{Bounded, Kind, Lookup, Reading, Scale, UNREADABLE};
use crate::encode::Mark;
use crate::encode::spelling::date::DAY;
use crate::encode::spelling::words;

/// One cell of a row, or one pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// NaN is missing.
    Number(f64),
    /// A category, or a date or anything else as a file would spell it.
    Text(&'a str),
    /// Also for a column that the model does not use.
    Missing,
}

macro_rules! from_numbers {
    ($($number:ty),*) => {
        $(impl From<$number> for Value<'_> {
            fn from(number: $number) -> Self {
                Self::Number(number.into())
            }
        })*
    };
}
from_numbers!(u8, i32, f32, f64);

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// A column, and how it is encoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Its place among the training columns.
    pub column: usize,
    #[serde(flatten)]
    pub reading: Reading,
    pub(crate) code: Code,
    /// Whether a last input is 1 for a missing value, or a last index stands for one. Only what training met can be learnt.
    pub marks_missing: bool,
    /// The share of the training cells that were missing, unreadable or rare.
    pub unknown: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// The scaled value, and then its sine and cosine in each period.
    Scaled { scale: Bounded, periods: Vec<f64> },
    /// An input for each category, and one for all `others` if training had any.
    OneHot { categories: Vec<String>, others: bool },
    /// One input, for the embedding layer: a category's place from 1, or 0 for all others.
    Index { categories: Vec<String> },
}

/// What was odd in some cells. Each has a count, and the first row that shows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Oddities {
    pub missing: usize,
    /// Unreadable, or not one of the categories.
    pub strange: (usize, usize),
    pub far_out: (usize, usize),
}

impl Feature {
    /// How many inputs it gives.
    pub fn width(&self) -> usize {
        let mark = usize::from(self.marks_missing);
        match &self.code {
            Code::Scaled { periods, .. } => 1 + 2 * periods.len() + mark,
            Code::OneHot { categories, others } => categories.len() + usize::from(*others) + mark,
            Code::Index { .. } => 1,
        }
    }

    /// How many values its input can have, if that is an index.
    pub(crate) fn indices(&self) -> Option<usize> {
        let Code::Index { categories } = &self.code else { return None };
        Some(1 + categories.len() + usize::from(self.marks_missing))
    }

    /// Each of its inputs' name and scale, given the column's name.
    pub(crate) fn describe(&self, column: &str) -> Vec<(String, Scale)> {
        let (value, mut marks): (_, Vec<String>) = match &self.code {
            Code::Scaled { scale, periods } => {
                let pair = |period: &f64| ["sine", "cosine"].map(|wave| format!("{wave} of {} days", period / DAY));
                (Some((column.into(), scale.scale)), periods.iter().flat_map(pair).collect())
            }
            Code::OneHot { categories, others } => {
                (None, categories.iter().cloned().chain(others.then(|| "(other)".into())).collect())
            }
            Code::Index { .. } => return vec![(column.into(), Scale::NONE)],
        };
        marks.extend(self.marks_missing.then(|| "(missing)".into()));
        value.into_iter().chain(marks.iter().map(|mark| (format!("{column}: {mark}"), Scale::NONE))).collect()
    }

    /// The value or the category's number that its `inputs` stand for. A missing one is infinite.
    pub(crate) fn decode(&self, inputs: &[f32]) -> f32 {
        match self.code {
            Code::Index { .. } => inputs[0],
            _ if self.marks_missing && inputs.last() == Some(&1.0) => f32::INFINITY,
            Code::Scaled { .. } => inputs[0],
            Code::OneHot { .. } => inputs.iter().position(|&input| input == 1.0).map_or(-1.0, |place| place as f32),
        }
    }

    /// Whether it was 0 or 1 in training, which another file may spell as no and yes.
    pub(crate) fn is_zero_or_one(&self) -> bool {
        let Code::Scaled { scale: Bounded { scale, bounds, .. }, .. } = &self.code else { return false };
        *scale == Scale::NONE && *bounds == [-1.0, 2.0]
    }

    pub(crate) fn lookup(&self) -> Option<Lookup<'_>> {
        self.categories().map(|names| if self.reading.legacy { Lookup::lenient(names) } else { Lookup::new(names) })
    }

    /// The values of its column that it stores.
    pub(crate) fn categories(&self) -> Option<&[String]> {
        if let Code::OneHot { categories, .. } | Code::Index { categories } = &self.code {
            Some(categories)
        } else {
            None
        }
    }

    /// What [`Self::encode`] takes for a cell that stands alone. `lookup` is its own.
    pub(crate) fn read(&self, cell: Value<'_>, lookup: Option<&Lookup<'_>>, scratch: &mut String) -> f64 {
        let Self { reading, .. } = self;
        match (cell, lookup) {
            (Value::Text(text), _) if words::trim(text).is_empty() => f64::NAN,
            (Value::Text(text), Some(lookup)) => {
                lookup.text(words::trim(text), &reading.missing, Some(Mark::Point), scratch)
            }
            (Value::Text(text), None) => match words::boolean(text) {
                Some(truth) if self.is_zero_or_one() => truth.into(),
                _ => reading.text(words::trim(text)),
            },
            (Value::Number(number), Some(lookup)) if number.is_finite() => {
                lookup.number(number, &reading.missing, scratch)
            }
            (Value::Number(seconds), None) if seconds.is_finite() && reading.kind == Kind::Time && !reading.legacy => {
                seconds
            }
            (Value::Number(number), None) if number.is_finite() => reading.number(number),
            (Value::Number(_) | Value::Missing, _) => f64::NAN,
        }
    }

    /// Writes the inputs of one value into zeros.
    pub(crate) fn encode_one(&self, value: f64, inputs: &mut [f32]) {
        self.encode(&[value], 0, [inputs].into_iter(), &mut Oddities::default());
    }

    /// Writes the inputs of some cells into rows of zeros. `values` are the cells' values, or their categories' places.
    pub(crate) fn encode<'a>(
        &self,
        values: &[f64],
        first_row: usize,
        rows: impl Iterator<Item = &'a mut [f32]>,
        odd: &mut Oddities,
    ) {
        // Most values are plain numbers within their bounds, which need none of the branches below.
        if let Code::Scaled { scale: bounded @ Bounded { scale, .. }, periods } = &self.code
            && periods.is_empty()
            && let [low, high] = bounded.usual()
            && values.iter().fold(true, |all, &value| all & (low <= value) & (value <= high))
        {
            return rows.zip(values).for_each(|(inputs, &value)| inputs[0] = scale.apply(value) as f32);
        }
        let last = self.width().saturating_sub(1);
        let note = |(count, first): &mut (usize, usize), row: usize| {
            (*count, *first) = (*count + 1, if *count == 0 { row } else { *first })
        };
        for ((row, &value), inputs) in (first_row..).zip(values).zip(rows) {
            if value == UNREADABLE {
                note(&mut odd.strange, row);
            }
            odd.missing += usize::from(value.is_nan());
            match &self.code {
                Code::Scaled { scale, periods } if value.is_finite() => {
                    if !(scale.bounds[0]..=scale.bounds[1]).contains(&value) {
                        note(&mut odd.far_out, row);
                    }
                    inputs[0] = scale.apply(value) as f32;
                    for (period, pair) in periods.iter().zip(inputs[1..].chunks_mut(2)) {
                        let turns = value / period;
                        (pair[0], pair[1]) = ((TAU * (turns - turns as i64 as f64)) as f32).sin_cos();
                    }
                    continue;
                }
                Code::Scaled { scale: Bounded { scale, mean, .. }, .. } => inputs[0] = scale.apply(*mean) as f32,
                Code::Index { categories } => {
                    let gap = if value.is_nan() && self.marks_missing { categories.len() + 1 } else { 0 };
                    inputs[0] = if value.is_finite() { value as f32 + 1.0 } else { gap as f32 };
                    continue;
                }
                Code::OneHot { .. } if value.is_nan() => {}
                Code::OneHot { categories, others } => {
                    if value.is_finite() || *others {
                        inputs[(value as usize).min(categories.len())] = 1.0;
                    }
                    continue;
                }
            }
            if self.marks_missing {
                inputs[last] = 1.0;
            }
        }
    }
}

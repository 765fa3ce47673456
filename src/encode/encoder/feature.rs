//! The inputs that one column of a table gives.

use std::cmp::Reverse;
use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::scale::{Bounded, Scale};
use crate::encode::cells::{is_whole, range};
use crate::encode::schema::reading::{Reading, UNREADABLE};
use crate::encode::schema::vocabulary::{Lookup, Spellings};
use crate::encode::spelling::date::DAY;
use crate::encode::{Choices, Column, Kind, Profile};

/// How many categories get an input of their own, unless the user says otherwise.
pub(super) const MAX_CATEGORIES: usize = 100;
const WEEK: f64 = 7.0 * DAY;
const YEAR: f64 = 365.2425 * DAY;

/// A column, and how it is encoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Its place among the training columns.
    pub column: usize,
    #[serde(flatten)]
    pub reading: Reading,
    pub(crate) code: Code,
    /// Whether a last input is 1 for a missing value. Only what training met can be learnt.
    pub marks_missing: bool,
    /// The share of the training cells that were missing, unreadable or rare.
    pub unknown: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Code {
    /// The scaled value, and then its sine and cosine in each period.
    Scaled { scale: Bounded, periods: Vec<f64> },
    /// An input for each category, and one for all `others` if training had any.
    OneHot { categories: Vec<String>, others: bool },
}

/// What was odd in some cells. Each has a count, and the first row that shows it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Oddities {
    pub missing: usize,
    /// Unreadable, or not one of the categories.
    pub strange: (usize, usize),
    pub far_out: (usize, usize),
}

impl Feature {
    /// Fits the rows that `trains` marks, and no others.
    pub(super) fn fit(place: usize, column: &Column, profile: &Profile, trains: &[bool], choices: &Choices) -> Self {
        let (reading, rows) = (profile.reading.clone(), trains.iter().filter(|&&trains| trains).count());
        let (code, present, known) = if reading.kind == Kind::Category {
            let spellings = Spellings::of(column, &reading.missing, |row| trains[row]);
            let mut categories =
                spellings.map(|spellings| spellings.categories(choices.match_case)).unwrap_or_default();
            let present = categories.iter().map(|category| category.rows).sum();
            let mut ranking: Vec<usize> = (0..categories.len()).collect();
            ranking.sort_by_key(|&place| Reverse(categories[place].rows));
            ranking
                .iter()
                .skip(choices.max_categories.unwrap_or(MAX_CATEGORIES))
                .for_each(|&place| categories[place].rows = 0);
            categories.retain(|category| category.rows > 0);
            let known = categories.iter().map(|category| category.rows).sum();
            (
                Code::OneHot {
                    categories: categories.into_iter().map(|category| category.name).collect(),
                    others: known < present,
                },
                present,
                known,
            )
        } else {
            let (mut values, mut trains) = (reading.values(column), trains.iter());
            values.retain(|value| trains.next() == Some(&true) && value.is_finite());
            (
                Code::Scaled { scale: Bounded::fit(&values), periods: periods(&reading.kind, &values) },
                values.len(),
                values.len(),
            )
        };
        Self { column: place, reading, code, marks_missing: present < rows, unknown: 1.0 - known as f64 / rows as f64 }
    }

    /// How many inputs it gives.
    pub fn width(&self) -> usize {
        usize::from(self.marks_missing)
            + match &self.code {
                Code::Scaled { periods, .. } => 1 + 2 * periods.len(),
                Code::OneHot { categories, others } => categories.len() + usize::from(*others),
            }
    }

    /// Each of its inputs' name and scale, given the column's name.
    pub(super) fn describe(&self, column: &str) -> Vec<(String, Scale)> {
        let (value, mut marks): (_, Vec<String>) = match &self.code {
            Code::Scaled { scale, periods } => {
                let pair = |period: &f64| ["sine", "cosine"].map(|wave| format!("{wave} of {} days", period / DAY));
                (Some((column.into(), scale.scale)), periods.iter().flat_map(pair).collect())
            }
            Code::OneHot { categories, others } => {
                (None, categories.iter().cloned().chain(others.then(|| "(other)".into())).collect())
            }
        };
        marks.extend(self.marks_missing.then(|| "(missing)".into()));
        value.into_iter().chain(marks.iter().map(|mark| (format!("{column}: {mark}"), Scale::NONE))).collect()
    }

    /// The value or the category's number that its `inputs` stand for. A missing one is infinite.
    pub(crate) fn decode(&self, inputs: &[f32]) -> f32 {
        match self.code {
            _ if self.marks_missing && inputs.last() == Some(&1.0) => f32::INFINITY,
            Code::Scaled { .. } => inputs[0],
            Code::OneHot { .. } => inputs.iter().position(|&input| input == 1.0).map_or(-1.0, |place| place as f32),
        }
    }

    /// Whether it was 0 or 1 in training, which another file may spell as no and yes.
    pub(super) fn is_zero_or_one(&self) -> bool {
        let Code::Scaled { scale: Bounded { scale, bounds, .. }, .. } = &self.code else { return false };
        *scale == Scale::NONE && *bounds == [-1.0, 2.0]
    }

    pub(super) fn lookup(&self) -> Option<Lookup<'_>> {
        if let Code::OneHot { categories, .. } = &self.code { Some(Lookup::new(categories)) } else { None }
    }

    /// Writes the inputs of some cells into rows of zeros. `values` are the cells' values, or their categories' places.
    pub(super) fn encode<'a>(
        &self,
        values: &[f64],
        first_row: usize,
        rows: impl Iterator<Item = &'a mut [f32]>,
        odd: &mut Oddities,
    ) {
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
                Code::Scaled { scale: Bounded { scale, bounds: [low, high], .. }, periods } if value.is_finite() => {
                    let bounded = if value < *low {
                        *low
                    } else if value > *high {
                        *high
                    } else {
                        value
                    };
                    if bounded != value {
                        note(&mut odd.far_out, row);
                    }
                    inputs[0] = scale.apply(bounded) as f32;
                    for (period, pair) in periods.iter().zip(inputs[1..].chunks_mut(2)) {
                        let turns = value / period;
                        (pair[0], pair[1]) = ((TAU * (turns - turns as i64 as f64)) as f32).sin_cos();
                    }
                    continue;
                }
                Code::Scaled { scale: Bounded { scale, mean, .. }, .. } => inputs[0] = scale.apply(*mean) as f32,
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

/// The cycles that some dates or times go through.
fn periods(kind: &Kind, values: &[f64]) -> Vec<f64> {
    let [low, high] = range(values);
    // A cycle that training has not been round would meet new values in every later row.
    let is_cycle =
        |&period: &f64| high - low >= 0.9 * period && values.iter().any(|value| !is_whole((value - low) / period));
    match kind {
        Kind::Date { .. } => [YEAR, WEEK, DAY].into_iter().filter(is_cycle).collect(),
        Kind::Time if high <= DAY => [DAY].into_iter().filter(is_cycle).collect(),
        _ => Vec::new(),
    }
}

//! Fits the code of one column.

use std::cmp::Reverse;

use crate::encode::cells::range;
use crate::encode::encoder::{Bounded, Code};
use crate::encode::schema::vocabulary::{FEW_VALUES, Spellings};
use crate::encode::spelling::date::DAY;
use crate::encode::spelling::number::is_whole;
use crate::encode::{Choices, Feature, Kind, Profile, Table};

/// How many categories get an input of their own: where more are embedded, and by default where none are.
const FEW_CATEGORIES: usize = 8;
const MAX_ONE_HOT: usize = 100;
/// A value that fewer rows have may tell whose row it is.
pub(super) const MIN_FREQUENCY: usize = 5;

const WEEK: f64 = 7.0 * DAY;
const YEAR: f64 = 365.2425 * DAY;

/// What becomes of a column with many categories.
#[derive(Clone, Copy, PartialEq)]
pub enum ManyCategories {
    Embedded,
    /// As in the textbook.
    OneHot,
}

impl ManyCategories {
    /// How many of a column's categories are told apart.
    pub(super) fn most(self, choices: &Choices) -> usize {
        choices.max_categories.unwrap_or(if self == Self::OneHot { MAX_ONE_HOT } else { usize::MAX })
    }

    pub(super) fn embeds(self, categories: usize) -> bool {
        self == Self::Embedded && categories > FEW_CATEGORIES
    }
}

impl Feature {
    /// Fits the rows that `trains` marks, and no others.
    pub(crate) fn fit(
        place: usize,
        table: &Table,
        profile: &Profile,
        trains: &[bool],
        choices: &Choices,
        many: ManyCategories,
    ) -> Self {
        let column = &table.columns[place];
        let reading = profile.reading.clone();
        let rows = trains.iter().filter(|&&trains| trains).count();
        let (code, present, known) = if reading.kind == Kind::Category {
            let spellings = Spellings::of(column, &reading.missing, |row| trains[row]);
            let mut categories = spellings.map_or_default(|spellings| spellings.categories(choices.match_case));
            let present = categories.iter().map(|category| category.rows).sum();
            if profile.categories.len() > FEW_VALUES {
                categories.retain(|category| category.rows >= choices.min_frequency.unwrap_or(MIN_FREQUENCY));
            }
            let mut ranking: Vec<usize> = (0..categories.len()).collect();
            ranking.sort_by_key(|&place| Reverse(categories[place].rows));
            ranking.iter().skip(many.most(choices)).for_each(|&place| categories[place].rows = 0);
            categories.retain(|category| category.rows > 0);
            let known = categories.iter().map(|category| category.rows).sum();
            let categories: Vec<String> = categories.into_iter().map(|category| category.name).collect();
            let code = match many.embeds(categories.len()) {
                true => Code::Index { categories },
                false => Code::OneHot { categories, others: known < present },
            };
            (code, present, known)
        } else {
            let mut values = reading.values(column);
            let mut trains = trains.iter();
            values.retain(|value| trains.next() == Some(&true) && value.is_finite());
            let mut scale = if table.given.is_part { Bounded::fit_start(&values) } else { Bounded::fit(&values) };
            profile.range.into_iter().for_each(|range| scale.cover(range));
            (Code::Scaled { scale, periods: periods(&reading.kind, &values) }, values.len(), values.len())
        };
        Self { column: place, reading, code, marks_missing: present < rows, unknown: 1.0 - known as f64 / rows as f64 }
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

//! Tells columns that name or count their rows, and so teach a model nothing about new ones.

use foldhash::HashSet;

use super::vocabulary::Spellings;
use crate::encode::cells::sample;
use crate::encode::spelling::number::is_whole;
use crate::encode::spelling::words;

/// Fewer texts than this are too few to tell.
const FEWEST_TEXTS: usize = 8;
/// So many rising numbers, or so many in any order, are not all different by chance.
const FEWEST_RISING: usize = 5;
const FEWEST_SHUFFLED: usize = 40;
/// A count may have this many numbers for each row, since rows get left out.
const GAPS: f64 = 3.0;
const SAMPLE: usize = 10_000;

pub fn is_mostly_distinct(spellings: &Spellings) -> bool {
    let many = |distinct: usize| distinct >= FEWEST_TEXTS && 2 * distinct > spellings.cells();
    many(spellings.count()) && (spellings.count() > SAMPLE || many(spellings.count_folded()))
}

/// Whether numbers in this range count the rows, or are named so and mostly different. `values` reads them.
pub fn are_identifiers(name: &str, rows: usize, [low, high]: [f64; 2], values: impl Fn() -> Vec<f64>) -> bool {
    let words = words::of_name(name);
    let says_so = words.last().is_some_and(|word| word == "id")
        || ["unnamed 0", "index level 0"].contains(&words.join(" ").as_str());
    let leaves_few_gaps = is_whole(low) && (rows as f64 - 1.0..=GAPS * rows as f64).contains(&(high - low));
    (leaves_few_gaps && is_running_count(&values(), [low, high])) || (says_so && are_mostly_distinct(&values()))
}

fn is_running_count(values: &[f64], [low, high]: [f64; 2]) -> bool {
    let mut seen = vec![false; (high - low) as usize + 1];
    let is_new = |&value: &f64| is_whole(value) && !std::mem::replace(&mut seen[(value - low) as usize], true);
    let is_long = values.len() >= FEWEST_SHUFFLED || (values.len() >= FEWEST_RISING && values.is_sorted());
    // Even steps of more than one are a grid of measurements.
    is_long && values.iter().all(is_new) && seen.windows(2).any(|pair| pair[0] && pair[1])
}

fn are_mostly_distinct(values: &[f64]) -> bool {
    let present = || sample(values, SAMPLE).copied().filter(|value| !value.is_nan());
    let distinct = present().map(f64::to_bits).collect::<HashSet<_>>().len();
    present().all(is_whole) && distinct >= FEWEST_RISING && 2 * distinct > present().count()
}

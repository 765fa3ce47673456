//! Tells columns that name or count their rows, and so teach a model nothing about new ones.

use foldhash::HashSet;

use super::vocabulary::Spellings;
use crate::encode::cells::{is_whole, sample};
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

/// Whole numbers that are all different and leave few gaps.
pub fn is_running_count(values: &[f64], [low, high]: [f64; 2]) -> bool {
    let enough = if values.is_sorted() { FEWEST_RISING } else { FEWEST_SHUFFLED };
    if values.len() < enough || !(values.len() as f64 - 1.0..=GAPS * values.len() as f64).contains(&(high - low)) {
        return false;
    }
    let mut seen = vec![false; (high - low) as usize + 1];
    let is_new = |&value: &f64| is_whole(value) && !std::mem::replace(&mut seen[(value - low) as usize], true);
    // Even steps of more than one are a grid of measurements.
    values.iter().all(is_new) && seen.windows(2).any(|pair| pair[0] && pair[1])
}

/// Mostly different whole numbers, under a name such as `customer_id`.
pub fn is_named_so(name: &str, values: &[f64]) -> bool {
    let words = words::of_name(name);
    let says_so = words.last().is_some_and(|word| word == "id")
        || ["unnamed 0", "index level 0"].contains(&words.join(" ").as_str());
    let present = || sample(values, SAMPLE).copied().filter(|value| !value.is_nan());
    says_so && present().all(is_whole) && {
        let distinct = present().map(f64::to_bits).collect::<HashSet<_>>().len();
        distinct >= FEWEST_RISING && 2 * distinct > present().count()
    }
}

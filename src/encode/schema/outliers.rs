//! Stops at a numeric target that looks like a code or a typo. Leaving its rows out and learning it could both be wrong.

use super::codes;
use super::profile::Profile;
use crate::Result;
use crate::encode::cells::quantile;
use crate::encode::spelling::number;
use crate::encode::{Choices, Table, Task};
use crate::option::{MISSING, USE};
use crate::wording::{count, quoted};

/// Fewer values show nothing of their tail.
const FEWEST_VALUES: usize = 20;
/// More values than this, far from the rest, are a tail.
const MOST_TYPOS: usize = 2;
/// The least and the most times as far from the median as all others that a typo must lie.
const TYPO_FACTORS: [f64; 2] = [10.0, 1000.0];

pub fn check(table: &Table, column: usize, profile: &Profile, task: Task, choices: &Choices) -> Result<()> {
    let (cells, Some(ends)) = (&table.columns[column], profile.range) else { return Ok(()) };
    // The first rows clear most targets, since what stands out from all values does from these.
    let mut first = Vec::new();
    cells.chunks.iter().take(1).for_each(|chunk| profile.reading.read(chunk, &mut first));
    let [low, high] = [0.1, 0.9].map(|share| (first.len() >= 100).then(|| quantile(&mut first, share)));
    let is_narrow = low.zip(high).is_some_and(|(low, high)| 2.0 * (ends[1] - ends[0]) < TYPO_FACTORS[0] * (high - low));
    let is_kept = choices.missing.as_ref().is_some_and(|given| given.0.is_empty());
    if is_kept || (is_narrow && !codes::may_occur(ends, &first)) {
        return Ok(());
    }
    let values = &profile.reading.values(cells);
    let refuse = |value: f64, problem: &str| {
        let row = values.iter().position(|&own| own == value);
        let written = number::written(value);
        let rows = count(values.iter().filter(|&&own| own == value).count(), "row");
        let keep = table.argument(column);
        let remedy = format!(
            "If it is real, pass {}. If not, correct it, or pass {} to leave out the {rows} with it.",
            USE.with(&keep),
            MISSING.with(&written)
        );
        Err(table.fault(column, row, format!("{} {problem}", quoted(&written)), remedy))
    };
    // A class of 99 does no harm.
    let is_code = |&end: &f64| (task == Task::Regression || end < 0.0) && codes::is_code(end, values);
    match ends.into_iter().find(is_code) {
        Some(code) => refuse(code, "looks like a code for a missing value"),
        None if task == Task::Regression
            && let Some(typo) = typo(values) =>
        {
            refuse(typo, "lies so far from all other targets that it looks like a typo, and it would outweigh them")
        }
        None => Ok(()),
    }
}

/// A value that lies far beyond the rest. The longer their own tail is, the further it must lie.
fn typo(values: &[f64]) -> Option<f64> {
    let mut distances = Some(values.to_vec()).filter(|values| values.len() >= FEWEST_VALUES)?;
    let median = quantile(&mut distances, 0.5);
    distances.iter_mut().for_each(|value| *value = (*value - median).abs());
    // Where most rows have one value, the others show the tail.
    if distances.iter().filter(|&&distance| distance > 0.0).count() >= FEWEST_VALUES {
        distances.retain(|&distance| distance > 0.0);
    }
    let bulk = quantile(&mut distances, 0.8);
    let last = distances.len() - 1;
    let farthest = [0, 1, MOST_TYPOS].map(|rank| *distances.select_nth_unstable_by(last - rank, f64::total_cmp).1);
    let is_apart = |pair: &[f64]| {
        pair[1] > 0.0 && pair[0] > pair[1] * (2.0 * pair[1] / bulk).clamp(TYPO_FACTORS[0], TYPO_FACTORS[1])
    };
    values
        .iter()
        .copied()
        .find(|value| (value - median).abs() == farthest[0])
        .filter(|_| farthest.windows(2).any(is_apart))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn long_tails_are_seldom_taken_for_typos() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        let mut lognormal = |deviation: f64| -> Vec<f64> {
            (0..500).map(|_| (deviation * random.sample::<f64, _>(rand_distr::StandardNormal)).exp()).collect()
        };
        let false_alarms = (0..400).filter(|round| typo(&lognormal(f64::from(1 + round % 4) * 0.6)).is_some()).count();
        assert!(false_alarms <= 2, "{false_alarms}");
        assert_eq!(typo(&[lognormal(0.5), vec![1000.0]].concat()), Some(1000.0));
    }
}

//! Finds the numbers, such as -999, that stand in a column for a missing value.

use crate::encode::cells::{is_whole, range};
use crate::encode::spelling::number;

/// A code is repeated at least this often, and in at least this share of the rows.
const FEWEST_REPEATS: usize = 3;
const LEAST_SHARE: f64 = 0.001;
/// How many times the size of the rest a code of nines has, and any other code.
const NINES_APART: f64 = 3.0;
const OTHERS_APART: f64 = 100.0;
/// Only among this many different values does one that is not all nines stand out as a code.
const VARIETY: usize = 10;
const MOST_CODES: usize = 4;

/// Turns the codes among a column's values into NaN, and returns each with its count.
pub fn remove(values: &mut [f64]) -> Vec<(f64, usize)> {
    let mut codes = Vec::new();
    while codes.len() < MOST_CODES {
        let Some((code, count)) = range(values.iter().copied()).into_iter().find_map(|end| as_code(values, end)) else {
            break;
        };
        values.iter_mut().filter(|value| **value == code).for_each(|value| *value = f64::NAN);
        codes.push((code, count));
    }
    codes
}

fn as_code(values: &[f64], end: f64) -> Option<(f64, usize)> {
    let nines = count_nines(end);
    if end == 0.0 || !end.is_finite() || (nines < 2 && !is_whole(end) && end.abs() < 1e15) {
        return None;
    }
    let count = values.iter().filter(|&&value| value == end).count();
    if count < FEWEST_REPEATS.max((LEAST_SHARE * values.len() as f64) as usize) {
        return None;
    }
    // Other codes of nines, such as 998's neighbour 999 or a -999 beside 9999, are no part of the rest.
    let is_rest = |value: f64| {
        value != end && !(nines >= 2 && value.abs() >= 999.0 && value * end < 0.0 && count_nines(value) >= 3)
    };
    let rest = || values.iter().copied().filter(|&value| !value.is_nan() && is_rest(value));
    let [low, high] = range(rest());
    let (size, span, gap) = (low.abs().max(high.abs()), high - low, (low - end).max(end - high));
    let other_sign = end < 0.0 && low >= 0.0;
    let stands_out = match nines {
        _ if low >= high => false,
        2.. => other_sign || end.abs() >= NINES_APART * size,
        1 if other_sign => gap > span / 2.0,
        _ => {
            ((other_sign && gap > span / 2.0 && end.abs() >= 100.0)
                || (other_sign && gap > span)
                || end.abs() >= OTHERS_APART * size)
                && distinct(rest(), VARIETY) >= VARIETY
        }
    };
    stands_out.then_some((end, count))
}

/// How many digits a number such as -99.9 has, or 0 if any is not a nine.
fn count_nines(value: f64) -> usize {
    let digits = number::written(value).replace(['-', '.'], "");
    if digits.bytes().all(|digit| digit == b'9') { digits.len() } else { 0 }
}

/// How many different values there are, up to `most`.
pub fn distinct(values: impl Iterator<Item = f64>, most: usize) -> usize {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
            if seen.len() == most {
                break;
            }
        }
    }
    seen.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The codes found among 200 values from `low` to `high`, and five of each of the `others`.
    fn codes(low: f64, high: f64, others: &[f64]) -> Vec<f64> {
        let rest = (0..200).map(|step| (low + (high - low) * f64::from(step) / 199.0).round());
        remove(&mut rest.chain(others.repeat(5)).collect::<Vec<_>>()).into_iter().map(|(code, _)| code).collect()
    }

    #[test]
    fn a_value_of_another_sign_or_size_is_a_code() {
        assert_eq!(codes(20_000.0, 900_000.0, &[-999.0]), [-999.0]);
        assert_eq!(codes(-30.0, 45.0, &[-999.9, 9999.0]), [-999.9, 9999.0]);
        assert_eq!(codes(1.0, 5.0, &[99.0, 999.0, -9.0]), [999.0, 99.0, -9.0]);
        assert_eq!(codes(600.0, 2000.0, &[-200.0]), [-200.0]);
        assert_eq!(codes(-40.0, 40.0, &[-32_768.0]), [-32_768.0]);
    }

    #[test]
    fn zeros_caps_and_lone_outliers_are_data() {
        for (low, high, other) in [
            (5000.0, 6000.0, 0.0),
            (0.0, 41_310.0, 99_999.0),
            (15_000.0, 500_000.0, 500_001.0),
            (0.0, 98.0, 99.0),
            (-2000.0, 2000.0, -999.0),
            (0.0, 1.0, -1.0),
            (1.0, 5.0, -1.0),
            (0.0, 0.0, 999.0),
            (3.0, 7.0, 1000.0),
        ] {
            assert_eq!(codes(low, high, &[other]), [0.0; 0], "{other}");
        }
        assert_eq!(remove(&mut [1.0, 2.0, 3.0, 4.0, -999.0]), []);
    }
}

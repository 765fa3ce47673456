//! Finds the numbers, such as -999, that stand in a column for a missing value.

use crate::encode::cells::range;
use crate::encode::spelling::number;
use crate::encode::spelling::number::is_whole;

/// A code is repeated at least this often, and in at least this share of the rows.
const FEWEST_REPEATS: usize = 3;
const LEAST_SHARE: f64 = 0.001;
/// How many times the size and the range of the rest a code of nines, or a large negative one, lies off; and any other.
const NINES_APART: f64 = 3.0;
const OTHERS_APART: f64 = 100.0;
/// Only among this many different values does one that is not all nines stand out as a code.
const VARIETY: usize = 10;
const MOST_CODES: usize = 4;

/// Turns the codes among a column's values into NaN, and returns each with its count.
pub fn remove(values: &mut [f64]) -> Vec<(f64, usize)> {
    let mut codes = Vec::new();
    while codes.len() < MOST_CODES {
        let Some((code, count)) = range(values).into_iter().find_map(|end| as_code(values, end)) else {
            break;
        };
        values.iter_mut().filter(|value| **value == code).for_each(|value| *value = f64::NAN);
        codes.push((code, count));
    }
    codes
}

/// Whether a column with this range may have a code, going by a sample of its values. Most columns can not.
pub fn may_occur(range: [f64; 2], sample: &[f64]) -> bool {
    range.into_iter().any(|end| stands_out(end, sample) != Some(false))
}

fn as_code(values: &[f64], end: f64) -> Option<(f64, usize)> {
    let count = values.iter().filter(|&&value| value == end).count();
    let is_repeated = count >= FEWEST_REPEATS.max((LEAST_SHARE * values.len() as f64) as usize);
    let is_varied = || distinct(values.iter().copied().filter(|value| !value.is_nan()), VARIETY + 1) > VARIETY;
    (is_repeated && stands_out(end, values) == Some(true) && (end == -9.0 || count_nines(end) >= 2 || is_varied()))
        .then_some((end, count))
}

/// Whether the value at one end has a sign or a size that the rest never has. `None` if the rest is all one value.
fn stands_out(end: f64, values: &[f64]) -> Option<bool> {
    let is_nines = count_nines(end) >= 2;
    if end == 0.0 || !end.is_finite() || (!is_nines && !is_whole(end) && end.abs() < 1e15) {
        return Some(false);
    }
    // 999 may be a code beside -999.
    let is_rest = |&value: &f64| value != end && !(is_nines && value == -end);
    let [low, high] = range(&values.iter().copied().filter(is_rest).collect::<Vec<_>>());
    let (size, other_sign) = (low.abs().max(high.abs()), if end < 0.0 { low >= 0.0 } else { high <= 0.0 });
    let (larger, gap) = (end.abs() / size, (low - end).max(end - high) / (high - low));
    let stands_out = match end {
        // Among prices such as 149 and 299, 999 is one more.
        0.0.. if is_nines && low > 0.0 && [low, high].iter().all(|&rest| number::written(rest).ends_with('9')) => false,
        ..0.0 if is_nines && end <= NINES_APART * low && gap > 0.5 => true,
        _ if is_nines => other_sign || larger.min(gap) >= NINES_APART,
        -9.0 | ..=-100.0 if (other_sign && gap > 0.5) || (end != -9.0 && larger.min(gap) >= NINES_APART) => true,
        _ => (other_sign && gap > 1.0) || larger >= OTHERS_APART,
    };
    (low < high).then_some(stands_out)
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
        assert_eq!(codes(-30.0, 45.0, &[-999.9, 9999.0]), [9999.0, -999.9]);
        assert_eq!(codes(1.0, 5.0, &[99.0, 999.0, -9.0]), [999.0, 99.0, -9.0]);
        assert_eq!(codes(600.0, 2000.0, &[-200.0]), [-200.0]);
        assert_eq!(codes(-40.0, 40.0, &[-32_768.0]), [-32_768.0]);
        assert_eq!(codes(-17_000.0, 0.0, &[365_243.0]), [365_243.0]);
        assert_eq!(codes(-20.0, 110.0, &[-99.0]), [-99.0]);
        assert_eq!(codes(-2.0, 45.0, &[-200.0]), [-200.0]);
    }

    #[test]
    fn zeros_caps_and_lone_outliers_are_data() {
        for (low, high, other) in [
            (5000.0, 6000.0, 0.0),
            (0.0, 41_310.0, 99_999.0),
            (15_000.0, 500_000.0, 500_001.0),
            (0.0, 98.0, 99.0),
            (0.0, 30.0, 99.9),
            (149.0, 299.0, 999.0),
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

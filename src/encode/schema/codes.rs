//! Finds the numbers, such as -999, that stand in a column for a missing value.
//!
//! A code is all nines, or has a sign that the rest never have. A value that is merely large is data.

use crate::encode::cells::range;
use crate::encode::spelling::number;
use crate::encode::spelling::number::is_whole;

/// In an input, a code is repeated at least this often, and in at least this share of the rows.
const FEWEST_REPEATS: usize = 3;
const LEAST_SHARE: f64 = 0.001;
/// How many times the size and the range of the rest a code lies off; and 99, which is a common price.
const APART: f64 = 3.0;
const TWO_NINES_APART: f64 = 9.0;
/// Only among this many different values does one that is not all nines stand out as a code.
const VARIETY: usize = 10;
const MOST_CODES: usize = 4;

/// The codes among an input's values.
pub fn of_input(mut values: Vec<f64>) -> Vec<f64> {
    let fewest = FEWEST_REPEATS.max((LEAST_SHARE * values.len() as f64) as usize);
    // Beside blanks, a real 999 would be lost. Alone, it keeps an input of its own as the mark of a missing cell.
    let has_blanks = values.iter().any(|value| value.is_nan());
    let mut codes = Vec::new();
    while codes.len() < MOST_CODES {
        let is_code = |&end: &f64| {
            (end < 0.0 || !has_blanks)
                && values.iter().filter(|&&value| value == end).count() >= fewest
                && is_code(end, &values)
        };
        let Some(code) = range(&values).into_iter().find(is_code) else { break };
        values.retain(|&value| value != code);
        codes.push(code);
    }
    codes
}

/// Whether what so many other `columns` have as a code is one among these values too. It need not stand out as far.
pub fn is_shared(code: f64, columns: usize, values: &[f64]) -> bool {
    let [low, high] = range(&Vec::from_iter(values.iter().copied().filter(|&value| value != code)));
    let gap = (low - code).max(code - high) / (high - low);
    (code < 0.0 && low >= 0.0) || (columns > 1 && code.abs() > 100.0 && gap > 0.5 && !are_prices([low, high]))
}

/// Among prices such as 149 and 299, 999 is one more.
fn are_prices(range: [f64; 2]) -> bool {
    range.iter().all(|&end| end > 0.0 && number::written(end).ends_with('9'))
}

/// Whether a column with this range may have a code, going by a sample of its values. Most columns can not.
pub fn may_occur(range: [f64; 2], sample: &[f64]) -> bool {
    range.into_iter().any(|end| stands_out(end, sample) != Some(false))
}

/// Whether the value at one `end` of some values looks like a code.
pub fn is_code(end: f64, values: &[f64]) -> bool {
    let is_varied = || distinct(values.iter().copied().filter(|value| !value.is_nan()), VARIETY + 1) > VARIETY;
    stands_out(end, values) == Some(true) && (end == -9.0 || count_nines(end) >= 2 || is_varied())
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
    let size = low.abs().max(high.abs());
    let other_sign = if end < 0.0 { low >= 0.0 } else { high <= 0.0 };
    let larger = end.abs() / size;
    let gap = (low - end).max(end - high) / (high - low);
    let stands_out = match end {
        0.0.. if is_nines && are_prices([low, high]) => false,
        ..0.0 if is_nines && end <= APART * low && gap > 0.5 => true,
        99.0 => other_sign || larger.min(gap) >= TWO_NINES_APART,
        _ if is_nines => other_sign || larger.min(gap) >= APART,
        -9.0 | ..=-100.0 if (other_sign && gap > 0.5) || (end != -9.0 && larger.min(gap) >= APART) => true,
        _ => other_sign && gap > 1.0 && (end < 0.0 || low < 0.0),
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
        of_input(rest.chain(others.repeat(5)).collect())
    }

    #[test]
    fn a_value_of_another_sign_or_size_is_a_code() {
        assert_eq!(codes(20_000.0, 900_000.0, &[-999.0]), [-999.0]);
        assert_eq!(codes(-30.0, 45.0, &[-999.9, 9999.0]), [9999.0, -999.9]);
        assert_eq!(codes(1.0, 5.0, &[99.0, 999.0]), [999.0, 99.0]);
        assert_eq!(codes(1.0, 5.0, &[-9.0]), [-9.0]);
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
            (5.0, 25.0, 99.0),
            (50.0, 900.0, 100_000.0),
        ] {
            assert_eq!(codes(low, high, &[other]), [0.0; 0], "{other}");
        }
        assert_eq!(of_input(vec![1.0, 2.0, 3.0, 4.0, -999.0]), [0.0; 0]);
    }
}

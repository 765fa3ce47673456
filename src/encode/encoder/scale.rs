//! Brings a column's numbers to about -1 to 1.

use serde::{Deserialize, Serialize};

use crate::encode::cells::{quantile, range, sample};

/// How many values show where a column's bulk lies.
const SAMPLE: usize = 4096;
/// The share at each end that is no part of the bulk.
const TAIL: f64 = 0.01;
/// A value this many times the bulk's width away from it is wild.
const WILD: f64 = 10.0;
/// Keeps a column that is nearly always one value from giving huge inputs when it is not.
const LARGEST_INPUT: f64 = 16.0;
/// How many digits after the first of its spread a prediction has.
const DIGITS: i32 = 7;
/// Sums and differences of numbers up to this size stay finite.
const HUGE: f64 = 1e290;

/// Turns a value into `(value - centre) / spread`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub centre: f64,
    pub spread: f64,
}

impl Scale {
    /// Leaves values as they are.
    pub(super) const NONE: Self = Self { centre: 0.0, spread: 1.0 };

    /// The mean and the standard deviation of some values, which lie in a range.
    pub(super) fn standard(values: impl Iterator<Item = f64>, [low, high]: [f64; 2]) -> Self {
        let (middle, span) = (low / 2.0 + high / 2.0, (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE));
        // In units of the span nothing overflows, and a large offset costs no digits.
        let add = |[count, sum, squares]: [f64; 3], unit: f64| [count + 1.0, sum + unit, squares + unit * unit];
        let [count, sum, squares] = values.map(|value| (value - middle) / span).fold([0.0; 3], add);
        let deviation = span * (squares / count - (sum / count).powi(2)).max(0.0).sqrt();
        Self { centre: middle + span * sum / count, spread: if deviation > 0.0 { deviation } else { 1.0 } }
    }

    pub(super) fn apply(self, value: f64) -> f64 {
        (value - self.centre) / self.spread
    }

    /// The value that an output stands for, without the digits that an f32 network cannot mean.
    pub fn undo(self, output: f64) -> f64 {
        let (value, places) = (self.centre + self.spread * output, DIGITS - self.spread.log10().floor() as i32);
        // Only powers of ten that an f64 holds exactly give short decimals.
        match places {
            0..=22 => (value * 10_f64.powi(places)).round() / 10_f64.powi(places),
            -22..0 => (value / 10_f64.powi(-places)).round() * 10_f64.powi(-places),
            _ => value,
        }
    }
}

/// A scale for inputs, which a few wild values cannot distort.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounded {
    #[serde(flatten)]
    pub scale: Scale,
    /// A value beyond these is far out, and counts as the nearer one.
    pub bounds: [f64; 2],
    /// What stands in for a missing value.
    pub mean: f64,
}

impl Bounded {
    /// None of the values is missing.
    pub(super) fn fit(values: &[f64]) -> Self {
        let mut sample: Vec<f64> = sample(values, SAMPLE).copied().collect();
        let [mut low, mut high] = range(values).map(|end| end.clamp(-HUGE, HUGE));
        if low >= high {
            let only = if values.is_empty() { 0.0 } else { low };
            return Self { scale: Scale { centre: only, spread: 1.0 }, bounds: [only; 2], mean: only };
        }
        // Even in a short column, the one value at each end may be wild.
        let tail = TAIL.max(1.0 / sample.len() as f64);
        let [first, last] = [tail, 1.0 - tail].map(|share| quantile(&mut sample, share));
        if first < last {
            [low, high] = [low.max(first - WILD * (last - first)), high.min(last + WILD * (last - first))];
        }
        let standard = Scale::standard(values.iter().map(|value| value.max(low).min(high)), [low, high]);
        // Two values become 0 and 1, however they are spelt.
        let scale = if values.iter().all(|&value| value == low || value == high) {
            Scale { centre: low, spread: high - low }
        } else {
            Scale { spread: standard.spread.max((high - low) / LARGEST_INPUT), ..standard }
        };
        Self { scale, bounds: [2.0 * low - high, 2.0 * high - low], mean: standard.centre }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_offset_costs_no_digits() {
        let Bounded { scale, .. } = Bounded::fit(&[1e15 + 1.0, 1e15 + 2.0, 1e15 + 3.0]);
        assert!((scale.apply(1e15 + 3.0) - 1.5_f64.sqrt()).abs() < 1e-9, "{scale:?}");
    }

    #[test]
    fn one_wild_value_does_not_flatten_the_rest() {
        for rows in [30, 1000] {
            let values: Vec<f64> = (0..rows).map(f64::from).chain([1e300]).collect();
            let Bounded { scale, bounds, .. } = Bounded::fit(&values);
            assert!(scale.apply(rows.into()) - scale.apply(0.0) > 0.5 && scale.apply(bounds[1]) < 40.0, "{scale:?}");
        }
    }
}

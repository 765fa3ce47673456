//! Fits the scale of some numbers.

use super::feature::MIN_FREQUENCY;
use crate::encode::Scale;
use crate::encode::cells::{quantile, range, sample};
use crate::encode::encoder::{Bounded, Tails};
use crate::network::Activation;

/// How many values show where a column's bulk lies.
const SAMPLE: usize = 4096;
/// The share at each end that is no part of the bulk.
const TAIL: f64 = 0.01;
/// A value this many times the bulk's width away from it is wild.
const WILD: f64 = 10.0;
/// Keeps a column that is nearly always one value from giving huge inputs when it is not.
const LARGEST_INPUT: f64 = 16.0;
/// Sums and differences of numbers up to this size stay finite.
const HUGE: f64 = 1e290;
/// Fewer values say too little of the scale of those that are still to come.
pub(super) const FEWEST_AT_START: usize = 20;
/// How many times the width of the first values' bounds those to come may lie beyond them.
const LEEWAY: f64 = 3.0;

impl Scale {
    /// The mean and the standard deviation of some values, which lie in a range.
    pub(crate) fn standard(values: impl Iterator<Item = f64>, [low, high]: [f64; 2]) -> Self {
        let middle = low / 2.0 + high / 2.0;
        let span = (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
        // In units of the span nothing overflows, and a large offset costs no digits.
        let add = |[count, sum, squares]: [f64; 3], unit: f64| [count + 1.0, sum + unit, squares + unit * unit];
        let [count, sum, squares] = values.map(|value| (value - middle) / span).fold([0.0; 3], add);
        let deviation = span * (squares / count - (sum / count).powi(2)).max(0.0).sqrt();
        Self { centre: middle + span * sum / count, spread: if deviation > 0.0 { deviation } else { 1.0 } }
    }

    /// This scale of a target in some range, or another if an output with that `activation` could not cover it.
    pub(super) fn for_output(self, activation: Activation, range: [f64; 2]) -> Self {
        let [low, high] = rounded_outward(range);
        let onto = |[least, most]: [f64; 2]| {
            // A probability is learnt as it is.
            if least <= low && high <= most && 10.0 * (high - low) > most - least {
                return Self::NONE;
            }
            let spread = (high - low) / (most - least);
            Self { centre: low - least * spread, spread }
        };
        match activation {
            Activation::Sigmoid if low < high => onto([0.0, 1.0]),
            Activation::Tanh if low < high => onto([-1.0, 1.0]),
            Activation::Relu | Activation::LeakyRelu | Activation::Gelu => Self { centre: low, ..self },
            _ => self,
        }
    }
}

/// To the second digit of its width, so that a model does not store one row's value.
fn rounded_outward([low, high]: [f64; 2]) -> [f64; 2] {
    let per_unit = 10_f64.powf(1.0 - (high - low).log10().floor());
    let rounded = [(low * per_unit).floor() / per_unit, (high * per_unit).ceil() / per_unit];
    if rounded.iter().all(|end| end.is_finite()) { rounded } else { [low, high] }
}

/// One width beyond each end of a range.
fn bounds_of(range: [f64; 2]) -> [f64; 2] {
    let [low, high] = rounded_outward(range.map(|end| end.clamp(-HUGE, HUGE)));
    [2.0 * low - high, 2.0 * high - low]
}

impl Bounded {
    /// None of the values is missing.
    pub(crate) fn fit(values: &[f64]) -> Self {
        let mut sample: Vec<f64> = sample(values, SAMPLE).copied().collect();
        let [mut low, mut high] = range(values).map(|end| end.clamp(-HUGE, HUGE));
        // The value of a row or two must not be stored.
        let is_rare = |end: f64| values.iter().filter(|&&value| value == end).nth(MIN_FREQUENCY - 1).is_none();
        if low == high && is_rare(low) {
            [low, high] = [low.min(0.0), high.max(0.0)];
        }
        if low >= high {
            let only = if values.is_empty() { 0.0 } else { low };
            return Self {
                scale: Scale { centre: only, spread: 1.0 },
                bounds: [only; 2],
                mean: only,
                tails: Tails::Clipped,
            };
        }
        // Even in a short column, the one value at each end may be wild.
        let tail = TAIL.max(1.0 / sample.len() as f64);
        let [first, last] = [tail, 1.0 - tail].map(|share| quantile(&mut sample, share));
        if first < last {
            [low, high] = [low.max(first - WILD * (last - first)), high.min(last + WILD * (last - first))];
        }
        let standard = Scale::standard(values.iter().map(|value| value.max(low).min(high)), [low, high]);
        let bounds = bounds_of([low, high]);
        // Two values become 0 and 1, however they are spelt.
        if values.iter().all(|&value| value == low || value == high) {
            let [low, high] = if is_rare(low) || is_rare(high) { rounded_outward([low, high]) } else { [low, high] };
            let mean = if values.len() < MIN_FREQUENCY { low.midpoint(high) } else { standard.centre };
            return Self { scale: Scale { centre: low, spread: high - low }, bounds, mean, tails: Tails::Clipped };
        }
        let scale = Scale { spread: standard.spread.max((bounds[1] - bounds[0]) / 3.0 / LARGEST_INPUT), ..standard };
        Self { scale, bounds, mean: standard.centre, tails: Tails::Clipped }
    }

    /// Moves the bounds so that no value in this range is cut off. Those within the old bounds keep their inputs.
    pub(crate) fn cover(&mut self, [low, high]: [f64; 2]) {
        let [least, most] = self.bounds;
        if least <= low && high <= most {
            return;
        }
        if self.tails == Tails::Clipped {
            self.tails = Tails::Logarithmic(self.bounds);
        }
        self.bounds = bounds_of([low.min(least), high.max(most)]);
    }

    /// The same for the first values of many. It leaves room for the rest.
    pub(super) fn fit_start(values: &[f64]) -> Self {
        let Self { scale, bounds: [low, high], mean, tails } = Self::fit(values);
        if values.len() < FEWEST_AT_START || low == high {
            let scale = if values.len() < FEWEST_AT_START { Scale::NONE } else { scale };
            return Self { scale, bounds: [-HUGE, HUGE], mean, tails };
        }
        Self { scale, bounds: [low - LEEWAY * (high - low), high + LEEWAY * (high - low)], mean, tails }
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

    #[test]
    fn wild_values_neither_flatten_the_rest_nor_merge() {
        for rows in [300, 1000] {
            let values: Vec<f64> = (0..rows).map(f64::from).chain([1e9, 1e12]).collect();
            let mut scale = Bounded::fit(&values);
            scale.cover(range(&values));
            let [first, last, wild, wilder] = [0.0, rows.into(), 1e9, 1e12].map(|value| scale.apply(value));
            assert!(last - first > 0.5 && wild + 1.0 < wilder && wilder < 60.0, "{scale:?}");
        }
    }
}

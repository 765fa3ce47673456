//! One axis of a plot: its range and its ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use super::Scale;
use crate::wording::significant;

/// The share of the range that is added at each end.
const MARGIN: f64 = 0.03;
/// Larger values are cut off, so that differences stay finite.
const FARTHEST: f64 = 1e300;

#[derive(Clone)]
pub struct Ruler {
    pub scale: Scale,
    /// The positions of its ends.
    pub low: f64,
    pub high: f64,
}

impl Ruler {
    pub fn new(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        let positions = values.map(|value| scale.forward(value)).filter(|position| position.abs() < FARTHEST);
        let (low, high) =
            positions.map(|at| (at, at)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let is_flat = high - low <= 1e-9 * high.abs().max(1e-30);
        let margin = if is_flat { 0.5 * high.abs().max(1.0) } else { MARGIN * (high - low) };
        Self { scale, low: low - margin, high: high + margin }
    }

    /// How far along it a position lies, from 0 to 1.
    pub fn share(&self, position: f64) -> f64 {
        ((position - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The positions of up to `most` round values.
    pub fn ticks(&self, most: usize) -> Vec<f64> {
        let round = |low: f64, high: f64| RangedCoordf64::from(low..high).key_points(most);
        if self.scale == Scale::Linear {
            return round(self.low, self.high);
        }
        let within = |positions: Vec<f64>| {
            positions.into_iter().filter(|at| (self.low..=self.high).contains(at)).collect::<Vec<_>>()
        };
        let powers = self.low.floor() as i32..=self.high.floor() as i32;
        let stride = ((self.high - self.low) / most as f64).ceil() as i32;
        let whole = within(powers.clone().filter(|power| power % stride == 0).map(f64::from).collect());
        let finer =
            within(powers.flat_map(|power| [1.0, 2.0, 5.0].map(|lead: f64| f64::from(power) + lead.log10())).collect());
        if self.scale == Scale::Log && whole.len() < 3 && (3..=most).contains(&finer.len()) {
            finer
        } else if whole.len() >= 2 {
            whole
        } else {
            round(self.scale.back(self.low), self.scale.back(self.high))
                .into_iter()
                .map(|value| self.scale.forward(value))
                .collect()
        }
    }

    pub fn label(&self, position: f64) -> String {
        let is_long = (self.low < -4.0 || self.high >= 5.0) && self.high - self.low >= 3.0;
        if self.scale == Scale::Log && is_long && position.fract() == 0.0 {
            let raised = |digit: char| {
                digit.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
            };
            return "10".chars().chain((position as i32).to_string().chars().map(raised)).collect();
        }
        let is_zero = self.scale == Scale::Linear && position.abs() < 1e-9 * (self.high - self.low);
        significant(if is_zero { 0.0 } else { self.scale.back(position) }, 10).replacen('-', "−", 1)
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &position: &f64, (first, last): (i32, i32)) -> i32 {
        first + (self.share(position) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks(hint.max_num_points()) }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, &position: &f64) -> String {
        self.label(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_values_at_any_range() {
        let cases: [(_, &[f64], &str); 7] = [
            (Scale::Linear, &[-0.3, 0.3], "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"),
            (Scale::Log, &[1.0, 5000.0, 0.0, f64::NAN], "1 10 100 1000"),
            (Scale::Log, &[1e-12, 1.0], "10⁻¹² 10⁻¹⁰ 10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰"),
            (Scale::Log, &[0.2, 10.0], "0.2 0.5 1 2 5 10"),
            (Scale::Log, &[0.3, 0.45], "0.3 0.35 0.4 0.45"),
            (Scale::Log2, &[4.0, 64.0], "4 8 16 32 64"),
            (Scale::Linear, &[2.0], "1 1.5 2 2.5 3"),
        ];
        for (scale, values, want) in cases {
            let ruler = Ruler::new(scale, values.iter().copied());
            assert_eq!(ruler.ticks(7).into_iter().map(|tick| ruler.label(tick)).collect::<Vec<_>>().join(" "), want);
        }
    }
}

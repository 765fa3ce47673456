//! Brings a column's numbers to about -1 to 1.

use serde::{Deserialize, Serialize};

/// How many digits after the first of its spread a prediction has.
const DIGITS: i32 = 7;

/// Turns a value into `(value - centre) / spread`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub centre: f64,
    pub spread: f64,
}

impl Scale {
    /// Leaves values as they are.
    pub(crate) const NONE: Self = Self { centre: 0.0, spread: 1.0 };

    pub(crate) fn apply(self, value: f64) -> f64 {
        (value - self.centre) / self.spread
    }

    /// The value that an output stands for, without the digits that an f32 network cannot mean.
    pub fn undo(self, output: f64) -> f64 {
        let value = self.centre + self.spread * output;
        let places = DIGITS.saturating_sub(self.spread.log10().floor() as i32);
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
    /// A value beyond these is far out. Training has none.
    pub bounds: [f64; 2],
    /// What stands in for a missing value.
    pub mean: f64,
    #[serde(default)]
    pub tails: Tails,
}

/// What becomes of the values at a column's ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tails {
    /// One beyond the bounds counts as the nearer of them, so it cannot swamp a network.
    #[default]
    Clipped,
    /// The same, and beyond these two values the input grows only as a logarithm. Training had wild values.
    Logarithmic([f64; 2]),
    /// Nothing, so a linear model extrapolates.
    Linear,
}

impl Bounded {
    /// The values between which an input is just the scaled value, and nothing is odd.
    pub(crate) fn usual(&self) -> [f64; 2] {
        if let Tails::Logarithmic(usual) = self.tails { usual } else { self.bounds }
    }

    /// The input for a finite value.
    pub(crate) fn apply(&self, value: f64) -> f64 {
        let within = |[low, high]: [f64; 2]| self.scale.apply(value.max(low).min(high));
        match self.tails {
            Tails::Clipped => within(self.bounds),
            Tails::Logarithmic(usual) => {
                let beyond = within(self.bounds) - within(usual);
                within(usual) + beyond.abs().min(f64::MAX).ln_1p().copysign(beyond)
            }
            Tails::Linear => self.scale.apply(value),
        }
    }
}

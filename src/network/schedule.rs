//! The rate of each step.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

/// How the rate `a` changes with the step number `k`, counted from 1.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum StepRule {
    /// `a`
    Constant,
    /// `a / (b + k)`, which is `a / k` with no offset.
    Inverse,
    /// `a / sqrt(b + k)`
    InverseSqrt,
    /// Up to `a` over the warm-up, then down to zero in a line.
    Linear,
    /// Up to `a` over the warm-up, then down to zero along half a cosine.
    Cosine,
}

/// A step rule with its constants.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    pub rule: StepRule,
    /// The rule's `a`.
    pub rate: f64,
    /// The `b` of the inverse rules.
    pub offset: f64,
    /// The share of the steps in which a linear or cosine rate rises. Below 1.
    pub warmup: f64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { rule: StepRule::Constant, rate: 0.0, offset: 0.0, warmup: 0.0 }
    }
}

impl Schedule {
    /// The rate of step number `step`, counted from 0, in a run of `steps`. It is never zero.
    pub fn rate_at(&self, step: u64, steps: u64) -> f64 {
        let k = step as f64 + 1.0;
        let rising = k / (self.warmup * steps as f64);
        let left = ((1.0 - step as f64 / steps as f64) / (1.0 - self.warmup)).min(1.0);
        self.rate
            * match self.rule {
                StepRule::Constant => 1.0,
                StepRule::Inverse => (self.offset + k).recip(),
                StepRule::InverseSqrt => (self.offset + k).sqrt().recip(),
                StepRule::Linear => rising.min(left),
                StepRule::Cosine => rising.min((left * PI / 2.0).sin().powi(2)),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::StepRule::*;
    use super::*;

    #[test]
    fn rules_follow_their_formulas() {
        let cases = [
            (Constant, 0.0, 0.0, [2.0, 2.0, 2.0, 2.0]),
            (Inverse, 0.0, 0.0, [2.0, 0.1, 2.0 / 61.0, 0.02]),
            (Inverse, 10.0, 0.0, [2.0 / 11.0, 2.0 / 30.0, 2.0 / 71.0, 2.0 / 110.0]),
            (InverseSqrt, 0.0, 0.0, [2.0, 0.447_213_595, 0.256_073_760, 0.2]),
            (Linear, 0.0, 0.0, [2.0, 1.62, 0.8, 0.02]),
            (Linear, 0.0, 0.2, [0.1, 2.0, 1.0, 0.025]),
            (Cosine, 0.0, 0.2, [0.1, 2.0, 1.0, 0.000_770_964]),
        ];
        for (rule, offset, warmup, rates) in cases {
            for (step, want) in [0, 19, 60, 99].into_iter().zip(rates) {
                let got = Schedule { rule, rate: 2.0, offset, warmup }.rate_at(step, 100);
                assert!((got - want).abs() < 1e-8, "{rule}, step {step}: {got}, want {want}");
            }
        }
    }
}

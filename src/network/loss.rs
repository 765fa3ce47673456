//! Losses of one example. Their twins are in `shaders/common/loss.wgsl`.
//!
//! A loss reads *logits*. They are the network's outputs, except that the logistic loss reads the sums under the
//! final sigmoid, where it stays exact however sure the network is.

use serde::{Deserialize, Serialize};

use super::{Activation, Architecture, Real};
use crate::Result;
use crate::error::require;

/// How far an example's outputs `p` lie from its targets `t`. Each is a sum over the outputs.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Loss {
    /// `-t ln softmax(p)`, for targets that add up to 1.
    CrossEntropy,
    /// `-t ln p - (1 - t) ln(1 - p)`, for sigmoid outputs.
    Logistic,
    /// `(p - t)^2`
    Square,
    /// `(p - t)^2 / 2`
    HalfSquare,
    /// `|p - t|`
    Absolute,
}

impl Loss {
    /// The network whose outputs are this loss's logits.
    pub(crate) fn logit_network(self, network: &Architecture) -> Result<Architecture> {
        if self != Self::Logistic {
            return Ok(network.clone());
        }
        let output = network.output_layer().activation;
        require!(output == Activation::Sigmoid, "the logistic loss needs a sigmoid output layer, not {output}");
        Ok(network.ending_in(Activation::Identity))
    }

    /// Returns the loss, and writes its gradient with respect to the logits.
    pub(crate) fn evaluate(self, logits: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let log_mass = self.log_mass(logits[0], logits.iter().copied());
        let mut total = 0.0;
        for ((&logit, &target), derivative) in logits.iter().zip(targets).zip(gradient) {
            let loss;
            (loss, *derivative) = self.with_gradient(logit, target, log_mass);
            total += loss;
        }
        total
    }

    /// The logarithm of the sum of `exp(logit)`, which only cross-entropy needs. `first` is the first of the logits.
    #[inline(always)]
    pub(crate) fn log_mass<T: Real>(self, first: T, logits: impl Iterator<Item = T> + Clone) -> T {
        let mut peak = first;
        let mut mass = first.like(0.0);
        if self != Self::CrossEntropy {
            return mass;
        }
        for logit in logits.clone() {
            peak = peak.at_least(logit);
        }
        for logit in logits {
            mass = mass + (logit - peak).exp();
        }
        peak + mass.ln()
    }

    /// One output's share of the loss, and the loss's derivative with respect to its logit.
    #[inline(always)]
    pub(crate) fn with_gradient<T: Real>(self, logit: T, target: T, log_mass: T) -> (T, T) {
        let zero = logit.like(0.0);
        let one = logit.like(1.0);
        let residual = logit - target;
        match self {
            Self::CrossEntropy => (target * (log_mass - logit), (logit - log_mass).exp() - target),
            Self::Logistic => {
                let softplus = logit.at_least(zero) + (-logit.abs()).exp().ln_1p();
                (softplus - target * logit, Activation::Sigmoid.apply(logit).0 - target)
            }
            Self::Square => (residual * residual, residual + residual),
            Self::HalfSquare => (residual * residual * residual.like(0.5), residual),
            Self::Absolute => {
                (residual.abs(), residual.abs().if_at_most(zero, zero, residual.if_at_most(zero, -one, one)))
            }
        }
    }

    /// Turns logits into estimates of the targets, the form in which an ensemble averages them.
    pub(crate) fn estimate(self, logits: &mut [f64]) {
        match self {
            Self::CrossEntropy => {
                let peak = logits.iter().fold(logits[0], |peak, &logit| peak.at_least(logit));
                logits.iter_mut().for_each(|logit| *logit = (*logit - peak).exp());
                let share = logits.iter().sum::<f64>().recip();
                logits.iter_mut().for_each(|logit| *logit *= share);
            }
            Self::Logistic => logits.iter_mut().for_each(|logit| *logit = Activation::Sigmoid.apply(*logit).0),
            Self::Square | Self::HalfSquare | Self::Absolute => {}
        }
    }

    /// Adds the share of one of so many `members` to the `means` of a row's estimates. `scratch` is as long as those.
    pub(crate) fn add_estimates(self, logits: &[f32], members: usize, scratch: &mut [f64], means: &mut [f64]) {
        scratch.iter_mut().zip(logits).for_each(|(to, &logit)| *to = logit.into());
        self.estimate(scratch);
        means.iter_mut().zip(scratch).for_each(|(mean, estimate)| *mean += *estimate / members as f64);
    }

    /// The inverse of [`Self::estimate`], kept finite where an estimate has rounded to 0 or 1.
    pub(crate) fn logit(self, estimate: f64) -> f64 {
        let probability = estimate.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON);
        match self {
            Self::CrossEntropy => probability.ln(),
            Self::Logistic => (probability / (1.0 - probability)).ln(),
            Self::Square | Self::HalfSquare | Self::Absolute => estimate,
        }
    }
}

/// The target of a wrong class and of the right one, with a share `smoothing` spread evenly over all classes.
pub fn class_targets(classes: usize, smoothing: f64) -> [f64; 2] {
    let share = smoothing / classes as f64;
    [share, 1.0 - smoothing + share]
}

/// The targets of an example of `class`.
pub fn one_hot(class: u32, smoothing: f64, targets: &mut [f64]) {
    let [wrong, right] = class_targets(targets.len(), smoothing);
    targets.fill(wrong);
    targets[class as usize] = right;
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn smoothed_cross_entropy_matches_a_worked_value() {
        let mut targets = [0.0_f64; 3];
        one_hot(2, 0.3, &mut targets);
        // ln(e + e^2 + e^3) - (0.1 * 1 + 0.1 * 2 + 0.8 * 3)
        let loss = Loss::CrossEntropy.evaluate(&[1.0, 2.0, 3.0], &targets, &mut [0.0; 3]);
        assert!((loss - 0.707_605_964_4).abs() < 1e-9, "{loss}");
    }

    #[test]
    fn confident_mistakes_cost_their_margin() {
        let mut gradient = [0.0; 2];
        assert_eq!(Loss::CrossEntropy.evaluate(&[500.0, -500.0], &[0.0, 1.0], &mut gradient), 1000.0);
        assert_eq!(gradient, [1.0, -1.0]);
        assert_eq!(Loss::Logistic.evaluate(&[500.0, -500.0], &[0.0, 1.0], &mut gradient), 1000.0);
        assert_eq!(gradient, [1.0, -1.0]);
    }

    #[test]
    fn estimates_keep_the_loss() {
        for loss in Loss::VARIANTS {
            let logits = [0.3, -1.2, 2.0];
            let targets = [0.0, 1.0, 0.0];
            let mut estimates = logits;
            loss.estimate(&mut estimates);
            let again = estimates.map(|estimate| loss.logit(estimate));
            let [before, after] = [logits, again].map(|logits| loss.evaluate(&logits, &targets, &mut [0.0; 3]));
            assert!((before - after).abs() < 1e-12, "{loss}: {before}, then {after}");
        }
    }
}

//! Losses of one example. Their twins are in `shaders/common/loss.wgsl`.
//!
//! A loss reads *scores*. They are the network's outputs, except that the logistic loss reads the sums under the
//! final sigmoid, where it stays exact however sure the network is.

use serde::{Deserialize, Serialize};

use super::{Activation, Network, Real};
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
    /// The network whose outputs are this loss's scores.
    pub(crate) fn scorer(self, network: &Network) -> Result<Network> {
        if self != Self::Logistic {
            return Ok(network.clone());
        }
        let output = network.output_layer().activation;
        require!(output == Activation::Sigmoid, "the logistic loss needs a sigmoid output layer, not {output}");
        Ok(network.ending_in(Activation::Identity))
    }

    /// Returns the loss, and writes its gradient with respect to the scores.
    pub(crate) fn evaluate(self, scores: &[f64], targets: &[f64], gradient: &mut [f64]) -> f64 {
        let log_mass = self.log_mass(scores[0], scores.iter().copied());
        let mut total = 0.0;
        for ((&score, &target), slope) in scores.iter().zip(targets).zip(gradient) {
            let loss;
            (loss, *slope) = self.miss(score, target, log_mass);
            total += loss;
        }
        total
    }

    /// The logarithm of the sum of `exp(score)`, which only cross-entropy needs. `first` is the first of the scores.
    #[inline(always)]
    pub(crate) fn log_mass<T: Real>(self, first: T, scores: impl Iterator<Item = T> + Clone) -> T {
        let mut peak = first;
        let mut mass = first.like(0.0);
        if self != Self::CrossEntropy {
            return mass;
        }
        for score in scores.clone() {
            peak = peak.at_least(score);
        }
        for score in scores {
            mass = mass + (score - peak).exp();
        }
        peak + mass.ln()
    }

    /// One output's share of the loss, and the loss's derivative with respect to its score.
    #[inline(always)]
    pub(crate) fn miss<T: Real>(self, score: T, target: T, log_mass: T) -> (T, T) {
        let zero = score.like(0.0);
        let one = score.like(1.0);
        let miss = score - target;
        match self {
            Self::CrossEntropy => (target * (log_mass - score), (score - log_mass).exp() - target),
            Self::Logistic => {
                let softplus = score.at_least(zero) + (-score.abs()).exp().ln_1p();
                (softplus - target * score, Activation::Sigmoid.apply(score).0 - target)
            }
            Self::Square => (miss * miss, miss + miss),
            Self::HalfSquare => (miss * miss * miss.like(0.5), miss),
            Self::Absolute => (miss.abs(), miss.abs().if_at_most(zero, zero, miss.if_at_most(zero, -one, one))),
        }
    }

    /// Turns scores into estimates of the targets, the form in which an ensemble averages them.
    pub(crate) fn estimate(self, scores: &mut [f64]) {
        match self {
            Self::CrossEntropy => {
                let peak = scores.iter().fold(scores[0], |peak, &score| peak.at_least(score));
                scores.iter_mut().for_each(|score| *score = (*score - peak).exp());
                let share = scores.iter().sum::<f64>().recip();
                scores.iter_mut().for_each(|score| *score *= share);
            }
            Self::Logistic => scores.iter_mut().for_each(|score| *score = Activation::Sigmoid.apply(*score).0),
            Self::Square | Self::HalfSquare | Self::Absolute => {}
        }
    }

    /// Adds the share of one of so many `members` to the `means` of a row's estimates. `scratch` is as long as those.
    pub(crate) fn add_estimates(self, scores: &[f32], members: usize, scratch: &mut [f64], means: &mut [f64]) {
        scratch.iter_mut().zip(scores).for_each(|(to, &score)| *to = score.into());
        self.estimate(scratch);
        means.iter_mut().zip(scratch).for_each(|(mean, estimate)| *mean += *estimate / members as f64);
    }

    /// The inverse of [`Self::estimate`], kept finite where an estimate has rounded to 0 or 1.
    pub(crate) fn score(self, estimate: f64) -> f64 {
        let chance = estimate.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON);
        match self {
            Self::CrossEntropy => chance.ln(),
            Self::Logistic => (chance / (1.0 - chance)).ln(),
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
            let scores = [0.3, -1.2, 2.0];
            let targets = [0.0, 1.0, 0.0];
            let mut estimates = scores;
            loss.estimate(&mut estimates);
            let again = estimates.map(|estimate| loss.score(estimate));
            let [before, after] = [scores, again].map(|scores| loss.evaluate(&scores, &targets, &mut [0.0; 3]));
            assert!((before - after).abs() < 1e-12, "{loss}: {before}, then {after}");
        }
    }
}

//! What a model answers for some rows.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::encode::encoder::{likeliest, probabilities};
use crate::encode::{Answers, Outputs};
use crate::error::require;
use crate::network::Loss;
use crate::option::THRESHOLD;
use crate::{Error, Result};

/// The rows that one thread takes at a time.
const SHARE_ROWS: usize = 1024;

/// For each row and output, the members' mean estimate of the target.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimates {
    loss: Loss,
    outputs: usize,
    estimates: Vec<f64>,
    threshold: Option<Threshold>,
}

/// Of two classes, this one is answered wherever it has at least this probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    pub class: usize,
    pub probability: f64,
}

impl Threshold {
    /// One for the rarer class.
    pub fn new(outputs: &Outputs, probability: f64) -> Result<Self> {
        require!((0.0..=1.0).contains(&probability), "{THRESHOLD} must be from 0 to 1, not {probability}");
        let has = outputs.classes().map_or("predicts a number".into(), |names| format!("has {}", names.len()));
        let misuse = || Error::Settings(format!("{THRESHOLD} is for two classes, and the model {has}"));
        outputs.rarer_class().map(|class| Self { class, probability }).ok_or_else(misuse)
    }
}

impl Estimates {
    /// From each member's logits, as engines give them.
    pub fn new(loss: Loss, outputs: usize, members: &[Vec<f32>]) -> Self {
        let mut estimates = vec![0.0; members.first().map_or(0, Vec::len)];
        estimates.par_chunks_mut(SHARE_ROWS * outputs).enumerate().for_each(|(share, estimates)| {
            let mut row = vec![0.0; outputs];
            for logits in members {
                for (means, logits) in
                    estimates.chunks_mut(outputs).zip(logits[share * SHARE_ROWS * outputs..].chunks(outputs))
                {
                    loss.add_estimates(logits, members.len(), &mut row, means);
                }
            }
        });
        Self::of_estimates(loss, outputs, estimates)
    }

    pub(super) fn of_estimates(loss: Loss, outputs: usize, estimates: Vec<f64>) -> Self {
        Self { loss, outputs, estimates, threshold: None }
    }

    /// For each row, each class's probability or each target's value.
    pub fn settled(mut self, outputs: &Outputs) -> Vec<f64> {
        self.estimates.chunks_mut(self.outputs).for_each(|row| outputs.settle(row));
        self.estimates
    }

    /// Raises to zero the estimates of the targets that are never negative.
    pub(crate) fn floored(mut self, outputs: &Outputs) -> Self {
        let amounts = if let Outputs::Numbers(amounts) = outputs { &amounts[..] } else { &[] };
        for (output, amount) in amounts.iter().enumerate().filter(|(_, amount)| amount.never_negative) {
            let floor = amount.scale.apply(0.0);
            let own = self.estimates.iter_mut().skip(output).step_by(self.outputs);
            own.filter(|estimate| estimate.is_finite()).for_each(|estimate| *estimate = estimate.max(floor));
        }
        self
    }

    /// The rows of each member in turn, as that member alone logits them.
    pub(crate) fn in_turn(loss: Loss, outputs: usize, members: &[Vec<f32>]) -> Self {
        Self::new(loss, outputs, &[members.concat()])
    }

    pub(super) fn append(&mut self, next: Self) {
        self.estimates.extend(next.estimates);
    }

    pub fn with_threshold(self, threshold: Option<Threshold>) -> Self {
        Self { threshold, ..self }
    }

    pub fn threshold(&self) -> Option<Threshold> {
        self.threshold
    }

    /// The mean loss of a model that has no inputs, and so answers with each class's share.
    pub(crate) fn loss_of_guess(loss: Loss, smoothing: f64, shares: &[f64]) -> f64 {
        let classes = shares.len();
        let estimates = shares.iter().map(|share| (1.0 - smoothing) * share + smoothing / classes as f64).collect();
        let guess = Self::of_estimates(loss, classes, estimates);
        let present = (0..).zip(shares.iter().copied()).filter(|&(_, share)| share > 0.0);
        // Classes of equal share have equal losses. Working out every one would cost the square of their number.
        let mut by_share = HashMap::new();
        let weighted_loss = |(class, share): (u32, f64)| {
            let loss = || guess.mean_loss(&Answers::Classes(vec![Some(class)]), smoothing);
            share * *by_share.entry(share.to_bits()).or_insert_with(loss)
        };
        present.map(weighted_loss).sum()
    }

    /// The first row that made the network overflow.
    pub(crate) fn overflow(&self) -> Option<usize> {
        self.estimates.iter().position(|estimate| !estimate.is_finite()).map(|index| index / self.outputs)
    }

    pub fn rows(&self) -> usize {
        self.estimates.len() / self.outputs
    }

    /// A row's estimates. Numbers are still scaled.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.estimates[row * self.outputs..][..self.outputs]
    }

    pub(super) fn estimates(&self) -> impl Iterator<Item = &[f64]> {
        self.estimates.chunks(self.outputs)
    }

    /// A row's answer: the likeliest class (the first of equals), unless a threshold says otherwise.
    pub fn class(&self, row: usize) -> usize {
        let Some(Threshold { class, probability }) = self.threshold else { return likeliest(self.row(row)) };
        if self.probabilities(row).nth(class) >= Some(probability) { class } else { 1 - class }
    }

    /// The probability of every class.
    pub fn probabilities(&self, row: usize) -> impl Iterator<Item = f64> {
        let probability = probabilities(self.row(row));
        self.row(row).iter().enumerate().map(move |(class, &estimate)| probability(class, estimate))
    }

    /// Each row's loss, if it has an answer.
    pub(crate) fn losses(&self, answers: &Answers, smoothing: f64) -> Vec<Option<f64>> {
        let loss = |[logits, targets, gradient]: &mut [Vec<f64>; 3], (row, estimates): (usize, &[f64])| {
            // The usual case needs one logarithm, not three for each class.
            if let (Loss::CrossEntropy, 0.0, Answers::Classes(classes)) = (self.loss, smoothing, answers) {
                return classes[row].map(|class| 0.0 - self.loss.logit(estimates[class as usize]));
            }
            logits.iter_mut().zip(estimates).for_each(|(logit, &estimate)| *logit = self.loss.logit(estimate));
            answers.read(row, smoothing, targets).then(|| self.loss.evaluate(logits, targets, gradient))
        };
        let rows = self.estimates.par_chunks(self.outputs).enumerate().with_min_len(SHARE_ROWS);
        rows.map_init(|| [(); 3].map(|()| vec![0.0; self.outputs]), loss).collect()
    }

    /// The mean over the rows that have an answer.
    pub(crate) fn mean_loss(&self, answers: &Answers, smoothing: f64) -> f64 {
        self.weighted_loss(answers, smoothing, &[])
    }

    /// The same with a weight for each row, unless there are none.
    pub(crate) fn weighted_loss(&self, answers: &Answers, smoothing: f64, weights: &[f64]) -> f64 {
        let losses = self.losses(answers, smoothing).into_iter().enumerate();
        let weighted = losses.filter_map(|(row, loss)| Some((weights.get(row).copied().unwrap_or(1.0), loss?)));
        let (sum, total) =
            weighted.fold((0.0, 0.0), |(sum, total), (weight, loss)| (sum + weight * loss, total + weight));
        sum / total
    }
}

/// Turning an output into a loss takes as long as this many multiply-adds.
pub const OUTPUT_PRODUCTS: usize = 2000;

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(predictions: &Estimates) -> Vec<(usize, Vec<f64>)> {
        (0..predictions.rows()).map(|row| (predictions.class(row), predictions.probabilities(row).collect())).collect()
    }

    #[test]
    fn members_average_their_probabilities_not_their_logits() {
        let predictions = Estimates::new(Loss::CrossEntropy, 2, &[vec![100.0, 0.0], vec![0.0, 0.0]]);
        assert_eq!(rows(&predictions), [(0, vec![0.75, 0.25])]);
        assert!((predictions.mean_loss(&Answers::Classes(vec![Some(1)]), 0.0) - 4.0_f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn probabilities_add_up_to_one_under_any_loss() {
        let predictions = Estimates::new(Loss::Square, 3, &[vec![-1.0, 1.5, 0.5, -3.0, -2.0, -1.0]]);
        assert_eq!(rows(&predictions), [(1, vec![0.0, 0.75, 0.25]), (2, vec![0.0, 0.0, 1.0])]);
    }
}

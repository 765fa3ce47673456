//! What a model answers for some rows.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::encode::Answers;
use crate::network::Loss;

/// The rows that one thread takes at a time.
const SHARE_ROWS: usize = 1024;

/// For each row and output, the members' mean estimate of the target.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    loss: Loss,
    outputs: usize,
    estimates: Vec<f64>,
}

impl Predictions {
    /// From each member's scores, as engines give them.
    pub fn new(loss: Loss, outputs: usize, members: &[Vec<f32>]) -> Self {
        let mut estimates = vec![0.0; members.first().map_or(0, Vec::len)];
        estimates.par_chunks_mut(SHARE_ROWS * outputs).enumerate().for_each(|(share, estimates)| {
            let mut row = vec![0.0; outputs];
            for scores in members {
                for (means, scores) in
                    estimates.chunks_mut(outputs).zip(scores[share * SHARE_ROWS * outputs..].chunks(outputs))
                {
                    row.iter_mut().zip(scores).for_each(|(to, &score)| *to = score.into());
                    loss.estimate(&mut row);
                    means.iter_mut().zip(&row).for_each(|(mean, estimate)| *mean += estimate / members.len() as f64);
                }
            }
        });
        Self { loss, outputs, estimates }
    }

    /// The mean loss of a model that has no inputs, and so answers with each class's share.
    pub(crate) fn loss_of_guess(loss: Loss, smoothing: f64, classes: usize, answers: &[Option<u32>]) -> f64 {
        let shares = class_shares(classes, answers);
        let estimates = shares.iter().map(|share| (1.0 - smoothing) * share + smoothing / classes as f64).collect();
        let guess = Self { loss, outputs: classes, estimates };
        let present = (0..).zip(shares).filter(|&(_, share)| share > 0.0);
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

    /// A row's likeliest class (the first of equals) and the chance of every class.
    ///
    /// Only cross-entropy estimates chances that add up to 1. Other estimates are cut off at zero and then scaled so.
    pub fn chances(&self, row: usize) -> (usize, impl Iterator<Item = f64>) {
        let estimates = self.row(row);
        let (best, total) = (likeliest(estimates), estimates.iter().map(|estimate| estimate.max(0.0)).sum::<f64>());
        let chance = move |(class, estimate): (usize, &f64)| {
            if total > 0.0 { estimate.max(0.0) / total } else { f64::from(class == best) }
        };
        (best, estimates.iter().enumerate().map(chance))
    }

    /// The mean over the rows that have an answer.
    pub(crate) fn mean_loss(&self, answers: &Answers, smoothing: f64) -> f64 {
        let [mut scores, mut targets, mut gradient] = [(); 3].map(|()| vec![0.0; self.outputs]);
        let (mut sum, mut rows) = (0.0, 0.0);
        for (row, estimates) in self.estimates().enumerate() {
            if answers.read(row, smoothing, &mut targets) {
                scores.iter_mut().zip(estimates).for_each(|(score, &estimate)| *score = self.loss.score(estimate));
                (sum, rows) = (sum + self.loss.evaluate(&scores, &targets, &mut gradient), rows + 1.0);
            }
        }
        sum / rows
    }
}

/// Each class's share of the answers.
pub(crate) fn class_shares(classes: usize, answers: &[Option<u32>]) -> Vec<f64> {
    let mut counts = vec![0.0; classes];
    answers.iter().flatten().for_each(|&class| counts[class as usize] += 1.0);
    counts.into_iter().map(|count: f64| count / answers.len() as f64).collect()
}

pub(super) fn likeliest(estimates: &[f64]) -> usize {
    (1..estimates.len()).fold(0, |best, class| if estimates[class] > estimates[best] { class } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(predictions: &Predictions) -> Vec<(usize, Vec<f64>)> {
        (0..predictions.rows())
            .map(|row| predictions.chances(row))
            .map(|(class, chances)| (class, chances.collect()))
            .collect()
    }

    #[test]
    fn members_average_their_chances_not_their_scores() {
        let predictions = Predictions::new(Loss::CrossEntropy, 2, &[vec![100.0, 0.0], vec![0.0, 0.0]]);
        assert_eq!(rows(&predictions), [(0, vec![0.75, 0.25])]);
        assert!((predictions.mean_loss(&Answers::Classes(vec![Some(1)]), 0.0) - 4.0_f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn chances_add_up_to_one_under_any_loss() {
        let predictions = Predictions::new(Loss::Square, 3, &[vec![-1.0, 1.5, 0.5, -3.0, -2.0, -1.0]]);
        assert_eq!(rows(&predictions), [(1, vec![0.0, 0.75, 0.25]), (2, vec![0.0, 0.0, 1.0])]);
    }
}

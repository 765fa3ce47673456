//! The scores of classification.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::{REACH, design_effect, mean};
use crate::model::Estimates;

/// With more classes, JSON has no matrix of confusion.
const MOST_IN_MATRIX: usize = 256;
/// How many kinds of mistake are named.
const MISTAKES: usize = 20;

/// How well all the classes were told apart. Every score is from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassScores {
    pub accuracy: f64,
    /// Wilson's 95% interval of the accuracy.
    pub interval: [f64; 2],
    /// The mean recall and the mean AUC of the classes that have rows.
    pub balanced_accuracy: f64,
    pub auc: f64,
    /// The mean F1 of those that have rows or were predicted.
    pub f1: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<NamedThreshold>,
    pub classes: Vec<ClassScore>,
    pub confusion: Confusion,
    /// The commonest, in that order.
    pub mistakes: Vec<Mistake>,
}

/// How well one class was told from the rest. A share of no rows is 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassScore {
    pub name: String,
    pub rows: usize,
    pub predicted: usize,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// The probability that a row of the class gets a higher probability of it than another row. NaN without rows of both kinds.
    pub auc: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NamedThreshold {
    pub class: String,
    #[serde(rename = "chance")]
    pub probability: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mistake {
    pub actual: String,
    pub predicted: String,
    pub rows: usize,
}

/// How many rows of each class were taken for each. Only the pairs that occur take memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    classes: usize,
    counts: HashMap<[usize; 2], usize>,
}

impl Confusion {
    pub fn rows(&self, actual: usize, predicted: usize) -> usize {
        self.counts.get(&[actual, predicted]).copied().unwrap_or(0)
    }

    /// Each pair of an actual class and another that it was taken for, with its rows. The commonest come first.
    pub fn mistakes(&self) -> Vec<([usize; 2], usize)> {
        let mut pairs: Vec<_> = self.counts.clone().into_iter().filter(|([one, other], _)| one != other).collect();
        pairs.sort_unstable_by_key(|&(pair, rows)| (Reverse(rows), pair));
        pairs
    }
}

impl Serialize for Confusion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let line = |actual| (0..self.classes).map(|predicted| self.rows(actual, predicted)).collect::<Vec<_>>();
        (self.classes <= MOST_IN_MATRIX).then(|| (0..self.classes).map(line).collect::<Vec<_>>()).serialize(serializer)
    }
}

impl ClassScores {
    pub(super) fn new(predictions: &Estimates, answers: &[Option<u32>], names: &[String], units: &[u32]) -> Self {
        let mut confusion = Confusion { classes: names.len(), counts: HashMap::default() };
        let [mut actual, mut predicted] = [(); 2].map(|()| vec![0; names.len()]);
        for (row, answer) in answers.iter().enumerate() {
            let class = predictions.class(row);
            predicted[class] += 1;
            if let Some(answer) = answer.map(|answer| answer as usize) {
                actual[answer] += 1;
                *confusion.counts.entry([answer, class]).or_default() += 1;
            }
        }
        let score = |(class, auc): (usize, f64)| {
            let rows = actual[class];
            let predicted = predicted[class];
            let share = |of: usize| confusion.rows(class, class) as f64 / of.max(1) as f64;
            let precision = share(predicted);
            let recall = share(rows);
            let f1 = 2.0 * share(rows + predicted);
            ClassScore { name: names[class].clone(), rows, predicted, precision, recall, f1, auc }
        };
        let classes: Vec<_> = aucs(predictions, answers, names.len()).into_iter().enumerate().map(score).collect();
        let present = || classes.iter().filter(|class| class.rows > 0);
        let mistake = |([actual, predicted], rows): ([usize; 2], usize)| Mistake {
            actual: names[actual].clone(),
            predicted: names[predicted].clone(),
            rows,
        };
        let accuracy =
            (0..names.len()).map(|class| confusion.rows(class, class)).sum::<usize>() as f64 / answers.len() as f64;
        let pulls = answers
            .iter()
            .enumerate()
            .map(|(row, answer)| f64::from(*answer == Some(predictions.class(row) as u32)) - accuracy);
        Self {
            accuracy,
            interval: wilson(accuracy, answers.len() as f64 / design_effect(pulls, units)),
            balanced_accuracy: mean(present().map(|class| class.recall)),
            auc: mean(present().map(|class| class.auc)),
            f1: mean(classes.iter().filter(|class| class.rows + class.predicted > 0).map(|class| class.f1)),
            threshold: predictions
                .threshold()
                .map(|own| NamedThreshold { class: names[own.class].clone(), probability: own.probability }),
            mistakes: confusion.mistakes().into_iter().take(MISTAKES).map(mistake).collect(),
            classes,
            confusion,
        }
    }
}

pub(super) fn accuracy(answers: &[Option<u32>], class: impl Fn(usize) -> usize) -> f64 {
    mean(answers.iter().enumerate().map(|(row, answer)| f64::from(*answer == Some(class(row) as u32))))
}

fn wilson(share: f64, rows: f64) -> [f64; 2] {
    let extra = REACH * REACH;
    let reach = REACH * (rows * share * (1.0 - share) + extra / 4.0).sqrt();
    [-reach, reach].map(|reach| ((rows * share + extra / 2.0 + reach) / (rows + extra)).clamp(0.0, 1.0))
}

/// Each class's AUC against the rest. A tie counts as half.
fn aucs(predictions: &Estimates, answers: &[Option<u32>], classes: usize) -> Vec<f64> {
    let mut own = vec![Vec::new(); classes];
    for (row, class) in answers.iter().enumerate().filter_map(|(row, class)| Some((row, (*class)? as usize))) {
        own[class].extend(predictions.probabilities(row).nth(class));
    }
    own.par_iter_mut().for_each(|probabilities| probabilities.sort_unstable_by(f64::total_cmp));
    // For each class, twice the pairs in which its own row loses.
    let count = |mut losses: Vec<usize>, (row, answer): (usize, &Option<u32>)| {
        for (class, (probability, own)) in predictions.probabilities(row).zip(&own).enumerate() {
            if *answer != Some(class as u32) && own.first().is_some_and(|&least| least <= probability) {
                losses[class] +=
                    own.partition_point(|&own| own < probability) + own.partition_point(|&own| own <= probability);
            }
        }
        losses
    };
    let add = |one: Vec<usize>, other: Vec<usize>| one.iter().zip(other).map(|(one, other)| one + other).collect();
    let none = || vec![0; classes];
    let losses = answers.par_iter().enumerate().with_min_len(1024).fold(none, count).reduce(none, add);
    let auc =
        |(own, losses): (&Vec<f64>, usize)| 1.0 - losses as f64 / (2 * own.len() * (answers.len() - own.len())) as f64;
    own.iter().zip(losses).map(auc).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Loss;

    /// The figures are scikit-learn's for these probabilities.
    #[test]
    fn scores_follow_their_definitions() {
        let probabilities = [[4, 3, 1], [2, 5, 1], [2, 5, 1], [1, 6, 1], [5, 1, 2], [3, 2, 3], [6, 1, 1]];
        let predictions =
            Estimates::new(Loss::Square, 3, &[probabilities.concat().iter().map(|&n| n as f32).collect()]);
        let scores =
            ClassScores::new(&predictions, &[0, 0, 1, 1, 1, 2, 0].map(Some), &["a", "b", "c"].map(String::from), &[]);
        let ClassScores { accuracy, balanced_accuracy, f1, auc, interval: [low, high], .. } = scores;
        let want = [4.0 / 7.0, 4.0 / 9.0, 26.0 / 63.0, 57.0 / 72.0, 0.250_458_364_5, 0.841_780_144_7];
        for (got, want) in [accuracy, balanced_accuracy, f1, auc, low, high].into_iter().zip(want) {
            assert!((got - want).abs() < 1e-9, "{got}, want {want}");
        }
        assert_eq!(serde_json::json!(scores.confusion), serde_json::json!([[2, 1, 0], [1, 2, 0], [1, 0, 0]]));
    }

    #[test]
    fn an_unknown_label_is_wrong_and_has_no_loss() {
        let predictions = Estimates::new(Loss::Square, 2, &[vec![0.5, 0.0, 1.0, 0.0]]);
        let answers = [Some(0), None];
        let scores = ClassScores::new(&predictions, &answers, &["a", "b"].map(String::from), &[]);
        assert_eq!((scores.accuracy, scores.classes[0].precision), (0.5, 0.5));
        assert_eq!(predictions.mean_loss(&crate::encode::Answers::Classes(answers.into()), 0.0), 0.25);
    }
}

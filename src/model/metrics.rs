//! How good some predictions are.

use serde::Serialize;

use super::Predictions;
use super::predictions::likeliest;
use crate::encode::{Answers, Outputs};

/// How well some rows were predicted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    pub rows: usize,
    /// The mean of the model's own loss, without label smoothing. Numbers count in their standard deviations.
    pub loss: f64,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Score {
    /// From 0 to 1.
    Classes { accuracy: f64 },
    /// The mean of the targets' R², and the root of their mean square error.
    Numbers { r2: f64, rmse: f64, targets: Vec<Fit> },
}

/// How well one target of regression was predicted, in its own units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fit {
    pub name: String,
    /// NaN if the target is the same in all rows.
    pub r2: f64,
    pub rmse: f64,
}

impl Metrics {
    /// A row whose class is `None` counts as wrong, and has no loss.
    pub fn new(predictions: &Predictions, answers: &Answers, outputs: &Outputs) -> Self {
        let rows = answers.rows() as f64;
        let score = match (answers, outputs) {
            (Answers::Numbers(values), Outputs::Numbers(amounts)) => {
                let fit = |(output, values): (usize, &Vec<f64>)| {
                    let mean = values.iter().sum::<f64>() / rows;
                    let error: f64 =
                        predictions.estimates().zip(values).map(|(row, value)| (row[output] - value).powi(2)).sum();
                    let spread: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
                    let r2 =
                        if values.iter().any(|&value| value != values[0]) { 1.0 - error / spread } else { f64::NAN };
                    Fit {
                        name: amounts[output].name.clone(),
                        r2,
                        rmse: amounts[output].scale.spread * (error / rows).sqrt(),
                    }
                };
                let targets: Vec<Fit> = values.iter().enumerate().map(fit).collect();
                let mean = |measure: fn(&Fit) -> f64| targets.iter().map(measure).sum::<f64>() / targets.len() as f64;
                Score::Numbers { r2: mean(|fit| fit.r2), rmse: mean(|fit| fit.rmse.powi(2)).sqrt(), targets }
            }
            (answers, _) => {
                let is_right = |(row, class): &(&[f64], &Option<u32>)| **class == Some(likeliest(row) as u32);
                Score::Classes {
                    accuracy: predictions.estimates().zip(answers.classes()).filter(is_right).count() as f64 / rows,
                }
            }
        };
        Self { rows: answers.rows(), loss: predictions.mean_loss(answers, 0.0), score }
    }

    pub fn accuracy(&self) -> Option<f64> {
        if let Score::Classes { accuracy } = self.score { Some(accuracy) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Loss;

    #[test]
    fn an_unknown_label_is_wrong_and_has_no_loss() {
        let outputs = Outputs::Classes { names: vec!["a".into(), "b".into()], missing: Default::default() };
        let predictions = Predictions::new(Loss::Square, 2, &[vec![0.5, 0.0, 1.0, 0.0]]);
        let metrics = Metrics::new(&predictions, &Answers::Classes(vec![Some(0), None]), &outputs);
        assert_eq!(metrics, Metrics { rows: 2, loss: 0.25, score: Score::Classes { accuracy: 0.5 } });
    }
}

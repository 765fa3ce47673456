//! The scores of regression.

use serde::Serialize;

use super::{REACH, design_effect, mean};
use crate::encode::Amount;
use crate::model::Estimates;

/// How well all the targets were predicted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fits {
    /// The mean of the targets' R², and its 95% interval.
    pub r2: f64,
    pub interval: [f64; 2],
    /// The root of their mean square error, and their mean absolute error.
    pub rmse: f64,
    pub mae: f64,
    pub targets: Vec<Fit>,
}

/// How well one target was predicted, in its own units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fit {
    pub name: String,
    /// NaN if the target is the same in all rows.
    pub r2: f64,
    pub rmse: f64,
    pub mae: f64,
}

impl Fits {
    pub(super) fn new(predictions: &Estimates, values: &[Vec<f64>], amounts: &[Amount], units: &[u32]) -> Self {
        // Each row's pull on the mean R². Their squares add up to its variance, to first order.
        let mut pulls = vec![0.0; predictions.rows()];
        let fit = |(output, (values, amount)): (usize, (&Vec<f64>, &Amount))| {
            let residuals = || predictions.estimates().zip(values).map(|(row, value)| row[output] - value);
            let (centre, spread) = spread(values);
            let error = residuals().map(|residual| residual * residual).sum::<f64>();
            for ((pull, residual), value) in pulls.iter_mut().zip(residuals()).zip(values) {
                *pull +=
                    (residual * residual - error / spread * (value - centre).powi(2)) / spread / amounts.len() as f64;
            }
            Fit {
                name: amount.name.clone(),
                r2: 1.0 - error / spread,
                rmse: amount.scale.spread * (error / values.len() as f64).sqrt(),
                mae: amount.scale.spread * mean(residuals().map(f64::abs)),
            }
        };
        let targets: Vec<Fit> = values.iter().zip(amounts).enumerate().map(fit).collect();
        let mean = |measure: fn(&Fit) -> f64| mean(targets.iter().map(measure));
        let r2 = mean(|fit| fit.r2);
        let deviation =
            (pulls.iter().map(|pull| pull * pull).sum::<f64>() * design_effect(pulls.iter().copied(), units)).sqrt();
        // It is taken on the logarithm of the unexplained share, so that it stays below 1.
        let factor = if deviation > 0.0 { (REACH * deviation / (1.0 - r2)).exp() } else { 1.0 };
        let interval = [1.0 - (1.0 - r2) * factor, 1.0 - (1.0 - r2) / factor];
        Self { r2, interval, rmse: mean(|fit| fit.rmse.powi(2)).sqrt(), mae: mean(|fit| fit.mae), targets }
    }
}

/// `estimate` takes a row and an output.
pub(super) fn mean_r2(targets: &[Vec<f64>], estimate: impl Fn(usize, usize) -> f64) -> f64 {
    mean(targets.iter().enumerate().map(|(output, values)| {
        let error: f64 = values.iter().enumerate().map(|(row, value)| (estimate(row, output) - value).powi(2)).sum();
        1.0 - error / spread(values).1
    }))
}

/// The mean, and the sum of the squares about it, which is NaN if all values are the same.
fn spread(values: &[f64]) -> (f64, f64) {
    let centre = mean(values.iter().copied());
    let varies = values.iter().any(|&value| value != values[0]);
    (centre, if varies { values.iter().map(|value| (value - centre).powi(2)).sum() } else { f64::NAN })
}

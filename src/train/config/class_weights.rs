//! How much the rows of each class count.

use std::str::FromStr;

use crate::encode::{Answers, Outputs, Schema};
use crate::error::require;
use crate::option::CLASS_WEIGHTS;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

/// How much the rows of each class count.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ClassWeights {
    /// Every class counts the same in all, however few its rows.
    Balanced,
    /// A weight for each row of some classes. The others have 1.
    Given(Vec<(String, f64)>),
}

impl FromStr for ClassWeights {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let pair = |pair: &str| {
            let (name, weight) = pair.rsplit_once('=')?;
            Some((name.trim().into(), weight.trim().parse().ok().filter(|weight| (1e-9..=1e9).contains(weight))?))
        };
        match text.to_lowercase().as_str() {
            "balanced" => Ok(Self::Balanced),
            "none" => Ok(Self::Given(Vec::new())),
            _ => (text.split(',').map(pair).collect::<Option<_>>().map(Self::Given))
                .ok_or("expected `balanced`, or weights above 0 such as yes=5,no=1"),
        }
    }
}

impl ClassWeights {
    /// Each class's weight, scaled so that the mean row has 1 and the rate means what it did. Empty if all are equal.
    pub(crate) fn resolve(&self, outputs: &Outputs, schema: &Schema) -> Result<Vec<f64>> {
        let (Some(names), Some(classes)) = (outputs.classes(), schema.classes()) else {
            require!(*self == Self::Given(Vec::new()), "{CLASS_WEIGHTS} is for classes, and the target is a number");
            return Ok(Vec::new());
        };
        let mut weights = vec![1.0; names.len()];
        let rows = Vec::from_iter(classes.iter().map(|class| class.rows));
        match self {
            Self::Balanced => weights = rows.iter().map(|&rows| (rows.max(1) as f64).recip()).collect(),
            Self::Given(pairs) => {
                for (name, weight) in pairs {
                    let unknown = || {
                        let names = listed(names.iter().map(|name| quoted(name)), 40);
                        Error::Settings(format!("{CLASS_WEIGHTS} names {}, and the classes are {names}", quoted(name)))
                    };
                    weights[outputs.find_class(name).ok_or_else(unknown)?] = *weight;
                }
            }
        }
        let total: f64 = weights.iter().zip(&rows).map(|(weight, &rows)| weight * rows as f64).sum();
        let scale = rows.iter().sum::<usize>() as f64 / total;
        let differ = weights.iter().any(|&own| own != weights[0]);
        Ok(weights.into_iter().filter(|_| differ).map(|weight| scale * weight).collect())
    }
}

/// The rows' `own` weights, scaled so that with those of their classes the mean row has 1. Empty if all are equal.
pub fn row_weights(own: Vec<f64>, class_weights: &[f64], answers: &Answers) -> Vec<f64> {
    if own.iter().all(|&weight| weight == own[0]) {
        return Vec::new();
    }
    let of_class = |row: usize| class_weights.get((*answers.classes().get(row)?)? as usize).copied();
    let largest = own.iter().copied().fold(0.0, f64::max);
    let total: f64 = own.iter().enumerate().map(|(row, weight)| weight / largest * of_class(row).unwrap_or(1.0)).sum();
    own.iter().map(|weight| weight / largest * own.len() as f64 / total).collect()
}

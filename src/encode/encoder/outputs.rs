//! What a network's outputs stand for.

use serde::{Deserialize, Serialize};

use super::{Lookup, Missing, Reading, Scale};
use crate::encode::Task;

/// The meaning of each output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outputs {
    /// A label is a name and never an index: labels 3, 7 and 200 are three classes.
    Classes {
        names: Vec<String>,
        missing: Missing,
        /// How many training rows each class had. Formats 1 and 2 do not say.
        #[serde(default)]
        rows: Vec<usize>,
    },
    Numbers(Vec<Amount>),
}

/// A target of regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub name: String,
    #[serde(flatten)]
    pub scale: Scale,
    #[serde(flatten)]
    pub(crate) reading: Reading,
    /// Whether no training row was below zero, so that no answer is.
    #[serde(default)]
    pub never_negative: bool,
}

impl Amount {
    /// The value that an estimate stands for.
    pub fn answer(&self, estimate: f64) -> f64 {
        let value = self.scale.undo(estimate);
        if self.never_negative && value <= 0.0 { 0.0 } else { value }
    }
}

impl Outputs {
    /// How many there are.
    pub fn width(&self) -> usize {
        match self {
            Self::Classes { names, .. } => names.len(),
            Self::Numbers(amounts) => amounts.len(),
        }
    }

    pub fn classes(&self) -> Option<&[String]> {
        if let Self::Classes { names, .. } = self { Some(names) } else { None }
    }

    /// The class that a label stands for, in any spelling that a file's would be known by.
    pub(crate) fn find_class(&self, label: &str) -> Option<usize> {
        Lookup::new(self.classes()?).find(label, &mut String::new())
    }

    /// Of two classes, the one that training had fewer rows of. It is the second if neither is known to be rarer.
    pub fn rarer_class(&self) -> Option<usize> {
        let Self::Classes { names, rows, .. } = self else { return None };
        (names.len() == 2).then_some(usize::from(!matches!(rows[..], [first, second] if first < second)))
    }

    /// Turns a row's estimates into each class's probability, or into each target's value.
    pub fn settle(&self, estimates: &mut [f64]) {
        match self {
            Self::Classes { .. } => {
                let probability = probabilities(estimates);
                estimates.iter_mut().enumerate().for_each(|(class, own)| *own = probability(class, *own));
            }
            Self::Numbers(amounts) => {
                estimates.iter_mut().zip(amounts).for_each(|(own, amount)| *own = amount.answer(*own));
            }
        }
    }

    pub fn task(&self) -> Task {
        if matches!(self, Self::Classes { .. }) { Task::Classification } else { Task::Regression }
    }
}

/// The first of the greatest estimates.
pub fn likeliest(estimates: &[f64]) -> usize {
    (1..estimates.len()).fold(0, |best, class| if estimates[class] > estimates[best] { class } else { best })
}

/// A class's probability, as a function of its number and its estimate.
///
/// Only cross-entropy estimates probabilities that add up to 1. Other estimates are cut off at zero and then scaled so.
pub fn probabilities(estimates: &[f64]) -> impl Fn(usize, f64) -> f64 + use<> {
    let total: f64 = estimates.iter().map(|estimate| estimate.max(0.0)).sum();
    let certain = (total <= 0.0).then(|| likeliest(estimates));
    move |class, estimate| certain.map_or(estimate.max(0.0) / total, |certain| f64::from(class == certain))
}

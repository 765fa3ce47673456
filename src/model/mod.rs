//! A trained model: all that prediction needs.

#[cfg(feature = "train")]
mod batches;
#[cfg(feature = "train")]
mod blocks;
#[cfg(feature = "train")]
mod cache;
mod container;
#[cfg(feature = "train")]
mod evaluation;
pub(crate) mod file;
#[cfg(feature = "train")]
mod importance;
#[cfg(feature = "train")]
mod metrics;
mod migrations;
#[cfg(feature = "train")]
pub mod onnx;
#[cfg(feature = "train")]
mod predictions;
mod predictor;

use serde::{Deserialize, Serialize};

pub use self::predictor::{Prediction, Predictor};
#[cfg(feature = "train")]
pub use self::{
    batches::finite,
    evaluation::{Evaluation, Labelled},
    file::check_size,
    importance::{Importance, Source},
    metrics::{ClassScore, ClassScores, Fit, Metrics, Mistake, Score, headline, headline_of_guess},
    predictions::{Estimates, OUTPUT_PRODUCTS, Threshold},
};
use crate::encode::Encoder;
use crate::network::{Architecture, Loss};

/// Networks of one shape whose estimates are averaged, and the encoder of their inputs and outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    pub(crate) network: Architecture,
    pub(crate) loss: Loss,
    pub(crate) encoder: Encoder,
    /// The settings that shaped the weights, for the record.
    pub(crate) settings: serde_json::Value,
    pub(crate) history: History,
    /// Each member's flat parameters.
    pub(crate) members: Vec<Vec<f32>>,
    #[cfg(feature = "train")]
    pub(crate) packed: cache::Packed,
}

/// How a model's training went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The step whose weights it has.
    pub kept_step: u64,
    pub checks: Vec<Check>,
}

/// The losses at one step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub step: u64,
    pub epoch: f64,
    /// The mean over the steps since the last check, with their dropout, smoothing and augmentation.
    pub training: Option<f64>,
    pub validation: Option<f64>,
}

impl Ensemble {
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Whether it is the best so far of a run that had not ended.
    pub fn is_unfinished(&self) -> bool {
        self.settings["unfinished"] == true
    }

    pub fn network(&self) -> &Architecture {
        &self.network
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }
}

//! Every choice of a training run, resolved.

use serde::{Deserialize, Serialize};

use super::Sampling;
use crate::Result;
use crate::engine::{Setup, Work};
use crate::network::{Init, Schedule};
use crate::option::CHECKPOINT_EVERY;

/// All that shapes a model's weights, besides the data and the device.
///
/// Its serde form is the `settings` of `--json`, model files and checkpoints. A file that lacks a field gets the
/// default, so that must be what perc did before the field existed: the textbook's SGD, with nothing added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The part that engines compile.
    #[serde(flatten)]
    pub setup: Setup,
    /// About how many bins each number has.
    pub bins: usize,
    pub init: Init,
    pub schedule: Schedule,
    pub decay: f64,
    pub dropout: f64,
    /// Empty if all classes count the same.
    pub class_weights: Vec<f64>,
    /// Whether the model keeps the weights of least validation loss.
    pub early_stopping: bool,
    pub sampling: Sampling,
    pub steps: u64,
    /// The rows that batches are drawn from.
    pub training_rows: usize,
    pub seed: u64,
    /// Whether the first weights are those of an earlier model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub continued: bool,
    /// That of a linear model, once it is solved. Nothing about steps then applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solution: Option<Solution>,
}

/// How a linear model was solved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    /// The objective is the mean loss plus half of this times the sum of the squared weights. Biases are free.
    pub penalty: f64,
    pub passes: usize,
    /// False if the budget cut it short, or left rows out.
    pub is_optimal: bool,
}

impl Settings {
    pub fn with_steps(&self, steps: u64) -> Self {
        Self { steps, ..self.clone() }
    }

    pub fn with_members(&self, members: usize) -> Self {
        let mut settings = self.clone();
        settings.setup.members = members;
        settings
    }

    /// As JSON, where a solved model has no value for what only steps have.
    pub fn json(&self) -> serde_json::Value {
        let mut json = serde_json::json!(self);
        if self.solution.is_some() {
            for field in ["init", "optimizer", "schedule", "decay", "batch", "sampling", "steps"] {
                json[field].take();
            }
        }
        json
    }

    /// What a model file records of them. It has the network in an entry of its own.
    pub fn json_without_network(&self) -> serde_json::Value {
        let mut json = self.json();
        if let Some(fields) = json.as_object_mut() {
            fields.shift_remove("network");
        }
        json
    }

    /// Whether the outputs are a function of a weighted sum of the inputs.
    pub fn is_linear(&self) -> bool {
        self.setup.network.hidden_units() == 0 && self.bins == 0
    }

    /// The epochs that so many steps make.
    pub fn epoch_of(&self, steps: u64) -> f64 {
        steps as f64 / self.epoch_steps() as f64
    }

    pub fn epoch_steps(&self) -> u64 {
        self.training_rows.div_ceil(self.setup.batch).max(1) as u64
    }

    /// Refuses `variants` of it if the host has no room for their state and its copies. The counts bound measured peaks.
    pub fn check_memory(&self, variants: usize, has_checkpoints: bool) -> Result<()> {
        let Setup { network, optimizer, members, .. } = &self.setup;
        let mut copies = 5 + 2 * optimizer.moments();
        let mut advice = String::new();
        if has_checkpoints {
            copies = 11 + 5 * optimizer.moments();
            advice = format!(", or no checkpoints (see {CHECKPOINT_EVERY}), which halves the need");
        }
        let bytes = copies * variants * members * network.parameters() * size_of::<f32>();
        crate::memory::check_network(bytes, format!("Use narrower layers or fewer members{advice}."))
    }

    pub fn work(&self) -> Work {
        Work::training(&self.setup, self.steps)
    }
}

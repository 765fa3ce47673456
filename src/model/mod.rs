//! A trained model: all that prediction needs.

mod file;
mod metrics;
mod migrations;
mod predictions;

use std::path::Path;

pub(crate) use self::file::check_size;
pub use self::metrics::{Fit, Metrics, Score};
pub use self::predictions::Predictions;
pub(crate) use self::predictions::class_shares;
use crate::encode::{Choices, Data, Encoder, Intake};
use crate::engine::{Devices, Work};
use crate::network::{Loss, Network};
use crate::rows::Inputs;
use crate::{Error, Observer, Result};

/// Networks of one shape whose estimates are averaged, and the encoder of their inputs and outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) network: Network,
    pub(crate) loss: Loss,
    pub(crate) encoder: Encoder,
    /// The settings that shaped the weights, for the record.
    pub(crate) settings: serde_json::Value,
    /// Each member's flat parameters.
    pub(crate) members: Vec<Vec<f32>>,
}

impl Model {
    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Answers for some `rows` of inputs, which an [`Intake`] made from `source`.
    pub fn predict(&self, source: &Path, inputs: &Inputs, rows: &[u32], devices: &Devices) -> Result<Predictions> {
        let scorer = self.loss.scorer(&self.network)?;
        let members: Vec<&[f32]> = self.members.iter().map(Vec::as_slice).collect();
        let work = Work::predicting(&scorer, members.len(), rows.len());
        // The CPU is the usual place to predict, so its choice needs no note.
        let (_, scores) = devices.start(work, &mut (), |device| device.predict(&scorer, &members, inputs, rows))?;
        finite(Predictions::new(self.loss, self.network.outputs(), &scores), source, rows)
    }

    pub fn evaluate(
        &self,
        mut data: Data,
        choices: &Choices,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Metrics> {
        let source = data.source().to_path_buf();
        let (inputs, answers) = Intake::new(&self.encoder, choices).examples(&mut data, observer)?;
        Ok(Metrics::new(
            &self.predict(&source, &inputs, &inputs.every_row(), devices)?,
            &answers,
            &self.encoder.outputs,
        ))
    }
}

/// Fails if one of these `rows` of `source` made the network overflow.
pub(crate) fn finite(predictions: Predictions, source: &Path, rows: &[u32]) -> Result<Predictions> {
    let Some(row) = predictions.overflow() else { return Ok(predictions) };
    let problem = format!("row {} makes the network overflow", rows[row] + 1);
    Err(Error::file(source, problem, "Scale its values as those of training are scaled."))
}

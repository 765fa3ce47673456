//! A trained model: all that prediction needs.

mod container;
mod exam;
mod file;
mod importance;
mod metrics;
mod migrations;
mod predictions;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::exam::{Exam, Labelled};
pub(crate) use self::file::check_size;
pub(crate) use self::importance::OUTPUT_PRODUCTS;
pub use self::importance::{Importance, Source};
pub use self::metrics::{ClassScore, ClassScores, Confusion, Fit, Fits, Metrics, Mistake, Score};
pub(crate) use self::metrics::{headline, headline_of_guess};
pub use self::predictions::{Predictions, Threshold};
use crate::encode::{Choices, Data, Encoder, Intake};
use crate::engine::{Devices, Work};
use crate::network::{Loss, Network};
use crate::rows::Inputs;
use crate::{Error, Observer, Result};

/// About how many inputs are made at a time, where bins add to them.
const BINNED_VALUES: usize = 1 << 24;

/// Networks of one shape whose estimates are averaged, and the encoder of their inputs and outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) network: Network,
    pub(crate) loss: Loss,
    pub(crate) encoder: Encoder,
    /// The settings that shaped the weights, for the record.
    pub(crate) settings: serde_json::Value,
    pub(crate) history: History,
    /// Each member's flat parameters.
    pub(crate) members: Vec<Vec<f32>>,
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
    /// The mean over the steps since the last check, with their dropout, smoothing and distortion.
    pub training: Option<f64>,
    pub validation: Option<f64>,
}

impl Model {
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Whether it is the best so far of a run that had not ended.
    pub fn is_unfinished(&self) -> bool {
        self.settings["unfinished"] == true
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Answers for some `rows` of inputs, which an [`Intake`] made from `source`.
    pub fn predict(&self, source: &Path, inputs: &Inputs, rows: &[u32], devices: &Devices) -> Result<Predictions> {
        self.predict_with(&self.members, (source, inputs), rows, devices)
    }

    fn predict_with(
        &self,
        members: &[Vec<f32>],
        (source, inputs): (&Path, &Inputs),
        rows: &[u32],
        devices: &Devices,
    ) -> Result<Predictions> {
        let (scorer, bins, width) = (self.loss.scorer(&self.network)?, &self.encoder.bins, self.network.inputs());
        let members: Vec<&[f32]> = members.iter().map(Vec::as_slice).collect();
        let work = Work::predicting(&scorer, members.len(), rows.len());
        let predict = |inputs: &Inputs, rows: &[u32]| -> Result<Predictions> {
            let scores = devices.run(work, |device| device.predict(&scorer, &members, inputs, rows))?;
            Ok(Predictions::new(self.loss, scorer.outputs(), &scores))
        };
        if bins.width() == 0 {
            return finite(predict(inputs, rows)?, source, rows);
        }
        inputs.validate_rows(width - bins.width(), rows.iter().copied())?;
        let mut all = Predictions::new(self.loss, scorer.outputs(), &[]);
        for rows in rows.chunks(BINNED_VALUES.div_ceil(width)) {
            let binned = bins.append(source, inputs, rows)?;
            all.append(predict(&binned, &binned.every_row())?);
        }
        finite(all, source, rows)
    }

    /// Scores labelled rows.
    pub fn evaluate(
        &self,
        mut data: Data,
        choices: &Choices,
        threshold: Option<Threshold>,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Exam> {
        let source = data.source().to_path_buf();
        let (inputs, answers) = Intake::new(&self.encoder, choices).examples(&mut data, observer)?;
        let data = Labelled { source, table: data.table, inputs, answers, units: Vec::new() };
        self.examine(data, threshold, devices).inspect(|_| devices.tell_fault(observer))
    }

    pub(crate) fn examine(&self, data: Labelled, threshold: Option<Threshold>, devices: &Devices) -> Result<Exam> {
        let rows = data.inputs.every_row();
        let predictions = self.predict(&data.source, &data.inputs, &rows, devices)?.with_threshold(threshold);
        Ok(Exam::new(data, vec![rows], predictions, &self.encoder.outputs))
    }
}

/// Fails if one of these `rows` of `source` made the network overflow.
pub(crate) fn finite(predictions: Predictions, source: &Path, rows: &[u32]) -> Result<Predictions> {
    let Some(row) = predictions.overflow() else { return Ok(predictions) };
    let problem = format!("row {} makes the network overflow", rows[row] + 1);
    Err(Error::file(source, problem, "Scale its values as those of training are scaled."))
}

//! A trained model: all that prediction needs.

mod destination;
mod file;
mod predictions;

pub use destination::Destination;
pub(crate) use predictions::class_shares;
pub use predictions::{Metrics, Predictions};

use crate::encode::{Encoder, Labels, Part, Pictures};
use crate::engine::{DeviceChoice, Devices, Precision, Work};
use crate::network::{Loss, Network};
use crate::{Error, Event, Observer, Result};

/// Networks of one shape whose estimates are averaged, with the scaling of their inputs and the names of their outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) network: Network,
    pub(crate) loss: Loss,
    pub(crate) encoder: Encoder,
    pub(crate) classes: Vec<String>,
    /// The settings that shaped the weights, for the record.
    pub(crate) settings: serde_json::Value,
    /// Each member's flat parameters.
    pub(crate) members: Vec<Vec<f32>>,
}

impl Model {
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The label of each output.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    pub fn predict(
        &self,
        pictures: Pictures,
        device: &DeviceChoice,
        observer: &mut dyn Observer,
    ) -> Result<Predictions> {
        let source = pictures.source.clone();
        let inputs = self.encoder.encode_unseen(pictures, observer)?;
        let (scorer, rows) = (self.loss.scorer(&self.network)?, inputs.every_row());
        let members: Vec<&[f32]> = self.members.iter().map(Vec::as_slice).collect();
        let work = Work::predicting(&scorer, members.len(), rows.len());
        let devices = Devices::new(device.clone(), Precision::F32);
        // The CPU is the usual place to predict, so its choice needs no note.
        let (_, scores) = devices.start(work, &mut (), |device| device.predict(&scorer, &members, &inputs, &rows))?;
        Predictions::new(self.loss, self.classes.len(), &scores).finite(&source, &rows)
    }

    pub fn evaluate(&self, part: Part, device: &DeviceChoice, observer: &mut dyn Observer) -> Result<Metrics> {
        let predictions = self.predict(part.pictures, device, observer)?;
        Ok(predictions.metrics(&answers(&part.labels, &self.classes, observer)?))
    }
}

/// Each row's right output among `classes`. It is `None`, with a note, for a label that training never saw.
pub(crate) fn answers(labels: &Labels, classes: &[String], observer: &mut dyn Observer) -> Result<Vec<Option<u32>>> {
    let answers = labels.among(classes);
    let Some(first) = answers.iter().position(Option::is_none) else { return Ok(answers) };
    let (unknown, example) = (answers.iter().filter(|answer| answer.is_none()).count(), labels.name_of(first));
    if unknown == answers.len() {
        let problem = format!("none of its labels, such as {example}, is one of the model's, such as {}", classes[0]);
        return Err(Error::file(&labels.source, problem, "Label these rows as the training rows are labelled."));
    }
    observer.notify(Event::Note(&format!(
        "{}: {unknown} of {} rows have a label that training never saw, such as {example}. They count as wrong, and \
         the loss leaves them out.",
        labels.source.display(),
        answers.len(),
    )));
    Ok(answers)
}

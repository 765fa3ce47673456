//! Training, on all rows at once or a part at a time.

use std::sync::Arc;

use super::data::Rows;
use crate::data::slices::Slices;
use crate::encode::{Reason, Role};
use crate::option::USE;
use crate::train::{self, Incremental, TrainingResult};
use crate::wording::quoted;
use crate::{Data, Model, Observer, Options, Result, Score, report};

/// Does what `perc train` does, and writes no file.
pub fn train(data: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Trained> {
    Ok(Trained::new(train::train(data.set(), options, None, observer)?, options))
}

/// A finished run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// What it made.
    pub model: Model,
    /// The score on the rows that were held out, if any were.
    pub validation: Option<Score>,
    /// The score on the data's test part, if it has one.
    pub test: Option<Score>,
    /// The epochs that ran before it ended or stopped early.
    pub epochs: f64,
    /// Signs that the model is worse than its score, and columns that were left out as identifiers.
    pub warnings: Vec<String>,
    /// The data, the settings and the scores, as `perc train` prints them.
    pub summary: String,
    /// Under a limit of time, what `perc train` needs in its place to repeat the run.
    pub flags: Vec<String>,
    details: Option<Arc<TrainingResult>>,
}

impl Trained {
    pub(super) fn new(trained: TrainingResult, options: &Options) -> Self {
        let identifiers =
            trained.schema.columns.iter().filter(|column| column.role == Role::LeftOut(Reason::Identifier));
        let left_out = identifiers.map(|column| {
            format!("column {} looks like an identifier, and is left out. {USE} overrules.", quoted(&column.name))
        });
        Self {
            validation: trained.validation().map(Score::new),
            test: trained.test().map(Score::new),
            epochs: trained.model.history.checks.last().map_or(0.0, |check| check.epoch),
            warnings: left_out.chain(trained.warnings.iter().cloned()).collect(),
            summary: report::account(&trained),
            model: Model(trained.model.clone()),
            flags: trained.repeat.words(),
            details: options.keep_details.then(|| trained.into()),
        }
    }

    /// # Panics
    /// Unless the options asked to keep them.
    pub(crate) fn details(&self) -> &TrainingResult {
        self.details.as_ref().expect("the command keeps the details")
    }
}

impl Model {
    /// Does what `perc train --from` does. Options for the network and the encoding are passed over.
    pub fn train_further(&self, data: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Trained> {
        train(data, &options.fine_tuning(self.0.clone()), observer)
    }
}

/// Trains on rows that come a part at a time, with no validation and by default at a constant rate.
///
/// The first part settles the network, the classes, the categories and the scales, so it should be a fair sample.
#[derive(Clone, Default)]
pub struct Learner(Incremental);

impl Learner {
    /// Takes each of these rows once, and returns their mean loss. After an error it is as it was.
    pub fn learn(&mut self, part: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<f64> {
        match &part.0 {
            Rows::Files(source) => self.0.learn(source, options, observer),
            Rows::Slices(slices) => self.0.learn(&Slices { is_part: true, ..slices.clone() }, options, observer),
        }
    }

    /// The model so far.
    pub fn model(&self) -> Option<Model> {
        self.0.model.clone().map(Model)
    }

    /// The model and the optimizer's state.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// Goes on exactly from [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Incremental::from_bytes(bytes).map(Self)
    }
}

impl From<Model> for Learner {
    fn from(model: Model) -> Self {
        Self(Incremental::of(model.0))
    }
}

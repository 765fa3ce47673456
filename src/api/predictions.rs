//! A model's answers for many rows, and its score on them.

use super::data::Rows;
use crate::data::slices::{self, Inputs, Slices, Targets};
use crate::encode::{DataSet, Direct, Table, Transform};
use crate::engine::Devices;
use crate::model::{self, Evaluation, Metrics, Threshold};
use crate::{Data, Error, Model, Observer, Options, Prediction, Result};

/// An answer for each row, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    model: Model,
    values: Vec<f64>,
}

impl Predictions {
    /// Each row's answer.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Prediction<'_>> {
        let outputs = self.model.outputs();
        self.values.chunks(outputs.width()).map(|values| Prediction::new(outputs, values))
    }

    /// Each class's probability, or each target's value, row after row.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }
}

/// How well a model did on some rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// How many there were.
    pub rows: usize,
    /// The mean of the model's own loss.
    pub loss: f64,
    /// The accuracy, from 0 to 1, or for numbers the R².
    pub value: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
}

impl Score {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let (value, interval) = metrics.headline();
        Self { rows: metrics.rows, loss: metrics.loss, value, interval }
    }
}

impl Model {
    /// Answers for every row, or for those of the test part where there is one.
    pub fn predict(&self, data: &Data<'_>) -> Result<Predictions> {
        self.predict_with(data, &Options::default(), &mut ())
    }

    /// The same on the device of `options`, and under their choices for new rows. The observer hears of odd cells.
    pub fn predict_with(&self, data: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Predictions> {
        let devices = options.devices()?;
        let mut values = Vec::new();
        if let Rows::Slices(slices) = &data.0
            && let Some(predictions) = self.predict_directly(slices, options, &devices, observer)?
        {
            values = predictions.settled(self.outputs());
        } else {
            self.predict_in_blocks(data, &[], options, &devices, observer, |_, _, predictions| {
                values.extend(predictions.settled(self.outputs()));
                Ok::<(), Error>(())
            })?;
        }
        Ok(Predictions { model: self.clone(), values })
    }

    /// Hands `take` the answers for a few rows at a time, with their table and the place of the first of them in it.
    ///
    /// The table has the columns named in `verbatim` as they were written.
    pub(crate) fn predict_in_blocks<E: From<Error>>(
        &self,
        data: &Data<'_>,
        verbatim: &[String],
        options: &Options,
        devices: &Devices,
        observer: &mut dyn Observer,
        mut take: impl FnMut(&Table, usize, model::Estimates) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut hints = self.0.encoder.hints();
        hints.verbatim.extend(verbatim.iter().cloned());
        let batches = match &data.0 {
            Rows::Files(source) => source.batches(&hints)?,
            Rows::Slices(slices) => Box::new(std::iter::once(
                Slices { targets: Targets::Unknown, weights: &[], ..slices.clone() }.training(&hints),
            )),
        };
        let mut transform = Transform::new(&self.0.encoder, &options.data);
        for batch in batches {
            let mut batch = batch?;
            let inputs = transform.inputs(&mut batch, observer)?;
            for rows in self.0.in_steps(&inputs.every_row()) {
                observer.proceed()?;
                take(&batch.table, rows[0] as usize, self.0.predict(batch.source(), &inputs, rows, devices)?)?;
            }
        }
        devices.tell_fault(observer);
        Ok(transform.finish(observer)?)
    }

    fn predict_directly(
        &self,
        slices: &Slices<'_>,
        options: &Options,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Option<model::Estimates>> {
        let matrix = match &slices.inputs {
            _ if options.data.transpose == Some(true) || !options.data.units.is_empty() => return Ok(None),
            Inputs::Matrix(matrix) => *matrix,
            Inputs::Images(matrix, shape) if self.picture() == Some(shape) => *matrix,
            Inputs::Images(..) | Inputs::Columns(_) => return Ok(None),
        };
        let encoder = &self.0.encoder;
        let header = (!slices.names.is_empty()).then(|| slices.header());
        let Some(direct) = Direct::new(encoder, matrix, header.as_ref()) else { return Ok(None) };
        let transform = Transform::new(encoder, &options.data).of(slices::NAME.as_ref());
        self.0.predict_directly(&direct, transform, devices, observer)
    }

    /// Scores it on rows that have their targets: those of the test part, where there is one.
    pub fn evaluate(&self, data: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Score> {
        self.evaluate_fully(data, options, None, observer).map(|evaluation| Score::new(&evaluation.metrics))
    }

    /// The same with each row's answer.
    pub(crate) fn evaluate_fully(
        &self,
        data: &Data<'_>,
        options: &Options,
        threshold: Option<Threshold>,
        observer: &mut dyn Observer,
    ) -> Result<Evaluation> {
        let hints = self.0.encoder.hints();
        let rows = match &data.0 {
            Rows::Files(source) => source.part_to_score(&hints)?,
            Rows::Slices(slices) => Slices { weights: &[], ..slices.clone() }.training(&hints)?,
        };
        self.0.evaluate(rows, &options.data, threshold, &options.devices()?, observer)
    }
}

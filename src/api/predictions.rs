//! A model's answers for many rows, and its score on them.

use super::data::Rows;
use crate::data::slices::{self, Inputs, Slices};
use crate::encode::{DataSet, Direct, Intake};
use crate::engine::Devices;
use crate::model::{self, Metrics};
use crate::{Data, Model, Observer, Options, Prediction, Result};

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

    /// Each class's chance, or each target's value, row after row.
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
        let (model, devices, hints) = (&self.0, options.devices()?, self.0.encoder.hints());
        let answer = |values| Predictions { model: self.clone(), values };
        let batches = match &data.0 {
            Rows::Files(source) => source.batches(&hints)?,
            Rows::Slices(slices) => match self.predict_directly(slices, options, &devices, observer)? {
                Some(predictions) => return Ok(answer(predictions.settled(self.outputs()))),
                None => Box::new([Slices { weights: &[], ..slices.clone() }.training(&hints)].into_iter()),
            },
        };
        let (mut intake, mut values) = (Intake::new(&model.encoder, &options.data), Vec::new());
        for batch in batches {
            let mut batch = batch?;
            let (source, inputs) = (batch.source().to_path_buf(), intake.inputs(&mut batch, observer)?);
            for rows in model.in_steps(&inputs.every_row()) {
                observer.proceed()?;
                values.extend(model.predict(&source, &inputs, rows, &devices)?.settled(self.outputs()));
            }
        }
        devices.tell_fault(observer);
        intake.finish(observer).map(|()| answer(values))
    }

    fn predict_directly(
        &self,
        slices: &Slices<'_>,
        options: &Options,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Option<model::Predictions>> {
        let matrix = match &slices.inputs {
            _ if options.data.transpose == Some(true) || !options.data.units.is_empty() => return Ok(None),
            Inputs::Matrix(matrix) => *matrix,
            Inputs::Pictures(matrix, shape) if self.picture() == Some(shape) => *matrix,
            Inputs::Pictures(..) | Inputs::Columns(_) => return Ok(None),
        };
        let (encoder, header) = (&self.0.encoder, (!slices.names.is_empty()).then(|| slices.header()));
        let Some(direct) = Direct::new(encoder, matrix, header.as_ref()) else { return Ok(None) };
        let intake = Intake::new(encoder, &options.data).of(slices::NAME.as_ref());
        self.0.predict_directly(&direct, intake, devices, observer)
    }

    /// Scores it on rows that have their targets: those of the test part, where there is one.
    pub fn evaluate(&self, data: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Score> {
        let hints = self.0.encoder.hints();
        let rows = match &data.0 {
            Rows::Files(source) => source.part_to_score(&hints)?,
            Rows::Slices(slices) => Slices { weights: &[], ..slices.clone() }.training(&hints)?,
        };
        self.0.evaluate(rows, &options.data, None, &options.devices()?, observer).map(|exam| Score::new(&exam.metrics))
    }
}

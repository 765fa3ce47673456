//! What an ensemble answers on its validation rows.

use crate::encode::Answers;
use crate::model::Estimates;
use crate::train::config::Settings;
use crate::train::data::Prepared;

#[derive(Clone)]
pub struct Validated {
    pub folds: Vec<Vec<u32>>,
    pub predictions: Estimates,
    pub answers: Answers,
    /// Rows count in it as they do in training.
    pub loss: f64,
}

impl Validated {
    /// From the `logits` of some `members`, each on its own fold. `None` if no rows are held out.
    pub fn new(settings: &Settings, data: &Prepared, members: &[usize], logits: &[Vec<f32>]) -> Option<Self> {
        let loss = settings.setup.loss;
        let outputs = settings.setup.network.outputs();
        let logits: Vec<Vec<f32>> = members.iter().map(|&member| logits[member].clone()).collect();
        let (folds, predictions) = match &data.folds[..] {
            [] => return None,
            [_] => (data.folds.clone(), Estimates::new(loss, outputs, &logits)),
            folds => (
                members.iter().map(|&member| folds[member].clone()).collect(),
                Estimates::in_turn(loss, outputs, &logits),
            ),
        };
        let predictions = predictions.floored(&data.encoder.outputs);
        let rows = folds.concat();
        let answers = data.validation_answers().of_rows(&rows);
        let weights = data.weights(data.validation_answers(), rows.into_iter());
        Some(Self { loss: predictions.weighted_loss(&answers, 0.0, &weights), answers, folds, predictions })
    }
}

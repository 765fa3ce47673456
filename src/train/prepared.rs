//! A data set made ready for training: studied, split and encoded.

use std::path::PathBuf;
use std::sync::Arc;

use super::split::Split;
use super::{Options, Problem};
use crate::encode::{Answers, Choices, DataSet, Encoder, Intake, Part, Schema, Study};
use crate::rows::{Examples, Inputs};
use crate::{Event, Observer, Result, model};

pub struct Prepared {
    pub schema: Schema,
    pub encoder: Encoder,
    /// The whole training part, and its answers in full precision.
    pub examples: Arc<Examples>,
    pub answers: Answers,
    pub split: Split,
    /// The data set's own parts.
    pub validation: Option<Held>,
    pub test: Option<Held>,
}

/// Rows that are only scored.
pub struct Held {
    pub source: PathBuf,
    pub inputs: Inputs,
    pub answers: Answers,
}

/// The share of the training part to hold out, where it is not the default.
pub fn validation_share(set: &dyn DataSet, options: &Options) -> Option<f64> {
    options.validation.or((options.plain || set.has(Part::Validation)).then_some(0.0))
}

impl Prepared {
    pub fn new(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        let (choices, share) = (&options.data, validation_share(set, options));
        let data = set.training(&choices.hints())?;
        let study = Study::new(data, choices, observer)?;
        study.trainable()?;
        observer.proceed()?;
        let (schema, split) = (study.schema.clone(), Split::new(&study.classes, share, options.seed));
        if split.validation.is_empty() && share != Some(0.0) {
            observer.notify(Event::Note("there are too few rows to hold any out, so the score is a training score"));
        }
        let (encoder, inputs, answers) = Encoder::fit(study, &split.training, choices, observer)?;
        model::check_size(&encoder, &schema.source)?;

        let mut hold = |part: Part| {
            let Some(mut data) = set.read(part, &encoder.hints())? else { return Ok(None) };
            // The flags for training name its own columns, which the model now knows.
            let (source, choices) = (data.source().to_path_buf(), Choices { targets: Vec::new(), ..choices.clone() });
            let intake = Intake::new(&encoder, &choices);
            if !set.insists_on(part) && !intake.can_score(&data) {
                observer.notify(Event::Note(&format!(
                    "{}: this {part} part has no target, or no label of the training part, so it is not scored.",
                    source.display()
                )));
                return Ok(None);
            }
            intake.examples(&mut data, observer).map(|(inputs, answers)| Some(Held { source, inputs, answers }))
        };
        let validation = if options.validation.is_none() { hold(Part::Validation)? } else { None };
        let test = hold(Part::Test)?;
        let examples = Arc::new(Examples { inputs, targets: answers.targets() });
        Ok(Self { schema, encoder, examples, answers, split, validation, test })
    }

    pub fn problem(&self) -> Problem {
        let (outputs, rows) = (&self.encoder.outputs, self.split.training.len());
        Problem { task: outputs.task(), inputs: self.encoder.width(), outputs: outputs.width(), rows }
    }
}

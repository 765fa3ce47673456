//! Compares an engine with the reference, through nothing but the calls that training makes.

use super::{Case, Outcome, relative_error, worst};
use crate::Result;
use crate::engine::audit::change_error;
use crate::engine::reference::ReferenceEngine;
use crate::engine::{Engine, Precision, State};
use crate::network::Method;

const STEPS: u64 = 4;
/// f32 sums of thousands of terms, through a driver's own exp and tanh.
const TOLERANCE: f64 = 1e-4;
/// Adam divides by a gradient's size, which magnifies the rounding of the smallest gradients.
const ADAM_TOLERANCE: f64 = 3e-3;
/// The same two for factors that are rounded to f16, each by up to 5e-4.
const MIXED_TOLERANCES: [f64; 2] = [1e-2, 1e-1];

/// What an engine made of a case.
pub struct Record {
    start: State,
    logits: Vec<Vec<f32>>,
    after_one_step: State,
    losses: Vec<f64>,
    end: State,
}

impl Record {
    pub fn of_reference(case: &Case) -> Result<Self> {
        Self::of(&mut ReferenceEngine::new(case.job())?, case)
    }

    pub fn of(engine: &mut dyn Engine, case: &Case) -> Result<Self> {
        let inputs = &case.job().examples.inputs;
        let backwards: Vec<u32> = inputs.every_row().into_iter().rev().collect();
        let start = engine.state()?;
        let logits = engine.predict_folds(inputs, &[&backwards, &backwards[9..30]])?;
        let mut losses = engine.train(&case.steps(0..1))?.wait()?;
        let after_one_step = engine.state()?;
        losses.extend(engine.train(&case.steps(1..STEPS))?.wait()?);
        Ok(Self { start, logits, after_one_step, losses, end: engine.state()? })
    }

    pub fn compare(&self, want: &Self, subject: &str, case: &Case) -> [Outcome; 4] {
        // Each layer of each member is held to its own scale, so that a small one cannot hide behind a large one.
        let by_layer = |error: &dyn Fn(usize, std::ops::Range<usize>) -> f64| {
            let ranges = || case.setup.network.ranges();
            worst((0..case.setup.members).flat_map(|member| ranges().map(move |range| error(member, range))))
        };
        let change_error = |got: &State, wanted: &State| {
            by_layer(&|member, range| {
                let weights = |state: &State| state.members[member].weights[range.clone()].to_vec();
                change_error(&weights(&want.start), &weights(got), &weights(wanted), 0.0)
            })
        };
        // After one step from zero, the first moment is the gradient, or a known share of it. SGD has only its step.
        let gradient = match case.setup.optimizer.method {
            Method::Sgd => change_error(&self.after_one_step, &want.after_one_step),
            _ => by_layer(&|member, range| {
                let [got, want] =
                    [self, want].map(|record| &record.after_one_step.members[member].first_moments[range.clone()]);
                relative_error(got, want)
            }),
        };
        let [tolerance, adam_tolerance] = match case.setup.precision {
            Precision::F32 => [TOLERANCE, ADAM_TOLERANCE],
            Precision::Mixed => MIXED_TOLERANCES,
        };
        let steps_tolerance = if case.setup.optimizer.method.is_adaptive() { adam_tolerance } else { tolerance };
        let errors = [
            ("predictions", relative_error(&self.logits.concat(), &want.logits.concat()), TOLERANCE),
            ("losses", relative_error(&self.losses, &want.losses), tolerance),
            ("gradients", gradient, tolerance),
            ("weights after four steps", change_error(&self.end, &want.end), steps_tolerance),
        ];
        errors.map(|(quantity, error, tolerance)| Outcome::new(subject, &case.to_string(), quantity, error, tolerance))
    }
}

#[cfg(feature = "internals")]
impl Case {
    /// Compares `engine`, which is fresh from [`Self::job`], with the reference.
    pub fn check(&self, engine: &mut dyn Engine) -> Result<[Outcome; 4]> {
        Ok(Record::of(engine, self)?.compare(&Record::of_reference(self)?, engine.plan(), self))
    }
}

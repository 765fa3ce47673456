//! From a data set to a model: the split, the settings, the steps and the scores.

mod divergence;
mod head_start;
mod options;
mod prepared;
mod run;
mod sampler;
mod settings;
mod split;

use std::path::Path;

use self::divergence::{Bounds, Watch};
pub use self::options::{Batch, Options};
use self::prepared::{Held, Prepared};
pub(crate) use self::run::Run;
pub use self::sampler::Sampling;
pub use self::settings::{Problem, Settings};
use crate::encode::{Answers, DataSet, Schema};
use crate::engine::{Device, Devices, Work};
use crate::model::{self, Metrics, Model, Predictions, Score};
use crate::rows::Inputs;
use crate::{Error, Event, Observer, Result};

/// How many training rows show what the last update did.
const SAMPLE_ROWS: usize = 256;

/// A run whose data, settings and device are checked and ready.
pub struct Training {
    settings: Settings,
    device: Device,
    run: Run,
    data: Prepared,
}

/// A finished run.
pub struct Trained {
    pub model: Model,
    pub settings: Settings,
    pub device: String,
    pub plan: &'static str,
    /// What the training part held, validation included.
    pub schema: Schema,
    /// The score on the rows that it trained on, given only where there is no other part to validate on.
    pub training: Option<Metrics>,
    pub validation: Option<Metrics>,
    pub test: Option<Metrics>,
}

impl Training {
    /// Reads the data, and starts the device meanwhile if it can. The test rows are scored, and touch nothing else.
    pub fn new(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        options.validate()?;
        let devices = Devices::new(options.device.for_plan(options.plan)?, options.precision);
        let (preview, share) = (set.preview(), prepared::validation_share(set, options));
        let data = std::thread::scope(|scope| {
            // Whatever fails there will fail again here, in its proper order.
            scope.spawn(|| preview.map(|preview| head_start::prepare(&preview, share, options, &devices)));
            Prepared::new(set, options, observer)
        })?;
        let settings = Settings::new(options, data.problem())?;
        let work = Work::training(&settings.setup(), settings.steps);
        let start =
            |device: &Device| Run::new(&settings, data.examples.clone(), &data.split.training, device, options.plan);
        let (device, run) = devices.start(work, observer, start)?;
        let settings = Settings { precision: device.precision(options.precision, observer), ..settings };
        Ok(Self { settings, device, run, data })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Trains and scores. A member that diverges is left out of the model, and it is an error if all do.
    pub fn run(mut self, observer: &mut dyn Observer) -> Result<Trained> {
        let mut watches = self.take_steps(observer)?;
        let weights: Vec<Vec<f32>> =
            self.run.engine.state()?.members.into_iter().map(|member| member.weights).collect();
        self.judge(&weights, &mut watches)?;
        for (member, watch) in watches.iter().enumerate() {
            if let Some((step, symptom)) = &watch.failure {
                observer.notify(Event::Note(&format!(
                    "member {member} is left out, as it diverged by step {step}: {symptom}"
                )));
            }
        }

        let Self { settings, device, mut run, data } = self;
        let Prepared { schema, encoder, examples, answers, split, validation, test } = data;
        let (loss, outputs) = (settings.loss, settings.network.outputs());
        let mut score = |source: &Path, inputs: &Inputs, rows: &[u32], answers: &Answers| -> Result<Metrics> {
            let predictions = Predictions::new(loss, outputs, &survivors(run.engine.predict(inputs, rows)?, &watches));
            Ok(Metrics::new(&model::finite(predictions, source, rows)?, answers, &encoder.outputs))
        };
        let validates = validation.is_some() || !split.validation.is_empty();
        let (own, answers) = if let Some(Held { source, inputs, answers }) = validation {
            (score(&source, &inputs, &inputs.every_row(), &answers)?, answers)
        } else {
            let answers = answers.of_rows(split.scored());
            (score(&schema.source, &examples.inputs, split.scored(), &answers)?, answers)
        };
        if let Some(guess) = no_better_than(&own, &answers, outputs) {
            observer.notify(Event::Note(&format!("the model is no {guess}. Try another --rate, or more --epochs.")));
        }
        let test =
            test.map(|test| score(&test.source, &test.inputs, &test.inputs.every_row(), &test.answers)).transpose()?;

        let (network, members) = (settings.network.clone(), survivors(weights, &watches));
        Ok(Trained {
            schema,
            model: Model { network, loss, encoder, settings: settings.record(), members },
            settings,
            device: device.to_string(),
            plan: run.engine.plan(),
            training: (!validates).then(|| own.clone()),
            validation: validates.then_some(own),
            test,
        })
    }

    fn take_steps(&mut self, observer: &mut dyn Observer) -> Result<Vec<Watch>> {
        let Settings { loss, smoothing, batch, steps: total, members, .. } = self.settings;
        let answers = self.data.answers.of_rows(&self.data.split.training);
        let mut watches =
            vec![Watch::new(Bounds::new(loss, smoothing, self.settings.network.outputs(), &answers)); members];
        let mut in_flight = None;
        loop {
            observer.proceed()?;
            // The first calls are short, so that an early leap of the loss is not averaged away.
            let count = (self.run.step / 4).clamp(1, self.run.call_steps).min(total - self.run.step);
            let started = if count > 0 { Some((self.run.advance(count)?, count, self.run.step)) } else { None };
            // Waiting for the call before this one keeps the device busy, and ties every decision to a step number.
            if let Some((losses, count, done)) = std::mem::replace(&mut in_flight, started) {
                let losses: Vec<f64> = losses.wait()?.iter().map(|sum| sum / count as f64).collect();
                let rows = count as f64 * batch as f64;
                watches.iter_mut().zip(&losses).for_each(|(watch, &loss)| watch.observe(done, loss, rows));
                self.run.parked = watches.iter().map(|watch| watch.failure.is_some()).collect();
                self.any_survivor(&watches)?;
                let losses = survivors(losses, &watches);
                observer.notify(Event::Steps { done, total, loss: losses.iter().sum::<f64>() / losses.len() as f64 });
            }
            if in_flight.is_none() {
                return Ok(watches);
            }
        }
    }

    /// Decides which members have diverged, from their final weights.
    fn judge(&mut self, members: &[Vec<f32>], watches: &mut [Watch]) -> Result<()> {
        let (Settings { network, loss, smoothing, steps, .. }, training) = (&self.settings, &self.data.split.training);
        let mean_loss = |scores: Vec<f32>, rows: &[u32]| {
            Predictions::new(*loss, network.outputs(), &[scores])
                .mean_loss(&self.data.answers.of_rows(rows), *smoothing)
        };
        let sample: Vec<u32> = training.iter().copied().step_by(training.len().div_ceil(SAMPLE_ROWS)).collect();
        let members: Vec<&[f32]> = members.iter().map(Vec::as_slice).collect();
        let scores = Device::Cpu.predict(&loss.scorer(network)?, &members, &self.data.examples.inputs, &sample)?;
        for ((watch, weights), scores) in watches.iter_mut().zip(members).zip(scores) {
            let finite = weights.iter().chain(&scores).all(|value| value.is_finite());
            watch.observe_scores(&self.settings, &scores);
            watch.observe_end(*steps, if finite { mean_loss(scores, &sample) } else { f64::NAN });
        }
        if watches.iter().any(Watch::is_in_doubt) {
            let scores = self.run.engine.predict(&self.data.examples.inputs, training)?;
            watches.iter_mut().zip(scores).for_each(|(watch, scores)| watch.conclude(mean_loss(scores, training)));
        }
        self.any_survivor(watches)
    }

    fn any_survivor(&self, watches: &[Watch]) -> Result<()> {
        let failures: Option<Vec<_>> = watches.iter().map(|watch| watch.failure.as_ref()).collect();
        match failures.and_then(|failures| failures.into_iter().max().cloned()) {
            Some((step, symptom)) => Err(Error::Diverged { step, symptom, remedy: divergence::remedy(&self.settings) }),
            None => Ok(()),
        }
    }
}

/// The items of the members that have not diverged.
fn survivors<T>(items: Vec<T>, watches: &[Watch]) -> Vec<T> {
    items.into_iter().zip(watches).filter(|(_, watch)| watch.failure.is_none()).map(|(item, _)| item).collect()
}

/// The guess that a score does not beat, if there is one.
fn no_better_than(metrics: &Metrics, answers: &Answers, outputs: usize) -> Option<&'static str> {
    match metrics.score {
        Score::Classes { accuracy } => (model::class_shares(outputs, answers.classes()).into_iter())
            .any(|share| accuracy <= share)
            .then_some("more accurate than always answering the commonest class"),
        Score::Numbers { r2, .. } => (r2 <= 0.0).then_some("closer than always answering the mean"),
    }
}

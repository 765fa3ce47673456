//! From labelled pictures to a model: the split, the settings, the steps and the scores.

mod divergence;
mod head_start;
mod options;
mod run;
mod sampler;
mod settings;
mod split;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::divergence::{Bounds, Watch};
pub use self::options::{Batch, Options};
pub(crate) use self::run::Run;
pub use self::sampler::Sampling;
pub use self::settings::Settings;
use self::split::Split;
use crate::encode::{Encoder, Labels, Part, Preview};
use crate::engine::{Device, Devices, Work};
use crate::model::{self, Metrics, Model, Predictions};
use crate::network::MAX_OUTPUTS;
use crate::rows::{Examples, Inputs, Targets};
use crate::{Error, Event, Observer, Result};

/// How many training rows show what the last update did.
const SAMPLE_ROWS: usize = 256;

/// A run whose data, settings and device are checked and ready.
pub struct Training {
    settings: Settings,
    device: Device,
    run: Run,
    encoder: Encoder,
    /// Where the pictures came from.
    source: PathBuf,
    labels: Labels,
    examples: Arc<Examples>,
    split: Split,
    test: Option<TestPart>,
}

struct TestPart {
    source: PathBuf,
    inputs: Inputs,
    answers: Vec<Option<u32>>,
}

/// A finished run.
pub struct Trained {
    pub model: Model,
    pub settings: Settings,
    pub device: String,
    pub plan: &'static str,
    /// Where the training pictures came from.
    pub source: PathBuf,
    /// The rows of the training part, validation included.
    pub rows: usize,
    /// The score on the rows that it trained on, given only where none were held out.
    pub training: Option<Metrics>,
    pub validation: Option<Metrics>,
    pub test: Option<Metrics>,
}

impl Training {
    /// The `test` rows are scored at the end, and touch nothing else.
    pub fn new(part: Part, test: Option<Part>, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        Self::from_reader(None, || Ok((part, test)), options, observer)
    }

    /// As [`Self::new`], with the parts that `read` gives. Given a preview of them, it starts the device meanwhile.
    pub fn from_reader(
        preview: Option<Preview>,
        read: impl FnOnce() -> Result<(Part, Option<Part>)>,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        options.validate()?;
        let devices = Devices::new(options.device.for_plan(options.plan)?, options.precision);
        std::thread::scope(|scope| {
            // Whatever fails there will fail again here, in its proper order.
            let head_start = scope.spawn(|| preview.map(|preview| head_start::prepare(&preview, options, &devices)));
            let (part, test) = read()?;
            Self::assemble(part, test, options, observer, || {
                drop(head_start.join());
                &devices
            })
        })
    }

    /// `devices` waits until they are ready.
    fn assemble<'a>(
        Part { pictures, labels }: Part,
        test: Option<Part>,
        options: &Options,
        observer: &mut dyn Observer,
        devices: impl FnOnce() -> &'a Devices,
    ) -> Result<Self> {
        let (split, settings) = settle(&labels, pictures.width(), options, observer)?;
        let (encoder, source) = (Encoder::fit(&pictures, &split.training, observer)?, pictures.source.clone());
        let examples =
            Arc::new(Examples { inputs: encoder.encode(pictures)?, targets: Targets::Classes(labels.classes.clone()) });
        let prepare = |test: Part| -> Result<TestPart> {
            let source = test.pictures.source.clone();
            let inputs = encoder.encode_unseen(test.pictures, observer)?;
            Ok(TestPart { source, inputs, answers: model::answers(&test.labels, &labels.names, observer)? })
        };
        let test = test.map(prepare).transpose()?;

        let work = Work::training(&settings.setup(), settings.steps);
        let start = |device: &Device| Run::new(&settings, examples.clone(), &split.training, device, options.plan);
        let (device, run) = devices().start(work, observer, start)?;
        let settings = Settings { precision: device.precision(options.precision, observer), ..settings };
        Ok(Self { settings, device, run, encoder, source, labels, examples, split, test })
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

        let Self { settings, device, mut run, encoder, source, labels, examples, split, test } = self;
        let (loss, classes) = (settings.loss, labels.names.len());
        let mut predict = |source: &Path, inputs: &Inputs, rows: &[u32]| {
            Predictions::new(loss, classes, &survivors(run.engine.predict(inputs, rows)?, &watches))
                .finite(source, rows)
        };
        let validates = !split.validation.is_empty();
        let rows = split.scored();
        let answers = answers_of(&labels, rows);
        let own = predict(&source, &examples.inputs, rows)?.metrics(&answers);
        if model::class_shares(classes, &answers).into_iter().any(|share| own.accuracy <= share) {
            observer.notify(Event::Note(
                "the model is no more accurate than always answering the commonest class. Try another --rate, or more \
                 --epochs.",
            ));
        }
        let score_test = |test: TestPart| -> Result<Metrics> {
            Ok(predict(&test.source, &test.inputs, &test.inputs.every_row())?.metrics(&test.answers))
        };
        let test = test.map(score_test).transpose()?;

        let members = survivors(weights, &watches);
        Ok(Trained {
            source,
            rows: labels.classes.len(),
            model: Model {
                network: settings.network.clone(),
                loss,
                encoder,
                classes: labels.names,
                settings: settings.record(),
                members,
            },
            settings,
            device: device.to_string(),
            plan: run.engine.plan(),
            training: (!validates).then_some(own),
            validation: validates.then_some(own),
            test,
        })
    }

    fn take_steps(&mut self, observer: &mut dyn Observer) -> Result<Vec<Watch>> {
        let Settings { loss, smoothing, batch, steps: total, members, .. } = self.settings;
        let answers = answers_of(&self.labels, &self.split.training);
        let mut watches = vec![Watch::new(Bounds::new(loss, smoothing, self.labels.names.len(), &answers)); members];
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
        let (Settings { network, loss, smoothing, steps, .. }, training) = (&self.settings, &self.split.training);
        let mean_loss = |scores: Vec<f32>, rows: &[u32]| {
            Predictions::new(*loss, network.outputs(), &[scores]).mean_loss(&answers_of(&self.labels, rows), *smoothing)
        };
        let sample: Vec<u32> = training.iter().copied().step_by(training.len().div_ceil(SAMPLE_ROWS)).collect();
        let members: Vec<&[f32]> = members.iter().map(Vec::as_slice).collect();
        let scores = Device::Cpu.predict(&loss.scorer(network)?, &members, &self.examples.inputs, &sample)?;
        for ((watch, weights), scores) in watches.iter_mut().zip(members).zip(scores) {
            let finite = weights.iter().chain(&scores).all(|value| value.is_finite());
            watch.observe_scores(&self.settings, &scores);
            watch.observe_end(*steps, if finite { mean_loss(scores, &sample) } else { f64::NAN });
        }
        if watches.iter().any(Watch::is_in_doubt) {
            let scores = self.run.engine.predict(&self.examples.inputs, training)?;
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

/// Splits the rows, and fills in the settings for rows of `width` values.
fn settle(labels: &Labels, width: usize, options: &Options, observer: &mut dyn Observer) -> Result<(Split, Settings)> {
    can_classify(labels)?;
    let share = options.validation.or(options.plain.then_some(0.0));
    let split = Split::new(&labels.classes, share, options.seed);
    if split.validation.is_empty() && share != Some(0.0) {
        observer.notify(Event::Note("there are too few rows to hold any out, so the score is a training score"));
    }
    Settings::new(options, width, labels.names.len(), split.training.len()).map(|settings| (split, settings))
}

/// The items of the members that have not diverged.
fn survivors<T>(items: Vec<T>, watches: &[Watch]) -> Vec<T> {
    items.into_iter().zip(watches).filter(|(_, watch)| watch.failure.is_none()).map(|(item, _)| item).collect()
}

fn answers_of(labels: &Labels, rows: &[u32]) -> Vec<Option<u32>> {
    rows.iter().map(|&row| Some(labels.classes[row as usize])).collect()
}

fn can_classify(labels: &Labels) -> Result<()> {
    let (classes, rows) = (labels.names.len(), labels.classes.len());
    let (problem, remedy) = if classes < 2 {
        let label = labels.names.concat();
        (
            format!("every row has the label {label}, so there is only one class"),
            "Training needs rows of two classes or more.",
        )
    } else if rows >= split::FEWEST_ROWS && classes > rows * 9 / 10 {
        (format!("its {rows} rows have {classes} different labels"), "Labels name classes, so rows must share them.")
    } else if classes > MAX_OUTPUTS {
        (format!("has {classes} classes, and the limit is {MAX_OUTPUTS}"), "Merge or leave out the rarest classes.")
    } else {
        return Ok(());
    };
    Err(Error::file(&labels.source, problem, remedy))
}

//! Trains some variants of one shape side by side, each an ensemble, from their first step to their verdict.

use std::sync::Arc;

use super::calibration;
use super::divergence::{self, DivergenceMonitor};
use super::early_stopping::{CLEAN, EarlyStopping};
use super::fitted::{Fitted, Outcome};
use super::run::{Run, StepLosses};
use super::statistics::Statistics;
use super::validation::Validated;
use super::variants::Variants;
use crate::encode::cells::sample;
use crate::engine::gpu::{PlanChoice, Storage};
use crate::engine::{Device, Setup, State};
use crate::model::{Check, Estimates, History};
use crate::network::Method;
use crate::rows::{Examples, Inputs};
use crate::train::checkpoint::records;
use crate::train::config::Settings;
use crate::train::data::Prepared;
use crate::{Error, Result};

/// How many training rows show what the last update did.
const SAMPLE_ROWS: usize = 256;
/// A validation loss that ends below this share of what it was halfway is still falling.
const FALL: f64 = 0.97;
/// How many show what averaging the members gains.
const GAIN_ROWS: usize = 1024;
/// Fewer members than this, as in the first round of a search, show it too roughly.
const GAIN_MEMBERS: usize = 4;
/// They disagree about so many times as much on new rows.
const NEW_ROWS: f64 = 2.0;

pub struct Population<'a> {
    data: &'a Prepared,
    variants: &'a Variants,
    pub device: Device,
    run: Run,
    examples: Arc<Examples>,
    /// The inputs of the data set's own validation part, if they have bins.
    binned_part: Option<Inputs>,
    statistics: Statistics,
    /// The share of the steps that is done and their latest loss, until someone takes them.
    pub news: Option<(f64, f64)>,
}

/// The weights before any step: those of the model that is fine-tuned, or else random ones.
pub fn first_state(data: &Prepared, variants: &Variants) -> Result<State> {
    let Settings { setup, init, continued, .. } = variants.first();
    // Muon's runs are too short to spend steps on learning how common each class is.
    let output = setup.network.output_layer();
    let has_prior = setup.optimizer.method == Method::Muon && calibration::applies(variants.first()) && output.bias;
    let mut shares = vec![1.0; if has_prior { output.outputs } else { 0 }];
    for &row in data.trained_rows.iter().filter(|_| has_prior) {
        if let Some(class) = data.answers.classes()[row as usize] {
            shares[class as usize] += data.weight(&data.answers, row);
        }
    }
    let logarithms = Vec::from_iter(shares.iter().map(|share| share.ln()));
    let mean = logarithms.iter().sum::<f64>() / output.outputs as f64;
    Run::first_state(&variants.settings, |member, seed| match &data.from {
        Some(model) if *continued => model.members[member % model.members.len()].clone(),
        _ => {
            let mut weights = init.weights(&setup.network, seed);
            let biases = &mut weights[output.index(output.inputs, 0)..];
            biases.iter_mut().zip(&logarithms).for_each(|(bias, own)| *bias = (own - mean) as f32);
            weights
        }
    })
}

impl<'a> Population<'a> {
    /// Starts afresh, or goes on from a `record`. A GPU's kernels are audited first.
    pub fn new(
        data: &'a Prepared,
        variants: &'a Variants,
        record: Option<&records::Population>,
        device: &Device,
        plan: PlanChoice,
    ) -> Result<Self> {
        let Variants { settings, bins } = variants;
        let examples = data.binned_examples(bins)?;
        let own_part = data.validation.as_ref().filter(|_| bins.width() > 0);
        let binned_part = own_part.map(|(inputs, _)| data.binned(inputs, bins)).transpose()?;
        let scored_rows = data.folds.iter().take(settings[0].setup.members).map(Vec::len).max();
        let scored_rows = scored_rows.unwrap_or(examples.inputs.rows());
        device.audit(&Run::setup(settings), Storage::of(&examples), plan, scored_rows)?;
        let (state, statistics) = match record {
            Some(record) => (record.state.restore(), Statistics::restore(&record.statistics, data, variants)),
            None => (first_state(data, variants)?, Statistics::new(data, variants)),
        };
        let mut run = Run::new(settings, examples.clone(), &data.pools, device, plan, state)?;
        if let Some(record) = record {
            run.stopped.clone_from(&record.stopped);
        }
        Ok(Self { data, variants, device: device.clone(), run, examples, binned_part, statistics, news: None })
    }

    /// Takes a few steps or makes a check, and returns whether there was either to do.
    pub fn advance(&mut self) -> Result<bool> {
        let Some(&next_check) = self.statistics.check_steps.get(self.statistics.checks_done) else { return Ok(false) };
        if self.run.is_busy_until(next_check) {
            let losses = self.run.advance(next_check)?;
            self.observe(losses);
        } else {
            if self.run.stopped.contains(&false) {
                self.check()?;
            }
            self.statistics.checks_done += 1;
            self.statistics.loss_sums.fill(0.0);
        }
        Ok(true)
    }

    /// Waits for the steps in flight. That changes no result.
    pub fn wait(&mut self) -> Result<()> {
        self.run.wait().map(|losses| self.observe(losses))
    }

    /// All that another engine, or another process, needs to go on exactly.
    pub fn record(&mut self) -> Result<records::Population> {
        self.wait()?;
        let state = records::State::new(self.run.engine.state()?, self.variants.first().setup.optimizer.moments());
        Ok(records::Population { state, stopped: self.run.stopped.clone(), statistics: self.statistics.record() })
    }

    /// A member that diverges is left out of its variant, which fails if all are.
    pub fn finish(mut self) -> Result<Vec<Result<Fitted>>> {
        self.judge()?;
        Ok((0..self.variants.settings.len()).map(|variant| self.conclude(variant)).collect())
    }

    /// Stops the members that these losses show to have diverged.
    fn observe(&mut self, losses: Option<StepLosses>) {
        let Some(StepLosses { sums, steps }) = losses else { return };
        let settings = self.variants.first();
        let count = (steps.end - steps.start) as f64;
        let mut sound = Vec::new();
        for (member, sum) in sums.into_iter().enumerate() {
            if !self.run.stopped[member] {
                let monitor = &mut self.statistics.monitors[member];
                monitor.observe(steps.end, sum / count, count * settings.setup.batch as f64);
                self.run.stopped[member] = monitor.failure.is_some();
                self.statistics.loss_sums[member] += sum;
                sound.extend(sum.is_finite().then_some(sum / count));
            }
        }
        let loss = sound.iter().sum::<f64>() / sound.len() as f64;
        self.news = (!sound.is_empty()).then_some((steps.end as f64 / settings.steps as f64, loss));
    }

    /// Scores the variants that are still training, and stops those that are over.
    fn check(&mut self) -> Result<()> {
        let Self { data, variants, run, statistics, .. } = self;
        let own_part = self.binned_part.as_ref().or(data.validation.as_ref().map(|(inputs, _)| inputs));
        let folds: Vec<&[u32]> = data.folds.iter().take(variants.first().setup.members).map(Vec::as_slice).collect();
        let mut logits = match folds[..] {
            [] => vec![Vec::new(); run.stopped.len()],
            _ => run.engine.predict_folds(own_part.unwrap_or(&self.examples.inputs), &folds)?,
        };
        let step = run.step;
        let steps = step - statistics.check_steps[..statistics.checks_done].last().unwrap_or(&0);
        let mut all_weights = None;
        for (variant, settings) in variants.settings.iter().enumerate() {
            let own = variants.members(variant);
            if !run.stopped[own.clone()].contains(&false) {
                continue;
            }
            let survivors = statistics.survivors(own.clone());
            let sum: f64 = survivors.iter().map(|member| statistics.loss_sums[own.start + member]).sum();
            let training = (steps > 0).then_some(sum / steps as f64 / survivors.len() as f64);
            let check = Check { step, epoch: settings.epoch_of(step), training, validation: None };
            let weights = || -> Result<_> {
                let all = match &mut all_weights {
                    Some(all) => all,
                    None => all_weights.insert(run.engine.weights()?),
                };
                Ok(all[own.clone()].iter_mut().map(std::mem::take).collect())
            };
            let logits = logits[own.clone()].iter_mut().map(std::mem::take).collect();
            statistics.early_stopping[variant].check(settings, data, check, &survivors, logits, weights)?;
            if statistics.early_stopping[variant].is_over(settings, statistics.guess()) {
                run.stopped[own].fill(true);
            }
        }
        Ok(())
    }

    /// Decides which members have diverged, from their last weights.
    fn judge(&mut self) -> Result<()> {
        let Self { data, variants, run, examples, statistics: Statistics { monitors, .. }, .. } = self;
        let Setup { network, loss, smoothing, members: each, .. } = &variants.first().setup;
        let mean_loss = |logits: Vec<f32>, rows: &[u32]| {
            let weights = data.weights(&data.answers, rows.iter().copied());
            Estimates::new(*loss, network.outputs(), &[logits]).weighted_loss(
                &data.answers.of_rows(rows),
                *smoothing,
                &weights,
            )
        };
        let pools: Vec<&[u32]> = data.pools.rows.iter().take(*each).map(|rows| &rows[..]).collect();
        let samples: Vec<Vec<u32>> =
            pools.iter().map(|rows| rows.iter().copied().step_by(rows.len().div_ceil(SAMPLE_ROWS)).collect()).collect();
        let logit_network = loss.logit_network(network)?;
        for (member, (monitor, weights)) in monitors.iter_mut().zip(&run.engine.weights()?).enumerate() {
            let sample = &samples[member % samples.len()];
            let logits = Device::Cpu.predict(&logit_network, &[weights], &examples.inputs, sample)?.remove(0);
            let is_finite = weights.iter().chain(&logits).all(|value| value.is_finite());
            monitor.observe_logits(&variants.settings[member / each], &logits);
            monitor.observe_end(run.step, if is_finite { mean_loss(logits, sample) } else { f64::NAN });
        }
        if monitors.iter().any(DivergenceMonitor::is_in_doubt) {
            let all_logits = run.engine.predict_folds(&examples.inputs, &pools)?;
            for ((monitor, logits), rows) in monitors.iter_mut().zip(all_logits).zip(pools.iter().cycle()) {
                monitor.conclude(mean_loss(logits, rows));
            }
        }
        Ok(())
    }

    /// How far the loss of some members together is below their mean loss, where validation scores each alone.
    ///
    /// It is their disagreement (Krogh and Vedelsby, 1995), which grows with the length and the width of a run. It is
    /// measured on training rows.
    fn ensemble_gain(&self, survivors: &[usize], weights: &[Vec<f32>]) -> Result<Option<f64>> {
        let Self { data, examples, .. } = self;
        let members = Vec::from_iter(survivors.iter().map(|&member| &weights[member][..]));
        // The recipes that a run of format 4 had finished are without it.
        if data.folds.len() < 2 || members.len() < GAIN_MEMBERS || (data.encoder.legacy && data.from.is_none()) {
            return Ok(None);
        }
        let Setup { network, loss, .. } = &self.variants.first().setup;
        let rows = Vec::from_iter(sample(&data.trained_rows, GAIN_ROWS).copied());
        let logits = Device::Cpu.predict(&loss.logit_network(network)?, &members, &examples.inputs, &rows)?;
        let answers = data.answers.of_rows(&rows);
        let weights = data.weights(&data.answers, rows.into_iter());
        let loss_of = |logits| Estimates::new(*loss, network.outputs(), logits).weighted_loss(&answers, 0.0, &weights);
        let count = members.len() as f64;
        let gain = logits.chunks(1).map(loss_of).sum::<f64>() / count - loss_of(&logits);
        // A search tries only some of the members, and m of them gain 1 - 1 / m of what very many would.
        Ok(Some(NEW_ROWS * gain * (1.0 - 1.0 / data.members as f64) / (1.0 - 1.0 / count))
            .filter(|gain| gain.is_finite()))
    }

    fn conclude(&self, variant: usize) -> Result<Fitted> {
        let settings = &self.variants.settings[variant];
        let own = self.variants.members(variant);
        let survivors = self.statistics.survivors(own.clone());
        let monitors = self.statistics.monitors[own].iter().enumerate();
        let failures = monitors.filter_map(|(member, monitor)| Some((monitor.failure.clone()?, member)));
        let EarlyStopping { curve, best, .. } = self.statistics.early_stopping[variant].clone();
        let Some(best) = best.filter(|_| !survivors.is_empty()) else {
            let (step, symptom) = failures.max().unwrap_or_default().0;
            return Err(Error::Diverged { step, symptom, remedy: divergence::remedy(settings) });
        };
        let note = |((step, symptom), member)| {
            format!("member {member} is left out, as it diverged by step {step}: {symptom}")
        };
        let validated = Validated::new(settings, self.data, &survivors, &best.logits);
        // Classes that are told apart gain little from ever more certainty, where numbers gain digits.
        let is_clean = self.data.encoder.outputs.classes().is_none()
            && validated.as_ref().is_some_and(|own| own.loss < CLEAN * self.statistics.guess());
        let is_muon = settings.setup.optimizer.method == Method::Muon;
        let halfway = curve.iter().find(|check| 2 * check.step >= settings.steps).and_then(|check| check.validation);
        let is_falling = validated.as_ref().zip(halfway).is_some_and(|(own, halfway)| own.loss < FALL * halfway);
        let is_improving = 10 * best.step >= 9 * settings.steps && if is_muon { is_falling } else { is_clean };
        let mut fitted = Fitted {
            device: self.device.to_string(),
            plan: self.run.engine.plan().into(),
            precision: self.device.precision(settings.setup.precision, &mut ()),
            notes: failures.map(note).collect(),
            outcome: Outcome::new(validated, is_improving).with_gain(
                self.ensemble_gain(&survivors, &best.weights)?,
                self.statistics.guess(),
                self.data.trained_rows.len(),
            ),
            history: History { kept_step: best.step, checks: curve },
            best,
            survivors,
            solution: None,
        };
        if let Outcome::Scored { loss, ensemble_loss: Some(together), .. } = fitted.outcome
            && is_muon
            && settings.early_stopping
            && calibration::applies(settings)
        {
            fitted.scale_logits(calibration::of_ensemble(together / loss), settings);
        }
        Ok(fitted)
    }
}

//! Trains some variants of one shape side by side, each an ensemble, from their first step to their verdict.

use std::sync::Arc;

use super::divergence::{self, Bounds, Watch};
use super::prepared::Prepared;
use super::stopping::{self, Keeper, Validated};
use super::{Run, Settings};
use crate::encode::Bins;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Losses};
use crate::model::{Check, History, Predictions};
use crate::rows::{Examples, Inputs};
use crate::{Error, Result};

/// How many training rows show what the last update did.
const SAMPLE_ROWS: usize = 256;

/// Is told the share of the steps that is done and their latest loss, and may cancel.
pub type Progress<'a> = &'a mut dyn FnMut(f64, f64) -> Result<()>;

pub struct Population {
    variants: Vec<Settings>,
    run: Run,
    examples: Arc<Examples>,
    /// The inputs of the data set's own validation part, if they have bins.
    binned_part: Option<Inputs>,
    bounds: Bounds,
    /// One for each member, and one for each variant.
    watches: Vec<Watch>,
    keepers: Vec<Keeper>,
}

/// A variant that came through.
#[derive(Clone)]
pub struct Fitted {
    pub settings: Settings,
    pub plan: &'static str,
    /// The weights of the members that did not diverge, and what became of the others.
    pub members: Vec<Vec<f32>>,
    pub notes: Vec<String>,
    pub history: History,
    pub validated: Option<Validated>,
    /// Whether it predicts numbers with hardly any noise, and the last steps still helped.
    pub is_improving: bool,
}

impl Population {
    pub fn new(
        data: &Prepared,
        variants: Vec<Settings>,
        bins: &Bins,
        device: &Device,
        plan: PlanChoice,
    ) -> Result<Self> {
        let binned = |inputs: &Inputs| bins.append(&data.schema.source, inputs, &inputs.every_row());
        let (mut examples, mut binned_part) = (data.examples.clone(), None);
        if bins.width() > 0 {
            examples = Arc::new(Examples { inputs: binned(&examples.inputs)?, targets: examples.targets.clone() });
            binned_part = data.validation.as_ref().map(|part| binned(&part.inputs)).transpose()?;
        }
        let run = Run::new(&variants, examples.clone(), &data.pools, device, plan)?;
        let Settings { loss, smoothing, network, .. } = &variants[0];
        let bounds = Bounds::new(
            *loss,
            *smoothing,
            network.outputs(),
            &data.answers.of_rows(&data.trained_rows),
            &data.class_weights,
        );
        let (watches, keepers) =
            (vec![Watch::new(bounds); run.parked.len()], variants.iter().map(|_| Keeper::new()).collect());
        Ok(Self { variants, run, examples, binned_part, bounds, watches, keepers })
    }

    /// A member that diverges is left out of its variant, which fails if all are.
    pub fn train(mut self, data: &Prepared, progress: Progress<'_>) -> Result<Vec<Result<Fitted>>> {
        for mark in stopping::marks(&self.variants[0], data.folds.first().map_or(0, Vec::len)) {
            let losses = self.advance_to(mark, progress)?;
            if self.run.parked.contains(&false) {
                self.check(data, &losses)?;
            }
        }
        self.judge(data)?;
        Ok((0..self.variants.len()).map(|variant| self.conclude(data, variant)).collect())
    }

    /// The numbers of a variant's members in the population.
    fn members(&self, variant: usize) -> std::ops::Range<usize> {
        variant * self.variants[0].members..(variant + 1) * self.variants[0].members
    }

    /// The numbers within the variant of those that have not diverged.
    fn survivors(&self, variant: usize) -> Vec<usize> {
        let watches = self.watches[self.members(variant)].iter().enumerate();
        watches.filter(|(_, watch)| watch.failure.is_none()).map(|(member, _)| member).collect()
    }

    /// Returns each member's mean loss on the way.
    fn advance_to(&mut self, mark: u64, progress: Progress<'_>) -> Result<Vec<f64>> {
        let (Settings { batch, steps: total, .. }, start) = (self.variants[0].clone(), self.run.step);
        let (mut means, mut in_flight) = (vec![0.0; self.watches.len()], None::<(Losses, u64, u64)>);
        loop {
            // The first calls are short, so that an early leap of the loss is not averaged away.
            let count = (self.run.step / 4).clamp(1, self.run.call_steps).min(mark - self.run.step);
            let goes_on = count > 0 && self.run.parked.contains(&false);
            let started = if goes_on { Some((self.run.advance(count)?, count, self.run.step)) } else { None };
            // Waiting for the call before this one keeps the device busy, and ties every decision to a step number.
            if let Some((sums, count, done)) = std::mem::replace(&mut in_flight, started) {
                let mut sound = Vec::new();
                for (member, sum) in sums.wait()?.into_iter().enumerate() {
                    if !self.run.parked[member] {
                        self.watches[member].observe(done, sum / count as f64, count as f64 * batch as f64);
                        self.run.parked[member] = self.watches[member].failure.is_some();
                        means[member] += sum / (mark - start) as f64;
                        sound.extend(sum.is_finite().then_some(sum / count as f64));
                    }
                }
                if !sound.is_empty() {
                    progress(done as f64 / total as f64, sound.iter().sum::<f64>() / sound.len() as f64)?;
                }
            }
            if in_flight.is_none() {
                return Ok(means);
            }
        }
    }

    /// Scores the variants that are still training, and parks those that are over.
    fn check(&mut self, data: &Prepared, losses: &[f64]) -> Result<()> {
        let own_part = self.binned_part.as_ref().or(data.validation.as_ref().map(|part| &part.inputs));
        let folds: Vec<&[u32]> = data.folds.iter().take(self.variants[0].members).map(Vec::as_slice).collect();
        let mut scores = match folds[..] {
            [] => vec![Vec::new(); losses.len()],
            _ => self.run.engine.predict_folds(own_part.unwrap_or(&self.examples.inputs), &folds)?,
        };
        let mut all_weights = None;
        for variant in 0..self.variants.len() {
            let (own, survivors, settings) = (self.members(variant), self.survivors(variant), &self.variants[variant]);
            if !self.run.parked[own.clone()].contains(&false) {
                continue;
            }
            let training =
                survivors.iter().map(|member| losses[own.start + member]).sum::<f64>() / survivors.len() as f64;
            let check = Check {
                step: self.run.step,
                epoch: settings.epoch_of(self.run.step),
                training: Some(training),
                validation: None,
            };
            let weights = || -> Result<_> {
                let all = match &mut all_weights {
                    Some(all) => all,
                    None => all_weights.insert(self.run.engine.weights()?),
                };
                Ok(all[own.clone()].iter_mut().map(std::mem::take).collect())
            };
            let scores = scores[own.clone()].iter_mut().map(std::mem::take).collect();
            self.keepers[variant].check((settings, data), check, (&survivors, scores), weights)?;
            if self.keepers[variant].is_over(settings, self.bounds.guess) {
                self.run.parked[own].fill(true);
            }
        }
        Ok(())
    }

    /// Decides which members have diverged, from their last weights.
    fn judge(&mut self, data: &Prepared) -> Result<()> {
        let (Settings { network, loss, smoothing, members: each, .. }, inputs) =
            (&self.variants[0], &self.examples.inputs);
        let mean_loss = |scores: Vec<f32>, rows: &[u32]| {
            Predictions::new(*loss, network.outputs(), &[scores]).weighted_loss(
                &data.answers.of_rows(rows),
                *smoothing,
                &data.class_weights,
            )
        };
        let pools: Vec<&[u32]> = data.pools.rows.iter().take(*each).map(|rows| &rows[..]).collect();
        let samples: Vec<Vec<u32>> =
            pools.iter().map(|rows| rows.iter().copied().step_by(rows.len().div_ceil(SAMPLE_ROWS)).collect()).collect();
        let (scorer, members) = (loss.scorer(network)?, self.run.engine.weights()?);
        for (member, (watch, weights)) in self.watches.iter_mut().zip(&members).enumerate() {
            let sample = &samples[member % samples.len()];
            let scores = Device::Cpu.predict(&scorer, &[weights], inputs, sample)?.remove(0);
            let finite = weights.iter().chain(&scores).all(|value| value.is_finite());
            watch.observe_scores(&self.variants[member / each], &scores);
            watch.observe_end(self.run.step, if finite { mean_loss(scores, sample) } else { f64::NAN });
        }
        if self.watches.iter().any(Watch::is_in_doubt) {
            let scores = self.run.engine.predict_folds(inputs, &pools)?.into_iter().zip(pools.iter().cycle());
            self.watches
                .iter_mut()
                .zip(scores)
                .for_each(|(watch, (scores, rows))| watch.conclude(mean_loss(scores, rows)));
        }
        Ok(())
    }

    fn conclude(&mut self, data: &Prepared, variant: usize) -> Result<Fitted> {
        let (settings, survivors) = (self.variants[variant].clone(), self.survivors(variant));
        let watches = self.watches[self.members(variant)].iter().enumerate();
        let failures = watches.filter_map(|(member, watch)| Some((watch.failure.clone()?, member)));
        let Keeper { curve, best, .. } = std::mem::replace(&mut self.keepers[variant], Keeper::new());
        let Some(mut best) = best.filter(|_| !survivors.is_empty()) else {
            let (step, symptom) = failures.max().unwrap_or_default().0;
            return Err(Error::Diverged { step, symptom, remedy: divergence::remedy(&settings) });
        };
        let note = |((step, symptom), member)| {
            format!("member {member} is left out, as it diverged by step {step}: {symptom}")
        };
        let members = survivors.iter().map(|&member| std::mem::take(&mut best.weights[member])).collect();
        let validated = (!data.folds.is_empty()).then(|| Validated::new(&settings, data, &survivors, &best.scores));
        // Classes that are told apart gain little from ever more certainty, where numbers gain digits.
        let is_clean = data.encoder.outputs.classes().is_none()
            && validated.as_ref().is_some_and(|own| own.loss < stopping::CLEAN * self.bounds.guess);
        Ok(Fitted {
            plan: self.run.engine.plan(),
            members,
            notes: failures.map(note).collect(),
            is_improving: is_clean && 10 * best.step >= 9 * settings.steps,
            history: History { kept_step: best.step, checks: curve },
            validated,
            settings,
        })
    }
}

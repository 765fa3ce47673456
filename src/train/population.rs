//! Trains some variants of one shape side by side, each an ensemble, from their first step to their verdict.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::divergence::{self, Watch};
use super::linear::Solution;
use super::prepared::Prepared;
use super::progress::{Books, Lineup, Progress};
use super::stopping::{self, Keeper, Snapshot, Validated};
use super::{Outcome, Run, Settings};
use crate::engine::gpu::{PlanChoice, Storage};
use crate::engine::{Device, Losses, Precision};
use crate::model::{Check, History, Predictions};
use crate::rows::{Examples, Inputs};
use crate::{Error, Result};

/// How many training rows show what the last update did.
const SAMPLE_ROWS: usize = 256;

pub struct Population {
    lineup: Lineup,
    pub device: Device,
    run: Run,
    examples: Arc<Examples>,
    /// The inputs of the data set's own validation part, if they have bins.
    binned_part: Option<Inputs>,
    /// The steps at which it is checked.
    marks: Vec<u64>,
    books: Books,
    /// The steps whose losses have not come back.
    in_flight: Option<(Losses, std::ops::Range<u64>)>,
    /// The share of the steps that is done and their latest loss, until someone takes them.
    pub news: Option<(f64, f64)>,
}

/// A variant that came through. Checkpoints store it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fitted {
    /// Where and how it ended.
    pub device: String,
    pub plan: String,
    pub precision: Precision,
    pub best: Arc<Snapshot>,
    /// The members that did not diverge, and what became of the others.
    pub survivors: Vec<usize>,
    pub notes: Vec<String>,
    pub history: History,
    pub outcome: Outcome,
    /// That of a linear model which took no steps.
    #[serde(default)]
    pub solution: Option<Solution>,
}

impl Fitted {
    pub fn members(&self) -> Vec<&[f32]> {
        self.survivors.iter().map(|&member| &self.best.weights[member][..]).collect()
    }

    pub fn validated(&self, settings: &Settings, data: &Prepared) -> Option<Validated> {
        (!data.folds.is_empty()).then(|| Validated::new(settings, data, &self.survivors, &self.best.scores))
    }
}

impl Population {
    /// Goes on from `progress`. A GPU's kernels are audited first.
    pub fn new(
        data: &Prepared,
        lineup: &Lineup,
        progress: Progress,
        (device, plan): (&Device, PlanChoice),
    ) -> Result<Self> {
        let (Lineup { variants, bins }, Progress { mut state, parked, books }) = (lineup, progress);
        let (examples, own_part) = (data.binned_examples(bins)?, data.validation.as_ref().filter(|_| bins.width() > 0));
        let binned_part = own_part.map(|(inputs, _)| data.binned(inputs, bins)).transpose()?;
        let scored_rows = data.folds.iter().take(variants[0].members).map(Vec::len).max();
        device.audit(
            &Run::setup(variants),
            Storage::of(&examples),
            plan,
            scored_rows.unwrap_or(examples.inputs.rows()),
        )?;
        for member in &mut state.members {
            for moments in [&mut member.first_moments, &mut member.second_moments] {
                moments.resize(member.weights.len(), 0.0);
            }
        }
        let mut run = Run::new(variants, examples.clone(), &data.pools, (device, plan), state)?;
        run.parked = parked;
        let marks = stopping::marks(&variants[0], data.folds.first().map_or(0, Vec::len));
        let (lineup, device) = (lineup.clone(), device.clone());
        Ok(Self { lineup, device, run, examples, binned_part, marks, books, in_flight: None, news: None })
    }

    /// Takes a few steps or makes a check, and returns whether there was either to do.
    pub fn advance(&mut self, data: &Prepared) -> Result<bool> {
        let (Some(&mark), step) = (self.marks.get(self.books.marks), self.run.step) else { return Ok(false) };
        // The first calls are short, so that an early leap of the loss is not averaged away.
        let (count, is_live) =
            ((step / 4).clamp(1, self.run.call_steps).min(mark - step), self.run.parked.contains(&false));
        if count > 0 && is_live {
            // Waiting for the call before this one keeps the device busy, and ties every decision to a step number.
            let started = (self.run.advance(count)?, step..step + count);
            self.observe()?;
            self.in_flight = Some(started);
        } else if self.in_flight.is_some() {
            self.observe()?;
        } else {
            if is_live {
                self.check(data)?;
            }
            self.books.marks += 1;
            self.books.sums.fill(0.0);
        }
        Ok(true)
    }

    /// Waits for the device, and copies all that there is to know. That changes no result.
    pub fn progress(&mut self) -> Result<Progress> {
        self.observe()?;
        let (mut state, used) = (self.run.engine.state()?, self.lineup.variants[0].optimizer.moments());
        for member in &mut state.members {
            [&mut member.first_moments, &mut member.second_moments]
                .into_iter()
                .skip(used)
                .for_each(|own| *own = Vec::new());
        }
        Ok(Progress { state, parked: self.run.parked.clone(), books: self.books.clone() })
    }

    /// A member that diverges is left out of its variant, which fails if all are.
    pub fn finish(mut self, data: &Prepared) -> Result<Vec<Result<Fitted>>> {
        self.judge(data)?;
        Ok((0..self.lineup.variants.len()).map(|variant| self.conclude(data, variant)).collect())
    }

    /// Waits for the steps in flight, and parks the members that they show to have diverged.
    pub fn observe(&mut self) -> Result<()> {
        let Some((sums, steps)) = self.in_flight.take() else { return Ok(()) };
        let (Settings { batch, steps: total, .. }, count) =
            (&self.lineup.variants[0], (steps.end - steps.start) as f64);
        let mut sound = Vec::new();
        for (member, sum) in sums.wait()?.into_iter().enumerate() {
            if !self.run.parked[member] {
                self.books.watches[member].observe(steps.end, sum / count, count * *batch as f64);
                self.run.parked[member] = self.books.watches[member].failure.is_some();
                self.books.sums[member] += sum;
                sound.extend(sum.is_finite().then_some(sum / count));
            }
        }
        let loss = sound.iter().sum::<f64>() / sound.len() as f64;
        self.news = (!sound.is_empty()).then_some((steps.end as f64 / *total as f64, loss));
        Ok(())
    }

    /// Scores the variants that are still training, and parks those that are over.
    fn check(&mut self, data: &Prepared) -> Result<()> {
        let Self { lineup, run, books, .. } = self;
        let own_part = self.binned_part.as_ref().or(data.validation.as_ref().map(|(inputs, _)| inputs));
        let folds: Vec<&[u32]> = data.folds.iter().take(lineup.variants[0].members).map(Vec::as_slice).collect();
        let mut scores = match folds[..] {
            [] => vec![Vec::new(); run.parked.len()],
            _ => run.engine.predict_folds(own_part.unwrap_or(&self.examples.inputs), &folds)?,
        };
        let (step, mut all_weights) = (run.step, None);
        let steps = step - self.marks[..books.marks].last().unwrap_or(&0);
        for (variant, settings) in lineup.variants.iter().enumerate() {
            let (own, survivors) = (lineup.members(variant), books.survivors(lineup.members(variant)));
            if !run.parked[own.clone()].contains(&false) {
                continue;
            }
            let sum: f64 = survivors.iter().map(|member| books.sums[own.start + member]).sum();
            let training = (steps > 0).then_some(sum / steps as f64 / survivors.len() as f64);
            let check = Check { step, epoch: settings.epoch_of(step), training, validation: None };
            let weights = || -> Result<_> {
                let all = match &mut all_weights {
                    Some(all) => all,
                    None => all_weights.insert(run.engine.weights()?),
                };
                Ok(all[own.clone()].iter_mut().map(std::mem::take).collect())
            };
            let scores = scores[own.clone()].iter_mut().map(std::mem::take).collect();
            books.keepers[variant].check((settings, data), check, (&survivors, scores), weights)?;
            if books.keepers[variant].is_over(settings, books.watches[0].bounds.guess) {
                run.parked[own].fill(true);
            }
        }
        Ok(())
    }

    /// Decides which members have diverged, from their last weights.
    fn judge(&mut self, data: &Prepared) -> Result<()> {
        let (Settings { network, loss, smoothing, members: each, .. }, inputs) =
            (&self.lineup.variants[0], &self.examples.inputs);
        let mean_loss = |scores: Vec<f32>, rows: &[u32]| {
            Predictions::new(*loss, network.outputs(), &[scores]).weighted_loss(
                &data.answers.of_rows(rows),
                *smoothing,
                &data.weights(&data.answers, rows.iter().copied()),
            )
        };
        let pools: Vec<&[u32]> = data.pools.rows.iter().take(*each).map(|rows| &rows[..]).collect();
        let samples: Vec<Vec<u32>> =
            pools.iter().map(|rows| rows.iter().copied().step_by(rows.len().div_ceil(SAMPLE_ROWS)).collect()).collect();
        let (scorer, members) = (loss.scorer(network)?, self.run.engine.weights()?);
        for (member, (watch, weights)) in self.books.watches.iter_mut().zip(&members).enumerate() {
            let sample = &samples[member % samples.len()];
            let scores = Device::Cpu.predict(&scorer, &[weights], inputs, sample)?.remove(0);
            let finite = weights.iter().chain(&scores).all(|value| value.is_finite());
            watch.observe_scores(&self.lineup.variants[member / each], &scores);
            watch.observe_end(self.run.step, if finite { mean_loss(scores, sample) } else { f64::NAN });
        }
        if self.books.watches.iter().any(Watch::is_in_doubt) {
            let scores = self.run.engine.predict_folds(inputs, &pools)?.into_iter().zip(pools.iter().cycle());
            self.books
                .watches
                .iter_mut()
                .zip(scores)
                .for_each(|(watch, (scores, rows))| watch.conclude(mean_loss(scores, rows)));
        }
        Ok(())
    }

    fn conclude(&self, data: &Prepared, variant: usize) -> Result<Fitted> {
        let (settings, own) = (&self.lineup.variants[variant], self.lineup.members(variant));
        let (survivors, watches) = (self.books.survivors(own.clone()), self.books.watches[own].iter().enumerate());
        let failures = watches.filter_map(|(member, watch)| Some((watch.failure.clone()?, member)));
        let Keeper { curve, best, .. } = self.books.keepers[variant].clone();
        let Some(best) = best.filter(|_| !survivors.is_empty()) else {
            let (step, symptom) = failures.max().unwrap_or_default().0;
            return Err(Error::Diverged { step, symptom, remedy: divergence::remedy(settings) });
        };
        let note = |((step, symptom), member)| {
            format!("member {member} is left out, as it diverged by step {step}: {symptom}")
        };
        let validated = (!data.folds.is_empty()).then(|| Validated::new(settings, data, &survivors, &best.scores));
        // Classes that are told apart gain little from ever more certainty, where numbers gain digits.
        let is_clean = data.encoder.outputs.classes().is_none()
            && validated.as_ref().is_some_and(|own| own.loss < stopping::CLEAN * self.books.watches[0].bounds.guess);
        Ok(Fitted {
            device: self.device.to_string(),
            plan: self.run.engine.plan().into(),
            precision: self.device.precision(settings.precision, &mut ()),
            notes: failures.map(note).collect(),
            outcome: Outcome::new(validated, is_clean && 10 * best.step >= 9 * settings.steps),
            history: History { kept_step: best.step, checks: curve },
            best,
            survivors,
            solution: None,
        })
    }
}

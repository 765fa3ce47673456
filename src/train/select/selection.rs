//! What has come of a run's candidates so far, and which is next. It trains nothing.

use std::ops::Range;

use super::candidates::{self, Candidate};
use super::longer::Runs;
use crate::Result;
use crate::engine::Work;
use crate::network::Method;
use crate::option::{HIDDEN, MEMBERS, OPTIMIZER, STEPS};
use crate::train::checkpoint::records;
use crate::train::config::{Options, Pinned, budget};
use crate::train::data::Prepared;
use crate::train::fit::{Fitted, Outcome};

pub struct Selection {
    candidates: Vec<Candidate>,
    skipped: Vec<String>,
    /// The longer runs that one of them has earned.
    longer: Vec<Candidate>,
    is_timed: bool,
    /// The multiply-adds a second of the last run that was timed.
    pub speed: Option<f64>,
    /// One for each that has been trained.
    outcomes: Vec<Outcome>,
    winner: Option<Fitted>,
    /// The baseline, or the solved candidate that stands in for it.
    pub linear: Option<Fitted>,
    pub is_decided: bool,
    /// The winner's settings for all rows, once those have begun to train.
    pub refit: Option<records::Candidate>,
}

impl Selection {
    /// Starts afresh, or goes on from a `record` with the candidates that it holds.
    pub fn new(data: &Prepared, options: &Options, record: Option<&records::Selection>) -> Result<Self> {
        let record = record.cloned().unwrap_or_default();
        let restore = |candidate: &records::Candidate| Candidate::restore(candidate, data);
        let (candidates, skipped) = match &record.candidates[..] {
            [] => candidates::within_budget(data, options)?,
            stored => (stored.iter().map(restore).collect(), record.skipped),
        };
        Ok(Self {
            candidates,
            skipped,
            longer: record.longer.iter().map(restore).collect(),
            is_timed: options.time.is_some(),
            speed: record.speed,
            outcomes: record.outcomes.iter().map(Outcome::restore).collect(),
            winner: record.winner.as_ref().map(Fitted::restore),
            linear: record.linear.as_ref().map(Fitted::restore),
            is_decided: record.is_decided,
            refit: record.refit,
        })
    }

    pub fn record(&self) -> records::Selection {
        records::Selection {
            candidates: self.candidates.iter().map(Candidate::record).collect(),
            skipped: self.skipped.clone(),
            longer: self.longer.iter().map(Candidate::record).collect(),
            speed: self.speed,
            refit: self.refit.clone(),
            outcomes: self.outcomes.iter().map(Outcome::record).collect(),
            winner: self.winner.as_ref().map(Fitted::record),
            linear: self.linear.as_ref().map(Fitted::record),
            is_decided: self.is_decided,
        }
    }

    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    fn all(&self) -> impl Iterator<Item = &Candidate> + Clone {
        self.candidates.iter().chain(&self.longer)
    }

    /// The candidate to train next, and the shares of the run's cost that lie before its start and its end.
    pub fn next(&self) -> Option<(Candidate, Range<f64>)> {
        let next = self.all().nth(self.outcomes.len()).filter(|_| !self.is_decided)?;
        let before: f64 = self.all().take(self.outcomes.len()).map(Candidate::cost).sum();
        let total: f64 = self.all().map(Candidate::cost).sum();
        Some((next.clone(), before / total..(before + next.cost()) / total))
    }

    /// Takes the result of that candidate. It is an error if the first has none.
    pub fn take(&mut self, fitted: Result<Fitted>) -> Result<()> {
        if self.all().nth(self.outcomes.len()).is_some_and(|candidate| candidate.is_solved) {
            self.linear = fitted.as_ref().ok().cloned();
        }
        self.outcomes.push(Outcome::of(&fitted));
        if self.best() + 1 == self.outcomes.len() {
            self.winner = Some(fitted?);
        }
        Ok(())
    }

    /// Adds a longer run once all others have ended, if one is earned, or fits the `seconds` that are left.
    pub fn consider_longer(&mut self, data: &Prepared, options: &Options, seconds: Option<f64>) {
        if self.is_decided || self.outcomes.len() < self.all().count() || options.single && seconds.is_none() {
            return;
        }
        let compared = &self.outcomes[..self.candidates.len()];
        let is_muon = self.candidates[0].settings.setup.optimizer.method == Method::Muon;
        // Under Muon a longer run may overtake the linear model.
        let has_claim = |&place: &usize| {
            place == 0
                || !self.is_timed && (!is_muon || self.candidates[place].settings.setup.network.hidden_units() > 0)
        };
        let by_loss = |&one: &usize, &other: &usize| compared[one].loss().total_cmp(&compared[other].loss());
        let leader = (0..compared.len()).filter(has_claim).min_by(by_loss).unwrap_or(0);
        let later = self.longer.iter().zip(&self.outcomes[compared.len()..]);
        let runs = std::iter::once((&self.candidates[leader], &compared[leader])).chain(later).collect();
        let runs = Runs { data, options, runs };
        let next = match seconds {
            _ if self.candidates[leader].is_solved => None,
            Some(seconds) => runs.in_time(seconds * self.speed.unwrap_or(budget::SECOND)),
            None if is_muon || compared.len() > 1 => {
                let total = if is_muon { budget::of_runs(self.candidates[0].cost()) } else { budget::TOTAL };
                let left = self.all().fold(total, |left, candidate| left - candidate.cost());
                runs.earned(self.outcomes[self.best()].loss(), left)
            }
            None => None,
        };
        self.longer.extend(next);
    }

    /// The first of least loss. Under a limit of time and without validation rows, the first run only set the pace.
    fn best(&self) -> usize {
        let best = best(&self.outcomes);
        if self.is_timed && self.outcomes[best].loss().is_infinite() { self.outcomes.len() - 1 } else { best }
    }

    /// The run that would be the first and only network without a limit of time.
    pub fn first(&self) -> (&Candidate, &Outcome) {
        let place = if self.is_timed && !self.winner().0.is_solved { self.best() } else { 0 };
        self.all().zip(&self.outcomes).nth(place).expect("the first candidate has been trained")
    }

    /// What repeats the run in place of its limit of time, if it has one.
    pub fn repeat(&self, options: &Options) -> Pinned {
        let mut flags = Pinned::default();
        let (Candidate { settings, is_solved, .. }, _) = self.first();
        if self.is_timed && options.fixed_members().is_none() && !options.is_one_network() {
            flags.push(MEMBERS, settings.setup.members);
        }
        if !self.is_timed || *is_solved {
            return flags;
        }
        let hidden = |own: &Candidate| {
            let layers = own.settings.setup.network.layers().iter().filter(|layer| layer.hidden);
            layers.map(|layer| layer.outputs.to_string()).collect::<Vec<_>>().join(",")
        };
        // Widths also rule out the linear model, so that the run cannot lose to it.
        let has_network_won = !self.winner().0.is_solved;
        if options.hidden.is_none() && options.from.is_none() && has_network_won {
            flags.push(HIDDEN, hidden(self.first().0));
        }
        if options.method.is_none() && settings.setup.optimizer.method == Method::Muon && has_network_won {
            flags.push(OPTIMIZER, Method::Muon);
        }
        flags.push(STEPS, settings.steps);
        flags
    }

    /// # Panics
    /// If no candidate has been trained.
    pub fn winner(&self) -> (&Candidate, &Fitted) {
        self.all().nth(self.best()).zip(self.winner.as_ref()).expect("the first candidate wins or fails")
    }

    /// Each recipe's name and outcome, those that were skipped last.
    pub fn attempts(&self) -> impl Iterator<Item = (String, Outcome)> {
        let skipped =
            |name: &String| (name.clone(), Outcome::Dropped { reason: "skipped, as it exceeds the budget".into() });
        let tried = self.all().map(|candidate| candidate.name.clone()).zip(self.outcomes.iter().cloned());
        tried.chain(self.skipped.iter().map(skipped))
    }

    pub fn has_tried_linear(&self) -> bool {
        self.linear.is_some() || self.candidates.iter().any(|candidate| candidate.is_solved)
    }

    pub fn work(&self) -> Work {
        self.stepped().map(|candidate| candidate.settings.work()).sum()
    }

    /// What a linear model may cost, which is at least `least`.
    pub fn linear_budget(&self, least: f64) -> f64 {
        budget::linear(self.stepped().map(Candidate::cost).sum(), least)
    }

    fn stepped(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| !candidate.is_solved)
    }
}

/// The first of least loss.
fn best(outcomes: &[Outcome]) -> usize {
    (0..outcomes.len()).min_by(|&one, &other| outcomes[one].loss().total_cmp(&outcomes[other].loss())).unwrap_or(0)
}

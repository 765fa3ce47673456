//! What has come of a run's candidates so far, and which is next. It trains nothing.

use std::ops::Range;

use super::candidates::{self, Candidate};
use crate::Result;
use crate::engine::Work;
use crate::train::checkpoint::records;
use crate::train::config::{Options, budget};
use crate::train::data::Prepared;
use crate::train::fit::{Fitted, Outcome};

pub struct Selection {
    candidates: Vec<Candidate>,
    skipped: Vec<String>,
    /// A longer run of the best of them, if it has earned one.
    longer: Option<Candidate>,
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
        let mut selection = Self {
            candidates,
            skipped,
            longer: record.longer.as_ref().map(restore),
            outcomes: record.outcomes.iter().map(Outcome::restore).collect(),
            winner: record.winner.as_ref().map(Fitted::restore),
            linear: record.linear.as_ref().map(Fitted::restore),
            is_decided: record.is_decided,
            refit: record.refit,
        };
        selection.consider_longer(options);
        Ok(selection)
    }

    pub fn record(&self) -> records::Selection {
        records::Selection {
            candidates: self.candidates.iter().map(Candidate::record).collect(),
            skipped: self.skipped.clone(),
            longer: self.longer.as_ref().map(Candidate::record),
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
    pub fn take(&mut self, fitted: Result<Fitted>, options: &Options) -> Result<()> {
        if self.all().nth(self.outcomes.len()).is_some_and(|candidate| candidate.is_solved) {
            self.linear = fitted.as_ref().ok().cloned();
        }
        self.outcomes.push(Outcome::of(&fitted));
        if best(&self.outcomes) + 1 == self.outcomes.len() {
            self.winner = Some(fitted?);
        }
        self.consider_longer(options);
        Ok(())
    }

    fn consider_longer(&mut self, options: &Options) {
        if let Some(compared @ [_, _, ..]) = self.outcomes.get(..self.candidates.len())
            && self.longer.is_none()
            && compared[best(compared)].is_improving()
        {
            let leader = &self.candidates[best(compared)];
            let left = self.candidates.iter().fold(budget::TOTAL, |left, candidate| left - candidate.cost());
            let named = |settings| Candidate { name: format!("{}, longer", leader.name), settings, ..leader.clone() };
            self.longer = budget::longer(&leader.settings, options, left).map(named);
        }
    }

    /// # Panics
    /// If no candidate has been trained.
    pub fn winner(&self) -> (&Candidate, &Fitted) {
        self.all().nth(best(&self.outcomes)).zip(self.winner.as_ref()).expect("the first candidate wins or fails")
    }

    /// Each recipe's name and outcome, those that were skipped last.
    pub fn attempts(&self) -> impl Iterator<Item = (String, Outcome)> {
        let skipped =
            |name: &String| (name.clone(), Outcome::Dropped { reason: "skipped, as it exceeds the budget".into() });
        let tried = self.all().map(|candidate| candidate.name.clone()).zip(self.outcomes.iter().cloned());
        tried.chain(self.skipped.iter().map(skipped))
    }

    pub fn first_outcome(&self) -> &Outcome {
        &self.outcomes[0]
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

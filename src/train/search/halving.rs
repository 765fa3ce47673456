//! Successive halving, as a state machine: it hands out jobs and takes their results, and trains nothing.
//!
//! Trials go through three rounds, each longer and on more folds, and each open only to the best quarter of the one
//! before. A job starts from fresh weights, so it can run anywhere, and again if it is lost.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::network::Method;
use crate::train::checkpoint::records;
use crate::train::config::{Pinned, Settings};
use crate::train::fit::Outcome;

struct Round {
    /// It takes one part in so many of a trial's steps, and of the folds.
    step_part: u64,
    fold_part: usize,
    /// Further folds would add little once they hold so many rows.
    enough_rows: usize,
}

const ROUNDS: [Round; 3] = [
    Round { step_part: 9, fold_part: 4, enough_rows: 1000 },
    Round { step_part: 3, fold_part: 2, enough_rows: 2000 },
    Round { step_part: 1, fold_part: 1, enough_rows: 6000 },
];
/// Fewer steps would say nothing.
const FEWEST_STEPS: u64 = 50;
/// One trial in this many goes on, and at least two. Those of Muon are so alike that more would only add luck.
const THINNING: usize = 4;
const MUON_THINNING: usize = 8;

/// Some trials that share a network and an encoding, and so train as one population.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub round: usize,
    pub steps: u64,
    /// Each trial trains a member for each of the first so many folds.
    pub folds: usize,
    /// The trials' numbers.
    pub trials: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobResult {
    pub round: usize,
    pub trials: Vec<(usize, Outcome)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// The number of the first trial of its population.
    family: usize,
    /// Whether `perc train` would try it too.
    is_usual: bool,
    /// At its whole length.
    pub settings: Arc<Settings>,
    /// The options that its recipe added.
    pub pinned: Arc<[(String, String)]>,
    /// One for each round that it has been through.
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Halving {
    trials: Vec<Trial>,
    /// How many folds it may use, and the rows of one.
    folds: usize,
    fold_rows: usize,
    /// Whether trials may still enter.
    is_open: bool,
    round: usize,
    /// The numbers of the trials that are in this round, in order.
    entrants: Vec<usize>,
}

impl Halving {
    pub fn new(folds: usize, fold_rows: usize) -> Self {
        Self { folds, fold_rows: fold_rows.max(1), is_open: true, ..Self::default() }
    }

    /// Adds a population's trials, of which the first may be a usual one. The first round lasts until [`Self::close`].
    pub fn enter(&mut self, trials: Vec<(Pinned, Settings)>, is_usual: bool) {
        let family = self.trials.len();
        self.trials.extend(trials.into_iter().enumerate().map(|(number, (pinned, settings))| Trial {
            family,
            is_usual: is_usual && number == 0,
            settings: settings.into(),
            pinned: pinned.0.into(),
            outcomes: Vec::new(),
        }));
        self.entrants.extend(family..self.trials.len());
    }

    pub fn close(&mut self) {
        self.is_open = false;
        self.advance();
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// As it was before any result, with its first so many trials.
    pub fn at_start(&self, count: usize) -> Self {
        let trials = self.trials.iter().take(count).map(|trial| Trial { outcomes: Vec::new(), ..trial.clone() });
        let trials = Vec::from_iter(trials);
        Self { entrants: (0..trials.len()).collect(), trials, round: 0, ..*self }
    }

    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The jobs that can run now, side by side. Each stays here until its result is taken, and none are left at the end.
    pub fn jobs(&self) -> Vec<Job> {
        let waiting = self.entrants.iter().copied().filter(|&trial| self.trials[trial].outcomes.len() == self.round);
        self.jobs_of(self.round, &waiting.collect::<Vec<_>>())
    }

    /// Results may come in any order, and one that comes again is ignored.
    pub fn take(&mut self, JobResult { round, trials }: JobResult) -> Result<()> {
        let is_owed = |trial: &usize| round == self.round && self.entrants.binary_search(trial).is_ok();
        let is_known = |trial: &usize| self.trials.get(*trial).is_some_and(|trial| trial.outcomes.len() > round);
        require!(trials.iter().all(|(trial, _)| is_owed(trial) || is_known(trial)), "the result is of another search");
        for (trial, outcome) in trials {
            let outcomes = &mut self.trials[trial].outcomes;
            outcomes.extend((outcomes.len() == round).then_some(outcome));
        }
        self.advance();
        Ok(())
    }

    /// The trials' numbers, the best first: by how far they came, and then by their last loss.
    pub fn ranking(&self) -> Vec<usize> {
        let merit = |trial: usize| {
            let outcomes = &self.trials[trial].outcomes;
            let loss = outcomes.last().map_or(f64::INFINITY, Outcome::loss);
            ((loss.is_infinite(), ROUNDS.len() - outcomes.len()), loss)
        };
        let mut ranking: Vec<usize> = (0..self.trials.len()).collect();
        ranking.sort_by(|&one, &other| merit(one).0.cmp(&merit(other).0).then(merit(one).1.total_cmp(&merit(other).1)));
        ranking
    }

    /// All the jobs that are left, were the ranking to stay as it is.
    pub fn forecast(&self) -> Vec<Job> {
        let mut jobs = self.jobs();
        let mut entrants = self.entrants.clone();
        for round in self.round + 1..ROUNDS.len() {
            entrants = self.best_of(&entrants);
            jobs.extend(self.jobs_of(round, &entrants));
        }
        jobs
    }

    fn advance(&mut self) {
        if !self.is_open && self.round + 1 < ROUNDS.len() && self.jobs().is_empty() {
            self.entrants = self.best_of(&self.entrants);
            self.round += 1;
        }
    }

    /// The usual trials always go on, since a short round undersells those that learn slowly.
    fn best_of(&self, entrants: &[usize]) -> Vec<usize> {
        let ranking = self.ranking().into_iter().filter(|trial| entrants.binary_search(trial).is_ok());
        let usual = entrants.iter().copied().filter(|&trial| self.trials[trial].is_usual);
        let is_muon = self.trials[0].settings.setup.optimizer.method == Method::Muon;
        let thinning = if is_muon { MUON_THINNING } else { THINNING };
        let mut best: Vec<usize> = ranking.take((entrants.len() / thinning).max(2)).chain(usual).collect();
        best.sort_unstable();
        best.dedup();
        best
    }

    /// How many folds the trials of a round are compared on.
    pub fn folds_of(&self, round: usize) -> usize {
        let Round { fold_part, enough_rows, .. } = ROUNDS[round];
        self.folds.div_ceil(fold_part).min(enough_rows.div_ceil(self.fold_rows))
    }

    fn jobs_of(&self, round: usize, trials: &[usize]) -> Vec<Job> {
        let job = |family: &[usize]| {
            let whole = self.trials[family[0]].settings.steps;
            let steps = (whole / ROUNDS[round].step_part).max(FEWEST_STEPS).min(whole);
            Job { round, steps, folds: self.folds_of(round), trials: family.into() }
        };
        trials.chunk_by(|&one, &other| self.trials[one].family == self.trials[other].family).map(job).collect()
    }

    /// With the tuner's own part of the record.
    pub fn record(&self, steps: Option<u64>, done_seconds: f64) -> records::Search {
        let trial = |Trial { family, is_usual, settings, pinned, outcomes }| {
            let outcomes = outcomes.iter().map(Outcome::record).collect();
            records::Trial { family, is_usual, settings, pinned, outcomes }
        };
        let Self { trials, folds, fold_rows, is_open, round, entrants } = self.clone();
        let trials = trials.into_iter().map(trial).collect();
        records::Search { trials, folds, fold_rows, round, entrants, is_open, steps, done_seconds }
    }

    pub fn restore(record: &records::Search) -> Self {
        let trial = |records::Trial { family, is_usual, settings, pinned, outcomes }| {
            let outcomes = outcomes.iter().map(Outcome::restore).collect();
            Trial { family, is_usual, settings, pinned, outcomes }
        };
        let records::Search { trials, folds, fold_rows, round, entrants, is_open, .. } = record.clone();
        Self { trials: trials.into_iter().map(trial).collect(), folds, fold_rows, is_open, round, entrants }
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;
    use crate::network::noise::{self, Purpose};

    fn through_json<T: Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
    }

    /// The loss is least in trial 20, and every fifth trial diverges.
    fn work(job: &Job) -> JobResult {
        let outcome = |trial: usize| match trial % 5 {
            4 => Outcome::Dropped { reason: "diverged".into() },
            _ => Outcome::Scored {
                loss: trial.abs_diff(20) as f64,
                score: None,
                is_improving: false,
                ensemble_loss: None,
            },
        };
        JobResult { round: job.round, trials: job.trials.iter().map(|&trial| (trial, outcome(trial))).collect() }
    }

    fn searched(seed: u64) -> Halving {
        let mut search = Halving::new(8, 100);
        for family in 0..8 {
            search.enter(vec![(Pinned::default(), Settings::default().with_steps(900)); 8], family == 0);
        }
        search.close();
        while let jobs @ [_, ..] = &mut through_json(&search.jobs())[..] {
            jobs.shuffle(&mut noise::stream(seed, Purpose::Order, 0));
            // Some results are lost, and the others come twice.
            for job in jobs.iter().step_by(2).flat_map(|job| [job; 2]) {
                search.take(through_json(&work(job))).unwrap();
                search = Halving::restore(&through_json(&search.record(None, 0.0)));
            }
        }
        search
    }

    #[test]
    fn the_order_of_results_changes_nothing() {
        let search = searched(0);
        (1..5).for_each(|seed| assert_eq!(searched(seed), search));
        let reached = |rounds| search.trials.iter().filter(|trial| trial.outcomes.len() >= rounds).count();
        assert_eq!(([1, 2, 3].map(reached), search.ranking()[0]), ([64, 17, 5], 20));
    }

    #[test]
    fn a_result_that_was_never_asked_for_is_refused() {
        let outcome = Outcome::Dropped { reason: String::new() };
        for (round, trial) in [(0, 64), (1, 63), (3, 20)] {
            assert!(searched(0).take(JobResult { round, trials: vec![(trial, outcome.clone())] }).is_err());
        }
    }
}

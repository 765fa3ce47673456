//! The search of `perc tune`, as a state machine: it hands out jobs and takes their results, and trains nothing.
//!
//! Trials go through three rounds, each longer and on more folds, and each open only to the best quarter of the one
//! before. A job starts from fresh weights, so it can run anywhere, and again if it is lost.

use serde::{Deserialize, Serialize};

use super::{Outcome, Recipe, Tuning};
use crate::Result;
use crate::error::require;

/// For each round: the part of a trial's steps, the part of the folds, and how many validation rows are enough.
const ROUNDS: [(u64, usize, usize); 3] = [(9, 4, 1000), (3, 2, 2000), (1, 1, 6000)];
/// Fewer steps would say nothing.
const FEWEST_STEPS: u64 = 50;
/// One trial in this many goes on, and at least two.
const THINNING: usize = 4;

/// Some trials that share a network and an encoding, and so train as one population.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub round: usize,
    /// Its own tuning is not used.
    pub recipe: Recipe,
    pub steps: u64,
    /// Each trial trains a member for each of the first so many folds.
    pub folds: usize,
    /// Each trial's number and tuning.
    pub trials: Vec<(usize, Tuning)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobResult {
    pub round: usize,
    pub trials: Vec<(usize, Outcome)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The number of the first trial of its population.
    family: usize,
    /// Whether `perc train` would try it too.
    is_usual: bool,
    pub recipe: Recipe,
    /// Its whole length.
    pub steps: u64,
    /// One for each round that it has been through.
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    trials: Vec<Trial>,
    /// How many folds it may use, and the rows of one.
    folds: (usize, usize),
    is_closed: bool,
    round: usize,
    /// The numbers of the trials that are in this round, in order.
    entrants: Vec<usize>,
}

impl Search {
    pub(super) fn new(folds: usize, fold_rows: usize) -> Self {
        Self { trials: Vec::new(), folds: (folds, fold_rows.max(1)), is_closed: false, round: 0, entrants: Vec::new() }
    }

    /// Adds a trial of `recipe` for each tuning, of which the first may be a usual one. The first round lasts until
    /// [`Self::close`].
    pub(super) fn enter(&mut self, recipe: &Recipe, steps: u64, tunings: impl Iterator<Item = Tuning>, is_usual: bool) {
        let family = self.trials.len();
        for (number, tuning) in tunings.enumerate() {
            let (recipe, is_usual) = (Recipe { tuning, ..recipe.clone() }, is_usual && number == 0);
            self.trials.push(Trial { family, is_usual, recipe, steps, outcomes: Vec::new() });
        }
        self.entrants.extend(family..self.trials.len());
    }

    pub(super) fn close(&mut self) {
        self.is_closed = true;
        self.advance();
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
    pub(super) fn forecast(&self) -> Vec<Job> {
        let (mut jobs, mut entrants) = (self.jobs(), self.entrants.clone());
        for round in self.round + 1..ROUNDS.len() {
            entrants = self.best_of(&entrants);
            jobs.extend(self.jobs_of(round, &entrants));
        }
        jobs
    }

    fn advance(&mut self) {
        if self.is_closed && self.round + 1 < ROUNDS.len() && self.jobs().is_empty() {
            (self.entrants, self.round) = (self.best_of(&self.entrants), self.round + 1);
        }
    }

    /// The usual trials always go on, since a short round undersells those that learn slowly.
    fn best_of(&self, entrants: &[usize]) -> Vec<usize> {
        let ranking = self.ranking().into_iter().filter(|trial| entrants.binary_search(trial).is_ok());
        let usual = entrants.iter().copied().filter(|&trial| self.trials[trial].is_usual);
        let mut best: Vec<usize> = ranking.take((entrants.len() / THINNING).max(2)).chain(usual).collect();
        best.sort_unstable();
        best.dedup();
        best
    }

    /// How many folds the trials of a round are compared on.
    pub(super) fn folds_of(&self, round: usize) -> usize {
        let ((_, part, enough_rows), (folds, fold_rows)) = (ROUNDS[round], self.folds);
        folds.div_ceil(part).min(enough_rows.div_ceil(fold_rows))
    }

    fn jobs_of(&self, round: usize, trials: &[usize]) -> Vec<Job> {
        let (part, ..) = ROUNDS[round];
        let job = |family: &[usize]| {
            let Trial { recipe, steps, .. } = &self.trials[family[0]];
            Job {
                round,
                recipe: recipe.clone(),
                steps: (steps / part).max(FEWEST_STEPS).min(*steps),
                folds: self.folds_of(round),
                trials: family.iter().map(|&trial| (trial, self.trials[trial].recipe.tuning)).collect(),
            }
        };
        trials.chunk_by(|&one, &other| self.trials[one].family == self.trials[other].family).map(job).collect()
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

    /// The loss is least at a rate of 21, and trials of a rate that 5 divides diverge.
    fn work(job: &Job) -> JobResult {
        let outcome = |rate: f64| match rate % 5.0 {
            0.0 => Outcome::Dropped { reason: "diverged".into() },
            _ => Outcome::Scored { loss: (rate - 21.0).abs(), score: None, is_improving: false },
        };
        JobResult {
            round: job.round,
            trials: job.trials.iter().map(|&(trial, own)| (trial, outcome(own.rate))).collect(),
        }
    }

    fn searched(seed: u64) -> Search {
        let (mut search, recipe) = (Search::new(8, 100), Recipe::pictures());
        for family in 0..8 {
            search.enter(
                &recipe,
                900,
                (1..=8).map(|trial| Tuning { rate: f64::from(8 * family + trial), ..recipe.tuning }),
                family == 0,
            );
        }
        search.close();
        while let jobs @ [_, ..] = &mut through_json(&search.jobs())[..] {
            jobs.shuffle(&mut noise::stream(seed, Purpose::Order, 0));
            // Some results are lost, and the others come twice.
            for job in jobs.iter().step_by(2).flat_map(|job| [job; 2]) {
                search.take(through_json(&work(job))).unwrap();
                search = through_json(&search);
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

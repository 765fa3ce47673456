//! The search of `perc tune`, on this machine or on many.

use std::sync::Arc;

use serde::Serialize;

use crate::train::{self, Checkpoints, LeaderboardEntry, Limit, Outcome, SearchResult, Tuner};
use crate::{Data, Observer, Options, Result, Trained, report};

/// Does what `perc tune` does, and writes no file.
pub fn tune(data: &Data<'_>, options: &Options, limit: Limit, observer: &mut dyn Observer) -> Result<Tuned> {
    Tuned::search(data, options, limit, None, observer)
}

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// The winner, trained on all folds. Its summary starts with the best trials.
    pub trained: Trained,
    /// The best first: by their last round, and then by loss.
    pub leaderboard: Vec<Trial>,
    /// What `perc train` needs, besides the options that were given, to train the winner.
    pub flags: Vec<String>,
    pub(crate) details: Arc<SearchResult>,
}

/// One setting that a search tried.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its number, from 1.
    pub trial: usize,
    /// The last round that it reached, from 1.
    pub round: usize,
    /// Its validation loss there, unless it failed.
    pub loss: Option<f64>,
    /// Its accuracy or R² there.
    pub score: Option<f64>,
    /// Its network and all its other settings, as in the JSON of `perc tune`.
    pub settings: serde_json::Value,
}

impl Tuned {
    pub(super) fn search(
        data: &Data<'_>,
        options: &Options,
        limit: Limit,
        checkpoints: Option<&Checkpoints>,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let mut tuner = Tuner::new(data.set(), options, limit, checkpoints, observer)?;
        tuner.search(observer)?;
        Self::finish(tuner, options, observer)
    }

    fn finish(tuner: Tuner<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        let trial = |LeaderboardEntry { trial, round, outcome, settings }: &LeaderboardEntry| {
            let (loss, score) =
                if let Outcome::Scored { loss, score, .. } = *outcome { (Some(loss), score) } else { (None, None) };
            Trial { trial: *trial, round: *round, loss, score, settings: serde_json::json!(settings) }
        };
        let (search, winner) = tuner.finish(observer)?;
        let best_trials = report::leaderboard(&search, &winner.own.evaluation.metrics);
        let mut trained = Trained::new(winner, options);
        trained.summary.insert_str(0, &format!("{best_trials}\n"));
        let leaderboard = search.leaderboard.iter().map(trial).collect();
        Ok(Self { trained, leaderboard, flags: search.winner.words(), details: search.into() })
    }
}

/// A search whose jobs the caller runs wherever it likes. On one kind of device it finds what [`tune`] finds.
///
/// Send each machine the [rows](Self::rows) once. Then, until there are no [jobs](Self::jobs), have them
/// [work](Self::work) on those, and [take](Self::take) their results. All three are bytes, for this version of perc.
pub struct Search(Tuner<'static>);

impl Search {
    /// Reads and encodes the data, and draws the trials.
    pub fn new(data: &Data<'_>, options: &Options, trials: usize, observer: &mut dyn Observer) -> Result<Self> {
        Tuner::new(data.set(), options, Limit::Trials(trials), None, observer).map(Self)
    }

    /// The encoded rows and their folds.
    pub fn rows(&self) -> Vec<u8> {
        self.0.packed_rows()
    }

    /// Whether `auto` would take a GPU for it.
    pub fn gains_from_a_gpu(&self) -> bool {
        self.0.gains_from_a_gpu()
    }

    /// The populations of trials that can run now, side by side. Each stays here until its result is taken.
    pub fn jobs(&self) -> Vec<Vec<u8>> {
        self.0.packed_jobs()
    }

    /// Runs a job, and returns its result. Of the options, only those of the device count.
    pub fn work(rows: &[u8], job: &[u8], options: &Options, observer: &mut dyn Observer) -> Result<Vec<u8>> {
        train::work(rows, job, options, observer)
    }

    /// Results may come in any order, and more than once.
    pub fn take(&mut self, result: &[u8]) -> Result<()> {
        self.0.take_packed(result)
    }

    /// Trains the winner here, once no jobs are left.
    pub fn finish(self, observer: &mut dyn Observer) -> Result<Tuned> {
        Tuned::finish(self.0, &Options::default(), observer)
    }
}

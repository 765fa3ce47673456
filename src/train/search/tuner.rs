//! Draws a search for some data, runs its jobs on this machine, and trains its winner.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::halving::{Halving, Job, Trial};
use super::{jobs, space};
use crate::encode::{Bins, DataSet};
use crate::engine::Work;
use crate::error::require;
use crate::network::Method;
use crate::option::{MEMBERS, PLAIN, RECIPE, SINGLE, STEPS, TIME, TRIALS};
use crate::train::checkpoint::{Checkpoints, records};
use crate::train::config::{LINEAR, Options, Pinned, Recipe, Settings, budget};
use crate::train::data::Holdout;
use crate::train::fit::{Outcome, Validated, Variants, linear};
use crate::train::select::{self, Candidate, Trainer, TrainingResult};
use crate::{Event, Observer, Result};

/// The trials of one population.
const FAMILY: usize = 8;
const MAX_TRIALS: usize = 10_000;
/// Where the first recipe costs more multiply-adds than this, trials are compared on so many folds at most.
const CHEAP: f64 = 5e10;
const COSTLY_FOLDS: usize = 4;
/// Under Muon they are where a fold has so many rows.
const LARGE_FOLD: usize = 500;
/// A machine may be this many times slower than the estimates.
const SLOWNESS: f64 = 2.5;

/// How long a search goes on.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// So many settings are tried. The default is 64.
    Trials(usize),
    /// For the search and the winner's training together. The clock decides only the number of trials.
    Time(Duration),
}

impl Default for Limit {
    fn default() -> Self {
        Self::Trials(64)
    }
}

pub struct Tuner<'a> {
    trainer: Trainer<'a>,
    given: Options,
    limit: Limit,
    usual: Vec<Recipe>,
    linear: Option<Recipe>,
    halving: Halving,
    /// The length that a limit of time has cut every trial to.
    steps: Option<u64>,
    /// The estimated time of the finished jobs.
    done_seconds: f64,
    /// Those of all trials, by their count.
    bins: HashMap<usize, Bins>,
}

/// What a search found.
#[derive(Debug)]
pub struct SearchResult {
    /// The best first.
    pub leaderboard: Vec<LeaderboardEntry>,
    /// How the solved linear model did on the folds of the best trial, if it beat that and so won.
    pub linear: Option<Outcome>,
    /// What `perc train` needs, besides the user's own options, to train the winner.
    pub winner: Pinned,
    /// What `perc tune` needs, in place of a limit of time, to repeat the search.
    pub repeat: Pinned,
}

#[derive(Debug, Serialize)]
pub struct LeaderboardEntry {
    /// Both count from 1.
    pub trial: usize,
    pub round: usize,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub settings: Settings,
}

impl<'a> Tuner<'a> {
    /// Draws the search, or takes up that of a checkpoint. Whatever `options` settle is not searched.
    pub fn new(
        set: &dyn DataSet,
        options: &Options,
        limit: Limit,
        checkpoints: Option<&'a Checkpoints>,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        require!(!options.is_one_network(), "{PLAIN} and {SINGLE} are one network, so there is nothing to tune");
        require!(options.from.is_none(), "a search starts from fresh weights, so it cannot go on from a model");
        require!(options.time.is_none(), "a search takes its {TIME} as its limit, and not among the options");
        let named_limit = match limit {
            Limit::Trials(trials) => {
                require!((1..=MAX_TRIALS).contains(&trials), "{TRIALS} must be from 1 to {MAX_TRIALS}, not {trials}");
                (TRIALS, trials.into())
            }
            Limit::Time(time) => (TIME, format!("{}s", time.as_secs_f64()).into()),
        };
        let trainer = Trainer::new(set, options, checkpoints, Some(named_limit), observer)?;
        require!(
            trainer.data.holdout != Holdout::Nothing,
            "a search needs validation rows to compare on, and there are none"
        );
        let recipes = select::recipes(&trainer.data, options)?;
        let linear = recipes.iter().find(|recipe| recipe.name == LINEAR).cloned();
        let usual = space::usual(recipes);
        let stored = trainer.checkpointer.progress().search.clone();
        let mut tuner = Self {
            trainer,
            given: options.clone(),
            limit,
            usual,
            linear,
            halving: Halving::default(),
            steps: None,
            done_seconds: 0.0,
            bins: HashMap::new(),
        };
        match stored {
            Some(record) => tuner.restore(&record),
            None => tuner.draw()?,
        }
        Ok(tuner)
    }

    /// All that the jobs need of the data.
    pub fn packed_rows(&self) -> Vec<u8> {
        jobs::pack(&self.trainer.data)
    }

    /// The jobs that can run now, for [`jobs::work`] on any machine.
    pub fn packed_jobs(&self) -> Vec<Vec<u8>> {
        self.halving.jobs().iter().map(|job| jobs::pack(&(job, self.variants(job)))).collect()
    }

    pub fn take_packed(&mut self, result: &[u8]) -> Result<()> {
        self.halving.take(jobs::unpack(result)?)
    }

    pub fn gains_from_a_gpu(&self) -> bool {
        self.work_left(&self.halving).gains_from_a_gpu()
    }

    /// Runs all jobs on this machine.
    pub fn search(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let start = Instant::now();
        // A resumed search gets the device that it had.
        let first_trials = if let Limit::Trials(trials) = self.limit { trials } else { self.family() };
        self.trainer.supervisor.choose(self.work_left(&self.halving.at_start(first_trials)), observer)?;
        let earlier = self.trainer.checkpointer.seconds();
        let elapsed = || earlier + start.elapsed().as_secs_f64();
        while let Some(job) = self.halving.jobs().into_iter().next() {
            self.trainer.checkpointer.note_search(self.record());
            let Self { limit, done_seconds, .. } = *self;
            let own_seconds = self.seconds(Self::work_of(&self.halving, &job));
            let total_seconds = done_seconds + self.seconds(self.work_left(&self.halving));
            let event = |share: f64, _| {
                let share = match limit {
                    Limit::Time(time) => (elapsed() / time.as_secs_f64()).min(1.0),
                    Limit::Trials(_) => (done_seconds + share * own_seconds) / total_seconds,
                };
                Event::Searching { share, round: job.round + 1 }
            };
            let variants = self.variants(&job);
            let Trainer { data, supervisor, checkpointer, .. } = &mut self.trainer;
            let fitted = supervisor.fit(data, &variants, checkpointer, &event, observer)?;
            self.halving.take(jobs::result(&job, &fitted))?;
            self.done_seconds += own_seconds;
            if let Limit::Time(time) = limit
                && self.halving.is_open()
            {
                self.widen_or_close(time.as_secs_f64() - elapsed())?;
            }
        }
        self.trainer.checkpointer.note_search(self.record());
        Ok(())
    }

    /// Ranks the trials of a search that has no jobs left, and trains the winner on all folds.
    pub fn finish(mut self, observer: &mut dyn Observer) -> Result<(SearchResult, TrainingResult)> {
        require!(self.halving.jobs().is_empty(), "the search is not finished");
        let standing = |number: usize| {
            let Trial { settings, outcomes, .. } = &self.halving.trials()[number];
            let outcome = outcomes[outcomes.len() - 1].clone();
            LeaderboardEntry { trial: number + 1, round: outcomes.len(), outcome, settings: Settings::clone(settings) }
        };
        let leaderboard: Vec<LeaderboardEntry> = self.halving.ranking().into_iter().map(standing).collect();
        let best = &leaderboard[0];
        let linear = self.solve_linear(self.halving.folds_of(best.round - 1), observer)?;
        let linear = linear.filter(|linear| linear.loss() < best.outcome.loss());

        let mut winner = Pinned::default();
        if linear.is_none() {
            let trial = &self.halving.trials()[best.trial - 1];
            winner.0 = trial.pinned.to_vec();
            // Muon's trials are all short, and the winner earns longer runs as any recipe does.
            let is_open = trial.settings.setup.optimizer.method == Method::Muon && self.steps.is_none();
            if !self.given.has_length() && !is_open {
                winner.push(STEPS, self.final_settings(trial).steps);
            }
        } else if self.given.recipe.is_none() {
            winner.push(RECIPE, LINEAR);
        }
        let mut repeat = Pinned::default();
        repeat.push(TRIALS, leaderboard.len());
        self.steps.iter().for_each(|steps| repeat.push(STEPS, steps));
        // Shorter runs would otherwise get more members.
        if self.given.members.is_none() && self.steps.is_some() {
            repeat.push(MEMBERS, self.trainer.data.members);
        }
        if self.given.members.is_none() {
            winner.push(MEMBERS, self.trainer.data.members);
        }

        let options = winner.added_to(&self.given)?;
        let selection = self.trainer.selection(&options)?;
        self.trainer.supervisor.choose(selection.work(), &mut ())?;
        let trained = TrainingResult { was_chosen: true, ..self.trainer.run(selection, &options, observer)? };
        Ok((SearchResult { leaderboard, linear, winner, repeat }, trained))
    }

    /// How the solved linear model does on the first so many folds, if the options allow it.
    fn solve_linear(&self, folds: usize, observer: &dyn Observer) -> Result<Option<Outcome>> {
        let Trainer { data, raw, .. } = &self.trainer;
        let options = Options { recipe: Some(LINEAR.into()), ..self.given.clone() };
        // A search of format 4 may have begun to train its winner without it.
        let recipe = self.linear.as_ref().filter(|_| !data.encoder.legacy);
        let candidate = recipe.and_then(|recipe| Candidate::new(data, &options, recipe).ok());
        let Some(Candidate { settings, is_solved: true, .. }) = candidate else { return Ok(None) };
        let data = data.unclipped(raw, &options.data)?;
        let allowed = budget::linear(budget::cost(&self.halving.trials()[0].settings), budget::LINEAR_CANDIDATE);
        let fitted = linear::solve(&data, &settings, None, allowed, observer);
        observer.proceed()?;
        let members = Vec::from_iter(0..folds);
        let validated = fitted.ok().and_then(|fitted| Validated::new(&settings, &data, &members, &fitted.best.logits));
        Ok(Some(Outcome::new(validated, false)))
    }

    /// Those that trials are drawn under.
    fn options(&self) -> Options {
        Options { steps: self.steps.or(self.given.steps), ..self.given.clone() }
    }

    /// The trials of a population: one, if the options leave nothing for them to differ in.
    fn family(&self) -> usize {
        if [self.given.rate, self.given.decay, self.given.dropout].contains(&None) { FAMILY } else { 1 }
    }

    /// Draws all the trials. Under a limit of time it draws one population, short enough to end within that.
    fn draw(&mut self) -> Result<()> {
        let data = &self.trainer.data;
        let first = Candidate::new(data, &self.options(), &self.usual[0])?;
        let is_muon = first.settings.setup.optimizer.method == Method::Muon;
        let is_costly = if is_muon { data.folds[0].len() >= LARGE_FOLD } else { first.cost() > CHEAP };
        let most_folds = if is_costly {
            COSTLY_FOLDS
        } else if is_muon {
            budget::MEMBERS
        } else {
            usize::MAX
        };
        self.halving = Halving::new(data.folds.len().min(most_folds), data.folds[0].len());
        match self.limit {
            Limit::Trials(trials) => {
                while self.halving.trials().len() < trials {
                    self.draw_population(self.family().min(trials - self.halving.trials().len()))?;
                }
                self.halving.close();
            }
            Limit::Time(time) => {
                self.draw_population(self.family())?;
                let work = self.work_left(&self.halving);
                let needed = SLOWNESS * self.trainer.supervisor.devices.choose(work, &mut ())?.estimate_seconds(work);
                if needed > time.as_secs_f64() && !self.options().has_length() {
                    let whole = self.halving.trials()[0].settings.steps as f64;
                    self.steps = Some(((whole * time.as_secs_f64() / needed) as u64).max(1));
                    return self.draw();
                }
            }
        }
        Ok(())
    }

    /// Draws the next population. One that the options or the budget rule out takes the first one's shape.
    fn draw_population(&mut self, trials: usize) -> Result<()> {
        let Self { trainer: Trainer { data, .. }, usual, .. } = &*self;
        let options = &self.options();
        let number = self.halving.trials().len() / self.family();
        let within_budget = |recipe: Recipe| -> Result<_> {
            let mut candidate = Candidate::new(data, options, &recipe)?;
            let fits = !data.problem().shape.is_table()
                || budget::shorten(&mut candidate.settings, options, budget::TOTAL / 2.0);
            Ok((fits, recipe, candidate))
        };
        // A recipe that was asked for settles the shape and the encoding.
        let shape = if options.recipe.is_some() { 0 } else { number };
        let drawn =
            within_budget(space::recipe(usual, data.problem(), options.seed, shape)).ok().filter(|(fits, ..)| *fits);
        let is_usual = number == 0 || (number < usual.len() && drawn.is_some());
        let (_, recipe, Candidate { settings, bins, .. }) =
            drawn.map_or_else(|| within_budget(usual[0].clone()), Ok)?;
        let trial = |recipe: Recipe| {
            let settings = data.settings(options, &recipe, &bins)?.with_steps(settings.steps);
            Ok((Pinned::new(options, &recipe, &settings), settings))
        };
        let trials =
            space::trials(&recipe, &usual[0], options.seed, number).take(trials).map(trial).collect::<Result<_>>()?;
        self.halving.enter(trials, is_usual);
        self.bins.insert(settings.bins, bins);
        Ok(())
    }

    /// Adds a population if it would still end within the seconds that are `left`, with its part in the later rounds.
    fn widen_or_close(&mut self, left: f64) -> Result<()> {
        let narrower = self.halving.clone();
        self.draw_population(self.family())?;
        let slowness = self.trainer.checkpointer.seconds() / self.done_seconds;
        if slowness * self.seconds(self.work_left(&self.halving)) >= left || self.halving.trials().len() > MAX_TRIALS {
            self.halving = narrower;
            self.halving.close();
        }
        Ok(())
    }

    fn variants(&self, job: &Job) -> Variants {
        let variant =
            |&trial: &usize| self.halving.trials()[trial].settings.with_steps(job.steps).with_members(job.folds);
        let settings: Vec<Settings> = job.trials.iter().map(variant).collect();
        Variants { bins: self.bins[&settings[0].bins].clone(), settings }
    }

    /// Those that a trial would train with if it won.
    fn final_settings(&self, Trial { settings, outcomes, .. }: &Trial) -> Settings {
        let is_improving = outcomes.last().is_some_and(Outcome::is_improving);
        let is_improving = is_improving && settings.setup.optimizer.method != Method::Muon;
        let longer = is_improving.then(|| budget::longer(settings, &self.options(), budget::TOTAL));
        longer.flatten().unwrap_or_else(|| Settings::clone(settings))
    }

    fn seconds(&self, work: Work) -> f64 {
        self.trainer.supervisor.device.estimate_seconds(work)
    }

    fn work_of(halving: &Halving, job: &Job) -> Work {
        halving.trials()[job.trials[0]].settings.with_steps(job.steps).with_members(job.folds * job.trials.len()).work()
    }

    /// With the training of the present leader.
    fn work_left(&self, halving: &Halving) -> Work {
        let leader = self.final_settings(&halving.trials()[halving.ranking()[0]]);
        halving.forecast().iter().map(|job| Self::work_of(halving, job)).chain([leader.work()]).sum()
    }

    fn record(&self) -> records::Search {
        self.halving.record(self.steps, self.done_seconds)
    }

    fn restore(&mut self, record: &records::Search) {
        self.halving = Halving::restore(record);
        self.steps = record.steps;
        self.done_seconds = record.done_seconds;
        for Trial { settings, .. } in self.halving.trials() {
            self.bins.entry(settings.bins).or_insert_with(|| self.trainer.data.bins(settings.bins));
        }
    }
}

//! Draws a [`Search`] for some data, runs its jobs on this machine, and makes a training run of its winner.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::holdout::Holdout;
use super::identity::Identity;
use super::journal::Journal;
use super::menu::{self, Entry, Menu};
use super::pinning::pinned;
use super::prepared::{Background, Prepared};
use super::recipes::LINEAR;
use super::search::{Job, Search};
use super::steward::Steward;
use super::stopping::Validated;
use super::{Options, Outcome, Recipe, Settings, Training, budget, jobs, linear, space};
use crate::encode::DataSet;
use crate::engine::Work;
use crate::error::require;
use crate::{Event, Observer, Result};

/// The trials of one population.
const FAMILY: usize = 8;
pub const MAX_TRIALS: usize = 10_000;
/// Where the first recipe takes longer than this, trials are compared on so many folds at most.
const CHEAP_SECONDS: f64 = 0.25;
const COSTLY_FOLDS: usize = 4;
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

pub struct Tuner {
    data: Prepared,
    background: Background,
    steward: Steward,
    options: Options,
    usual: Vec<Recipe>,
    /// The trials of a population: one, if the flags leave nothing for them to differ in.
    family: usize,
    /// Each population's shape, at its whole length.
    entries: Vec<Entry>,
    /// The flags that a limit of time has added.
    added: Vec<String>,
}

/// How far a search has come. Checkpoints store it, so a change here needs a migration.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Searching {
    pub search: Search,
    /// The length that a limit of time has cut every run to.
    steps: Option<u64>,
    /// Whether the clock may still add trials.
    is_open: bool,
    /// The estimated time of the finished jobs.
    done: f64,
}

/// What a search found.
#[derive(Serialize)]
pub struct Tuned {
    /// The best first.
    pub leaderboard: Vec<Standing>,
    /// How the solved linear model did on the folds of the best trial, if it beat that and so won.
    pub linear: Option<Outcome>,
    /// What `perc train` needs, besides the user's own flags, to train the winner.
    pub flags: Vec<String>,
    /// What `perc tune` needs, in place of a limit of time, to repeat the search.
    pub repeat: Vec<String>,
}

#[derive(Serialize)]
pub struct Standing {
    /// Both count from 1.
    pub trial: usize,
    pub round: usize,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub settings: Settings,
}

impl Tuner {
    /// Whatever `options` settle is not searched.
    pub fn new(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        require!(
            !options.is_one_network(),
            "--plain and --single are one network, so there is nothing to tune. Use `perc train`."
        );
        require!(options.from.is_none(), "a search starts from fresh weights, so it cannot go on from a model");
        let (data, background, steward) = super::prepare(set, options, observer)?;
        require!(data.holdout != Holdout::Nothing, "a search needs validation rows to compare on, and there are none");
        let mut usual = menu::recipes(&data, options)?;
        // A short search should spend its few populations on networks.
        usual.sort_by_key(|recipe| recipe.hidden.is_empty());
        let family = if [options.rate, options.decay, options.dropout].contains(&None) { FAMILY } else { 1 };
        Ok(Self {
            data,
            background,
            steward,
            options: options.clone(),
            usual,
            family,
            entries: Vec::new(),
            added: Vec::new(),
        })
    }

    /// A search whose jobs the caller hands to [`jobs::work`], here or on other machines.
    pub fn search(&mut self, trials: usize) -> Result<Search> {
        require!((1..=MAX_TRIALS).contains(&trials), "--trials must be from 1 to {MAX_TRIALS}, not {trials}");
        let mut search = self.empty_search()?;
        let family = self.family;
        (0..trials).step_by(family).try_for_each(|first| self.enter(&mut search, family.min(trials - first)))?;
        search.close();
        Ok(search)
    }

    /// All that those jobs need of the data.
    pub fn packed_rows(&self) -> Vec<u8> {
        jobs::pack(&self.data)
    }

    pub fn gains_from_a_gpu(&self, search: &Search) -> bool {
        self.work_left(search).gains_from_a_gpu()
    }

    /// Searches on this machine.
    pub fn run(mut self, limit: Limit, observer: &mut dyn Observer) -> Result<(Tuned, Training)> {
        let (start, mut state) = (Instant::now(), self.begin(limit, observer)?);
        let earlier = self.steward.journal.seconds();
        let elapsed = || earlier + start.elapsed().as_secs_f64();
        while let Some(job) = state.search.jobs().into_iter().next() {
            self.steward.journal.record.searching = Some(state.clone());
            let [own, left] = [self.work_of(&job), self.work_left(&state.search)].map(|work| self.seconds(work));
            let tell = |share: f64, _| {
                let share = match limit {
                    Limit::Time(time) => (elapsed() / time.as_secs_f64()).min(1.0),
                    Limit::Trials(_) => (state.done + share * own) / (state.done + left),
                };
                Event::Searching { share, round: job.round + 1 }
            };
            let lineup = jobs::lineup(&self.data, &self.options, &job, self.entry_of(&job).bins.clone())?;
            let result = jobs::run((&self.data, &lineup), &mut self.steward, &job, observer, &tell)?;
            state.search.take(result)?;
            state.done += own;
            if let (Limit::Time(time), true) = (limit, state.is_open) {
                // Would another population, with its part in the later rounds, still end in time?
                let mut wider = state.search.clone();
                self.enter(&mut wider, self.family)?;
                let needed = self.seconds(self.work_left(&wider)) * self.steward.journal.seconds() / state.done;
                state.is_open = elapsed() + needed < time.as_secs_f64() && wider.trials().len() <= MAX_TRIALS;
                if state.is_open { state.search = wider } else { state.search.close() }
            }
        }
        self.steward.journal.record.searching = Some(state.clone());
        self.finish(&state.search, observer)
    }

    /// Draws the search, or takes up that of a checkpoint, and chooses its device.
    fn begin(&mut self, limit: Limit, observer: &mut dyn Observer) -> Result<Searching> {
        let (flag, trials) = match limit {
            Limit::Trials(trials) => (("trials", trials.into()), Some(trials)),
            Limit::Time(time) => (("time", format!("{}s", time.as_secs_f64()).into()), None),
        };
        if let Some(checkpoints) = self.options.checkpoints.clone() {
            let identity = Identity::new(&self.options, &Menu::new(&self.data, &self.options)?, Some(flag));
            self.steward.journal = Journal::open(checkpoints, identity, &self.data, observer)?;
        }
        let found = self.steward.journal.record.searching.clone();
        let steps = match (&found, limit) {
            (Some(found), _) => found.steps,
            (None, Limit::Time(time)) => self.steps_within(time.as_secs_f64())?,
            (None, Limit::Trials(_)) => None,
        };
        steps.into_iter().for_each(|steps| self.shorten(steps));
        // A resumed search is drawn again, so that it gets the device that it had.
        let mut search = if let Some(trials) = trials { self.search(trials)? } else { self.open_search()? };
        self.steward.choose(self.work_left(&search), &self.options, observer)?;
        while found.as_ref().is_some_and(|found| search.trials().len() < found.search.trials().len()) {
            self.enter(&mut search, self.family)?;
        }
        Ok(found.unwrap_or(Searching { search, steps, is_open: trials.is_none(), done: 0.0 }))
    }

    fn seconds(&self, work: Work) -> f64 {
        self.steward.device.estimate_seconds(work)
    }

    /// The leaderboard of a finished search, and the run that trains its winner on all folds.
    pub fn finish(mut self, search: &Search, observer: &mut dyn Observer) -> Result<(Tuned, Training)> {
        require!(search.jobs().is_empty(), "the search is not finished");
        let standing = |number: usize| {
            let (trial, bins) = (&search.trials()[number], &self.entries[number / self.family].bins);
            let settings =
                Settings { steps: trial.steps, ..menu::settings(&self.data, &self.options, &trial.recipe, bins)? };
            let outcome = trial.outcomes[trial.outcomes.len() - 1].clone();
            Ok(Standing { trial: number + 1, round: trial.outcomes.len(), outcome, settings })
        };
        let leaderboard: Vec<Standing> = search.ranking().into_iter().map(standing).collect::<Result<_>>()?;
        let Standing { trial, round, outcome, settings } = &leaderboard[0];
        let linear = self.solve_linear(search.folds_of(round - 1), observer)?;
        let (linear, (options, flags)) = match linear.filter(|(own, _)| own.loss() < outcome.loss()) {
            Some((own, options)) => {
                let members = self.added.iter().skip_while(|flag| *flag != "--members").cloned();
                let recipe = self.options.recipe.is_none().then(|| ["--recipe".into(), LINEAR.into()]);
                (Some(own), (options, recipe.into_iter().flatten().chain(members).collect()))
            }
            None => {
                let longer = budget::longer(settings, outcome, &self.options, budget::TOTAL_SECONDS);
                let recipe = &search.trials()[trial - 1].recipe;
                let (options, flags) = pinned(&self.options, longer.as_ref().unwrap_or(settings), recipe);
                (None, (options, [self.added.clone(), flags].concat()))
            }
        };
        let repeat = ["--trials".into(), leaderboard.len().to_string()].into_iter().chain(self.added.clone()).collect();
        let menu = Menu::new(&self.data, &options)?;
        self.steward.choose(menu.work(), &options, &mut ())?;
        let mut training = Training::start((self.data, self.background, self.steward), options, menu, observer)?;
        training.was_searched = true;
        Ok((Tuned { leaderboard, linear, flags, repeat }, training))
    }

    /// How the solved linear model does on the first so many folds, and the options that train it, if the flags allow it.
    fn solve_linear(&self, folds: usize, observer: &dyn Observer) -> Result<Option<(Outcome, Options)>> {
        let steps = self.options.steps.filter(|_| self.added.is_empty());
        let options = Options { recipe: Some(LINEAR.into()), steps, ..self.options.clone() };
        let recipe = self.usual.iter().find(|recipe| recipe.name == LINEAR);
        let entry = recipe.and_then(|recipe| Entry::new(&self.data, &options, recipe).ok());
        let Some(Entry { settings, is_solved: true, .. }) = entry.filter(|_| options.legacy_encoder().is_none()) else {
            return Ok(None);
        };
        let data = self.data.unclipped(&self.background, &options.data)?;
        let seconds = budget::linear_seconds(self.entries[0].seconds(), true);
        let fitted = linear::solve(&data, &settings, None, seconds, observer);
        observer.proceed()?;
        let members = Vec::from_iter(0..folds);
        let validated = fitted.ok().map(|fitted| Validated::new(&settings, &data, &members, &fitted.best.scores));
        Ok(Some((Outcome::new(validated, false), options)))
    }

    fn empty_search(&mut self) -> Result<Search> {
        self.entries.clear();
        let first = Entry::new(&self.data, &self.options, &self.usual[0])?.settings;
        let most = if budget::seconds(&first) > CHEAP_SECONDS { COSTLY_FOLDS } else { usize::MAX };
        Ok(Search::new(self.data.folds.len().min(most), self.data.folds[0].len()))
    }

    /// A search of one population so far.
    fn open_search(&mut self) -> Result<Search> {
        let mut search = self.empty_search()?;
        self.enter(&mut search, self.family).map(|()| search)
    }

    /// The length of a run with which one population can end in time, unless its own will do.
    fn steps_within(&mut self, seconds: f64) -> Result<Option<u64>> {
        let search = self.open_search()?;
        let work = self.work_left(&search);
        let needed = SLOWNESS * self.steward.devices.choose(work, &mut ())?.estimate_seconds(work);
        let steps = ((self.entries[0].settings.steps as f64 * seconds / needed) as u64).max(1);
        Ok((needed > seconds && budget::is_open(&self.options)).then_some(steps))
    }

    fn shorten(&mut self, steps: u64) {
        // Shorter runs would otherwise get more members when the search is repeated.
        let members = self.options.members.is_none().then(|| ["--members".into(), self.data.members.to_string()]);
        self.added = ["--steps".into(), steps.to_string()].into_iter().chain(members.into_iter().flatten()).collect();
        (self.options.steps, self.options.members) = (Some(steps), Some(self.data.members));
    }

    /// Draws the next population. One that the flags or the budget rule out takes the first one's shape.
    fn enter(&mut self, search: &mut Search, trials: usize) -> Result<()> {
        let Self { data, options, usual, .. } = &*self;
        let number = search.trials().len() / self.family;
        let entry = |recipe: Recipe| -> Result<_> {
            let mut entry = Entry::new(data, options, &recipe)?;
            let fits = !data.problem().shape.is_table()
                || budget::shorten(&mut entry.settings, options, budget::TOTAL_SECONDS / 2.0);
            Ok((fits, recipe, entry))
        };
        // `--recipe` settles the shape and the encoding.
        let shape = if options.recipe.is_some() { 0 } else { number };
        let drawn = entry(space::recipe(usual, data.problem(), options.seed, shape)).ok().filter(|(fits, ..)| *fits);
        let is_usual = number == 0 || (number < usual.len() && drawn.is_some());
        let (_, recipe, entry) = drawn.map_or_else(|| entry(usual[0].clone()), Ok)?;
        let tunings = space::tunings(recipe.tuning, usual[0].tuning, options.seed, number);
        search.enter(&recipe, entry.settings.steps, tunings.take(trials), is_usual);
        self.entries.push(entry);
        Ok(())
    }

    fn entry_of(&self, job: &Job) -> &Entry {
        &self.entries[job.trials[0].0 / self.family]
    }

    fn work_of(&self, job: &Job) -> Work {
        let settings = self.entry_of(job).settings.clone();
        Settings { steps: job.steps, members: job.folds * job.trials.len(), ..settings }.work()
    }

    /// With the training of the present leader.
    fn work_left(&self, search: &Search) -> Work {
        let leader = search.ranking()[0];
        let (settings, outcome) =
            (&self.entries[leader / self.family].settings, search.trials()[leader].outcomes.last());
        let longer =
            outcome.and_then(|outcome| budget::longer(settings, outcome, &self.options, budget::TOTAL_SECONDS));
        let leader = longer.as_ref().unwrap_or(settings).work();
        search.forecast().iter().map(|job| self.work_of(job)).chain([leader]).sum()
    }
}

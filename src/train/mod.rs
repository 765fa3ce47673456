//! From a data set to a model: the split, the recipes, the steps and the scores.

mod budget;
mod checkpoints;
mod class_weights;
mod contest;
mod divergence;
mod head_start;
mod holdout;
mod identity;
mod jobs;
mod journal;
mod linear;
mod menu;
mod options;
mod pinning;
mod population;
mod prepared;
mod progress;
mod recipes;
mod refit;
mod run;
mod sampler;
mod search;
mod settings;
mod space;
mod split;
mod steward;
mod stopping;
mod stream;
mod temperature;
mod trained;
mod tuner;
mod warnings;

use std::ops::Range;
use std::sync::Arc;

pub use self::checkpoints::{Checkpoints, Earlier};
pub use self::class_weights::ClassWeights;
pub use self::holdout::Holdout;
use self::identity::Identity;
pub use self::jobs::{pack, unpack, work};
use self::journal::Journal;
pub use self::linear::Solution;
use self::menu::{Entry, Menu};
pub use self::options::{Batch, Distort, Options};
use self::population::{Fitted, Population};
use self::prepared::{Background, Prepared};
pub use self::recipes::{Recipe, Tuning};
pub(crate) use self::run::{Pools, Run};
pub use self::sampler::Sampling;
pub use self::search::Search;
pub use self::settings::{Problem, Settings, Shape};
use self::steward::Steward;
pub use self::stream::Stream;
pub use self::trained::{Attempt, Baselines, Outcome, Scored, Trained};
use self::trained::{Finished, Models, Refitted};
pub use self::tuner::{Limit, Standing, Tuned, Tuner};
use crate::encode::DataSet;
use crate::engine::Device;
use crate::{Event, Observer, Result};

/// A run whose data, settings and device are checked and ready.
pub struct Training {
    data: Arc<Prepared>,
    background: Background,
    options: Options,
    menu: Menu,
    steward: Steward,
    /// That of the first entry, unless a resumed run is past it.
    first: Option<Population>,
    /// Whether the validation rows have already chosen its settings.
    was_searched: bool,
}

/// Reads the data, and starts the device meanwhile if it can.
fn prepare(
    set: &dyn DataSet,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<(Prepared, Background, Steward)> {
    let devices = options.devices()?;
    let (preview, share) = (set.preview(), holdout::share(set, options));
    let (data, background) = std::thread::scope(|scope| {
        // Whatever fails there will fail again here, in its proper order.
        let start = |preview| head_start::prepare(&preview, share, options, &devices);
        let head_start = preview.map(|preview| scope.spawn(move || start(preview)));
        let data = Prepared::new(set, options, observer);
        // The scope alone would not wait for a driver to tidy up after the thread, and exiting meanwhile can crash.
        drop(head_start.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))));
        data
    })?;
    Ok((data, background, Steward::new(devices, options)))
}

impl Training {
    /// The test rows are scored, and touch nothing else.
    pub fn new(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        let (data, background, mut steward) = prepare(set, options, observer)?;
        let menu = Menu::new(&data, options)?;
        if let Some(checkpoints) = options.checkpoints.clone() {
            steward.journal = Journal::open(checkpoints, Identity::new(options, &menu, None), &data, observer)?;
        }
        steward.choose(menu.work(), options, observer)?;
        Self::start((data, background, steward), options.clone(), menu, observer)
    }

    fn start(
        (data, background, mut steward): (Prepared, Background, Steward),
        options: Options,
        menu: Menu,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let is_first = steward.journal.record.contest.outcomes.is_empty() && !menu.entries[0].settings.is_linear();
        let first = is_first.then(|| steward.start(&data, &menu.entries[0].lineup(), observer)).transpose()?;
        Ok(Self { data: data.into(), background, options, menu, steward, first, was_searched: false })
    }

    /// The settings of each recipe that it will compare, and whether it is solved and takes no steps.
    pub fn recipes(&self) -> impl ExactSizeIterator<Item = (&Settings, bool)> {
        self.menu.entries.iter().map(|entry| (&entry.settings, entry.is_solved))
    }

    pub fn device(&self) -> &Device {
        self.first.as_ref().map_or(&self.steward.device, |first| &first.device)
    }

    /// Trains each recipe, and keeps the one of least validation loss. It is an error if the first diverges.
    pub fn run(mut self, observer: &mut dyn Observer) -> Result<Trained> {
        let entrants = self.compare(observer)?;
        let contest = self.steward.journal.record.contest.clone();
        let skipped = Outcome::Dropped { reason: "skipped, as it exceeds the budget".into() };
        let tried = entrants.iter().map(|entry| entry.name.clone()).zip(contest.outcomes.clone());
        let attempts = tried.chain(self.menu.skipped.iter().map(|name| (name.clone(), skipped.clone())));
        let attempts = attempts.map(|(recipe, outcome)| Attempt { recipe, outcome }).collect();
        let (entry, fitted) =
            (&entrants[contest.leader()], contest.winner.as_deref().expect("the first attempt wins or fails"));
        observer.tell(fitted.notes.clone());

        let baseline = self.menu.baseline.as_ref().zip(contest.linear.as_deref());
        let mut models = Models {
            chosen: Finished::new(&self.data, entry, fitted),
            linear: baseline.map(|(entry, fitted)| Finished::new(&self.data, entry, fitted)),
            refitted: None,
        };
        // An earlier model that nothing has beaten stays as it is.
        if self.data.holdout == Holdout::Later && fitted.history.kept_step > 0 {
            let is_undecided = refit::is_undecided(&self.data, &contest.outcomes[0], &fitted.outcome);
            let choice = if is_undecided { (&entrants[0], None) } else { (entry, Some(fitted)) };
            models.refitted = Some(self.refit(choice, contest.linear.as_deref(), observer)?);
        }
        let Steward { devices, setbacks, .. } = self.steward;
        let mut trained = Trained::new(
            (Arc::unwrap_or_clone(self.data), self.background),
            models,
            attempts,
            &self.options.data,
            &devices,
        )?;
        devices.tell_fault(observer);
        trained.was_chosen |= self.was_searched;
        trained.warnings.extend(setbacks);
        Ok(trained)
    }

    /// Trains each entrant that is left, and the baseline.
    fn compare(&mut self, observer: &mut dyn Observer) -> Result<Vec<Entry>> {
        let data = self.data.clone();
        let entrants = loop {
            let contest = &self.steward.journal.record.contest;
            let (entrants, next) = (contest.entrants(&self.menu, &self.options), contest.outcomes.len());
            let Some(entry) = entrants.get(next) else { break entrants };
            let seconds = |entries: &[Entry]| entries.iter().map(Entry::seconds).sum::<f64>();
            let whole = if data.holdout == Holdout::Later { refit::START } else { 1.0 };
            let [start, end] = [next, next + 1].map(|done| whole * seconds(&entrants[..done]) / seconds(&entrants));
            let fitted = self.attempt(&data, entry, None, start..end, observer)?;
            self.steward.journal.record.contest.take(fitted, entry.is_solved)?;
        };
        let contest = &mut self.steward.journal.record.contest;
        contest.is_decided = true;
        let is_tried = contest.linear.is_some() || entrants.iter().any(|entry| entry.is_solved);
        if !is_tried && let Some(baseline) = &self.menu.baseline {
            let (data, seconds) =
                (data.unclipped(&self.background, &self.options.data)?, self.menu.linear_seconds(false));
            contest.linear = linear::solve(&data, &baseline.settings, None, seconds, observer).ok().map(Arc::new);
        }
        observer.proceed().map(|()| entrants)
    }

    /// Trains an entry on all rows, as far as its `fitted` model went, and solves the `linear` baseline on them too.
    fn refit(
        &mut self,
        (entry, fitted): (&Entry, Option<&Fitted>),
        linear: Option<&Fitted>,
        observer: &mut dyn Observer,
    ) -> Result<Refitted> {
        let data = self.data.on_all_rows(&mut self.background, &self.options)?;
        self.steward.journal.fingerprint(&self.data);
        let record = &mut self.steward.journal.record;
        if !std::mem::replace(&mut record.contest.is_refitting, true) {
            record.current = None;
        }
        let penalty = |fitted: Option<&Fitted>| Some(fitted?.solution?.penalty);
        let own = refit::entry(&data, &self.options, entry, fitted)?;
        let named = Entry { name: format!("{}, on all rows", own.name), ..own.clone() };
        let mut last = self.attempt(&data, &named, penalty(fitted), refit::START..1.0, observer)??;
        observer.tell(last.notes.drain(..));
        if let Some(factor) = fitted.and_then(|fitted| fitted.best.factor) {
            temperature::apply(factor, &own.settings, &mut Arc::make_mut(&mut last.best).weights);
        }
        let mut refitted =
            Refitted { model: Finished::new(&data, &own, &last), linear: None, is_undecided: fitted.is_none() };
        if let Some(baseline) = self.menu.baseline.clone().filter(|_| self.background.test.is_some()) {
            let baseline = refit::entry(&data, &Options::default(), &baseline, None)?;
            let solved = self.attempt(&data, &baseline, penalty(linear), 1.0..1.0, observer)?;
            refitted.linear = solved.ok().map(|solved| Finished::new(&data, &baseline, &solved));
        }
        Ok(refitted)
    }

    /// Trains an entry, as this `span` of the run's progress. The inner error is its own: it diverged, or has no room.
    fn attempt(
        &mut self,
        data: &Prepared,
        entry: &Entry,
        penalty: Option<f64>,
        span: Range<f64>,
        observer: &mut dyn Observer,
    ) -> Result<Result<Fitted>> {
        let unclipped =
            entry.settings.is_linear().then(|| data.unclipped(&self.background, &self.options.data)).transpose()?;
        let (data, lineup) = (unclipped.as_ref().unwrap_or(data), entry.lineup());
        observer.notify(Event::Recipe(&entry.name));
        if entry.is_solved {
            let fitted = linear::solve(data, &entry.settings, penalty, self.menu.linear_seconds(true), observer);
            observer.proceed()?;
            self.steward.journal.close((data, &lineup), std::slice::from_ref(&fitted));
            return Ok(fitted);
        }
        if unclipped.is_some() {
            self.steward.journal.fingerprint(&self.data);
        }
        let population = match self.first.take() {
            Some(first) => first,
            None => match self.steward.try_start(data, &lineup, observer)? {
                Ok(population) => population,
                Err(error) => return Ok(Err(error)),
            },
        };
        let tell =
            |share: f64, loss: f64| Event::Training { share: span.start + share * (span.end - span.start), loss };
        Ok(self.steward.train((data, &lineup), population, observer, &tell)?.remove(0))
    }
}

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
mod menu;
mod options;
mod pinning;
mod population;
mod prepared;
mod progress;
mod recipes;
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

use std::sync::Arc;

pub use self::checkpoints::{Checkpoints, Earlier};
pub use self::class_weights::ClassWeights;
pub use self::holdout::Holdout;
use self::identity::Identity;
pub use self::jobs::{pack, unpack, work};
use self::journal::Journal;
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
pub use self::tuner::{Limit, Standing, Tuned, Tuner};
use crate::encode::DataSet;
use crate::engine::Device;
use crate::{Event, Observer, Result};

/// A run whose data, settings and device are checked and ready.
pub struct Training {
    data: Prepared,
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
        let is_first = steward.journal.record.contest.outcomes.is_empty();
        let first = is_first.then(|| steward.start(&data, &menu.entries[0].lineup(), observer)).transpose()?;
        Ok(Self { data, background, options, menu, steward, first, was_searched: false })
    }

    /// The name and the settings of each recipe that it will compare.
    pub fn recipes(&self) -> impl ExactSizeIterator<Item = (&str, &Settings)> {
        self.menu.entries.iter().map(|entry| (entry.name.as_str(), &entry.settings))
    }

    pub fn device(&self) -> &Device {
        self.first.as_ref().map_or(&self.steward.device, |first| &first.device)
    }

    /// Trains each recipe, and keeps the one of least validation loss. It is an error if the first diverges.
    pub fn run(mut self, observer: &mut dyn Observer) -> Result<Trained> {
        let entrants = loop {
            let contest = &self.steward.journal.record.contest;
            let (entrants, next) = (contest.entrants(&self.menu, &self.options), contest.outcomes.len());
            let Some(entry) = entrants.get(next) else { break entrants };
            let fitted = self.attempt(entry, &entrants, next, observer)?;
            self.steward.journal.record.contest.take(fitted, self.menu.is_baseline(entry))?;
        };
        self.steward.journal.record.contest.is_decided = true;
        if let Some(extra) = self.menu.extra().cloned() {
            self.steward.device = Device::Cpu;
            let linear = self.attempt(&extra, &entrants, entrants.len(), observer)?;
            self.steward.journal.record.contest.linear = linear.ok().map(Arc::new);
        }

        let Steward { devices, journal, setbacks, .. } = self.steward;
        let (contest, skipped) =
            (journal.record.contest, Outcome::Dropped { reason: "skipped, as it exceeds the budget".into() });
        let tried = entrants.iter().map(|entry| entry.name.clone()).zip(contest.outcomes.clone());
        let attempts = tried.chain(self.menu.skipped.into_iter().map(|name| (name, skipped.clone())));
        let attempts = attempts.map(|(recipe, outcome)| Attempt { recipe, outcome }).collect();
        let winner = (&entrants[contest.leader()], contest.winner.as_deref().expect("the first attempt wins or fails"));
        observer.tell(winner.1.notes.clone());
        let linear = self.menu.baseline.as_ref().zip(contest.linear.as_deref());
        let mut trained = Trained::new((self.data, self.background), winner, linear, attempts, &devices)?;
        devices.tell_fault(observer);
        trained.was_chosen |= self.was_searched;
        trained.warnings.extend(setbacks);
        Ok(trained)
    }

    /// Trains an entry after `done` of the `entrants`. The inner error is its own: it diverged, or has no room.
    fn attempt(
        &mut self,
        entry: &Entry,
        entrants: &[Entry],
        done: usize,
        observer: &mut dyn Observer,
    ) -> Result<Result<Fitted>> {
        let lineup = entry.lineup();
        let population = match self.first.take() {
            Some(first) => first,
            None => match self.steward.try_start(&self.data, &lineup, observer)? {
                Ok(population) => population,
                Err(error) => return Ok(Err(error)),
            },
        };
        let before: f64 = entrants[..done].iter().map(Entry::seconds).sum();
        let (own, all) = (entry.seconds(), entrants.iter().chain(self.menu.extra()).map(Entry::seconds).sum::<f64>());
        let tell = |share: f64, loss: f64| Event::Training { share: (before + share * own) / all, loss };
        Ok(self.steward.train((&self.data, &lineup), population, observer, &tell)?.remove(0))
    }
}

//! From a data set to a model: the split, the recipes, the steps and the scores.

mod budget;
mod class_weights;
mod divergence;
mod head_start;
mod holdout;
mod menu;
mod options;
mod population;
mod prepared;
mod recipes;
mod run;
mod sampler;
mod search;
mod settings;
mod space;
mod split;
mod stopping;
mod temperature;
mod trained;
mod tuner;
mod warnings;

pub use self::class_weights::ClassWeights;
pub use self::holdout::Holdout;
use self::menu::{Entry, Menu};
pub use self::options::{Batch, Distort, Options};
use self::population::{Fitted, Population};
use self::prepared::Prepared;
pub use self::recipes::{Recipe, Tuning};
pub(crate) use self::run::{Pools, Run};
pub use self::sampler::Sampling;
pub use self::search::{Job, JobResult, Search, Trial};
pub use self::settings::{Problem, Settings, Shape};
pub use self::trained::{Attempt, Baselines, Outcome, Scored, Trained};
pub use self::tuner::{Limit, MAX_TRIALS, Standing, Tuned, Tuner};
use crate::encode::DataSet;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Devices};
use crate::{Error, Event, Observer, Result};

/// A run whose data, settings and device are checked and ready.
pub struct Training {
    data: Prepared,
    options: Options,
    menu: Menu,
    devices: Devices,
    device: Device,
    /// That of the first entry.
    first: Option<Population>,
    /// Estimates for all the work, and for the part that is done.
    planned_seconds: f64,
    done_seconds: f64,
    /// Whether the validation rows have already chosen its settings.
    was_searched: bool,
}

/// What has come of the recipes so far.
#[derive(Default)]
struct Contest {
    attempts: Vec<Attempt>,
    winner: Option<(Entry, Fitted)>,
    linear: Option<Fitted>,
}

/// Reads the data, and starts the device meanwhile if it can.
fn prepare(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<(Prepared, Devices)> {
    options.validate()?;
    let devices = Devices::new(options.device.for_plan(options.plan)?, options.precision);
    let (preview, share) = (set.preview(), holdout::share(set, options));
    let data = std::thread::scope(|scope| {
        // Whatever fails there will fail again here, in its proper order.
        let head_start = scope.spawn(|| preview.map(|preview| head_start::prepare(&preview, share, options, &devices)));
        let data = Prepared::new(set, options, observer);
        // The scope alone would not wait for a driver to tidy up after the thread, and exiting meanwhile can crash.
        head_start.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        data
    })?;
    Ok((data, devices))
}

impl Training {
    /// The test rows are scored, and touch nothing else.
    pub fn new(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<Self> {
        Self::start(prepare(set, options, observer)?, options.clone(), observer)
    }

    fn start((data, devices): (Prepared, Devices), options: Options, observer: &mut dyn Observer) -> Result<Self> {
        let menu = Menu::new(&data, &options)?;
        let (work, entry) = (menu.entries.iter().map(|entry| entry.settings.work()).sum(), &menu.entries[0]);
        let start =
            |device: &Device| Population::new(&data, vec![entry.settings.clone()], &entry.bins, device, options.plan);
        let (device, first) = devices.start(work, observer, start)?;
        device.precision(options.precision, observer);
        let planned_seconds = menu.entries.iter().chain(menu.extra()).map(Entry::seconds).sum();
        Ok(Self {
            data,
            options,
            menu,
            devices,
            device,
            first: Some(first),
            planned_seconds,
            done_seconds: 0.0,
            was_searched: false,
        })
    }

    /// The name and the settings of each recipe that it will compare.
    pub fn recipes(&self) -> impl ExactSizeIterator<Item = (&str, &Settings)> {
        self.menu.entries.iter().map(|entry| (entry.name.as_str(), &entry.settings))
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Trains each recipe, and keeps the one of least validation loss. It is an error if the first diverges.
    pub fn run(mut self, observer: &mut dyn Observer) -> Result<Trained> {
        let mut contest = Contest::default();
        for entry in self.menu.entries.clone() {
            self.enter(entry, &mut contest, observer)?;
        }
        if let Some(longer) = contest.winner.as_ref().and_then(|(entry, fitted)| self.longer(entry, fitted)) {
            self.planned_seconds += longer.seconds();
            self.enter(longer, &mut contest, observer)?;
        }
        let Contest { mut attempts, winner, mut linear } = contest;
        if let Some(extra) = self.menu.extra().cloned() {
            linear = self.attempt(&extra, (Device::Cpu, PlanChoice::Auto), observer)?.ok();
        }
        let reason = || Outcome::Dropped { reason: "skipped, as it exceeds the budget".into() };
        attempts.extend(self.menu.skipped.drain(..).map(|recipe| Attempt { recipe, outcome: reason() }));
        let (entry, mut fitted) = winner.expect("the first attempt wins or fails");
        observer.tell(fitted.notes.drain(..));
        fitted.settings.precision = self.device.precision(self.options.precision, &mut ());
        let trained =
            Trained::new(self.data, (entry, fitted), (attempts, linear), (&self.devices, self.device.to_string()))?;
        Ok(Trained { was_chosen: trained.was_chosen || self.was_searched, ..trained })
    }

    fn enter(&mut self, entry: Entry, contest: &mut Contest, observer: &mut dyn Observer) -> Result<()> {
        let fitted = self.attempt(&entry, (self.device.clone(), self.options.plan), observer)?;
        let attempt = Attempt { recipe: entry.name.clone(), outcome: Outcome::of(&fitted) };
        if self.menu.is_baseline(&entry) {
            contest.linear = fitted.as_ref().ok().cloned();
        }
        if contest.attempts.iter().all(|earlier| attempt.outcome.loss() < earlier.outcome.loss()) {
            contest.winner = Some((entry, fitted?));
        }
        contest.attempts.push(attempt);
        Ok(())
    }

    /// A longer run of the winner of a comparison, if it earns one.
    fn longer(&self, winner: &Entry, fitted: &Fitted) -> Option<Entry> {
        let settings =
            budget::longer(&winner.settings, &Outcome::of_fitted(fitted), &self.options, self.menu.seconds_left)?;
        (self.menu.entries.len() > 1).then(|| Entry {
            name: format!("{}, longer", winner.name),
            settings,
            bins: winner.bins.clone(),
        })
    }

    /// The inner error is the recipe's own: it diverged, or the device has no room for it.
    fn attempt(
        &mut self,
        entry: &Entry,
        (device, plan): (Device, PlanChoice),
        observer: &mut dyn Observer,
    ) -> Result<Result<Fitted>> {
        let start = || Population::new(&self.data, vec![entry.settings.clone()], &entry.bins, &device, plan);
        let population = match self.first.take().map_or_else(start, Ok) {
            Err(error @ Error::Gpu { .. }) => return Ok(Err(error)),
            population => population?,
        };
        let (before, seconds) = (self.done_seconds, entry.seconds());
        self.done_seconds += seconds;
        let mut progress = |share: f64, loss: f64| {
            observer.notify(Event::Training { share: (before + share * seconds) / self.planned_seconds, loss });
            observer.proceed()
        };
        Ok(population.train(&self.data, &mut progress)?.remove(0))
    }
}

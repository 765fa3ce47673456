//! From a data set to a model: the split, the recipes, the steps and the scores.

mod budget;
mod class_weights;
mod divergence;
mod head_start;
mod menu;
mod options;
mod population;
mod prepared;
mod recipes;
mod run;
mod sampler;
mod settings;
mod split;
mod stopping;
mod temperature;
mod trained;
mod warnings;

pub use self::class_weights::ClassWeights;
use self::menu::{Entry, Menu};
pub use self::options::{Batch, Distort, Options};
use self::population::{Fitted, Population};
pub use self::prepared::Holdout;
use self::prepared::Prepared;
pub use self::recipes::{Recipe, Tuning};
pub(crate) use self::run::{Pools, Run};
pub use self::sampler::Sampling;
pub use self::settings::{Problem, Settings, Shape};
pub use self::stopping::Check;
pub use self::trained::{Attempt, Baselines, Outcome, Scored, Trained};
use crate::encode::DataSet;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Devices, Precision};
use crate::{Error, Event, Observer, Result};

/// How many times as long a recipe is trained again, if it wins and would gain from more.
const LONGER: u64 = 5;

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
}

/// Reads the data, and starts the device meanwhile if it can.
fn prepare(set: &dyn DataSet, options: &Options, observer: &mut dyn Observer) -> Result<(Prepared, Devices)> {
    options.validate()?;
    let devices = Devices::new(options.device.for_plan(options.plan)?, options.precision);
    let (preview, share) = (set.preview(), prepared::validation_share(set, options));
    let data = std::thread::scope(|scope| {
        // Whatever fails there will fail again here, in its proper order.
        scope.spawn(|| preview.map(|preview| head_start::prepare(&preview, share, options, &devices)));
        Prepared::new(set, options, observer)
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
        Ok(Self { data, options, menu, devices, device, first: Some(first), planned_seconds, done_seconds: 0.0 })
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
        let (mut entries, mut attempts) = (self.menu.entries.clone(), Vec::<Attempt>::new());
        let (mut winner, mut linear) = (None::<(Entry, Fitted)>, None);
        while let Some(entry) = entries.get(attempts.len()).cloned() {
            let fitted = self.attempt(&entry, (self.device.clone(), self.options.plan), observer)?;
            let outcome = Outcome::of(&fitted);
            if self.menu.is_baseline(&entry) {
                linear = fitted.as_ref().ok().cloned();
            }
            if attempts.iter().all(|earlier| outcome.loss() < earlier.outcome.loss()) {
                winner = Some((entry.clone(), fitted?));
            }
            attempts.push(Attempt { recipe: entry.name, outcome });
            if attempts.len() == self.menu.entries.len() {
                entries.extend(winner.as_ref().and_then(|(entry, fitted)| self.longer(entry, fitted)));
            }
        }
        if let Some(extra) = self.menu.extra().cloned() {
            linear = self.attempt(&extra, (Device::Cpu, PlanChoice::Auto), observer)?.ok();
        }
        let reason = || Outcome::Dropped { reason: "skipped, as it exceeds the budget".into() };
        attempts.extend(self.menu.skipped.drain(..).map(|recipe| Attempt { recipe, outcome: reason() }));
        let (entry, mut fitted) = winner.expect("the first attempt wins or fails");
        observer.tell(fitted.notes.drain(..));
        fitted.settings.precision = self.precision();
        Trained::new(self.data, (entry, fitted), (attempts, linear), (&self.devices, self.device.to_string()))
    }

    fn precision(&self) -> Precision {
        self.device.precision(self.options.precision, &mut ())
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

    /// A longer run of the winner, where it would gain from one and the budget has room.
    fn longer(&mut self, entry: &Entry, fitted: &Fitted) -> Option<Entry> {
        let (mut longer, steps) =
            (Entry { name: format!("{}, longer", entry.name), ..entry.clone() }, entry.settings.steps);
        longer.settings.steps = LONGER.saturating_mul(steps);
        budget::shorten(&mut longer.settings, &self.options, self.menu.seconds_left);
        let is_wanted = fitted.would_gain_from_more && self.menu.entries.len() > 1 && budget::is_open(&self.options);
        (is_wanted && longer.settings.steps >= 2 * steps)
            .then_some(longer)
            .inspect(|longer| self.planned_seconds += longer.seconds())
    }
}

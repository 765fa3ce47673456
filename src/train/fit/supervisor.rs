//! Sees one population after another through faults and interruptions.
//!
//! About every second it copies the population, so that either costs little. After a GPU's fault, training goes on
//! from that copy: on the layered plan of the same GPU, opened anew, and after a second fault on the CPU. Only `auto`
//! goes that far. A GPU that was asked for gets the layered plan if another fails to start, and otherwise the run
//! ends with a checkpoint.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fitted::Fitted;
use super::population::{self, Population};
use super::statistics::Statistics;
use super::variants::Variants;
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Devices, Precision, Work};
use crate::train::checkpoint::{Checkpointer, records};
use crate::train::config::Options;
use crate::train::data::Prepared;
use crate::wording::thousands;
use crate::{Error, Event, Observer, Result};

/// The time between two copies, unless that would spend more than one part in so many on them.
const COPY_INTERVAL: Duration = Duration::from_secs(1);
const COST_PART: u32 = 100;

/// Makes an event of the share of a population's steps that is done, and their latest loss.
pub type ProgressEvent<'a> = &'a dyn Fn(f64, f64) -> Event<'static>;

pub struct Supervisor {
    pub devices: Devices,
    pub device: Device,
    plan: PlanChoice,
    precision: Precision,
    /// What has been done about each fault.
    pub faults: Vec<String>,
    next_copy: Instant,
}

/// One population's training, which may take several starts.
struct Task<'a, 'file> {
    data: &'a Prepared,
    variants: &'a Variants,
    checkpointer: &'a mut Checkpointer<'file>,
    copy: Option<Arc<records::Population>>,
}

impl Supervisor {
    /// It has the CPU until it is told to [`Self::choose`].
    pub fn new(devices: Devices, &Options { plan, precision, .. }: &Options) -> Self {
        let next_copy = Instant::now() + COPY_INTERVAL;
        Self { devices, device: Device::Cpu, plan, precision, faults: Vec::new(), next_copy }
    }

    pub fn choose(&mut self, work: Work, observer: &mut dyn Observer) -> Result<()> {
        self.device = self.devices.choose(work, observer)?;
        self.device.precision(self.precision, observer);
        Ok(())
    }

    /// Trains a population from where the checkpointer has it, and returns what became of each variant.
    ///
    /// An inner error is the variant's own: it diverged, or there was no room for it to begin.
    pub fn fit(
        &mut self,
        data: &Prepared,
        variants: &Variants,
        checkpointer: &mut Checkpointer<'_>,
        event: ProgressEvent<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Result<Fitted>>> {
        let mut task = Task { data, variants, copy: checkpointer.progress().population.clone(), checkpointer };
        let mut population = match self.start(&task, observer) {
            Err(error @ (Error::Gpu { .. } | Error::Memory { .. } | Error::Settings(_))) if task.copy.is_none() => {
                let others = Vec::from_fn(variants.settings.len() - 1, |_| Err(Error::Settings(error.problem())));
                return Ok(std::iter::once(Err(error)).chain(others).collect());
            }
            population => population?,
        };
        let fitted = loop {
            match self.drive(&mut task, population, event, observer) {
                Err(error) if error.is_of_a_gpu() && self.devices.is_auto() => {
                    self.fall_back(&task, error.problem(), observer)?;
                }
                Err(error) if error.is_of_a_gpu() => {
                    let copy = task.copy.clone().map_or_else(|| task.first_record().map(Arc::new), Ok)?;
                    task.keep(copy);
                    return Err(Error::Fault(error.problem()));
                }
                fitted => break fitted?,
            }
            population = self.start(&task, observer)?;
        };
        let sound = fitted.iter().zip(&variants.settings);
        let sound = sound.filter_map(|(fitted, settings)| Some(fitted.as_ref().ok()?.as_best(settings)));
        checkpointer.offer(data, &variants.bins, sound);
        checkpointer.end_population();
        Ok(fitted)
    }

    fn start<'a>(&mut self, task: &Task<'a, '_>, observer: &mut dyn Observer) -> Result<Population<'a>> {
        let Task { data, variants, .. } = *task;
        variants.first().check_memory(variants.settings.len(), task.checkpointer.is_on())?;
        loop {
            let on = |device: &Device| Population::new(data, variants, task.copy.as_deref(), device, self.plan);
            match on(&self.device) {
                Err(Error::Gpu { problem, .. }) if self.devices.is_auto() => {
                    observer.notify(Event::Note(&format!("using the CPU: {problem}")));
                    return on(&Device::Cpu);
                }
                Err(Error::Fault(problem)) if self.devices.is_auto() || self.plan == PlanChoice::Auto => {
                    self.fall_back(task, problem, observer)?;
                }
                population => return population,
            }
        }
    }

    fn drive(
        &mut self,
        task: &mut Task<'_, '_>,
        mut population: Population<'_>,
        event: ProgressEvent<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Result<Fitted>>> {
        let has_checkpoints = task.checkpointer.is_on();
        let needs_copies = has_checkpoints || matches!(population.device, Device::Gpu(_));
        while population.advance()? {
            if let Some((share, loss)) = population.news.take() {
                observer.notify(event(share, loss));
            }
            let is_cancelled = observer.cancelled();
            let is_due = task.checkpointer.is_due();
            if is_due || (is_cancelled && has_checkpoints) || (needs_copies && Instant::now() >= self.next_copy) {
                // Waiting for the device is no cost of copying.
                population.wait()?;
                let start = Instant::now();
                let copy = population.record()?;
                self.next_copy = Instant::now() + COPY_INTERVAL.max(COST_PART * start.elapsed());
                task.keep(Arc::new(copy));
            }
            if is_due {
                task.checkpointer.save(observer);
            }
            if is_cancelled {
                return Err(Error::Cancelled);
            }
        }
        population.finish()
    }

    /// Turns to what should still work after a fault.
    fn fall_back(&mut self, task: &Task<'_, '_>, problem: String, observer: &mut dyn Observer) -> Result<()> {
        // The failed device holds its memory until this lets go of it.
        self.device = Device::Cpu;
        let place = match self.faults.is_empty().then(|| self.devices.reopen()) {
            Some(Ok(device)) => {
                self.device = device;
                self.plan = PlanChoice::Layered;
                "the layered plan, in f32"
            }
            _ if self.devices.is_auto() => {
                self.devices.abandon(problem.clone());
                "the CPU"
            }
            _ => return Err(Error::Fault(problem)),
        };
        let step = task.copy.as_ref().map_or(0, |copy| copy.state.step);
        let note = format!("{problem}. Training goes on from step {} on {place}.", thousands(step as usize));
        observer.notify(Event::Note(&note));
        self.faults.push(note);
        Ok(())
    }
}

impl Task<'_, '_> {
    fn keep(&mut self, copy: Arc<records::Population>) {
        let statistics = Statistics::restore(&copy.statistics, self.data, self.variants);
        self.checkpointer.offer(self.data, &self.variants.bins, statistics.best_models(self.variants, &copy.state));
        self.checkpointer.note_population(copy.clone());
        self.copy = Some(copy);
    }

    fn first_record(&self) -> Result<records::Population> {
        let state = records::State::new(population::first_state(self.data, self.variants)?, 0);
        let statistics = Statistics::new(self.data, self.variants).record();
        Ok(records::Population { stopped: vec![false; state.members.len()], state, statistics })
    }
}

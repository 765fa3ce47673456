//! Sees one population after another through faults and interruptions.
//!
//! After a GPU's fault, training goes on from the journal's last copy of the population: on the layered plan of the
//! same GPU, opened anew, and after a second fault on the CPU. Only `auto` goes that far. A GPU that was asked for
//! gets the layered plan if another fails to start, and otherwise the run ends with a checkpoint.

use super::Options;
use super::journal::Journal;
use super::population::{Fitted, Population};
use super::prepared::Prepared;
use super::progress::{Lineup, Progress};
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Devices, Work};
use crate::wording::thousands;
use crate::{Error, Event, Observer, Result};

/// Makes an event of the share of a population's steps that is done, and their latest loss.
pub type Teller<'a> = &'a dyn Fn(f64, f64) -> Event<'static>;

pub struct Steward {
    pub devices: Devices,
    pub device: Device,
    plan: PlanChoice,
    pub journal: Journal,
    /// What has been done about each fault.
    pub setbacks: Vec<String>,
}

impl Steward {
    /// It has the CPU until it is told to [`Self::choose`].
    pub fn new(devices: Devices, options: &Options) -> Self {
        Self { devices, device: Device::Cpu, plan: options.plan, journal: Journal::default(), setbacks: Vec::new() }
    }

    pub fn choose(&mut self, work: Work, options: &Options, observer: &mut dyn Observer) -> Result<()> {
        self.device = self.devices.choose(work, observer)?;
        self.device.precision(options.precision, observer);
        Ok(())
    }

    /// As [`Self::start`], where the inner error says that there is no room for a population which has not begun.
    pub fn try_start(
        &mut self,
        data: &Prepared,
        lineup: &Lineup,
        observer: &mut dyn Observer,
    ) -> Result<Result<Population>> {
        match self.start(data, lineup, observer) {
            Err(error @ (Error::Gpu { .. } | Error::Memory { .. } | Error::Settings(_)))
                if self.journal.record.current.is_none() =>
            {
                Ok(Err(error))
            }
            population => population.map(Ok),
        }
    }

    /// The population, from where the journal has it.
    pub fn start(&mut self, data: &Prepared, lineup: &Lineup, observer: &mut dyn Observer) -> Result<Population> {
        lineup.variants[0].check_memory(lineup.variants.len(), self.journal.checkpoints().is_some())?;
        loop {
            let on = |device: &Device| Population::new(data, lineup, self.progress(data, lineup)?, (device, self.plan));
            match on(&self.device) {
                Err(Error::Gpu { problem, .. }) if self.devices.is_auto() => {
                    observer.notify(Event::Note(&format!("using the CPU: {problem}")));
                    return on(&Device::Cpu);
                }
                Err(Error::Fault(problem)) if self.devices.is_auto() || self.plan == PlanChoice::Auto => {
                    self.retreat(problem, observer)?;
                }
                population => return population,
            }
        }
    }

    /// Trains a population that [`Self::start`] gave, and returns what became of each variant.
    pub fn train(
        &mut self,
        (data, lineup): (&Prepared, &Lineup),
        mut population: Population,
        observer: &mut dyn Observer,
        tell: Teller<'_>,
    ) -> Result<Vec<Result<Fitted>>> {
        loop {
            match self.drive((data, lineup), population, observer, tell) {
                Err(error) if error.is_of_a_gpu() && self.devices.is_auto() => {
                    self.retreat(error.problem(), observer)?
                }
                Err(error) if error.is_of_a_gpu() => {
                    self.journal.note((data, lineup), self.progress(data, lineup)?);
                    return Err(Error::Fault(error.problem()));
                }
                fitted => return fitted.inspect(|fitted| self.journal.close((data, lineup), fitted)),
            }
            population = self.start(data, lineup, observer)?;
        }
    }

    fn drive(
        &mut self,
        (data, lineup): (&Prepared, &Lineup),
        mut population: Population,
        observer: &mut dyn Observer,
        tell: Teller<'_>,
    ) -> Result<Vec<Result<Fitted>>> {
        let may_fail = matches!(population.device, Device::Gpu(_));
        while population.advance(data)? {
            if let Some((share, loss)) = population.news.take() {
                observer.notify(tell(share, loss));
            }
            let is_last = observer.cancelled();
            self.journal.keep_up((data, lineup), &mut population, [may_fail, is_last], observer)?;
            if is_last {
                return Err(Error::Cancelled);
            }
        }
        population.finish(data)
    }

    fn progress(&self, data: &Prepared, lineup: &Lineup) -> Result<Progress> {
        self.journal.record.current.as_deref().cloned().map_or_else(|| Progress::new(data, lineup), Ok)
    }

    /// Turns to what should still work after a fault.
    fn retreat(&mut self, problem: String, observer: &mut dyn Observer) -> Result<()> {
        // The failed device holds its memory until this lets go of it.
        self.device = Device::Cpu;
        let place = match self.setbacks.is_empty().then(|| self.devices.reopen()) {
            Some(Ok(device)) => {
                (self.device, self.plan) = (device, PlanChoice::Layered);
                "the layered plan, in f32"
            }
            _ if self.devices.is_auto() => {
                self.devices.abandon(problem.clone());
                "the CPU"
            }
            _ => return Err(Error::Fault(problem)),
        };
        let step = self.journal.record.current.as_ref().map_or(0, |progress| progress.state.step);
        let note = format!("{problem}. Training goes on from step {} on {place}.", thousands(step as usize));
        observer.notify(Event::Note(&note));
        self.setbacks.push(note);
        Ok(())
    }
}

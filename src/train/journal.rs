//! A run's record of itself. About every second it copies the population in training, so that a fault or an
//! interruption costs little, and hands all that it has to the checkpoints.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::checkpoints::{Checkpoint, Checkpoints};
use super::contest::Contest;
use super::identity::{Fingerprint, Identity};
use super::population::{Fitted, Population};
use super::prepared::Prepared;
use super::progress::{Candidate, Lineup, Progress};
use super::tuner::Searching;
use crate::model::Model;
use crate::wording::thousands;
use crate::{Event, Observer, Result};

/// The time between two copies, unless that would spend more than one part in so many on them.
const INTERVAL: Duration = Duration::from_secs(1);
const COST_PART: u32 = 100;

/// All that a run has done.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub searching: Option<Searching>,
    pub contest: Contest,
    /// That of the population which is next to end.
    pub current: Option<Arc<Progress>>,
    /// The validation loss of the best model so far.
    least: Option<f64>,
    /// What [`Journal::seconds`] was.
    seconds: f64,
}

#[derive(Default)]
pub struct Journal {
    pub record: Record,
    keeping: Option<Keeping>,
    next_copy: Option<Instant>,
    clock: Option<Instant>,
}

/// What only a run with checkpoints needs.
struct Keeping {
    checkpoints: Arc<Checkpoints>,
    identity: Arc<Identity>,
    /// It takes a pass over the data, which a short run is spared.
    fingerprint: Option<Arc<Fingerprint>>,
    best: Option<Arc<Model>>,
}

impl Journal {
    /// Takes up the checkpoint that was found, if it is of this very run.
    pub fn open(
        checkpoints: Arc<Checkpoints>,
        identity: Identity,
        data: &Prepared,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let mut keeping = Keeping { checkpoints, identity: Arc::new(identity), fingerprint: None, best: None };
        let mut record = Record::default();
        if let Some((model, found)) = keeping.checkpoints.take_found(observer) {
            let change = (keeping.identity.changed_flags(&found.identity))
                .or_else(|| keeping.fingerprint.insert(Arc::new(Fingerprint::of(data))).change(&found.fingerprint))
                .or_else(|| keeping.identity.changed_defaults(&found.identity));
            if let Some(change) = change {
                return Err(keeping.checkpoints.refuse(&change));
            }
            (record, keeping.best) = (found.record, Some(model));
            let step = thousands(record.current.as_ref().map_or(0, |progress| progress.state.step as usize));
            let stage = match (&record.searching, record.contest.outcomes.len()) {
                (Some(searching), _) if !searching.search.jobs().is_empty() => " of a trial".into(),
                (_, 0) => String::new(),
                (_, done) => format!(" of recipe {}", done + 1),
            };
            observer.notify(Event::Note(&format!(
                "resuming {} at step {step}{stage}",
                keeping.checkpoints.path().display()
            )));
        }
        Ok(Self { record, keeping: Some(keeping), next_copy: Some(Instant::now() + INTERVAL), clock: None })
    }

    /// The time that the run has spent since this was first called, and before it was resumed.
    pub fn seconds(&mut self) -> f64 {
        self.record.seconds + self.clock.get_or_insert_with(Instant::now).elapsed().as_secs_f64()
    }

    /// Takes the fingerprint of a run's own data, before any of it is trained on in another form.
    pub fn fingerprint(&mut self, data: &Prepared) {
        if let Some(keeping) = self.keeping.as_mut().filter(|own| own.checkpoints.are_on()) {
            keeping.fingerprint.get_or_insert_with(|| Arc::new(Fingerprint::of(data)));
        }
    }

    /// Its checkpoints, if it writes any.
    pub fn checkpoints(&self) -> Option<Arc<Checkpoints>> {
        self.keeping.as_ref().map(|own| own.checkpoints.clone()).filter(|own| own.are_on())
    }

    /// Copies a population and writes a checkpoint, as far as either is due. The last chance always counts.
    pub fn keep_up(
        &mut self,
        task: (&Prepared, &Lineup),
        population: &mut Population,
        [may_fail, is_last]: [bool; 2],
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (start, checkpoints) = (Instant::now(), self.checkpoints());
        let is_time = start >= *self.next_copy.get_or_insert(start + INTERVAL);
        let is_due = checkpoints.as_ref().is_some_and(|own| own.is_due());
        let is_wanted = if checkpoints.is_some() { is_due || is_time || is_last } else { is_time && may_fail };
        if is_wanted {
            // Waiting for the device is no cost of copying.
            population.observe()?;
            let start = Instant::now();
            let progress = population.progress()?;
            self.next_copy = Some(Instant::now() + INTERVAL.max(COST_PART * start.elapsed()));
            self.note(task, progress);
        }
        checkpoints.filter(|_| is_due).iter().for_each(|own| own.save_on_time(observer));
        Ok(())
    }

    /// Notes how far the present population has come.
    pub fn note(&mut self, task: (&Prepared, &Lineup), progress: Progress) {
        self.consider(task, progress.candidate(task.1));
        self.record.current = Some(Arc::new(progress));
        let record = Record { seconds: self.seconds(), ..self.record.clone() };
        if let Some(Keeping { checkpoints, identity, fingerprint, best: Some(model) }) = &mut self.keeping {
            let fingerprint = fingerprint.get_or_insert_with(|| Arc::new(Fingerprint::of(task.0))).clone();
            checkpoints.hold(model.clone(), Checkpoint { identity: identity.clone(), fingerprint, record });
        }
    }

    /// Notes that the present population has ended. The caller adds its results to the record before the next starts.
    pub fn close(&mut self, task: (&Prepared, &Lineup), fitted: &[Result<Fitted>]) {
        let candidates = fitted.iter().zip(&task.1.variants).filter_map(|(fitted, settings)| {
            let fitted = fitted.as_ref().ok()?;
            Some(Candidate {
                settings,
                loss: fitted.outcome.loss(),
                members: fitted.members(),
                history: fitted.history.clone(),
            })
        });
        self.consider(task, candidates.min_by(|one, other| one.loss.total_cmp(&other.loss)));
        self.record.current = None;
    }

    /// Without validation, later weights count as better, but none do once the winner is known.
    fn consider(&mut self, (data, lineup): (&Prepared, &Lineup), candidate: Option<Candidate<'_>>) {
        let Some(keeping) =
            self.keeping.as_mut().filter(|own| own.checkpoints.are_on() && !self.record.contest.is_decided)
        else {
            return;
        };
        if let Some(Candidate { settings, loss, members, history }) = candidate
            && self.record.least.is_none_or(|least| loss <= least)
        {
            let mut model = data.model(settings, &lineup.bins, &members, history);
            model.settings["unfinished"] = true.into();
            (keeping.best, self.record.least) = (Some(Arc::new(model)), Some(loss));
        }
    }
}

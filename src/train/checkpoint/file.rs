//! The file that a run is kept in while it lasts.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::format_4;
use super::records::{self, Run};
use crate::files::{Destination, Draft};
use crate::locks::locked;
use crate::model::{Ensemble, file};
use crate::option::{FROM, OUTPUT, RESTART, RESUME};
use crate::train::data::Resumed;
use crate::{Error, Event, Observer, Result};

/// What to do with a checkpoint that is already there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Earlier {
    /// It is an error.
    Refuse,
    /// The run goes on from it, or starts afresh if there is none.
    Resume,
    /// The run starts afresh, and gives it up.
    Replace,
}

/// What the file holds besides the best model so far.
pub(super) enum Stored {
    Current(Run),
    Format4(format_4::Run),
}

/// The checkpoints of one run. The run writes them on a timer, and any thread may [`Self::save`] the latest.
pub struct Checkpoints {
    file: Destination,
    model: Destination,
    every: Option<Duration>,
    earlier: Earlier,
    state: Mutex<State>,
}

struct State {
    /// What the file held, until the run takes it up.
    found: Option<(Arc<Ensemble>, Stored)>,
    unsaved: Option<(Arc<Ensemble>, Run)>,
    /// Whether the file is of this run.
    is_own: bool,
    is_written: bool,
    last_attempt: Instant,
    has_failed: bool,
}

impl Checkpoints {
    /// Those of a run that will save its `model` there. It writes none unless `every` says how often.
    ///
    /// Their file is the model's with `.checkpoint` added, and must not be one of the `inputs`.
    pub(crate) fn beside<'a>(
        model: &Destination,
        every: Option<Duration>,
        earlier: Earlier,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<Self> {
        let file = Destination::new(&model.path().with_added_extension("checkpoint"), OUTPUT, inputs)?;
        let path = file.path();
        let mut found = None;
        if earlier != Earlier::Refuse {
            [path, model.path()].into_iter().for_each(Draft::sweep);
        }
        match earlier {
            Earlier::Refuse if path.exists() && every.is_some() => {
                let remedy = format!("Pass {RESUME} to go on with it, {RESTART} to give it up, or another {OUTPUT}.");
                return Err(Error::file(path, "holds a run that has not ended", remedy));
            }
            Earlier::Resume if path.exists() => found = Some(read(path)?),
            _ => {}
        }
        let state = State {
            is_own: found.is_some(),
            found,
            unsaved: None,
            is_written: false,
            last_attempt: Instant::now(),
            has_failed: false,
        };
        Ok(Self { file, model: model.clone(), every, earlier, state: Mutex::new(state) })
    }

    /// Their file.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Writes the run as it last noted itself. A failure leaves the earlier checkpoint whole.
    pub fn save(&self) -> Result<()> {
        let mut state = self.state();
        let Some((model, run)) = state.unsaved.as_ref().filter(|_| self.are_on()) else { return Ok(()) };
        if !self.may_replace(&state) && self.path().exists() {
            return Err(Error::file(
                self.path(),
                "another run has written it",
                format!("Give each run its own {OUTPUT}."),
            ));
        }
        self.file.replace_guarded_like(&model.to_bytes_with(Some(&records::to_bytes(run))), &self.model)?;
        state.unsaved = None;
        state.is_own = true;
        state.is_written = true;
        Ok(())
    }

    /// Whether the file holds this run as far as it has come.
    pub(crate) fn hold_the_run(&self) -> bool {
        self.are_on() && self.state().is_own
    }

    /// Whether the run has written any, beyond the one that it may have resumed.
    pub(crate) fn were_written(&self) -> bool {
        self.state().is_written
    }

    /// Forgets the run, once its model is safe.
    pub fn remove(&self) -> Result<()> {
        let mut state = self.state();
        let is_there = self.may_replace(&state) && self.path().exists();
        state.unsaved = None;
        state.is_own = false;
        if is_there { std::fs::remove_file(self.path()).map_err(Error::io("remove it", self.path())) } else { Ok(()) }
    }

    pub(super) fn are_on(&self) -> bool {
        self.every.is_some()
    }

    pub(super) fn is_due(&self) -> bool {
        self.every.is_some_and(|every| self.state().last_attempt.elapsed() >= every)
    }

    pub(super) fn hold(&self, model: Arc<Ensemble>, run: Run) {
        self.state().unsaved = Some((model, run));
    }

    /// A failure does not stop the run, since the model is smaller and the disk may have room by then.
    pub(super) fn save_on_time(&self, observer: &mut dyn Observer) {
        let saved = self.save();
        let mut state = self.state();
        state.last_attempt = Instant::now();
        if let (false, Err(error)) = (std::mem::replace(&mut state.has_failed, saved.is_err()), saved) {
            observer.notify(Event::Note(&format!("{}. Training goes on, and will try again.", error.problem())));
        }
    }

    /// What the data of the run that was found must be prepared with.
    pub(crate) fn resumed(&self) -> Option<Resumed> {
        let state = self.state();
        let (model, stored) = state.found.as_ref()?;
        let members = match stored {
            Stored::Current(run) => run.members,
            Stored::Format4(run) => run.identity.recipes.first()?.setup.members,
        };
        Some(Resumed { members, encoder: model.encoder.legacy.then(|| model.encoder.clone()) })
    }

    pub(super) fn take_found(&self, observer: &mut dyn Observer) -> Option<(Arc<Ensemble>, Stored)> {
        let found = self.state().found.take();
        if found.is_none() && self.earlier == Earlier::Resume {
            observer.notify(Event::Note(&format!("there is no {}, so this run starts afresh", self.path().display())));
        }
        found
    }

    /// The error for a file that is of another run.
    pub(super) fn refuse(&self, change: &str) -> Error {
        self.state().is_own = false;
        let remedy = format!("Resume it as it was, or pass {RESTART} in place of {RESUME} to give it up.");
        Error::file(self.path(), format!("cannot be resumed: {change}"), remedy)
    }

    fn may_replace(&self, state: &State) -> bool {
        state.is_own || self.earlier == Earlier::Replace
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

impl std::fmt::Debug for Checkpoints {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Checkpoints").field(&self.path()).finish()
    }
}

fn parse(bytes: &[u8]) -> std::result::Result<Stored, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    match records::from_bytes::<Versioned>(bytes)?.version {
        None => records::from_bytes(bytes).map(Stored::Format4),
        Some(_) => records::from_bytes(bytes).map(Stored::Current),
    }
}

fn read(path: &Path) -> Result<(Arc<Ensemble>, Stored)> {
    let loaded = file::open(path).and_then(|file| Ensemble::load_with(path, file, parse));
    let (model, checkpoint) = loaded.map_err(|error| match error {
        Error::File { problem, .. } => {
            Error::file(path, problem, format!("Pass {RESTART} in place of {RESUME} to give it up."))
        }
        other => other,
    })?;
    let finished = || Error::file(path, "is a finished model, not a checkpoint", format!("{FROM} fine-tunes a model."));
    Ok((Arc::new(model), checkpoint.ok_or_else(finished)?))
}

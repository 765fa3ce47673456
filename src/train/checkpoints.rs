//! The file that a run is kept in while it lasts. `docs/model-file.md` describes it.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::identity::{Fingerprint, Identity};
use super::journal::Record;
use crate::encode::Encoder;
use crate::files::{Destination, Draft};
use crate::locks::locked;
use crate::model::{Model, file};
use crate::{Error, Event, Observer, Result};

/// What to do with a checkpoint that is already there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Earlier {
    Refuse,
    Resume,
    Replace,
}

/// What the file holds besides the best model so far.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub identity: Arc<Identity>,
    pub fingerprint: Arc<Fingerprint>,
    pub record: Record,
}

/// The checkpoints of one run. The run writes them on a timer, and any thread may [`Self::save`] the latest.
pub struct Checkpoints {
    file: Destination,
    model: Destination,
    every: Option<Duration>,
    earlier: Earlier,
    legacy_encoder: Option<Encoder>,
    shelf: Mutex<Shelf>,
}

struct Shelf {
    /// What the file held, until the run takes it up.
    found: Option<(Arc<Model>, Checkpoint)>,
    unsaved: Option<(Arc<Model>, Checkpoint)>,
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
    pub fn new<'a>(
        model: &Destination,
        every: Option<Duration>,
        earlier: Earlier,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<Self> {
        let file = Destination::new(&model.path().with_added_extension("checkpoint"), "--output", inputs)?;
        let (path, mut found) = (file.path(), None);
        if earlier != Earlier::Refuse {
            [path, model.path()].into_iter().for_each(Draft::sweep);
        }
        match earlier {
            Earlier::Refuse if path.exists() && every.is_some() => {
                let remedy = "Pass --resume to go on with it, --restart to give it up, or another --output.";
                return Err(Error::file(path, "holds a run that has not ended", remedy));
            }
            Earlier::Resume if path.exists() => found = Some(read(path)?),
            _ => {}
        }
        let legacy_encoder = found.as_ref().map(|(model, _)| &model.encoder).filter(|own| own.legacy).cloned();
        let shelf = Shelf {
            is_own: found.is_some(),
            found,
            unsaved: None,
            is_written: false,
            last_attempt: Instant::now(),
            has_failed: false,
        };
        Ok(Self { file, model: model.clone(), every, earlier, legacy_encoder, shelf: Mutex::new(shelf) })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Writes the run as it last noted itself. A failure leaves the earlier checkpoint whole.
    pub fn save(&self) -> Result<()> {
        let mut shelf = self.shelf();
        let Some((model, checkpoint)) = shelf.unsaved.as_ref().filter(|_| self.are_on()) else { return Ok(()) };
        if !self.may_replace(&shelf) && self.path().exists() {
            return Err(Error::file(self.path(), "another run has written it", "Give each run its own --output."));
        }
        let run = rmp_serde::to_vec_named(checkpoint).expect("writing to memory does not fail");
        self.file.replace_guarded_like(&model.to_bytes_with(Some(&run)), &self.model)?;
        (shelf.unsaved, shelf.is_own, shelf.is_written) = (None, true, true);
        Ok(())
    }

    /// Whether the file holds this run as far as it has come.
    pub fn hold_the_run(&self) -> bool {
        self.are_on() && self.shelf().is_own
    }

    /// Whether the run has written any, beyond the one that it may have resumed.
    pub fn were_written(&self) -> bool {
        self.shelf().is_written
    }

    /// Forgets the run, once its model is safe.
    pub fn remove(&self) -> Result<()> {
        let mut shelf = self.shelf();
        let is_there = self.may_replace(&shelf) && self.path().exists();
        (shelf.unsaved, shelf.is_own) = (None, false);
        if is_there { std::fs::remove_file(self.path()).map_err(Error::io("remove it", self.path())) } else { Ok(()) }
    }

    pub(super) fn are_on(&self) -> bool {
        self.every.is_some()
    }

    pub(super) fn is_due(&self) -> bool {
        self.every.is_some_and(|every| self.shelf().last_attempt.elapsed() >= every)
    }

    pub(super) fn hold(&self, model: Arc<Model>, checkpoint: Checkpoint) {
        self.shelf().unsaved = Some((model, checkpoint));
    }

    /// A failure does not stop the run, since the model is smaller and the disk may have room by then.
    pub(super) fn save_on_time(&self, observer: &mut dyn Observer) {
        let (saved, mut shelf) = (self.save(), self.shelf());
        shelf.last_attempt = Instant::now();
        if let (false, Err(error)) = (std::mem::replace(&mut shelf.has_failed, saved.is_err()), saved) {
            observer.notify(Event::Note(&format!("{}. Training goes on, and will try again.", error.problem())));
        }
    }

    /// The encoder of a run of format 4 that is resumed. One that is fitted now would differ.
    pub(super) fn legacy_encoder(&self) -> Option<&Encoder> {
        self.legacy_encoder.as_ref()
    }

    pub(super) fn take_found(&self, observer: &mut dyn Observer) -> Option<(Arc<Model>, Checkpoint)> {
        let found = self.shelf().found.take();
        if found.is_none() && self.earlier == Earlier::Resume {
            observer.notify(Event::Note(&format!("there is no {}, so this run starts afresh", self.path().display())));
        }
        found
    }

    /// The error for a file that is of another run.
    pub(super) fn refuse(&self, change: &str) -> Error {
        self.shelf().is_own = false;
        let remedy = "Resume it as it was, or pass --restart in place of --resume to give it up.";
        Error::file(self.path(), format!("cannot be resumed: {change}"), remedy)
    }

    fn may_replace(&self, shelf: &Shelf) -> bool {
        shelf.is_own || self.earlier == Earlier::Replace
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        locked(&self.shelf)
    }
}

impl std::fmt::Debug for Checkpoints {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Checkpoints").field(&self.path()).finish()
    }
}

/// The state of a run, as a model's file holds it.
pub(super) fn parse<T: serde::de::DeserializeOwned>(run: &[u8]) -> std::result::Result<T, String> {
    rmp_serde::from_slice(run).map_err(|cause| cause.to_string())
}

fn read(path: &Path) -> Result<(Arc<Model>, Checkpoint)> {
    let loaded = file::open(path).and_then(|file| Model::load_with((path, file), parse));
    let (model, checkpoint) = loaded.map_err(|error| match error {
        Error::File { problem, .. } => Error::file(path, problem, "Pass --restart in place of --resume to give it up."),
        other => other,
    })?;
    let finished = || Error::file(path, "is a finished model, not a checkpoint", "--from trains a model further.");
    Ok((Arc::new(model), checkpoint.ok_or_else(finished)?))
}

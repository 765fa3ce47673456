//! How a long job reports progress and learns that it should stop. The library itself never prints.

use crate::wording::count;
use crate::{Error, Result};

const MOST_NOTES: usize = 40;

/// Something that a job has to tell.
#[derive(Debug)]
pub enum Event<'a> {
    /// A fact that the user should know, though the job goes on.
    Note(&'a str),
    /// `received` bytes of a file have arrived, of about `total`.
    Download { file: &'a str, received: u64, total: u64 },
    /// About this share of the training is finished. `loss` is the mean over the steps since the last such event.
    Training { share: f64, loss: f64 },
    /// About this share of a search is finished. Rounds count from 1.
    Searching { share: f64, round: usize },
    /// `done` of the `total` cases of a check are finished.
    Cases { done: u64, total: u64 },
    /// About this share of an experiment's runs is finished.
    Runs { share: f64 },
}

/// Watches a job. `()` is the observer that ignores everything.
pub trait Observer {
    /// Called on the job's own thread.
    fn notify(&mut self, _event: Event<'_>) {}

    /// Asked several times a second. On `true` the job ends with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

impl dyn Observer + '_ {
    /// Tells the first few of some notes, of which a wide table may have thousands.
    pub(crate) fn tell(&mut self, notes: impl IntoIterator<Item = String>) {
        let mut notes = notes.into_iter();
        notes.by_ref().take(MOST_NOTES).for_each(|note| self.notify(Event::Note(&note)));
        if let more @ 1.. = notes.count() {
            self.notify(Event::Note(&format!("and {} of these kinds.", count(more, "more note"))));
        }
    }

    pub(crate) fn proceed(&self) -> Result<()> {
        if self.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

//! How a long job reports progress and learns that it should stop. The library itself never prints.

use crate::wording::count;
use crate::{Error, Result};

const MOST_NOTES: usize = 40;

/// Something that a job has to tell.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A fact that the user should know, though the job goes on.
    Note(&'a str),
    /// Why `auto` has chosen its device.
    Device(&'a str),
    /// A part of a built-in data set has arrived.
    Download {
        /// Its file's name.
        file: &'a str,
        /// The bytes so far.
        received: u64,
        /// About how many there are.
        total: u64,
    },
    /// What is about to be trained, and where.
    Start(&'a str),
    /// Training turns to the recipe of this name.
    Recipe(&'a str),
    /// Training has taken some more steps.
    Training {
        /// About how much is finished, from 0 to 1.
        share: f64,
        /// The mean over those steps.
        loss: f64,
    },
    /// A search has.
    Searching {
        /// About how much is finished, from 0 to 1.
        share: f64,
        /// They count from 1.
        round: usize,
    },
    /// `done` of the `total` cases of a check are finished.
    #[doc(hidden)]
    Cases { done: u64, total: u64 },
    /// About this share of an experiment's runs is finished.
    #[doc(hidden)]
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

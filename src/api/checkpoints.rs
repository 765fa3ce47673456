//! Runs that can be resumed.

use std::path::Path;
use std::time::Duration;

use crate::files::Destination;
use crate::option::OUTPUT;
use crate::train::{self, Checkpoints, Earlier, Limit};
use crate::{Data, Observer, Options, Result, Trained, Tuned};

impl Checkpoints {
    /// Those of a run on `data` whose `model` will be saved there. Their file has `.checkpoint` added to its name.
    ///
    /// After an error, [`Self::save`] writes the run as far as it came. Once the model is saved, [`Self::remove`] them.
    pub fn new(model: impl AsRef<Path>, data: &Data<'_>, every: Duration, earlier: Earlier) -> Result<Self> {
        Self::beside(&Destination::new(model.as_ref(), OUTPUT, data.files())?, Some(every), earlier, data.files())
    }

    /// As [`crate::train`], where the run is kept in these.
    pub fn train(&self, data: &Data<'_>, options: &Options, observer: &mut dyn Observer) -> Result<Trained> {
        Ok(Trained::new(train::train(data.set(), options, Some(self), observer)?, options))
    }

    /// As [`crate::tune`], where the search is kept in these.
    pub fn tune(&self, data: &Data<'_>, options: &Options, limit: Limit, observer: &mut dyn Observer) -> Result<Tuned> {
        Tuned::search(data, options, limit, Some(self), observer)
    }
}

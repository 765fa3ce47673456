//! Runs one job of a search, on the machine that drew it or on another.

use serde::{Deserialize, Serialize};

use super::halving::{Job, JobResult};
use crate::error::require;
use crate::train::checkpoint::Checkpointer;
use crate::train::config::{Options, Settings};
use crate::train::data::Prepared;
use crate::train::fit::{Fitted, Outcome, Supervisor, Variants};
use crate::{Error, Event, Observer, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Bytes for another machine. They start with this version, since another might draw or train differently.
pub fn pack(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = format!("{VERSION}\n").into_bytes();
    rmp_serde::encode::write_named(&mut bytes, value).expect("memory takes any value");
    bytes
}

pub fn unpack<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let rest = bytes.strip_prefix(format!("{VERSION}\n").as_bytes());
    require!(rest.is_some(), "this machine has perc {VERSION}, and all in a search need the same version");
    rmp_serde::from_slice(rest.unwrap_or_default())
        .map_err(|cause| Error::Settings(format!("not a part of a search: {cause}")))
}

/// Runs a packed job on the packed `rows` of its search, on the device of `options`. Returns its result, packed.
pub fn work(rows: &[u8], job: &[u8], options: &Options, observer: &mut dyn Observer) -> Result<Vec<u8>> {
    let (job, variants): (Job, Variants) = unpack(job)?;
    let data: Prepared = unpack(rows)?;
    let mut supervisor = Supervisor::new(options.devices()?, options);
    supervisor.choose(variants.settings.iter().map(Settings::work).sum(), observer)?;
    let event = |share, loss| Event::Training { share, loss };
    let fitted = supervisor.fit(&data, &variants, &mut Checkpointer::default(), &event, observer)?;
    Ok(pack(&result(&job, &fitted)))
}

pub fn result(job: &Job, fitted: &[Result<Fitted>]) -> JobResult {
    JobResult { round: job.round, trials: job.trials.iter().copied().zip(fitted.iter().map(Outcome::of)).collect() }
}

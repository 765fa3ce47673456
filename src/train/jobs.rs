//! Runs one job of a search, on the machine that drew it or on another.

use serde::{Deserialize, Serialize};

use super::menu::{self, Entry};
use super::prepared::Prepared;
use super::progress::Lineup;
use super::search::{Job, JobResult};
use super::steward::{Steward, Teller};
use super::{Options, Outcome, Recipe, Settings};
use crate::encode::Bins;
use crate::error::require;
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

/// Runs a job on the packed `rows` of its search, whose options these are but for the device.
pub fn work(rows: &[u8], options: &Options, job: &Job, observer: &mut dyn Observer) -> Result<JobResult> {
    let (data, mut steward): (Prepared, _) = (unpack(rows)?, Steward::new(options.devices()?, options));
    let lineup = lineup(&data, options, job, Entry::new(&data, options, &job.recipe)?.bins)?;
    steward.choose(lineup.variants.iter().map(Settings::work).sum(), options, observer)?;
    run((&data, &lineup), &mut steward, job, observer, &|share, loss| Event::Training { share, loss })
}

pub fn lineup(data: &Prepared, options: &Options, job: &Job, bins: Bins) -> Result<Lineup> {
    let variant = |&(_, tuning): &(usize, _)| {
        let settings = menu::settings(data, options, &Recipe { tuning, ..job.recipe.clone() }, &bins)?;
        Ok(Settings { steps: job.steps, members: job.folds, ..settings })
    };
    Ok(Lineup { variants: job.trials.iter().map(variant).collect::<Result<_>>()?, bins })
}

pub fn run(
    task: (&Prepared, &Lineup),
    steward: &mut Steward,
    job: &Job,
    observer: &mut dyn Observer,
    tell: Teller<'_>,
) -> Result<JobResult> {
    let outcomes = match steward.try_start(task.0, task.1, observer)? {
        Ok(population) => steward.train(task, population, observer, tell)?.iter().map(Outcome::of).collect(),
        Err(error) => vec![Outcome::of(&Err(error)); job.trials.len()],
    };
    Ok(JobResult { round: job.round, trials: job.trials.iter().map(|trial| trial.0).zip(outcomes).collect() })
}

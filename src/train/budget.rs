//! How much training the defaults ask for.
//!
//! Seconds here are estimates for two cores, from shapes alone. So a command makes the same choices on any machine.

use super::{Options, Outcome, Problem, Settings, Shape};
use crate::Result;
use crate::engine::Device;
use crate::network::{MAX_PARAMETERS, MAX_WIDTH};

/// For all recipes together. Two older cores take twice the estimates.
pub const TOTAL_SECONDS: f64 = 22.0;
/// For one that others follow.
pub const RECIPE_SECONDS: f64 = 7.0;
/// Pictures have one recipe, and an ensemble of it only where that takes no longer than this.
const PICTURES_SECONDS: f64 = 1.5;
/// The linear model may take this share of the networks' time, and at least so long: as a candidate, and as a baseline.
const LINEAR_SHARE: f64 = 0.1;
const LINEAR_SECONDS: [f64; 2] = [1.5, 0.25];
const MEMBERS: usize = 8;
/// A recipe is cut short to fit, but is not worth comparing with fewer epochs.
const FEWEST_EPOCHS: u64 = 10;
/// How many times as long a winner is trained again, if it was still improving.
const LONGER: u64 = 20;
/// A lone small network keeps two cores less busy than an ensemble does, and takes this many times its share.
const ALONE: f64 = 1.5;
/// The most inputs that a recipe's bins may add: to a row, and over all rows.
const RAMPS: usize = 4096;
const BINNED_VALUES: usize = 1 << 28;

pub fn seconds(settings: &Settings) -> f64 {
    Device::Cpu.estimate_seconds(settings.work()) * if settings.members == 1 { ALONE } else { 1.0 }
}

/// As many of the `wanted` bins as a default may ask for.
pub fn bins(wanted: usize, problem: Problem) -> usize {
    let room = RAMPS.min(BINNED_VALUES / problem.rows.max(1));
    (2..=wanted).rev().find(|&bins| most_ramps(bins, problem) <= room).unwrap_or(0)
}

fn most_ramps(bins: usize, problem: Problem) -> usize {
    if let Shape::Table { numbers } = problem.shape { numbers * (bins + bins.div_ceil(2)) } else { 0 }
}

/// The size of the ensemble. The problem's inputs are without bins.
pub fn members(options: &Options, problem: Problem) -> Result<usize> {
    let ramps = most_ramps(Settings::new(options, problem)?.bins, problem);
    let one = Settings::new(options, Problem { inputs: MAX_WIDTH.min(problem.inputs + ramps), ..problem })?;
    let most = MEMBERS.min(MAX_PARAMETERS / one.network.parameters());
    Ok(match options.fixed_members() {
        Some(members) => members,
        None if options.is_one_network() => 1,
        None if problem.shape.is_table() => {
            let steps = if is_open(options) { fewest_steps(&one) } else { one.steps };
            ((MEMBERS as f64 * RECIPE_SECONDS / seconds(&Settings { steps, members: MEMBERS, ..one })) as usize)
                .clamp(1, most)
        }
        None if seconds(&Settings { members: MEMBERS, ..one }) <= PICTURES_SECONDS => most,
        None => 1,
    })
}

/// Shortens a run whose length the user left open. Returns whether it then fits into the seconds that are `left`.
pub fn shorten(settings: &mut Settings, options: &Options, left: f64) -> bool {
    let (fewest, epoch) = (fewest_steps(settings), settings.epoch_steps());
    if is_open(options) {
        let epochs = left / seconds(&Settings { steps: epoch, ..settings.clone() });
        settings.steps = settings.steps.min((epochs as u64).max(1) * epoch);
    }
    settings.steps >= fewest && seconds(settings) <= left
}

/// A longer run of a winner, where it would gain from one and the seconds that are `left` have room.
pub fn longer(settings: &Settings, outcome: &Outcome, options: &Options, left: f64) -> Option<Settings> {
    let mut longer = Settings { steps: LONGER.saturating_mul(settings.steps), ..settings.clone() };
    shorten(&mut longer, options, left);
    let is_wanted = matches!(outcome, Outcome::Scored { is_improving: true, .. }) && is_open(options);
    (is_wanted && longer.steps >= 2 * settings.steps).then_some(longer)
}

/// The time for a linear model, beside networks that take so many `seconds`.
pub fn linear_seconds(seconds: f64, is_candidate: bool) -> f64 {
    if seconds == 0.0 {
        TOTAL_SECONDS
    } else {
        (LINEAR_SHARE * seconds).max(LINEAR_SECONDS[usize::from(!is_candidate)])
    }
}

pub fn is_open(options: &Options) -> bool {
    options.epochs.or(options.steps).is_none()
}

fn fewest_steps(settings: &Settings) -> u64 {
    settings.steps.min(FEWEST_EPOCHS * settings.epoch_steps())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encode::Task;

    #[test]
    fn the_default_ensemble_is_never_past_the_limit() {
        let options = Options { hidden: Some(vec![7000; 2]), steps: Some(1), ..Options::default() };
        let problem = Problem { task: Task::Regression, shape: Shape::Pictures(None), inputs: 64, outputs: 1, rows: 8 };
        assert_eq!(members(&options, problem).unwrap(), 5);
    }

    #[test]
    fn a_larger_table_gets_fewer_bins_and_members() {
        let cases = [(1000, 10, (8, 8)), (100, 50_000, (0, 8)), (100_000, 300, (5, 1)), (10_000_000, 50, (0, 1))];
        for (rows, numbers, want) in cases {
            let problem =
                Problem { task: Task::Regression, shape: Shape::Table { numbers }, inputs: numbers, outputs: 1, rows };
            assert_eq!((bins(8, problem), members(&Options::default(), problem).unwrap()), want, "{problem:?}");
        }
    }
}

//! How much training the defaults ask for.
//!
//! It counts in multiply-adds, from shapes alone. So a command trains the same model on any machine and any kernel.

use super::{Options, Problem, Settings};
use crate::Result;
use crate::network::{MAX_PARAMETERS, Method};

/// For all recipes together: 20 to 45 s on two cores.
pub const TOTAL: f64 = 4.4e12;
/// For one that others follow.
pub const RECIPE: f64 = 1.4e12;
/// For the runs of Muon's recipe, as long as the first costs no more than one part in so many.
const RUNS: f64 = 4e11;
const RUNS_PARTS: f64 = 20.0;
/// Images have one recipe, and an ensemble of it only where that costs no more than this.
const IMAGES: f64 = 3e11;
/// The linear model may cost this share of the networks, and at least so much: as a candidate, and as a baseline.
const LINEAR_SHARE: f64 = 0.5;
pub const LINEAR_CANDIDATE: f64 = 2e10;
pub const LINEAR_BASELINE: f64 = 5e10;
/// What a step, and each member's part in it, count for besides their arithmetic.
const STEP: f64 = 70_000.0;
const MEMBER_STEP: f64 = 30_000.0;
/// Loading and updating the weights counts for this many rows.
const UPDATE_ROWS: usize = 8;
/// What the update of a table's parameter counts for.
const TABLE_PARAMETER: f64 = 32.0;
/// A lone small network keeps the cores less busy than an ensemble does, and counts for this many times its share.
const ALONE: f64 = 1.5;
/// The usual size of an ensemble, and that of a search's winner on a table.
pub const MEMBERS: usize = 8;
pub const SEARCH_MEMBERS: usize = 16;
/// What a second is taken to be worth under a limit of time, until a run has been timed.
pub const SECOND: f64 = 6e10;
/// There the first run takes at most this share, and an ensemble grows up to so many members if they take far less.
const FIRST_SHARE: f64 = 0.1;
const TIMED_MEMBERS: usize = 32;
/// A recipe is cut short to fit, but is not worth comparing with fewer epochs.
const FEWEST_EPOCHS: u64 = 10;
/// How many times as long a winner is trained again, if it was still improving.
const LONGER: u64 = 20;

pub fn cost(Settings { setup, steps, .. }: &Settings) -> f64 {
    let rows = setup.network.training_products() as f64 * (setup.batch + UPDATE_ROWS) as f64;
    let member_step =
        MEMBER_STEP + rows + setup.muon_products() + TABLE_PARAMETER * setup.network.embedding().parameters as f64;
    *steps as f64 * (STEP + setup.members as f64 * member_step) * if setup.members == 1 { ALONE } else { 1.0 }
}

/// The size of the ensemble, where a table should have so many `wanted`. The problem's inputs are without bins.
pub fn members(options: &Options, problem: Problem, wanted: usize) -> Result<usize> {
    let full = Settings::new(options, problem.with_bins(Settings::new(options, problem)?.bins))?.with_members(MEMBERS);
    let is_muon = full.setup.optimizer.method == Method::Muon && problem.shape.is_table();
    let most = if is_muon { wanted } else { MEMBERS }.min(MAX_PARAMETERS / full.setup.network.parameters());
    Ok(match options.fixed_members() {
        Some(members) => members,
        None if options.is_one_network() => 1,
        None if problem.shape.is_table() => {
            let steps = if options.has_length() { full.steps } else { fewest_steps(&full) };
            let fitting = |allowed: f64| (MEMBERS as f64 * allowed / cost(&full.with_steps(steps))) as usize;
            match timed(options) {
                Some(allowed) if fitting(allowed) > most => {
                    fitting(FIRST_SHARE * allowed).clamp(most, TIMED_MEMBERS * most / MEMBERS)
                }
                allowed => fitting(allowed.unwrap_or(RECIPE)).clamp(1, most),
            }
        }
        None if cost(&full) <= timed(options).unwrap_or(IMAGES) => most,
        None => 1,
    })
}

/// What the first run may cost under a limit of time.
pub fn timed(options: &Options) -> Option<f64> {
    options.time.map(|time| FIRST_SHARE * SECOND * time.as_secs_f64())
}

/// Shortens a run whose length the user left open. Returns whether it then fits into what is `left`.
pub fn shorten(settings: &mut Settings, options: &Options, left: f64) -> bool {
    let fewest = fewest_steps(settings);
    if !options.has_length() {
        let epochs = left / cost(&settings.with_steps(settings.epoch_steps()));
        settings.steps = settings.steps.min((epochs as u64).max(1) * settings.epoch_steps());
    }
    settings.steps >= fewest && cost(settings) <= left
}

/// A longer run of a winner that was still improving, if what is `left` has room for one.
pub fn longer(settings: &Settings, options: &Options, left: f64) -> Option<Settings> {
    let mut longer = settings.with_steps(LONGER.saturating_mul(settings.steps));
    shorten(&mut longer, options, left);
    (!options.has_length() && longer.steps >= 2 * settings.steps).then_some(longer)
}

/// For all the runs of Muon's recipe, where the first costs so much. It grows with the table, but more slowly.
pub fn of_runs(first: f64) -> f64 {
    RUNS * (first / RUNS * RUNS_PARTS).max(1.0).powf(0.6)
}

/// For a linear model that gets at least `least`, beside `networks` that cost so much.
pub fn linear(networks: f64, least: f64) -> f64 {
    if networks == 0.0 { TOTAL } else { (LINEAR_SHARE * networks).max(least) }
}

fn fewest_steps(settings: &Settings) -> u64 {
    settings.steps.min(FEWEST_EPOCHS * settings.epoch_steps())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encode::Task;
    use crate::train::Shape;

    #[test]
    fn the_default_ensemble_is_never_past_the_limit() {
        let options = Options { hidden: Some(vec![7000; 2]), steps: Some(1), ..Options::default() };
        let problem = Problem { task: Task::Regression, shape: Shape::Images(None), inputs: 64, outputs: 1, rows: 8 };
        assert_eq!(members(&options, problem, MEMBERS).unwrap(), 5);
    }

    #[test]
    fn a_larger_table_gets_fewer_members() {
        for (rows, numbers, want) in [(1000, 10, 8), (100_000, 300, 8), (2_000_000, 20, 3), (10_000_000, 50, 1)] {
            let problem =
                Problem { task: Task::Regression, shape: Shape::Table { numbers }, inputs: numbers, outputs: 1, rows };
            assert_eq!(members(&Options::default(), problem, MEMBERS).unwrap(), want, "{problem:?}");
        }
    }
}

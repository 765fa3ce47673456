//! The settings that the latest rows chose, for a run on all rows.

use super::candidates::Candidate;
use crate::Result;
use crate::model::headline_of_guess;
use crate::network::StepRule;
use crate::train::config::{Options, Settings};
use crate::train::data::Prepared;
use crate::train::fit::{Fitted, Outcome};

/// The share of a run's progress at which it starts.
pub const START: f64 = 0.7;
/// A score this far below the best constant's shows that the latest rows are unlike the earlier ones.
const SHIFT: f64 = 0.05;
/// Losses within this factor are then all but the same shift, and rank nothing.
const ALIKE: f64 = 1.25;

/// Whether every recipe missed the latest rows alike. Neither the winner nor its best epoch then means anything.
pub fn is_undecided(data: &Prepared, first: &Outcome, winner: &Outcome) -> bool {
    let guess = headline_of_guess(&data.encoder.outputs, &data.answers.of_rows(&data.folds[0]));
    let is_shifted = matches!(winner, Outcome::Scored { score: Some(score), .. } if *score < guess - SHIFT);
    is_shifted && first.loss() <= ALIKE * winner.loss()
}

/// A candidate for all the rows of `data`. It runs about as far as its `fitted` model had when it was best, or else in full.
pub fn candidate(
    data: &Prepared,
    options: &Options,
    candidate: &Candidate,
    fitted: Option<&Fitted>,
) -> Result<Candidate> {
    let own = &candidate.settings;
    let rows = data.trained_rows.len();
    let share = fitted.map_or(1.0, |fitted| fitted.history.kept_step as f64 / own.steps as f64);
    // A rate that now falls sooner needs more steps to add up to as much.
    let share =
        if matches!(own.schedule.rule, StepRule::Linear | StepRule::Cosine) { share * (2.0 - share) } else { share };
    let bins = if candidate.is_solved { candidate.bins.clone() } else { data.bins(own.bins) };
    let mut settings = Settings { training_rows: rows, early_stopping: false, ..own.clone() };
    if !own.continued {
        settings.setup.network = data.network(&bins, &own.setup.network)?;
    }
    if own.setup.batch == own.training_rows {
        settings.setup.batch = rows;
    }
    if !candidate.is_solved {
        let steps = if options.steps.is_some() || options.time.is_some() {
            own.steps as f64
        } else {
            own.epoch_of(own.steps) * settings.epoch_steps() as f64
        };
        settings.steps = ((share * steps).round() as u64).max(1);
    }
    Ok(Candidate { settings, bins, ..candidate.clone() })
}

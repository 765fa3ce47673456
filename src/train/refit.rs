//! The settings that the latest rows chose, for a run on all rows.

use super::menu::{self, Entry};
use super::population::Fitted;
use super::prepared::Prepared;
use super::{Options, Outcome, Settings};
use crate::Result;
use crate::model::headline_of_guess;
use crate::network::{Layer, Network, StepRule};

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

/// An `entry` for all the rows of `data`. It runs about as far as its `fitted` model had when it was best, or else in full.
pub fn entry(data: &Prepared, options: &Options, entry: &Entry, fitted: Option<&Fitted>) -> Result<Entry> {
    let (own, rows) = (&entry.settings, data.trained_rows.len());
    let share = fitted.map_or(1.0, |fitted| fitted.history.kept_step as f64 / own.steps as f64);
    // A rate that now falls sooner needs more steps to add up to as much.
    let share =
        if matches!(own.schedule.rule, StepRule::Linear | StepRule::Cosine) { share * (2.0 - share) } else { share };
    let bins = menu::bins(data, options, own.bins);
    let layers: Vec<Layer> = own.network.layers().iter().map(Layer::from).collect();
    let mut settings = Settings {
        network: Network::new(data.encoder.width() + bins.width(), &layers)?,
        batch: if own.batch == own.training_rows { rows } else { own.batch },
        training_rows: rows,
        early_stopping: false,
        ..own.clone()
    };
    if !entry.is_solved {
        let steps = if options.steps.is_some() {
            own.steps as f64
        } else {
            own.epoch_of(own.steps) * settings.epoch_steps() as f64
        };
        settings.steps = ((share * steps).round() as u64).max(1);
    }
    Ok(Entry { settings, bins, ..entry.clone() })
}

//! The leaderboard of a search.

use super::layout::{paragraph, table};
use super::scores;
use crate::model::Metrics;
use crate::network::Architecture;
use crate::train::{LeaderboardEntry, Outcome, SearchResult};
use crate::wording::{count, thousands};

const MOST_ROWS: usize = 10;
/// The columns from this one on hold numbers.
pub(super) const FIRST_NUMBER: usize = 2;

/// `metrics` are the winner's, and show what kind of score there is.
pub fn leaderboard(tuned: &SearchResult, metrics: &Metrics) -> String {
    table(&rows(tuned, metrics, MOST_ROWS), FIRST_NUMBER) + &paragraph(&remark(tuned, MOST_ROWS))
}

pub(super) fn remark(tuned: &SearchResult, most: usize) -> String {
    let shown = most.min(tuned.leaderboard.len());
    let trials = count(tuned.leaderboard.len(), "trial");
    let linear = tuned
        .linear
        .as_ref()
        .map(|linear| format!("\nThe solved linear model beat them all with loss {}.", scores::loss(linear.loss())));
    format!(
        "The best {shown} of {trials}. Later rounds are longer and have more folds, so losses compare within a round.{}",
        linear.unwrap_or_default()
    )
}

pub(super) fn rows(tuned: &SearchResult, metrics: &Metrics, most: usize) -> Vec<Vec<String>> {
    let is_augmented = tuned.leaderboard.iter().any(|entry| entry.settings.setup.augmentation.is_some());
    let header = [
        "trial",
        "hidden",
        if is_augmented { "turn" } else { "bins" },
        "rate",
        "decay",
        "dropout",
        "steps",
        "round",
        "loss",
        scores::headline_name(metrics),
    ];
    let row = |LeaderboardEntry { trial, round, outcome, settings }: &LeaderboardEntry| {
        let inputs = match settings.setup.augmentation {
            Some(augmentation) => augmentation.turn.to_string(),
            None => settings.bins.to_string(),
        };
        let mut cells = vec![trial.to_string(), hidden_layers(&settings.setup.network), inputs];
        cells.extend([settings.schedule.rate, settings.decay, settings.dropout].map(|value| value.to_string()));
        cells.extend([thousands(settings.steps as usize), round.to_string()]);
        cells.extend(match outcome {
            Outcome::Scored { loss, score, .. } => {
                [scores::loss(*loss), scores::headline(metrics, score.unwrap_or(f64::NAN))]
            }
            Outcome::Dropped { .. } => ["failed".into(), String::new()],
        });
        cells
    };
    std::iter::once(header.map(String::from).into()).chain(tuned.leaderboard.iter().take(most).map(row)).collect()
}

/// Such as `3x64 gelu` or `256,128 relu`.
fn hidden_layers(network: &Architecture) -> String {
    let hidden = network.layers().iter().filter(|layer| layer.hidden);
    let widths: Vec<String> = hidden.map(|layer| layer.outputs.to_string()).collect();
    let activation = network.layers()[0].activation;
    match &widths[..] {
        [] => "none".into(),
        [first, _, ..] if widths.iter().all(|width| width == first) => format!("{}x{first} {activation}", widths.len()),
        _ => format!("{} {activation}", widths.join(",")),
    }
}

//! The leaderboard of a search.

use super::layout::{paragraph, table};
use super::scores;
use crate::model::Metrics;
use crate::train::{LeaderboardEntry, Outcome, SearchResult};
use crate::wording::{count, thousands};

const MOST_ROWS: usize = 10;
/// The columns from this one on hold numbers.
pub(super) const FIRST_NUMBER: usize = 3;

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
    let header = [
        "trial",
        "hidden",
        "inputs",
        "rate",
        "decay",
        "dropout",
        "steps",
        "round",
        "loss",
        scores::headline_name(metrics),
    ];
    let row = |LeaderboardEntry { trial, round, outcome, settings }: &LeaderboardEntry| {
        let layers = settings.setup.network.layers();
        let widths = layers.iter().filter(|layer| layer.hidden).map(|layer| layer.outputs.to_string());
        let hidden = widths
            .reduce(|list, width| format!("{list},{width}"))
            .map(|widths| format!("{widths} {}", layers[0].activation));
        let inputs = match settings.setup.augmentation {
            Some(augmentation) => format!("augmented, to {} degrees", augmentation.turn),
            None if settings.bins > 0 => count(settings.bins, "bin"),
            None => "as they are".into(),
        };
        let mut cells = vec![trial.to_string(), hidden.unwrap_or("none".into()), inputs];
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

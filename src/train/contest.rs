//! What has come of a run's recipes so far, and which is next.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::menu::{Entry, Menu};
use super::population::Fitted;
use super::{Options, Outcome, budget};
use crate::Result;

/// Checkpoints store it, so a change here needs a migration.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Contest {
    /// One for each of the first so many [`Self::entrants`].
    pub outcomes: Vec<Outcome>,
    pub winner: Option<Arc<Fitted>>,
    pub linear: Option<Arc<Fitted>>,
    /// Whether the winner is known.
    pub is_decided: bool,
    /// Whether its settings have begun to train on all rows.
    #[serde(default)]
    pub is_refitting: bool,
}

impl Contest {
    /// The menu's entries, and once they are compared, a longer run of the best if it earns one.
    pub fn entrants(&self, menu: &Menu, options: &Options) -> Vec<Entry> {
        let compared = self.outcomes.get(..menu.entries.len()).filter(|outcomes| outcomes.len() > 1);
        let longer = compared.map(best).and_then(|best| {
            let entry @ Entry { name, settings, .. } = &menu.entries[best];
            let settings = budget::longer(settings, &self.outcomes[best], options, menu.seconds_left)?;
            Some(Entry { name: format!("{name}, longer"), settings, ..entry.clone() })
        });
        menu.entries.iter().cloned().chain(longer).collect()
    }

    /// The number of the entrant that `winner` is of.
    pub fn leader(&self) -> usize {
        best(&self.outcomes)
    }

    /// Takes the next entrant's result. It is an error if the first has none.
    pub fn take(&mut self, fitted: Result<Fitted>, is_baseline: bool) -> Result<()> {
        self.outcomes.push(Outcome::of(&fitted));
        let fitted = fitted.map(Arc::new);
        if is_baseline {
            self.linear = fitted.as_ref().ok().cloned();
        }
        if self.leader() + 1 == self.outcomes.len() {
            self.winner = Some(fitted?);
        }
        Ok(())
    }
}

/// The first of least loss.
fn best(outcomes: &[Outcome]) -> usize {
    (0..outcomes.len()).min_by(|&one, &other| outcomes[one].loss().total_cmp(&outcomes[other].loss())).unwrap_or(0)
}

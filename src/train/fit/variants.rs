//! What one population trains.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::encode::Bins;
use crate::train::config::Settings;

/// Ensembles that differ only in their rates, decays and dropouts, and so train side by side.
#[derive(Clone, Serialize, Deserialize)]
pub struct Variants {
    pub settings: Vec<Settings>,
    pub bins: Bins,
}

impl Variants {
    /// Its settings stand for all that they share.
    pub fn first(&self) -> &Settings {
        &self.settings[0]
    }

    /// The numbers of a variant's members in the population.
    pub fn members(&self, variant: usize) -> Range<usize> {
        let each = self.first().setup.members;
        variant * each..(variant + 1) * each
    }
}

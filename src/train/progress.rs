//! How far a population has come: all that another engine, or another process, needs to go on exactly.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::divergence::{Bounds, Watch};
use super::prepared::Prepared;
use super::stopping::Keeper;
use super::{Run, Settings};
use crate::Result;
use crate::encode::Bins;
use crate::engine::State;
use crate::model::History;

/// What a population trains: variants that differ only in their rates, decays and dropouts.
#[derive(Clone)]
pub struct Lineup {
    pub variants: Vec<Settings>,
    pub bins: Bins,
}

impl Lineup {
    /// The numbers of a variant's members in the population.
    pub fn members(&self, variant: usize) -> Range<usize> {
        variant * self.variants[0].members..(variant + 1) * self.variants[0].members
    }
}

/// Checkpoints store it, so a change here needs a migration.
#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    /// A moment that the optimizer does not use may be empty.
    pub state: State,
    pub parked: Vec<bool>,
    pub books: Books,
}

/// What has been seen of a population.
#[derive(Clone, Serialize, Deserialize)]
pub struct Books {
    /// How many of its marks it has passed.
    pub marks: usize,
    /// Each member's losses since the last of them, added up, and its watch.
    pub sums: Vec<f64>,
    pub watches: Vec<Watch>,
    /// One for each variant.
    pub keepers: Vec<Keeper>,
}

impl Books {
    /// The numbers among some `members` of those that have not diverged.
    pub fn survivors(&self, members: Range<usize>) -> Vec<usize> {
        let watches = self.watches[members].iter().enumerate();
        watches.filter(|(_, watch)| watch.failure.is_none()).map(|(member, _)| member).collect()
    }
}

/// The best that a variant has to offer so far.
pub struct Candidate<'a> {
    pub settings: &'a Settings,
    /// Infinite if it has not been validated.
    pub loss: f64,
    pub members: Vec<&'a [f32]>,
    pub history: History,
}

impl Progress {
    /// Before any step.
    pub fn new(data: &Prepared, Lineup { variants, .. }: &Lineup) -> Result<Self> {
        let Settings { loss, smoothing, network, init, .. } = &variants[0];
        let state = Run::first_state(variants, |member, seed| match &data.from {
            Some(model) if variants[0].continued => model.members[member % model.members.len()].clone(),
            _ => init.weights(network, seed),
        })?;
        let (answers, members) = (data.answers.of_rows(&data.trained_rows), state.members.len());
        let weights = data.weights(&data.answers, data.trained_rows.iter().copied());
        let watch = Watch::new(Bounds::new(*loss, *smoothing, network.outputs(), &answers, &weights));
        let keepers = vec![Keeper::new(); variants.len()];
        let books = Books { marks: 0, sums: vec![0.0; members], watches: vec![watch; members], keepers };
        Ok(Self { state, parked: vec![false; members], books })
    }

    /// That of the variant with the least validation loss, unless no member is sound.
    pub fn candidate<'a>(&'a self, lineup: &'a Lineup) -> Option<Candidate<'a>> {
        let candidate = |(variant, keeper): (usize, &'a Keeper)| {
            let (own, best) = (lineup.members(variant), keeper.best.as_ref());
            let weights = |member: usize| {
                &best.map_or(&self.state.members[own.start + member].weights, |best| &best.weights[member])[..]
            };
            let mut members: Vec<&[f32]> = self.books.survivors(own.clone()).into_iter().map(weights).collect();
            members.retain(|weights| weights.iter().all(|weight| weight.is_finite()));
            let history =
                History { kept_step: best.map_or(self.state.step, |best| best.step), checks: keeper.curve.clone() };
            (!members.is_empty()).then_some(Candidate {
                settings: &lineup.variants[variant],
                loss: keeper.least,
                members,
                history,
            })
        };
        self.books.keepers.iter().enumerate().filter_map(candidate).min_by(|one, other| one.loss.total_cmp(&other.loss))
    }
}

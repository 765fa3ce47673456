//! What has been seen of a population in training.

use std::ops::Range;

use super::divergence::{Bounds, DivergenceMonitor};
use super::early_stopping::{self, EarlyStopping};
use super::variants::Variants;
use crate::engine::Setup;
use crate::model::History;
use crate::train::checkpoint::{BestModel, records};
use crate::train::data::Prepared;

pub struct Statistics {
    /// The steps at which it is checked, and how many of them it has passed.
    pub check_steps: Vec<u64>,
    pub checks_done: usize,
    /// One for each member. The sums are of its losses since the last check.
    pub loss_sums: Vec<f64>,
    pub monitors: Vec<DivergenceMonitor>,
    /// One for each variant.
    pub early_stopping: Vec<EarlyStopping>,
}

impl Statistics {
    pub fn new(data: &Prepared, variants: &Variants) -> Self {
        let Setup { loss, smoothing, network, members, .. } = &variants.first().setup;
        let members = members * variants.settings.len();
        let answers = data.answers.of_rows(&data.trained_rows);
        let weights = data.weights(&data.answers, data.trained_rows.iter().copied());
        let bounds = Bounds::new(*loss, *smoothing, network.outputs(), &answers, &weights);
        Self {
            check_steps: early_stopping::check_steps(variants.first(), data),
            checks_done: 0,
            loss_sums: vec![0.0; members],
            monitors: vec![DivergenceMonitor::new(bounds); members],
            early_stopping: vec![EarlyStopping::new(); variants.settings.len()],
        }
    }

    /// The loss of a model without inputs.
    pub fn guess(&self) -> f64 {
        self.monitors[0].bounds.guess
    }

    /// The numbers among some `members` of those that have not diverged.
    pub fn survivors(&self, members: Range<usize>) -> Vec<usize> {
        let monitors = self.monitors[members].iter().enumerate();
        monitors.filter(|(_, monitor)| monitor.failure.is_none()).map(|(member, _)| member).collect()
    }

    /// That of each variant which has a sound member. Until it has kept any weights, it has those of the `state`.
    pub fn best_models<'a>(
        &'a self,
        variants: &'a Variants,
        state: &'a records::State,
    ) -> impl Iterator<Item = BestModel<'a>> {
        self.early_stopping.iter().enumerate().filter_map(move |(variant, stopping)| {
            let own = variants.members(variant);
            let best = stopping.best.as_ref();
            let weights = |member: usize| {
                &best.map_or(&state.members[own.start + member].weights, |best| &best.weights[member])[..]
            };
            let mut members: Vec<&[f32]> = self.survivors(own.clone()).into_iter().map(weights).collect();
            members.retain(|weights| weights.iter().all(|weight| weight.is_finite()));
            let history =
                History { kept_step: best.map_or(state.step, |best| best.step), checks: stopping.curve.clone() };
            let settings = &variants.settings[variant];
            (!members.is_empty()).then_some(BestModel { settings, loss: stopping.best_loss, members, history })
        })
    }

    pub fn record(&self) -> records::Statistics {
        records::Statistics {
            check_steps: Some(self.check_steps.clone()),
            checks_done: self.checks_done,
            loss_sums: self.loss_sums.clone(),
            monitors: self.monitors.iter().map(DivergenceMonitor::record).collect(),
            early_stopping: self.early_stopping.iter().map(EarlyStopping::record).collect(),
        }
    }

    pub fn restore(record: &records::Statistics, data: &Prepared, variants: &Variants) -> Self {
        Self {
            check_steps: record
                .check_steps
                .clone()
                .unwrap_or_else(|| early_stopping::check_steps(variants.first(), data)),
            checks_done: record.checks_done,
            loss_sums: record.loss_sums.clone(),
            monitors: record.monitors.iter().map(DivergenceMonitor::restore).collect(),
            early_stopping: record.early_stopping.iter().map(EarlyStopping::restore).collect(),
        }
    }
}

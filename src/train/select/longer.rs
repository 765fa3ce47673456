//! The longer or wider run that the runs so far have earned, or that the clock has room for.

use super::candidates::{self, Candidate};
use crate::network::Method;
use crate::train::config::{Options, budget};
use crate::train::data::{Holdout, Prepared};
use crate::train::fit::Outcome;

/// How a run follows from the last, if that had less than `gain` times the loss of the one before it.
struct Growth {
    gain: f64,
    steps: u64,
    width: f64,
}

/// Muon's second run shows whether length helps at all. Only a table with hardly any noise gets past the third.
const GROWTH: [Growth; 3] = [
    Growth { gain: 1.0, steps: 2, width: 1.0 },
    Growth { gain: 0.96, steps: 3, width: 1.5 },
    Growth { gain: 0.6, steps: 4, width: 1.0 },
];
/// No run makes up for a loss so many times the linear model's.
const HOPELESS: f64 = 100.0;
const WIDEST: usize = 512;
/// Under a limit of time, a run takes all that is left unless this many of it would fit.
const ROOM: f64 = 4.0;
/// A run that has been cut to fit must still cost so many times what the one that it follows did.
const WORTHWHILE: f64 = 1.3;

/// The runs of one recipe so far, in order.
pub struct Runs<'a> {
    pub data: &'a Prepared,
    pub options: &'a Options,
    pub runs: Vec<(&'a Candidate, &'a Outcome)>,
}

impl Runs<'_> {
    /// `best_loss` is that of any recipe, and `left` what is left of the budget.
    pub fn earned(&self, best_loss: f64, left: f64) -> Option<Candidate> {
        let (&(last, outcome), earlier) = self.runs.split_last()?;
        if !outcome.is_improving() || self.options.has_length() {
            return None;
        }
        if !self.is_muon() {
            let settings = budget::longer(&last.settings, self.options, left).filter(|_| earlier.is_empty())?;
            return Some(Candidate { name: format!("{}, longer", last.name), settings, ..last.clone() });
        }
        let Growth { gain, steps, width } = GROWTH[earlier.len().min(GROWTH.len() - 1)];
        let has_gained = earlier.last().is_none_or(|(_, before)| outcome.loss() < gain * before.loss());
        let next = self.grown(last, steps * last.settings.steps, width)?;
        let steps = steps_within(&next, left).min(next.settings.steps);
        let is_earned = has_gained && outcome.loss() < HOPELESS * best_loss;
        self.grown(&next, steps, 1.0).filter(|next| is_earned && outdoes(next, last))
    }

    /// One that costs at most what is `left` of the time: longer while that helps, and after that wider.
    pub fn in_time(&self, left: f64) -> Option<Candidate> {
        let (&(last, outcome), earlier) = self.runs.split_last()?;
        let is_best = earlier.iter().all(|(_, own)| outcome.loss() < own.loss());
        let can_widen = self.can_widen();
        if (is_best && outcome.is_improving()) || (!can_widen && earlier.is_empty()) {
            let next = self.grown(last, 3 * last.settings.steps, if earlier.len() % 2 == 1 { 2.0 } else { 1.0 })?;
            let is_last = !can_widen || ROOM * next.cost() > left;
            let steps = if is_last { steps_within(&next, left) } else { next.settings.steps };
            return self.grown(&next, steps, 1.0).filter(|next| outdoes(next, last));
        }
        let helped = self.runs.iter().rev().find(|(_, own)| own.is_improving()).unwrap_or(&self.runs[0]);
        let wider = |factor: f64| self.grown(last, helped.0.settings.steps, factor).filter(|next| next.cost() <= left);
        let doubled = wider(2.0).filter(|next| ROOM * next.cost() <= left);
        let widest = || (5..=16).rev().find_map(|quarters| wider(f64::from(quarters) / 4.0));
        doubled.or_else(widest).filter(|next| width(next) > width(last))
    }

    fn can_widen(&self) -> bool {
        let Options { hidden, from, .. } = self.options;
        let is_validated_table = self.data.holdout != Holdout::Nothing && self.data.problem().shape.is_table();
        self.is_muon() && is_validated_table && hidden.is_none() && from.is_none()
    }

    fn is_muon(&self) -> bool {
        self.runs[0].0.settings.setup.optimizer.method == Method::Muon
    }

    /// The recipe with so many steps, and with `factor` times the widths of a run where the options leave those open.
    fn grown(&self, run: &Candidate, steps: u64, factor: f64) -> Option<Candidate> {
        let Self { data, options, .. } = *self;
        let mut own = Options { steps: Some(steps), time: None, ..options.clone() };
        let mut name = format!("{}, {steps} steps", self.runs[0].0.name);
        if self.can_widen() {
            let width = ((factor * width(run) as f64) as usize).next_multiple_of(16).min(WIDEST);
            own.hidden = Some(vec![width; run.settings.setup.network.layers().len() - 1]);
            name += &format!(", {width} wide");
        }
        let recipe = candidates::recipes(data, options).ok()?.swap_remove(0);
        Some(Candidate { name, ..Candidate::with_bins(data, &own, &recipe, run.bins.clone()).ok()? })
    }
}

fn steps_within(run: &Candidate, cost: f64) -> u64 {
    (run.settings.steps as f64 * cost / run.cost()) as u64
}

fn outdoes(run: &Candidate, earlier: &Candidate) -> bool {
    run.cost() >= WORTHWHILE * earlier.cost() && run.settings.steps >= earlier.settings.steps
}

fn width(run: &Candidate) -> usize {
    run.settings.setup.network.layers()[0].outputs
}

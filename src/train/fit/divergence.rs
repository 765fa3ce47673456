//! Tells a member that blew up from one that is merely slow.
//!
//! Not every blow-up ends in NaN: one that kills every ReLU leaves a finite loss and a useless network. And not every
//! blow-up is fatal: a falling rate may recover from it. So a member has diverged if its loss stops being a number, or
//! if it was upset and then ended no better than a guess which ignores the inputs. An upset is a leap of the loss, a
//! relapse, or a collapse: the same answer for most rows, after a rate far above the usual.

use crate::encode::Answers;
use crate::model::Estimates;
use crate::network::{Init, Loss};
use crate::option::{DECAY, INIT, RATE};
use crate::train::checkpoint::records;
use crate::train::config::Settings;
use crate::train::config::resolve::two_digits;

/// Losses are averaged over at least this many rows, so that a few hard or easy ones decide nothing.
const STRETCH_ROWS: f64 = 256.0;
/// How many extreme targets may chance to fall into one stretch.
const EXTREME_ROWS: f64 = 4.0;
/// A loss this many times the first has leapt.
const LEAP: f64 = 2.0;
/// A loss below a guess's by this share of the first has been somewhere that it can relapse from.
const PROGRESS: f64 = 0.2;
/// A rate this many times the default is far above it.
const HIGH_RATE: f64 = 10.0;
/// A model that has come less than this share of the way from a guess to perfection is no better than the guess.
const USEFUL: f64 = 0.1;
pub const NOT_FINITE: &str = "the loss is no longer a finite number";

/// The losses that a member's is measured against.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// Of always answering with each class's share of the training rows, or with their mean.
    pub guess: f64,
    /// Of always being right, which is not zero if labels are smoothed.
    perfect: f64,
    /// How far the most extreme targets, or the heaviest rows, can move a stretch's loss, though nothing is wrong.
    swing: f64,
}

impl Bounds {
    /// `weights` is empty if all rows count the same.
    pub fn new(loss: Loss, smoothing: f64, outputs: usize, answers: &Answers, weights: &[f64]) -> Self {
        let weight = |row: usize| weights.get(row).copied().unwrap_or(1.0);
        if let Answers::Classes(classes) = answers {
            let mut masses = vec![0.0; outputs];
            let mut certain = vec![0.0; outputs];
            for (row, &class) in classes.iter().flatten().enumerate() {
                masses[class as usize] += weight(row);
            }
            certain[0] = 1.0;
            let total: f64 = masses.iter().sum();
            let shares: Vec<f64> = masses.iter().map(|mass| mass / total).collect();
            let [guess, perfect] = [&shares, &certain].map(|shares| Estimates::loss_of_guess(loss, smoothing, shares));
            let heaviest = weights.iter().copied().fold(0.0, f64::max);
            // A stretch may hold far more of a rare class than its share, or none.
            let moment = |power| {
                shares.iter().filter(|share| **share > 0.0).map(|share| share * share.ln().powi(power)).sum::<f64>()
            };
            let spread = guess * ((moment(2) / moment(1).powi(2) - 1.0).max(0.0) / STRETCH_ROWS).sqrt();
            return Self { guess, perfect, swing: EXTREME_ROWS * (heaviest * guess / STRETCH_ROWS).max(spread) };
        }
        let [mut means, mut targets, mut gradient] = [(); 3].map(|()| vec![0.0; outputs]);
        if let Answers::Numbers(values) = answers {
            means = values.iter().map(|values| values.iter().sum::<f64>() / values.len() as f64).collect();
        }
        let (mut sum, mut worst) = (0.0, 0.0_f64);
        for row in 0..answers.rows() {
            answers.read(row, 0.0, &mut targets);
            let own = weight(row) * loss.evaluate(&means, &targets, &mut gradient);
            (sum, worst) = (sum + own, worst.max(own));
        }
        Self { guess: sum / answers.rows() as f64, perfect: 0.0, swing: EXTREME_ROWS * worst / STRETCH_ROWS }
    }
}

/// What has been seen of one member's loss.
#[derive(Clone, Debug)]
pub struct DivergenceMonitor {
    pub bounds: Bounds,
    first: Option<f64>,
    /// The summed loss and the rows of the stretch in progress.
    stretch: (f64, f64),
    lowest: f64,
    /// The step by which it was first upset, and how.
    upset: Option<(u64, String)>,
    /// The step by which it diverged, and how that showed.
    pub failure: Option<(u64, String)>,
}

impl DivergenceMonitor {
    pub fn new(bounds: Bounds) -> Self {
        Self { bounds, first: None, stretch: (0.0, 0.0), lowest: f64::INFINITY, upset: None, failure: None }
    }

    /// Notes the mean loss over some `rows`, the last of which step number `step` took.
    pub fn observe(&mut self, step: u64, loss: f64, rows: f64) {
        self.first.get_or_insert(loss);
        if !loss.is_finite() {
            self.failure.get_or_insert((step, NOT_FINITE.into()));
        }
        self.stretch = (self.stretch.0 + loss * rows, self.stretch.1 + rows);
        if self.stretch.1 >= STRETCH_ROWS {
            let (sum, rows) = std::mem::take(&mut self.stretch);
            self.end_stretch(step, sum / rows);
        }
    }

    /// Notes the loss of the final weights on a sample, since no step's loss has shown what the last update did.
    pub fn observe_end(&mut self, step: u64, loss: f64) {
        self.observe(step, loss, STRETCH_ROWS);
    }

    /// Notes the final logits of a sample of rows.
    pub fn observe_logits(&mut self, settings: &Settings, logits: &[f32]) {
        let rows: Vec<&[f32]> = logits.chunks(settings.setup.network.outputs()).collect();
        let repeats = rows.windows(2).filter(|pair| pair[0] == pair[1]).count();
        // Only hidden units can die. Weights that start at zero never were different, and a narrow layer may die at any rate.
        let can_die = settings.setup.network.hidden_units() > 0 && settings.init != Init::Deviation(0.0);
        let provoked = can_die && settings.schedule.rate > HIGH_RATE * settings.usual_rate();
        if provoked && 2 * repeats > rows.len() {
            self.upset.get_or_insert((settings.steps, "the network came to give most rows the same answer".into()));
        }
    }

    fn end_stretch(&mut self, step: u64, loss: f64) {
        let Bounds { guess, swing, .. } = self.bounds;
        let first = self.first.unwrap_or(loss);
        let start = first.max(guess);
        self.lowest = self.lowest.min(loss);
        if loss > LEAP * (start + swing) {
            let peak = if loss < 1e4 { format!("{loss:.2}") } else { format!("{loss:.0e}") };
            self.upset.get_or_insert((step, format!("the loss leapt from {first:.2} to {peak}")));
        } else if self.lowest < guess - PROGRESS * start - swing && self.is_useless(loss) {
            self.upset.get_or_insert((step, format!("the loss fell to {:.2} but rose again", self.lowest)));
        }
    }

    /// Whether [`Self::conclude`] has anything to decide.
    pub fn is_in_doubt(&self) -> bool {
        self.upset.is_some() && self.failure.is_none()
    }

    /// Passes judgement, from the loss of the final weights on all the training rows.
    pub fn conclude(&mut self, loss: f64) {
        if let Some((step, what)) = self.upset.take().filter(|_| self.is_useless(loss)) {
            self.failure.get_or_insert((step, format!("{what}, and the model is no better than a guess")));
        }
    }

    fn is_useless(&self, loss: f64) -> bool {
        let Bounds { guess, perfect, .. } = self.bounds;
        loss.is_nan() || loss > guess - USEFUL * (guess - perfect)
    }

    pub fn record(&self) -> records::DivergenceMonitor {
        let Self { bounds: Bounds { guess, perfect, swing }, first, stretch, lowest, upset, failure } = self.clone();
        let bounds = records::Bounds { guess, perfect, swing };
        records::DivergenceMonitor { bounds, first, stretch, lowest, upset, failure }
    }

    pub fn restore(record: &records::DivergenceMonitor) -> Self {
        let records::DivergenceMonitor { ref bounds, first, stretch, lowest, ref upset, ref failure } = *record;
        let bounds = Bounds { guess: bounds.guess, perfect: bounds.perfect, swing: bounds.swing };
        Self { bounds, first, stretch, lowest, upset: upset.clone(), failure: failure.clone() }
    }
}

/// What to change after a run with these settings has diverged.
pub fn remedy(settings: &Settings) -> String {
    let (rate, decay) = (settings.schedule.rate, settings.decay);
    let lower = two_digits(rate / 10.0).min(settings.usual_rate());
    match settings.init {
        Init::Deviation(deviation) if deviation > 1.0 => {
            format!("First weights of {deviation} are large. Try {}.", INIT.with("auto"))
        }
        _ if decay > rate.max(1.0) => format!("A decay of {decay} is large. Try {}.", DECAY.with("0.05")),
        _ => format!("The rate of {rate} is probably too high. Try {}.", RATE.with(lower)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BALANCED: Bounds = Bounds { guess: 2.3, perfect: 0.5, swing: 0.0 };

    /// The step of divergence, for a run whose steps of `rows` rows have these losses. The last is the final one.
    fn diverged_by(bounds: Bounds, rows: f64, losses: &[f64]) -> Option<u64> {
        let mut monitor = DivergenceMonitor::new(bounds);
        let (&last, earlier) = losses.split_last().unwrap();
        (1..).zip(earlier).for_each(|(step, &loss)| monitor.observe(step, loss, rows));
        monitor.observe_end(losses.len() as u64, last);
        monitor.conclude(last);
        monitor.failure.map(|(step, _)| step)
    }

    #[test]
    fn blowing_up_is_divergence_even_without_nan() {
        assert_eq!(diverged_by(BALANCED, 1.0, &[2.3, f64::NAN, f64::NAN]), Some(2));
        assert_eq!(diverged_by(BALANCED, 256.0, &[2.3, 1.0, f64::INFINITY]), Some(3));
        assert_eq!(diverged_by(BALANCED, 256.0, &[2.3, 4000.0, 2.3, 2.3]), Some(2));
        assert_eq!(diverged_by(BALANCED, 256.0, &[2.3, 1.2, 2.4, 2.3]), Some(3));
        assert_eq!(diverged_by(BALANCED, 1.0, &[2.3, 500.0]), Some(2));
    }

    #[test]
    fn recovering_or_standing_still_is_not() {
        assert_eq!(diverged_by(BALANCED, 256.0, &[2.3, 4000.0, 3.0, 0.9]), None);
        assert_eq!(diverged_by(BALANCED, 256.0, &[2.3, 2.4, 2.2, 2.3]), None);
        assert_eq!(diverged_by(BALANCED, 1.0, &[0.5, 9.0, 0.1, 2.3]), None);
    }

    #[test]
    fn a_rare_class_leaves_little_to_gain_and_gaining_it_counts() {
        let answers: Vec<_> = (0..1000).map(|row| Some(u32::from(row == 0))).collect();
        let bounds = Bounds::new(Loss::CrossEntropy, 0.1, 2, &Answers::Classes(answers), &[]);
        // The entropies of (0.9491, 0.0509) and of (0.95, 0.05).
        assert!((bounds.guess - 0.201_157).abs() < 1e-5 && (bounds.perfect - 0.198_515).abs() < 1e-5, "{bounds:?}");
        assert_eq!(diverged_by(bounds, 256.0, &[0.7, 30.0, 0.1996]), None);
        assert_eq!(diverged_by(bounds, 256.0, &[0.7, 30.0, 0.2012]), Some(2));
    }
}

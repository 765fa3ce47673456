//! Adds up the time of each phase of a step, for `perc bench --kernels`.

use std::time::{Duration, Instant};

use crate::engine::KernelTime;

/// A kernel's name, and its layer if it has one.
pub type Phase = (&'static str, Option<usize>);

pub struct Stopwatch {
    last: Instant,
    /// In the order of a step.
    laps: Vec<(Phase, Duration)>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last: Instant::now(), laps: Vec::new() }
    }

    /// Counts the time since the last lap towards `phase`.
    pub fn lap(&mut self, phase: Phase) {
        let now = Instant::now();
        let time = now - std::mem::replace(&mut self.last, now);
        match self.laps.iter_mut().find(|(known, _)| *known == phase) {
            Some((_, total)) => *total += time,
            None => self.laps.push((phase, time)),
        }
    }

    /// Splits `seconds` among the phases, in the proportions of their laps.
    pub fn split(&self, seconds: f64) -> Vec<KernelTime> {
        let total: Duration = self.laps.iter().map(|(_, time)| *time).sum();
        let share = |&((name, layer), time): &(Phase, Duration)| KernelTime {
            name: KernelTime::name(name, layer),
            seconds: seconds * time.div_duration_f64(total),
        };
        self.laps.iter().map(share).collect()
    }
}

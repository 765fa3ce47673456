//! The descent kernel on the CPU: a thread takes sixteen runs through a leg. Twin: `shaders/lab/descent.wgsl`.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use rayon::prelude::*;

use super::{Lanes, NO_MARK, Oracle, Sums, Track, Turn};
use crate::Result;
use crate::engine::cpu::line::{LANES, vectorized};

/// Enough for hundreds of threads, while the records stay in cache.
pub const WAVE_RUNS: usize = 1 << 12;
const LONGEST_LEG: usize = 1 << 12;

pub struct OnCpu<'a, O> {
    oracle: &'a O,
    marks: usize,
    leg: usize,
    runs: Range<usize>,
    states: Vec<f32>,
    records: Vec<f32>,
}

impl<'a, O: Oracle> OnCpu<'a, O> {
    pub fn new(oracle: &'a O, marks: usize, leg: usize) -> Self {
        Self { oracle, marks, leg: leg.min(LONGEST_LEG), runs: 0..0, states: Vec::new(), records: Vec::new() }
    }
}

impl<O: Oracle> Track for OnCpu<'_, O> {
    fn longest_leg(&self) -> usize {
        self.leg
    }

    fn begin(&mut self, runs: Range<usize>, states: Vec<f32>) {
        self.records = vec![0.0; runs.len().next_multiple_of(LANES) * self.marks * self.oracle.shape().notes];
        (self.runs, self.states) = (runs, states);
    }

    fn advance(&mut self, turns: &[Turn]) -> Result<Sums> {
        let shape = self.oracle.shape();
        let states = self.states.as_chunks_mut().0.par_chunks_mut(shape.state());
        let records = self.records.as_chunks_mut().0.par_chunks_mut(self.marks * shape.notes);
        let take = |(group, (states, records))| {
            let runs = self.runs.start + group * LANES..self.runs.end;
            vectorized!(Level::new(), simd => take_leg(simd, self.oracle, turns, runs, states, records))
        };
        let groups: Vec<Vec<f32>> = states.zip(records).enumerate().with_max_len(4).map(take).collect();
        let mut sums = vec![0.0; turns.len()];
        for group in groups {
            sums.iter_mut().zip(group).for_each(|(sum, share)| *sum += f64::from(share));
        }
        Ok(Box::new(|| Ok(sums)))
    }

    fn end(&mut self) -> Result<[Vec<f32>; 2]> {
        Ok([&mut self.states, &mut self.records].map(std::mem::take))
    }
}

/// Takes the first sixteen of `runs` through a leg, and returns each step's sum. Lanes past the last run count for nothing.
#[inline(always)]
fn take_leg<S: Simd>(
    simd: S,
    oracle: &impl Oracle,
    turns: &[Turn],
    runs: Range<usize>,
    states: &mut [[f32; LANES]],
    records: &mut [[f32; LANES]],
) -> Vec<f32> {
    let mut lanes = Lanes::load(simd, oracle.shape(), states);
    let is_run = f32x16::from_fn(simd, |lane| lane as f32).simd_lt(runs.len() as f32);
    let mut sums = vec![0.0; turns.len()];
    for (turn, sum) in turns.iter().zip(&mut sums) {
        lanes.begin_step(turn.key, runs.start);
        *sum = is_run.select(oracle.step(&mut lanes, turn), lanes.all(0.0)).reduce_sum();
        if turn.mark != NO_MARK {
            oracle.look(&mut lanes);
            for (record, note) in records[turn.mark as usize * lanes.notes.len()..].iter_mut().zip(&lanes.notes) {
                note.store_array(record);
            }
        }
    }
    for (state, values) in states.iter_mut().zip(lanes.point.iter().chain(&lanes.notes)) {
        values.store_array(state);
    }
    sums
}

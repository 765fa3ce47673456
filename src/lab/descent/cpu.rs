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

    fn begin(&mut self, runs: Range<usize>, states: Vec<f32>) -> Result<()> {
        self.records = vec![0.0; runs.len().next_multiple_of(LANES) * self.marks * self.oracle.shape().notes];
        (self.runs, self.states) = (runs, states);
        Ok(())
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

/// Takes the first sixteen of `runs` through a leg, and returns each step's sum. Spare lanes add nothing.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::cpu::line::every_level;
    use crate::lab::Rule;
    use crate::lab::algebra::normal_beyond;
    use crate::lab::descent::{Descent, Rows, Shape, starting_states};
    use crate::lab::oracles::Piecewise;
    use crate::network::noise;

    /// Each run's draws, as `[step][run][index]`.
    fn normals(steps: u64, count: usize) -> Vec<[Vec<f64>; LANES]> {
        let shape = Shape { dimension: count, notes: 0, products: 0, sweeps: 0 };
        vectorized!(Level::new(), simd => {
            let mut lanes = Lanes::load(simd, shape, &vec![[0.0; LANES]; count]);
            let draw = |step| {
                lanes.begin_step(noise::key(0, step), 0);
                lanes.draw_normals(count);
                std::array::from_fn(|run| lanes.normals[..count].iter().map(|normal| normal[run].into()).collect())
            };
            (0..steps).map(draw).collect()
        })
    }

    #[test]
    fn draws_are_normal_and_independent() {
        let draws = normals(20_000, 3);
        let all: Vec<f64> = draws.iter().flatten().flatten().copied().collect();
        for reach in [0.1, 1.0, 2.0, 3.0, 4.0] {
            let want = normal_beyond(reach, 1.0) / 2.0 * all.len() as f64;
            for side in [-1.0, 1.0] {
                let got = all.iter().filter(|&&draw| side * draw > reach).count() as f64;
                assert!((got - want).abs() < 5.0 * want.sqrt(), "beyond {}: {got}, want {want}", side * reach);
            }
        }
        // The other of a pair, the next pair, the next run and the next step; of the draws and of their squares.
        for lag in [1, 2, 3, 3 * LANES] {
            let mean = |f: fn(f64) -> f64| {
                all.iter().zip(&all[lag..]).map(|(&a, &b)| f(a) * f(b)).sum::<f64>() / all.len() as f64
            };
            assert!(mean(|draw| draw).abs() < 0.005 && mean(|draw| draw * draw - 1.0).abs() < 0.01, "lag {lag}");
        }
    }

    #[test]
    fn every_level_of_simd_and_every_cut_takes_the_same_steps() {
        let oracle = Piecewise::new(Rows::new(18, (0..23 * 18).map(|index| noise::uniform(5, index) - 0.5)));
        let schedule = Rule::inverse(1.0).schedule(None).unwrap();
        let turns = Descent { runs: LANES, steps: 12, schedule, variance: 0.1, seed: 0, marks: vec![12] }.turns(0..12);
        let end = |level: Level, leg: usize| {
            let mut states = starting_states(&oracle, 0..LANES);
            for turns in turns.chunks(leg) {
                let states = states.as_chunks_mut().0;
                let records = &mut [[0.0; LANES]];
                vectorized!(level, simd => take_leg(simd, &oracle, turns, 0..LANES, states, records));
            }
            states
        };
        let want = end(Level::new(), 12);
        assert_eq!(end(Level::new(), 5), want);
        for level in every_level() {
            assert!(end(level, 12).iter().zip(&want).all(|(got, want)| (got - want).abs() < 1e-5), "{level:?}");
        }
    }
}

//! One stochastic descent, run many times over with independent noise.
//!
//! An [`Oracle`] is the problem: it moves a run's point by one step, and keeps a few *notes* of how the run is doing.
//! The kernel does the rest, with a run in each SIMD lane or GPU thread. Runs go in *waves* and their steps in
//! *legs*, so memory is bounded and every dispatch is short. A draw depends only on the seed, the step and the run's
//! number, so both devices see the same noise, however the work is cut.

mod cpu;
mod gpu;
mod lanes;
mod oracle;
mod shape;
mod track;
mod wave;

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use self::lanes::{Lanes, Rows};
use self::oracle::NO_MARK;
pub use self::oracle::{Constants, NORMAL_PRODUCTS, Oracle, Turn};
pub use self::shape::Shape;
use self::track::{Sums, Track, WAVE_FLOATS};
pub use self::wave::{Ending, Record, Wave};
use crate::Result;
use crate::engine::cpu::line::LANES;
use crate::engine::{Device, Work};
use crate::network::{Schedule, noise};

/// The most multiply-adds of a leg: about a millisecond of a large GPU, and a tenth of a second of a small one.
const LEG_PRODUCTS: usize = 1 << 33;
/// About how long a leg should take on a slower device, which is how often cancelling is noticed.
const LEG_SECONDS: f64 = 0.1;

/// What to run.
#[derive(Clone)]
pub struct Descent {
    pub runs: usize,
    pub steps: u64,
    pub schedule: Schedule,
    pub variance: f64,
    pub seed: u64,
    /// The steps after which the notes are recorded, in order. The schedule ends at the last.
    pub marks: Vec<u64>,
}

/// What is known when all waves are over.
pub struct Course {
    /// What each step returned, as a mean over the runs.
    pub means: Vec<f64>,
    /// The time that it took, without compiling.
    pub time: Duration,
}

impl Descent {
    pub fn work(&self, oracle: &impl Oracle) -> Work {
        Work::threads(self.runs, self.steps as f64 * oracle.shape().products as f64)
    }

    /// The rate of each step.
    pub fn rates(&self) -> impl Iterator<Item = f64> {
        (0..self.steps).map(|step| self.rate(step))
    }

    /// Gives each finished wave to `collect`, in order. `advanced` hears what share of the work each leg was.
    pub fn run<O: Oracle>(
        &self,
        oracle: &O,
        device: &Device,
        mut advanced: impl FnMut(f64) -> Result<()>,
        mut collect: impl FnMut(&Wave),
    ) -> Result<Course> {
        let shape = oracle.shape();
        let marks = self.marks.len();
        let steps = self.steps as usize;
        let most_runs = if matches!(device, Device::Cpu) { cpu::WAVE_RUNS } else { gpu::WAVE_RUNS };
        // Any step may be followed by a look.
        let products = shape.products.max(shape.sweeps * shape.dimension);
        let fitting = (WAVE_FLOATS / shape.state().max(marks * shape.notes)).min(LEG_PRODUCTS / products);
        let wave_runs = self.runs.min(most_runs).min(fitting).next_multiple_of(LANES);
        let by_time = LEG_SECONDS / device.estimate_seconds(Work::threads(wave_runs, products as f64));
        let leg = (LEG_PRODUCTS / products / wave_runs).min(by_time as usize).clamp(1, steps);
        let mut track: Box<dyn Track> = match device {
            Device::Cpu => Box::new(cpu::OnCpu::new(oracle, marks, leg)),
            Device::Gpu(gpu) => Box::new(gpu::OnGpu::new(gpu, oracle, wave_runs, marks, leg)?),
        };

        let start = Instant::now();
        let leg = track.longest_leg();
        let mut means = vec![0.0; steps];
        for runs in spans(self.runs, wave_runs) {
            track.begin(runs.clone(), starting_states(oracle, runs.clone()))?;
            let mut in_flight = None;
            for span in spans(steps, leg).map(Some).chain([None]) {
                // The next leg is queued before the last is waited for, so a GPU never idles.
                let next = span.map(|span| track.advance(&self.turns(span.clone())).map(|sums| (span, sums)));
                let Some((span, sums)) = std::mem::replace(&mut in_flight, next.transpose()?) else { continue };
                advanced(span.len() as f64 / steps as f64 * runs.len() as f64 / self.runs as f64)?;
                means[span].iter_mut().zip(sums()?).for_each(|(mean, sum)| *mean += sum / self.runs as f64);
            }
            let [states, records] = track.end()?;
            collect(&Wave { runs, shape, marks: &self.marks, states, records });
        }
        Ok(Course { means, time: start.elapsed() })
    }

    fn rate(&self, step: u64) -> f64 {
        self.schedule.rate_at(step, self.marks[self.marks.len() - 1])
    }

    fn turns(&self, steps: Range<usize>) -> Vec<Turn> {
        let turn = |step: u64| Turn {
            k: (step + 1) as f32,
            rate: self.rate(step) as f32,
            deviation: self.variance.sqrt() as f32,
            key: noise::key(self.seed, step),
            mark: self.marks.binary_search(&(step + 1)).map_or(NO_MARK, |mark| mark as u32),
        };
        steps.map(|step| turn(step as u64)).collect()
    }
}

/// `0..count` in pieces of at most `longest`.
pub fn spans(count: usize, longest: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(longest).map(move |first| first..count.min(first + longest))
}

fn starting_states(oracle: &impl Oracle, runs: Range<usize>) -> Vec<f32> {
    let size = oracle.shape().state();
    let mut states = vec![0.0; runs.len().next_multiple_of(LANES) * size];
    states.par_chunks_mut(LANES * size).enumerate().for_each(|(group, states)| {
        let mut state = vec![0.0; size];
        for lane in 0..LANES {
            state.fill(0.0);
            oracle.start(runs.start + group * LANES + lane, &mut state);
            states[lane..].iter_mut().step_by(LANES).zip(&state).for_each(|(to, &value)| *to = value);
        }
    });
    states
}

//! What some finished runs have left behind.

use std::ops::Range;

use super::Shape;
use crate::engine::cpu::line::LANES;

/// Some runs that have taken all their steps. Sixteen runs lie side by side, as the lanes of a vector do.
pub struct Wave<'a> {
    pub runs: Range<usize>,
    pub(super) shape: Shape,
    pub(super) marks: &'a [u64],
    /// `[run / 16][coordinate, then note][run % 16]`
    pub(super) states: Vec<f32>,
    /// `[run / 16][mark][note][run % 16]`
    pub(super) records: Vec<f32>,
}

/// One run at one mark.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The steps taken so far.
    pub k: u64,
    pub ending: Ending<'a>,
    /// From its first note on.
    notes: &'a [f32],
}

/// One run after its last step.
#[derive(Clone, Copy)]
pub struct Ending<'a> {
    pub run: usize,
    dimension: usize,
    /// From its first coordinate on.
    state: &'a [f32],
}

impl Wave<'_> {
    pub fn endings(&self) -> impl Iterator<Item = Ending<'_>> {
        self.runs.clone().map(|run| {
            let state = &self.states[self.first_index(run, self.shape.state())..];
            Ending { run, dimension: self.shape.dimension, state }
        })
    }

    /// Every run at mark number `mark`.
    pub fn records(&self, mark: usize) -> impl Iterator<Item = Record<'_>> {
        let k = self.marks[mark];
        let notes = self.shape.notes;
        self.endings().map(move |ending| {
            let first = self.first_index(ending.run, self.marks.len() * notes) + mark * notes * LANES;
            Record { k, ending, notes: &self.records[first..] }
        })
    }

    fn first_index(&self, run: usize, values_a_run: usize) -> usize {
        let place = run - self.runs.start;
        place / LANES * values_a_run * LANES + place % LANES
    }
}

impl Record<'_> {
    pub fn note(self, note: usize) -> f64 {
        self.notes[note * LANES].into()
    }
}

impl Ending<'_> {
    pub fn note(self, note: usize) -> f64 {
        self.state[(self.dimension + note) * LANES].into()
    }

    /// Whether nothing has overflowed in its point.
    pub fn is_finite(self) -> bool {
        self.point().all(f64::is_finite)
    }

    pub fn point(self) -> impl Iterator<Item = f64> {
        self.state.iter().step_by(LANES).take(self.dimension).map(|&value| value.into())
    }
}

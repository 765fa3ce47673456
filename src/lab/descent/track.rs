//! What a device does for a descent.

use std::ops::Range;

use super::oracle::Turn;
use crate::Result;

/// The most floats in any one array of a wave.
pub const WAVE_FLOATS: usize = 1 << 24;

/// A device that is ready for one oracle's waves. The states and the records are laid out as [`Wave`] has them.
pub trait Track {
    /// The most steps of a leg.
    fn longest_leg(&self) -> usize;

    fn begin(&mut self, runs: Range<usize>, states: Vec<f32>) -> Result<()>;

    /// Starts a leg. Calling the result waits for it, and gives each step's sum over the runs.
    fn advance(&mut self, turns: &[Turn]) -> Result<Sums>;

    /// The states and the records.
    fn end(&mut self) -> Result<[Vec<f32>; 2]>;
}

pub type Sums = Box<dyn FnOnce() -> Result<Vec<f64>>>;

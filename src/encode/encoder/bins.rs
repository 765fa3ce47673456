//! Piecewise-linear bins: further inputs that each follow one stretch of a number's range.
//!
//! A network learns a sharp bend in a number slowly, and the weight of a ramp at once.

use serde::{Deserialize, Serialize};

/// How far a ramp rises, about zero. Many ramps of a greater rise would drown the other inputs. Model files rely on it.
pub const RISE: f32 = 0.5;

/// The ramps of one input. Each rises in a line from one edge to the next, and is level outside them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ramps {
    pub input: usize,
    /// They rise, and are scaled as the input is.
    pub edges: Vec<f32>,
}

/// The ramps of all the inputs that have any. They follow the other inputs, in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bins(pub Vec<Ramps>);

impl Bins {
    /// How many inputs they add.
    pub fn width(&self) -> usize {
        self.0.iter().map(|ramps| ramps.edges.len().saturating_sub(1)).sum()
    }

    /// Writes the ramps of a row that starts with its `plain_width` other inputs.
    #[inline(always)]
    pub fn fill(&self, row: &mut [f32], plain_width: usize) {
        let (plain, mut rest) = row.split_at_mut(plain_width);
        for Ramps { input, edges } in &self.0 {
            let own = rest.split_off_mut(..edges.len() - 1).unwrap_or_default();
            let value = plain[*input];
            for ((ramp, low), high) in own.iter_mut().zip(edges).zip(&edges[1..]) {
                *ramp = RISE * (((value - low) / (high - low)).clamp(0.0, 1.0) - 0.5);
            }
        }
    }

    /// Whether those of a file can follow so many other inputs.
    pub(crate) fn are_sound(&self, plain_width: usize) -> bool {
        let is_sound = |Ramps { input, edges }: &Ramps| {
            *input < plain_width && edges.len() >= 2 && edges.is_sorted_by(|low, high| low < high)
        };
        self.0.iter().all(is_sound)
    }
}

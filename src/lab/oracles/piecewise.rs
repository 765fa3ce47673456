//! A noisy subgradient of `f(x) = max (a . x + b)` over some pieces.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;

use crate::engine::cpu::line::LANES;
use crate::lab::descent::{Constants, Lanes, NORMAL_PRODUCTS, Oracle, Rows, Shape, Turn};

/// The pieces that are summed at once: enough to hide the latency of two multipliers.
const BLOCK: usize = 10;

/// Runs start at zero, and a step returns the height that it started from.
pub struct Piecewise {
    /// Each piece's `a` and then its `b`.
    pieces: Rows,
    blocks: Vec<[f32; BLOCK]>,
}

impl Piecewise {
    /// The least height so far.
    pub const BEST: usize = 0;

    pub fn new(pieces: Rows) -> Self {
        Self { blocks: blocks(&pieces), pieces }
    }

    /// The greatest height, and the first piece that has it. `SUMS` is a divisor of [`BLOCK`].
    #[inline(always)]
    fn highest<S: Simd, const SUMS: usize>(&self, lanes: &Lanes<S>) -> (f32x16<S>, f32x16<S>) {
        let mut highest = lanes.all(f32::NEG_INFINITY);
        let mut piece = lanes.all(0.0);
        let mut number = lanes.all(0.0);
        for block in self.blocks.chunks_exact(self.pieces.width) {
            for first in (0..BLOCK).step_by(SUMS) {
                let mut heights = [highest; SUMS];
                for (place, height) in heights.iter_mut().enumerate() {
                    *height = lanes.all(block[lanes.point.len()][first + place]);
                }
                for (coordinate, slopes) in lanes.point.iter().zip(block) {
                    for (place, height) in heights.iter_mut().enumerate() {
                        *height = coordinate.mul_add(slopes[first + place], *height);
                    }
                }
                for height in heights {
                    let is_higher = height.simd_gt(highest);
                    (highest, piece) = (is_higher.select(height, highest), is_higher.select(number, piece));
                    number += 1.0;
                }
            }
        }
        (highest, piece)
    }
}

/// `COUNT` pieces at a time, side by side. Copies of the last piece fill the last block, and lose every tie to it.
fn blocks<const COUNT: usize>(pieces: &Rows) -> Vec<[f32; COUNT]> {
    let column =
        |first: usize, column| std::array::from_fn(|place| pieces.row((first + place).min(pieces.count - 1))[column]);
    (0..pieces.count).step_by(COUNT).flat_map(|first| (0..pieces.width).map(move |i| column(first, i))).collect()
}

impl Oracle for Piecewise {
    const SHADER: &'static str = "lab/piecewise.wgsl";

    fn shape(&self) -> Shape {
        let Rows { width, count, .. } = self.pieces;
        Shape { dimension: width - 1, notes: 1, products: (count + NORMAL_PRODUCTS) * width, sweeps: count / 4 + 2 }
    }

    fn start(&self, _run: usize, state: &mut [f32]) {
        state[self.pieces.width - 1 + Self::BEST] = f32::MAX;
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        // Narrower registers hold half as many sums.
        let (height, piece) = if S::f32s::LEN >= LANES {
            self.highest::<S, BLOCK>(lanes)
        } else {
            self.highest::<S, { BLOCK / 2 }>(lanes)
        };
        // A point that has overflowed has no height, and must not become the best.
        let best = &mut lanes.notes[Self::BEST];
        *best = height.is_finite().select(best.min(height), *best);
        lanes.gather(&self.pieces, piece);
        lanes.draw_normals(lanes.point.len());
        for ((coordinate, &slope), normal) in lanes.point.iter_mut().zip(&lanes.row).zip(&lanes.normals) {
            *coordinate = normal.mul_add(turn.deviation, slope).mul_add(-turn.rate, *coordinate);
        }
        height
    }

    fn constants(&self) -> Constants<'_> {
        let values = context! { pieces => self.pieces.count };
        let blocks = blocks::<4>(&self.pieces).into_flattened();
        Constants { values, rows: self.pieces.values(), blocks }
    }
}

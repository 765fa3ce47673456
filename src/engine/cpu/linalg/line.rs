//! The CPU engine's unit of memory and of arithmetic: sixteen floats, which are one cache line.
//!
//! A line is one register of AVX-512, two of AVX2 and four of NEON. Each lane sees the same operations on all three.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, u32x16};

use crate::network::Real;

pub const LANES: usize = 16;

/// Runs an expression compiled for a `Level` of SIMD. All that it calls must be `#[inline(always)]`, or that code is
/// compiled for the oldest processors.
pub use fearless_simd::dispatch as vectorized;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f32; LANES]);

impl Line {
    pub fn zeros(count: usize) -> Vec<Self> {
        vec![Self::default(); count]
    }

    /// Some floats, and then zeros to the end of a line.
    pub fn pack(floats: &[f32]) -> Vec<Self> {
        let mut lines = Self::zeros(floats.len().div_ceil(LANES));
        bytemuck::cast_slice_mut(&mut lines)[..floats.len()].copy_from_slice(floats);
        lines
    }

    /// Fills `into` with the sum of some runs of lines, taken in order.
    pub fn sum<'a>(level: Level, runs: impl Iterator<Item = &'a [Self]>, into: &mut [Self]) {
        vectorized!(level, simd => for (number, run) in runs.enumerate() {
            for (sum, term) in into.iter_mut().zip(run) {
                sum.store(if number == 0 { term.load(simd) } else { sum.load(simd) + term.load(simd) });
            }
        });
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }
}

/// The transpose of up to sixteen lines that lie `pitch` apart. Those past `count` are zeros.
#[inline(always)]
pub fn transposed<S: Simd>(simd: S, lines: &[Line], pitch: usize, count: usize) -> [f32x16<S>; LANES] {
    let mut square = [f32x16::splat(simd, 0.0); LANES];
    for (index, row) in square.iter_mut().enumerate() {
        if index < count {
            *row = lines[index * pitch].load(simd);
        }
    }
    transpose(square)
}

#[inline(always)]
pub fn transpose<S: Simd>(square: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    shuffled(shuffled(shuffled(shuffled(square))))
}

/// The sum of each line's lanes, in the lane of that line's number. It is a transposition that adds as it goes.
#[inline(always)]
pub fn lane_sums<S: Simd>(simd: S, lines: &[Line; LANES]) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); LANES];
    for (sum, line) in sums.iter_mut().zip(lines) {
        *sum = line.load(simd);
    }
    halved::<S, 1>(halved::<S, 2>(halved::<S, 4>(halved::<S, 8>(sums))))[0]
}

/// Folds the second `COUNT` vectors into the first.
#[inline(always)]
fn halved<S: Simd, const COUNT: usize>(mut sums: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    for index in 0..COUNT {
        let (low, high) = sums[index].interleave(sums[index + COUNT]);
        sums[index] = low + high;
    }
    sums
}

/// A perfect shuffle of all 256 cells. It turns the eight bits of a cell's index by one, so four swap row and column.
#[inline(always)]
fn shuffled<S: Simd>(square: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut result = square;
    for index in 0..LANES / 2 {
        (result[2 * index], result[2 * index + 1]) = square[index].interleave(square[index + LANES / 2]);
    }
    result
}

/// The standard library's functions take one number at a time. These are within a few roundings of them.
impl<S: Simd> Real for f32x16<S> {
    #[inline(always)]
    fn like(self, value: f64) -> Self {
        Self::splat(self.simd, value as f32)
    }

    #[inline(always)]
    fn if_at_most(self, limit: Self, then: Self, otherwise: Self) -> Self {
        self.simd_le(limit).select(then, otherwise)
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        SimdBase::abs(self)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        SimdFloat::sqrt(self)
    }

    /// It stays within `exp(-40)` and `exp(40)`. No formula can tell, and their products stay clear of the slow
    /// subnormal numbers.
    #[inline(always)]
    fn exp(self) -> Self {
        let (power, rest) = split_exp(self.within(40.0));
        power.times_plus(rest, power)
    }

    /// For positive numbers that are not subnormal.
    #[inline(always)]
    fn ln(self) -> Self {
        // self = 2^power * near_one
        let power = ((self * self.like(SQRT_2)).to_bits() >> 23) - 127;
        let near_one = Self::from_bits(self.to_bits() - (power << 23));
        let whole: Self = power.cast_signed().to_float();
        let logarithm = whole.times_plus(self.like(LN_2), (near_one - self.like(1.0)).ln_1p());
        self.is_finite().select(logarithm, self)
    }

    /// For numbers from -1/2 to 1: the series of `2 atanh(s)`.
    #[inline(always)]
    fn ln_1p(self) -> Self {
        let s = self / (self + self.like(2.0));
        s * polynomial(s * s, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0])
    }

    #[inline(always)]
    fn tanh(self) -> Self {
        let (power, rest) = split_exp((self + self).within(20.0));
        let exp_minus_one = power.times_plus(rest, power - self.like(1.0));
        exp_minus_one / (exp_minus_one + self.like(2.0))
    }
}

/// `exp(x)` as `power * (1 + rest)`, where `power` is a power of 2.
#[inline(always)]
fn split_exp<S: Simd>(x: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    // Adding this rounds to a whole number, and leaves that number, plus an exponent's bias, in the lowest bits.
    let shift = x.like(f64::from((3 << 22) + 127));
    let shifted = x.times_plus(x.like(LOG2_E), shift);
    let whole = shifted - shift;
    // ln 2 in two parts, the first so short that its product is exact.
    const COARSE: f64 = 355.0 / 512.0;
    let near_zero = whole.times_plus(x.like(COARSE - LN_2), whole.times_plus(x.like(-COARSE), x));
    let taylor = [1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    let bits: u32x16<S> = shifted.to_bits() << 23;
    (f32x16::from_bits(bits), near_zero * polynomial(near_zero, taylor))
}

/// The constant comes first.
#[inline(always)]
pub fn polynomial<T: Real, const TERMS: usize>(x: T, coefficients: [f64; TERMS]) -> T {
    let mut sum = x.like(coefficients[TERMS - 1]);
    for index in (0..TERMS - 1).rev() {
        sum = sum.times_plus(x, x.like(coefficients[index]));
    }
    sum
}

/// The widest SIMD of this processor, and the narrower ones.
#[cfg(test)]
pub fn every_level() -> Vec<Level> {
    let mut levels = vec![Level::new(), Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    levels
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::network::{Activation, Loss};

    /// What an expression of `x` makes of a number, with the widest SIMD and with the narrowest.
    macro_rules! in_lanes {
        ($x:ident => $formula:expr) => {
            [Level::new(), Level::baseline()].map(|level| {
                vectorized!(level, simd => {
                    let $x = f32x16::splat(simd, $x);
                    $formula[5]
                })
            })
        };
    }

    #[test]
    fn functions_match_the_standard_library() {
        for step in 0..=4000 {
            let assert_close = |name: &str, x: f32, got: [f32; 2], want: fn(f64) -> f64| {
                let want = want(x.into());
                let close = |&got: &f32| (f64::from(got) - want).abs() <= 4e-7 * want.abs();
                assert!(got.iter().all(close), "{name}({x}) = {got:?}, not {want}");
            };
            let share = step as f32 / 4000.0;
            let x = 40.0 * (2.0 * share - 1.0).powi(3);
            assert_close("exp", x, in_lanes!(x => x.exp()), f64::exp);
            assert_close("tanh", x, in_lanes!(x => x.tanh()), f64::tanh);
            let x = 70_000.0_f32.powf(share * share);
            for x in [x, x.recip()] {
                assert_close("ln", x, in_lanes!(x => x.ln()), f64::ln);
            }
            let x = share.powi(4);
            assert_close("ln_1p", x, in_lanes!(x => x.ln_1p()), f64::ln_1p);
        }
    }

    #[test]
    fn extreme_sums_stay_finite() {
        for activation in Activation::VARIANTS {
            for z in [-1e30_f32, -1000.0, -90.0, 44.0, 1000.0, 1e30] {
                let values = in_lanes!(z => activation.apply(z).0);
                let derivatives = in_lanes!(z => activation.apply(z).1);
                let sound = |level: usize| values[level].is_finite() && (0.0..=1.0).contains(&derivatives[level]);
                assert!(sound(0) && sound(1), "{activation}({z}) = {values:?}, {derivatives:?}");
            }
        }
    }

    /// Divergence is seen in the loss, so nothing on the way there may turn a NaN into a number.
    #[test]
    fn a_nan_reaches_the_loss() {
        let z = f32::NAN;
        for activation in Activation::VARIANTS {
            assert!(in_lanes!(z => activation.apply(z).0).iter().all(|value| value.is_nan()), "{activation}");
        }
        for loss in Loss::VARIANTS {
            let losses = in_lanes!(z => loss.with_gradient(z, z.like(0.0), loss.log_mass(z, [z].into_iter())).0);
            assert!(losses.iter().all(|value| value.is_nan()), "{loss}");
        }
    }
}

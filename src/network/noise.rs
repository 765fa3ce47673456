//! Random numbers as pure functions of a seed, so that any step can be repeated on any engine.
//!
//! Kernels draw from a counter: [`uniform`] has a twin in `shaders/common/noise.wgsl`. What only the host draws
//! comes from a [`stream`].

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

/// What a stream is for. Streams of different purposes are independent.
#[derive(Clone, Copy)]
pub enum Purpose {
    Weights,
    Order,
    Split,
    Members,
    /// The made-up examples of checks, benchmarks and experiments.
    Examples,
    Search,
}

/// Stream number `index` of a seed and a purpose.
pub fn stream(seed: u64, purpose: Purpose, index: u64) -> ChaCha8Rng {
    let words = [seed, purpose as u64, index, 0];
    ChaCha8Rng::from_seed(bytemuck::cast(words.map(u64::to_le_bytes)))
}

/// The key of one member's draws in one step.
pub fn key(seed: u64, step: u64) -> u32 {
    let words = [seed, seed >> 32, step, step >> 32];
    words.into_iter().fold(0, |key, word| scramble(key.wrapping_add(GOLDEN) ^ word as u32))
}

/// 32 random bits for number `index` of a key. They can be the key of further draws.
#[inline(always)]
pub fn bits(key: u32, index: u32) -> u32 {
    scramble(index.wrapping_mul(GOLDEN) ^ key)
}

/// Draw number `index` of a key, in `0..1`. It has 24 bits, so f32 holds it exactly.
#[inline(always)]
pub fn uniform(key: u32, index: u32) -> f32 {
    (bits(key, index) >> 8) as f32 / 16_777_216.0
}

const GOLDEN: u32 = 0x9e37_79b9;

/// The finaliser of MurmurHash3: each bit of the input flips each bit of the output about half the time.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_seeds_steps_and_indices_are_uncorrelated() {
        let draws = |seed, step, skip| (skip..).map(move |index| f64::from(uniform(key(seed, step), index)) - 0.5);
        for (seed, step, skip) in [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1 << 32, 0, 0)] {
            let products = draws(0, 0, 0).zip(draws(seed, step, skip)).map(|(a, b)| a * b);
            let correlation = 12.0 * products.take(40_000).sum::<f64>() / 40_000.0;
            assert!(correlation.abs() < 0.02, "seed {seed}, step {step}, skip {skip}: {correlation}");
        }
    }
}

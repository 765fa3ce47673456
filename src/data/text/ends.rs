//! Finds the separators and line ends of a text, 64 bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// The places of the bytes that may end a cell, in order, and then for ever that of the text's end.
pub struct Ends {
    /// A bit for each byte.
    masks: Vec<u64>,
    /// The mask in progress, and its bits that are left.
    number: usize,
    left: u64,
    length: usize,
}

impl Ends {
    /// `ends` are the bytes to find. The quote is not among them.
    pub fn new(bytes: &[u8], ends: [u8; 4]) -> Self {
        #[inline(always)]
        fn masks<S: Simd>(simd: S, bytes: &[u8], ends: [u8; 4]) -> Vec<u64> {
            let mut masks = vec![0; bytes.len() / 64 + 1];
            let (runs, rest) = bytes.as_chunks::<64>();
            let last: [u8; 64] = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(b'"'));
            for (mask, run) in masks.iter_mut().zip(runs.iter().chain([&last])) {
                let run = u8x64::from_slice(simd, run);
                *mask = (run.simd_eq(ends[0]) | run.simd_eq(ends[1]) | run.simd_eq(ends[2]) | run.simd_eq(ends[3]))
                    .to_bitmask();
            }
            masks
        }
        let masks = dispatch!(Level::new(), simd => masks(simd, bytes, ends));
        Self { left: masks[0], masks, number: 0, length: bytes.len() }
    }

    #[inline(always)]
    pub fn next(&mut self) -> usize {
        while self.left == 0 {
            self.number += 1;
            let Some(&mask) = self.masks.get(self.number) else { return self.length };
            self.left = mask;
        }
        let place = 64 * self.number + self.left.trailing_zeros() as usize;
        self.left &= self.left - 1;
        place
    }
}

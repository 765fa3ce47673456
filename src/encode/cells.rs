//! Numbers in the smallest form that holds them.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

/// A run of numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    Bytes(Vec<u8>),
    Numbers(Vec<f64>),
}

impl Cells {
    /// Keeps numbers as bytes where they fit, so the same pixels give the same model whatever type they were saved as.
    pub fn compact(numbers: Vec<f64>) -> Self {
        let are_bytes =
            |run: &[f64]| run.iter().fold(true, |all, &number| all & (f64::from(nearest_byte(number)) == number));
        let bytes = dispatch!(Level::new(), _ => {
            numbers.chunks(64).all(are_bytes).then(|| numbers.iter().map(|&number| nearest_byte(number)).collect())
        });
        bytes.map_or(Self::Numbers(numbers), Self::Bytes)
    }

    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<f64> {
        match self {
            Self::Bytes(bytes) => bytes.get(index).map(|&byte| byte.into()),
            Self::Numbers(numbers) => numbers.get(index).copied(),
        }
    }

    /// The cells at these places.
    pub(crate) fn pick(&self, places: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Bytes(bytes) => Self::Bytes(places.map(|place| bytes[place]).collect()),
            Self::Numbers(numbers) => Self::Numbers(places.map(|place| numbers[place]).collect()),
        }
    }

    /// The least and the greatest of some cells.
    pub(crate) fn range(&self, places: Range<usize>) -> [f64; 2] {
        match self {
            Self::Bytes(bytes) => {
                let widen = |[low, high]: [u8; 2], &byte: &u8| [low.min(byte), high.max(byte)];
                bytes[places].iter().fold([u8::MAX, 0], widen).map(f64::from)
            }
            Self::Numbers(numbers) => range(&numbers[places]),
        }
    }
}

/// The least and the greatest of some numbers. NaN counts for nothing.
pub(crate) fn range(numbers: &[f64]) -> [f64; 2] {
    // Plain comparisons in several lanes run in SIMD, where `min` and `max` do not.
    let widen = |ends: &mut [[f64; 8]; 2], numbers: &[f64]| {
        for (lane, &x) in numbers.iter().enumerate() {
            ends[0][lane] = if x < ends[0][lane] { x } else { ends[0][lane] };
            ends[1][lane] = if x > ends[1][lane] { x } else { ends[1][lane] };
        }
    };
    let mut ends = [[f64::INFINITY; 8], [f64::NEG_INFINITY; 8]];
    let (runs, rest) = numbers.as_chunks::<8>();
    runs.iter().for_each(|run| widen(&mut ends, run));
    widen(&mut ends, rest);
    [ends[0].into_iter().fold(f64::INFINITY, f64::min), ends[1].into_iter().fold(f64::NEG_INFINITY, f64::max)]
}

/// The value that this share of some values lie below. It reorders them.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// At most `count` items, from all over a list.
pub(crate) fn sample<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(count).max(1))
}

/// The low bits of this sum are the number's nearest integer, which unlike a cast runs in SIMD.
#[inline(always)]
pub(crate) fn nearest_byte(number: f64) -> u8 {
    (number + (1_u64 << 52) as f64).to_bits() as u8
}

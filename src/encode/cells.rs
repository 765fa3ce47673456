//! Numbers in the smallest form that holds them.

use std::ops::Range;

/// A run of numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    Bytes(Vec<u8>),
    Numbers(Vec<f64>),
}

impl Cells {
    /// Keeps numbers as bytes where they fit, so the same pixels give the same model whatever type they were saved as.
    pub fn compact(numbers: impl Iterator<Item = f64> + Clone) -> Self {
        if numbers.clone().all(|number| f64::from(number as u8) == number) {
            Self::Bytes(numbers.map(|number| number as u8).collect())
        } else {
            Self::Numbers(numbers.collect())
        }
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
            Self::Numbers(numbers) => range(numbers[places].iter().copied()),
        }
    }
}

/// The least and the greatest of some numbers. NaN counts for nothing.
pub(crate) fn range(numbers: impl Iterator<Item = f64>) -> [f64; 2] {
    // Plain comparisons are several times as fast as `min` and `max`.
    let widen = |[low, high]: [f64; 2], x: f64| [if x < low { x } else { low }, if x > high { x } else { high }];
    numbers.fold([f64::INFINITY, f64::NEG_INFINITY], widen)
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

/// Faster than `fract`, which is a library call on x86-64's baseline.
pub(crate) fn is_whole(number: f64) -> bool {
    number as i64 as f64 == number
}

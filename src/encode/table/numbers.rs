//! A chunk's numbers, in the least memory that loses nothing.

use fearless_simd::{Level, dispatch};

use crate::encode::Cells;

/// Each cell's number, which is finite, or NaN. They end with the last cell that has one.
#[derive(Clone, Debug)]
pub enum Numbers {
    Plain(Cells),
    /// Numbers of few digits take half the memory as whole numbers over a power of ten. [`NO_DECIMAL`] is NaN.
    Decimals(Vec<i32>, f64),
    /// So do those that came as f32.
    Singles(Vec<f32>),
}

const DIVISORS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
const NO_DECIMAL: i32 = i32::MIN;

impl Numbers {
    pub fn new(cells: Cells) -> Self {
        let Cells::Numbers(mut numbers) = cells else { return Self::Plain(cells) };
        // The low bits of this sum are the nearest integer, which unlike a cast runs in SIMD.
        let units = |number: f64, divisor: f64| {
            if number.is_finite() { (number * divisor + (3_u64 << 51) as f64).to_bits() as i32 } else { NO_DECIMAL }
        };
        let fit = |numbers: &[f64], divisor: f64| {
            numbers.iter().fold(true, |all, &number| {
                all & ((decimal(units(number, divisor), divisor) == number) | !number.is_finite())
            })
        };
        let decimals = dispatch!(Level::new(), _ => {
            let divisor = DIVISORS.into_iter().find(|&divisor| numbers.chunks(64).all(|run| fit(run, divisor)));
            let scaled = |divisor| numbers.iter().map(|&number| units(number, divisor)).collect();
            divisor.map(|divisor| Self::Decimals(scaled(divisor), divisor))
        });
        decimals.unwrap_or_else(|| {
            dispatch!(Level::new(), _ => {
                numbers.iter_mut().for_each(|number| *number = if number.is_finite() { *number } else { f64::NAN });
                let is_single = |all, &number: &f64| all & ((f64::from(number as f32) == number) | number.is_nan());
                match numbers.chunks(64).all(|run| run.iter().fold(true, is_single)) {
                    true => Self::Singles(numbers.iter().map(|&number| number as f32).collect()),
                    false => Self::Plain(Cells::Numbers(numbers)),
                }
            })
        })
    }

    /// Appends what `map` makes of each.
    pub fn read(&self, mut map: impl FnMut(f64) -> f64, into: &mut Vec<f64>) {
        match self {
            Self::Plain(Cells::Bytes(bytes)) => into.extend(bytes.iter().map(|&byte| map(byte.into()))),
            Self::Plain(Cells::Numbers(numbers)) => into.extend(numbers.iter().map(|&number| map(number))),
            Self::Singles(numbers) => into.extend(numbers.iter().map(|&number| map(number.into()))),
            Self::Decimals(units, divisor) => {
                let start = into.len();
                into.resize(start + units.len(), 0.0);
                dispatch!(Level::new(), _ => for (to, &units) in into[start..].iter_mut().zip(units) {
                    *to = decimal(units, *divisor);
                });
                into[start..].iter_mut().for_each(|number| *number = map(*number));
            }
        }
    }

    pub fn get(&self, row: usize) -> Option<f64> {
        match self {
            Self::Plain(cells) => cells.get(row),
            Self::Singles(numbers) => numbers.get(row).map(|&number| number.into()),
            Self::Decimals(units, divisor) => Some(decimal(*units.get(row)?, *divisor)),
        }
    }
}

#[inline(always)]
fn decimal(units: i32, divisor: f64) -> f64 {
    (if units == NO_DECIMAL { f64::NAN } else { units.into() }) / divisor
}

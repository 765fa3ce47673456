//! Reads many plain numbers at once. Without branches or tables, the compiler makes SIMD of the arithmetic.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::Mark;
use super::plain::{ZEROS, non_digits, value_of};

/// The most texts that are read at once.
pub const RUN: usize = 128;
const SIGN: u64 = 1 << 63;

/// Some texts as words, and each one's length without its minus, which is in the top bit.
pub struct Bulk {
    words: [[u64; RUN]; 3],
    lengths: [u64; RUN],
}

impl Bulk {
    pub fn new() -> Self {
        Self { words: [[0; RUN]; 3], lengths: [0; RUN] }
    }

    /// Does what [`super::plain::plain`] does for some spans of a text, or else gives NaN. Returns how many got NaN.
    #[inline]
    pub fn read(
        &mut self,
        text: &[u8],
        span: impl Fn(usize) -> Range<usize>,
        mark: Option<Mark>,
        numbers: &mut [f64],
    ) -> usize {
        let unsigned = |row: usize| {
            let (span, negative) = (span(row), text.get(span(row).start) == Some(&b'-'));
            (
                span.start + usize::from(negative),
                span.len().saturating_sub(negative.into()) as u64,
                u64::from(negative) << 63,
            )
        };
        // No byte that is not a digit stands for 0.
        let mark = mark.map_or(0, |mark| u64::from(mark.sign() ^ b'0'));
        let count = numbers.len().min(RUN);
        let are_short = (0..count.min(8)).all(|row| unsigned(row).1 <= 8);
        for row in 0..count {
            let (start, length, sign) = unsigned(row);
            let bytes = text.get(start..).and_then(<[u8]>::first_chunk::<24>);
            let word = |place: usize| bytes.map_or(0, |bytes| u64::from_le_bytes(bytes.as_chunks().0[place]));
            (self.words[0][row], self.lengths[row]) = (word(0), length | sign);
            if !are_short {
                (self.words[1][row], self.words[2][row]) = (word(1), word(2));
            }
        }
        let Self { words: [first, second, third], lengths } = self;
        let signed = |magnitude: f64, length: u64| f64::from_bits(magnitude.to_bits() | length & SIGN);
        dispatch!(Level::new(), _ => {
            if are_short {
                for row in 0..count {
                    numbers[row] = signed(short(first[row], lengths[row] & !SIGN, mark), lengths[row]);
                }
            } else {
                for row in 0..count {
                    numbers[row] = signed(long([first[row], second[row], third[row]], lengths[row] & !SIGN, mark), lengths[row]);
                }
            }
            numbers.iter().filter(|number| number.is_nan()).count()
        })
    }
}

/// A word's digits without the mark, a one in the byte where that was, and whether all else is digits.
#[inline(always)]
fn join(digits: u64, mark: u64) -> (u64, u64, bool) {
    let point = non_digits(digits) >> 7;
    let before = point.saturating_sub(1);
    let at = point.wrapping_mul(0xff);
    (
        (digits & before) << 8 | (digits & !(before | at)),
        point,
        (point & before == 0) & (digits & at == point.wrapping_mul(mark)),
    )
}

#[inline(always)]
fn value(digits: u64) -> f64 {
    (value_of(digits) as i32).into()
}

/// Up to eight bytes.
#[inline(always)]
fn short(word: u64, length: u64, mark: u64) -> f64 {
    let (digits, point, fits) = join((word ^ ZEROS) << (64_u64.wrapping_sub(8 * length) & 63), mark);
    let is_number = if point == 0 { (word as u8 != b'0') | (length == 1) } else { length > 1 };
    let number = value(digits) / if point == 0 { 1.0 } else { value(point) };
    if fits & is_number & (length.wrapping_sub(1) < 8) { number } else { f64::NAN }
}

/// Up to 24 bytes, with the mark among the first eight. They are filled up with zeros, which change no fraction.
#[inline(always)]
fn long(words: [u64; 3], length: u64, mark: u64) -> f64 {
    let own = |place: usize| {
        let bits = 8 * length.saturating_sub(8 * place as u64);
        (words[place] ^ ZEROS) & if bits < 64 { (1 << bits) - 1 } else { u64::MAX }
    };
    let (first, point, fits) = join(own(0), mark);
    let second = own(1);
    let third = own(2);
    // The digits are exactly `high + low`, and the divisor is exact too.
    let upper = value(first) * 1e8 + value(second);
    let divisor = value(point) * 1e16;
    let high = upper * 1e8;
    let low = upper.mul_add(1e8, -(upper * 1e8)) + value(third);
    let quotient = high / divisor;
    let rest = ((-quotient).mul_add(divisor, high) + low) / divisor;
    // If a little more and a little less than the rest round alike, so does the exact sum.
    let [less, more] = [rest.mul_add(1.0 - 1e-14, quotient), rest.mul_add(1.0 + 1e-14, quotient)];
    let is_number = fits & (point > 1) & (non_digits(second) | non_digits(third) == 0) & (length <= 24);
    if is_number & (less == more) { less } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::encode::spelling::plain::plain;

    /// Checks each text that is read, and returns how many were not.
    fn unread(texts: &[String], mark: Option<Mark>) -> usize {
        let line = texts.concat() + &"7".repeat(24);
        let ends: Vec<usize> =
            texts.iter().scan(0, |end, text| Some(*end + text.len()).inspect(|next| *end = *next)).collect();
        let mut numbers = vec![0.0; texts.len()];
        let unread =
            Bulk::new().read(line.as_bytes(), |row| ends[row] - texts[row].len()..ends[row], mark, &mut numbers);
        for (text, number) in texts.iter().zip(numbers).filter(|(_, number)| !number.is_nan()) {
            assert_eq!(Some(number), plain(text, mark), "{text}");
        }
        unread
    }

    #[test]
    fn usual_numbers_are_read_and_to_the_last_bit() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        let mut missed = 0;
        for run in 0..4000 {
            let digits = run % 19;
            let size = 10_f64.powi(random.random_range(0..5));
            let texts: Vec<String> =
                (0..RUN).map(|_| format!("{:.digits$}", size * random.random_range(-1.0..1.0))).collect();
            missed += unread(&texts, Some(Mark::Point));
        }
        assert!(missed < 4000 * RUN / 100, "{missed}");
    }

    #[test]
    fn any_text_is_left_or_read_right() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        let letters: Vec<char> = "0123456789".repeat(3).chars().chain("0000...,,--e/:é ".chars()).collect();
        for run in 0..6000 {
            let text =
                |_| (0..random.random_range(0..[8, 27][run % 2])).filter_map(|_| letters.choose(&mut random)).collect();
            unread(&(0..RUN).map(text).collect::<Vec<_>>(), [Some(Mark::Point), Some(Mark::Comma), None][run % 3]);
        }
    }
}

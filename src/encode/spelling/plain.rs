//! Plain numbers, one at a time, and the arithmetic that takes eight digits as one word.

use super::Mark;

/// An f64 holds any whole number of this many digits.
pub const EXACT_DIGITS: usize = 15;
const ONES: u64 = u64::from_le_bytes([1; 8]);
pub(super) const ZEROS: u64 = ONES * b'0' as u64;

/// The nearest f64 to a number that says nothing else. With no `mark`, only whole numbers are read.
///
/// Whole numbers with a leading zero, a plus or too many digits are not plain: they may be codes or labels.
#[inline(always)]
pub fn plain(text: &str, mark: Option<Mark>) -> Option<f64> {
    let negative = *text.as_bytes().first()? == b'-';
    let digits = &text.as_bytes()[usize::from(negative)..];
    let start = first_word(digits)? ^ ZEROS;
    // The place of the first byte that is no digit. The zeros that pad a short word are none.
    let whole = (non_digits(start).trailing_zeros() / 8) as usize;
    match digits.get(whole) {
        None if start as u8 == 0 && whole > 1 => None,
        None => Some(value_of(start << (64 - 8 * whole)) as i64 as f64 * if negative { -1.0 } else { 1.0 }),
        Some(_) if digits.iter().all(u8::is_ascii_digit) => {
            (start as u8 != 0 && digits.len() <= EXACT_DIGITS).then(|| text.parse().ok())?
        }
        Some(&next) if Some(next) == mark.map(Mark::sign) || whole == 8 || (whole > 0 && next | 0x20 == b'e') => {
            scientific(text, mark?)
        }
        Some(_) => None,
    }
}

/// Up to eight bytes, the first lowest, without reading past them.
#[inline(always)]
pub fn first_word(bytes: &[u8]) -> Option<u64> {
    let last = bytes.len().checked_sub(1)?;
    let half = |half: &[u8; 4]| u64::from(u32::from_le_bytes(*half));
    Some(match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(word), _) => u64::from_le_bytes(*word),
        (_, Some((low, high))) => half(low) | half(high) << (8 * (last - 3)),
        _ => [0, last / 2, last].iter().fold(0, |word, &place| word | u64::from(bytes[place]) << (8 * place)),
    })
}

/// The top bit of each byte above 9. Only the lowest that is set can be trusted.
#[inline(always)]
pub(super) fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80)
}

/// The number whose digits are a word's bytes: pairs are joined, then fours, then the halves.
#[inline(always)]
pub(super) fn value_of(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

pub fn scientific(text: &str, mark: Mark) -> Option<f64> {
    match mark {
        Mark::Point => text.parse().ok(),
        Mark::Comma if text.contains('.') => None,
        Mark::Comma if !text.contains(',') => text.parse().ok(),
        Mark::Comma => text.replacen(',', ".", 1).parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn numbers_are_read_as_the_standard_library_reads_them() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        for _ in 0..100_000 {
            let number = random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-9..14));
            let digits = random.random_range(0..28);
            for text in [format!("{number:.digits$}"), format!("{number:.digits$e}"), number.to_string()] {
                assert_eq!(plain(&text, Some(Mark::Point)), text.parse().ok(), "{text}");
                assert_eq!(plain(&text.replace('.', ","), Some(Mark::Comma)), text.parse().ok(), "{text}");
            }
        }
    }

    #[test]
    fn any_text_is_refused_or_read_right() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        let letters: Vec<char> = "0123456789".repeat(4).chars().chain("....-e/:é ".chars()).collect();
        for _ in 0..300_000 {
            let text: String = (0..random.random_range(0..28)).filter_map(|_| letters.choose(&mut random)).collect();
            let got = plain(&text, Some(Mark::Point));
            assert!(got == text.parse().ok() || (got.is_none() && !text.contains(['.', 'e'])), "{text}: {got:?}");
        }
    }

    #[test]
    fn codes_and_words_are_not_plain() {
        for text in ["", "-", ".", "007", "000000001", "+1", "1234567890123456789", "e5", "1e", "inf", "1.2.3", "1,5"] {
            assert_eq!(plain(text, Some(Mark::Point)), None, "{text}");
        }
    }
}

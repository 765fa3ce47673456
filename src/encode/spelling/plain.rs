//! Plain numbers, which are most of the cells of most large files. Digits are taken eight at a time, as one word.

use fearless_simd::{Level, dispatch};

use super::Mark;

/// An f64 holds any whole number of this many digits.
pub const EXACT_DIGITS: usize = 15;
const ONES: u64 = u64::from_le_bytes([1; 8]);
const ZEROS: u64 = ONES * b'0' as u64;
/// The most bytes that are read here.
const LONGEST: usize = 24;
const POWERS_OF_FIVE: [u64; LONGEST] = powers(5);
const POWERS_OF_TEN: [u64; 17] = powers(10);

const fn powers<const COUNT: usize>(base: u64) -> [u64; COUNT] {
    let (mut powers, mut exponent) = ([1; COUNT], 1);
    while exponent < COUNT {
        powers[exponent] = base * powers[exponent - 1];
        exponent += 1;
    }
    powers
}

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
    let magnitude = if whole == digits.len() {
        ((start as u8 != 0) | (whole == 1)).then(|| value_of(start << (64 - 8 * whole)) as i64 as f64)
    } else if whole < 8 && Some(digits[whole]) == mark.map(Mark::sign) {
        fraction(digits, start, whole)
    } else if whole == 8 || (whole > 0 && digits[whole] | 0x20 == b'e') {
        None
    } else {
        return None;
    };
    let signed = |magnitude: f64| f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63);
    magnitude.map(signed).or_else(|| rare(text, digits, mark))
}

/// The most bytes of a text that [`short_ones`] reads.
pub const SHORT: u32 = 8;

/// As [`plain`], for many texts at once. Each is given by its length, and by the word whose top bytes it is.
///
/// Those that are too long or not plain become NaN. Returns how many did.
pub fn short_ones(words: &[u64], lengths: &[u64], mark: Option<Mark>, numbers: &mut [f64]) -> usize {
    // Without branches or tables, the compiler makes SIMD of it.
    #[inline(always)]
    fn one(word: u64, length: u64, mark: u64) -> f64 {
        let skipped = 64_u64.wrapping_sub(8 * length) & 63;
        let negative = (word >> skipped) & 0xff == u64::from(b'-');
        let skipped = (skipped + 8 * u64::from(negative)) & 63;
        let (digits, first) = ((word ^ ZEROS) >> skipped << skipped, ((word ^ ZEROS) >> skipped) & 0xff);
        // A one in the byte of the mark, if all else is digits.
        let point = non_digits(digits) >> 7;
        let (before, is_whole) = (point.saturating_sub(1), point == 0);
        let joined = (digits & before) << 8 | (digits & !(before | point.wrapping_mul(0xff)));
        let power = if is_whole { 1 } else { value_of(point) };
        let is_plain = (length.wrapping_sub(1 + u64::from(negative)) < u64::from(SHORT - u32::from(negative)))
            & (point & before == 0)
            & (digits & point.wrapping_mul(0xff) == point.wrapping_mul(mark))
            & if is_whole { (first != 0) | (skipped == 56) } else { skipped != 56 };
        let magnitude = f64::from(value_of(joined) as i32) / f64::from(power as i32);
        if is_plain { f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63) } else { f64::NAN }
    }
    // No byte that is not a digit stands for 0.
    let mark = mark.map_or(0, |mark| u64::from(mark.sign() ^ b'0'));
    dispatch!(Level::new(), _ => {
        let mut others = 0;
        for ((number, &word), &length) in numbers.iter_mut().zip(words).zip(lengths) {
            *number = one(word, length, mark);
            others += usize::from(number.is_nan());
        }
        others
    })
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
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80)
}

/// The number whose digits are a word's bytes: pairs are joined, then fours, then the halves.
#[inline(always)]
fn value_of(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// A number with its mark after `whole` digits. `start` is its first word.
#[inline(always)]
fn fraction(bytes: &[u8], start: u64, whole: usize) -> Option<f64> {
    let (length, places, before) = (bytes.len(), bytes.len() - whole - 1, (1 << (8 * whole)) - 1);
    // The digits before the mark move up into its place.
    let first = (start & before) << 8 | (start & !before << 8);
    // Up to 15 digits both sides are exact, so their quotient is the nearest f64.
    let divided = |mantissa: u64| mantissa as i64 as f64 / POWERS_OF_TEN[places] as i64 as f64;
    if length <= 8 {
        let first = first << (64 - 8 * length);
        return (non_digits(first) == 0 && length > 1).then(|| divided(value_of(first)));
    }
    let word = |bytes: Option<&[u8; 8]>| bytes.map(|word| u64::from_le_bytes(*word) ^ ZEROS);
    let last = |count: usize| Some(word(bytes.last_chunk())? & u64::MAX << (64 - 8 * count));
    if length <= 16 {
        let last = last(length - 8).filter(|&last| non_digits(first) | non_digits(last) == 0)?;
        return Some(divided(value_of(first) * POWERS_OF_TEN[length - 8] + value_of(last)));
    }
    let (middle, last) = (word(bytes[8..].first_chunk()).filter(|_| length <= LONGEST)?, last(length - 16)?);
    let mantissa = (value_of(first) * POWERS_OF_TEN[8] + value_of(middle))
        .checked_mul(POWERS_OF_TEN[length - 16])?
        .checked_add(value_of(last))?;
    (non_digits(first) | non_digits(middle) | non_digits(last) == 0).then(|| long_quotient(mantissa, places))
}

/// The nearest f64 to `mantissa / 10^places`.
#[inline(always)]
fn long_quotient(mantissa: u64, places: usize) -> f64 {
    // A quotient of about 62 bits, whose last tells whether anything was left over, rounds as the exact one does.
    let five = POWERS_OF_FIVE[places];
    let shift = 62 + (mantissa | 1).leading_zeros() - five.leading_zeros();
    let scaled = u128::from(mantissa) << shift;
    let quotient = (scaled / u128::from(five)) as u64;
    let sticky = quotient | u64::from(quotient.wrapping_mul(five) != scaled as u64);
    sticky as i64 as f64 * f64::from_bits(u64::from(1023 - shift - places as u32) << 52)
}

/// Exponents, long whole parts and very long fractions.
#[inline(never)]
fn rare(text: &str, digits: &[u8], mark: Option<Mark>) -> Option<f64> {
    if digits.iter().all(u8::is_ascii_digit) {
        return (digits[0] != b'0' && digits.len() <= EXACT_DIGITS).then(|| text.parse().ok())?;
    }
    scientific(text, mark?)
}

pub fn scientific(text: &str, mark: Mark) -> Option<f64> {
    match mark {
        Mark::Point => text.parse().ok(),
        Mark::Comma if text.contains('.') => None,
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
    fn many_at_once_are_read_as_each_alone() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        let letters: Vec<char> = "0000123456789....,,--e/:é ".chars().collect();
        for mark in [Some(Mark::Point), Some(Mark::Comma), None] {
            let line: String = (0..200_000).filter_map(|_| letters.choose(&mut random)).collect();
            let spans = (12..line.len()).map(|end| (end - end % 11, end));
            let spans: Vec<(usize, usize)> = spans.filter(|&(start, end)| line.get(start..end).is_some()).collect();
            let words: Vec<u64> =
                spans.iter().filter_map(|&(_, end)| first_word(&line.as_bytes()[end - 8..])).collect();
            let lengths: Vec<u64> = spans.iter().map(|&(start, end)| (end - start) as u64).collect();
            let mut numbers = vec![0.0; spans.len()];
            assert_eq!(
                short_ones(&words, &lengths, mark, &mut numbers),
                numbers.iter().filter(|number| number.is_nan()).count()
            );
            for (text, number) in spans.iter().map(|&(start, end)| &line[start..end]).zip(numbers) {
                let want = plain(text, mark).filter(|_| text.len() <= 8 && !text.contains('e'));
                assert_eq!(Some(number).filter(|number| !number.is_nan()), want, "{text}");
            }
        }
    }

    #[test]
    fn codes_and_words_are_not_plain() {
        for text in ["", "-", ".", "007", "000000001", "+1", "1234567890123456789", "e5", "1e", "inf", "1.2.3", "1,5"] {
            assert_eq!(plain(text, Some(Mark::Point)), None, "{text}");
        }
    }
}

//! Numbers, plain or dressed up with thousands, currency signs and units.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::encode::cells::is_whole;

/// An f64 holds any whole number of this many digits.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const CURRENCY_SIGNS: [char; 12] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '₫', '￥', '￡'];
const LONGEST_UNIT: usize = 12;

/// What stands between a number's whole part and its fraction.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Mark {
    #[strum(to_string = "point", serialize = ".")]
    Point,
    #[strum(to_string = "comma", serialize = ",")]
    Comma,
}

impl Mark {
    fn sign(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// The value of a number that says nothing else. With no `mark`, only whole numbers are read.
///
/// Whole numbers with a leading zero, a plus or too many digits are not plain: they may be codes or labels.
#[inline]
pub fn plain(text: &str, mark: Option<Mark>) -> Option<f64> {
    let (negative, digits) = match text.as_bytes() {
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    let (mut mantissa, mut point) = (0_u64, None);
    for (place, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            mantissa = mantissa.wrapping_mul(10).wrapping_add((byte - b'0').into());
        } else if point.is_none() && Some(byte) == mark.map(Mark::sign) {
            if digits.len() > EXACT_DIGITS + 1 {
                return scientific(text, mark?);
            }
            point = Some(place);
        } else {
            return if place > 0 && byte | 0x20 == b'e' { scientific(text, mark?) } else { None };
        }
    }
    let magnitude = match (point, digits) {
        (None, [] | [b'0', _, ..]) | (Some(_), [_]) => return None,
        (None, _) if digits.len() > EXACT_DIGITS => return None,
        (None, _) => mantissa as i64 as f64,
        // Both are exact, so the quotient is the nearest f64.
        (Some(point), _) => mantissa as i64 as f64 / POWERS_OF_TEN[digits.len() - point - 1],
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn scientific(text: &str, mark: Mark) -> Option<f64> {
    match mark {
        Mark::Point => text.parse().ok(),
        Mark::Comma if text.contains('.') => None,
        Mark::Comma => text.replacen(',', ".", 1).parse().ok(),
    }
}

/// A number and the unit beside it, which is empty if there is none.
#[derive(Debug, PartialEq)]
pub struct Amount<'a> {
    pub value: f64,
    pub unit: Cow<'a, str>,
}

/// Reads `$1,234.50`, `(12)`, `3,5 kg` and the like. `mark` decides only where both marks give a number.
pub fn amount(text: &str, mark: Mark) -> Option<Amount<'_>> {
    amount_with(text, mark).or_else(|| amount_with(text, mark.other()))
}

fn amount_with(text: &str, mark: Mark) -> Option<Amount<'_>> {
    let narrow = |letter: char| match letter {
        '−' | '–' => '-',
        '’' => '\'',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        '\u{ff01}'..='\u{ff5e}' => char::from((letter as u32 - 0xfee0) as u8),
        other => other,
    };
    if text.is_ascii() {
        return split(text, mark).map(|(value, unit)| Amount { value, unit: unit.into() });
    }
    let narrowed: String = text.chars().map(narrow).collect();
    split(&narrowed, mark).map(|(value, unit)| Amount { value, unit: unit.to_string().into() })
}

fn split(text: &str, mark: Mark) -> Option<(f64, &str)> {
    let bracketed = text.strip_prefix('(').and_then(|inside| inside.strip_suffix(')'));
    let text = bracketed.unwrap_or(text);
    let (first, last) =
        (text.bytes().position(|byte| byte.is_ascii_digit())?, text.rfind(|c: char| c.is_ascii_digit())?);
    let start = first - usize::from(text.as_bytes()[..first].ends_with(&[mark.sign()]));
    let end = last + 1 + usize::from(&text[last + 1..] == ".");
    let (before, after) = (&text[..start], &text[end..]);
    let (currency, unit) = (before.trim_matches(['+', '-', ' ']), after.strip_suffix('-').unwrap_or(after).trim());
    let minuses = before.matches('-').count() + usize::from(after.ends_with('-')) + usize::from(bracketed.is_some());
    let is_unit = unit.len() <= LONGEST_UNIT
        && unit.starts_with(|first: char| {
            first.is_alphabetic() || "%‰°℃℉".contains(first) || CURRENCY_SIGNS.contains(&first)
        });
    let unit = match (currency, unit) {
        _ if minuses > 1 => return None,
        ("", "") => "",
        ("", unit) if is_unit => unit,
        (currency, "") if is_currency(currency) => currency,
        _ => return None,
    };
    let magnitude = grouped(&text[start..end], mark)?;
    Some((if minuses == 1 { -magnitude } else { magnitude }, unit))
}

/// Such as `€` and `US$`.
pub fn is_currency(unit: &str) -> bool {
    unit.strip_suffix(CURRENCY_SIGNS).is_some_and(|country| country.len() <= 2)
}

/// Digits whose thousands may be marked, in threes or in the Indian manner.
fn grouped(text: &str, mark: Mark) -> Option<f64> {
    let (whole, fraction) = text.split_at(text.find([mark.sign().into(), 'e', 'E']).unwrap_or(text.len()));
    let Some(gap) = whole.chars().find(|letter| !letter.is_ascii_digit()) else { return scientific(text, mark) };
    let groups: Vec<&str> = whole.split(gap).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let regular = [mark.other().sign().into(), ' ', '\''].contains(&gap)
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| group.len() == 3 || (gap == ',' && group.len() == 2))
        && last.len() == 3;
    regular.then(|| scientific(&(groups.concat() + fraction), mark))?
}

/// What some cells say of their decimal mark.
#[derive(Clone, Debug, Default)]
pub struct MarkVotes {
    point: usize,
    comma: usize,
    /// Texts that are no number at all.
    others: usize,
    /// The first text, such as `1,234`, that each mark reads as another number.
    pub doubtful: Option<String>,
}

impl MarkVotes {
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut votes = Self::default();
        for text in texts.filter(|text| text.contains(['.', ','])) {
            match [Mark::Point, Mark::Comma].map(|mark| amount_with(text, mark)) {
                [Some(_), None] => votes.point += 1,
                [None, Some(_)] => votes.comma += 1,
                [Some(one), Some(other)] if one != other => _ = votes.doubtful.get_or_insert_with(|| text.into()),
                [None, None] => votes.others += 1,
                _ => {}
            }
        }
        votes
    }

    pub fn winner(&self) -> Option<Mark> {
        let mark = if self.comma > self.point { Mark::Comma } else { Mark::Point };
        (self.point + self.comma > self.others).then_some(mark)
    }
}

/// Whether a text is digits that start with a needless zero.
pub fn is_padded(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', _, ..]) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number as someone meant it: 0 for -0, and 0.1 for the f32 nearest to that.
pub fn written(number: f64) -> String {
    let was_f32 = !is_whole(number) && f64::from(number as f32) == number;
    if was_f32 { (number as f32).to_string() } else { (number + 0.0).to_string() }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn plain_numbers_are_read_as_the_standard_library_reads_them() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        for _ in 0..20_000 {
            let number = random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-9..14));
            let digits = random.random_range(0..20);
            for text in [format!("{number:.digits$}"), format!("{number:.digits$e}")] {
                assert_eq!(plain(&text, Some(Mark::Point)), text.parse().ok(), "{text}");
                assert_eq!(plain(&text.replace('.', ","), Some(Mark::Comma)), text.parse().ok(), "{text}");
            }
        }
    }

    #[test]
    fn codes_and_words_are_not_plain() {
        for text in ["", "-", ".", "007", "+1", "1234567890123456789", "e5", "1e", "inf", "1.2.3", "1,5"] {
            assert_eq!(plain(text, Some(Mark::Point)), None, "{text}");
        }
    }

    #[test]
    fn amounts_keep_their_value_and_unit() {
        let cases = [
            ("$1,234.50", 1234.5, "$"),
            ("-R$ 1.234,5", -1234.5, "R$"),
            ("(1 234)", -1234.0, ""),
            ("12,5-", -12.5, ""),
            ("−３.５ kg", -3.5, "kg"),
            ("1,23,456", 123_456.0, ""),
            ("1,234", 1234.0, ""),
            ("0,234", 0.234, ""),
            ("+.5e1%", 5.0, "%"),
        ];
        for (text, value, unit) in cases {
            assert_eq!(amount(text, Mark::Point), Some(Amount { value, unit: unit.into() }), "{text}");
        }
        assert_eq!(amount("1,234", Mark::Comma).unwrap().value, 1.234);
        for text in ["A1", "10-20", "5+", "1,2,3", "12 34", "2024-01-05", "<5", "--1", "1.2.10", "39,"] {
            assert_eq!(amount(text, Mark::Point), None, "{text}");
        }
    }
}

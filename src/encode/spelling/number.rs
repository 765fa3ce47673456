//! Numbers that are dressed up with thousands, currency signs and units.

use std::borrow::Cow;
use std::fmt::Write;

use super::mark::Mark;
use super::plain::{EXACT_DIGITS, scientific};

const CURRENCY_SIGNS: [char; 12] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '₫', '￥', '￡'];
const LONGEST_UNIT: usize = 12;

/// A number and the unit beside it, which is empty if there is none.
#[derive(Debug, PartialEq)]
pub struct Amount<'a> {
    pub value: f64,
    pub unit: Cow<'a, str>,
}

/// Reads `$1,234.50`, `(12)`, `3,5 kg` and the like. `mark` decides only where both marks give a number.
pub fn amount(text: &str, mark: Mark) -> Option<Amount<'_>> {
    amount_with(text, mark).or_else(|| {
        text.bytes().any(|byte| b".,".contains(&byte) || !byte.is_ascii()).then(|| amount_with(text, mark.other()))?
    })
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
    let first = text.bytes().position(|byte| byte.is_ascii_digit())?;
    let last = text.rfind(|c: char| c.is_ascii_digit())?;
    let start = first - usize::from(text.as_bytes()[..first].ends_with(&[mark.sign()]));
    let end = last + 1 + usize::from(&text[last + 1..] == ".");
    let before = &text[..start];
    let after = &text[end..];
    let currency = before.trim_matches(['+', '-', ' ']);
    let unit = after.trim_suffix('-').trim();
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

/// Whether a number's last zero may matter, as that of version 3.10 does.
#[inline]
pub fn may_be_version(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'.', b'1'..=b'9', b'0'])
}

/// Whether, with a zero more, it is likelier another version than the same number. 1.5 and 1.50 are two exports of one.
pub fn is_early_version(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'.', b'1'..=b'3'])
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
    let mut text = String::new();
    write(number, &mut text);
    text
}

/// The same, in place of what `text` holds.
pub fn write(number: f64, text: &mut String) {
    text.clear();
    _ = write!(text, "{}", number + 0.0);
    if text.len() > EXACT_DIGITS && !is_whole(number) && f64::from(number as f32) == number {
        text.clear();
        _ = write!(text, "{}", number as f32);
    }
}

/// Faster than `fract`, which is a library call on x86-64's baseline.
pub fn is_whole(number: f64) -> bool {
    number as i64 as f64 == number
}

#[cfg(test)]
mod tests {
    use super::*;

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

//! Words: when two are the same, and those that mean yes, no or nothing.

use arrayvec::ArrayString;
use unicode_normalization::UnicodeNormalization;

/// Words that say that a value is missing, in any column.
const ABSENT: [&str; 7] = ["na", "n/a", "nan", "null", "?", "<na>", "\\n"];
/// Words that say so among numbers and dates, though they could name a category.
const NO_VALUE: [&str; 14] =
    ["none", "nil", "missing", "unknown", "nat", "n.a.", "-", "--", "–", "—", ".", "inf", "infinity", "∞"];
const SPREADSHEET_ERRORS: [&str; 8] = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"];
/// None of those has more bytes.
const LONGEST: usize = 8;

/// The words that say in any column that a value is missing, in lower case.
pub fn absent_words() -> impl Iterator<Item = &'static str> {
    ABSENT.into_iter().chain(SPREADSHEET_ERRORS)
}

/// Without the spaces and the invisible characters around it.
#[inline]
pub fn trim(text: &str) -> &str {
    let is_visible = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    if is_visible(text.as_bytes().first()) && is_visible(text.as_bytes().last()) {
        return text;
    }
    text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\0' | '\u{200b}' | '\u{feff}'))
}

/// The one form of a text that looks the same however its accents are stored.
pub fn tidy(text: &str) -> String {
    let mut tidied = String::new();
    tidy_into(text, &mut tidied);
    tidied
}

/// The same, in place of what `into` holds.
pub fn tidy_into(text: &str, into: &mut String) {
    into.clear();
    if text.is_ascii() { into.push_str(trim(text)) } else { into.extend(trim(text).nfc()) }
}

/// What is left of a text without its letter case, its spacing, its style of letters and quotes, and a full stop.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_each(text, |letter| folded.push(letter));
    folded
}

/// The same a letter at a time, with no allocation.
pub fn fold_each(text: &str, mut put: impl FnMut(char)) {
    let plain = |letter| match letter {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '–' | '—' | '−' => '-',
        'ς' => 'σ',
        other => other,
    };
    let text = trim(text);
    let text = text.strip_suffix(['.', '．']).filter(|rest| !rest.is_empty()).unwrap_or(text);
    for (number, word) in text.split_whitespace().enumerate() {
        if number > 0 {
            put(' ');
        }
        if word.is_ascii() {
            word.bytes().for_each(|byte| put(byte.to_ascii_lowercase().into()));
        } else {
            word.nfkc().flat_map(char::to_lowercase).map(plain).for_each(&mut put);
        }
    }
}

/// A column's name, as far as it tells the column from others: `Sepal.Length` is `sepal length`.
pub fn name_key(name: &str) -> String {
    let name = fold(name);
    // NumPy writes a header as a comment.
    name.trim_prefix("# ").replace([' ', '_', '-', '.'], "")
}

/// The words of a name, in lower case. `trainImages` is two.
pub fn of_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        spaced.extend((after_lower && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

pub fn boolean(text: &str) -> Option<bool> {
    // Whatever overflows it is no such word.
    let mut word = ArrayString::<16>::new();
    fold_each(text, |letter| _ = word.try_push(letter));
    match word.as_str() {
        "true" | "yes" => Some(true),
        "false" | "no" => Some(false),
        _ => None,
    }
}

#[inline]
pub fn is_absent(text: &str) -> bool {
    text.len() <= LONGEST && absent_words().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a text says that there is no number or date here.
pub fn is_no_value(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).filter(|rest| !rest.is_empty()).unwrap_or(text);
    is_absent(unsigned)
        || (unsigned.len() <= LONGEST && NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(unsigned)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_fold_alike() {
        for spelling in ["zürich  süd", " ZÜRICH SÜD.", "Zu\u{308}rich\u{a0}Su\u{308}d", "Ｚürich Süd\0"] {
            assert_eq!(fold(spelling), "zürich süd");
        }
        assert_eq!([name_key("Sepal.Length "), name_key("sepal_length")], ["sepallength"; 2]);
    }

    #[test]
    fn some_words_are_missing_only_among_numbers() {
        for (word, absent, no_value) in [
            ("N/A", true, true),
            ("#DIV/0!", true, true),
            ("None", false, true),
            ("-Inf", false, true),
            ("n", false, false),
        ] {
            assert_eq!((is_absent(word), is_no_value(word)), (absent, no_value), "{word}");
        }
    }
}

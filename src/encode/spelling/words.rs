//! Words: when two are the same, and those that mean yes, no or nothing.

use unicode_normalization::UnicodeNormalization;

/// Words that say that a value is missing, in any column.
const ABSENT: [&str; 7] = ["na", "n/a", "nan", "null", "?", "<na>", "\\n"];
/// Words that say so among numbers and dates, though they could name a category.
const NO_VALUE: [&str; 14] =
    ["none", "nil", "missing", "unknown", "nat", "n.a.", "-", "--", "–", "—", ".", "inf", "infinity", "∞"];
const SPREADSHEET_ERRORS: [&str; 8] = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"];
/// None of those has more bytes.
const LONGEST: usize = 8;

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
    if text.is_ascii() { trim(text).into() } else { trim(text).nfc().collect() }
}

/// What is left of a text without its letter case, its spacing, its style of letters and quotes, and a full stop.
pub fn fold(text: &str) -> String {
    let straight = |letter| match letter {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '–' | '—' | '−' => '-',
        other => other,
    };
    let plain: String = if text.is_ascii() { text.into() } else { text.nfkc().map(straight).collect() };
    let lower = trim(&plain).to_lowercase();
    let words = lower.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(&lower).split_whitespace();
    words.collect::<Vec<_>>().join(" ")
}

/// A column's name, as far as it tells the column from others: `Sepal.Length` is `sepal length`.
pub fn name_key(name: &str) -> String {
    let name = fold(name);
    // NumPy writes a header as a comment.
    name.strip_prefix("# ").unwrap_or(&name).replace([' ', '_', '-', '.'], "")
}

/// The words of a name, in lower case. `trainImages` is two.
pub fn of_name(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((after_lower && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

pub fn boolean(text: &str) -> Option<bool> {
    match fold(text).as_str() {
        "true" | "yes" => Some(true),
        "false" | "no" => Some(false),
        _ => None,
    }
}

#[inline]
pub fn is_absent(text: &str) -> bool {
    text.len() <= LONGEST && ABSENT.iter().chain(&SPREADSHEET_ERRORS).any(|word| word.eq_ignore_ascii_case(text))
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

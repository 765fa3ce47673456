//! Small pieces of messages and reports.

/// How many characters of a user's text a message shows.
const LONGEST_QUOTE: usize = 60;

/// A count with its thousands marked, and its noun: `1 row`, `60,000 rows`, `3 classes`.
pub fn count(number: usize, noun: &str) -> String {
    let noun = match noun.strip_suffix('y') {
        _ if number == 1 => noun.into(),
        Some(stem) => format!("{stem}ies"),
        None => format!("{noun}{}", if noun.ends_with('s') { "es" } else { "s" }),
    };
    format!("{} {noun}", thousands(number))
}

pub(crate) fn thousands(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// An amount of memory: `1.50 GiB`.
pub(crate) fn size(bytes: usize) -> String {
    indicatif::HumanBytes(bytes as u64).to_string()
}

/// A user's text, cut short and with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    let shown = |letter: char| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() };
    let start: String = text.chars().take(LONGEST_QUOTE).map(shown).collect();
    if text.chars().nth(LONGEST_QUOTE).is_some() { start + "..." } else { start }
}

pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text))
}

/// `a, b and c`; or, of more than `most` items, `a, b and 7 more`.
pub(crate) fn listed(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let mut items: Vec<String> = items.take(most).collect();
    let last = if more > 0 { format!("{} more", thousands(more)) } else { items.pop().unwrap_or_default() };
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// A shape as people write it: `28 x 28`.
pub(crate) fn shape(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

/// A number to four significant digits, or to its last whole digit.
pub(crate) fn figure(number: f64) -> String {
    significant(number, 4)
}

pub(crate) fn significant(number: f64, digits: usize) -> String {
    let rounded: f64 = format!("{number:.0$e}", digits - 1).parse().unwrap_or(number);
    match number.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e15 if size < 10_f64.powi(digits as i32) => rounded.to_string(),
        1e-4..1e15 => format!("{number:.0}"),
        _ => format!("{rounded:e}"),
    }
}

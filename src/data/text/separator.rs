//! Finds a file's separator: the one that gives the most regular rows, and among those the most values.

use super::records::{Fault, first_rows};
use crate::data::Separator;
use crate::data::grid::{Row, usual_width};
use crate::encode::Hints;
use crate::encode::spelling::{self, words};

/// How many of the head's last rows, and how many cells of each, show the separator. A title is not among them.
const TELLING_ROWS: usize = 30;
const TELLING_CELLS: usize = 64;

pub fn find(head: &str, hints: &Hints) -> Separator {
    // The lone input of a model may hold commas and spaces.
    let first = head.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim_matches('"');
    let is_first = |name: &String| words::name_key(name) == words::name_key(first);
    if hints.trained && hints.names.len() == 2 && hints.names.iter().any(is_first) {
        return Separator::None;
    }
    let scored = Separator::usual().filter_map(|separator| Some((separator, score(head, separator)?)));
    let best = scored.reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.map_or(Separator::None, |(separator, _)| separator)
}

fn score(head: &str, separator: Separator) -> Option<f64> {
    let occurs = if let Separator::Byte(byte) = separator {
        head.contains(char::from(byte))
    } else {
        head.contains([' ', '\t'])
    };
    let (rows, fault) = occurs.then(|| first_rows(head, 1, separator))?;
    match fault {
        Some((_, Fault::TooWide)) => return Some(f64::MAX),
        // A stray quote should get its own error, and not spoil the right separator.
        Some((_, Fault::OpenQuote)) if rows.len() < TELLING_ROWS => return score(&head.replace('"', ""), separator),
        _ => {}
    }
    let rows = &rows[rows.len().saturating_sub(TELLING_ROWS)..];
    let width = Some(usual_width(rows)).filter(|&width| width > 1)?;
    let regular: Vec<&Row> = rows.iter().filter(|row| row.width() == width).collect();
    let texts: Vec<&str> = regular.iter().flat_map(|row| row.texts().take(TELLING_CELLS)).collect();
    let regularity = regular.len() as f64 / rows.len() as f64;
    // A tab may not stand between a number and its unit here.
    let is_value = |text: &str| !text.contains('\t') && spelling::is_value(text);
    let others = texts.iter().filter(|text| !is_value(text)).count() as f64 / texts.len() as f64;
    // A cell that still holds another separator was probably cut in the wrong place, as at a decimal comma.
    let is_rival = |byte: u8| b",;|\t".contains(&byte) && separator != Separator::Byte(byte);
    let is_unsplit = |text: &str| text.bytes().any(is_rival) && !is_value(text);
    let unsplit = rows.iter().filter(|row| row.texts().any(is_unsplit)).count() as f64 / rows.len() as f64;
    if separator != Separator::Spaces {
        return (regularity >= 0.25).then_some(regularity - others - 0.5 * unsplit);
    }
    // Spaces occur in text anyway, so words count more against them, and other separators far more.
    (regularity >= 0.5).then_some(regularity - 1.5 * others - 2.0 * unsplit)
}

//! Aligned text, and cells of CSV.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

const LINE_WIDTH: usize = 80;
const GAP: &str = "  ";
/// A longer word in a last column of text, such as a path, runs past the line and narrows no other row.
const LONG_WORD: usize = 30;

/// A line's title, which is empty where it continues the one above, and its text.
pub type Line = (&'static str, String);

pub fn titled(title: &'static str, texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = Line> {
    std::iter::once(title).chain(std::iter::repeat("")).zip(texts)
}

/// Rows of cells in aligned columns, wrapped to fit a line. The columns from `first_number` on are aligned to the right.
pub fn table<Row: AsRef<[String]>>(rows: &[Row], first_number: usize) -> String {
    let widths = column_widths(rows, first_number);
    let mut text = String::new();
    for row in rows {
        let cells: Vec<_> = row.as_ref().iter().zip(&widths).map(|(cell, &width)| wrap(cell, width)).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let padded = |column: usize| {
                let part = cells[column].get(line).map_or("", |part| part);
                let padding = " ".repeat(widths[column].saturating_sub(part.width()));
                if column < first_number { format!("{part}{padding}") } else { format!("{padding}{part}") }
            };
            text += Vec::from_fn(cells.len(), padded).join(GAP).trim_end();
            text.push('\n');
        }
    }
    text
}

/// The widest column gives way first. A table that cannot fit even so stays whole.
fn column_widths<Row: AsRef<[String]>>(rows: &[Row], first_number: usize) -> Vec<usize> {
    let columns = rows.first().map_or(0, |row| row.as_ref().len());
    let cells = |column: usize| rows.iter().map(move |row| row.as_ref()[column].as_str());
    let whole = Vec::from_fn(columns, |column| cells(column).map(str::width).max().unwrap_or(0));
    let least = Vec::from_fn(columns, |column| {
        let longest_word = cells(column).flat_map(|cell| cell.split(' ')).map(str::width).max().unwrap_or(0);
        if column + 1 == columns && column < first_number { longest_word.min(LONG_WORD) } else { longest_word }
    });
    let mut widths = whole.clone();
    while widths.iter().sum::<usize>() + GAP.len() * columns > LINE_WIDTH + GAP.len() {
        let widest = (0..columns).filter(|&column| widths[column] > least[column]).max_by_key(|&column| widths[column]);
        let Some(widest) = widest else { return whole };
        widths[widest] -= 1;
    }
    widths
}

/// Some lines, each wrapped to fit and ended.
pub fn paragraph(text: &str) -> String {
    wrap(text, LINE_WIDTH).join("\n") + "\n"
}

fn wrap(text: &str, width: usize) -> Vec<Cow<'_, str>> {
    let whole_words = textwrap::Options::new(width).break_words(false);
    textwrap::wrap(text, whole_words.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// A user's text as a cell of CSV. It stays text in a spreadsheet too.
pub fn csv_cell(text: &str) -> String {
    let is_formula = text.len() > 1
        && (text.starts_with('=') || (text.starts_with(['+', '-', '@']) && text.contains(['(', '|', '!'])));
    let text = if is_formula { format!("'{text}") } else { text.into() };
    // A spreadsheet may split at a semicolon or a tab too.
    if text.contains([',', ';', '\t', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_cell_wraps_between_words_and_a_path_stays_whole() {
        let path = "folder-name/".repeat(8);
        let rows = [["warning".into(), "seven77 ".repeat(10)], ["model".into(), format!("in {path}")]];
        let want =
            format!("warning  {}seven77\n         seven77\nmodel    in\n         {path}\n", "seven77 ".repeat(8));
        assert_eq!(table(&rows, 2), want);
    }

    #[test]
    fn a_table_that_cannot_fit_is_not_wrapped() {
        let mut row = vec!["1234567".to_string(); 12];
        row[0] = "two words".into();
        assert_eq!(table(&[row], 1).lines().count(), 1);
    }
}

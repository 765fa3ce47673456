//! Aligned text, and cells of CSV.

use unicode_width::UnicodeWidthStr;

/// A line's title, which is empty where it continues the one above, and its text.
pub type Line = (&'static str, String);

pub fn titled(title: &'static str, texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = Line> {
    std::iter::once(title).chain(std::iter::repeat("")).zip(texts)
}

/// Rows of cells in aligned columns. The columns from `first_number` on are aligned to the right.
pub fn table<Row: AsRef<[String]>>(rows: &[Row], first_number: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| row.as_ref()[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, |row| row.as_ref().len())).map(width).collect();
    let line = |row: &Row| {
        let cells = row.as_ref().iter().zip(widths.iter().copied()).enumerate();
        let pad = |(column, (cell, width)): (usize, (&String, usize))| {
            let padding = " ".repeat(width - cell.width());
            if column < first_number { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        };
        cells.map(pad).collect::<Vec<_>>().join("  ").trim_end().to_string() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A user's text as a cell of CSV. It stays text in a spreadsheet too.
pub fn csv_cell(text: &str) -> String {
    let is_formula = text.len() > 1
        && (text.starts_with('=') || (text.starts_with(['+', '-', '@']) && text.contains(['(', '|', '!'])));
    let text = if is_formula { format!("'{text}") } else { text.into() };
    // A spreadsheet may split at a semicolon or a tab too.
    if text.contains([',', ';', '\t', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

//! Results as text for people. Everything here is a pure function.

mod answers;
mod contact_sheet;
mod data;
mod export;
mod lab;
mod model;
mod page;
mod plot;
mod scores;
mod search;
mod training;

use std::fmt::Display;

use unicode_width::UnicodeWidthStr;

pub use self::answers::{AnswerColumns, AnswerWriter};
pub use self::contact_sheet::{contact_rows, contact_sheet};
pub use self::data::{schema, schema_json};
pub use self::export::export;
pub use self::lab::{experiments, findings, findings_files, findings_json};
pub use self::model::{model, model_json, stored_columns};
pub use self::page::{evaluation_page, training_page};
pub use self::scores::{evaluation, threshold};
pub use self::search::leaderboard;
pub use self::training::{account, summary, summary_json};
use crate::bench::Timing;
use crate::check::Outcome;
use crate::gpu::AdapterInfo;
use crate::wording::count;

/// A line's title, which is empty where it continues the one above, and its text.
type Line = (&'static str, String);

fn titled(title: &'static str, texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = Line> {
    std::iter::once(title).chain(std::iter::repeat("")).zip(texts)
}

/// Rows of cells in aligned columns. The columns from `first_number` on are aligned to the right.
fn table<Row: AsRef<[String]>>(rows: &[Row], first_number: usize) -> String {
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
fn csv_cell(text: &str) -> String {
    let is_formula = text.len() > 1
        && (text.starts_with('=') || (text.starts_with(['+', '-', '@']) && text.contains(['(', '|', '!'])));
    let text = if is_formula { format!("'{text}") } else { text.into() };
    // A spreadsheet may split at a semicolon or a tab too.
    if text.contains([',', ';', '\t', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

pub fn timings(timings: &[Timing]) -> String {
    let mut rows = vec![["workload", "device", "plan", "precision", "batch", "members", "us a step"].map(String::from)];
    let detail = |name: &str, us: String| [&format!("  {name}"), "", "", "", "", "", &us].map(String::from);
    for timing in timings {
        let Timing { workload, device, plan, precision, batch, members, us_per_step, .. } = timing;
        let cells: [&dyn Display; 7] =
            [workload, device, plan, precision, batch, members, &format!("{us_per_step:.1}")];
        rows.push(cells.map(ToString::to_string));
        rows.extend(timing.kernels.iter().map(|kernel| detail(&kernel.name, format!("{:.1}", kernel.us_per_step))));
        rows.extend(timing.us_per_predicted_row.map(|us| detail("predicting a row", format!("{us:.3}"))));
    }
    table(&rows, 4)
}

pub fn devices(adapters: &[AdapterInfo], threads: usize) -> String {
    let mut rows = vec![
        ["device", "kind", "backend", "driver", "workgroup memory", "largest buffer", "mixed precision"]
            .map(String::from),
    ];
    rows.extend(adapters.iter().map(|AdapterInfo { name, kind, backend, driver, limits }| {
        let sizes = [format!("{} KiB", limits.workgroup_bytes >> 10), format!("{} MiB", limits.binding_bytes >> 20)];
        [
            name.as_str(),
            &kind.to_string(),
            backend,
            driver,
            &sizes[0],
            &sizes[1],
            if limits.matrices.is_some() { "yes" } else { "no" },
        ]
        .map(String::from)
    }));
    rows.push(["cpu", &count(threads, "thread"), "", "", "", "", "no"].map(String::from));
    table(&rows, 4)
}

/// A line for each subject, and then one for each comparison that failed.
pub fn check(outcomes: &[Outcome]) -> String {
    let mut rows = vec![["subject", "result", "comparisons", "worst error"].map(String::from)];
    for outcome in outcomes {
        if rows.iter().all(|row| row[0] != outcome.subject) {
            let own = || outcomes.iter().filter(|other| other.subject == outcome.subject);
            let result = if own().all(|outcome| outcome.passed) { "ok" } else { "FAILED" };
            let worst = own().map(|outcome| outcome.error).fold(0.0, f64::max);
            rows.push([outcome.subject.clone(), result.into(), own().count().to_string(), format!("{worst:.1e}")]);
        }
    }
    let failures = outcomes.iter().filter(|outcome| !outcome.passed).map(|outcome| {
        let Outcome { subject, case, quantity, error, tolerance, .. } = outcome;
        format!("{subject}: {case}: the error in the {quantity} is {error:.1e}, and {tolerance:.0e} is allowed\n")
    });
    table(&rows, 2) + &failures.collect::<String>()
}

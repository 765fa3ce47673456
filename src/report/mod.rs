//! Results as text for people. Everything here is a pure function.

mod training;

use std::fmt::Display;

use crate::bench::Timing;
use crate::check::Outcome;
use crate::gpu::AdapterInfo;
use crate::model::Metrics;
pub use training::summary;

/// Rows of cells in aligned columns. The columns from `first_number` on are aligned to the right.
fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]], first_number: usize) -> String {
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).enumerate();
        let pad = |(column, (cell, width))| {
            if column < first_number { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        cells.map(pad).collect::<Vec<_>>().join("  ").trim_end().to_string() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A count with its thousands marked, and its noun: `1 row`, `60,000 rows`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

pub fn metrics(metrics: &Metrics) -> String {
    let Metrics { rows, loss, accuracy } = *metrics;
    format!("accuracy {:.2}%, loss {loss:.4}, on {}", 100.0 * accuracy, count(rows as u64, "row"))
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
    rows.push(["cpu", &count(threads as u64, "thread"), "", "", "", "", "no"].map(String::from));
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

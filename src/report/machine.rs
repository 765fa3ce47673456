//! What `perc bench`, `perc devices` and `perc check` say of this machine.

use std::fmt::Display;

use super::layout::table;
use crate::bench::Timing;
use crate::check::Outcome;
use crate::gpu::AdapterInfo;
use crate::wording::count;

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

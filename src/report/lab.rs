//! An experiment's findings as text, JSON and files.

use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::layout::{csv_cell, paragraph, table};
use crate::lab::{Experiment, Findings, Table};
use crate::plot;
use crate::plot::Figure;
use crate::wording::{count, printable, significant};

/// The most rows of estimates that the terminal shows of one table.
const MOST_ROWS: usize = 60;

/// Each experiment with its question.
pub fn experiments() -> String {
    let rows: Vec<_> = Experiment::VARIANTS.iter().map(|one| [one.to_string(), one.question().into()]).collect();
    table(&rows, 2) + "\n`perc lab EXPERIMENT` runs one, and `perc lab --help` lists the flags.\n"
}

/// The settings, the facts, the tables and the first figure. `coloured` allows a terminal's colours.
pub fn findings(findings: &Findings, coloured: bool) -> String {
    let Findings { experiment, device, seconds, .. } = findings;
    let flag = |(flag, value): (&String, &Value)| format!("--{flag} {}", argument(value));
    let flags: Vec<String> = findings.settings.iter().map(flag).collect();
    let mut parts =
        vec![format!("{}{}\n{seconds:.2} s on {device}\n", paragraph(experiment.question()), flags.join(" "))];
    let seven_digits = |number| significant(number, 7);
    let facts: Vec<_> = findings
        .facts
        .iter()
        .map(|fact| [fact.name.into(), cell(&fact.value, &seven_digits), fact.meaning.into()])
        .collect();
    parts.extend((!facts.is_empty()).then(|| table(&facts, 3)));
    parts.extend(findings.tables.iter().map(text_table));
    parts.extend(findings.figures.first().map(|figure| plot::terminal(figure, coloured)));
    parts.join("\n")
}

/// One object, with an entry for each fact and each table.
pub fn findings_json(findings: &Findings) -> Value {
    let Findings { experiment, settings, device, seconds, run_seconds, .. } = findings;
    let mut object = json!({
        "experiment": experiment.to_string(),
        "settings": settings,
        "device": device,
        "seconds": seconds,
        "run_seconds": run_seconds,
    });
    findings.facts.iter().for_each(|fact| object[fact.name] = fact.value.clone());
    findings.tables.iter().for_each(|table| object[table.name] = json!(table.rows));
    findings.problem.iter().for_each(|problem| object["problem"] = problem.clone());
    object["figures"] = json!(findings.figures);
    object
}

/// The name and the contents of each file: every figure as SVG and as CSV, and every table as CSV.
pub fn findings_files(findings: &Findings) -> Vec<(String, String)> {
    let file = |name: &str, end: &str, contents| (format!("{}-{name}.{end}", findings.experiment), contents);
    let figures = findings.figures.iter();
    let mut files: Vec<_> = figures
        .flat_map(|one| [file(&one.name, "svg", plot::svg(one)), file(&one.name, "csv", figure_csv(one))])
        .collect();
    files.extend(findings.tables.iter().map(|table| file(&format!("table-{}", table.name), "csv", csv(&table.rows))));
    files.extend(findings.problem.iter().map(|problem| file("problem", "json", format!("{problem}\n"))));
    files
}

/// A value as it is written after a flag in a shell.
fn argument(value: &Value) -> String {
    let text = |value: &Value| match value {
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(text) => text.replace(char::is_control, "?"),
        other => cell(other, &|number| significant(number, 12)),
    };
    let text =
        value.as_array().map_or_else(|| text(value), |values| values.iter().map(text).collect::<Vec<_>>().join(","));
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_-+.,/".contains(letter));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn cell(value: &Value, write: &dyn Fn(f64) -> String) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => printable(text),
        Value::Number(number) if number.is_f64() => number.as_f64().map_or_default(write),
        Value::Array(values) => values.iter().map(|value| cell(value, write)).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn text_table(Table { caption, rows, exact, .. }: &Table) -> String {
    let write = |number: f64| match number.abs() {
        ..1e-13 if *exact => "0.000000".into(),
        1e-4..1e9 if *exact => format!("{number:.6}"),
        _ => significant(number, 4),
    };
    let Some(first) = rows.first() else { return String::new() };
    let shown = if *exact { rows.len() } else { rows.len().min(MOST_ROWS) };
    let mut cells: Vec<Vec<String>> = vec![first.keys().cloned().collect()];
    cells.extend(rows[..shown].iter().map(|row| row.values().map(|value| cell(value, &write)).collect()));
    let text = paragraph(&caption.replace('\n', " "))
        + &table(&cells, first.values().take_while(|value| value.is_string()).count());
    if shown == rows.len() {
        text
    } else {
        format!("{text}--json and --output have {} more.\n", count(rows.len() - shown, "row"))
    }
}

/// A row for each point. The columns of x and y are named after their axes.
fn figure_csv(Figure { x, y, series, .. }: &Figure) -> String {
    let has_bands = series.iter().any(|series| !series.band.is_empty());
    let rows = series.iter().flat_map(|series| {
        series.points.iter().enumerate().map(move |(index, point)| {
            let mut row = Map::from_iter([
                ("series".into(), json!(series.label)),
                (x.label.clone(), json!(point[0])),
                (y.label.clone(), json!(point[1])),
            ]);
            if has_bands {
                row.extend(
                    [("low", 0), ("high", 1)]
                        .map(|(name, end)| (name.into(), json!(series.band.get(index).map(|band| band[end])))),
                );
            }
            row
        })
    });
    csv(&rows.collect::<Vec<_>>())
}

/// A list takes a column for each of its values.
fn csv(rows: &[Map<String, Value>]) -> String {
    let names = |(name, value): (&String, &Value)| match value {
        Value::Array(values) => (1..=values.len()).map(|place| csv_cell(&format!("{name}_{place}"))).collect(),
        _ => vec![csv_cell(name)],
    };
    let write = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => csv_cell(text),
        other => other.to_string(),
    };
    let cells = |value: &Value| {
        value.as_array().map_or_else(|| vec![write(value)], |values| values.iter().map(write).collect())
    };
    let header = rows.first().map(|row| row.iter().flat_map(names).collect::<Vec<_>>());
    let lines = header.into_iter().chain(rows.iter().map(|row| row.values().flat_map(cells).collect()));
    lines.map(|cells| cells.join(",") + "\n").collect()
}

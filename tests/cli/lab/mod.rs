//! `perc lab`

mod backprop;
mod devices;
mod output;
mod problems;
mod references;

use serde_json::Value;

use crate::sandbox::Sandbox;

#[track_caller]
fn lab(arguments: &str) -> Value {
    Sandbox::new().json(&format!("lab {arguments}"))
}

/// One column of a table, or all of a list.
#[track_caller]
fn column(table: &Value, name: &str) -> Vec<f64> {
    let cell = |row: &Value| if name.is_empty() { row.as_f64() } else { row[name].as_f64() };
    table.as_array().unwrap().iter().map(|row| cell(row).unwrap_or_else(|| panic!("no {name} in {row}"))).collect()
}

/// Within a tolerance, which is relative for values above 1.
#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    let close = |(got, want): (&f64, &f64)| (got - want).abs() <= tolerance * want.abs().max(1.0);
    assert!(got.len() == want.len() && got.iter().zip(want).all(close), "{got:?}, want {want:?}");
}

#[track_caller]
fn facts<const COUNT: usize>(findings: &Value, names: [&str; COUNT]) -> [f64; COUNT] {
    names.map(|name| findings[name].as_f64().unwrap_or_else(|| panic!("no {name} in {findings}")))
}

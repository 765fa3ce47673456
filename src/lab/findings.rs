//! What an experiment found, as data. `report` turns it into text, JSON and files.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Experiment;
use crate::plot::Figure;

/// In all its values, null stands for a number that is undefined or has overflowed.
#[derive(Clone, Debug)]
pub struct Findings {
    pub experiment: Experiment,
    /// The value of each flag that the experiment takes.
    pub settings: Map<String, Value>,
    pub device: String,
    pub seconds: f64,
    /// The part of the time that the runs and their statistics took: not reading, solving, or compiling a descent.
    pub run_seconds: f64,
    pub facts: Vec<Fact>,
    pub tables: Vec<Table>,
    /// The first is the one to show where there is room for only one.
    pub figures: Vec<Figure>,
    /// A network that was made up or built in, as `--problem` takes it.
    pub problem: Option<Value>,
}

/// One value with its name.
#[derive(Clone, Debug)]
pub struct Fact {
    pub name: &'static str,
    pub value: Value,
    pub meaning: &'static str,
}

/// Rows that have the same names for their cells.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: &'static str,
    pub caption: String,
    pub rows: Vec<Map<String, Value>>,
    /// Whether its numbers are exact to six decimals. Otherwise they are estimates, and four digits do.
    pub exact: bool,
}

impl Findings {
    pub(super) fn new(experiment: Experiment, settings: Map<String, Value>, device: String) -> Self {
        let (facts, tables, figures) = Default::default();
        Self { experiment, settings, device, seconds: 0.0, run_seconds: 0.0, facts, tables, figures, problem: None }
    }

    pub(super) fn fact(&mut self, name: &'static str, value: impl Serialize, meaning: &'static str) {
        self.facts.push(Fact { name, value: json!(value), meaning });
    }

    pub(super) fn with(
        mut self,
        tables: impl IntoIterator<Item = Table>,
        figures: impl IntoIterator<Item = Figure>,
    ) -> Self {
        self.tables.extend(tables);
        self.figures.extend(figures);
        self
    }
}

impl Table {
    pub(super) fn new(name: &'static str, caption: impl Into<String>) -> Self {
        Self { name, caption: caption.into(), rows: Vec::new(), exact: false }
    }

    pub(super) fn exact(name: &'static str, caption: impl Into<String>) -> Self {
        Self { exact: true, ..Self::new(name, caption) }
    }

    /// Adds the row that a JSON object holds, and returns it for more cells.
    pub(super) fn push(&mut self, row: Value) -> &mut Map<String, Value> {
        self.rows.push_mut(row.as_object().cloned().unwrap_or_default())
    }
}

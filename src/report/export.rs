//! What an ONNX file takes and gives.

use super::layout::{paragraph, table, titled};
use super::model::stored_values;
use crate::encode::Encoder;
use crate::model::onnx::{Export, Port};
use crate::wording::{count, printable};

/// How many inputs get a line.
const MOST_INPUTS: usize = 60;

pub fn export(Export { inputs, outputs, .. }: &Export, encoder: &Encoder) -> String {
    let lines = |title: &'static str, ports: &[Port]| {
        let line = |((title, name), port): ((&str, String), &Port)| {
            let sizes: String = port.shape.iter().map(|size| format!(", {size}")).collect();
            [title.into(), name, format!("{} [batch{sizes}]", port.element), port.meaning.clone()]
        };
        titled(title, ports.iter().map(|port| printable(&port.name))).zip(ports).map(line).collect::<Vec<_>>()
    };
    let (shown, more) = inputs.split_at(inputs.len().min(MOST_INPUTS));
    let rest = (!more.is_empty()).then(|| format!("--json also lists {}.\n", count(more.len(), "more input")));
    table(&[lines("inputs", shown), lines("outputs", outputs)].concat(), 4)
        + &rest.unwrap_or_default()
        + &paragraph(&format!("The file stores {}.", stored_values(encoder)))
}

//! What a model file holds.

use std::ops::Range;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::data;
use super::layout::table;
use crate::encode::{Amount, Encoder, Feature, InputCode, Outputs};
use crate::model::Ensemble;
use crate::wording::{count, figure, listed, printable, shape, thousands};

pub fn model(model: &Ensemble) -> String {
    let Ensemble { network, encoder, members, settings, .. } = model;
    let inputs = match &encoder.inputs {
        InputCode::Table(features) => {
            let embedding = network.embedding();
            let embedded =
                (!embedding.is_empty()).then(|| format!(", {} of them embedded", thousands(embedding.tables.len())));
            format!(
                "{} from {}{}",
                thousands(embedding.outputs),
                count(features.len(), "column"),
                embedded.unwrap_or_default()
            )
        }
        InputCode::Images(pixels) => {
            let [low, high] = pixels.range.map(figure);
            let transposed = if pixels.transposed { ", stored transposed" } else { "" };
            let matching = if pixels.foreground_statistics.is_some() {
                "matched to the figures of training"
            } else {
                "only resized"
            };
            format!("images of {}, from {low} to {high}{transposed}; new ones are {matching}", shape(&pixels.shape))
        }
    };
    let outputs = match &encoder.outputs {
        Outputs::Classes { names, .. } => {
            let target = printable(&encoder.header.names[encoder.header.targets[0]]);
            format!(
                "{target}: {}: {}",
                count(names.len(), "class"),
                listed(names.iter().map(|name| printable(name)), 50)
            )
        }
        Outputs::Numbers(amounts) => {
            let describe = |amount: &Amount| {
                format!(
                    "{} (centre {}, spread {})",
                    printable(&amount.name),
                    figure(amount.scale.centre),
                    figure(amount.scale.spread)
                )
            };
            format!("regression: {}", listed(amounts.iter().map(describe), 50))
        }
    };
    let overview = [
        ["network".into(), format!("{network}, {}", count(members.len(), "member"))],
        ["parameters".into(), thousands(network.parameters()) + if members.len() > 1 { " in each member" } else { "" }],
        [
            "VC figure".into(),
            format!("{}: (m + n) log2(m + n) for m edges and n nodes", thousands(network.vc_figure().round() as usize)),
        ],
        ["inputs".into(), inputs],
        ["outputs".into(), outputs],
        ["stores".into(), stored_values(encoder)],
    ];
    let mut layers = vec![["layer", "activation", "bias", "inputs", "outputs", "parameters"].map(String::from)];
    let embedding = network.embedding();
    if !embedding.is_empty() {
        let sizes = [encoder.plain_width(), embedding.outputs, embedding.parameters].map(thousands);
        let [inputs, outputs, parameters] = sizes;
        layers.push(["embedding".into(), String::new(), String::new(), inputs, outputs, parameters]);
    }
    for (layer, number) in network.layers().iter().zip(1..) {
        let [inputs, outputs, parameters] = [layer.inputs, layer.outputs, layer.range().len()].map(thousands);
        layers.push([
            format!("{number}"),
            layer.activation.to_string(),
            if layer.bias { "yes" } else { "no" }.into(),
            inputs,
            outputs,
            parameters,
        ]);
    }
    let mut sections = vec![table(&overview, 2), table(&layers, 3)];
    if encoder.pixels().is_none() {
        let outputs = |inputs: Range<usize>| network.embedding().outputs_of(inputs).len();
        let positions = (encoder.plain_width()..).zip(&encoder.bins.0);
        let binned: HashMap<_, _> = positions.map(|(place, own)| (own.input, outputs(place..place + 1))).collect();
        let row = |(feature, inputs): (&Feature, Range<usize>)| {
            let width = binned.get(&inputs.start).filter(|_| !inputs.is_empty()).unwrap_or(&0) + outputs(inputs);
            [printable(&encoder.header.names[feature.column]), data::kind(&feature.reading.kind), thousands(width)]
        };
        let rows: Vec<_> = std::iter::once(["column", "type", "inputs"].map(String::from))
            .chain(encoder.features().map(row))
            .collect();
        sections.push(table(&rows, 2));
    }
    let setting = |(name, value): (&String, &Value)| [printable(&name.replace('_', " ")), flat(value)];
    let settings = settings.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).map(setting);
    sections
        .push(table(&std::iter::once(["setting", "value"].map(String::from)).chain(settings).collect::<Vec<_>>(), 2));
    sections.join("\n")
}

/// What of the training data a model's file, or its export, can be read for.
pub(super) fn stored_values(encoder: &Encoder) -> String {
    let stored = encoder.stored_values();
    let column = |(name, values): &(&str, &[String])| format!("{} ({})", printable(name), thousands(values.len()));
    let values = if stored.is_empty() {
        "no cell's text".into()
    } else {
        format!("values of {}", listed(stored.iter().map(column), usize::MAX))
    };
    let numbers =
        if encoder.legacy { "means, ranges and quantiles" } else { "means, and rounded ranges and quantiles" };
    if encoder.pixels().is_some() { values } else { format!("{values}; of numbers, their {numbers}") }
}

/// The same for a program: the columns' names.
pub fn stored_columns(encoder: &Encoder) -> Vec<&str> {
    encoder.stored_values().into_iter().map(|(name, _)| name).collect()
}

fn flat(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{} {}", printable(name), flat(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

/// The same for a program.
pub fn model_json(model: &Ensemble) -> Value {
    let Ensemble { network, loss, encoder, members, settings, history, .. } = model;
    json!({
        "network": network,
        "loss": loss,
        "members": members.len(),
        "parameters": network.parameters(),
        "vc_figure": network.vc_figure(),
        "task": encoder.outputs.task().to_string(),
        "classes": encoder.outputs.classes(),
        "stores_values_of": stored_columns(encoder),
        "encoder": encoder,
        "settings": settings,
        "history": history,
    })
}

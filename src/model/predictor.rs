//! Answers for one row at a time, with no threads and no allocation.

use super::Ensemble;
use crate::Result;
use crate::encode::encoder::{Lookup, Value, likeliest};
use crate::encode::{Feature, Outputs};
use crate::error::require;
use crate::network::{Architecture, PlacedTable};

/// Room to respell a category, or to write out any number.
const SCRATCH_BYTES: usize = 1024;

/// A model's answer for one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prediction<'a> {
    /// That of a classifier.
    Class {
        /// The likeliest class's place among the model's classes.
        index: usize,
        /// Its name.
        name: &'a str,
        /// The probability of every class.
        chances: &'a [f64],
    },
    /// The value of each target.
    Numbers(&'a [f64]),
}

impl<'a> Prediction<'a> {
    pub(crate) fn new(outputs: &'a Outputs, values: &'a [f64]) -> Self {
        let Some(names) = outputs.classes() else { return Self::Numbers(values) };
        let index = likeliest(values);
        Self::Class { index, name: &names[index], chances: values }
    }
}

/// Predicts a row at a time on the caller's thread, in memory that it has set aside.
///
/// Numbers, categories and dates allocate nothing. A text of over 1 KiB may, as may a number that is given as text
/// with thousands, a decimal comma or a sign beyond ASCII. Make one for each thread.
pub struct Predictor<'a> {
    model: &'a Ensemble,
    logit_network: Architecture,
    row_width: usize,
    /// Each with the place of its cell in a row.
    features: Vec<(&'a Feature, usize, Option<Lookup<'a>>)>,
    /// The place in a row of each input's pixel.
    pixels: Vec<usize>,
    scratch: String,
    /// The rows of each member's tables.
    tables: Vec<Vec<f32>>,
    inputs: Vec<f32>,
    /// The embedding layer's values, and then each dense layer's.
    nodes: Vec<Vec<f32>>,
    /// One member's estimates, and all members' means.
    estimates: [Vec<f64>; 2],
}

impl<'a> Predictor<'a> {
    pub(crate) fn new(model: &'a Ensemble) -> Self {
        let Ensemble { encoder, network, loss, .. } = model;
        let widths =
            [network.embedding().outputs].into_iter().chain(network.layers().iter().map(|layer| layer.outputs));
        Self {
            model,
            logit_network: loss.logit_network(network).expect("a model's loss suits its network"),
            row_width: encoder.row_width(),
            features: encoder.features().map(|(own, _)| (own, encoder.place_of(own.column), own.lookup())).collect(),
            pixels: encoder.pixels().map_or_default(|pixels| pixels.as_stored().1),
            scratch: String::with_capacity(SCRATCH_BYTES),
            tables: model.members.iter().map(|weights| network.embedding().rows(weights)).collect(),
            inputs: vec![0.0; network.inputs()],
            nodes: widths.map(|width| vec![0.0; width]).collect(),
            estimates: [(); 2].map(|()| vec![0.0; network.outputs()]),
        }
    }

    /// Takes a cell for each of the model's [columns](crate::Model::columns), or an image with the size and the
    /// scale of the training images.
    pub fn predict<'b, T: Copy + Into<Value<'b>>>(&mut self, row: &[T]) -> Result<Prediction<'_>> {
        require!(row.len() == self.row_width, "the model takes {} values, not {}", self.row_width, row.len());
        self.encode(|place| row[place].into())?;
        let Self { model, logit_network, tables, inputs, nodes, estimates: [own, means], .. } = self;
        means.fill(0.0);
        let embedding = logit_network.embedding();
        embedding.pass(inputs, &mut nodes[0]);
        for (weights, rows) in model.members.iter().zip(&*tables) {
            for placed @ PlacedTable { table, .. } in &embedding.tables {
                table.read(&rows[placed.range()], inputs[table.input], &mut nodes[0][placed.outputs()]);
            }
            forward(logit_network, weights, nodes);
            model.loss.add_estimates(&nodes[nodes.len() - 1], model.members.len(), own, means);
        }
        require!(means.iter().all(|mean| mean.is_finite()), "the row makes the network overflow");
        model.encoder.outputs.settle(means);
        Ok(Prediction::new(&model.encoder.outputs, means))
    }

    fn encode<'b>(&mut self, cell: impl Fn(usize) -> Value<'b>) -> Result<()> {
        let encoder = &self.model.encoder;
        let inputs = &mut self.inputs;
        inputs.fill(0.0);
        let mut filled = self.pixels.len();
        if let Some(pixels) = encoder.pixels() {
            for (input, &place) in inputs.iter_mut().zip(&self.pixels) {
                let pixel = if let Value::Number(pixel) = cell(place) { pixel } else { f64::NAN };
                require!(pixel.is_finite(), "pixel {} is not a number", place + 1);
                *input = pixels.scale(pixel);
            }
        }
        for (feature, place, lookup) in &self.features {
            let value = feature.read(cell(*place), lookup.as_ref(), &mut self.scratch);
            require!(
                !matches!(cell(*place), Value::Text(text) if feature.reading.conflicts_with(text.trim(), value)),
                "column {:?} is not in the unit or the kind of time zone that training had",
                encoder.header.names[feature.column]
            );
            feature.encode_one(value, &mut inputs[filled..][..feature.width()]);
            filled += feature.width();
        }
        encoder.bins.fill(inputs, filled);
        Ok(())
    }
}

/// Fills all `nodes` but the first.
fn forward(network: &Architecture, weights: &[f32], nodes: &mut [Vec<f32>]) {
    for (index, layer) in network.layers().iter().enumerate() {
        let (before, after) = nodes.split_at_mut(index + 1);
        let inputs = before[index].iter().chain([&1.0]);
        let sums = &mut after[0][..];
        sums.fill(0.0);
        // Blank pixels and idle units are most of the inputs.
        for (&input, own) in inputs.zip(weights[layer.range()].chunks_exact(layer.outputs)).filter(|own| *own.0 != 0.0)
        {
            sums.iter_mut().zip(own).for_each(|(sum, weight)| *sum += input * weight);
        }
        sums.iter_mut().for_each(|sum| *sum = layer.activation.apply(f64::from(*sum)).0 as f32);
    }
}

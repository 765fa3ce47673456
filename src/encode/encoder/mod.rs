//! The [`Encoder`]: all that stands between a user's rows and a network, fitted to the training rows.

mod bins;
mod feature;
mod geometry;
mod lookup;
mod outputs;
mod pixels;
mod reading;
mod scale;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::bins::{Bins, Knots};
pub use self::feature::{Code, Feature, Oddities, Value};
pub use self::geometry::Geometry;
pub use self::lookup::{Lookup, key};
pub use self::outputs::{Amount, Outputs, likeliest, probabilities};
pub use self::pixels::{BYTE_LEVELS, ForegroundStatistics, Pixels, Variety, levels_of};
pub use self::reading::{Kind, Missing, Reading, UNREADABLE, Zone, unit_of};
pub use self::scale::{Bounded, Scale, Tails};
use crate::network::{Embedding, TableKind};

/// Turns rows into a network's inputs, and says what its outputs mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    pub header: Header,
    pub inputs: Inputs,
    /// A `Transform` leaves their inputs out, so one encoding serves every recipe. A model adds them as it predicts.
    #[serde(default)]
    pub bins: Bins,
    pub outputs: Outputs,
    /// Whether it was fitted for format 4 or earlier, and so takes a file's values as they are stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub legacy: bool,
}

/// All the columns of the training part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub names: Vec<String>,
    /// Whether the names came from the file.
    pub named: bool,
    /// The places of the targets.
    pub targets: Vec<usize>,
}

/// What the network's inputs are made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Inputs {
    #[serde(rename = "pictures")]
    Images(Box<Pixels>),
    Table(Vec<Feature>),
}

impl Encoder {
    /// The features of a table, each with the inputs that it gives.
    pub(crate) fn features(&self) -> impl Iterator<Item = (&Feature, Range<usize>)> {
        let features = if let Inputs::Table(features) = &self.inputs { &features[..] } else { &[] };
        features.iter().scan(0, |end, feature| {
            *end += feature.width();
            Some((feature, *end - feature.width()..*end))
        })
    }

    pub fn pixels(&self) -> Option<&Pixels> {
        if let Inputs::Images(pixels) = &self.inputs { Some(pixels) } else { None }
    }

    /// The training columns that a row has before its answer is known.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        (0..self.header.names.len()).filter(|column| !self.header.targets.contains(column))
    }

    /// The place of a training column among [`Self::columns`].
    pub fn place_of(&self, column: usize) -> usize {
        column - self.header.targets.iter().filter(|&&target| target < column).count()
    }

    /// How many values such a row has.
    pub fn row_width(&self) -> usize {
        if self.pixels().is_some() { self.plain_width() } else { self.columns().count() }
    }

    /// How many inputs it gives, bins included.
    pub fn width(&self) -> usize {
        self.plain_width().saturating_add(self.bins.width())
    }

    pub fn plain_width(&self) -> usize {
        match &self.inputs {
            Inputs::Images(pixels) => pixels.shape.iter().fold(1, |width, &size| size.saturating_mul(width)),
            Inputs::Table(features) => features.iter().map(Feature::width).sum(),
        }
    }

    /// The inputs that are a category's index, each with how many indices there are.
    pub(crate) fn indices(&self) -> impl Iterator<Item = (usize, usize)> {
        self.features().filter_map(|(feature, inputs)| Some((inputs.start, feature.indices()?)))
    }

    /// Whether an embedding layer has a table for each input that needs one, and no other.
    pub(crate) fn suits(&self, embedding: &Embedding) -> bool {
        let categories = self.indices().map(|(input, rows)| (input, rows, true));
        let numbers = (self.plain_width()..).zip(&self.bins.0).map(|(input, own)| (input, own.edges.len(), false));
        let tables = embedding.tables.iter().map(|placed| placed.table);
        let is_scaled = |own: &Knots| embedding.tables.binary_search_by_key(&own.input, |own| own.table.input).is_err();
        tables.map(|own| (own.input, own.rows, own.kind == TableKind::Category)).eq(categories.chain(numbers))
            && self.bins.0.iter().all(is_scaled)
    }

    /// The columns whose values it stores, each with those values.
    pub(crate) fn stored_values(&self) -> Vec<(&str, &[String])> {
        let inputs = self.features().filter_map(|(feature, _)| Some((feature.column, feature.categories()?)));
        let classes = self.outputs.classes().map(|names| (self.header.targets[0], names));
        let stored = inputs.chain(classes).filter(|(_, values)| !values.is_empty());
        stored.map(|(column, values)| (self.header.names[column].as_str(), values)).collect()
    }

    /// The name of each input of a table, and the scale that it was made with. Images have none.
    pub(crate) fn describe_inputs(&self) -> Vec<(String, Scale)> {
        let Inputs::Table(features) = &self.inputs else { return Vec::new() };
        features.iter().flat_map(|feature| feature.describe(&self.header.names[feature.column])).collect()
    }

    /// Whether one that was read from a file can be used.
    pub(crate) fn is_sound(&self) -> bool {
        let Header { names, targets, .. } = &self.header;
        let is_column = |column: &usize| *column < names.len();
        let inputs = match &self.inputs {
            Inputs::Images(pixels) => {
                pixels.span > 0.0
                    && pixels.columns.iter().all(is_column)
                    && [0, self.width()].contains(&pixels.columns.len())
            }
            Inputs::Table(features) => {
                features.iter().all(|feature| is_column(&feature.column) && !targets.contains(&feature.column))
            }
        };
        let wanted = if let Outputs::Numbers(amounts) = &self.outputs { amounts.len() } else { 1 };
        inputs
            && self.bins.are_sound(self.plain_width())
            && targets.len() == wanted
            && wanted <= names.len()
            && targets.iter().all(is_column)
            && targets.iter().collect::<foldhash::HashSet<_>>().len() == wanted
    }
}

//! The [`Encoder`]: all that stands between a user's rows and a network, fitted to the training rows.

mod bins;
mod columns;
mod feature;
mod further;
mod header;
mod intake;
mod matcher;
mod outputs;
mod pixels;
mod scale;

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::bins::{Bins, Ramps};
use self::columns::Columns;
use self::feature::Code;
pub use self::feature::Feature;
use self::header::Header;
pub use self::intake::Intake;
pub use self::outputs::{Amount, Answers, Outputs};
pub use self::pixels::Pixels;
pub use self::scale::Scale;
use super::{Choices, Hints, Role, Schema, Study};
use crate::network::MAX_WIDTH;
use crate::wording::thousands;
use crate::{Error, Observer, Result, rows};

/// Turns rows into a network's inputs, and says what its outputs mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    pub header: Header,
    pub inputs: Inputs,
    /// An [`Intake`] leaves them out, since they can be many: a model adds them as it predicts.
    #[serde(default)]
    pub bins: Bins,
    pub outputs: Outputs,
}

/// What the network's inputs are made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Inputs {
    Pictures(Box<Pixels>),
    Table(Vec<Feature>),
}

impl Encoder {
    /// Fits `rows` of a study that is trainable, and encodes all its rows. It takes the pictures.
    pub fn fit(
        study: &mut Study,
        rows: &[u32],
        choices: &Choices,
        observer: &mut dyn Observer,
    ) -> Result<(Self, rows::Inputs, Answers)> {
        let (outputs, answers) = Outputs::fit(study, rows);
        let Study { schema, table, pictures, .. } = study;
        let header = Header {
            names: table.names().map(String::from).collect(),
            named: table.named,
            targets: schema.targets.clone(),
        };
        if let Some(array) = pictures.take() {
            let (transposed, columns) = (choices.transpose == Some(true), schema.with_role(Role::Pixel));
            let pixels = Pixels { transposed, columns, ..Pixels::fit(&array, rows, observer)? };
            let inputs = pixels.encode(array.pixels);
            return Ok((
                Self { header, inputs: Inputs::Pictures(pixels.into()), bins: Bins::default(), outputs },
                inputs,
                answers,
            ));
        }
        let (places, mut trains) = (schema.with_role(Role::Input), vec![false; table.rows()]);
        rows.iter().for_each(|&row| trains[row as usize] = true);
        let fit = |&place: &usize| Feature::fit(place, &table.columns[place], &schema.columns[place], &trains, choices);
        let features: Vec<Feature> = places.par_iter().map(fit).collect();
        let width: usize = features.iter().map(Feature::width).sum();
        if width > MAX_WIDTH {
            let problem =
                format!("its columns give {} inputs, and the limit is {}", thousands(width), thousands(MAX_WIDTH));
            return Err(Error::file(&table.source, problem, "Lower --max-categories, or --ignore some columns."));
        }
        let inputs = Columns::new(&features).encode(table, &places)?;
        Ok((Self { header, inputs: Inputs::Table(features), bins: Bins::default(), outputs }, inputs, answers))
    }

    /// About how many inputs one that is fitted to this schema will give.
    pub(crate) fn likely_width(schema: &Schema, choices: &Choices) -> usize {
        let most = choices.max_categories.unwrap_or(feature::MAX_CATEGORIES);
        let width = |column: usize| schema.columns[column].categories.len().min(most).max(1);
        schema
            .picture
            .as_ref()
            .map_or_else(|| schema.with_role(Role::Input).into_iter().map(width).sum(), |shape| shape.iter().product())
    }

    /// About `count` bins for each number, date and time, from some `rows` of its `inputs`.
    pub(crate) fn fit_bins(&self, count: usize, inputs: &rows::Inputs, rows: &[u32]) -> Bins {
        let numbers = self.features().filter(|(feature, _)| matches!(feature.code, Code::Scaled { .. }));
        Bins::fit(&numbers.map(|(_, inputs)| inputs.start).collect::<Vec<_>>(), count, inputs, rows)
    }

    /// The features of a table, each with the inputs that it gives.
    pub(crate) fn features(&self) -> impl Iterator<Item = (&Feature, Range<usize>)> {
        let features = if let Inputs::Table(features) = &self.inputs { &features[..] } else { &[] };
        features.iter().scan(0, |end, feature| {
            *end += feature.width();
            Some((feature, *end - feature.width()..*end))
        })
    }

    pub fn pixels(&self) -> Option<&Pixels> {
        if let Inputs::Pictures(pixels) = &self.inputs { Some(pixels) } else { None }
    }

    /// How many inputs it gives, bins included.
    pub fn width(&self) -> usize {
        self.plain_width().saturating_add(self.bins.width())
    }

    fn plain_width(&self) -> usize {
        match &self.inputs {
            Inputs::Pictures(pixels) => pixels.shape.iter().fold(1, |width, &size| size.saturating_mul(width)),
            Inputs::Table(features) => features.iter().map(Feature::width).sum(),
        }
    }

    /// The name of each input of a table, and the scale that it was made with. Pictures have none.
    pub(crate) fn describe_inputs(&self) -> Vec<(String, Scale)> {
        let Inputs::Table(features) = &self.inputs else { return Vec::new() };
        features.iter().flat_map(|feature| feature.describe(&self.header.names[feature.column])).collect()
    }

    /// What it tells a reader of new rows.
    pub fn hints(&self) -> Hints {
        let names = if self.header.named { self.header.names.clone() } else { Vec::new() };
        Hints { trained: true, names, ..Hints::default() }
    }

    /// Whether one that was read from a file can be used.
    pub(crate) fn is_sound(&self) -> bool {
        let Header { names, targets, .. } = &self.header;
        let is_column = |column: &usize| *column < names.len();
        let inputs = match &self.inputs {
            Inputs::Pictures(pixels) => {
                pixels.span > 0.0
                    && pixels.columns.iter().all(is_column)
                    && [0, self.width()].contains(&pixels.columns.len())
            }
            Inputs::Table(features) => features.iter().all(|feature| is_column(&feature.column)),
        };
        let wanted = if let Outputs::Numbers(amounts) = &self.outputs { amounts.len() } else { 1 };
        inputs
            && self.bins.are_sound(self.plain_width())
            && targets.len() == wanted
            && wanted <= names.len()
            && targets.iter().all(is_column)
    }
}

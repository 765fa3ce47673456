//! Fits an [`Encoder`] to the rows that train.

mod bins;
mod feature;
mod outputs;
pub(super) mod pixels;
mod scale;

use rayon::prelude::*;

pub use self::feature::ManyCategories;
use super::encoder::{Code, Header, Inputs, Pixels, Tails};
use super::transform::Columns;
use super::{Answers, Bins, Choices, Encoder, Feature, Outputs, Role, Schema, SchemaInference, Table};
use crate::network::{self, Activation, MAX_WIDTH};
use crate::option::{IGNORE, MAX_CATEGORIES, MIN_FREQUENCY};
use crate::wording::{count, thousands};
use crate::{Error, Observer, Result, rows};

impl Encoder {
    /// Fits `rows` of a training part that is trainable, and encodes all its rows. It takes the images.
    ///
    /// `output` is the activation that must be able to reach the targets.
    pub fn fit(
        inference: &mut SchemaInference,
        rows: &[u32],
        choices: &Choices,
        many: ManyCategories,
        output: Activation,
        observer: &mut dyn Observer,
    ) -> Result<(Self, rows::Inputs, Answers)> {
        let (outputs, answers) = Outputs::fit(inference, rows, output);
        let SchemaInference { schema, table, images, .. } = inference;
        let header = Header {
            names: table.names().map(String::from).collect(),
            named: table.named,
            targets: schema.targets.clone(),
        };
        if let Some(array) = images.take() {
            let transposed = choices.transpose == Some(true);
            let columns = schema.with_role(Role::Pixel);
            let pixels = Pixels { transposed, columns, ..Pixels::fit(&array, rows, observer)? };
            let inputs = pixels.encode(array.pixels);
            return Ok((
                Self {
                    header,
                    inputs: Inputs::Images(pixels.times(array.unit).into()),
                    bins: Bins::default(),
                    outputs,
                    legacy: false,
                },
                inputs,
                answers,
            ));
        }
        let places = schema.with_role(Role::Input);
        let mut trains = vec![false; table.rows()];
        rows.iter().for_each(|&row| trains[row as usize] = true);
        let fit = |&place: &usize| Feature::fit(place, table, &schema.columns[place], &trains, choices, many);
        let features: Vec<Feature> = places.par_iter().map(fit).collect();
        let width: usize = features.iter().map(Feature::width).sum();
        if width > MAX_WIDTH {
            let problem =
                format!("its columns give {} inputs, and the limit is {}", thousands(width), thousands(MAX_WIDTH));
            return Err(Error::file(
                &table.source,
                problem,
                format!("Lower {MAX_CATEGORIES}, or leave some columns out with {IGNORE}."),
            ));
        }
        observer.tell(features.iter().filter_map(|feature| rare_note(feature, schema, table, choices, many)));
        let inputs = Columns::new(&features).encode(table, &places)?;
        Ok((
            Self { header, inputs: Inputs::Table(features), bins: Bins::default(), outputs, legacy: false },
            inputs,
            answers,
        ))
    }

    /// About how many values one that is fitted to this schema will give the first dense layer, without bins.
    pub(crate) fn likely_width(schema: &Schema, choices: &Choices, many: ManyCategories) -> usize {
        let width = |column: usize| {
            let categories = schema.columns[column].categories.len().min(many.most(choices));
            if many.embeds(categories) { network::Table::category(column, categories).width } else { categories.max(1) }
        };
        schema
            .image
            .as_ref()
            .map_or_else(|| schema.with_role(Role::Input).into_iter().map(width).sum(), |shape| shape.iter().product())
    }

    /// About `count` bins for each number, date and time, from some `rows` of its `inputs`.
    pub(crate) fn fit_bins(&self, count: usize, inputs: &rows::Inputs, rows: &[u32]) -> Bins {
        let numbers = self.features().filter(|(feature, _)| matches!(feature.code, Code::Scaled { .. }));
        Bins::fit(&numbers.map(|(_, inputs)| inputs.start).collect::<Vec<_>>(), count, inputs, rows, !self.legacy)
    }

    /// The same encoder for a linear model, with no input clipped or compressed.
    pub(crate) fn unclipped(&self) -> Self {
        let mut encoder = self.clone();
        if let (Inputs::Table(features), false) = (&mut encoder.inputs, self.legacy) {
            for feature in features {
                if let Code::Scaled { scale, .. } = &mut feature.code {
                    scale.tails = Tails::Linear;
                }
            }
        }
        encoder
    }

    /// Whether [`Self::unclipped`] gives other inputs for some training rows.
    pub(crate) fn has_wild_values(&self) -> bool {
        let is_wild =
            |code: &Code| matches!(code, Code::Scaled { scale, .. } if matches!(scale.tails, Tails::Logarithmic(_)));
        self.features().any(|(feature, _)| is_wild(&feature.code))
    }
}

/// A note if categories that are too rare to be stored fill a quarter of a column.
fn rare_note(
    feature: &Feature,
    schema: &Schema,
    table: &Table,
    choices: &Choices,
    many: ManyCategories,
) -> Option<String> {
    let all = &schema.columns[feature.column].categories;
    let fewest = choices.min_frequency.unwrap_or(feature::MIN_FREQUENCY);
    let rare: usize = all.iter().map(|category| category.rows).filter(|&rows| rows < fewest).sum();
    let most = many.most(choices).min(all.len());
    (feature.categories()?.len() < most && 4 * rare > schema.rows).then(|| {
        format!(
            "{}: the values of {} are each in under {fewest} rows, so they share one input and are not stored. \
             {} keeps them.",
            table.mention(feature.column),
            count(rare, "row"),
            MIN_FREQUENCY.with("1")
        )
    })
}

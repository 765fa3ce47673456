//! Decides how a training part is validated, from the flags and from how its rows are related.

use serde::{Deserialize, Serialize};

use super::split::{self, Split};
use crate::encode::{DataSet, Part, SchemaInference};
use crate::train::config::Options;
use crate::{Event, Observer, Result};

/// Where the validation score comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holdout {
    /// There is none.
    Nothing,
    /// Some rows that no member trains on.
    Share,
    /// A fold for each member.
    Folds,
    /// The latest rows.
    Later,
    /// The data set's own validation part.
    Part,
}

/// The share of the training part to hold out, where it is not the default.
pub fn share(set: &dyn DataSet, options: &Options) -> Option<f64> {
    let is_asked_for =
        options.data.group.is_some() || options.data.time_order.is_some() || options.early_stopping == Some(true);
    let has_its_own = set.has(Part::Validation) && options.data.group.is_none() && options.data.time_order.is_none();
    options.validation.or((has_its_own || (options.plain && !is_asked_for)).then_some(0.0))
}

pub struct Design {
    pub holdout: Holdout,
    pub split: Split,
    pub members: usize,
    /// For each row, the first of those that it stays with. It is empty if nothing was drawn.
    pub units: Vec<u32>,
    pub warnings: Vec<String>,
}

impl Design {
    /// Unless the user gave their number, `members` are cut down to the folds that there can be.
    pub fn new(
        inference: &SchemaInference,
        options: &Options,
        share: Option<f64>,
        members: usize,
        observer: &mut dyn Observer,
    ) -> Result<Self> {
        let rows = inference.schema.rows;
        let none = Self {
            holdout: Holdout::Nothing,
            split: Split::none(rows),
            members,
            units: Vec::new(),
            warnings: Vec::new(),
        };
        let (design, scarce) = match (split::held_out(rows, share), inference.times(&options.data)?) {
            (0, _) => (none, "rows"),
            (_, Some(times)) => (Self { holdout: Holdout::Later, split: Split::later(&times, share), ..none }, "times"),
            _ => (
                Self::drawn(inference, options, share, members)?,
                if options.data.group.is_some() { "groups" } else { "rows" },
            ),
        };
        if !design.split.folds.is_empty() || share == Some(0.0) {
            return Ok(design);
        }
        observer.notify(Event::Note(&format!(
            "there are too few {scarce} to hold any out, so the score is a training score"
        )));
        Ok(Self { holdout: Holdout::Nothing, warnings: Vec::new(), ..design })
    }

    fn drawn(inference: &SchemaInference, options: &Options, share: Option<f64>, members: usize) -> Result<Self> {
        let (units, parted) = inference.units(&options.data)?;
        let rows = inference.schema.rows;
        let warnings = parted.into_iter().chain(inference.sorting_date().map(super::warnings::no_forecast)).collect();
        let draw = |count, each| Split::drawn(&inference.classes, &units, count, each, options.seed);
        let mut count = if share.is_none() { members } else { 1 };
        while count > 1 {
            let split = draw(count, split::fold_rows(rows, count));
            if split.folds.len() == count {
                return Ok(Self { holdout: Holdout::Folds, split, members: count, units, warnings });
            }
            count = if options.fixed_members().is_none() { split.folds.len() } else { 1 };
        }
        let split = draw(1, split::held_out(rows, share) as f64);
        Ok(Self { holdout: Holdout::Share, split, members, units, warnings })
    }
}

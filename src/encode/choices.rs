//! What the user may say about the data's meaning. Whatever is left out is inferred.

use std::str::FromStr;

use serde::Serialize;

use super::DateOrder;
use crate::option::fields::options;

options! {
    /// The data flags, which `docs/tables.md` and `docs/images.md` explain.
    ///
    /// A column is given by its name, or else as `first`, `last` or a position from 1.
    #[derive(Clone, Debug, Default, PartialEq, Serialize)]
    #[serde(rename_all = "kebab-case")]
    pub struct Choices {
        /// The columns to predict.
        #[serde(rename = "target")]
        pub targets: Vec<String>,
        /// Whether to predict a class or a number.
        pub task: Option<Task>,
        /// Columns to leave out.
        #[serde(rename = "ignore")]
        pub ignored: Vec<String>,
        /// Columns that are inputs even if they look like identifiers.
        #[serde(rename = "use")]
        pub used: Vec<String>,
        /// Columns whose values are names.
        pub categorical: Vec<String>,
        /// Columns of numbers, in which all else is missing.
        pub numeric: Vec<String>,
        /// A column whose equal values mark related rows, which validation keeps together.
        pub group: Option<String>,
        /// A column that orders the rows in time. Validation takes the latest.
        pub time_order: Option<String>,
        /// What stands for a missing value.
        pub missing: Option<MissingValues>,
        /// The order of a date such as `01/02/03`.
        pub date_order: Option<DateOrder>,
        /// How many of a column's categories are told apart. The default is all.
        pub max_categories: Option<usize>,
        /// In a column of many categories, the fewest rows of one that is learnt and stored. The default is 5.
        pub min_frequency: Option<usize>,
        /// Whether spellings that differ in letter case are different categories.
        pub match_case: bool,
        /// Whether a row is an image.
        pub form: Option<Form>,
        /// The size that images are brought to.
        pub size: Option<Size>,
        /// The channels that they are brought to.
        pub colour: Option<Colour>,
        /// Whether images are stored with rows and columns swapped.
        pub transpose: Option<bool>,
        /// Accept new rows whose columns are unlike those of training.
        #[serde(skip)]
        pub allow_drift: bool,
        /// Columns of new rows, each with the unit of the numbers that have none, there or in training.
        #[serde(rename = "unit")]
        pub units: Vec<(String, String)>,
        /// The zone of the times that have no offset, where either training or the new rows have offsets.
        pub time_zone: Option<String>,
        /// Only resize new images.
        pub no_matching: bool,
    }
}

/// What kind of answer a model gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Task {
    /// One of some classes.
    Classification,
    /// A number for each target.
    Regression,
}

/// Whether a row's values each have their own meaning and scale, or are the pixels of an image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Form {
    /// Each column has its own scale.
    Table,
    /// All pixels share one.
    #[strum(to_string = "pictures", serialize = "images")]
    Pictures,
}

/// Whether images have one channel or three.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Colour {
    /// One.
    #[strum(to_string = "grey", serialize = "gray")]
    Grey,
    /// Red, green and blue.
    Rgb,
}

/// An image's size, written as `32` or as `WIDTHxHEIGHT`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Size {
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        match [width, height].map(|side| side.trim().parse::<u16>()) {
            [Ok(width @ 1..), Ok(height @ 1..)] => Ok(Self { width: width.into(), height: height.into() }),
            _ => Err("expected a size such as 32 or 64x48"),
        }
    }
}

/// The values that stand for a missing one, in place of the codes that would be inferred.
///
/// With none at all, words such as `NA` are text too, wherever text can stand.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MissingValues(pub Vec<String>);

impl FromStr for MissingValues {
    type Err = !;

    fn from_str(text: &str) -> Result<Self, !> {
        let values = text.split(',').map(|value| value.trim().to_string());
        Ok(Self(if text.eq_ignore_ascii_case("none") { Vec::new() } else { values.collect() }))
    }
}

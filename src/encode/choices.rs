//! What the user may say about the data's meaning. Whatever is left out is inferred.

use std::convert::Infallible;
use std::str::FromStr;

use serde::Serialize;

use super::{DateOrder, Hints};

/// The data flags, which `docs/tables.md` and `docs/pictures.md` explain.
///
/// A column is given by its name, or else as `first`, `last` or a position from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Choices {
    #[serde(rename = "target")]
    pub targets: Vec<String>,
    pub task: Option<Task>,
    #[serde(rename = "ignore")]
    pub ignored: Vec<String>,
    /// Columns that are inputs even if they look like identifiers.
    #[serde(rename = "use")]
    pub used: Vec<String>,
    pub categorical: Vec<String>,
    pub numeric: Vec<String>,
    /// A column whose equal values mark related rows, which validation keeps together.
    pub group: Option<String>,
    /// A column that orders the rows in time. Validation takes the latest.
    pub time_order: Option<String>,
    pub missing: Option<MissingValues>,
    pub date_order: Option<DateOrder>,
    /// How many of a column's categories get an input of their own.
    pub max_categories: Option<usize>,
    /// Whether spellings that differ in letter case are different categories.
    pub match_case: bool,
    pub form: Option<Form>,
    pub size: Option<Size>,
    pub colour: Option<Colour>,
    /// Whether pictures are stored with rows and columns swapped.
    pub transpose: Option<bool>,
    /// Accept new rows whose columns are unlike those of training.
    #[serde(skip)]
    pub allow_drift: bool,
    /// Only resize new pictures.
    pub no_matching: bool,
}

impl Choices {
    /// What they tell a reader of the training part.
    pub fn hints(&self) -> Hints {
        let names = [&self.targets, &self.ignored, &self.used, &self.categorical, &self.numeric];
        Hints {
            names: names.into_iter().flatten().chain(&self.group).chain(&self.time_order).cloned().collect(),
            ..Hints::default()
        }
    }
}

/// What kind of answer a model gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Task {
    Classification,
    Regression,
}

/// Whether a row's values each have their own meaning and scale, or are the pixels of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Form {
    Table,
    Pictures,
}

/// Whether pictures have one channel or three.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Colour {
    #[strum(to_string = "grey", serialize = "gray")]
    Grey,
    Rgb,
}

/// A picture's size, written as `32` or as `WIDTHxHEIGHT`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Size {
    pub width: usize,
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
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let values = text.split(',').map(|value| value.trim().to_string());
        Ok(Self(if text.eq_ignore_ascii_case("none") { Vec::new() } else { values.collect() }))
    }
}

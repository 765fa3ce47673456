//! The flags about data, which several commands share.

use crate::data::{Encoding, ReadOptions, Separator};
use crate::encode::{Choices, Colour, DateOrder, Form, Mark, MissingValues, Size, Task};
use clap::builder::BoolishValueParser;

use super::named;

/// How a file is laid out
#[derive(clap::Args)]
#[command(next_help_heading = "Files (each is inferred unless given)")]
pub struct FileFlags {
    /// A character, or comma, semicolon, tab, bar, spaces or none
    #[arg(long, value_name = "NAME")]
    separator: Option<Separator>,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
    /// The order of a date such as 01/02/03
    #[arg(long, value_name = "ORDER", value_parser = named::<DateOrder>(), ignore_case = true)]
    date_order: Option<DateOrder>,
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// How many lines stand above the table
    #[arg(long, value_name = "N")]
    skip: Option<u64>,
    /// The text's encoding, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// A workbook's sheet, by name or position
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Swap each picture's rows and columns, as EMNIST needs. The model remembers it
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    transpose: Option<bool>,
    /// Read a file even if it unpacks to far more than its size
    #[arg(long)]
    allow_large: bool,
}

impl FileFlags {
    pub fn read_options(&self) -> ReadOptions {
        let Self { separator, decimal, header, skip, encoding, allow_large, .. } = *self;
        ReadOptions { separator, decimal, header, skip, encoding, sheet: self.sheet.clone(), allow_large }
    }

    pub fn choices(&self) -> Choices {
        Choices { date_order: self.date_order, transpose: self.transpose, ..Choices::default() }
    }
}

/// What the training data means
#[derive(clap::Args)]
#[command(next_help_heading = "Columns (a name, first, last or a position from 1)")]
pub struct StudyFlags {
    /// The column to predict. Repeat it for several numbers [default: a column named label or target]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// Predict a class or a number [default: by the target's values]
    #[arg(long, value_name = "TASK", value_parser = named::<Task>(), ignore_case = true)]
    task: Option<Task>,
    /// Leave a column out
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Take a column as an input, though it looks like an identifier
    #[arg(long = "use", value_name = "COLUMN")]
    used: Vec<String>,
    /// Read a column's values as names
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// Read a column as numbers, and all else in it as missing
    #[arg(long, value_name = "COLUMN")]
    numeric: Vec<String>,
    /// What stands for a missing value, besides blanks and NA [default: in inputs, codes such as -999]
    #[arg(long, value_name = "VALUE,...|none", allow_hyphen_values = true)]
    missing: Option<MissingValues>,
    /// How many of a column's categories get an input of their own; the rest share one [default: 100]
    #[arg(long, value_name = "N")]
    max_categories: Option<usize>,
    /// In a column of over 20 categories, the fewest rows of one that the model learns and stores [default: 5]
    #[arg(long, value_name = "N")]
    min_frequency: Option<usize>,
    /// Keep spellings apart that differ only in letter case
    #[arg(long)]
    match_case: bool,

    /// Whether a row is a picture [default: if it is a square of 64 or more bytes whose neighbours agree]
    #[arg(long, value_name = "FORM", value_parser = named::<Form>(), ignore_case = true, help_heading = "Pictures")]
    form: Option<Form>,
    /// The size that pictures are brought to [default: their own, and for files at most 4,096 pixels]
    #[arg(long, value_name = "WxH", help_heading = "Pictures")]
    size: Option<Size>,
    /// grey or rgb [default: grey if all pictures are]
    #[arg(long, alias = "color", value_name = "NAME", help_heading = "Pictures")]
    colour: Option<Colour>,
}

impl StudyFlags {
    pub fn choices(&self, rest: Choices) -> Choices {
        Choices {
            targets: self.target.clone(),
            task: self.task,
            ignored: self.ignore.clone(),
            used: self.used.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            missing: self.missing.clone(),
            max_categories: self.max_categories,
            min_frequency: self.min_frequency,
            match_case: self.match_case,
            form: self.form,
            size: self.size,
            colour: self.colour,
            ..rest
        }
    }
}

/// How rows that a model has not seen are taken
#[derive(clap::Args)]
#[command(next_help_heading = "New rows")]
pub struct IntakeFlags {
    /// Go on even if a column is far more often missing, unreadable or unseen than in training, or pixels are on another scale
    #[arg(long)]
    allow_drift: bool,
    /// The unit of a column's bare numbers, here or in training, such as wait=min, rate=% or, for fractions, rate=1
    #[arg(long, value_name = "COLUMN=UNIT", value_parser = unit)]
    unit: Vec<(String, String)>,
    /// The zone of the times that have no offset, here or in training, such as Asia/Tokyo or +09:00
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    /// Only resize pictures: leave their polarity, background and centring
    #[arg(long)]
    no_matching: bool,
}

impl IntakeFlags {
    pub fn choices(&self, rest: Choices) -> Choices {
        let Self { allow_drift, no_matching, .. } = *self;
        Choices { allow_drift, no_matching, units: self.unit.clone(), time_zone: self.time_zone.clone(), ..rest }
    }
}

fn unit(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.rsplit_once('=').filter(|(_, unit)| !unit.trim().is_empty());
    pair.map(|(column, unit)| (column.into(), unit.trim().into()))
        .ok_or("expected a column and a unit, such as wait=min")
}

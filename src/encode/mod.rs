//! Data as a reader gives it, and the fitted [`Encoder`] that turns it into a network's inputs.
//!
//! Readers decide nothing about a cell's meaning. A `SchemaInference` of the training part decides each column's type and use,
//! the [`Encoder`] is fitted to that, and a `Transform` applies it to new rows. A build that only predicts has just
//! the encoder, which takes one value at a time.

#[cfg(feature = "train")]
pub(crate) mod cells;
mod choices;
#[cfg(feature = "train")]
mod data;
pub(crate) mod encoder;
#[cfg(feature = "train")]
mod fitting;
#[cfg(feature = "train")]
mod images;
#[cfg(feature = "train")]
mod matrix;
#[cfg(feature = "train")]
mod schema;
pub(crate) mod spelling;
#[cfg(feature = "train")]
pub(crate) mod table;
#[cfg(feature = "train")]
mod transform;

pub use self::choices::{Choices, Colour, Form, MissingValues, Size, Task};
pub(crate) use self::encoder::levels_of;
pub use self::encoder::{Amount, Bins, Encoder, Feature, Geometry, Inputs as InputCode, Kind, Knots, Outputs, Scale};
#[cfg(feature = "train")]
pub use self::fitting::ManyCategories;
pub use self::spelling::{DateOrder, Mark};
#[cfg(feature = "train")]
pub use self::{
    cells::Cells,
    data::{Data, DataSet, Hints, Part, Preview},
    images::{Array, Decoded, FILE_COLUMN, Image, ImageFile, Images},
    matrix::{Matrix, Number},
    schema::{Profile, Reason, Role, Schema, SchemaInference, numbers},
    table::{Cell, Column, Table},
    transform::{Answers, Direct, Transform},
};

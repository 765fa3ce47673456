//! A data set made ready for training: split into folds, encoded once, and sampled in batches.

pub mod holdout;
mod prepared;
mod sampler;
pub mod split;
mod warnings;

pub use self::holdout::Holdout;
pub use self::prepared::{Prepared, RawData, Resumed};
pub use self::sampler::{Pools, Sampler};

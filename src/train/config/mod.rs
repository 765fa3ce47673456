//! What a run is asked to do. The user's [`Options`] are merged with a [`Recipe`]'s, and resolved into [`Settings`].

pub mod budget;
pub mod by_name;
mod class_weights;
mod options;
mod pinning;
mod problem;
mod recipes;
pub mod resolve;
mod settings;

pub use self::by_name::set_option;
pub use self::class_weights::{ClassWeights, row_weights};
pub use self::options::{Batch, Distort, Options, Sampling};
pub use self::pinning::{Pinned, as_typed};
pub use self::problem::{Problem, Shape};
pub use self::recipes::{EMBEDDINGS, LINEAR, MANY_ROWS, Recipe};
pub use self::settings::{Settings, Solution};

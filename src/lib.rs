//! Trains multilayer perceptrons on any GPU, or on the CPU.
//!
#![cfg_attr(feature = "train", doc = "```")]
#![cfg_attr(not(feature = "train"), doc = "```ignore")]
//! use perc::{Data, Options, Prediction};
//!
//! let options = Options { hidden: Some(vec![32]), epochs: Some(20), ..Options::default() };
//! let trained = perc::train(&Data::open("digits")?, &options, &mut ())?;
//! assert!(trained.validation.unwrap().value > 0.9);
//!
//! let mut predictor = trained.model.predictor();
//! if let Prediction::Class { name, chances, .. } = predictor.predict(&[0_u8; 64])? {
//!     println!("a blank image is most like a {name}: {chances:.2?}");
//! }
//! # Ok::<(), perc::Error>(())
//! ```
//!
//! | To | Use | Feature |
//! |---|---|---|
//! | Predict a row at a time | [`Model`], [`Predictor`] | None |
//! | Get every gradient of a small network | [`Network`] | None |
//! | Train, search, and predict many rows | `Data`, `Options`, `train`, `tune`, `Checkpoints`, `Learner` | `train` |
//! | Run the `perc` command | `cli` | `cli`, the default |

#![cfg_attr(not(feature = "internals"), warn(missing_docs))]
// What only training calls is still checked for use, in the build that has it.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
mod encode;
mod error;
mod model;
mod network;
mod option;

#[cfg(feature = "cli")]
mod bench;
#[cfg(feature = "cli")]
mod check;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
mod lab;
#[cfg(feature = "cli")]
mod plot;

#[cfg(feature = "train")]
mod data;
#[cfg(feature = "train")]
mod engine;
#[cfg(feature = "train")]
mod files;
#[cfg(feature = "train")]
mod gpu;
#[cfg(feature = "train")]
mod locks;
#[cfg(feature = "train")]
mod memory;
#[cfg(feature = "train")]
mod observer;
#[cfg(feature = "train")]
mod packed;
#[cfg(feature = "train")]
mod report;
#[cfg(feature = "train")]
mod rows;
#[cfg(feature = "train")]
mod train;
#[cfg(feature = "train")]
mod wording;

pub use self::api::{Gradients, Model, Network, Trace};
pub use self::encode::encoder::Value;
pub use self::error::{Error, Result};
pub use self::model::{Prediction, Predictor};
pub use self::network::{Activation, Layer, Loss};
#[cfg(feature = "train")]
pub use self::{
    api::{Data, Learner, Predictions, Score, Search, Trained, Trial, Tuned, train, tune},
    data::slices::Column,
    encode::Number,
    observer::{Event, Observer},
    train::{Checkpoints, Options},
};

/// The types of the options. Those that stand for a flag's value can also be parsed from it.
#[cfg(feature = "train")]
pub mod options {
    pub use crate::data::{Encoding, ReadOptions, Separator};
    pub use crate::encode::{Choices, Colour, DateOrder, Form, Mark, MissingValues, Size, Task};
    pub use crate::engine::gpu::PlanChoice;
    pub use crate::engine::{DeviceChoice, Precision};
    pub use crate::network::{Init, Method, StepRule};
    pub use crate::option::{Spelling, set_spelling};
    pub use crate::train::{Batch, ClassWeights, Distort, Earlier, Limit, Sampling, set_option};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

/// For perc's own tests and benchmarks. Anything here may change.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($module:ident),*) => {
            $(pub mod $module {
                pub use crate::$module::*;
            })*
        };
    }
    open!(bench, check, data, encode, engine, gpu, model, network, report, train);
}

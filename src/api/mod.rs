//! All that other programs see, and the way in for the command too. It checks what they give, and holds no logic of its own.

#[cfg(feature = "train")]
mod checkpoints;
#[cfg(feature = "train")]
mod data;
mod graph;
mod model;
#[cfg(feature = "train")]
mod predictions;
#[cfg(feature = "train")]
mod search;
#[cfg(feature = "train")]
mod training;

pub use self::graph::{Gradients, Network, Trace};
pub use self::model::Model;
#[cfg(feature = "train")]
pub use self::{
    data::Data,
    predictions::{Predictions, Score},
    search::{Search, Trial, Tuned, tune},
    training::{Learner, Trained, train},
};

//! Model selection: trains each candidate, keeps the one of least validation loss, and scores it.

mod candidates;
mod longer;
mod refit;
mod result;
mod scoring;
mod selection;
mod trainer;
mod warnings;

pub use self::candidates::{Candidate, recipes};
pub use self::result::{Attempt, TrainingResult};
pub use self::scoring::{Baselines, Scored};
pub use self::trainer::{Trainer, train};

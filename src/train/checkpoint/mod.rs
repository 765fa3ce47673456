//! Keeps a run in a file while it lasts, and reads it back. `docs/model-file.md` describes the file.

mod checkpointer;
mod file;
mod fingerprint;
mod format_4;
pub mod records;

pub use self::checkpointer::{BestModel, Checkpointer};
pub use self::file::{Checkpoints, Earlier};

//! Trains one population, from its first step to what became of each of its variants.

pub mod calibration;
mod divergence;
mod early_stopping;
mod fitted;
mod incremental;
pub mod linear;
mod population;
mod run;
mod statistics;
mod supervisor;
mod validation;
mod variants;
pub mod warm_up;

pub use self::fitted::{Fitted, Outcome};
pub use self::incremental::Incremental;
pub use self::run::Run;
pub use self::supervisor::Supervisor;
pub use self::validation::Validated;
pub use self::variants::Variants;

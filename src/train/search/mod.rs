//! The search of `perc tune`: successive halving over populations of trials.

mod halving;
mod jobs;
mod space;
mod tuner;

pub use self::jobs::work;
pub use self::tuner::{LeaderboardEntry, Limit, SearchResult, Tuner};

//! How threads share a step.

pub mod partition;
pub mod prefetcher;
pub mod stopwatch;
pub mod team;

//! How threads share a step.

pub mod cut;
pub mod lookahead;
pub mod stopwatch;
pub mod team;

//! Training and searching.

mod checkpoints;
mod embeddings;
mod faults;
mod fine_tuning;
mod linear;
mod options;
mod recipes;
mod scores;
mod tune;
mod validation;

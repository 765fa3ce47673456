//! The real binary, run in a scratch folder as a user would run it.

mod commands;
mod idx;
mod models;
mod sandbox;
mod training;

//! The real binary, run in a scratch folder as a user would run it.

mod commands;
mod damage;
mod formats;
mod idx;
mod inference;
mod lab;
mod limits;
mod models;
mod new_rows;
mod pictures;
mod sandbox;
mod spellings;
mod targets;
mod training;
mod writers;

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
mod recipes;
mod sandbox;
mod scores;
mod spellings;
mod targets;
mod training;
mod tune;
mod validation;
mod writers;

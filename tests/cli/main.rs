//! The real binary, run in a scratch folder as a user would run it.

mod checkpoints;
mod commands;
mod damage;
mod faults;
mod formats;
mod further;
mod idx;
mod inference;
mod lab;
mod library;
mod limits;
mod model_files;
mod models;
mod new_rows;
mod outputs;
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

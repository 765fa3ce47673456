//! The real binary, run in a scratch folder as a user would run it.

mod commands;
mod data;
mod lab;
mod library;
mod model_files;
mod models;
mod outputs;
mod sandbox;
mod training;

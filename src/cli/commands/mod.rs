//! One file for each command. Each takes its flags, calls the library and prints.

pub mod bench;
pub mod check;
pub mod completions;
pub mod devices;
pub mod eval;
pub mod export;
pub mod inspect;
pub mod lab;
pub mod predict;
pub mod train;
pub mod tune;

//! Trains multilayer perceptrons on any GPU, or on the CPU.
//!
//! ```
//! use perc::data::{ReadOptions, Source, Store};
//! use perc::train::{Options, Training};
//!
//! let digits = Source::locate("digits".as_ref(), &Store::from_env(), &ReadOptions::default(), &mut ())?;
//! let options = Options { hidden: Some(vec![32]), epochs: Some(20), ..Options::default() };
//! let trained = Training::new(&digits, &options, &mut ())?.run(&mut ())?;
//! assert!(trained.validation().unwrap().accuracy() > Some(0.9));
//! # Ok::<(), perc::Error>(())
//! ```
//!
//! `docs/architecture.md` describes how the modules fit together.

pub mod bench;
pub mod check;
pub mod data;
pub mod encode;
pub mod engine;
mod error;
pub mod files;
pub mod gpu;
pub mod lab;
mod locks;
mod memory;
pub mod model;
pub mod network;
mod observer;
pub mod report;
pub mod rows;
pub mod train;
pub mod wording;

pub use error::{Error, Result};
pub use observer::{Event, Observer};

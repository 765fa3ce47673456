//! The classic experiments of stochastic gradient descent, over many independent runs.
//!
//! An experiment plugs an oracle into the one descent kernel, or trains networks on the trainer's engines. It sets what
//! it measured beside what theory predicts, as [`Findings`]. `docs/lab.md` has the mathematics.

mod algebra;
mod catalogue;
mod descent;
mod experiments;
mod findings;
mod options;
mod oracles;
mod request;
mod rule;
mod runner;
mod tally;

use std::time::Instant;

pub use self::catalogue::Experiment;
pub use self::findings::{Findings, Table};
pub use self::options::Options;
use self::request::Request;
pub use self::rule::Rule;
use crate::engine::DeviceChoice;
use crate::network::Loss;
use crate::{Event, Observer, Result};

impl Experiment {
    /// Runs it. An option that it has no use for is an error.
    pub fn run(self, options: &Options, observer: &mut dyn Observer) -> Result<Findings> {
        options.validate()?;
        match self.run_once(options, observer) {
            Err(error) if error.is_of_a_gpu() && options.device == DeviceChoice::Auto => {
                observer.notify(Event::Note(&format!("{}. Starting again on the CPU.", error.problem())));
                self.run_once(&Options { device: DeviceChoice::Cpu, ..options.clone() }, observer)
            }
            findings => findings,
        }
    }

    fn run_once(self, options: &Options, observer: &mut dyn Observer) -> Result<Findings> {
        use experiments::*;
        let start = Instant::now();
        let request = Request::new(self, options, observer);
        let findings = match self {
            Self::Subgradient => subgradient::run(request),
            Self::Lms => filter::run(request, Loss::Square),
            Self::Sign => filter::run(request, Loss::Absolute),
            Self::RobbinsMonro => robbins_monro::run(request),
            Self::KieferWolfowitz => kiefer_wolfowitz::run(request),
            Self::Perceptron => perceptron::run(request),
            Self::Approximate => approximate::run(request),
            Self::Depth => depth::run(request),
            Self::Saddle => saddle::run(request),
            Self::Overparameterize => overparameterize::run(request),
            Self::Backprop => backprop::run(request),
        }?;
        Ok(Findings { seconds: start.elapsed().as_secs_f64(), ..findings })
    }
}

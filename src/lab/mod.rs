//! The classic experiments of stochastic gradient descent, over many independent runs.
//!
//! An experiment plugs an oracle into the one descent kernel, or trains networks on the trainer's engines. It sets what
//! it measured beside what theory predicts, as [`Findings`]. `docs/lab.md` has the mathematics.

mod algebra;
mod descent;
mod experiments;
mod figure;
mod findings;
mod options;
mod oracles;
mod request;
mod rule;
mod runner;
mod tally;

use std::time::Instant;

pub(crate) use self::figure::Path;
pub use self::figure::{Axis, Figure, Scale, Series, Style};
pub use self::findings::{Findings, Table};
pub use self::options::Options;
use self::request::Request;
pub use self::rule::Rule;
use crate::engine::DeviceChoice;
use crate::network::Loss;
use crate::{Event, Observer, Result};

/// Something that the lab can show.
#[derive(
    Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Experiment {
    Subgradient,
    Lms,
    Sign,
    RobbinsMonro,
    KieferWolfowitz,
    Perceptron,
    Approximate,
    Depth,
    Saddle,
    Overparameterize,
    Backprop,
}

impl Experiment {
    /// The question that it answers.
    pub fn question(self) -> &'static str {
        match self {
            Self::Subgradient => "How fast do noisy subgradients find a minimum, and how tight is the bound?",
            Self::Lms => "How fast does least mean squares learn from one sample at a time?",
            Self::Sign => "What does a filter lose by using only the sign of its error?",
            Self::RobbinsMonro => "In which senses does a search for a root from noisy samples converge?",
            Self::KieferWolfowitz => "What does it cost to descend with noisy values and no gradient?",
            Self::Perceptron => "How many mistakes does a perceptron make, and what if no line separates the points?",
            Self::Approximate => "How well do N sigmoids fit a curve, built by hand or trained?",
            Self::Depth => "What can a deep network do that a shallow one of its size cannot?",
            Self::Saddle => "How soon does noise lead away from a saddle, as the dimension grows?",
            Self::Overparameterize => "Which of many exact solutions does SGD find?",
            Self::Backprop => "What is each value and gradient of a small network, and each new weight?",
        }
    }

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
        let (start, request) = (Instant::now(), Request::new(self, options, observer));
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

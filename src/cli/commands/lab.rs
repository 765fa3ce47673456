//! `perc lab`

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use serde_json::json;
use strum::VariantArray;

use crate::cli::arguments::named;
use crate::cli::console::Console;
use crate::cli::flags::{ForLab, OptionFlags};
use crate::engine::DeviceChoice;
use crate::files::Folder;
use crate::lab::{Experiment, Options, Rule};
use crate::network::{Activation, Loss};
use crate::option::OUTPUT;
use crate::{report, wording};

const EXAMPLES: &str = "\
Each experiment has its own defaults, and prints them as flags.

Examples:
  perc lab                                          the experiments, and what each answers
  perc lab subgradient --rule 1/k,optimal --runs 4096 --output figures
  perc lab subgradient --problem pieces.csv         a row for each piece: a_1, ..., a_n, b
  perc lab lms --cap yes,no                         why the rate needs a cap
  perc lab sign --problem houses.csv --target price
  perc lab saddle --dimension 2,32,512 --noise 1e-6
  perc lab backprop --seed 7 --width 3,2,1 --bias   a fresh exercise, with its answers";

/// Run a classic experiment of stochastic gradient descent
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_args(|flag| if flag.is_positional() { flag } else { flag.requires("experiment") }))]
pub struct Lab {
    /// Leave it out to see what each answers
    #[arg(value_parser = named::<Experiment>(), ignore_case = true)]
    experiment: Option<Experiment>,

    /// How many independent runs
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    /// How many steps each takes
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// The rate of step k: 0.01, 1/k, 1/(10+k), 0.1/sqrt(k), 0.1*linear, 0.1*cosine or optimal. Several share a plot
    #[arg(long, value_name = "RULE,...", value_delimiter = ',', visible_alias = "rate", alias = "step-rule")]
    rule: Vec<Rule>,
    /// The variance of the noise
    #[arg(long, value_name = "VARIANCE")]
    noise: Option<f64>,
    /// How many unknowns. saddle takes several
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    dimension: Vec<usize>,
    /// Decides all that is random
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Your own pieces for subgradient, table for lms and sign, or network for backprop
    #[arg(long, value_name = "FILE", visible_alias = "data")]
    problem: Option<PathBuf>,
    /// auto, cpu, gpu, gpu:N, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,

    /// Write the figures there as SVG, and their numbers and the tables as CSV
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
    /// The steps that the tables report
    #[arg(long, value_name = "K,...", value_delimiter = ',', help_heading = "Output")]
    at: Vec<u64>,

    #[command(flatten)]
    particular: Particular,
    #[command(flatten)]
    given: OptionFlags<ForLab>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For some experiments")]
struct Particular {
    /// subgradient, overparameterize: the pieces or equations of a made-up problem
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    /// subgradient, lms, sign, robbins-monro: the error whose probability is measured
    #[arg(long, value_name = "X")]
    epsilon: Option<f64>,
    /// lms: whether a rate is at most 1/(2|x|²). yes,no compares the two
    #[arg(long, value_name = "yes|no,...", value_delimiter = ',', value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    cap: Vec<bool>,
    /// robbins-monro: the share of the samples below the root
    #[arg(long, value_name = "P")]
    quantile: Option<f64>,
    /// approximate, depth: the widths to compare. backprop: those of a fresh network, inputs first
    #[arg(long, value_name = "N,...", value_delimiter = ',', alias = "widths")]
    width: Vec<usize>,
    /// depth: the most layers
    #[arg(long, value_name = "K")]
    depth: Option<usize>,
    /// approximate, backprop: how much of its velocity a step keeps
    #[arg(long, value_name = "X")]
    momentum: Option<f64>,
    /// backprop
    #[arg(long, value_name = "NAME", value_parser = named::<Loss>(), ignore_case = true)]
    loss: Option<Loss>,
    /// backprop: for every layer
    #[arg(long, value_name = "NAME", value_parser = named::<Activation>(), ignore_case = true)]
    activation: Option<Activation>,
    /// backprop: give a fresh network biases
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "yes")]
    bias: Option<bool>,
}

impl Lab {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let Some(experiment) = self.experiment else {
            let entry = |one: &Experiment| json!({ "name": one.to_string(), "question": one.question() });
            return console.result(&Experiment::VARIANTS.iter().map(entry).collect::<Vec<_>>(), &report::experiments());
        };
        let Self { runs, steps, noise, seed, problem, device, .. } = self;
        let Particular { rows, epsilon, cap: caps, quantile, width: widths, depth, momentum, loss, activation, bias } =
            self.particular;
        let options = Options {
            runs,
            steps,
            rules: self.rule,
            noise,
            dimensions: self.dimension,
            rows,
            seed,
            checkpoints: self.at,
            epsilon,
            caps,
            quantile,
            widths,
            depth,
            momentum,
            loss,
            activation,
            bias,
            problem,
            files: self.given.read,
            data: self.given.options.data,
            device,
        };
        let folder = self.output.as_deref().map(|path| Folder::new(path, OUTPUT)).transpose()?;
        let findings = experiment.run(&options, console)?;
        // The files come first, since a closed pipe ends the program. The results are shown even if they fail.
        let saved = folder.map(|folder| {
            let files = report::findings_files(&findings);
            folder.save(&files, options.problem.as_deref()).map(|()| (files.len(), folder))
        });
        console.result(&report::findings_json(&findings), &report::findings(&findings, console::colors_enabled()))?;
        if let Some((files, folder)) = saved.transpose()? {
            console.tell(&format!("wrote {} to {}", wording::count(files, "file"), folder.path().display()));
        }
        Ok(())
    }
}

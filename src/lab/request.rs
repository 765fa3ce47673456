//! Settles an experiment's settings. It asks for each with its own default, and so shows which flags it takes.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::algebra::MAX_SIDE;
use super::descent::Descent;
use super::options::within;
use super::runner::Runner;
use super::{Experiment, Findings, Options, Rule};
use crate::data::{Source, Store};
use crate::engine::{Devices, Precision, Work};
use crate::error::require;
use crate::network::Schedule;
use crate::wording::listed;
use crate::{Observer, Result};

/// The steps that the tables report by default, as far as the runs go.
const CHECKPOINTS: [u64; 10] = [1, 10, 50, 250, 1000, 5000, 25_000, 100_000, 1_000_000, 10_000_000];
const MAX_WIDTHS: usize = 16;

/// An experiment that has not started yet.
pub struct Request<'a> {
    pub options: &'a Options,
    pub observer: &'a mut dyn Observer,
    experiment: Experiment,
    /// The value of each flag that it has asked for.
    settings: Map<String, Value>,
}

/// The settings that all of an experiment's descents share.
pub struct Trial {
    pub runs: usize,
    pub steps: u64,
    pub seed: u64,
    /// The steps that the tables report, in order.
    pub checkpoints: Vec<u64>,
    /// Those, and the steps that the curves are drawn through.
    pub marks: Vec<u64>,
}

impl<'a> Request<'a> {
    pub fn new(experiment: Experiment, options: &'a Options, observer: &'a mut dyn Observer) -> Self {
        Self { options, observer, experiment, settings: Map::new() }
    }

    /// The value that was given for `flag`, or else the default.
    pub fn choose<T: Serialize>(&mut self, flag: &str, given: Option<T>, default: T) -> T {
        let value = given.unwrap_or(default);
        self.settings.insert(flag.into(), json!(value));
        value
    }

    pub fn choose_list<T: Serialize + Clone>(&mut self, flag: &str, given: &[T], default: &[T]) -> Vec<T> {
        self.choose(flag, (!given.is_empty()).then(|| given.to_vec()), default.to_vec())
    }

    /// For a flag that other experiments take several of.
    pub fn choose_one<T: Serialize + Clone>(&mut self, flag: &str, given: &[T], default: T) -> Result<T> {
        require!(given.len() <= 1, "{} takes one --{flag}, not {}", self.experiment, given.len());
        Ok(self.choose(flag, given.first().cloned(), default))
    }

    pub fn seed(&mut self) -> u64 {
        self.choose("seed", self.options.seed, 0)
    }

    /// Each rule with its name.
    pub fn rules(&mut self, default: &[Rule], optimal: Option<f64>) -> Result<Vec<(String, Schedule)>> {
        let rules = self.choose_list("rule", &self.options.rules, default);
        rules.into_iter().map(|rule| Ok((rule.to_string(), rule.schedule(optimal)?))).collect()
    }

    pub fn one_rule(&mut self, default: Rule) -> Result<Schedule> {
        self.choose_one("rule", &self.options.rules, default)?.schedule(None)
    }

    /// The widths of some networks to compare, in order.
    pub fn widths(&mut self, default: &[usize]) -> Result<Vec<usize>> {
        let widths = self.choose_list("width", &self.options.widths, default);
        require!(widths.len() <= MAX_WIDTHS, "--width takes at most {MAX_WIDTHS} values, not {}", widths.len());
        within("width", widths.iter().copied(), MAX_SIDE).map(|()| merged(widths, &[]))
    }

    /// Runs whose curves may have either kind of axis, and whose tables report their end.
    pub fn trial(&mut self, runs: usize, steps: u64) -> Trial {
        let runs = self.choose("runs", self.options.runs, runs);
        let steps = self.choose("steps", self.options.steps, steps);
        Trial {
            runs,
            steps,
            seed: self.seed(),
            checkpoints: vec![steps],
            marks: merged(even_marks(steps, 40), &log_marks(steps, 8)),
        }
    }

    /// Runs whose curves have a logarithmic axis of steps, and whose tables report some steps on the way.
    pub fn long_trial(&mut self, runs: usize, steps: u64) -> Result<Trial> {
        let trial = self.trial(runs, steps);
        let checkpoints = self.checkpoints(trial.steps)?;
        Ok(Trial { marks: merged(log_marks(trial.steps, 12), &checkpoints), checkpoints, ..trial })
    }

    /// By default the last step, and at least two before it.
    pub fn checkpoints(&mut self, steps: u64) -> Result<Vec<u64>> {
        within("at", self.options.checkpoints.iter().map(|&k| k as usize), steps as usize)?;
        let earlier = &CHECKPOINTS[..CHECKPOINTS.partition_point(|&k| k < steps)];
        let default = [&earlier[earlier.len().saturating_sub(2).min(3)..], &[steps]].concat();
        Ok(merged(self.choose_list("at", &self.options.checkpoints, &default), &[]))
    }

    /// The path of `--problem`, if there is one.
    pub fn problem(&mut self) -> Option<&'a std::path::Path> {
        let path = self.options.problem.as_deref();
        self.choose("problem", path.map(|path| Some(path.to_string_lossy())), None);
        path
    }

    /// The table of `--problem`, if there is one.
    pub fn table(&mut self) -> Result<Option<Source>> {
        let path = self.problem();
        path.map(|path| Source::locate(path, &Store::from_env(), &self.options.files, self.observer)).transpose()
    }

    /// Refuses the flags that the experiment has not asked for, and opens the device for all its `work`.
    pub fn start(mut self, work: impl IntoIterator<Item = Work>) -> Result<Runner<'a>> {
        let is_given = |value: &Value| !value.is_null() && *value != json!([]);
        for (flag, value) in json!(self.options).as_object().into_iter().flatten() {
            require!(
                !is_given(value) || self.settings.contains_key(flag),
                "--{flag} has no meaning for {}{}\n  It takes {}.",
                self.experiment,
                if self.settings.get("problem").is_some_and(is_given) { " with a file" } else { "" },
                listed(self.settings.keys().map(|flag| format!("--{flag}")), usize::MAX)
            );
        }
        self.settings.retain(|_, value| is_given(value));
        let work = work.into_iter().sum();
        let devices = Devices::new(self.options.device.clone(), Precision::F32);
        let device = devices.choose(work, self.observer)?;
        let findings = Findings::new(self.experiment, self.settings, device.to_string());
        Ok(Runner::new(findings, device, work, self.observer))
    }
}

impl Trial {
    pub fn descent(&self, schedule: Schedule, variance: f64) -> Descent {
        let Self { runs, steps, seed, .. } = *self;
        Descent { runs, steps, schedule, variance, seed, marks: self.marks.clone() }
    }
}

/// From 1 to `steps`, evenly spaced on a logarithmic axis.
pub fn log_marks(steps: u64, a_decade: u32) -> Vec<u64> {
    let marks = (0..).map(|index| 10_f64.powf(f64::from(index) / f64::from(a_decade)).round() as u64);
    merged(marks.take_while(|&k| k < steps).collect(), &[steps])
}

/// 1, and `count` more up to `steps`, evenly spaced.
pub fn even_marks(steps: u64, count: u64) -> Vec<u64> {
    merged((1..=count).map(|index| (index * steps).div_ceil(count)).collect(), &[1])
}

/// Both lists in order, each value once.
pub fn merged<T: Ord + Copy>(mut values: Vec<T>, more: &[T]) -> Vec<T> {
    values.extend(more);
    values.sort_unstable();
    values.dedup();
    values
}

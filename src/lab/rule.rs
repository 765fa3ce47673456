//! Step rules as they are written on a blackboard.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::Error;
use crate::network::{Schedule, StepRule};

/// The rate of each step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// One of the trainer's: `0.01`, `1/k`, `1/(10+k)`, `0.1/sqrt(k)`, `0.1*linear` or `0.1*cosine`.
    Given(Schedule),
    /// The constant that makes the bound of `subgradient` least at the last step.
    Optimal,
}

impl Rule {
    pub(super) fn constant(rate: f64) -> Self {
        Self::new(StepRule::Constant, rate, 0.0)
    }

    /// `rate / k`
    pub(super) fn inverse(rate: f64) -> Self {
        Self::new(StepRule::Inverse, rate, 0.0)
    }

    pub(super) fn new(rule: StepRule, rate: f64, offset: f64) -> Self {
        Self::Given(Schedule { rule, rate, offset, warmup: 0.0 })
    }

    /// Its schedule, where `optimal` is the best constant, if one is known.
    pub(super) fn schedule(self, optimal: Option<f64>) -> crate::Result<Schedule> {
        match (self, optimal) {
            (Self::Given(schedule), _) => Ok(schedule),
            (Self::Optimal, Some(rate)) => Self::constant(rate).schedule(None),
            (Self::Optimal, None) => Err(Error::Settings("--rule optimal is only for subgradient".into())),
        }
    }

    /// `text` is in lower case, with no spaces.
    fn parse(text: &str) -> Option<Self> {
        if text == "optimal" {
            return Some(Self::Optimal);
        }
        let (rate, rule, offset) = match (text.split_once('/'), text.split_once('*')) {
            (Some((rate, below)), _) => match below.strip_prefix("sqrt").or(below.strip_prefix('√')) {
                Some(sum) => (rate, StepRule::InverseSqrt, offset(sum)?),
                None => (rate, StepRule::Inverse, offset(below)?),
            },
            (None, Some((rate, "linear"))) => (rate, StepRule::Linear, 0.0),
            (None, Some((rate, "cosine"))) => (rate, StepRule::Cosine, 0.0),
            (None, _) => (text, StepRule::Constant, 0.0),
        };
        let rate = rate.parse().ok().filter(|rate| (1e-30..=1e30).contains(rate))?;
        Some(Self::new(rule, rate, offset))
    }
}

/// The `b` of `k`, `(k)`, `(b+k)` or `(k+b)`.
fn offset(text: &str) -> Option<f64> {
    if ["k", "(k)"].contains(&text) {
        return Some(0.0);
    }
    let sum = text.strip_prefix('(')?.strip_suffix(')')?;
    sum.strip_suffix("+k").or(sum.strip_prefix("k+"))?.parse().ok().filter(|offset| (0.0..=1e30).contains(offset))
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let forms = "expected a rule such as 0.01, 1/k, 1/(10+k), 0.1/sqrt(k), 0.1*linear, 0.1*cosine or optimal, \
                     with a rate from 1e-30 to 1e30";
        Self::parse(&text.to_lowercase().replace(char::is_whitespace, "")).ok_or_else(|| Error::Settings(forms.into()))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Given(Schedule { rule, rate, offset, .. }) = *self else { return formatter.write_str("optimal") };
        let [rate, sum] = [rate, offset].map(|number| crate::wording::significant(number, 12));
        match (rule, offset == 0.0) {
            (StepRule::Constant, _) => write!(formatter, "{rate}"),
            (StepRule::Inverse, true) => write!(formatter, "{rate}/k"),
            (StepRule::Inverse, false) => write!(formatter, "{rate}/({sum}+k)"),
            (StepRule::InverseSqrt, true) => write!(formatter, "{rate}/sqrt(k)"),
            (StepRule::InverseSqrt, false) => write!(formatter, "{rate}/sqrt({sum}+k)"),
            (StepRule::Linear | StepRule::Cosine, _) => write!(formatter, "{rate}*{rule}"),
        }
    }
}

impl Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_rate_and_its_name() {
        let cases = [
            ("1e-2", "0.01", 0.01),
            ("3 / K", "3/k", 0.75),
            ("1/(k + 6)", "1/(6+k)", 0.1),
            (".1/√k", "0.1/sqrt(k)", 0.05),
            ("2/sqrt(12+k)", "2/sqrt(12+k)", 0.5),
            ("2*linear", "2*linear", 1.0),
            ("2*Cosine", "2*cosine", 1.0),
        ];
        for (text, name, fourth_of_six) in cases {
            let rule: Rule = text.parse().unwrap();
            assert_eq!((rule.to_string().as_str(), name.parse::<Rule>().unwrap()), (name, rule));
            assert!((rule.schedule(None).unwrap().rate_at(3, 6) - fourth_of_six).abs() < 1e-12, "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "0", "-1", "nan", "inf", "k", "1/", "1/10+k", "1/(k-1)", "1/(-1+k)", "1/k^2", "1*k", "1/10"] {
            assert!(text.parse::<Rule>().is_err(), "{text}");
        }
    }
}

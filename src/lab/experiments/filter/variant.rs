//! One of the filters that an experiment compares.

use crate::Result;
use crate::lab::Rule;
use crate::lab::oracles::{Filter, Samples};
use crate::lab::request::Request;
use crate::network::{Loss, Schedule};

/// One filter of those that are compared.
pub struct Variant {
    pub(super) name: String,
    pub(super) schedule: Schedule,
    pub(super) loss: Loss,
    pub(super) capped: bool,
}

impl Variant {
    /// Each rule, with and without a cap as the user asks.
    pub(super) fn all(request: &mut Request, loss: Loss, default: &[Rule]) -> Result<Vec<Self>> {
        let rules = request.rules(default, None)?;
        // The sign rule's step is bounded already.
        let caps =
            if loss == Loss::Square { request.choose_list("cap", &request.options.caps, &[true]) } else { vec![false] };
        let variant = |(rule, schedule): &(String, Schedule), capped| Self {
            name: if capped { format!("{rule} capped") } else { rule.clone() },
            schedule: *schedule,
            loss,
            capped,
        };
        Ok(rules.iter().flat_map(|rule| caps.iter().map(move |&capped| variant(rule, capped))).collect())
    }

    pub(super) fn oracle<'a>(&self, samples: Samples<'a>) -> Filter<'a> {
        Filter { loss: self.loss, capped: self.capped, samples }
    }
}

/// A figure's title, which begins with the filter's name.
pub fn title(loss: Loss, subject: &str) -> String {
    format!("{}: {subject}", if loss == Loss::Square { "Least mean squares" } else { "The sign rule" })
}

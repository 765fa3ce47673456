//! Least mean squares and the sign rule: a linear filter that learns from one sample at a time.

mod normal;
mod table;

use crate::Result;
use crate::lab::oracles::{Filter, Samples};
use crate::lab::request::Request;
use crate::lab::{Findings, Rule};
use crate::network::{Loss, Schedule};

/// One filter of those that are compared.
struct Variant {
    name: String,
    schedule: Schedule,
    loss: Loss,
    capped: bool,
}

/// `loss` is square for least mean squares, and absolute for the sign rule.
pub fn run(mut request: Request, loss: Loss) -> Result<Findings> {
    match request.table()? {
        Some(source) => table::run(request, loss, &source),
        None => normal::run(request, loss),
    }
}

/// A figure's title, which begins with the filter's name.
fn title(loss: Loss, subject: &str) -> String {
    format!("{}: {subject}", if loss == Loss::Square { "Least mean squares" } else { "The sign rule" })
}

impl Variant {
    /// Each rule, with and without a cap as the user asks.
    fn all(request: &mut Request, loss: Loss, default: &[Rule]) -> Result<Vec<Self>> {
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

    fn oracle<'a>(&self, samples: Samples<'a>) -> Filter<'a> {
        Filter { loss: self.loss, capped: self.capped, samples }
    }
}

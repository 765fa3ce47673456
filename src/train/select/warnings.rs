//! Signs in a run's scores that its model has learnt little.

use super::scoring::Scored;
use crate::encode::{Reason, Role, SchemaInference};
use crate::option::{EPOCHS, RATE, USE};
use crate::train::config::Settings;
use crate::wording::{listed, quoted};

pub const SHIFTED: &str = "the latest rows are so unlike the earlier ones that no recipe foresaw them. They could choose \
                           nothing, so the first recipe was trained in full. Another such shift would be missed too.";

/// The columns that were left out as such: their names, and the first as it is written after a flag.
pub struct Identifiers {
    names: String,
    first: String,
}

impl Identifiers {
    pub fn of(SchemaInference { schema, table, .. }: &SchemaInference) -> Option<Self> {
        let columns = schema.with_role(Role::LeftOut(Reason::Identifier));
        let names = listed(columns.iter().map(|&column| quoted(&schema.columns[column].name)), 5);
        Some(Self { names, first: table.argument(*columns.first()?) })
    }
}

pub fn no_better_than_a_guess(
    Scored { evaluation, baselines }: &Scored,
    settings: &Settings,
    left_out: Option<Identifiers>,
) -> Option<String> {
    let (score, [least, _]) = evaluation.metrics.headline();
    let guess = baselines.constant;
    let (fails, than) = match evaluation.metrics.classes() {
        None => (score <= guess, "closer than always answering the mean"),
        // Class weights give accuracy up on purpose.
        Some(own) if !settings.class_weights.is_empty() => {
            let present = own.classes.iter().filter(|class| class.rows > 0).count();
            (own.balanced_accuracy * present as f64 <= 1.0, "better than always answering one class")
        }
        Some(_) => (score <= guess, "more accurate than always answering the commonest class"),
    };
    let Some(Identifiers { names, first }) = left_out else {
        let advice = if settings.solution.is_some() {
            String::new()
        } else {
            format!(", or it needs another {RATE} or more {EPOCHS}")
        };
        return fails.then(|| format!("the model is no {than}. The inputs may say little{advice}."));
    };
    (fails || (least <= guess && settings.class_weights.is_empty())).then(|| {
        format!(
            "the model is {} {than}. Left out as an identifier: {names}. If that tells the target, pass {}.",
            if fails { "no" } else { "hardly" },
            USE.with(&first)
        )
    })
}

//! Turns the winner of a search into the options that train it.

use serde_json::Value;

use super::{Batch, Options, Recipe, Settings, set_option};
use crate::Result;
use crate::network::Method;
use crate::option::{DISTORT, OptionName, as_flag};

/// Some options by name, each with its value as it is typed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pinned(pub Vec<(String, String)>);

impl Pinned {
    /// All but the length that a `recipe` settled and the `given` options did not, as `settings` have it.
    pub fn new(given: &Options, recipe: &Recipe, settings: &Settings) -> Self {
        // These depend on the data or on other options too.
        let resolved = Options {
            bins: Some(settings.bins),
            method: Some(settings.setup.optimizer.method),
            smoothing: Some(settings.setup.smoothing),
            rate: Some(settings.schedule.rate),
            // Muon's follows the length of the run, which may yet grow.
            decay: (recipe.defaults.method != Some(Method::Muon)).then_some(settings.decay),
            dropout: Some(settings.dropout),
            batch: Some(Batch::Rows(settings.setup.batch)),
            ..Options::default()
        };
        let mut all = Options { epochs: None, steps: None, ..resolved.merged(&recipe.defaults) };
        if settings.setup.network.hidden_units() == 0 {
            all.activations.clear();
        }
        // The recipe has it whatever the other options, and a command reads better without it.
        all.category_dropout.take();
        let given = given.by_name();
        let added = all.by_name().into_iter().filter(|(name, _)| !given.contains_key(name));
        Self(added.map(|(name, value)| (name, as_typed(&value))).collect())
    }

    pub fn push(&mut self, name: OptionName<'_>, value: impl ToString) {
        self.0.push((name.0.into(), value.to_string()));
    }

    /// The `given` options and these. They are read from their text, so a printed command trains the same model.
    pub fn added_to(&self, given: &Options) -> Result<Options> {
        let mut options = given.clone();
        self.0.iter().try_for_each(|(name, text)| set_option(&mut options, &mut Default::default(), name, &[text]))?;
        Ok(options)
    }

    /// As the words of a command line.
    pub fn words(&self) -> Vec<String> {
        let words = |(name, text): &(String, String)| match name == DISTORT.0 {
            true => vec![format!("{}={text}", as_flag(name, None))],
            false => vec![as_flag(name, None), text.clone()],
        };
        self.0.iter().flat_map(words).collect()
    }
}

/// A value of [`Options::by_name`], about as it is typed.
pub fn as_typed(value: &Value) -> String {
    let list = |values: &mut dyn Iterator<Item = &Value>| {
        values.map(as_typed).reduce(|list, next| format!("{list},{next}")).unwrap_or("none".into())
    };
    match value {
        Value::Bool(answer) => if *answer { "on" } else { "off" }.into(),
        Value::String(text) => text.clone(),
        Value::Array(values) => list(&mut values.iter()),
        Value::Object(fields) => list(&mut fields.values()),
        other => other.to_string().trim_suffix(".0").into(),
    }
}

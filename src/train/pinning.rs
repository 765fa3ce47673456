//! Turns the winner of a search into the flags that train it.

use super::{Batch, Distort, Options, Recipe, Settings};

/// Settles all that a recipe could, as `settings` have it, and lists the flags that this adds to the user's.
pub fn pinned(options: &Options, settings: &Settings, recipe: &Recipe) -> (Options, Vec<String>) {
    fn pin<T: Clone>(option: &mut Option<T>, flags: &mut Vec<String>, (flag, value, text): (&str, T, String)) {
        if option.is_none() {
            *option = Some(value);
            flags.extend([format!("--{flag}"), text]);
        }
    }
    fn shown<T: ToString>(flag: &str, value: T) -> (&str, T, String) {
        let text = value.to_string();
        (flag, value, text)
    }
    let (mut own, mut flags) = (options.clone(), Vec::new());
    let widths = recipe.hidden.iter().map(usize::to_string).reduce(|list, width| format!("{list},{width}"));
    pin(&mut own.hidden, &mut flags, ("hidden", recipe.hidden.clone(), widths.unwrap_or("none".into())));
    if own.activations.is_empty() && settings.network.hidden_units() > 0 {
        own.activations = vec![recipe.activation];
        flags.extend(["--activation".into(), recipe.activation.to_string()]);
    }
    if own.distortion.strength.is_none() && recipe.distort > 0.0 {
        own.distortion = Distort { strength: Some(recipe.distort), ..own.distortion };
        flags.push(format!("--distort={}", recipe.distort));
    }
    pin(&mut own.bins, &mut flags, shown("bins", settings.bins));
    pin(&mut own.init, &mut flags, shown("init", settings.init));
    pin(&mut own.smoothing, &mut flags, shown("smoothing", settings.smoothing));
    pin(&mut own.rate, &mut flags, shown("rate", settings.schedule.rate));
    pin(&mut own.decay, &mut flags, shown("decay", settings.decay));
    pin(&mut own.dropout, &mut flags, shown("dropout", settings.dropout));
    pin(&mut own.batch, &mut flags, ("batch", Batch::Rows(settings.batch), settings.batch.to_string()));
    if own.epochs.is_none() {
        pin(&mut own.steps, &mut flags, shown("steps", settings.steps));
    }
    pin(&mut own.members, &mut flags, shown("members", settings.members));
    (own, flags)
}

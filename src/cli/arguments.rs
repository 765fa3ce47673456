//! What several commands make of an argument.

use std::path::Path;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::console::Console;
use crate::Model;
use crate::engine::DeviceChoice;
use crate::gpu::Adapter;

/// Parses one of an enum's names, and lists them in the help.
pub fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

pub fn load_model(path: &Path, console: &mut Console) -> crate::Result<Model> {
    let model = Model::load(path)?;
    if model.0.is_unfinished() {
        let step = model.0.history().kept_step;
        console
            .tell(&format!("note: {} is a checkpoint. Its best model so far is that of step {step}.", path.display()));
    }
    Ok(model)
}

/// The adapter of a command that examines devices. For those, `auto` takes any adapter, and does without if none.
pub fn adapter_beside_cpu(choice: &DeviceChoice, console: &mut Console) -> crate::Result<Option<Adapter>> {
    match choice {
        DeviceChoice::Cpu => Ok(None),
        DeviceChoice::Auto => {
            let adapter =
                choice.adapter().inspect_err(|_| console.tell("note: no GPU was found, so this is the CPU alone"));
            Ok(adapter.ok())
        }
        DeviceChoice::Gpu | DeviceChoice::Numbered(_) | DeviceChoice::Named(_) => choice.adapter().map(Some),
    }
}

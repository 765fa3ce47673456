//! `perc export`

use std::path::PathBuf;

use crate::cli::arguments::load_model;
use crate::cli::console::Console;
use crate::error::require;
use crate::files::Destination;
use crate::model::onnx;
use crate::option::OUTPUT;
use crate::report;

const EXAMPLES: &str = "\
The file takes a raw value for each column that the model uses, or raw pixels, in batches of any size. Dates must
be parsed, and images brought to the training set's look, beforehand.

Examples:
  perc export houses.safetensors
  perc export mnist.safetensors --output model.onnx";

/// Write a model as an ONNX file, with its encoding and its whole ensemble
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// A model or a checkpoint that `perc train` wrote
    model: PathBuf,
    /// [default: MODEL's name, with .onnx]
    #[arg(short, long, value_name = "FILE.onnx", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let model = load_model(&self.model, console)?.0;
        let output = self.output()?;
        let destination = Destination::new(&output, OUTPUT, [&*self.model].into_iter())?;
        let export = onnx::export(&model);
        destination.replace(&export.bytes)?;
        console.tell(&format!("wrote {}", output.display()));
        let json = serde_json::json!({ "file": output.to_string_lossy(), "inputs": export.inputs, "outputs": export.outputs, "stores_values_of": report::stored_columns(model.encoder()) });
        console.result(&json, &report::export(&export, model.encoder()))
    }

    fn output(&self) -> crate::Result<PathBuf> {
        let named_alike = || PathBuf::from(self.model.file_name().unwrap_or_default()).with_extension("onnx");
        let output = self.output.clone().unwrap_or_else(named_alike);
        // The file is replaced with no copy kept, so a slip must not hit another kind of file.
        let is_onnx = output.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx"));
        require!(is_onnx, "--output needs a name that ends in .onnx, not {}", output.display());
        Ok(output)
    }
}

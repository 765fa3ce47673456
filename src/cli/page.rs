//! `--report`, which `train`, `tune` and `eval` share.

use std::path::{Path, PathBuf};

use super::console::Console;
use crate::engine::{DeviceChoice, Devices, Precision};
use crate::files::Destination;
use crate::model::{Ensemble, Evaluation, Importance};
use crate::option::OptionName;

pub struct Page {
    path: PathBuf,
    destination: Destination,
}

impl Page {
    /// Checks that `path` can be written, and is neither an input nor the model.
    pub fn new<'a>(path: &Path, model: &'a Path, inputs: impl Iterator<Item = &'a Path>) -> crate::Result<Self> {
        // The file is replaced with no copy kept, so a slip must not hit another kind of file.
        let is_page =
            path.extension().is_some_and(|end| ["html", "htm"].iter().any(|own| end.eq_ignore_ascii_case(own)));
        if !is_page || path.file_name() == model.file_name() {
            let problem = format!("--report needs a name of its own that ends in .html, not {}", path.display());
            return Err(crate::Error::Settings(problem));
        }
        Ok(Self {
            path: path.into(),
            destination: Destination::new(path, OptionName("report"), inputs.chain([model]))?,
        })
    }

    pub fn write(
        &self,
        model: &Ensemble,
        evaluation: &Evaluation,
        console: &mut Console,
        html: impl FnOnce(&[Importance]) -> String,
    ) -> crate::Result<()> {
        // Its many small predictions would gain nothing from a GPU.
        let importance = model.importance(evaluation, &Devices::new(DeviceChoice::Cpu, Precision::F32), console)?;
        self.destination.replace(html(&importance).as_bytes())?;
        console.tell(&format!("wrote {}", self.path.display()));
        Ok(())
    }
}

//! A trained model, and its file.

use std::path::Path;
use std::sync::Arc;

use crate::encode::Outputs;
use crate::{Predictor, Result, model};

/// Networks whose answers are averaged, with the encoding of their inputs and outputs. A clone shares them.
#[derive(Clone, PartialEq)]
pub struct Model(pub(crate) Arc<model::Ensemble>);

impl Model {
    /// Opens a model's file, or the best model so far of a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        model::Ensemble::load(path.as_ref()).map(|model| Self(model.into()))
    }

    /// The same from a file's contents, such as `include_bytes!` gives.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        model::Ensemble::from_bytes(bytes).map(|model| Self(model.into()))
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// Writes its file. One that is there is replaced whole, or not at all.
    #[cfg(feature = "train")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write(path.as_ref(), &self.to_bytes())
    }

    /// Writes an ONNX file in the same way.
    #[cfg(feature = "train")]
    pub fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        write(path.as_ref(), &model::onnx::export(&self.0).bytes)
    }

    /// Sets memory aside for predicting a row at a time.
    pub fn predictor(&self) -> Predictor<'_> {
        Predictor::new(&self.0)
    }

    /// How many cells or pixels a row has.
    pub fn width(&self) -> usize {
        self.0.encoder.row_width()
    }

    /// The names of those cells: all the columns of training but the targets. `None` if they had no names.
    pub fn columns(&self) -> Option<Vec<&str>> {
        let (encoder, names) = (&self.0.encoder, &self.0.encoder.header.names);
        let columns = encoder.pixels().map_or_else(|| encoder.columns().collect(), |pixels| pixels.columns.clone());
        (encoder.header.named && !columns.is_empty()).then(|| columns.iter().map(|&column| &*names[column]).collect())
    }

    /// The height, the width and any channels of an image, if it takes images.
    pub fn picture(&self) -> Option<&[usize]> {
        self.0.encoder.pixels().map(|pixels| &pixels.shape[..])
    }

    /// Its classes, in the order of their probabilities, if it predicts classes.
    pub fn classes(&self) -> Option<&[String]> {
        self.0.encoder.outputs.classes()
    }

    /// The place among those of a label, in any spelling that `perc eval` would know it by.
    pub fn find_class(&self, label: &str) -> Option<usize> {
        self.0.encoder.outputs.find_class(label)
    }

    /// The input columns whose values it stores: each one's name, those values, and whether it had missing cells too.
    pub fn categories(&self) -> Vec<(&str, &[String], bool)> {
        let (encoder, names) = (&self.0.encoder, &self.0.encoder.header.names);
        encoder
            .features()
            .filter_map(|(own, _)| Some((&*names[own.column], own.categories()?, own.marks_missing)))
            .collect()
    }

    /// The names of the columns that it predicts.
    pub fn targets(&self) -> Vec<&str> {
        let header = &self.0.encoder.header;
        header.targets.iter().map(|&target| &*header.names[target]).collect()
    }

    pub(crate) fn outputs(&self) -> &Outputs {
        &self.0.encoder.outputs
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Model({} x {})", self.0.members.len(), self.0.network)
    }
}

#[cfg(feature = "train")]
fn write(path: &Path, contents: &[u8]) -> Result<()> {
    crate::files::Destination::new(path, "it", [].into_iter())?.replace(contents)
}

//! Data as a reader gives it, and the fitted [`Encoder`] that turns it into a network's inputs.

mod encoder;
mod labels;

use std::path::PathBuf;

pub use encoder::Encoder;
pub use labels::Labels;

use crate::{Error, Result};

/// Numbers in the smallest form that holds them.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    Bytes(Vec<u8>),
    /// Finite, and not all whole numbers from 0 to 255.
    Numbers(Vec<f64>),
}

impl Cells {
    /// Keeps numbers as bytes where they fit, so the same pixels give the same model whatever type they were saved as.
    pub fn compact(numbers: impl Iterator<Item = f64> + Clone) -> Self {
        let bytes = numbers.clone().map(|number| (f64::from(number as u8) == number).then_some(number as u8));
        bytes.collect::<Option<_>>().map_or_else(|| Self::Numbers(numbers.collect()), Self::Bytes)
    }

    fn count(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }
}

/// Pictures of one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Pictures {
    /// Where they came from, for messages.
    pub source: PathBuf,
    /// One picture's size along each axis, such as `[28, 28]`.
    pub shape: Vec<usize>,
    pub pixels: Cells,
}

impl Pictures {
    /// The values in one picture.
    pub fn width(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn rows(&self) -> usize {
        self.pixels.count() / self.width().max(1)
    }
}

/// What is known of a [`Part`] before its pictures are read. Nothing has checked it.
pub struct Preview {
    pub(crate) width: usize,
    /// Whether each pixel is a byte.
    pub(crate) bytes: bool,
    pub(crate) labels: Labels,
}

/// Pictures with a label each: the training or the test part of a data set.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub(crate) pictures: Pictures,
    pub(crate) labels: Labels,
}

impl Part {
    pub fn new(pictures: Pictures, labels: Labels) -> Result<Self> {
        let (rows, count) = (pictures.rows(), labels.classes.len());
        if rows != count {
            let problem = format!("holds {count} labels, but {} holds {rows} pictures", pictures.source.display());
            return Err(Error::file(
                &labels.source,
                problem,
                "The two are not a pair. Take both from the same data set.",
            ));
        }
        Ok(Self { pictures, labels })
    }

    pub fn pictures(&self) -> &Pictures {
        &self.pictures
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }
}

/// A shape as people write it: `28 x 28`.
pub(crate) fn describe_shape(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

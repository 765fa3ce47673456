//! Images as inputs: one scale for all pixels, and what new images are matched to.

use serde::{Deserialize, Serialize};

use super::Geometry;

/// Turns a pixel into `(pixel - offset) / span`.
///
/// All pixels share one scale, so a pixel that never changed in training cannot swamp a prediction when it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pixels {
    pub shape: Vec<usize>,
    pub offset: f64,
    pub span: f64,
    /// The least and the greatest pixel of the training rows.
    pub range: [f64; 2],
    /// The pixel values that an image file's black and white become.
    pub levels: [f64; 2],
    /// Whether the data set stores its images with rows and columns swapped.
    pub transposed: bool,
    /// The columns that held the pixels, if a table did.
    pub columns: Vec<usize>,
    #[serde(rename = "look")]
    pub foreground_statistics: Option<ForegroundStatistics>,
    /// Whether the pixels are those of 16-bit files.
    #[serde(default)]
    pub deep: bool,
}

impl Pixels {
    #[inline(always)]
    pub fn scale(&self, pixel: f64) -> f32 {
        ((pixel - self.offset) / self.span) as f32
    }

    /// The shape of an image as the data set stores it, and the place there of each input's pixel.
    pub fn as_stored(&self) -> (Vec<usize>, Vec<usize>) {
        match Geometry::of(&self.shape).filter(|_| self.transposed).map(Geometry::transposed) {
            Some(stored) => (stored.shape(), stored.transposed_places().collect()),
            None => (self.shape.clone(), (0..self.shape.iter().product()).collect()),
        }
    }
}

/// The values that stand for black and white in an image of bytes.
pub const BYTE_LEVELS: [f64; 2] = [0.0, 255.0];

/// Black and white for pixels in this range: those of bytes, unless it clearly has another scale.
pub fn levels_of([low, high]: [f64; 2]) -> [f64; 2] {
    if low >= 0.0 && (128.0..=255.0).contains(&high) { BYTE_LEVELS } else { [low, high] }
}

/// The training images' figures. Lengths and places are shares of the image's side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForegroundStatistics {
    pub background: Variety,
    pub contrast: Variety,
    /// The larger of a figure's width and height.
    pub extent: Variety,
    /// Whether figures are placed by their centre of mass, or else by the middle of their box.
    pub by_mass: bool,
    pub place: [Variety; 2],
    pub stroke: Variety,
    /// Whether they are solid shapes, and not strokes.
    pub solid: bool,
    /// Whether they were stretched from other proportions, as new ones then are.
    pub stretched: bool,
}

/// How a measure varies among the training images.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variety {
    pub low: f64,
    pub usual: f64,
    pub high: f64,
}

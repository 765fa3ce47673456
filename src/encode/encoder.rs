//! The scaling of pixels, fitted to the training rows and stored in the model.

use serde::{Deserialize, Serialize};

use super::{Cells, Pictures, describe_shape};
use crate::rows::{Inputs, Values};
use crate::{Error, Event, Observer, Result};

/// Pictures whose range is this many times narrower than in training were probably saved on another scale.
const OTHER_SCALE: f64 = 4.0;
/// A range this many times that of a typical picture is probably the work of a few stray values.
const STRAY: f64 = 20.0;

/// Turns a pixel into `(pixel - offset) / span`.
///
/// All pixels share one scale, so a pixel that never changed in training cannot swamp a prediction when it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    pub shape: Vec<usize>,
    pub offset: f64,
    pub span: f64,
    /// The least and the greatest pixel of the training rows.
    pub range: [f64; 2],
}

impl Encoder {
    /// Fits these rows, and no others, into -1 to 1.
    pub fn fit(pictures: &Pictures, rows: &[u32], observer: &mut dyn Observer) -> Result<Self> {
        let ranges: Vec<_> = rows.iter().map(|&row| row_range(pictures, row as usize)).collect();
        let (low, high) = widest(ranges.iter().copied());
        if low >= high {
            let problem = format!("every pixel of every training picture is {low}");
            return Err(Error::file(
                &pictures.source,
                problem,
                "There is nothing to learn. Check how the file was made.",
            ));
        }
        let narrow = ranges.iter().filter(|(least, most)| least < most && STRAY * (most - least) < high - low).count();
        if 2 * narrow > rows.len() {
            observer.notify(Event::Note(&format!(
                "{}: its pixels run from {low} to {high}, but most pictures use only a sliver of that. If a few stray \
                 values are the cause, the model will be better without them.",
                pictures.source.display(),
            )));
        }
        // Zero stays zero, which keeps a blank background idle, unless all pixels are far from it.
        let offset = if low > high / 2.0 || high < low / 2.0 { low } else { 0.0 };
        Ok(Self { shape: pictures.shape.clone(), offset, span: (high - offset).max(offset - low), range: [low, high] })
    }

    /// Bytes stay bytes where they can, and are then not copied.
    pub fn encode(&self, pictures: Pictures) -> Result<Inputs> {
        let long_axes = |shape: &[usize]| shape.iter().copied().filter(|&size| size > 1).collect::<Vec<_>>();
        let (own, theirs, width) = (long_axes(&self.shape), long_axes(&pictures.shape), pictures.width());
        let flattened = own.len().min(theirs.len()) == 1 && self.shape.iter().product::<usize>() == width;
        if own != theirs && !flattened {
            let [theirs, own] = [&pictures.shape, &self.shape].map(|shape| describe_shape(shape));
            let problem = format!("its pictures are {theirs}, but the model's are {own}");
            return Err(Error::file(
                &pictures.source,
                problem,
                "Use pictures of the size that the model is trained on.",
            ));
        }
        let values = match pictures.pixels {
            Cells::Bytes(bytes) if self.offset == 0.0 => Values::Bytes { bytes, scale: self.span.recip() as f32 },
            Cells::Bytes(bytes) => Values::Floats(bytes.iter().map(|&byte| self.scale(byte.into()) as f32).collect()),
            Cells::Numbers(numbers) => {
                Values::Floats(numbers.iter().map(|&number| self.scale(number) as f32).collect())
            }
        };
        Ok(Inputs { width, values })
    }

    /// As [`Self::encode`], with a note if the pictures are on another scale than the training pictures.
    pub(crate) fn encode_unseen(&self, pictures: Pictures, observer: &mut dyn Observer) -> Result<Inputs> {
        let (low, high) = widest((0..pictures.rows()).map(|row| row_range(&pictures, row)));
        let source = pictures.source.clone();
        let inputs = self.encode(pictures)?;
        let [least, most] = self.range;
        let ratio = (high - low) / (most - least);
        let outside = (least - low).max(high - most) > (most - least) / 2.0;
        if outside || (low < high && ratio * OTHER_SCALE < 1.0) {
            observer.notify(Event::Note(&format!(
                "{}: its pixels run from {low} to {high}, but those of training from {least} to {most}. Unless the \
                 pictures are scaled alike, the answers are unreliable.",
                source.display(),
            )));
        }
        Ok(inputs)
    }

    fn scale(&self, pixel: f64) -> f64 {
        (pixel - self.offset) / self.span
    }
}

/// The least and the greatest pixel of a row.
fn row_range(pictures: &Pictures, row: usize) -> (f64, f64) {
    let cells = row * pictures.width()..(row + 1) * pictures.width();
    match &pictures.pixels {
        Cells::Bytes(bytes) => {
            let (low, high) =
                bytes[cells].iter().fold((u8::MAX, 0), |(low, high), &byte| (low.min(byte), high.max(byte)));
            (low.into(), high.into())
        }
        Cells::Numbers(numbers) => widest(numbers[cells].iter().map(|&pixel| (pixel, pixel))),
    }
}

/// The range that covers all of these.
fn widest(ranges: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    ranges.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), (least, most)| (low.min(least), high.max(most)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pictures(shape: &[usize], pixels: &[f64]) -> Pictures {
        Pictures { source: "pictures".into(), shape: shape.into(), pixels: Cells::compact(pixels.iter().copied()) }
    }

    #[test]
    fn training_pixels_end_between_minus_one_and_one() {
        let cases = [([0.0, 16.0], [0.0, 1.0]), ([-8.0, 2.0], [-1.0, 0.25]), ([200.0, 250.0], [0.0, 1.0])];
        for (pixels, want) in cases {
            let pictures = pictures(&[2], &pixels);
            let mut got = [0.0_f32; 2];
            Encoder::fit(&pictures, &[0], &mut ()).unwrap().encode(pictures).unwrap().read(0, 0, &mut got);
            assert_eq!(got, want, "{pixels:?}");
        }
    }

    #[test]
    fn rows_outside_training_do_not_shape_it() {
        assert_eq!(Encoder::fit(&pictures(&[2], &[0.0, 4.0, 0.0, 200.0]), &[0], &mut ()).unwrap().span, 4.0);
    }

    #[test]
    fn flattened_pictures_fit_and_other_shapes_do_not() {
        let pixels = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
        let encoder = Encoder::fit(&pictures(&[2, 3], &pixels), &[0], &mut ()).unwrap();
        for (shape, fits) in [(&[6][..], true), (&[2, 3, 1], true), (&[3, 2], false), (&[3], false)] {
            assert_eq!(encoder.encode(pictures(shape, &pixels)).is_ok(), fits, "{shape:?}");
        }
    }
}

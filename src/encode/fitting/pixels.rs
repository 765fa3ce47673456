//! Fits the scale and the look of a set of images, and encodes many.

use rayon::prelude::*;

use crate::encode::cells::{range, sample};
use crate::encode::encoder::{ForegroundStatistics, Pixels};
use crate::encode::images::foreground::Foreground;
use crate::encode::{Array, Cells, Geometry, Image};
use crate::rows::{Inputs, Values};
use crate::{Error, Event, Observer, Result};

/// A range this many times that of a typical image is probably the work of a few stray values.
const STRAY: f64 = 20.0;
/// Smaller images than this on a side have no figure to speak of, and are never resized.
const SMALLEST_SIDE: usize = 8;
/// How many pixels show the training images' look.
const LOOK_PIXELS: usize = 1 << 19;

impl Pixels {
    /// Fits these rows, and no others, into -1 to 1.
    pub(crate) fn fit(array: &Array, rows: &[u32], observer: &mut dyn Observer) -> Result<Self> {
        let ranges: Vec<[f64; 2]> = rows.par_iter().map(|&row| array.range(row as usize)).collect();
        let [low, high] = range(ranges.as_flattened());
        if low >= high {
            let problem = format!("every pixel of every training image is {low}");
            return Err(Error::file(&array.source, problem, "There is nothing to learn. Check how the file was made."));
        }
        let narrow = ranges.iter().filter(|[least, most]| least < most && STRAY * (most - least) < high - low).count();
        if 2 * narrow > rows.len() {
            observer.notify(Event::Note(&format!(
                "{}: its pixels run from {low} to {high}, but most images use only a sliver of that. If a few stray \
                 values are the cause, the model will be better without them.",
                array.source.display(),
            )));
        }
        // Zero stays zero, which keeps a blank background idle, unless all pixels are far from it.
        let offset = if low > high / 2.0 || high < low / 2.0 { low } else { 0.0 };
        let levels = array.levels([low, high]);
        let foreground_statistics = canvas(&array.shape).filter(|_| !array.deep).and_then(|canvas| {
            let rows: Vec<&u32> = sample(rows, (LOOK_PIXELS / array.width()).max(100)).collect();
            ForegroundStatistics::of(
                rows.par_iter().map(|&&row| Foreground::find(&array.image(row as usize, canvas, levels))).collect(),
                array.stretched,
            )
        });
        let shape = array.shape.clone();
        let span = (high - offset).max(offset - low);
        Ok(Self {
            shape,
            offset,
            span,
            range: [low, high],
            levels,
            transposed: false,
            columns: Vec::new(),
            foreground_statistics,
            deep: array.deep,
        })
    }

    /// The same for pixels that are `unit` times those that it was fitted to.
    pub(super) fn times(self, unit: f64) -> Self {
        let [range, levels, [offset, span]] =
            [self.range, self.levels, [self.offset, self.span]].map(|pair| pair.map(|value| value * unit));
        Self { range, levels, offset, span, ..self }
    }

    /// Bytes stay bytes where they can, and are then not copied.
    pub(crate) fn encode(&self, pixels: Cells) -> Inputs {
        let values = match pixels {
            Cells::Bytes(bytes) if self.offset == 0.0 => Values::Bytes { bytes, scale: self.span.recip() as f32 },
            Cells::Bytes(bytes) => Values::Floats(bytes.par_iter().map(|&byte| self.scale(byte.into())).collect()),
            Cells::Numbers(numbers) => Values::Floats(numbers.par_iter().map(|&number| self.scale(number)).collect()),
        };
        Inputs { width: self.shape.iter().product(), values }
    }

    /// The image that a row of inputs stands for.
    pub fn image(&self, inputs: &Inputs, row: usize) -> Option<Image> {
        let values = inputs.exact_row(row as u32).into_iter().map(|input| input * self.span + self.offset);
        Some(Image::of_values(Geometry::of(&self.shape)?, values, self.levels))
    }
}

/// The geometry of a shape, if other images can be brought to it.
pub(crate) fn canvas(shape: &[usize]) -> Option<Geometry> {
    Geometry::of(shape).filter(|canvas| canvas.width.min(canvas.height) >= SMALLEST_SIDE)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn array(shape: &[usize], pixels: &[f64]) -> Array {
        Array::new("images".into(), shape.into(), Cells::compact(pixels.into())).unwrap()
    }

    #[test]
    fn training_pixels_end_between_minus_one_and_one() {
        let cases = [([0.0, 16.0], [0.0, 1.0]), ([-8.0, 2.0], [-1.0, 0.25]), ([200.0, 250.0], [0.0, 1.0])];
        for (pixels, want) in cases {
            let array = array(&[2], &pixels);
            let mut got = [0.0_f32; 2];
            Pixels::fit(&array, &[0], &mut ()).unwrap().encode(array.pixels).read(0, 0, &mut got);
            assert_eq!(got, want, "{pixels:?}");
        }
    }

    #[test]
    fn rows_outside_training_do_not_shape_it() {
        assert_eq!(Pixels::fit(&array(&[2], &[0.0, 4.0, 0.0, 200.0]), &[0], &mut ()).unwrap().span, 4.0);
    }
}

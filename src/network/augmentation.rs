//! Random warps of images, drawn afresh for every row of every batch. The twin is `shaders/common/augmentation.wgsl`.
//!
//! Each pixel takes its value from a nearby place: turned and stretched about the centre, shifted, and moved along a
//! smooth field. The field blends 4 x 4 random arrows, which is much like blurred noise and needs no blurring.

use serde::{Deserialize, Serialize};

use super::noise;

/// The arrows along each side.
const KNOTS: usize = 4;
/// The deviation of an arrow's bell, as a share of the side.
pub const KNOT_REACH: f32 = 0.18;

/// How far images are augmented. Images are at least 2 x 2.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Augmentation {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    /// The most pixels, along each axis.
    pub shift: f64,
    /// The most degrees, either way.
    pub turn: f64,
    /// The most that each axis grows or shrinks, as a share.
    pub stretch: f64,
    /// The field's standard deviation along each axis, in pixels.
    pub elastic: f64,
}

/// A [`Augmentation`], with the memory that one thread needs to apply it.
#[derive(Clone)]
pub struct Warper {
    augmentation: Augmentation,
    /// Each knot's part in each column and in each row.
    blends: [[Vec<f32>; KNOTS]; 2],
    /// For each pixel, the x and the y that it comes from.
    places: [Vec<f32>; 2],
    /// For each pixel, the pixel above and to the left of that place.
    corners: Vec<u32>,
}

impl Warper {
    pub fn new(augmentation: Augmentation) -> Self {
        let Augmentation { width, height, .. } = augmentation;
        let blends =
            |side: usize| std::array::from_fn(|knot| (0..side).map(|place| blend(place, side)[knot]).collect());
        let places = [(); 2].map(|()| vec![0.0; width * height]);
        let corners = vec![0; width * height];
        Self { augmentation, blends: [width, height].map(blends), places, corners }
    }

    /// Distorts the image at `position` of the batch whose key is `batch_key`.
    #[inline(always)]
    pub fn apply(&mut self, batch_key: u32, position: usize, image: &[f32], into: &mut [f32]) {
        // Dropout draws from the key itself.
        self.locate(noise::bits(!batch_key, position as u32));
        let Augmentation { width, height, channels, .. } = self.augmentation;
        let [xs, ys] = &mut self.places;
        for ((x, y), corner) in xs.iter_mut().zip(&mut *ys).zip(&mut self.corners) {
            let left = split(x, width);
            let top = split(y, height);
            *corner = (top * width as u32 + left) * channels as u32;
        }
        let right = channels;
        let below = width * channels;
        for channel in 0..channels {
            let places = xs.iter().zip(&*ys).zip(&self.corners);
            let pixels = into[channel..].iter_mut().step_by(right);
            for (((x, y), &corner), pixel) in places.zip(pixels) {
                let near = &image[corner as usize + channel..][..=below + right];
                let upper = near[0] + x * (near[right] - near[0]);
                let lower = near[below] + x * (near[below + right] - near[below]);
                *pixel = upper + y * (lower - upper);
            }
        }
    }

    #[inline(always)]
    fn locate(&mut self, key: u32) {
        let Augmentation { width, height, shift, turn, stretch, elastic, .. } = self.augmentation;
        let draw = |index: usize, reach: f64| reach as f32 * (2.0 * noise::uniform(key, index as u32) - 1.0);
        let (sin, cos) = draw(4, turn.to_radians()).sin_cos();
        let centre = [width, height].map(|side| (side - 1) as f32 / 2.0);
        let [across, down] = &self.blends;
        for (axis, slopes) in [[cos, -sin], [sin, cos]].into_iter().enumerate() {
            let slopes = slopes.map(|slope| slope * (1.0 + draw(2 + axis, stretch)));
            let origin = centre[axis] + draw(axis, shift) - slopes[0] * centre[0] - slopes[1] * centre[1];
            let arrows: [f32; KNOTS * KNOTS] =
                std::array::from_fn(|knot| draw(8 + KNOTS * KNOTS * axis + knot, 3_f64.sqrt() * elastic));
            for (y, places) in self.places[axis].chunks_mut(width).enumerate() {
                let mut blended = [0.0; KNOTS];
                for (knot, arrow) in arrows.iter().enumerate() {
                    blended[knot % KNOTS] += down[knot / KNOTS][y] * arrow;
                }
                let [a, b, c, d] = blended;
                let start = origin + slopes[1] * y as f32;
                let parts = across.each_ref().map(|part| &part[..width]);
                for (x, place) in places[..width].iter_mut().enumerate() {
                    let field = a * parts[0][x] + b * parts[1][x] + c * parts[2][x] + d * parts[3][x];
                    *place = start + slopes[0] * x as i32 as f32 + field;
                }
            }
        }
    }
}

/// Each knot's part at a place. Their squares add up to 1, so the field is equally strong everywhere.
fn blend(place: usize, side: usize) -> [f32; KNOTS] {
    let distance = |knot: usize| (place as f32 / (side - 1) as f32 - knot as f32 / (KNOTS - 1) as f32) / KNOT_REACH;
    let bells: [f32; KNOTS] = std::array::from_fn(|knot| (-0.5 * distance(knot).powi(2)).exp());
    let length = bells.iter().map(|bell| bell * bell).sum::<f32>().sqrt();
    bells.map(|bell| bell / length)
}

/// Returns the pixel before a place, and leaves the way to the next. Beyond its edge an image goes on as at the edge.
#[inline(always)]
fn split(place: &mut f32, side: usize) -> u32 {
    /// The low bits of a sum with this are the whole number itself, which unlike a cast runs in SIMD.
    const WHOLE: f32 = 8_388_608.0;
    let inside = place.max(0.0).min((side - 1) as f32);
    let before = inside.floor().min((side - 2) as f32);
    *place = inside - before;
    (before + WHOLE).to_bits() - WHOLE.to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STILL: Augmentation =
        Augmentation { width: 21, height: 15, channels: 3, shift: 0.0, turn: 0.0, stretch: 0.0, elastic: 0.0 };

    /// How far the pixel 6 to the right of the centre moves along each axis, in many draws.
    fn moves(augmentation: Augmentation) -> [Vec<f32>; 2] {
        let own_places: Vec<f32> =
            (0..21 * 15).flat_map(|pixel| [(pixel % 21) as f32, (pixel / 21) as f32, 9.0]).collect();
        let mut warper = Warper::new(augmentation);
        let mut warped = own_places.clone();
        let at = 3 * (7 * 21 + 16);
        let mut draw = |position, axis: usize| {
            warper.apply(7, position, &own_places, &mut warped);
            assert!(warped.chunks(3).all(|pixel| pixel[2] == 9.0));
            warped[at + axis] - own_places[at + axis]
        };
        [0, 1].map(|axis| (0..2000).map(|position| draw(position, axis)).collect())
    }

    #[test]
    fn each_kind_moves_pixels_as_far_as_it_says() {
        let cases = [
            (STILL, [0.0, 0.0]),
            (Augmentation { shift: 2.0, ..STILL }, [2.0, 2.0]),
            (Augmentation { turn: 30.0, ..STILL }, [6.0 - 27_f32.sqrt(), 3.0]),
            (Augmentation { stretch: 0.25, ..STILL }, [1.5, 0.0]),
        ];
        for (augmentation, want) in cases {
            let got = moves(augmentation).map(|moves| moves.into_iter().map(f32::abs).fold(0.0, f32::max));
            assert!((got[0] - want[0]).abs() < 0.01 && (got[1] - want[1]).abs() < 0.01, "{augmentation:?}: {got:?}");
        }
        for moves in moves(Augmentation { elastic: 1.2, ..STILL }) {
            let deviation = (moves.iter().map(|way| way * way).sum::<f32>() / 2000.0).sqrt();
            assert!((deviation - 1.2).abs() < 0.06, "{deviation}");
        }
    }
}

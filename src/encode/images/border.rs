//! Finds a drawing inside what surrounds it: a frame, or a card that lies on another ground, as paper does on a desk.

use super::foreground::{FAINTEST, Foreground};
use super::image::{Image, Window};
use crate::encode::Geometry;
use crate::encode::cells::quantile;

/// The share of a card's size that is its blurred edge, and how far from that the ground is looked at.
const EDGE: f64 = 0.03;
const BESIDE: f64 = 0.12;
/// With fewer rows, a stroke may pass for a rectangle.
const SMALLEST_PANEL: usize = 24;
/// Uneven light changes a background by less than this.
const FRAME_CONTRAST: f64 = 60.0;

/// If the foreground of a grey image is a card: the image with the card spread over all of it, and the drawing.
pub fn drawing(image: &Image, card: &Foreground) -> Option<(Image, Foreground)> {
    let Geometry { width, height, .. } = image.geometry;
    let margin = (EDGE * card.size[0].min(card.size[1])).ceil() as usize;
    let rows = inside(card, margin);
    let is_beyond_ground = |level: f64| (card.background - level) * card.contrast.signum() > FAINTEST;

    // What seems a card may itself be drawn on one, and then has something else than the ground beside it.
    let apart = margin + (BESIDE * card.size[0].max(card.size[1])) as usize;
    let places = |&(y, left, right): &(usize, usize, usize)| {
        [left.saturating_sub(apart), (right + apart).min(width - 1)].map(|x| y * width + x)
    };
    let mut beside: Vec<f64> = rows.iter().flat_map(places).map(|place| image.pixels[place].into()).collect();
    if rows.is_empty() || is_beyond_ground(quantile(&mut beside, 0.5)) {
        return None;
    }
    let mut pixels = Vec::with_capacity(image.pixels.len());
    for y in 0..height {
        let (row, left, right) = rows[rows.partition_point(|row| row.0 < y).min(rows.len() - 1)];
        // The card's edge goes on outwards with its shading, unless the drawing touches it there.
        let level = |x: usize| {
            let place = row * width + x.clamp(left, right);
            let is_inside = row == y && (left..=right).contains(&x);
            if is_inside || card.ink.pixels[place] > 0.8 {
                image.pixels[place]
            } else {
                (card.background + card.contrast) as u8
            }
        };
        pixels.extend((0..width).map(level));
    }
    let spread = Image { geometry: image.geometry, pixels };
    // What shows through a hole in a foreground is the ground, and no drawing; but no foreground is a large, exact rectangle.
    let is_panel = rows.len() > SMALLEST_PANEL
        && rows.iter().all(|row| row.1.abs_diff(rows[0].1) + row.2.abs_diff(rows[0].2) <= 1);
    let is_drawn = |foreground: &Foreground| {
        is_beyond_ground(foreground.background + foreground.contrast)
            || (is_panel && foreground.fill() < card.fill() && foreground.contrast * card.contrast < 0.0)
    };
    let foreground = Foreground::find(&spread).filter(is_drawn)?;
    Some((spread, foreground))
}

/// A grey image without the frame or the dark strips along its edges, if it has any.
pub fn unframed(image: &Image) -> Option<Image> {
    let size = image.geometry.size();
    let width = image.geometry.width;
    let usual = quantile(&mut image.pixels.iter().step_by(7).map(|&level| level.into()).collect::<Vec<_>>(), 0.5);
    let is_frame = |axis: usize, line: usize| {
        let level =
            |along: usize| f64::from(image.pixels[if axis == 0 { along * width + line } else { line * width + along }]);
        10 * (0..size[1 - axis]).filter(|&along| (level(along) - usual).abs() > FRAME_CONTRAST).count()
            > 9 * size[1 - axis]
    };
    let depths = [0, 1].map(|axis| {
        let depth =
            |line: &dyn Fn(usize) -> usize| (0..size[axis] / 4).take_while(|&step| is_frame(axis, line(step))).count();
        // The line next to a frame is blurred.
        [depth(&|step| step), depth(&|step| size[axis] - 1 - step)].map(|depth| depth + usize::from(depth > 0))
    });
    let inner = [0, 1].map(|axis| size[axis].saturating_sub(depths[axis][0] + depths[axis][1]).max(1));
    let window = Window { start: depths.map(|[first, _]| first as f64), size: inner.map(|side| side as f64) };
    (inner != size).then(|| image.view(window, inner, None).rounded())
}

/// Each row of a card, and its first and last column, without a margin all round.
fn inside(card: &Foreground, margin: usize) -> Vec<(usize, usize, usize)> {
    let span = |row: &[f32]| Some([row.iter().position(|&ink| ink > 0.5)?, row.iter().rposition(|&ink| ink > 0.5)?]);
    let spans: Vec<Option<[usize; 2]>> = card.ink.pixels.chunks(card.ink.geometry.width).map(span).collect();
    let row = |y: usize| {
        let [above, below] = [spans[y.checked_sub(margin)?]?, (*spans.get(y + margin)?)?];
        let [left, right] = [above[0].max(below[0]) + margin, above[1].min(below[1]).checked_sub(margin)?];
        (left < right).then_some((y, left, right))
    };
    (0..spans.len()).filter_map(row).collect()
}

//! Finds what is drawn on a card that lies on another ground, such as paper on a desk.

use super::figure::{FAINTEST, Figure};
use super::picture::{Geometry, Picture};
use crate::encode::cells::quantile;

/// The share of a card's size that is its blurred edge, and how far from that the ground is looked at.
const EDGE: f64 = 0.03;
const BESIDE: f64 = 0.12;

/// If the figure of a grey picture is a card: the picture with the card spread over all of it, and the drawing.
pub fn drawing(picture: &Picture, card: &Figure) -> Option<(Picture, Figure)> {
    let Geometry { width, height, .. } = picture.geometry;
    let margin = (EDGE * card.size[0].min(card.size[1])).ceil() as usize;
    let rows = inside(card, margin);
    let is_beyond_ground = |level: f64| (card.background - level) * card.contrast.signum() > FAINTEST;

    // What seems a card may itself be drawn on one, and then has something else than the ground beside it.
    let apart = margin + (BESIDE * card.size[0].max(card.size[1])) as usize;
    let places = |&(y, left, right): &(usize, usize, usize)| {
        [left.saturating_sub(apart), (right + apart).min(width - 1)].map(|x| y * width + x)
    };
    let mut beside: Vec<f64> = rows.iter().flat_map(places).map(|place| picture.pixels[place].into()).collect();
    if rows.is_empty() || is_beyond_ground(quantile(&mut beside, 0.5)) {
        return None;
    }
    let mut pixels = Vec::with_capacity(picture.pixels.len());
    for y in 0..height {
        let (row, left, right) = rows[rows.partition_point(|row| row.0 < y).min(rows.len() - 1)];
        // The card's edge goes on outwards with its shading, unless the drawing touches it there.
        let level = |x: usize| {
            let (place, is_inside) = (row * width + x.clamp(left, right), row == y && (left..=right).contains(&x));
            if is_inside || card.ink.pixels[place] > 0.8 {
                picture.pixels[place]
            } else {
                (card.background + card.contrast) as u8
            }
        };
        pixels.extend((0..width).map(level));
    }
    let spread = Picture { geometry: picture.geometry, pixels };
    // What shows through a hole in a figure is the ground, and no drawing.
    let figure = Figure::find(&spread).filter(|figure| is_beyond_ground(figure.background + figure.contrast))?;
    Some((spread, figure))
}

/// Each row of a card, and its first and last column, without a margin all round.
fn inside(card: &Figure, margin: usize) -> Vec<(usize, usize, usize)> {
    let span = |row: &[f32]| Some([row.iter().position(|&ink| ink > 0.5)?, row.iter().rposition(|&ink| ink > 0.5)?]);
    let spans: Vec<Option<[usize; 2]>> = card.ink.pixels.chunks(card.ink.geometry.width).map(span).collect();
    let row = |y: usize| {
        let [above, below] = [spans[y.checked_sub(margin)?]?, (*spans.get(y + margin)?)?];
        let [left, right] = [above[0].max(below[0]) + margin, above[1].min(below[1]).checked_sub(margin)?];
        (left < right).then_some((y, left, right))
    };
    (0..spans.len()).filter_map(row).collect()
}

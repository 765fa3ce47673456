//! Many small images on one, as a PNG file.

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder, Rgb, RgbImage};

use crate::encode::Image;

/// The most images along each side.
const ACROSS: usize = 16;
const DOWN: usize = 26;
/// Images are enlarged by a whole factor to about this side, so that their pixels stay sharp.
const SIDE: usize = 64;
const GAP: usize = 4;
/// A colour that no grey image has, so that each one's edge shows.
const GROUND: Rgb<u8> = Rgb([70, 110, 160]);

/// The rows to show on each line: a line for each class, or else the first rows in their order.
pub fn contact_rows(classes: &[u32]) -> Vec<Vec<usize>> {
    let rows_of = |class| (0..classes.len()).filter(|&row| classes[row] == class).take(ACROSS).collect::<Vec<_>>();
    match classes.iter().max() {
        Some(&last @ 1..) => (0..=last).take(DOWN).map(rows_of).collect(),
        _ => (0..classes.len().min(ACROSS * ACROSS)).collect::<Vec<_>>().chunks(ACROSS).map(Vec::from).collect(),
    }
}

/// The lines hold at least one image, and all are of one size.
pub fn contact_sheet(lines: &[Vec<Image>]) -> Vec<u8> {
    let geometry = lines[0][0].geometry;
    let zoom = (SIDE / geometry.width.max(geometry.height)).max(1);
    let [across, down] = [geometry.width, geometry.height].map(|side| side * zoom + GAP);
    let colour = |x: usize, y: usize| {
        let image = lines.get(y / down)?.get(x / across)?;
        let [column, row] = [(x % across).checked_sub(GAP)?, (y % down).checked_sub(GAP)?].map(|place| place / zoom);
        Some(colour_at(image, column, row))
    };
    let [width, height] =
        [lines.iter().map(Vec::len).max().unwrap_or(0) * across, lines.len() * down].map(|side| (side + GAP) as u32);
    png(&RgbImage::from_fn(width, height, |x, y| colour(x as usize, y as usize).unwrap_or(GROUND)))
}

/// One image, in its own size.
pub(super) fn image_png(image: &Image) -> Vec<u8> {
    let [width, height] = image.geometry.size().map(|side| side as u32);
    png(&RgbImage::from_fn(width, height, |x, y| colour_at(image, x as usize, y as usize)))
}

fn colour_at(Image { geometry, pixels }: &Image, x: usize, y: usize) -> Rgb<u8> {
    let pixel = &pixels[(y * geometry.width + x) * geometry.channels..];
    Rgb([0, 1, 2].map(|channel| pixel[channel % geometry.channels]))
}

fn png(sheet: &RgbImage) -> Vec<u8> {
    let mut png = Vec::new();
    PngEncoder::new(&mut png)
        .write_image(sheet, sheet.width(), sheet.height(), ExtendedColorType::Rgb8)
        .expect("the image has an area");
    png
}

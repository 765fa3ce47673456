//! A figure in Braille characters, each of which is two dots wide and four high.

use console::Color;
use unicode_width::UnicodeWidthStr;

use super::frame::{Frame, Position};
use super::{Figure, Series, Style};

const COLUMNS: usize = 64;
const ROWS: usize = 14;
const PALETTE: [Color; 6] = [Color::Blue, Color::Red, Color::Green, Color::Magenta, Color::Yellow, Color::Cyan];
/// The bit of each dot in a Braille character, by its row and column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

/// A letter after each series' end names it in the legend, so the plot needs no colours.
pub fn terminal(figure: &Figure, coloured: bool) -> String {
    let frame = Frame::new(figure);
    let paint = |text: String, series: &Series| match series.colour {
        Series::NEUTRAL => text,
        colour => console::style(text).fg(PALETTE[colour % PALETTE.len()]).force_styling(coloured).to_string(),
    };
    let mut cells = vec![vec![None; COLUMNS]; ROWS];
    let mut tags = vec![String::new(); ROWS];
    let mut legend = String::new();
    for (letter, series) in ('a'..='z').chain('A'..='Z').zip(&figure.series) {
        let band = series.points.iter().zip(&series.band).flat_map(|(point, ends)| ends.map(|end| [point[0], end]));
        let band = band.filter_map(|point| frame.position(point)).filter(|position| position.1 >= frame.y.low);
        let line: Vec<_> =
            frame.stretches(series).iter().flat_map(|stretch| dots(&frame, series.style, stretch)).collect();
        for (x, y) in band.map(|position| dot(&frame, position)).chain(line.iter().copied()) {
            let (bits, owner) = cells[y / 4][x / 2].get_or_insert((0, series));
            (*bits, *owner) = (*bits | DOTS[y % 4][x % 2], series);
        }
        if let Some((_, y)) = line.last() {
            tags[y / 4] += &paint(format!(" {letter}"), series);
        }
        legend += &format!("  {}  {}\n", paint(letter.into(), series), series.label);
    }

    let mut labels = vec![String::new(); ROWS];
    frame.y.ticks(ROWS / 2).into_iter().for_each(|tick| labels[dot(&frame, (0.0, tick)).1 / 4] = frame.y.label(tick));
    let indent = labels.iter().map(|label| label.width()).max().unwrap_or(0);
    let mut text = format!("{}\n{}\n", figure.title, figure.y.label);
    for ((label, cells), tag) in labels.iter().zip(cells).zip(tags) {
        let braille = |(bits, series)| paint(char::from_u32(0x2800 + bits).into_iter().collect(), series);
        let row: String = cells.into_iter().map(|cell| cell.map_or(" ".into(), braille)).collect();
        text += format!("{label:>indent$} {}{row}{tag}", if label.is_empty() { '│' } else { '┤' }).trim_end();
        text.push('\n');
    }
    let mut axis = ['─'; COLUMNS];
    let mut numbers = String::new();
    for tick in frame.x.ticks(7) {
        let column = dot(&frame, (tick, 0.0)).0 / 2;
        let label = frame.x.label(tick);
        let gap = (indent + 2 + column).saturating_sub(label.width() / 2 + numbers.width()).max(1);
        axis[column] = '┬';
        numbers += &format!("{:gap$}{label}", "");
    }
    text + &format!(
        "{:indent$} └{}\n{numbers}\n{:>width$}\n{legend}",
        "",
        String::from_iter(axis),
        figure.x.label,
        width = indent + 2 + COLUMNS
    )
}

/// The column and the row of the dot at a position.
fn dot(frame: &Frame, (x, y): Position) -> (usize, usize) {
    let place = |share: f64, dots: usize| (share * (dots - 1) as f64).round() as usize;
    (place(frame.x.share(x), 2 * COLUMNS), place(1.0 - frame.y.share(y), 4 * ROWS))
}

fn dots(frame: &Frame, style: Style, stretch: &[Position]) -> Vec<(usize, usize)> {
    let corners: Vec<_> = stretch.iter().map(|&position| dot(frame, position)).collect();
    if matches!(style, Style::Dots | Style::Specks | Style::Crosses) {
        return corners;
    }
    let mut dots = Vec::new();
    for pair in corners.windows(2) {
        let steps = pair[0].0.abs_diff(pair[1].0).max(pair[0].1.abs_diff(pair[1].1));
        let between = |from: usize, to: usize, step| (from * (steps - step) + to * step + steps / 2) / steps;
        dots.extend((0..steps).map(|step| (between(pair[0].0, pair[1].0, step), between(pair[0].1, pair[1].1, step))));
    }
    dots.into_iter().step_by(if style == Style::Dashed { 3 } else { 1 }).chain(corners.last().copied()).collect()
}

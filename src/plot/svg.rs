//! A figure as SVG, with type large enough for a slide.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::frame::Frame;
use super::{Figure, Series, Style};

/// Coordinates are whole numbers, so a large canvas keeps curves smooth.
const WIDTH: i32 = 1920;
const PLOT_HEIGHT: i32 = 1080;
const FONT: &str = "Helvetica, Arial, sans-serif";
const TYPE_SIZE: i32 = 52;
/// A letter's width, at most, for most fonts.
const LETTER: i32 = 24;
const MARGIN: i32 = 30;
const LEGEND_ROW: i32 = 60;
/// The width of a legend's sample of a series, with the space after it.
const SAMPLE: i32 = 100;
/// The first six are Okabe and Ito's, which colour-blind readers can tell apart. Black is left for the neutral.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(136, 34, 85),
    RGBColor(140, 140, 140),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub fn svg(figure: &Figure) -> String {
    let entry_width =
        figure.series.iter().map(|series| series.label.width() as i32).max().unwrap_or(0) * LETTER + SAMPLE + MARGIN;
    let entries = figure.series.len().max(1);
    let most_columns = ((WIDTH - 2 * MARGIN) / entry_width).max(1) as usize;
    // Series that belong together stand in one column.
    let together = figure.series.iter().filter(|series| series.colour == figure.series[0].colour).count();
    let rows = if entries <= most_columns { 1 } else { entries.div_ceil(most_columns).next_multiple_of(together) };
    let mut text = String::new();
    let draw = |canvas: Area| -> Drawn {
        canvas.fill(&WHITE)?;
        draw_plot(&canvas, figure)?;
        // The legend stands below, where it hides nothing.
        let left = (WIDTH - entries.div_ceil(rows) as i32 * entry_width) / 2 + MARGIN;
        for (index, series) in figure.series.iter().enumerate() {
            let x = left + (index / rows) as i32 * entry_width;
            let y = PLOT_HEIGHT + (index % rows) as i32 * LEGEND_ROW + MARGIN / 2;
            draw_entry(&canvas, series, (x, y))?;
        }
        canvas.present()
    };
    let size = (WIDTH as u32, (PLOT_HEIGHT + rows as i32 * LEGEND_ROW + MARGIN / 2) as u32);
    draw(SVGBackend::with_string(&mut text, size).into_drawing_area()).expect("a string takes any drawing");
    text
}

fn draw_plot(canvas: &Area, figure: &Figure) -> Drawn {
    let frame = Frame::new(figure);
    let label_width = frame.y.ticks(8).into_iter().map(|tick| frame.y.label(tick).width()).max().unwrap_or(0);
    let mut chart = ChartBuilder::on(&canvas.split_vertically(PLOT_HEIGHT).0)
        .caption(&figure.title, (FONT, TYPE_SIZE + 8))
        .margin(MARGIN)
        .margin_right(2 * MARGIN)
        .x_label_area_size(2 * TYPE_SIZE + MARGIN)
        .y_label_area_size(label_width as i32 * LETTER + TYPE_SIZE + 3 * MARGIN / 2)
        .build_cartesian_2d(frame.x.clone(), frame.y.clone())?;
    (chart.configure_mesh())
        .x_labels(9)
        .y_labels(8)
        .x_desc(&figure.x.label)
        .y_desc(&figure.y.label)
        .label_style((FONT, TYPE_SIZE))
        .bold_line_style(RGBColor(225, 225, 225).stroke_width(2))
        .axis_style(BLACK.stroke_width(2))
        .set_all_tick_mark_size(10)
        .draw()?;
    for series in figure.series.iter().filter(|series| !series.band.is_empty()) {
        let shown = || {
            series.points.iter().zip(&series.band).filter(|(point, band)| frame.position([point[0], band[1]]).is_some())
        };
        let corner = |x: f64, y: f64| {
            chart.backend_coord(&(frame.x.scale.forward(x), frame.y.scale.forward(y).max(frame.y.low)))
        };
        let outline = shown()
            .map(|(point, band)| corner(point[0], band[1]))
            .chain(shown().rev().map(|(point, band)| corner(point[0], band[0])));
        canvas.draw(&Polygon::new(outline.collect::<Vec<_>>(), colour(series).mix(0.18)))?;
    }
    for series in &figure.series {
        for stretch in frame.stretches(series) {
            draw_stretch(canvas, series, stretch.iter().map(|position| chart.backend_coord(position)).collect())?;
        }
    }
    Ok(())
}

fn draw_entry(canvas: &Area, series: &Series, (x, y): (i32, i32)) -> Drawn {
    let end = x + SAMPLE - 20;
    let sample = match series.style {
        Style::Bars => vec![(x, y + 14), (x, y - 14), (end, y - 14), (end, y + 14)],
        Style::Dots | Style::Specks | Style::Crosses => vec![((x + end) / 2, y)],
        _ => vec![(x, y), (end, y)],
    };
    draw_stretch(canvas, series, sample)?;
    let style = TextStyle::from((FONT, TYPE_SIZE)).pos(Pos::new(HPos::Left, VPos::Center));
    canvas.draw_text(&series.label, &style, (x + SAMPLE, y))
}

fn draw_stretch(canvas: &Area, series: &Series, points: Vec<(i32, i32)>) -> Drawn {
    let colour = colour(series);
    let line = |width| canvas.draw(&PathElement::new(points.clone(), colour.stroke_width(width)));
    let dots = |radius| points.iter().try_for_each(|&point| canvas.draw(&Circle::new(point, radius, colour.filled())));
    match series.style {
        Style::Crosses => {
            points.iter().try_for_each(|&point| canvas.draw(&Cross::new(point, 11, colour.stroke_width(5))))
        }
        Style::Dots => dots(12),
        Style::Specks => {
            points.iter().try_for_each(|&point| canvas.draw(&Circle::new(point, 7, colour.mix(0.4).filled())))
        }
        _ if points.len() == 1 => dots(8),
        Style::Line => line(6),
        Style::Thin => line(3),
        Style::Joined => line(6).and(dots(10)),
        Style::Dashed => {
            canvas.draw(&plotters::element::DashedPathElement::new(points.clone(), 20, 14, colour.stroke_width(4)))
        }
        Style::Bars => canvas.draw(&Polygon::new(points.clone(), colour.mix(0.35))).and(line(3)),
    }
}

fn colour(series: &Series) -> RGBColor {
    if series.colour == Series::NEUTRAL { BLACK } else { PALETTE[series.colour % PALETTE.len()] }
}

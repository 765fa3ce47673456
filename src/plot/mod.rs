//! Figures as data, and their drawing in a terminal or as SVG.

mod figure;
mod frame;
mod ruler;
mod svg;
mod terminal;

pub use self::figure::{Axis, Figure, Path, Scale, Series, Style};
pub use self::svg::svg;
pub use self::terminal::terminal;

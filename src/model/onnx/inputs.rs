//! The encoder as operators: from a value for each column, or from pixels, to the network's inputs.

use std::f64::consts::TAU;
use std::ops::Range;

use super::graph::{Element, Graph, Port};
use super::proto::Attribute;
use super::{PREDICTION, PROBABILITIES, texts};
use crate::encode::encoder::{Bounded, Code, Pixels, Tails, Zone};
use crate::encode::table::names;
use crate::encode::{Encoder, Feature, Kind};
use crate::wording::{figure, listed, quoted};

/// Blocks of inputs. They come in any order, and the first layer's weights follow it.
#[derive(Default)]
pub struct Blocks {
    pub matrices: Vec<String>,
    /// The network's input that each of their columns is.
    pub order: Vec<usize>,
    /// The inputs that are a category's index, in order.
    pub indices: Vec<String>,
}

type Figure = fn(&Bounded) -> f64;

/// A feature that is a number to the network.
struct Scaled<'a> {
    /// A column of doubles.
    raw: String,
    scale: &'a Bounded,
    periods: &'a [f64],
    inputs: Range<usize>,
    marks_missing: bool,
}

impl Blocks {
    pub fn new(graph: &mut Graph, encoder: &Encoder) -> Self {
        let mut blocks = Self::default();
        let mut numbers = Vec::new();
        if let Some(pixels) = encoder.pixels() {
            blocks.pixels(graph, pixels);
        }
        let own = encoder.features().map(|(feature, _)| encoder.header.names[feature.column].as_str());
        let names = names::distinct([PREDICTION, PROBABILITIES].into_iter().chain(own));
        for ((feature, inputs), name) in encoder.features().zip(names.into_iter().skip(2)) {
            let (element, meaning) = expectation(feature);
            let input = graph.input(Port { name, element, shape: Vec::new(), meaning });
            match &feature.code {
                Code::OneHot { categories, .. } => {
                    let places = category(graph, &input, feature, categories);
                    blocks.add(graph.one_hot(&places, inputs.len()), inputs);
                }
                Code::Index { categories } => blocks.indices.push(category(graph, &input, feature, categories)),
                Code::Scaled { scale, periods } => {
                    let raw = raw_number(graph, input, feature);
                    let marks_missing = feature.marks_missing;
                    numbers.push(Scaled { raw: graph.column(&raw), scale, periods, inputs, marks_missing });
                }
            }
        }
        if !numbers.is_empty() {
            blocks.numbers(graph, &numbers);
        }
        blocks
    }

    fn add(&mut self, matrix: String, inputs: impl IntoIterator<Item = usize>) {
        self.matrices.push(matrix);
        self.order.extend(inputs);
    }

    fn pixels(&mut self, graph: &mut Graph, pixels: &Pixels) {
        let (shape, places) = pixels.as_stored();
        let [low, high] = pixels.range.map(figure);
        let turned = if pixels.transposed { ", with rows and columns swapped as there" } else { "" };
        let meaning =
            format!("from {low} to {high}, and with the size, background and centring of the training images{turned}");
        let input = graph.input(Port { name: "pixels".into(), element: Element::Float, shape, meaning });
        let flat = graph.op("Flatten", [input]);
        let moved = graph.by("Sub", &flat, [pixels.offset as f32]);
        self.add(graph.by("Div", &moved, [pixels.span as f32]), inverse(&places));
    }

    /// They are centred as doubles, so a large offset costs no digits.
    fn numbers(&mut self, graph: &mut Graph, numbers: &[Scaled<'_>]) {
        let each = |figure: Figure| numbers.iter().map(move |number| figure(number.scale));
        let raw = graph.join(&Vec::from_iter(numbers.iter().map(|number| number.raw.clone())));
        let size = graph.op("Abs", [&raw]);
        let means = graph.list(each(|own| own.mean));
        let present = graph.by("Less", &size, [f64::INFINITY]);
        let filled = graph.op("Where", [&present, &raw, &means]);
        let within = |graph: &mut Graph, bounds: fn(&Bounded) -> [f64; 2]| {
            let unless_linear = |own: &Bounded| {
                if own.tails == Tails::Linear { [f64::NEG_INFINITY, f64::INFINITY] } else { bounds(own) }
            };
            let raised = graph.by("Max", &filled, numbers.iter().map(|number| unless_linear(number.scale)[0]));
            let clipped = graph.by("Min", &raised, numbers.iter().map(|number| unless_linear(number.scale)[1]));
            let centred = graph.by("Sub", &clipped, each(|own| own.scale.centre));
            graph.by("Div", &centred, each(|own| own.scale.spread))
        };
        let mut scaled = within(graph, Bounded::usual);
        if numbers.iter().any(|number| matches!(number.scale.tails, Tails::Logarithmic(_))) {
            let whole = within(graph, |own| own.bounds);
            let beyond = graph.op("Sub", [&whole, &scaled]);
            let size = graph.op("Abs", [&beyond]);
            let sign = graph.op("Sign", [&beyond]);
            let one_more = graph.by("Add", &size, [1.0]);
            let logarithm = graph.op("Log", [one_more]);
            let tail = graph.op("Mul", [sign, logarithm]);
            scaled = graph.op("Add", [scaled, tail]);
        }
        self.add(graph.cast(&scaled, Element::Float), numbers.iter().map(|number| number.inputs.start));

        let marked = Vec::from_iter((0..numbers.len()).filter(|&place| numbers[place].marks_missing));
        if !marked.is_empty() {
            let own = graph.pick(&present, marked.iter().copied());
            let missing = graph.op("Not", [own]);
            self.add(graph.cast(&missing, Element::Float), marked.iter().map(|&place| numbers[place].inputs.end - 1));
        }
        for (place, Scaled { periods, inputs, .. }) in
            numbers.iter().enumerate().filter(|(_, own)| !own.periods.is_empty())
        {
            let [value, present] = [&filled, &present].map(|matrix| graph.pick(matrix, [place]));
            let lengths = graph.list(periods.iter().copied());
            let present = graph.cast(&present, Element::Float);
            let rest = graph.op_with("Mod", [value, lengths], [Attribute::of_int("fmod", 1)]);
            let angles = graph.by("Mul", &rest, periods.iter().map(|period| TAU / period));
            let angles = graph.cast(&angles, Element::Float);
            for (wave, first) in [("Sin", 1), ("Cos", 2)] {
                let wave = graph.op(wave, [&angles]);
                self.add(graph.op("Mul", [&wave, &present]), (inputs.start + first..).step_by(2).take(periods.len()));
            }
        }
    }
}

pub fn inverse(places: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; places.len()];
    places.iter().enumerate().for_each(|(index, &place)| inverse[place] = index);
    inverse
}

fn expectation(feature: &Feature) -> (Element, String) {
    let number = |what: &str| (Element::Double, format!("{what}, or NaN"));
    match (&feature.reading.kind, &feature.code) {
        (_, Code::OneHot { categories, .. }) if categories.is_empty() => {
            (Element::String, "a category, or \"\"".into())
        }
        (_, Code::OneHot { categories, .. } | Code::Index { categories }) => {
            let some = listed(categories.iter().map(|name| quoted(name)), 3);
            (Element::String, format!("a category, or \"\". It knows {some}"))
        }
        (Kind::Boolean, _) => (Element::String, "true, false, yes, no, 1, 0 or \"\"".into()),
        (Kind::Date { zone: Some(Zone::Local), .. }, _) => number("a local time as seconds since 1970, as if in UTC"),
        (Kind::Date { .. }, _) => number("a date as seconds since 1970 in UTC"),
        (Kind::Time, _) => number("a duration in seconds, or a time as seconds since midnight"),
        (Kind::Number { unit, .. }, _) if !unit.is_empty() => number(&format!("a number of {}", quoted(unit))),
        _ => number("a number"),
    }
}

/// The input as a double, which is NaN where a code says that it is missing.
fn raw_number(graph: &mut Graph, input: String, feature: &Feature) -> String {
    match feature.reading.kind {
        Kind::Boolean => {
            let names = ["true", "false", "yes", "no", "1", "0"].map(String::from);
            let (places, values) = texts::look_up(graph, &input, feature, &names);
            let values = graph.list(values);
            graph.op("Gather", [values, places])
        }
        Kind::Number { .. } => {
            let codes = feature.reading.missing.codes.iter().flat_map(|&code| [code, f64::from(code as f32)]);
            codes.fold(input, |value, code| {
                let is_code = graph.by("Equal", &value, [code]);
                let gap = graph.list([f64::NAN]);
                graph.op("Where", [is_code, gap, value])
            })
        }
        _ => input,
    }
}

/// Each row's index, or else the one of its inputs that is 1, which is -1 for none.
fn category(graph: &mut Graph, input: &str, feature: &Feature, categories: &[String]) -> String {
    let mut inputs = vec![0.0; feature.width()];
    let lit_input = |value: f64| {
        feature.encode_one(value, &mut inputs);
        if feature.indices().is_some() {
            return inputs[0] as i64;
        }
        inputs.iter().position(|&input| input == 1.0).map_or(-1, |place| {
            inputs[place] = 0.0;
            place as i64
        })
    };
    let (places, values) = texts::look_up(graph, input, feature, categories);
    let lit = graph.list(values.into_iter().map(lit_input));
    graph.op("Gather", [lit, places])
}

//! Finds a text among a column's categories, in any letter case and spacing.
//!
//! ONNX cannot fold a text, but it can match one. Each known value has a number, and each bit of that number has one
//! pattern: that of all the texts with the bit set. So a hundred categories take seven matches.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use super::graph::{Element, Graph};
use super::proto::Attribute;
use crate::encode::Feature;
use crate::encode::encoder::{UNREADABLE, Value, key};
use crate::encode::spelling::{number, words};

const SPACE: &str = r"[\s\pZ\x0B\x85]";
/// What perc trims from a cell.
const PADDING: &str = r"[\s\pZ\x0B\x85\x00\x{200B}\x{FEFF}]*";
/// A longer pattern might not fit the memory that a runtime allows for one.
const PATTERN_BYTES: usize = 8192;

/// Each row's place among some values, and those values. The first is that of an unknown text.
pub fn look_up(graph: &mut Graph, input: &str, feature: &Feature, names: &[String]) -> (String, Vec<f64>) {
    let mut values = vec![UNREADABLE];
    let mut patterns = vec![String::new()];
    for (value, own) in patterns_by_value(feature, names) {
        values.push(f64::from_bits(value));
        patterns.push(own.join("|"));
    }
    let bit = |bit: u32| {
        let mut alternatives = vec![Vec::new()];
        for pattern in (0..).zip(&patterns).filter(|(number, _)| number >> bit & 1 == 1).map(|(_, pattern)| &**pattern)
        {
            let is_full = |last: &Vec<&str>| last.iter().map(|own| own.len()).sum::<usize>() > PATTERN_BYTES;
            alternatives.extend(alternatives.last().is_some_and(is_full).then(Vec::new));
            alternatives.last_mut().into_iter().for_each(|last| last.push(pattern));
        }
        let matches = |own: Vec<&str>| {
            let pattern = Attribute::of_text("pattern", &format!("{PADDING}(?:{}){PADDING}", own.join("|")));
            let matches = graph.op_with("RegexFullMatch", [input], [pattern]);
            graph.cast(&matches, Element::Float)
        };
        let matches: Vec<String> = alternatives.into_iter().map(matches).collect();
        let any = graph.op("Max", matches);
        graph.by("Mul", &any, [(1 << bit) as f32])
    };
    let bits: Vec<String> = (0..=(values.len() - 1).ilog2()).map(bit).collect();
    let number = graph.op("Sum", bits);
    (graph.cast(&number, Element::Int64), values)
}

/// The patterns of each value that some text has, under its bits. No text matches those of two values.
fn patterns_by_value(feature: &Feature, names: &[String]) -> BTreeMap<u64, Vec<String>> {
    let missing = &feature.reading.missing;
    let lookup = feature.lookup();
    let read = |text: &str| feature.read(Value::Text(text), lookup.as_ref(), &mut String::new()).to_bits();
    let gaps = words::absent_words().chain([""]).map(String::from).chain(missing.words.iter().cloned());
    let texts = names.iter().cloned().chain(gaps).chain(missing.codes.iter().map(|&code| number::written(code)));
    let mut groups: BTreeMap<String, BTreeMap<String, u64>> = BTreeMap::new();
    for text in texts.flat_map(spellings).filter(|text| read(text) != UNREADABLE.to_bits()) {
        groups.entry(key(&text)).or_default().insert(text.clone(), read(&text));
    }
    let mut patterns: BTreeMap<u64, Vec<String>> = BTreeMap::new();
    for group in groups.values() {
        // Spellings that training kept apart, such as `a` and `A`, must match exactly.
        let is_one = group.values().min() == group.values().max();
        for (text, &value) in group {
            let stem = text.trim_suffix('.');
            let has_stop = [read(stem), read(&format!("{stem}."))] == [value; 2];
            let words = if has_stop { stem } else { text }.split_whitespace().map(escaped).collect::<Vec<_>>();
            let loose = format!("(?i:{}){}", words.join(&format!("{SPACE}+")), if has_stop { r"\.?" } else { "" });
            patterns.entry(value).or_default().push(if is_one { loose } else { escaped(text) });
        }
    }
    patterns
}

/// Those that letter case and spacing do not cover.
fn spellings(name: String) -> impl Iterator<Item = String> {
    // Programs write whole numbers with a point, and spreadsheets without their leading zeros.
    let digits = name.parse().into_iter().flat_map(|value: f64| [number::written(value), format!("{value:?}")]);
    [name.nfd().collect(), words::fold(&name), name.replace('\'', "’"), words::trim(&name).into()]
        .into_iter()
        .chain(digits)
}

fn escaped(text: &str) -> String {
    let letter =
        |letter: char| if letter.is_alphanumeric() { letter.into() } else { format!(r"\x{{{:X}}}", letter as u32) };
    text.chars().map(letter).collect()
}

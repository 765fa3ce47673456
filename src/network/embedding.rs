//! The embedding layer, which stands before the dense ones and looks some inputs up in tables.
//!
//! Such an input is a position in its table: a row's number, or a place between two rows, which are then blended.
//! The layer gives the other inputs as they are, and then what each table gives.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{MAX_PARAMETERS, MAX_WIDTH};
use crate::Result;
use crate::error::require;

/// The values that a number's table gives, and those of a category's: the second where it has over so many rows.
pub const NUMBER_WIDTH: usize = 4;
pub const CATEGORY_WIDTHS: [usize; 2] = [8, 16];
const MANY_ROWS: usize = 64;
/// How far a ramp rises, about zero. Model files rely on it.
pub const RAMP_RISE: f32 = 0.5;

/// What a table's rows are made of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TableKind {
    /// Each row is parameters. Row 0 stands for rare and unseen categories.
    Category,
    /// The rows are a number's knots, and the parameters are slopes: a row is their scaled sum, from the middle row
    /// out to its own. So one example teaches all the knots beyond it, where a plain table would learn each alone.
    Number,
    /// The bins of format 4, which are fixed: value `j` rises between rows `j` and `j + 1`.
    Ramps,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub kind: TableKind,
    /// The network's input that it looks up.
    pub input: usize,
    pub rows: usize,
    pub width: usize,
}

impl Table {
    /// The fixed table of a number with so many knots.
    pub fn ramps(input: usize, rows: usize) -> Self {
        Self { kind: TableKind::Ramps, input, rows, width: rows.saturating_sub(1) }
    }

    /// The usual table of a category with so many indices.
    pub fn category(input: usize, rows: usize) -> Self {
        Self { kind: TableKind::Category, input, rows, width: CATEGORY_WIDTHS[usize::from(rows > MANY_ROWS)] }
    }

    pub fn parameters(&self) -> usize {
        if self.kind == TableKind::Ramps { 0 } else { self.rows.saturating_mul(self.width) }
    }

    /// The row from which slopes are summed.
    pub fn middle(&self) -> usize {
        self.rows / 2
    }

    /// What those sums are multiplied by, so that their spread does not grow with the knots.
    pub fn gain(&self) -> f32 {
        (self.rows as f32).sqrt().recip()
    }

    /// What row number `row` of the parameters counts for at a position. It defines a table that has any.
    pub fn coefficient(&self, row: usize, position: f64) -> f64 {
        let beyond = position - row as f64;
        if self.kind == TableKind::Category {
            return f64::from(beyond == 0.0);
        }
        let side = (row as f64 - self.middle() as f64).clamp(-1.0, 1.0);
        f64::from(self.gain()) * (1.0 + side * beyond).clamp(0.0, 1.0)
    }

    /// The lower of the two knots around a position, and the share of the upper one.
    #[inline(always)]
    pub fn locate(&self, position: f32) -> (usize, f32) {
        let knot = (position as u32).min(self.rows as u32 - 2);
        (knot as usize, position - knot as f32)
    }

    /// Turns a copy of its parameters into its rows.
    #[inline(always)]
    pub fn sum_slopes(&self, cells: &mut [f32]) {
        if self.kind == TableKind::Number {
            let (below, above) = cells.as_chunks_mut().0.split_at_mut(self.middle());
            accumulate(above.iter_mut(), Knot::default(), self.gain());
            accumulate(below.iter_mut().rev(), above[0], self.gain());
        }
    }

    /// Turns the gradient of its rows into that of its parameters.
    #[inline(always)]
    pub fn sum_gradients(&self, cells: &mut [f32]) {
        if self.kind == TableKind::Number {
            let (below, above) = cells.as_chunks_mut().0.split_at_mut(self.middle());
            let lower = accumulate(below.iter_mut(), Knot::default(), self.gain());
            let upper = accumulate(above.iter_mut().rev(), Knot::default(), self.gain());
            above[0] = plus(lower, 1.0, upper);
        }
    }

    /// Writes what it gives at a position. `rows` are what [`Self::sum_slopes`] leaves.
    #[inline(always)]
    pub fn read(&self, rows: &[f32], position: f32, into: &mut [f32]) {
        let width = self.width;
        let into = &mut into[..width];
        match self.kind {
            TableKind::Category => into.copy_from_slice(&rows[position as u32 as usize * width..][..width]),
            TableKind::Number => {
                let (knot, share) = self.locate(position);
                let pair = &rows.as_chunks().0[knot..knot + 2];
                into.copy_from_slice(&plus(pair[0], share, plus(pair[1], -1.0, pair[0])));
            }
            TableKind::Ramps => {
                for (ramp, value) in (0..).zip(into) {
                    *value = RAMP_RISE * ((position - ramp as f32).clamp(0.0, 1.0) - 0.5);
                }
            }
        }
    }

    /// The backward pass of [`Self::read`]: adds `deltas` to the gradient of the rows that it read.
    #[inline(always)]
    pub fn add_gradient(&self, rows: &mut [f32], position: f32, deltas: &[f32]) {
        let width = self.width;
        match self.kind {
            TableKind::Category => {
                let sums = &mut rows[position as u32 as usize * width..][..width];
                sums.iter_mut().zip(&deltas[..width]).for_each(|(sum, delta)| *sum += delta);
            }
            TableKind::Number => {
                let (knot, share) = self.locate(position);
                let deltas = deltas.as_chunks().0[0];
                let pair = &mut rows.as_chunks_mut().0[knot..knot + 2];
                pair[0] = plus(pair[0], 1.0 - share, deltas);
                pair[1] = plus(pair[1], share, deltas);
            }
            TableKind::Ramps => {}
        }
    }
}

/// A row of a number's table. Passed by value, it stays in one register.
type Knot = [f32; NUMBER_WIDTH];

#[inline(always)]
fn plus(sum: Knot, factor: f32, term: Knot) -> Knot {
    std::array::from_fn(|index| sum[index] + factor * term[index])
}

/// Replaces each row by a running sum of the rows times `gain`, and returns the last.
#[inline(always)]
fn accumulate<'a>(rows: impl Iterator<Item = &'a mut Knot>, mut sum: Knot, gain: f32) -> Knot {
    for row in rows {
        sum = plus(sum, gain, *row);
        *row = sum;
    }
    sum
}

/// A table, and where it sits in its network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlacedTable {
    pub table: Table,
    /// The index of its first parameter, row after row.
    pub start: usize,
    /// The first of the layer's outputs that it gives.
    pub first_output: usize,
}

impl PlacedTable {
    /// Its share of the flat parameters.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.table.parameters()
    }

    pub fn outputs(&self) -> Range<usize> {
        self.first_output..self.first_output + self.table.width
    }
}

/// An embedding layer's shape. Without tables it gives its inputs, and engines leave it out.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    pub inputs: usize,
    pub outputs: usize,
    /// The runs of inputs that are not looked up.
    pub passed: Vec<Range<usize>>,
    pub tables: Vec<PlacedTable>,
    /// How many parameters it has. They come first in the network's.
    pub parameters: usize,
}

impl Embedding {
    /// The `tables` are in the order of their inputs.
    pub fn new(inputs: usize, tables: &[Table]) -> Result<Self> {
        require!((1..=MAX_WIDTH).contains(&inputs), "a network takes 1 to {MAX_WIDTH} inputs, not {inputs}");
        let outputs = inputs.saturating_sub(tables.len());
        let mut layer = Self { inputs, outputs, passed: Vec::new(), tables: Vec::new(), parameters: 0 };
        let mut next_input = 0;
        for &table in tables {
            let Table { kind, input, rows, width } = table;
            let is_sound = (next_input..inputs).contains(&input)
                && (1..=MAX_WIDTH).contains(&width)
                && (2..=1 << f32::MANTISSA_DIGITS).contains(&rows)
                && (kind != TableKind::Number || width == NUMBER_WIDTH)
                && (kind != TableKind::Ramps || table == Table::ramps(input, rows));
            require!(is_sound, "input {input} cannot have a table of {rows} x {width}");
            layer.passed.extend((next_input < input).then_some(next_input..input));
            layer.tables.push(PlacedTable { table, start: layer.parameters, first_output: layer.outputs });
            next_input = input + 1;
            layer.outputs += width;
            layer.parameters += table.parameters();
            require!(layer.outputs <= MAX_WIDTH, "the embeddings give over {MAX_WIDTH} values, which is the limit");
            require!(
                layer.parameters <= MAX_PARAMETERS,
                "the embeddings hold over {MAX_PARAMETERS} parameters, which is the limit"
            );
        }
        layer.passed.extend((next_input < inputs).then_some(next_input..inputs));
        Ok(layer)
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// What it was made from.
    pub fn shapes(&self) -> Vec<Table> {
        self.tables.iter().map(|placed| placed.table).collect()
    }

    /// The rows of all tables, at the places of their parameters among a network's `weights`.
    pub fn rows(&self, weights: &[f32]) -> Vec<f32> {
        let mut rows = weights[..self.parameters].to_vec();
        self.tables.iter().for_each(|placed| placed.table.sum_slopes(&mut rows[placed.range()]));
        rows
    }

    /// Copies the inputs that are not looked up to the start of `outputs`.
    #[inline(always)]
    pub fn pass<T: Copy>(&self, inputs: &[T], mut outputs: &mut [T]) {
        for run in &self.passed {
            outputs.split_off_mut(..run.len()).unwrap_or_default().copy_from_slice(&inputs[run.clone()]);
        }
    }

    /// The outputs that follow from some inputs.
    pub fn outputs_of(&self, inputs: Range<usize>) -> Vec<usize> {
        let before = |input: usize| self.tables.partition_point(|placed| placed.table.input < input);
        let tables = before(inputs.start)..before(inputs.end);
        let passed = inputs.start - tables.start..inputs.end - tables.end;
        passed.chain(self.tables[tables].iter().flat_map(PlacedTable::outputs)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(kind: TableKind, input: usize, rows: usize, width: usize) -> Table {
        Table { kind, input, rows, width }
    }

    #[test]
    fn a_number_blends_the_sums_of_its_slopes() {
        let number = table(TableKind::Number, 0, 4, NUMBER_WIDTH);
        let mut rows = [2.0, 4.0, 8.0, 16.0].map(|slope| [slope; NUMBER_WIDTH]);
        number.sum_slopes(rows.as_flattened_mut());
        for (position, want) in [(0.0, 7.0), (0.5, 6.5), (1.0, 6.0), (2.0, 4.0), (2.25, 6.0), (3.0, 12.0)] {
            let mut got = Knot::default();
            number.read(rows.as_flattened(), position, &mut got);
            assert_eq!(got, [want; NUMBER_WIDTH]);
        }
    }

    #[test]
    fn other_inputs_come_first_and_then_each_table() {
        let layer = Embedding::new(5, &[table(TableKind::Category, 1, 9, 2), Table::ramps(4, 4)]).unwrap();
        assert_eq!((layer.outputs, layer.parameters, &layer.passed[..]), (8, 18, &[0..1, 2..4][..]));
        assert_eq!([layer.outputs_of(1..3), layer.outputs_of(4..5)], [[1, 3, 4], [5, 6, 7]]);
    }

    #[test]
    fn impossible_tables_are_refused() {
        let category = |input, rows, width| table(TableKind::Category, input, rows, width);
        let twice = vec![category(0, 2, 1); 2];
        let single = [category(3, 2, 1), category(0, 1, 1), category(0, 2, 0), category(0, 1 << 24, 1 << 19)];
        for tables in single.map(|table| vec![table]).into_iter().chain([twice]) {
            assert!(Embedding::new(3, &tables).is_err(), "{tables:?}");
        }
    }
}

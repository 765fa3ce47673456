//! The function to minimise: the built-in one, one made up to a size, or the user's own.

use std::path::PathBuf;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::encode::{self, Cell, Choices, Data, DataSet, Table};
use crate::error::require;
use crate::lab::algebra::MAX_SIDE;
use crate::lab::descent::Rows;
use crate::lab::options::{MAX_COEFFICIENTS, within};
use crate::lab::request::Request;
use crate::network::noise::{self, Purpose};
use crate::option::{IGNORE, TARGET, USE};
use crate::wording::{count, listed, quoted, thousands};
use crate::{Error, Observer, Result};

/// Products of two such numbers stay within f32.
const LARGEST: f64 = 1e15;

/// `f(x) = max (a . x + b)` over some pieces.
pub struct Instance {
    /// The name that errors give it.
    pub source: PathBuf,
    /// A row of `a` for each piece.
    pub slopes: DMatrix<f64>,
    pub offsets: DVector<f64>,
}

impl Instance {
    pub fn new(request: &mut Request, seed: u64) -> Result<Self> {
        let options = request.options;
        if let Some(source) = request.table()? {
            return Self::of_table(source.training(&options.data.hints())?, &options.data, request.observer);
        }
        let built_in = Self::built_in();
        let dimension = request.choose_one("dimension", &options.dimensions, built_in.slopes.ncols())?;
        let pieces = request.choose("rows", options.rows, (5 * dimension).min(MAX_COEFFICIENTS / dimension));
        if (pieces, dimension) == built_in.slopes.shape() {
            return Ok(built_in);
        }
        within("dimension", [dimension], MAX_SIDE)?;
        require!(
            (2..=MAX_COEFFICIENTS / dimension).contains(&pieces),
            "in {} --rows must be from 2 to {}, not {pieces}",
            count(dimension, "dimension"),
            thousands(MAX_COEFFICIENTS / dimension)
        );
        let mut random = noise::stream(seed, Purpose::Examples, 0);
        let mut slopes: DMatrix<f64> = DMatrix::from_fn(pieces, dimension, |_, _| random.sample(StandardNormal));
        // With a mean slope of zero, no direction lowers every piece.
        slopes.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
        let offsets = DVector::from_fn(pieces, |_, _| random.sample(StandardNormal));
        Ok(Self { source: "the made-up instance".into(), slopes, offsets })
    }

    fn built_in() -> Self {
        let lines = include_str!("../../../../data/piecewise.csv").lines().skip(1);
        let cells = lines.clone().flat_map(|line| line.split(','));
        let values: Vec<f64> = cells.map(|cell| cell.parse().expect("the embedded file holds numbers")).collect();
        let pieces = lines.count();
        Self::of_columns(
            "the built-in instance".into(),
            DMatrix::from_row_slice(pieces, values.len() / pieces, &values),
        )
    }

    /// The last column is `b`.
    fn of_columns(source: PathBuf, columns: DMatrix<f64>) -> Self {
        let last = columns.ncols() - 1;
        Self { source, offsets: columns.column(last).into(), slopes: columns.remove_column(last) }
    }

    fn of_table(Data { mut table, notes, .. }: Data, choices: &Choices, observer: &mut dyn Observer) -> Result<Self> {
        observer.tell(notes);
        table.drop_empty_ends();
        let columns = columns(&table, choices, observer)?;
        let refuse = |problem: String, remedy| Err(Error::file(&table.source, problem, remedy));
        let pieces = table.rows();
        let dimension = columns.len().saturating_sub(1);
        if dimension == 0 {
            return refuse("has no coefficients".into(), "Give a row for each piece: a_1, ..., a_n and then b.");
        }
        if dimension > MAX_SIDE || pieces * dimension > MAX_COEFFICIENTS {
            let problem = format!("has {} in {}", count(pieces, "piece"), count(dimension, "dimension"));
            return refuse(problem, "The limits are 1,024 dimensions, and a million coefficients in all.");
        }
        let mut values = Vec::with_capacity(pieces * columns.len());
        for &column in &columns {
            let numbers = encode::numbers(&table, column, choices, observer)?;
            if let Some(row) = numbers.iter().position(|number| number.abs() > LARGEST) {
                let problem = format!("{:e} is past the limit of {LARGEST:e}", numbers[row]);
                return Err(table.fault(column, Some(row), problem, "The runs are in f32. Use a larger unit."));
            }
            values.extend(numbers);
        }
        Ok(Self::of_columns(table.source, DMatrix::from_vec(pieces, columns.len(), values)))
    }

    /// The pieces of `f - optimum`. Its heights are the gaps, so f32 loses no digits to a large optimum.
    pub fn lowered_by(&self, optimum: f64) -> Rows {
        let pieces = self.slopes.row_iter().zip(&self.offsets);
        let values = pieces.flat_map(|(slopes, offset)| slopes.into_iter().copied().chain([offset - optimum]));
        Rows::new(self.slopes.ncols() + 1, values.map(|value| value as f32))
    }
}

/// The columns of `a`, and then that of `b`.
fn columns(table: &Table, choices: &Choices, observer: &mut dyn Observer) -> Result<Vec<usize>> {
    let Choices { targets, ignored, used, .. } = choices.clone();
    require!(
        *choices == Choices { targets, ignored, used, ..Choices::default() } && choices.targets.len() <= 1,
        "of the flags for columns and images, subgradient takes --ignore, --use, and one --target for b"
    );
    let target = table.find(TARGET, &choices.targets)?;
    let ignored = table.find(IGNORE, &choices.ignored)?;
    let columns: Vec<usize> = (0..table.columns.len()).filter(|column| !ignored.contains(column)).collect();
    // NumPy begins a header with "# ".
    let name = |column: usize| table.columns[column].name.trim_start_matches(['#', ' ']).to_lowercase();
    let named = |wanted: &str| columns.iter().copied().find(|&column| name(column) == wanted);
    let is_a = |column: usize| {
        let number = |rest: &str| rest.trim_matches(['_', ' ', '[', ']']).parse::<u32>().is_ok();
        name(column).strip_prefix('a').is_some_and(number)
    };
    // Under the header a, b, c the names settle nothing.
    let named_b = named("b").filter(|_| named("a").and(named("c")).is_none());
    let Some(b) = target.first().copied().or(named_b).or(columns.last().copied()) else { return Ok(columns) };
    let by_name = named_b.is_some() && columns.iter().any(|&column| is_a(column));
    let used = table.find(USE, &choices.used)?;
    let is_coefficient =
        |&column: &usize| used.contains(&column) || if by_name { is_a(column) } else { !is_index(table, column) };
    let (mut kept, left_out): (Vec<usize>, Vec<usize>) =
        columns.into_iter().filter(|&column| column != b).partition(is_coefficient);
    if !left_out.is_empty() {
        let names = listed(left_out.iter().map(|&column| quoted(&table.columns[column].name)), 10);
        observer.tell([format!("{}: left out {names}. --use COLUMN takes one as part of a.", table.source.display())]);
    }
    kept.push(b);
    Ok(kept)
}

/// Whether it is a first column with no name, or one that counts the rows.
fn is_index(table: &Table, column: usize) -> bool {
    let counts_from =
        |first: usize| (0..table.rows()).all(|row| table.cell(0, row) == Cell::Number((first + row) as f64));
    column == 0 && (table.named && !table.has_name(0) || table.rows() > 3 && (counts_from(0) || counts_from(1)))
}

//! Predictions as CSV or JSON, written a batch at a time.

use rayon::prelude::*;

use crate::Result;
use crate::encode::table::names;
use crate::encode::{Cell, Outputs, Table};
use crate::error::require;
use crate::model::Estimates;
use crate::option::KEEP;
use crate::wording::count;

/// The rows that one thread writes at a time.
const SHARE_ROWS: usize = 1024;

/// What goes into each row besides, or in place of, the usual.
#[derive(Clone, Debug, Default)]
pub struct AnswerColumns {
    /// The name of a first column that counts the rows from 1.
    pub row_number: Option<String>,
    /// Columns of the data to copy.
    pub kept: Vec<String>,
    /// Names for the predictions, which then come without the probabilities.
    pub names: Vec<String>,
}

/// Writes the answers of one model.
pub struct AnswerWriter<'a> {
    outputs: &'a Outputs,
    columns: &'a AnswerColumns,
    json: bool,
    /// What stands before each cell of a row, once the first batch has shown the kept columns' names.
    leads: Vec<Vec<u8>>,
    /// Each class's name as it is written.
    labels: Vec<Vec<u8>>,
    rows: usize,
}

impl<'a> AnswerWriter<'a> {
    pub fn new(outputs: &'a Outputs, columns: &'a AnswerColumns, json: bool) -> Result<Self> {
        let mut writer = Self { outputs, columns, json, leads: Vec::new(), labels: Vec::new(), rows: 0 };
        let predictions = if let Outputs::Numbers(amounts) = outputs { amounts.len() } else { 1 };
        require!(
            [0, predictions].contains(&columns.names.len()),
            "the model has {}, so give --as that often",
            count(predictions, "target")
        );
        if let Outputs::Classes { names, .. } = outputs {
            writer.labels = names.iter().map(|name| writer.text(name)).collect();
        }
        Ok(writer)
    }

    /// The text for the rows of `table` from `first` on. The first call's starts with the header.
    pub fn write(&mut self, table: &Table, first: usize, predictions: &Estimates) -> Result<Vec<Vec<u8>>> {
        let kept = table.find(KEEP, &self.columns.kept)?;
        let header =
            self.leads.is_empty().then(|| self.start(kept.iter().map(|&column| table.columns[column].name.as_str())));
        let share = |start: usize| {
            let mut text = Vec::with_capacity(SHARE_ROWS.min(predictions.rows()) * 12 * self.leads.len());
            for row in start..predictions.rows().min(start + SHARE_ROWS) {
                self.row(
                    self.rows + row,
                    kept.iter().map(|&column| table.cell(column, first + row)),
                    predictions,
                    row,
                    &mut text,
                );
            }
            text
        };
        let shares: Vec<Vec<u8>> = (0..predictions.rows()).into_par_iter().step_by(SHARE_ROWS).map(share).collect();
        self.rows += predictions.rows();
        Ok(header.into_iter().chain(shares).collect())
    }

    /// The text after the last row.
    pub fn end(&self) -> &'static [u8] {
        if self.json { b"]\n" } else { b"" }
    }

    fn start<'b>(&mut self, kept: impl Iterator<Item = &'b str>) -> Vec<u8> {
        let own: Vec<String> = match self.outputs {
            _ if !self.columns.names.is_empty() => self.columns.names.clone(),
            Outputs::Classes { names, .. } => {
                std::iter::once("prediction".into()).chain(names.iter().map(|name| format!("p_{name}"))).collect()
            }
            Outputs::Numbers(amounts) if amounts.len() == 1 => vec!["prediction".into()],
            Outputs::Numbers(amounts) => amounts.iter().map(|amount| amount.name.clone()).collect(),
        };
        // Where two have one name, it is the copied column that gets the suffix.
        let copied: Vec<&str> =
            self.columns.row_number.as_deref().into_iter().chain(kept.collect::<Vec<_>>()).collect();
        let mut all = names::distinct(own.iter().map(String::as_str).chain(copied));
        all.rotate_left(own.len());
        let names: Vec<Vec<u8>> = all.iter().map(|name| self.text(name)).collect();
        let lead = |(place, name): (usize, &Vec<u8>)| match (self.json, place) {
            (false, 0) => Vec::new(),
            (false, _) => b",".into(),
            (true, _) => [if place == 0 { b"{" } else { b"," }, &name[..], b":"].concat(),
        };
        self.leads = names.iter().enumerate().map(lead).collect();
        if self.json { b"[".into() } else { [&names.join(&b',')[..], b"\n"].concat() }
    }

    fn row<'b>(
        &self,
        number: usize,
        kept: impl Iterator<Item = Cell<'b>>,
        predictions: &Estimates,
        row: usize,
        text: &mut Vec<u8>,
    ) {
        text.extend((self.json && number > 0).then_some(b','));
        let mut leads = self.leads.iter();
        let mut digits = zmij::Buffer::new();
        // The leads run out where `--as` leaves the probabilities out.
        let mut put = |cell: &[u8]| leads.next().map(|lead| text.extend(lead)).map(|()| text.extend_from_slice(cell));
        if self.columns.row_number.is_some() {
            put((number + 1).to_string().as_bytes());
        }
        kept.for_each(|cell| _ = put(&self.text(&cell.to_string())));
        match self.outputs {
            Outputs::Classes { .. } => {
                put(&self.labels[predictions.class(row)]);
                let probabilities = predictions.probabilities(row);
                // Networks work in f32, so more digits would say nothing.
                probabilities.map_while(|probability| put(digits.format(probability as f32).as_bytes())).for_each(drop);
            }
            Outputs::Numbers(amounts) => {
                for (amount, &output) in amounts.iter().zip(predictions.row(row)) {
                    put(digits.format(amount.answer(output)).as_bytes());
                }
            }
        }
        text.push(if self.json { b'}' } else { b'\n' });
    }

    /// A user's text as one cell.
    fn text(&self, text: &str) -> Vec<u8> {
        if self.json {
            return serde_json::json!(text).to_string().into();
        }
        super::layout::csv_cell(text).into()
    }
}

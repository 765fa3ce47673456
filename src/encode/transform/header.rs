//! Finds the training columns in a new table.

use foldhash::HashMap;

use crate::encode::Table;
use crate::encode::encoder::Header;
use crate::encode::spelling::words::name_key;
use crate::wording::{count, listed, quoted};
use crate::{Error, Result};

impl Header {
    /// Where each training column is in `table`: by name if both have names, and else by position.
    pub(super) fn places(&self, table: &Table) -> Result<Vec<Option<usize>>> {
        if self.named && table.named { Ok(self.by_name(table)) } else { self.by_position(table) }
    }

    /// Where some training columns are in `table`, which must have them all.
    pub(super) fn locate(&self, table: &Table, wanted: impl Iterator<Item = usize> + Clone) -> Result<Vec<usize>> {
        let places = self.places(table)?;
        wanted.clone().map(|column| places[column]).collect::<Option<_>>().ok_or_else(|| {
            let absent: Vec<String> =
                wanted.filter(|&column| places[column].is_none()).map(|column| quoted(&self.names[column])).collect();
            let columns = if absent.len() == 1 { "the column" } else { "the columns" };
            let problem = format!("lacks {columns} {}, which the model needs", listed(absent.into_iter(), 10));
            Error::file(&table.source, problem, table.describe_columns())
        })
    }

    fn by_name(&self, table: &Table) -> Vec<Option<usize>> {
        let mut unclaimed: HashMap<&str, usize> = table.names().zip(0..).collect();
        let exact: Vec<Option<usize>> = self.names.iter().map(|name| unclaimed.remove(name.as_str())).collect();
        // Another spelling serves only where one column alone has it.
        let mut loose: HashMap<String, Option<usize>> = HashMap::default();
        for (name, column) in unclaimed {
            loose.entry(name_key(name)).and_modify(|only| *only = None).or_insert(Some(column));
        }
        exact
            .into_iter()
            .zip(&self.names)
            .map(|(place, name)| place.or_else(|| loose.remove(&name_key(name))?))
            .collect()
    }

    fn by_position(&self, table: &Table) -> Result<Vec<Option<usize>>> {
        let all = self.names.len();
        let inputs = self.names.len() - self.targets.len();
        let defined = table.defined.columns();
        if table.columns.len() == all && defined.len() == self.targets.len() {
            // A format that says where its targets are may have them elsewhere than training did.
            let mut others = (0..all).filter(|place| !defined.contains(place));
            let target = |column| self.targets.iter().position(|&target| target == column);
            return Ok((0..all)
                .map(|column| target(column).map(|own| defined.start + own).or_else(|| others.next()))
                .collect());
        }
        let places = |width: usize| {
            let mut next = 0..width;
            let place = |column| if width == all || !self.targets.contains(&column) { next.next() } else { None };
            [all, inputs].contains(&width).then(|| (0..all).map(place).collect::<Vec<_>>())
        };
        // A blank last column may be a missing value, or only a separator at the end of each line.
        let width = table.columns.len();
        let trimmed = table.ends_in_nothing().then(|| places(width - 1)).flatten();
        let remedy = if self.named {
            "Add a header, so that columns are found by name."
        } else {
            "Give the columns in the order of training."
        };
        match (places(width), trimmed) {
            (Some(_), Some(_)) if self.targets.iter().any(|&target| target < inputs) => {
                let problem = "its lines end with a separator, so it is unclear whether it has the target's column";
                Err(Error::file(
                    &table.source,
                    problem,
                    format!("Remove those separators, or write NA after them. {remedy}"),
                ))
            }
            (Some(places), _) | (None, Some(places)) => Ok(places),
            (None, None) => {
                let why = if table.named { "The model was trained without a header" } else { "It has no header" };
                let problem =
                    format!("has {}, and the model needs {inputs}, or {all} with the target", count(width, "column"));
                Err(Error::file(&table.source, problem, format!("{why}, so they are matched by position. {remedy}")))
            }
        }
    }
}

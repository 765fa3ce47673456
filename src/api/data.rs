//! Rows to train on or to answer for.

use std::path::{Path, PathBuf};

use crate::data::slices::{self, Inputs, Slices, Targets};
use crate::data::{ReadOptions, Source, Store};
use crate::encode::{DataSet, Matrix};
use crate::error::require;
use crate::wording::{count, quoted};
use crate::{Column, Error, Number, Observer, Result};

/// A file, a folder or a built-in set; or slices, which are borrowed and not copied.
pub struct Data<'a>(pub(super) Rows<'a>);

pub(super) enum Rows<'a> {
    Files(Source),
    Slices(Slices<'a>),
}

impl<'a> Data<'a> {
    /// Finds what `perc train` takes as DATA. It is read when it is used, and a missing built-in set is downloaded now.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::default(), &mut ())
    }

    /// The same, where the format is not all left to be inferred.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions, observer: &mut dyn Observer) -> Result<Self> {
        Source::locate(path.as_ref(), &Store::from_env(), options, observer).map(|source| Self(Rows::Files(source)))
    }

    /// The same for one of [`Source::groups`].
    pub(crate) fn open_group(paths: &[PathBuf], options: &ReadOptions, observer: &mut dyn Observer) -> Result<Self> {
        Source::locate_group(paths, &Store::from_env(), options, observer).map(|source| Self(Rows::Files(source)))
    }

    /// Takes the rows of `test` as the test part, which training scores at the end. Both must be files.
    pub fn with_test(self, test: Data<'_>) -> Result<Self> {
        match (self.0, test.0) {
            (Rows::Files(own), Rows::Files(test)) => Ok(Self(Rows::Files(own.with_test(test)))),
            _ => Err(Error::Settings("only files have a test part. `Model::evaluate` scores any rows.".into())),
        }
    }

    /// Rows of `width` numbers, one after another. NaN is missing, and every other value means just itself.
    ///
    /// They are images if the width is a square from 64 on, and all are bytes, or all are bytes over 255.
    pub fn rows<T: Number>(values: &'a [T], width: usize) -> Result<Self> {
        Ok(Self::of(Inputs::Matrix(matrix(values, width, false)?)))
    }

    /// The same with one column after another.
    pub fn rows_by_column<T: Number>(values: &'a [T], width: usize) -> Result<Self> {
        Ok(Self::of(Inputs::Matrix(matrix(values, width, true)?)))
    }

    /// Images of one shape, such as `[28, 28]` or `[32, 32, 3]`, one after another.
    pub fn pictures<T: Number>(values: &'a [T], shape: &[usize]) -> Result<Self> {
        let width = shape.iter().fold(1, |width: usize, &size| width.saturating_mul(size));
        Ok(Self::of(Inputs::Images(matrix(values, width, false)?, shape.into())))
    }

    /// A table, whose columns are understood as a file's are.
    pub fn table(columns: &[Column<'a>]) -> Result<Self> {
        let rows = columns.first().map_or(0, Column::rows);
        require!(rows > 0, "a table needs a row and a column");
        require!(columns.iter().all(|column| column.rows() == rows), "the columns differ in length");
        Ok(Self::of(Inputs::Columns(columns.into())))
    }

    /// Names the columns. Those of new rows are then found by name, and identifiers and codes are recognised.
    pub fn with_names(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.changed(|slices| {
            require!(
                names.len() == slices.width(),
                "{} cannot have {}",
                count(slices.width(), "column"),
                count(names.len(), "name")
            );
            slices.names = owned(names);
            Ok(())
        })
    }

    /// Adds classes to learn: their names, and each row's place among them.
    pub fn with_classes(self, names: &[impl AsRef<str>], places: &'a [u32]) -> Result<Self> {
        self.changed(|slices| {
            let names = owned(names);
            let mut seen = foldhash::HashSet::default();
            require!(names.len() > 1, "there is only one class, and training needs two or more");
            if let Some(name) = names.iter().find(|name| name.is_empty() || !seen.insert(*name)) {
                return Err(Error::Settings(format!(
                    "each class needs a name of its own, and {} is none",
                    quoted(name)
                )));
            }
            one_each(slices, places.len(), "label")?;
            require!(places.iter().all(|&place| (place as usize) < names.len()), "a label is not one of the classes");
            slices.targets = Targets::Classes(names.clone(), places);
            Ok(())
        })
    }

    /// Adds numbers to learn: one or more for each row, row after row. A row with NaN is left out.
    pub fn with_targets<T: Number>(self, values: &'a [T]) -> Result<Self> {
        self.changed(|slices| {
            let each = (values.len() / slices.rows()).max(1);
            one_each(
                slices,
                if values.len() == each * slices.rows() { slices.rows() } else { values.len() },
                "target",
            )?;
            slices.targets = Targets::Amounts(Matrix::new(values, each, false));
            Ok(())
        })
    }

    /// Names the targets, for the files that the model will score and write.
    pub fn with_target_names(self, names: &[impl AsRef<str>]) -> Result<Self> {
        self.changed(|slices| {
            slices.target_names = owned(names);
            Ok(())
        })
    }

    /// Multiplies each row's loss, in training and in validation. A row of weight 0 is left out altogether.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self> {
        self.changed(|slices| {
            one_each(slices, weights.len(), "weight")?;
            require!(
                weights.iter().all(|weight| (0.0..=f64::MAX).contains(weight)),
                "a weight is negative or not a number"
            );
            require!(weights.iter().any(|&weight| weight > 0.0), "every weight is zero");
            slices.weights = weights;
            Ok(())
        })
    }

    fn of(inputs: Inputs<'a>) -> Self {
        Self(Rows::Slices(Slices::new(inputs)))
    }

    fn changed(mut self, change: impl FnOnce(&mut Slices<'a>) -> Result<()>) -> Result<Self> {
        match &mut self.0 {
            Rows::Slices(slices) => change(slices).map(|()| self),
            Rows::Files(_) => Err(Error::Settings("a file has its own names and targets, and takes no weights".into())),
        }
    }

    /// A name for files that are made from it.
    pub(crate) fn name(&self) -> &str {
        self.source().map_or(slices::NAME, Source::name)
    }

    /// Every file that it reads.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.source().into_iter().flat_map(Source::files)
    }

    pub(crate) fn is_image_folder(&self) -> bool {
        self.source().is_some_and(Source::is_image_folder)
    }

    fn source(&self) -> Option<&Source> {
        if let Rows::Files(source) = &self.0 { Some(source) } else { None }
    }

    pub(super) fn set(&self) -> &dyn DataSet {
        match &self.0 {
            Rows::Files(source) => source,
            Rows::Slices(slices) => slices,
        }
    }
}

fn matrix<T: Number>(values: &[T], width: usize, by_columns: bool) -> Result<Matrix<'_>> {
    let fits = !values.is_empty() && values.len().is_multiple_of(width);
    require!(fits, "{} make no rows of {width}", count(values.len(), "value"));
    Ok(Matrix::new(values, width, by_columns))
}

fn one_each(slices: &Slices<'_>, given: usize, noun: &str) -> Result<()> {
    require!(given == slices.rows(), "{} cannot have {}", count(slices.rows(), "row"), count(given, noun));
    Ok(())
}

fn owned(names: &[impl AsRef<str>]) -> Vec<String> {
    names.iter().map(|name| name.as_ref().into()).collect()
}

//! Lends the arrays of a `perc._rows.Rows` to the library.

use std::path::PathBuf;

use numpy::prelude::*;
use numpy::{Element, PyArrayDyn, PyReadonlyArray1, PyReadonlyArrayDyn};
use perc::{Column, Data, Number, Observer};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::settings::{Noted, Settings, exception};

#[derive(FromPyObject)]
pub struct Rows<'py> {
    /// A contiguous array, a list of [`Series`], or a path.
    values: Bound<'py, PyAny>,
    names: Option<Vec<PyBackedStr>>,
    classes: Option<(Vec<String>, PyReadonlyArray1<'py, u32>)>,
    targets: Option<PyReadonlyArrayDyn<'py, f64>>,
    target_names: Vec<String>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
}

#[derive(FromPyObject)]
enum Series<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// The different texts, and each row's place among them.
    Texts(Vec<String>, PyReadonlyArray1<'py, u32>),
    Times {
        seconds: PyReadonlyArray1<'py, f64>,
        kind: PyBackedStr,
    },
}

/// What is done with the rows.
pub trait Job<T>: FnOnce(&Data<'_>, &mut dyn Observer) -> perc::Result<T> + Send {}

impl<T, F: FnOnce(&Data<'_>, &mut dyn Observer) -> perc::Result<T> + Send> Job<T> for F {}

impl Rows<'_> {
    pub fn run<T: Send>(&self, settings: &Settings, job: impl Job<T>) -> Noted<T> {
        if let Ok(array) = self.values.cast::<PyArrayDyn<f64>>() {
            self.run_on(matrix(&array.try_readonly()?)?, settings, job)
        } else if let Ok(array) = self.values.cast::<PyArrayDyn<f32>>() {
            self.run_on(matrix(&array.try_readonly()?)?, settings, job)
        } else if let Ok(array) = self.values.cast::<PyArrayDyn<u8>>() {
            self.run_on(matrix(&array.try_readonly()?)?, settings, job)
        } else if let Ok(path) = self.values.extract::<PathBuf>() {
            settings.run(self.values.py(), |observer| job(&Data::open_with(path, &settings.read, observer)?, observer))
        } else {
            let series: Vec<Series<'_>> = self.values.extract()?;
            let texts: Vec<Vec<&str>> = series.iter().map(Series::texts).collect::<PyResult<_>>()?;
            let columns = series.iter().zip(&texts).map(|(series, texts)| series.column(texts));
            self.run_on(Data::table(&columns.collect::<PyResult<Vec<_>>>()?).map_err(exception)?, settings, job)
        }
    }

    fn run_on<'a, T: Send>(&'a self, mut data: Data<'a>, settings: &Settings, job: impl Job<T>) -> Noted<T> {
        if let Some(names) = &self.names {
            data = data.with_names(names).map_err(exception)?;
        }
        if let Some((names, places)) = &self.classes {
            data = data.with_classes(names, places.as_slice()?).map_err(exception)?;
        }
        if let Some(targets) = &self.targets {
            data = data.with_targets(targets.as_slice()?).map_err(exception)?;
        }
        if let Some(weights) = &self.weights {
            data = data.with_weights(weights.as_slice()?).map_err(exception)?;
        }
        let data = data.with_target_names(&self.target_names).map_err(exception)?;
        settings.run(self.values.py(), |observer| job(&data, observer))
    }
}

fn matrix<'a, T: Element + Number>(array: &'a PyReadonlyArrayDyn<'_, T>) -> PyResult<Data<'a>> {
    let data = match (array.as_slice()?, array.shape().get(1..).unwrap_or_default()) {
        (values, &[width]) if array.is_c_contiguous() => Data::rows(values, width),
        (values, &[width]) => Data::rows_by_column(values, width),
        (values, shape) => Data::pictures(values, shape),
    };
    data.map_err(exception)
}

impl Series<'_> {
    fn texts(&self) -> PyResult<Vec<&str>> {
        let Self::Texts(texts, places) = self else { return Ok(Vec::new()) };
        Ok(places.as_slice()?.iter().map(|&place| texts[place as usize].as_str()).collect())
    }

    fn column<'a>(&'a self, texts: &'a [&'a str]) -> PyResult<Column<'a>> {
        Ok(match self {
            Self::Numbers(numbers) => Column::Numbers(numbers.as_slice()?),
            Self::Texts(..) => Column::Texts(texts),
            Self::Times { seconds, kind } if kind == "durations" => Column::Durations(seconds.as_slice()?),
            Self::Times { seconds, kind } if kind == "instants" => Column::Instants(seconds.as_slice()?),
            Self::Times { seconds, .. } => Column::Dates(seconds.as_slice()?),
        })
    }
}

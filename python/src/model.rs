//! Models, and the two ways to train one.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::rows::Rows;
use crate::settings::{Noted, Settings, exception};

/// What pickle needs: a class, and the bytes to call it with.
type Reduced<'py> = (Bound<'py, PyType>, (Vec<u8>,));

#[pyclass(frozen, module = "perc._native")]
pub struct Model(perc::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        perc::Model::from_bytes(bytes).map(Self).map_err(exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Reduced<'py> {
        (py.get_type::<Self>(), (self.0.to_bytes(),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| perc::Model::load(path)).map(Self).map_err(exception)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(exception)
    }

    fn export(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.export(path)).map_err(exception)
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    #[getter]
    fn columns(&self) -> Option<Vec<&str>> {
        self.0.columns()
    }

    #[getter]
    fn classes(&self) -> Option<&[String]> {
        self.0.classes()
    }

    #[getter]
    fn categories(&self) -> Vec<(&str, &[String], bool)> {
        self.0.categories()
    }

    fn find_class(&self, label: &str) -> Option<usize> {
        self.0.find_class(label)
    }

    #[getter]
    fn targets(&self) -> Vec<&str> {
        self.0.targets()
    }

    fn predict<'py>(&self, py: Python<'py>, rows: Rows<'_>, settings: &Settings) -> Noted<Bound<'py, PyArray1<f64>>> {
        let (predictions, notes) =
            rows.run(settings, |data, observer| self.0.predict_with(data, &settings.options, observer))?;
        Ok((predictions.into_values().into_pyarray(py), notes))
    }
}

#[derive(IntoPyObject)]
pub struct Trained {
    model: Model,
    validation: Option<f64>,
    epochs: f64,
    summary: String,
}

impl Trained {
    /// Its warnings join the notes.
    pub fn noted((trained, mut notes): (perc::Trained, Vec<String>)) -> (Self, Vec<String>) {
        let perc::Trained { model, validation, epochs, summary, warnings, .. } = trained;
        notes.extend(warnings);
        (Self { model: Model(model), validation: validation.map(|score| score.value), epochs, summary }, notes)
    }
}

#[pyfunction]
pub fn train(rows: Rows<'_>, settings: &Settings, start: Option<&Model>) -> Noted<Trained> {
    let trained = rows.run(settings, |data, observer| match start {
        Some(Model(model)) => model.train_further(data, &settings.options, observer),
        None => perc::train(data, &settings.options, observer),
    });
    trained.map(Trained::noted)
}

#[pyclass(frozen, module = "perc._native")]
pub struct Learner(perc::Learner);

#[pymethods]
impl Learner {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        perc::Learner::from_bytes(bytes).map(Self).map_err(exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Reduced<'py> {
        (py.get_type::<Self>(), (self.0.to_bytes(),))
    }

    #[staticmethod]
    fn of(model: Option<&Model>) -> Self {
        Self(model.map_or_default(|model| model.0.clone().into()))
    }

    /// The next learner, its model, and the mean loss of these rows.
    fn learn(&self, rows: Rows<'_>, settings: &Settings) -> Noted<(Self, Option<Model>, f64)> {
        let mut next = self.0.clone();
        let (loss, notes) = rows.run(settings, |data, observer| next.learn(data, &settings.options, observer))?;
        let model = next.model().map(Model);
        Ok(((Self(next), model, loss), notes))
    }
}

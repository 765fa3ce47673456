//! Searches, whole or a job at a time.

use std::time::Duration;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use perc::options::Limit;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::model::Trained;
use crate::rows::Rows;
use crate::settings::{Noted, Settings, exception};

/// The winner, the leaderboard as JSON, and the winner's flags.
type Tuned = (Trained, String, Vec<String>);

fn noted((tuned, notes): (perc::Tuned, Vec<String>)) -> (Tuned, Vec<String>) {
    let (trained, notes) = Trained::noted((tuned.trained, notes));
    ((trained, serde_json::json!(tuned.leaderboard).to_string(), tuned.flags), notes)
}

#[pyfunction]
pub fn tune(rows: Rows<'_>, settings: &Settings, trials: usize, time: Option<Duration>) -> Noted<Tuned> {
    let limit = time.map_or(Limit::Trials(trials), Limit::Time);
    rows.run(settings, |data, observer| perc::tune(data, &settings.options, limit, observer)).map(noted)
}

#[pyfunction]
pub fn work(rows: PyReadonlyArray1<'_, u8>, job: &[u8], settings: &Settings) -> Noted<Vec<u8>> {
    let py = rows.py();
    let rows = rows.as_slice()?;
    settings.run(py, |observer| perc::Search::work(rows, job, &settings.options, observer))
}

/// It is empty once it is finished.
#[pyclass(module = "perc._native")]
pub struct Search(Option<perc::Search>);

fn over() -> PyErr {
    PyRuntimeError::new_err("the search is over")
}

#[pymethods]
impl Search {
    #[staticmethod]
    fn draw(rows: Rows<'_>, settings: &Settings, trials: usize) -> Noted<Self> {
        rows.run(settings, |data, observer| {
            Ok(Self(Some(perc::Search::new(data, &settings.options, trials, observer)?)))
        })
    }

    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let search = self.0.as_ref().ok_or_else(over)?;
        Ok(py.detach(|| search.rows()).into_pyarray(py))
    }

    fn gains_from_a_gpu(&self) -> bool {
        self.0.as_ref().is_some_and(perc::Search::gains_from_a_gpu)
    }

    fn jobs(&self) -> Vec<Vec<u8>> {
        self.0.iter().flat_map(perc::Search::jobs).collect()
    }

    fn take(&mut self, result: &[u8]) -> PyResult<()> {
        self.0.as_mut().ok_or_else(over)?.take(result).map_err(exception)
    }

    fn finish(&mut self, py: Python<'_>, settings: &Settings) -> Noted<Tuned> {
        let search = self.0.take().ok_or_else(over)?;
        settings.run(py, |observer| search.finish(observer)).map(noted)
    }
}

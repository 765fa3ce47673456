//! Runs a job without the GIL, on the threads that it may have, and stops it for a signal.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use perc::options::{ReadOptions, set_option};
use perc::{Error, Event, Observer, Options};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How often Python may handle signals. Each time waits for the GIL.
const PATIENCE: Duration = Duration::from_millis(100);

/// A fork has none of the threads of its parent's pools.
pub static FIRST_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

thread_local! {
    /// The last pool that this thread needed, with its process and the size that was asked for.
    static POOL: RefCell<Option<((u32, usize), ThreadPool)>> = const { RefCell::new(None) };
}

/// A result, and the notes that the user should see.
pub type Noted<T> = PyResult<(T, Vec<String>)>;

#[pyclass(frozen, module = "perc._native")]
pub struct Settings {
    pub options: Options,
    pub read: ReadOptions,
    /// Zero is all.
    threads: usize,
    /// It is called with a line at each tenth of the way.
    progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Settings {
    /// `named` is each option with its value, or the items of its list, as text.
    #[new]
    fn new(named: Vec<(String, Vec<String>)>, threads: usize, progress: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut options = Options::default();
        let mut read = ReadOptions::default();
        for (name, texts) in &named {
            let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
            set_option(&mut options, &mut read, name, &texts).map_err(exception)?;
        }
        Ok(Self { options, read, threads, progress })
    }
}

impl Settings {
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut dyn Observer) -> perc::Result<T> + Send,
    ) -> Noted<T> {
        let raised = OnceLock::new();
        let kind = (std::process::id(), self.threads);
        let watched = || {
            let progress = self.progress.as_ref();
            let checked = Cell::new(Instant::now());
            let mut watcher =
                Watcher { raised: &raised, progress, checked, tenths: 0, recipe: String::new(), notes: Vec::new() };
            job(&mut watcher).map(|value| (value, watcher.notes)).map_err(exception)
        };
        let outcome =
            py.detach(|| if kind == (*FIRST_PROCESS, 0) { watched() } else { in_pool(kind, watched, &raised) });
        raised.into_inner().map_or(outcome, Err)
    }
}

/// Only the main thread sees signals, so the caller's own thread looks for them meanwhile.
fn in_pool<T: Send>(kind: (u32, usize), job: impl FnOnce() -> Noted<T> + Send, raised: &OnceLock<PyErr>) -> Noted<T> {
    let pool = match POOL.take() {
        Some((own, pool)) if own == kind => pool,
        other => {
            // Dropping a parent's pool would wait on locks that its threads may have held.
            std::mem::forget(other.filter(|((process, _), _)| *process != kind.0));
            ThreadPoolBuilder::new()
                .num_threads(kind.1)
                .build()
                .map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?
        }
    };
    let (sender, receiver) = mpsc::channel();
    let outcome = pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(job())));
        loop {
            match receiver.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => call(raised, |py| py.check_signals()),
                outcome => return outcome,
            }
        }
    });
    POOL.set(Some((kind, pool)));
    outcome.expect("the scope passes on a job's panic")
}

/// Calls into Python, and keeps the first exception.
fn call(raised: &OnceLock<PyErr>, action: impl FnOnce(Python<'_>) -> PyResult<()>) {
    if let Some(Err(error)) = Python::try_attach(action) {
        drop(raised.set(error));
    }
}

struct Watcher<'a> {
    raised: &'a OnceLock<PyErr>,
    progress: Option<&'a Py<PyAny>>,
    checked: Cell<Instant>,
    tenths: u32,
    recipe: String,
    notes: Vec<String>,
}

impl Observer for Watcher<'_> {
    fn notify(&mut self, event: Event<'_>) {
        let mut is_new = |share: f64| std::mem::replace(&mut self.tenths, (10.0 * share) as u32) != self.tenths;
        let line = match event {
            Event::Note(note) => return self.notes.push(note.into()),
            Event::Recipe(name) => return self.recipe = name.into(),
            Event::Device(note) => note.into(),
            Event::Training { share, loss } if is_new(share) => {
                format!("training {:3.0}%, {}: loss {loss:.4}", 100.0 * share, self.recipe)
            }
            Event::Searching { share, round } if is_new(share) => {
                format!("searching {:3.0}%, round {round}", 100.0 * share)
            }
            _ => return,
        };
        if let Some(progress) = self.progress {
            call(self.raised, |py| progress.call1(py, (line,)).map(drop));
        }
    }

    fn cancelled(&self) -> bool {
        if self.checked.get().elapsed() > PATIENCE {
            call(self.raised, |py| py.check_signals());
            self.checked.set(Instant::now());
        }
        self.raised.get().is_some()
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Io { cause, .. } => std::io::Error::new(cause.kind(), message).into(),
        Error::File { .. } | Error::Settings(_) | Error::Diverged { .. } => PyValueError::new_err(message),
        Error::Memory { .. } => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

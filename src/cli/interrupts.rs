//! Ctrl-C and SIGTERM. A job is asked to stop, and is stopped if it does not.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread::sleep;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

pub const INTERRUPTED: u8 = 130;
/// A program such as `timeout` sends one interrupt twice within this time.
const ECHO: Duration = Duration::from_millis(40);
/// How long a job then has to stop by itself.
const GRACE: Duration = Duration::from_millis(420);

static CANCELLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_ENDING: AtomicBool = AtomicBool::new(false);
static ON_FAILURE: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

/// Without these handlers a signal still ends the program, only less tidily.
pub fn watch() {
    let is_repeated = Arc::new(AtomicBool::new(false));
    _ = flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), is_repeated.clone());
    for signal in [SIGINT, SIGTERM] {
        _ = flag::register(signal, CANCELLED.clone());
    }
    // A limit on the size of files is then an error, as a full disk is.
    #[cfg(unix)]
    drop(flag::register(signal_hook::consts::SIGXFSZ, Arc::default()));
    std::thread::spawn(move || {
        while !cancelled() {
            sleep(ECHO);
        }
        sleep(ECHO);
        is_repeated.store(true, Ordering::Relaxed);
        sleep(GRACE);
        if !IS_ENDING.load(Ordering::Relaxed) {
            _ = writeln!(std::io::stderr(), "\nerror: {}", crate::Error::Cancelled);
        }
        finish_failure();
        std::process::exit(INTERRUPTED.into());
    });
}

pub fn cancelled() -> bool {
    CANCELLED.load(Ordering::Relaxed)
}

/// Sets what is done, on any thread, if the command fails or is stopped.
pub fn on_failure(action: impl FnOnce() + Send + 'static) {
    *ON_FAILURE.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(action));
}

/// A second thread waits here until the first has finished.
pub fn finish_failure() {
    IS_ENDING.store(true, Ordering::Relaxed);
    let mut action = ON_FAILURE.lock().unwrap_or_else(PoisonError::into_inner);
    action.take().into_iter().for_each(|action| action());
}

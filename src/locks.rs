//! Locks that outlast a panic. perc catches those of decoders and drivers, and goes on.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}

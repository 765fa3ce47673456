//! The first thing that went wrong on a device. After it, nothing that the device gives is used.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use crate::{Error, Result};

pub struct Health {
    name: String,
    fault: OnceLock<String>,
}

impl Health {
    pub fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), fault: OnceLock::new() })
    }

    /// wgpu reports by callback, and would otherwise panic.
    pub fn watch(self: &Arc<Self>, device: &wgpu::Device) {
        let on_error = self.clone();
        let on_loss = self.clone();
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.fail(error))));
        device.set_device_lost_callback(move |_, message| drop(on_loss.lose(&message)));
    }

    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(Error::Fault(fault.clone())))
    }

    /// Notes a fault, and returns the first.
    pub fn fail(&self, cause: impl Display) -> Error {
        let describe = || {
            let cause = cause.to_string();
            format!("{} failed: {}", self.name, cause.split_whitespace().collect::<Vec<_>>().join(" "))
        };
        Error::Fault(self.fault.get_or_init(describe).clone())
    }

    pub fn lose(&self, detail: &str) -> Error {
        self.fail(if detail.is_empty() {
            "the device was lost".into()
        } else {
            format!("the device was lost: {detail}")
        })
    }

    /// Makes a call that wgpu answers with a panic if the device is lost, or naga if it meets a fault of its own.
    pub fn guard<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        self.check()?;
        let value = catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            self.fail(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("the driver gave up"))
        })?;
        self.check().map(|()| value)
    }
}

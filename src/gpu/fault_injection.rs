//! Faults on purpose, to try what perc does about real ones. `docs/architecture.md` lists the orders of `PERC_FAULTS`.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Kernel;

pub(crate) static FAULTS: LazyLock<FaultInjection> = LazyLock::new(|| {
    let orders = std::env::var("PERC_FAULTS").ok().filter(|_| cfg!(feature = "internals")).unwrap_or_default();
    let order = |order: &str| order.split_once('=').map_or((order.into(), "".into()), |(a, b)| (a.into(), b.into()));
    FaultInjection { orders: orders.split(',').map(order).collect(), submits: AtomicUsize::new(0) }
});

pub(crate) struct FaultInjection {
    /// Each is a name and a value.
    orders: Vec<(String, String)>,
    /// Those with kernels, on all devices.
    submits: AtomicUsize,
}

/// What befalls a submit.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Fault {
    /// The device is destroyed.
    Lose,
    /// Its kernels do not run, and nothing says so.
    Drop,
    /// wgpu panics.
    Panic,
}

impl FaultInjection {
    /// Whether `auto` takes any adapter for any job.
    pub fn is_eager(&self) -> bool {
        self.has("auto", "")
    }

    /// The size that an order gives, or no limit.
    pub(super) fn bytes(&self, name: &str) -> usize {
        self.orders.iter().find(|order| order.0 == name).and_then(|order| order.1.parse().ok()).unwrap_or(usize::MAX)
    }

    /// Counts a submit.
    pub(super) fn fault(&self) -> Option<Fault> {
        let number = self.submits.fetch_add(1, Ordering::Relaxed) + 1;
        self.orders.iter().filter(|order| order.1.parse() == Ok(number)).find_map(|order| order.0.parse().ok())
    }

    /// What the driver is given of a kernel.
    pub(super) fn source<'a>(&self, Kernel { name, source, .. }: &'a Kernel) -> Cow<'a, str> {
        if self.has("refuse", name) {
            format!("{source} no WGSL").into()
        } else if self.has("garble", name) {
            source
                .replace("sum[2] + x.z * y", "sum[2] - x.z * y")
                .replace("+ x.z * block[2]", "- x.z * block[2]")
                .into()
        } else {
            source.into()
        }
    }

    fn has(&self, name: &str, value: &str) -> bool {
        self.orders.iter().any(|order| order.0 == name && order.1 == value)
    }
}

//! Adapters, buffers, shader templates and dispatches. No other module names wgpu.

mod adapter;
mod context;
mod fault_injection;
mod health;
mod limits;
mod queue;
mod shaders;

pub use adapter::Adapter;
pub use context::Gpu;
pub(crate) use context::{Bindings, Buffer, Origin, Pipeline};
pub(crate) use fault_injection::FAULTS;
pub use limits::{AdapterInfo, AdapterKind, Limits, Matrices};
pub(crate) use queue::Submit;
pub use shaders::{Kernel, MOST_GROUPS};

//! The GPUs of this machine.

use std::sync::Arc;

use super::Gpu;
use super::limits::{AdapterInfo, AdapterKind, Limits};
use crate::Result;

/// A GPU as one backend sees it, not yet open.
pub struct Adapter {
    inner: wgpu::Adapter,
    info: AdapterInfo,
}

impl Adapter {
    /// Every adapter that can run the kernels, the best first. `WGPU_BACKEND` narrows the search.
    pub fn all() -> Vec<Self> {
        Self::on(wgpu::Backends::all())
    }

    /// The best adapter that is `wanted`.
    pub fn best(wanted: impl Fn(&AdapterInfo) -> bool) -> Option<Self> {
        let best_on = |backends| Self::on(backends).into_iter().find(|adapter| wanted(&adapter.info));
        // OpenGL is slow to start, so it is asked only when the others have no hardware.
        match best_on(wgpu::Backends::PRIMARY) {
            Some(adapter) if !adapter.info.is_software() => Some(adapter),
            software => software.into_iter().chain(best_on(wgpu::Backends::GL)).min_by_key(|adapter| adapter.info.kind),
        }
    }

    /// One of those that have the kind and the backend of the best.
    pub fn numbered(number: usize) -> Option<Self> {
        let mut all = Self::all();
        let best = all.first().map(|best| (best.info.kind, best.info.backend))?;
        all.retain(|adapter| (adapter.info.kind, adapter.info.backend) == best);
        Some(all.swap_remove(number % all.len()))
    }

    fn on(backends: wgpu::Backends) -> Vec<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        descriptor.backends &= backends;
        // No dispatch is indirect, and this check compiles shaders of its own whenever a device opens.
        descriptor.flags.remove(wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL);
        let found = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
        let mut adapters: Vec<Self> = found.into_iter().filter_map(Self::usable).collect();
        adapters.sort_by_key(|adapter| (adapter.info.kind, adapter.inner.get_info().backend == wgpu::Backend::Gl));
        adapters
    }

    fn usable(inner: wgpu::Adapter) -> Option<Self> {
        let info = inner.get_info();
        let limits = Limits::of(&inner);
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Other,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
        };
        let driver = format!("{} {}", info.driver, info.driver_info).trim().into();
        let capable = inner.features().contains(wgpu::Features::IMMEDIATES)
            && inner.limits().max_storage_buffers_per_shader_stage >= super::limits::BUFFERS
            && limits.workgroup_threads >= Limits::DEFAULT.workgroup_threads
            && limits.workgroup_bytes >= Limits::DEFAULT.workgroup_bytes;
        let info = AdapterInfo { name: info.name, kind, backend: info.backend.to_str(), driver, limits };
        capable.then_some(Self { inner, info })
    }

    pub fn info(&self) -> &AdapterInfo {
        &self.info
    }

    /// Opens it with `limits`, or with its own where they are lower.
    pub fn open(&self, limits: Limits) -> Result<Arc<Gpu>> {
        let own = self.info.limits;
        let limits = Limits {
            workgroup_threads: limits.workgroup_threads.min(own.workgroup_threads),
            workgroup_bytes: limits.workgroup_bytes.min(own.workgroup_bytes),
            binding_bytes: limits.binding_bytes.min(own.binding_bytes),
            dispatch_products: limits.dispatch_products.min(own.dispatch_products),
            matrices: limits.matrices.and(own.matrices),
        };
        Gpu::open(&self.inner, AdapterInfo { limits, ..self.info.clone() }).map(Arc::new)
    }
}

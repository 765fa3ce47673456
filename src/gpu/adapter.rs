//! The GPUs of this machine, and what each of them allows.

use std::sync::Arc;

use serde::Serialize;

use super::Gpu;
use super::drill::DRILL;
use super::queue::SUM_BYTES;
use crate::Result;

/// The limits that plans depend on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limits {
    pub workgroup_threads: usize,
    pub workgroup_bytes: usize,
    /// The largest buffer that a kernel can see.
    pub binding_bytes: usize,
    /// The most multiply-adds of one dispatch. Systems reset a GPU that one keeps busy for seconds.
    pub dispatch_products: usize,
    /// What mixed precision needs, if the device has it.
    pub matrices: Option<Matrices>,
}

/// Cooperative matrices of f16 with f32 sums.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Matrices {
    /// 8 or 16.
    pub side: usize,
    /// The most threads that a subgroup may have.
    pub subgroup: usize,
}

impl Matrices {
    pub(super) const FEATURES: wgpu::Features = wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX
        .union(wgpu::Features::SHADER_F16)
        .union(wgpu::Features::SUBGROUP);

    fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        use wgpu::CooperativeScalarType::{F16, F32};
        let info = adapter.get_info();
        // wgpu gives one range for all that Metal runs on, but Apple's own GPUs always have 32.
        let subgroup = if info.name.starts_with("Apple") { 32 } else { info.subgroup_max_size as usize };
        let capable = adapter.features().contains(Self::FEATURES)
            && adapter.limits().max_storage_buffers_per_shader_stage > super::context::BUFFERS
            && 4 * subgroup <= Limits::DEFAULT.workgroup_threads;
        let shapes = adapter.cooperative_matrix_properties();
        let listed = |&side: &u32| {
            shapes.iter().any(|shape| {
                [shape.m_size, shape.n_size, shape.k_size] == [side; 3]
                    && (shape.ab_type, shape.cr_type, shape.saturating_accumulation) == (F16, F32, false)
            })
        };
        [16, 8].into_iter().find(listed).filter(|_| capable).map(|side| Self { side: side as usize, subgroup })
    }
}

impl Limits {
    /// What WebGPU promises of every device, with the dispatches of a discrete one.
    pub const DEFAULT: Self = Self {
        workgroup_threads: 256,
        workgroup_bytes: 16 << 10,
        binding_bytes: 128 << 20,
        dispatch_products: 1 << 37,
        matrices: None,
    };

    fn of(adapter: &wgpu::Adapter) -> Self {
        let limits = adapter.limits();
        // Kernels index with 32 bits, some drivers with a signed offset in bytes.
        let binding_bytes = limits
            .max_storage_buffer_binding_size
            .min(limits.max_buffer_size.saturating_sub(SUM_BYTES))
            .min(i32::MAX as u64);
        // Either takes the slowest GPUs of its kind about half a second.
        let is_discrete = adapter.get_info().device_type == wgpu::DeviceType::DiscreteGpu;
        Self {
            workgroup_threads: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x)
                as usize,
            workgroup_bytes: limits.max_compute_workgroup_storage_size as usize,
            binding_bytes: DRILL.bytes("buffer").min(binding_bytes as usize),
            dispatch_products: Self::DEFAULT.dispatch_products / if is_discrete { 1 } else { 8 },
            matrices: Matrices::of(adapter),
        }
    }

    /// How many buffers a kernel binds.
    pub(super) fn buffers(self) -> u32 {
        super::context::BUFFERS + u32::from(self.matrices.is_some())
    }

    /// These limits, and for the rest no more than WebGPU's defaults, so that wgpu refuses a kernel that needs more.
    pub(super) fn required(self, offered: &wgpu::Limits) -> wgpu::Limits {
        wgpu::Limits {
            max_compute_invocations_per_workgroup: self.workgroup_threads as u32,
            max_compute_workgroup_size_x: self.workgroup_threads as u32,
            max_compute_workgroup_storage_size: self.workgroup_bytes as u32,
            max_storage_buffer_binding_size: self.binding_bytes as u64,
            max_buffer_size: self.binding_bytes as u64 + SUM_BYTES,
            max_storage_buffers_per_shader_stage: self.buffers(),
            max_immediate_size: super::context::IMMEDIATE_BYTES,
            ..wgpu::Limits::default().or_worse_values_from(offered)
        }
    }
}

/// What an adapter is, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AdapterKind {
    Discrete,
    Integrated,
    Other,
    /// A driver that runs shaders on the CPU: right, but far slower than the CPU engine.
    Software,
}

/// An adapter's description.
#[derive(Clone, Debug, Serialize)]
pub struct AdapterInfo {
    pub name: String,
    pub kind: AdapterKind,
    pub backend: &'static str,
    pub driver: String,
    #[serde(flatten)]
    pub limits: Limits,
}

impl AdapterInfo {
    pub fn is_software(&self) -> bool {
        self.kind == AdapterKind::Software
    }
}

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
        let (info, limits) = (inner.get_info(), Limits::of(&inner));
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Other,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
        };
        let driver = format!("{} {}", info.driver, info.driver_info).trim().into();
        let capable = inner.features().contains(wgpu::Features::IMMEDIATES)
            && inner.limits().max_storage_buffers_per_shader_stage >= super::context::BUFFERS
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

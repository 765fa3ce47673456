//! What a GPU is, and what it allows.

use serde::Serialize;

use super::fault_injection::FAULTS;
use super::queue::SUM_BYTES;

pub(super) const BUFFERS: u32 = 8;
pub(super) const IMMEDIATE_BYTES: u32 = 8;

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

    pub(super) fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        use wgpu::CooperativeScalarType::{F16, F32};
        let info = adapter.get_info();
        // wgpu gives one range for all that Metal runs on, but Apple's own GPUs always have 32.
        let subgroup = if info.name.starts_with("Apple") { 32 } else { info.subgroup_max_size as usize };
        let capable = adapter.features().contains(Self::FEATURES)
            && adapter.limits().max_storage_buffers_per_shader_stage > BUFFERS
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

    pub(super) fn of(adapter: &wgpu::Adapter) -> Self {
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
            binding_bytes: FAULTS.bytes("buffer").min(binding_bytes as usize),
            dispatch_products: Self::DEFAULT.dispatch_products / if is_discrete { 1 } else { 8 },
            matrices: Matrices::of(adapter),
        }
    }

    /// How many buffers a kernel binds.
    pub(super) fn buffers(self) -> u32 {
        BUFFERS + u32::from(self.matrices.is_some())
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
            max_immediate_size: IMMEDIATE_BYTES,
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

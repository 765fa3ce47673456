//! An open GPU: its buffers and its compiled kernels.
//!
//! All kernels have one signature: five buffers to read and write, three to read, and two immediate words. So a
//! plan binds once, and a dispatch costs the host only a pipeline and two words. Mixed precision adds one buffer.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::fault_injection::FAULTS;
use super::health::Health;
use super::limits::{BUFFERS, IMMEDIATE_BYTES};
use super::queue::{self, Queue, SUM_BYTES, Submit};
use super::{AdapterInfo, Kernel, Matrices};
use crate::locks::locked;
use crate::option::DEVICE;
use crate::{Error, Result};

const READ_ONLY: Range<u32> = 5..8;

/// Memory on the device. It starts as zeros.
pub(crate) struct Buffer {
    inner: wgpu::Buffer,
    /// [`Gpu::taken`]
    taken: Arc<AtomicUsize>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.taken.fetch_sub(self.inner.size() as usize, Ordering::Relaxed);
    }
}

/// The buffers of a plan, in binding order.
pub(crate) struct Bindings {
    kernels: wgpu::BindGroup,
    counter_bindings: wgpu::BindGroup,
}

/// A compiled kernel with its grid.
pub(crate) struct Pipeline {
    compiled: wgpu::ComputePipeline,
    grid: [u32; 3],
}

/// Who vouches that some kernels stay within their buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The planner made them for the job that they run on, and nothing has changed them.
    Planner,
    /// Nobody, so wgpu checks every index as they run.
    Unknown,
}

/// An open GPU.
pub struct Gpu {
    info: AdapterInfo,
    device: wgpu::Device,
    queue: Arc<Queue>,
    health: Arc<Health>,
    bindings_layout: wgpu::BindGroupLayout,
    pipeline_layout: wgpu::PipelineLayout,
    /// Pipelines by their source.
    compiled: Mutex<HashMap<(String, Origin), wgpu::ComputePipeline>>,
    /// The sources of the plans that have passed an audit.
    pub(crate) audited: Mutex<HashSet<Vec<String>>>,
    /// The bytes of all its buffers.
    taken: Arc<AtomicUsize>,
}

impl Gpu {
    pub(super) fn open(adapter: &wgpu::Adapter, info: AdapterInfo) -> Result<Self> {
        let mut descriptor = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES,
            required_limits: info.limits.required(&adapter.limits()),
            ..Default::default()
        };
        if info.limits.matrices.is_some() {
            descriptor.required_features |= Matrices::FEATURES;
            // SAFETY: wgpu asks for this consent because it does not check that a cooperative matrix lies within its
            // array. The kernels load and store whole tiles of workgroup memory, in one of four fixed quarters.
            descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        }
        let health = Health::new(&info.name);
        let opened = health.guard(|| pollster::block_on(adapter.request_device(&descriptor)))?;
        let (device, queue) = opened.map_err(|cause| health.fail(cause))?;
        health.watch(&device);

        let entry = |binding: u32| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: READ_ONLY.contains(&binding) },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..info.limits.buffers()).map(entry).collect();
        let bindings_layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&bindings_layout)],
            immediate_size: IMMEDIATE_BYTES,
        });
        let queue = Arc::new(health.guard(|| Queue::new(device.clone(), queue, health.clone()))?);
        let (compiled, audited, taken) = Default::default();
        Ok(Self { info, device, queue, health, bindings_layout, pipeline_layout, compiled, audited, taken })
    }

    /// Its description, with the limits that it was opened with.
    pub fn info(&self) -> &AdapterInfo {
        &self.info
    }

    /// Fails if anything has gone wrong on the device so far.
    pub(crate) fn healthy(&self) -> Result<()> {
        self.health.check()
    }

    /// Notes that the device cannot be trusted.
    pub(crate) fn fail(&self, cause: &str) -> Error {
        self.health.fail(cause)
    }

    /// Having no room for it is an [`Error::Gpu`], which does the device no harm.
    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer> {
        // A binding must hold one element, even if no kernel reads it.
        let bytes = bytes.max(16);
        if self.taken.load(Ordering::Relaxed) + bytes > FAULTS.bytes("memory") {
            return Err(self.no_room(bytes as u64));
        }
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let inner = self.allocate(bytes as u64, usage)?;
        self.taken.fetch_add(bytes, Ordering::Relaxed);
        Ok(Buffer { inner, taken: self.taken.clone() })
    }

    /// About how many of the `wanted` bytes it has room for. wgpu does not tell, so this tries.
    pub(crate) fn room(&self, wanted: usize) -> usize {
        let mut held = Vec::new();
        let mut found = 0;
        let mut piece = (wanted / 8).next_power_of_two().min(64 << 20);
        while found < wanted && piece > wanted >> 10 {
            match self.buffer(piece.min(self.info.limits.binding_bytes)) {
                Ok(buffer) => {
                    found += buffer.inner.size() as usize;
                    held.push(buffer);
                }
                Err(_) => piece /= 2,
            }
        }
        found.min(wanted)
    }

    fn allocate(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let (buffer, failure) = self.health.guard(|| {
            let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
            (self.device.create_buffer(&descriptor), pollster::block_on(scope.pop()))
        })?;
        failure.map_or(Ok(buffer), |_| Err(self.no_room(size)))
    }

    fn no_room(&self, bytes: u64) -> Error {
        let problem = format!("{} has no room for another {}", self.info.name, crate::wording::size(bytes as usize));
        Error::gpu(problem, format!("End other programs that use it, or pass {}.", DEVICE.with("cpu")))
    }

    /// Writes after all work that is already submitted, and before any that follows.
    pub(crate) fn write<T: bytemuck::Pod>(&self, buffer: &Buffer, byte_offset: usize, values: &[T]) -> Result<()> {
        self.queue.write(&buffer.inner, byte_offset, bytemuck::cast_slice(values))
    }

    /// Waits for all work.
    pub(crate) fn flush(&self) -> Result<()> {
        self.queue.flush()
    }

    pub(crate) fn wait(&self, submit: Submit) -> Result<()> {
        self.queue.wait(submit)
    }

    /// The last buffer is bound only on a device with cooperative matrices. Kernels must write the first or the fourth.
    pub(crate) fn bind(&self, buffers: [&Buffer; BUFFERS as usize + 1]) -> Bindings {
        let buffers = buffers.map(|buffer| &buffer.inner);
        let bound = buffers.into_iter().take(self.info.limits.buffers() as usize);
        Bindings {
            kernels: queue::bind(&self.device, &self.bindings_layout, bound),
            counter_bindings: self.queue.counter_bindings_after([buffers[0], buffers[3]]),
        }
    }

    /// Compiles kernels side by side, each source once.
    pub(crate) fn compile(&self, kernels: &[Kernel], origin: Origin) -> Result<Vec<Pipeline>> {
        let cache = || locked(&self.compiled);
        let pipeline = |kernel: &Kernel| {
            let key = (kernel.source.clone(), origin);
            let cached = cache().get(&key).cloned();
            let compiled = cached.map_or_else(|| self.health.guard(|| self.compile_one(kernel, origin))?, Ok)?;
            cache().insert(key, compiled.clone());
            Ok(Pipeline { compiled, grid: kernel.grid.map(|groups| groups as u32) })
        };
        kernels.par_iter().map(pipeline).collect()
    }

    fn compile_one(&self, kernel: &Kernel, origin: Origin) -> Result<wgpu::ComputePipeline> {
        let label = Some(kernel.name);
        let source = wgpu::ShaderSource::Wgsl(FAULTS.source(kernel));
        let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal];
        let [outer, inner] = scopes.map(|filter| self.device.push_error_scope(filter));
        let checks = wgpu::ShaderRuntimeChecks::all(origin == Origin::Unknown);
        // SAFETY: in the planner's kernels every index follows from the job's shapes, or is a row that the host has
        // validated, and every loop is counted. The checks cost a tenth of an f32 product's time.
        let module =
            unsafe { self.device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks) };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.pipeline_layout),
            module: &module,
            entry_point: None,
            // Every kernel writes its workgroup memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        let [internal, invalid] = [inner, outer].map(|scope| pollster::block_on(scope.pop()));
        let Some(error) = invalid.or(internal) else { return Ok(pipeline) };
        let mut messages = pollster::block_on(module.get_compilation_info()).messages.into_iter();
        let first = messages.find(|message| message.message_type == wgpu::CompilationMessageType::Error);
        // The rest may quote the whole kernel.
        let cause = first.map_or_else(|| error.to_string(), |first| first.message);
        let cause: String = cause.split('┌').take(1).flat_map(str::chars).take(400).collect();
        Err(self.health.fail(format!("the kernel `{}` does not compile: {cause}", kernel.name)))
    }

    /// One submit that runs all the pipelines in order, once for each pair of immediates.
    pub(crate) fn run(&self, bindings: &Bindings, pipelines: &[Pipeline], rounds: &[[u32; 2]]) -> Result<Submit> {
        self.queue.run(&bindings.counter_bindings, |pass| {
            pass.set_bind_group(0, &bindings.kernels, &[]);
            for immediates in rounds {
                for Pipeline { compiled, grid: [x, y, z] } in pipelines {
                    pass.set_pipeline(compiled);
                    pass.set_immediates(0, bytemuck::bytes_of(immediates));
                    pass.dispatch_workgroups(*x, *y, *z);
                }
            }
        })
    }

    /// Starts to read some floats as the submitted work leaves them. Calling the result waits for them.
    pub(crate) fn read(
        &self,
        buffer: &Buffer,
        floats: Range<usize>,
    ) -> Result<impl FnOnce() -> Result<Vec<f32>> + use<>> {
        let [start, end] = [floats.start, floats.end].map(|floats| 4 * floats as u64);
        let copy =
            self.allocate(end - start + SUM_BYTES, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)?;
        self.queue.read(&buffer.inner, start..end, copy)
    }
}

//! An open GPU: its buffers, its compiled kernels and its queue.
//!
//! All kernels have one signature: five buffers to read and write, three to read, and two immediate words. So a
//! plan binds once, and a dispatch costs the host only a pipeline and two words. Mixed precision adds one buffer.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};

use rayon::prelude::*;

use super::{AdapterInfo, Kernel, Matrices};
use crate::{Error, Result};

pub(super) const BUFFERS: u32 = 8;
const READ_ONLY: Range<u32> = 5..8;
pub(super) const IMMEDIATE_BYTES: u32 = 8;

/// Memory on the device. It starts as zeros.
pub(crate) struct Buffer(wgpu::Buffer);

/// The buffers of a plan, in binding order.
pub(crate) struct Bindings(wgpu::BindGroup);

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
    queue: wgpu::Queue,
    bindings_layout: wgpu::BindGroupLayout,
    pipeline_layout: wgpu::PipelineLayout,
    /// Pipelines by their source.
    compiled: Mutex<HashMap<(String, Origin), wgpu::ComputePipeline>>,
    /// The first thing that went wrong. wgpu reports it by callback, and would otherwise panic.
    fault: Arc<OnceLock<String>>,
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
        let opened = pollster::block_on(adapter.request_device(&descriptor));
        let (device, queue) = opened.map_err(|cause| failure(&info, cause))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(format!("the device was lost: {message}"))));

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
        Ok(Self { info, device, queue, bindings_layout, pipeline_layout, compiled: Mutex::default(), fault })
    }

    /// Its description, with the limits that it was opened with.
    pub fn info(&self) -> &AdapterInfo {
        &self.info
    }

    /// Fails if anything has gone wrong on the device so far.
    pub(crate) fn healthy(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(failure(&self.info, fault)))
    }

    pub(crate) fn buffer(&self, bytes: usize) -> Result<Buffer> {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        // A binding must hold one element, even if no kernel reads it.
        self.allocate(bytes.max(16), usage).map(Buffer)
    }

    fn allocate(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        let buffer = self.device.create_buffer(&descriptor);
        self.healthy().map(|()| buffer)
    }

    /// Writes after all work that is already submitted, and before any that follows.
    pub(crate) fn write<T: bytemuck::Pod>(&self, buffer: &Buffer, byte_offset: usize, values: &[T]) {
        self.queue.write_buffer(&buffer.0, byte_offset as u64, bytemuck::cast_slice(values));
    }

    /// Sends what was written and waits for it, which frees the memory that it was staged in.
    pub(crate) fn flush(&self) -> Result<()> {
        self.wait(self.queue.submit([]))
    }

    /// The last buffer is bound only on a device with cooperative matrices.
    pub(crate) fn bind(&self, buffers: [&Buffer; BUFFERS as usize + 1]) -> Bindings {
        let buffers = (0..self.info.limits.buffers()).zip(buffers);
        let entries: Vec<_> = buffers
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.0.as_entire_binding() })
            .collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &self.bindings_layout, entries: &entries };
        Bindings(self.device.create_bind_group(&descriptor))
    }

    /// Compiles kernels side by side, each source once.
    pub(crate) fn compile(&self, kernels: &[Kernel], origin: Origin) -> Result<Vec<Pipeline>> {
        let cache = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let pipeline = |kernel: &Kernel| {
            let key = (kernel.source.clone(), origin);
            let cached = cache().get(&key).cloned();
            let compiled = cached.map_or_else(|| self.compile_one(kernel, origin), Ok)?;
            cache().insert(key, compiled.clone());
            Ok(Pipeline { compiled, grid: kernel.grid.map(|groups| groups as u32) })
        };
        let pipelines = kernels.par_iter().map(pipeline).collect::<Result<_>>()?;
        self.healthy().map(|()| pipelines)
    }

    fn compile_one(&self, kernel: &Kernel, origin: Origin) -> Result<wgpu::ComputePipeline> {
        let (label, source) = (Some(kernel.name), wgpu::ShaderSource::Wgsl(kernel.source.as_str().into()));
        let checks = wgpu::ShaderRuntimeChecks::all(origin == Origin::Unknown);
        // SAFETY: in the planner's kernels every index follows from the job's shapes, or is a row that the host has
        // validated, and every loop is counted. The checks cost a tenth of an f32 product's time.
        let module =
            unsafe { self.device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks) };
        let messages = pollster::block_on(module.get_compilation_info()).messages;
        if let Some(error) = messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error)
        {
            return Err(failure(&self.info, &error.message));
        }
        Ok(self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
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
        }))
    }

    /// One submit that runs all the pipelines in order, once for each pair of immediates.
    pub(crate) fn run(&self, bindings: &Bindings, pipelines: &[Pipeline], rounds: &[[u32; 2]]) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(0, &bindings.0, &[]);
        for immediates in rounds {
            for Pipeline { compiled, grid: [x, y, z] } in pipelines {
                pass.set_pipeline(compiled);
                pass.set_immediates(0, bytemuck::bytes_of(immediates));
                pass.dispatch_workgroups(*x, *y, *z);
            }
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    /// Sets a buffer to zeros, after all work that is already submitted.
    pub(crate) fn clear(&self, buffer: &Buffer) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(&buffer.0, 0, None);
        self.queue.submit([encoder.finish()]);
    }

    /// Starts to read some floats as the submitted work leaves them. Calling the result waits for them.
    pub(crate) fn read(
        self: &Arc<Self>,
        buffer: &Buffer,
        floats: Range<usize>,
    ) -> Result<impl FnOnce() -> Result<Vec<f32>> + use<>> {
        let copy = self.allocate(4 * floats.len(), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)?;
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&buffer.0, 4 * floats.start as u64, &copy, 0, copy.size());
        let (sender, mapped) = mpsc::channel();
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        let submission = self.queue.submit([encoder.finish()]);
        let gpu = self.clone();
        Ok(move || {
            gpu.wait(submission)?;
            // Another thread's poll may be the one that runs the callback.
            mapped.recv().map_err(|cause| failure(&gpu.info, cause))?.map_err(|cause| failure(&gpu.info, cause))?;
            let view = copy.get_mapped_range(..).map_err(|cause| failure(&gpu.info, cause))?;
            Ok(bytemuck::pod_collect_to_vec(&view))
        })
    }

    fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.healthy()?;
        let waited = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        self.healthy().and(waited.map(drop).map_err(|cause| failure(&self.info, cause)))
    }
}

fn failure(info: &AdapterInfo, cause: impl std::fmt::Display) -> Error {
    let problem = format!("{} failed: {}", info.name, cause.to_string().trim());
    Error::gpu(problem, "Pass --device cpu, or try a newer driver.")
}

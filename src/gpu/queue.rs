//! A device's queue, which takes nothing on trust.
//!
//! A system may drop work that runs long, or that was queued behind another program's fault, and still report it done.
//! So every submit ends by adding an increment to a sum on the device, and every batch of writes brings a new increment. Each
//! read fetches that sum too, and it must equal the host's.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use super::fault_injection::{FAULTS, Fault};
use super::health::Health;
use crate::Result;
use crate::locks::locked;

/// What a read adds to the bytes that it fetches.
pub const SUM_BYTES: u64 = 4;
/// The most that is written between two submits. Running out of the memory that it waits in loses the device.
const STAGED_BYTES: usize = 64 << 20;

/// A place in the queue.
pub(crate) struct Submit(wgpu::SubmissionIndex);

pub struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    health: Arc<Health>,
    counter: wgpu::Buffer,
    counter_kernel: wgpu::ComputePipeline,
    /// The counting kernel's bindings in a submit without other kernels.
    alone: wgpu::BindGroup,
    host_counter: Mutex<HostCounter>,
}

/// The host's copy of the counter.
#[derive(Default)]
struct HostCounter {
    sum: u32,
    increment: u32,
    /// The bytes written since the last submit.
    staged: usize,
}

impl Queue {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, health: Arc<Health>) -> Self {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false };
        let [counter, unused] = [(); 2].map(|()| device.create_buffer(&descriptor));
        let counter_kernel = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("counter"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../shaders/submit_counter.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let alone = bind(&device, &counter_kernel.get_bind_group_layout(0), [&counter, &unused, &unused]);
        Self { device, queue, health, counter, counter_kernel, alone, host_counter: Mutex::default() }
    }

    /// The counting kernel's bindings after kernels that write either of these buffers.
    pub fn counter_bindings_after(&self, [first, second]: [&wgpu::Buffer; 2]) -> wgpu::BindGroup {
        bind(&self.device, &self.counter_kernel.get_bind_group_layout(0), [&self.counter, first, second])
    }

    pub fn write(&self, buffer: &wgpu::Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        for (offset, piece) in (offset..).step_by(STAGED_BYTES).zip(bytes.chunks(STAGED_BYTES)) {
            if self.host_counter().staged + piece.len() > STAGED_BYTES {
                self.flush()?;
            }
            let mut host_counter = self.host_counter();
            host_counter.staged += piece.len();
            self.health.guard(|| self.queue.write_buffer(buffer, offset as u64, piece))?;
        }
        Ok(())
    }

    /// Submits the kernels that `record` dispatches.
    pub fn run(
        &self,
        counter_bindings: &wgpu::BindGroup,
        record: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) -> Result<Submit> {
        let fault = FAULTS.fault();
        if fault == Some(Fault::Lose) {
            self.device.destroy();
        }
        let encode = |encoder: &mut wgpu::CommandEncoder| {
            assert!(fault != Some(Fault::Panic), "a panic was injected");
            if fault != Some(Fault::Drop) {
                self.count(encoder, counter_bindings, record);
            }
        };
        self.submit(encode).map(|(submit, _)| submit)
    }

    /// Sends what was written, and waits for all work.
    pub fn flush(&self) -> Result<()> {
        self.wait(self.submit(|encoder| self.count(encoder, &self.alone, |_| ()))?.0)
    }

    /// Starts to read some bytes through `copy`, which has room for the sum too. Calling the result waits for them.
    pub fn read(
        self: &Arc<Self>,
        buffer: &wgpu::Buffer,
        bytes: Range<u64>,
        copy: wgpu::Buffer,
    ) -> Result<impl FnOnce() -> Result<Vec<f32>> + use<>> {
        let length = bytes.end - bytes.start;
        let (sender, mapped) = mpsc::channel();
        let (submit, sum) = self.submit(|encoder| {
            self.count(encoder, &self.alone, |_| ());
            encoder.copy_buffer_to_buffer(buffer, bytes.start, &copy, 0, length);
            encoder.copy_buffer_to_buffer(&self.counter, 0, &copy, length, SUM_BYTES);
            encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        })?;
        let queue = self.clone();
        Ok(move || {
            queue.wait(submit)?;
            // Another thread's poll may be the one that runs the callback.
            let view =
                mapped.recv().ok().and_then(|outcome| outcome.ok()).and_then(|()| copy.get_mapped_range(..).ok());
            let view = view.ok_or_else(|| queue.health.lose(""))?;
            let (values, counter) = view.split_at(length as usize);
            if counter != sum.to_ne_bytes() {
                return Err(queue.health.fail("the system dropped some of its work"));
            }
            Ok(bytemuck::pod_collect_to_vec(values))
        })
    }

    pub fn wait(&self, Submit(index): Submit) -> Result<()> {
        let poll = || self.device.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None });
        self.health.guard(poll)?.map(drop).map_err(|cause| self.health.fail(cause))
    }

    /// One pass of some kernels, and then the counting kernel.
    fn count(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        counter_bindings: &wgpu::BindGroup,
        record: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        record(&mut pass);
        pass.set_pipeline(&self.counter_kernel);
        pass.set_bind_group(0, counter_bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// `encode` must count once. Returns the sum that the counter should then hold.
    fn submit(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<(Submit, u32)> {
        let submitted = self.health.guard(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&mut encoder);
            let commands = encoder.finish();
            let mut host_counter = self.host_counter();
            if std::mem::take(&mut host_counter.staged) > 0 || host_counter.increment == 0 {
                host_counter.increment = host_counter.increment % u32::MAX + 1;
                self.queue.write_buffer(&self.counter, SUM_BYTES, &host_counter.increment.to_ne_bytes());
            }
            host_counter.sum = host_counter.sum.wrapping_add(host_counter.increment);
            Some((Submit(self.queue.submit([commands])?), host_counter.sum))
        })?;
        submitted.ok_or_else(|| self.health.lose(""))
    }

    fn host_counter(&self) -> MutexGuard<'_, HostCounter> {
        locked(&self.host_counter)
    }
}

/// Binds whole buffers, in order.
pub fn bind<'a>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    buffers: impl IntoIterator<Item = &'a wgpu::Buffer>,
) -> wgpu::BindGroup {
    let entry = |(binding, buffer): (u32, &'a wgpu::Buffer)| wgpu::BindGroupEntry {
        binding,
        resource: buffer.as_entire_binding(),
    };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

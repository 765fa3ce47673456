//! A device's queue, which takes nothing on trust.
//!
//! A system may drop work that runs long, or that was queued behind another program's fault, and still report it done.
//! So every submit ends by adding a ticket to a sum on the device, and every batch of writes brings a new ticket. Each
//! read fetches that sum too, and it must equal the host's.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use super::drill::{DRILL, Mishap};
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
    receipt: wgpu::Buffer,
    signer: wgpu::ComputePipeline,
    /// The signer's bindings in a submit without other kernels.
    alone: wgpu::BindGroup,
    ledger: Mutex<Ledger>,
}

/// The host's copy of the receipt.
#[derive(Default)]
struct Ledger {
    sum: u32,
    ticket: u32,
    /// The bytes written since the last submit.
    staged: usize,
}

impl Queue {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, health: Arc<Health>) -> Self {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false };
        let [receipt, unused] = [(); 2].map(|()| device.create_buffer(&descriptor));
        let signer = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("receipt"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../shaders/receipt.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let alone = bind(&device, &signer.get_bind_group_layout(0), [&receipt, &unused, &unused]);
        Self { device, queue, health, receipt, signer, alone, ledger: Mutex::default() }
    }

    /// The signer's bindings after kernels that write either of these buffers.
    pub fn signing_after(&self, [first, second]: [&wgpu::Buffer; 2]) -> wgpu::BindGroup {
        bind(&self.device, &self.signer.get_bind_group_layout(0), [&self.receipt, first, second])
    }

    pub fn write(&self, buffer: &wgpu::Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        for (offset, piece) in (offset..).step_by(STAGED_BYTES).zip(bytes.chunks(STAGED_BYTES)) {
            if self.ledger().staged + piece.len() > STAGED_BYTES {
                self.flush()?;
            }
            let mut ledger = self.ledger();
            ledger.staged += piece.len();
            self.health.guard(|| self.queue.write_buffer(buffer, offset as u64, piece))?;
        }
        Ok(())
    }

    /// Submits the kernels that `record` dispatches.
    pub fn run(&self, signing: &wgpu::BindGroup, record: impl FnOnce(&mut wgpu::ComputePass<'_>)) -> Result<Submit> {
        let mishap = DRILL.mishap();
        if mishap == Some(Mishap::Lose) {
            self.device.destroy();
        }
        let encode = |encoder: &mut wgpu::CommandEncoder| {
            assert!(mishap != Some(Mishap::Panic), "a panic was drilled");
            if mishap != Some(Mishap::Drop) {
                self.sign(encoder, signing, record);
            }
        };
        self.submit(encode).map(|(submit, _)| submit)
    }

    /// Sends what was written, and waits for all work.
    pub fn flush(&self) -> Result<()> {
        self.wait(self.submit(|encoder| self.sign(encoder, &self.alone, |_| ()))?.0)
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
            self.sign(encoder, &self.alone, |_| ());
            encoder.copy_buffer_to_buffer(buffer, bytes.start, &copy, 0, length);
            encoder.copy_buffer_to_buffer(&self.receipt, 0, &copy, length, SUM_BYTES);
            encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        })?;
        let queue = self.clone();
        Ok(move || {
            queue.wait(submit)?;
            // Another thread's poll may be the one that runs the callback.
            let view =
                mapped.recv().ok().and_then(|outcome| outcome.ok()).and_then(|()| copy.get_mapped_range(..).ok());
            let view = view.ok_or_else(|| queue.health.lose(""))?;
            let (values, receipt) = view.split_at(length as usize);
            if receipt != sum.to_ne_bytes() {
                return Err(queue.health.fail("the system dropped some of its work"));
            }
            Ok(bytemuck::pod_collect_to_vec(values))
        })
    }

    pub fn wait(&self, Submit(index): Submit) -> Result<()> {
        let poll = || self.device.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None });
        self.health.guard(poll)?.map(drop).map_err(|cause| self.health.fail(cause))
    }

    /// One pass of some kernels, and then the signer.
    fn sign(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        signing: &wgpu::BindGroup,
        record: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        record(&mut pass);
        pass.set_pipeline(&self.signer);
        pass.set_bind_group(0, signing, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// `encode` must sign once. Returns the sum that the receipt should then hold.
    fn submit(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<(Submit, u32)> {
        let submitted = self.health.guard(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&mut encoder);
            let commands = encoder.finish();
            let mut ledger = self.ledger();
            if std::mem::take(&mut ledger.staged) > 0 || ledger.ticket == 0 {
                ledger.ticket = ledger.ticket % u32::MAX + 1;
                self.queue.write_buffer(&self.receipt, SUM_BYTES, &ledger.ticket.to_ne_bytes());
            }
            ledger.sum = ledger.sum.wrapping_add(ledger.ticket);
            Some((Submit(self.queue.submit([commands])?), ledger.sum))
        })?;
        submitted.ok_or_else(|| self.health.lose(""))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        locked(&self.ledger)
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

//! Times other tilings than the planner's on this machine's GPU, to tune it.
//!
//! `cargo bench --bench tilings -- classic:1/2,256,1,8,4,8,64,2 wide:f32 300-100-5@32:mixed`
//!
//! A workload is a name or widths, with a batch size after `@`. What follows the colon is one of:
//! - the fields of a fused `Tiling` in order, where `a/b` tries both values. Those that do not fit are left out.
//! - a precision, which times each product of the layered plan alone, with the tiles whose estimates are best.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use perc::internals::bench::Workload;
use perc::internals::engine::gpu::{GpuEngine, Outline, Plan, Storage, Task, Tiling};
use perc::internals::engine::{DeviceChoice, Engine, Job, Member, Precision, State, Steps, WeightedSample};
use perc::internals::gpu::Gpu;
use perc::internals::network::{Init, StepParameters};

const CALLS: usize = 4;
const STEPS: usize = 400;
/// So small that one update, repeated with a stale gradient, leaves the weights sound.
const RATE: f64 = 1e-7;
const TILES: usize = 24;
/// About how long the slowest product is repeated for.
const TIMED_CYCLES: usize = 1 << 22;

fn main() -> Result<()> {
    let adapter = DeviceChoice::Gpu.adapter()?;
    let gpu = adapter.open(adapter.info().limits)?;
    let limits = adapter.info().limits;
    println!("{}: microseconds a step", adapter.info().name);
    // Cargo passes flags of its own.
    for argument in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let (name, fields) = argument.split_once(':').context("expected an argument such as wide:f32")?;
        let mut job = job(&workload(name)?)?;
        if let Ok(precision) = fields.parse() {
            job.setup.precision = precision;
            time_tiles(&gpu, &job)?;
            continue;
        }
        let setup = &job.setup;
        let storage = Storage::of(&job.examples);
        for values in combinations(fields)? {
            let [group_rows, threads, first_layer, tile_inputs, tile_outputs, parts, slab, rows_each] =
                values[..].try_into()?;
            let tiling = Tiling { group_rows, threads, first_layer, tile_inputs, tile_outputs, parts, slab, rows_each };
            if let Some(plan) = Plan::fused(setup, storage, limits, tiling) {
                println!("{name} {values:?}: {:.2}", time(&gpu, &job, plan)?);
            }
        }
    }
    Ok(())
}

/// One plan holds every product with every tile, so that they compile side by side.
fn time_tiles(gpu: &Arc<Gpu>, job: &Job) -> Result<()> {
    let mut outline = Outline::for_training(&job.setup, gpu.info().limits)?;
    let mixed = job.setup.precision == Precision::Mixed;
    let cycles = |task: &Task| task.product.cycles(&task.tile, mixed);
    let with_best_tiles = |task: &Task| {
        let mut tasks: Vec<Task> = task.choices.iter().map(|&tile| Task { tile, ..task.clone() }).collect();
        tasks.sort_by_key(cycles);
        tasks.into_iter().take(TILES)
    };
    outline.tasks = outline.tasks.iter().flat_map(with_best_tiles).collect();
    let count = TIMED_CYCLES.div_ceil(outline.tasks.iter().map(cycles).max().unwrap_or(1)).min(STEPS);
    let plan = Plan::layered(&job.setup, Storage::of(&job.examples), outline.clone());
    let times = engine(gpu, job, plan)?.profile(&steps(job, count))?;
    let mut times = times.iter().filter(|time| !["stage", "loss"].contains(&&time.name[..]));
    for task in &outline.tasks {
        let seconds: f64 = times.by_ref().take(task.tile.slices.min(2)).map(|time| time.seconds).sum();
        let us = 1e6 * seconds / count as f64;
        let Task { template, product, tile, .. } = task;
        println!("{template} {product:?} {tile:?}: {us:.2}, estimated at {} cycles", cycles(task));
    }
    Ok(())
}

fn workload(text: &str) -> Result<Workload> {
    let (name, batch) = text.split_once('@').map_or((text, None), |(name, batch)| (name, Some(batch)));
    let workload: Workload = name.parse().map_err(anyhow::Error::msg)?;
    Ok(Workload { batch: batch.map_or(Ok(workload.batch), str::parse)?, ..workload })
}

fn combinations(fields: &str) -> Result<Vec<Vec<usize>>> {
    fields.split(',').try_fold(vec![Vec::new()], |starts, field| {
        let values: Vec<usize> = field.split('/').map(str::parse).collect::<Result<_, _>>()?;
        Ok(starts.iter().flat_map(|start| values.iter().map(move |&value| [&start[..], &[value]].concat())).collect())
    })
}

fn job(workload: &Workload) -> Result<Job> {
    let setup = workload.settings()?.setup;
    let members = (0..setup.members as u64).map(|seed| Member::new(Init::Auto.weights(&setup.network, seed))).collect();
    Ok(Job { setup, examples: Arc::new(workload.examples()), state: State { step: 0, members } })
}

fn steps(job: &Job, count: usize) -> Steps {
    let rows = job.examples.inputs.rows();
    Steps::new(&job.setup, count, |step, member, samples| {
        let weight = (samples.len() as f32).recip();
        let scattered = ((member * count + step) * samples.len()..).map(|draw| (draw * 7919 % rows) as u32);
        samples.iter_mut().zip(scattered).for_each(|(sample, row)| *sample = WeightedSample { row, weight });
        StepParameters::new(job.setup.optimizer, member as u64, step as u64, RATE)
    })
}

fn engine(gpu: &Arc<Gpu>, job: &Job, plan: Plan) -> Result<GpuEngine> {
    // SAFETY: every plan here is made for its job, from tilings that the planner has found to fit.
    Ok(unsafe { GpuEngine::with_trusted_plan(gpu.clone(), job.clone(), plan) }?)
}

/// The median of five passes, after one to warm up.
fn time(gpu: &Arc<Gpu>, job: &Job, plan: Plan) -> Result<f64> {
    let count = (STEPS * 256 / (job.setup.members * job.setup.batch).max(256)).max(1);
    let steps = steps(job, count);
    let mut engine = engine(gpu, job, plan)?;
    let mut pass = |_| -> Result<f64> {
        let start = Instant::now();
        // Waiting only at the end keeps the queue full, as training does.
        let calls = (0..CALLS).map(|_| engine.train(&steps)).collect::<perc::Result<Vec<_>>>()?;
        calls.into_iter().try_for_each(|losses| losses.wait().map(drop))?;
        Ok(1e6 * start.elapsed().as_secs_f64() / (CALLS * count) as f64)
    };
    pass(0)?;
    let mut passes = (0..5).map(&mut pass).collect::<Result<Vec<f64>>>()?;
    passes.sort_by(f64::total_cmp);
    Ok(passes[2])
}

//! The engines and the planner, through the library. These tests need an adapter, and never skip without one.

mod gradients;
mod mixed;
mod planner;
mod repeatable;
mod translation;

use std::sync::{Arc, LazyLock};

use perc::internals::check::{Case, Outcome};
use perc::internals::engine::gpu::{GpuEngine, Outline, Plan, PlanChoice, Storage};
use perc::internals::engine::{Device, DeviceChoice, Setup};
use perc::internals::gpu::{Adapter, Gpu, Limits};
use perc::internals::network::noise::{self, Purpose};
use perc::internals::network::{Activation, Architecture, Layer, Loss, Method, Optimizer};
use rand::seq::IndexedRandom;

fn adapter() -> Adapter {
    DeviceChoice::Gpu.adapter().expect("scripts/test installs a software adapter")
}

/// The best adapter, held to WebGPU's default limits.
fn gpu() -> Arc<Gpu> {
    static GPU: LazyLock<Arc<Gpu>> = LazyLock::new(|| adapter().open(Limits::DEFAULT).unwrap());
    GPU.clone()
}

/// The CPU, and each plan that must serve `case`.
fn every_engine(case: &Case) -> impl Iterator<Item = (Device, PlanChoice)> {
    std::iter::once((Device::Cpu, PlanChoice::Auto)).chain(case.plans.iter().map(|&plan| (Device::Gpu(gpu()), plan)))
}

#[track_caller]
fn assert_passed(outcomes: &[Outcome]) {
    assert!(
        !outcomes.is_empty() && outcomes.iter().all(|outcome| outcome.passed),
        "{}",
        perc::internals::report::check(outcomes)
    );
}

/// Checks the layered plan once for each of `count` seeded draws of a tile for every product.
fn assert_drawn_tiles_pass(gpu: &Arc<Gpu>, case: &Case, count: u64) {
    for seed in 0..count {
        let mut random = noise::stream(seed, Purpose::Examples, 0);
        let mut outline = Outline::for_training(&case.setup, gpu.info().limits).unwrap();
        outline.tasks.iter_mut().for_each(|task| task.tile = *task.choices.choose(&mut random).unwrap());
        println!("{:?}", outline.tasks.iter().map(|task| task.tile).collect::<Vec<_>>());
        let plan = Plan::layered(&case.setup, Storage::of(&case.job().examples), outline);
        assert_passed(&case.check(&mut GpuEngine::with_plan(gpu.clone(), case.job(), plan).unwrap()).unwrap());
    }
}

/// A classifier with tanh between its layers. `widths` begins with the inputs.
fn setup(widths: &[usize], batch: usize, members: usize) -> Setup {
    let mut layers: Vec<_> =
        widths[1..].iter().map(|&outputs| Layer { outputs, activation: Activation::Tanh, bias: true }).collect();
    layers.last_mut().unwrap().activation = Activation::Identity;
    let optimizer = Optimizer { method: Method::Momentum, momentum: 0.9, ..Optimizer::default() };
    Setup {
        network: Architecture::new(widths[0], &layers).unwrap(),
        loss: Loss::CrossEntropy,
        optimizer,
        batch,
        members,
        ..Setup::default()
    }
}

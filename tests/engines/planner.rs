use perc::internals::bench::Workload;
use perc::internals::engine::gpu::{Outline, Plan, PlanChoice, Storage};
use perc::internals::engine::{Precision, Setup};
use perc::internals::gpu::{Limits, Matrices};
use perc::internals::network::noise::{self, Purpose};
use rand::RngExt;

use crate::setup;

const fn limits(workgroup_kib: usize, binding_bytes: usize, side: usize) -> Limits {
    let matrices = Some(Matrices { side, subgroup: 32 });
    Limits { workgroup_threads: 1024, workgroup_bytes: workgroup_kib << 10, binding_bytes, matrices, ..Limits::DEFAULT }
}

pub const H100: Limits = limits(48, i32::MAX as usize, 16);
pub const APPLE: Limits = limits(32, 1 << 30, 8);

fn workload(name: &str) -> Setup {
    name.parse::<Workload>().unwrap().settings().unwrap().setup
}

fn plan(setup: &Setup, limits: Limits, choice: PlanChoice) -> perc::Result<Plan> {
    Plan::new(setup, Storage { byte_scale: Some(1.0 / 255.0), classes: true }, limits, choice)
}

#[test]
fn small_networks_take_the_fewest_dispatches_on_any_gpu() {
    let wanted = [("online", "resident", 1), ("classic", "fused", 2), ("mnist", "fused", 2), ("tabular", "fused", 2)];
    for limits in [H100, APPLE, Limits::DEFAULT] {
        for (name, plan_name, dispatches) in wanted {
            let plan = plan(&workload(name), limits, PlanChoice::Auto).unwrap();
            assert_eq!((plan.name, plan.kernels.len()), (plan_name, dispatches), "{name}, {limits:?}");
        }
    }
}

#[test]
fn large_products_get_the_tiles_that_were_timed_fastest_on_an_h100() {
    for (precision, depth, each) in [(Precision::F32, 4, [2, 2]), (Precision::Mixed, 16, [4, 4])] {
        let outline = Outline::for_training(&Setup { precision, ..workload("large") }, H100).unwrap();
        let large: Vec<_> =
            outline.tasks.iter().filter(|task| task.product.size.iter().all(|&quads| quads >= 1024)).collect();
        assert_eq!(large.len(), 6);
        for tile in large.iter().map(|task| task.tile) {
            assert_eq!((tile.quads, tile.depth, tile.each, tile.slices), ([32, 32], depth, each, 1), "{precision}");
        }
    }
}

#[test]
fn a_small_result_shares_its_sum_until_the_gpu_is_busy() {
    let outline = Outline::for_training(&setup(&[100, 30, 2], 8192, 1), H100).unwrap();
    let task = outline.tasks.last().unwrap();
    assert!(task.product.grid(&task.tile).iter().product::<usize>() >= 64, "{task:?}");
}

#[test]
fn a_wide_network_is_layered_and_cannot_be_forced_to_fuse() {
    let wide = setup(&[784, 4096, 4096, 10], 512, 1);
    assert_eq!(plan(&wide, Limits::DEFAULT, PlanChoice::Auto).unwrap().name, "layered");
    assert!(plan(&wide, H100, PlanChoice::Fused).unwrap_err().to_string().contains("`plan: layered`"));
}

#[test]
fn a_network_that_cannot_fit_is_refused_with_both_sizes() {
    let error = plan(&setup(&[8192, 8192, 2], 1, 1), Limits::DEFAULT, PlanChoice::Auto).unwrap_err().to_string();
    assert!(error.contains("256.25 MiB") && error.contains("128.00 MiB"), "{error}");
}

#[test]
fn no_dispatch_outlasts_the_patience_of_a_system_with_a_slow_gpu() {
    let slow = Limits { dispatch_products: 1 << 34, ..H100 };
    for setup in [setup(&[784, 4096, 4096, 10], 8192, 1), setup(&[784, 256, 10], 4096, 64)] {
        let tasks = Outline::for_training(&setup, slow).unwrap().tasks;
        let most =
            tasks.iter().map(|task| 64 * task.product.members * task.product.size.iter().product::<usize>()).max();
        assert!((1 << 33..=101 * (1 << 34) / 100).contains(&most.unwrap()), "{most:?}");
        assert_eq!(plan(&setup, slow, PlanChoice::Auto).unwrap().name, "layered");
    }
}

/// A kernel's workgroup memory and threads, once naga has found it valid.
fn needs(source: &str) -> (usize, usize) {
    let (module, _) = crate::translation::module(source, naga::valid::Capabilities::all());
    let shared = module.global_variables.iter().filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
    let bytes = shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx()) as usize).sum();
    (bytes, module.entry_points[0].workgroup_size.iter().product::<u32>() as usize)
}

#[test]
fn any_shape_gets_valid_kernels_that_fit_the_gpu() {
    let mut random = noise::stream(1, Purpose::Examples, 0);
    for limits in [H100, APPLE, Limits::DEFAULT].into_iter().cycle().take(150) {
        let mixed = limits.matrices.is_some() && random.random_ratio(1, 3);
        let mut up_to = |most: f64| most.powf(random.random()).round() as usize;
        let widths: Vec<usize> = (0..=up_to(6.0)).map(|_| up_to(600.0)).collect();
        let precision = if mixed { Precision::Mixed } else { Precision::F32 };
        let setup = Setup { precision, ..setup(&widths, up_to(100_000.0), up_to(16.0)) };
        for kernel in plan(&setup, limits, PlanChoice::Auto).unwrap().kernels {
            let (bytes, threads) = needs(&kernel.source);
            assert!(
                bytes <= limits.workgroup_bytes && threads <= limits.workgroup_threads,
                "{setup:?}: {}",
                kernel.name
            );
            assert!(kernel.grid.iter().all(|groups| (1..=65_535).contains(groups)), "{setup:?}: {:?}", kernel.grid);
        }
    }
}

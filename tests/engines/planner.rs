use perc::bench::Workload;
use perc::engine::Setup;
use perc::engine::gpu::{Plan, PlanChoice, Storage};
use perc::gpu::Limits;
use perc::network::noise::{self, Purpose};
use rand::RngExt;

use crate::setup;

const H100: Limits = Limits { workgroup_threads: 1024, workgroup_bytes: 48 << 10, binding_bytes: i32::MAX as usize };
const APPLE: Limits = Limits { workgroup_threads: 1024, workgroup_bytes: 32 << 10, binding_bytes: 1 << 30 };

fn plan(setup: &Setup, limits: Limits, choice: PlanChoice) -> perc::Result<Plan> {
    Plan::new(setup, Storage { byte_scale: Some(1.0 / 255.0), classes: true }, limits, choice)
}

#[test]
fn small_networks_take_two_dispatches_on_any_gpu() {
    for limits in [H100, APPLE, Limits::DEFAULT] {
        for name in ["online", "classic", "mnist", "tabular"] {
            let plan =
                plan(&name.parse::<Workload>().unwrap().settings().unwrap().setup(), limits, PlanChoice::Auto).unwrap();
            assert_eq!((plan.name, plan.kernels.len()), ("fused", 2), "{name}, {limits:?}");
        }
    }
}

#[test]
fn a_wide_network_is_layered_and_cannot_be_forced_to_fuse() {
    let wide = setup(&[784, 4096, 4096, 10], 512, 1);
    assert_eq!(plan(&wide, Limits::DEFAULT, PlanChoice::Auto).unwrap().name, "layered");
    assert!(plan(&wide, H100, PlanChoice::Fused).unwrap_err().to_string().contains("--plan layered"));
}

#[test]
fn a_network_that_cannot_fit_is_refused_with_both_sizes() {
    let error = plan(&setup(&[8192, 8192, 2], 1, 1), Limits::DEFAULT, PlanChoice::Auto).unwrap_err().to_string();
    assert!(error.contains("257 MiB") && error.contains("128 MiB"), "{error}");
}

#[test]
fn any_shape_gets_a_plan_whose_grids_are_legal() {
    let mut random = noise::stream(1, Purpose::Examples, 0);
    for limits in [H100, APPLE, Limits::DEFAULT].into_iter().cycle().take(150) {
        let mut up_to = |most: f64| most.powf(random.random()).round() as usize;
        let widths: Vec<usize> = (0..=up_to(6.0)).map(|_| up_to(600.0)).collect();
        let setup = setup(&widths, up_to(100_000.0), up_to(16.0));
        for kernel in plan(&setup, limits, PlanChoice::Auto).unwrap().kernels {
            assert!(kernel.grid.iter().all(|groups| (1..=65_535).contains(groups)), "{setup:?}: {:?}", kernel.grid);
        }
    }
}

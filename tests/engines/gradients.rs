use perc::internals::check::{self, Case};
use perc::internals::engine::gpu::{GpuEngine, Plan, PlanChoice, Storage};
use perc::internals::engine::{Device, Engine, Setup};
use perc::internals::gpu::Limits;
use perc::internals::network::noise::{self, Purpose};
use perc::internals::network::{Activation, Architecture, Layer, Loss, MAX_OUTPUTS, MAX_WIDTH};
use rand::RngExt;

use crate::{adapter, assert_drawn_tiles_pass, assert_passed, every_engine, gpu, setup};

/// Checks the CPU engine, and the plan that the planner picks under default limits.
#[track_caller]
fn assert_right(setup: Setup) {
    let case = Case::new(setup);
    for device in [Device::Cpu, Device::Gpu(gpu())] {
        assert_passed(&case.check(&mut *device.engine(case.job(), PlanChoice::Auto).unwrap()).unwrap());
    }
}

#[test]
fn the_suite_passes_on_every_engine() {
    let outcomes = check::run(Some(&adapter()), &mut ()).unwrap();
    assert_passed(&outcomes);
    let checked = |subject: &str| outcomes.iter().any(|outcome| outcome.subject == subject);
    assert!(checked("cpu engine"));
    for plan in ["resident", "fused", "layered"] {
        assert!(checked(&format!("{plan} plan")) && checked(&format!("{plan} plan, default limits")), "{plan}");
    }
}

#[test]
fn any_tile_gives_the_same_products() {
    let gpu = adapter().open(Limits { matrices: None, ..adapter().info().limits }).unwrap();
    assert_drawn_tiles_pass(&gpu, &Case::new(setup(&[141, 133, 135], 139, 2)), 8);
}

#[test]
fn a_broken_shader_fails_the_check() {
    let case = Case::new(setup(&[5, 6, 3], 7, 1));
    let faults = [
        ("1 - value * value", "1 - value"),
        ("MOMENTUM * old.moments.first + gradient", "old.moments.first + gradient"),
        ("sum[2] + x.z * y", "sum[2] + x.y * y"),
    ];
    for choice in [PlanChoice::Resident, PlanChoice::Fused, PlanChoice::Layered] {
        for (right, wrong) in faults {
            let mut plan = Plan::new(&case.setup, Storage::of(&case.job().examples), Limits::DEFAULT, choice).unwrap();
            plan.kernels.iter_mut().for_each(|kernel| kernel.source = kernel.source.replace(right, wrong));
            let outcomes = case.check(&mut GpuEngine::with_plan(gpu(), case.job(), plan).unwrap()).unwrap();
            assert!(outcomes.iter().any(|outcome| !outcome.passed), "{choice} passes with {wrong}");
        }
    }
}

#[test]
fn seeded_shapes_match_the_reference() {
    let mut random = noise::stream(7, Purpose::Examples, 0);
    for _ in 0..12 {
        let mut up_to = |most: f64| most.powf(random.random()).round() as usize;
        let widths: Vec<usize> = (0..=up_to(4.0)).map(|_| 1 + up_to(150.0)).collect();
        assert_right(setup(&widths, up_to(300.0), up_to(5.0)));
    }
}

/// Sums of several stretches, slices of the first layer, streams of several slabs, and one row on several slices.
#[test]
fn each_way_to_cut_a_step_on_the_cpu_is_right() {
    let shapes = [(&[1100, 70, 1090, 3][..], 9), (&[700, 20, 5], 100), (&[9, 8, 3], 20_000), (&[900, 200, 3], 1)];
    for (widths, batch) in shapes {
        let case = Case::new(setup(widths, batch, 1));
        assert_passed(&case.check(&mut *Device::Cpu.engine(case.job(), PlanChoice::Auto).unwrap()).unwrap());
    }
}

/// A false alarm would send a sound GPU's work to the CPU.
#[test]
#[ignore = "the suite covers the best adapter; scripts/test runs this on OpenGL"]
fn every_plan_passes_the_check_and_so_the_audit() {
    let (mut cases, device) = (check::cases().unwrap(), Device::Gpu(gpu()));
    cases.sort_by_key(|case| case.plans.len());
    // Compiling takes most of the time, so the cases take the plans in turn.
    let plans = cases.iter().enumerate().map(|(turn, case)| (case, case.plans[turn % case.plans.len()]));
    let (plans, all) = (plans.collect::<Vec<_>>(), [PlanChoice::Resident, PlanChoice::Fused, PlanChoice::Layered]);
    assert!(all.iter().all(|wanted| plans.iter().any(|(_, plan)| plan == wanted)));
    for (case, plan) in plans {
        assert_passed(&case.check(&mut *device.engine(case.job(), plan).unwrap()).unwrap());
        let audit = device.audit(&case.setup, Storage::of(&case.job().examples), plan, 61);
        audit.unwrap_or_else(|error| panic!("{case}: {error}"));
    }
}

#[test]
fn no_size_need_be_a_multiple_of_a_tile() {
    for batch in [1, 7, 100] {
        assert_right(setup(&[33, 1, 33, 3], batch, 1));
    }
}

#[test]
fn a_layer_may_have_more_tiles_than_a_side_of_a_grid_has_workgroups() {
    let audit = Device::Gpu(gpu()).audit(
        &setup(&[4096, 4096], 1, 1),
        Storage { byte_scale: None, classes: true },
        PlanChoice::Auto,
        1,
    );
    audit.unwrap();
}

/// Some drivers' own tanh gives NaN from 44.4 on.
#[test]
fn tanh_is_one_and_has_a_slope_however_large_its_sum() {
    let sums = [44.0, -44.0, 90.0, -90.0, 1000.0, -1000.0];
    let network =
        Architecture::new(1, &[Layer { outputs: sums.len(), activation: Activation::Tanh, bias: true }]).unwrap();
    let mut case = Case::new(Setup { network, loss: Loss::Square, ..setup(&[1, 6], 3, 1) });
    case.plans = &[PlanChoice::Resident, PlanChoice::Fused, PlanChoice::Layered];
    for (device, plan) in every_engine(&case) {
        let mut job = case.job();
        job.state.members[0].weights = [[0.0; 6], sums].concat();
        let mut engine = device.engine(job, plan).unwrap();
        let outputs = engine.predict(&case.job().examples.inputs, &[0]).unwrap().remove(0);
        assert!(outputs.iter().zip(sums).all(|(output, sum)| (output - sum.signum()).abs() < 1e-6), "{outputs:?}");
        engine.train(&case.steps(0..1)).unwrap();
        assert!(
            engine.state().unwrap().members[0].first_moments.iter().all(|gradient| gradient.abs() < 1e-5),
            "{plan}"
        );
    }
}

#[test]
fn twelve_layers_need_no_more_buffers() {
    assert_right(setup(&[5; 13], 3, 1));
}

/// A software adapter silently leaves a loop after 65,535 rounds, and these shapes have the longest.
#[test]
fn the_widest_input_and_output_are_summed_to_their_ends() {
    for widths in [[MAX_WIDTH, 2], [2, MAX_OUTPUTS]] {
        let case = Case::new(setup(&widths, 1, 1));
        let outcomes = case.check(&mut GpuEngine::new(gpu(), case.job(), PlanChoice::Auto).unwrap()).unwrap();
        assert!(outcomes.iter().all(|outcome| outcome.error < 1e-3), "{outcomes:?}");
    }
}

#[test]
fn a_batch_may_have_more_rows_than_a_grid_has_workgroups() {
    assert_right(setup(&[3, 4, 2], 70_001, 1));
}

#[test]
fn a_batch_too_large_for_one_buffer_takes_several_passes() {
    let (case, small) = (Case::new(setup(&[40, 30, 4], 100, 2)), Limits { binding_bytes: 40_000, ..Limits::DEFAULT });
    let mut engine = GpuEngine::new(adapter().open(small).unwrap(), case.job(), PlanChoice::Auto).unwrap();
    assert_eq!(engine.plan(), "layered");
    assert_passed(&case.check(&mut engine).unwrap());
}

#[test]
fn jobs_and_steps_that_do_not_fit_are_refused() {
    let (case, other) = (Case::new(setup(&[5, 3], 2, 1)), Case::new(setup(&[6, 3], 4, 1)));
    for (device, plan) in every_engine(&case) {
        let mut job = case.job();
        job.state = other.job().state;
        assert!(device.engine(job, plan).is_err());
        let mut engine = device.engine(case.job(), plan).unwrap();
        assert!(engine.train(&other.steps(0..1)).is_err());
        assert!(engine.predict(&other.job().examples.inputs, &[0]).is_err());
        assert!(engine.predict(&case.job().examples.inputs, &[1_000_000]).is_err());
    }
}

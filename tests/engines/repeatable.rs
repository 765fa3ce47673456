use perc::internals::check::{Case, cases};
use perc::internals::engine::gpu::{GpuEngine, Plan, PlanChoice, Storage};
use perc::internals::engine::{Device, Engine, Job, State};
use perc::internals::gpu::Limits;
use perc::internals::network::Method;

use crate::{every_engine, gpu, setup};

const STEPS: u64 = 7;

/// Every bit of a state. Comparing floats would take -0 for 0.
pub fn bits(state: &State) -> (u64, Vec<u32>) {
    (state.step, state.members.iter().flat_map(|member| member.parts().concat()).map(f32::to_bits).collect())
}

fn unbroken(engine: &mut dyn Engine, case: &Case) -> (u64, Vec<u32>) {
    engine.train(&case.steps(0..STEPS)).unwrap();
    bits(&engine.state().unwrap())
}

/// Adam with dropout and several members, bytes in rows that are not whole quads, and batches of one row.
fn demanding_cases() -> Vec<Case> {
    let sample = |name: &str| cases().unwrap().into_iter().find(|case| case.to_string().starts_with(name)).unwrap();
    let sampled = vec![
        sample("3 x 10-8-37"),
        sample("2 x 7-3"),
        sample("1 x 5-33-1"),
        sample("2 x 9-5-203"),
        sample("1 x 33-7-5"),
    ];
    assert_eq!(sampled[0].setup.optimizer.method, Method::Adam);
    sampled
}

#[test]
fn steps_may_be_cut_anywhere_with_a_prediction_and_a_move_in_between() {
    for (case, (device, plan)) in
        demanding_cases().iter().flat_map(|case| every_engine(case).map(move |engine| (case, engine)))
    {
        let want = unbroken(&mut *device.engine(case.job(), plan).unwrap(), case);
        let inputs = &case.job().examples.inputs;
        for cut in 0..=STEPS {
            let mut first = device.engine(case.job(), plan).unwrap();
            first.train(&case.steps(0..cut)).unwrap();
            first.predict(inputs, &inputs.every_row()).unwrap();
            let mut second = device.engine(Job { state: first.state().unwrap(), ..case.job() }, plan).unwrap();
            for engine in [&mut first, &mut second] {
                engine.train(&case.steps(cut..STEPS)).unwrap();
                assert!(bits(&engine.state().unwrap()) == want, "{case}, {}, cut at {cut}", engine.plan());
            }
        }
    }
}

#[test]
fn many_windows_give_what_one_does() {
    let several_passes = (Case::new(setup(&[3, 2], 9000, 1)), PlanChoice::Layered);
    let all_plans = |case: Case| case.plans.iter().map(move |&plan| (case.clone(), plan));
    for (case, choice) in demanding_cases().into_iter().flat_map(all_plans).chain([several_passes]) {
        let in_windows_of = |window_bytes: usize| {
            let mut plan = Plan::new(&case.setup, Storage::of(&case.job().examples), Limits::DEFAULT, choice).unwrap();
            plan.window_bytes = window_bytes;
            unbroken(&mut GpuEngine::with_plan(gpu(), case.job(), plan).unwrap(), &case)
        };
        let want = in_windows_of(Limits::DEFAULT.binding_bytes);
        // The first holds one pass, and the second two passes of the case with bytes.
        for window_bytes in [1, 250] {
            assert!(in_windows_of(window_bytes) == want, "{case}, {choice}, windows of {window_bytes} bytes");
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    // Shares of panels, slices of the first layer, streams with threads to spare, and one row.
    let shapes =
        [(&[130, 300, 200][..], 90, 1), (&[700, 100, 5], 100, 2), (&[40, 70, 70, 5], 300, 1), (&[900, 200, 3], 1, 1)];
    let sparse = cases().unwrap().into_iter().find(|case| case.to_string().starts_with("1 x 701-")).unwrap();
    for case in
        shapes.map(|(widths, batch, members)| Case::new(setup(widths, batch, members))).into_iter().chain([sparse])
    {
        let with_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let mut engine = Device::Cpu.engine(case.job(), PlanChoice::Auto).unwrap();
                let losses = engine.train(&case.steps(0..STEPS)).unwrap().wait().unwrap();
                let inputs = &case.job().examples.inputs;
                (losses, engine.predict(inputs, &inputs.every_row()).unwrap(), bits(&engine.state().unwrap()))
            })
        };
        let want = with_threads(1);
        for threads in [2, 3, 7, 16] {
            assert!(with_threads(threads) == want, "{case}, {threads} threads");
        }
    }
}

/// The CPU reads consecutive floats in place and gathers others, and a GPU takes these rows in three passes.
#[test]
fn a_rows_prediction_does_not_depend_on_its_neighbours() {
    let job = Case::new(setup(&[141, 70, 3], 1, 2)).job();
    let (network, inputs) = (&job.setup.network, &job.examples.inputs);
    let members: Vec<&[f32]> = job.state.members.iter().map(|member| &member.weights[..]).collect();
    let scattered: Vec<u32> = (0..17_000).map(|index| index * 7 % inputs.rows() as u32).collect();
    for (device, tolerance) in [(Device::Cpu, 0.0), (Device::Gpu(gpu()), 1e-5)] {
        let [in_order, got] =
            [&inputs.every_row(), &scattered].map(|rows| device.predict(network, &members, inputs, rows).unwrap());
        for (in_order, got) in in_order.iter().zip(got) {
            let want = scattered.iter().flat_map(|&row| &in_order[3 * row as usize..][..3]);
            assert_eq!(got.len(), 3 * scattered.len());
            assert!(got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance), "{device}");
        }
    }
}

#[test]
fn a_resident_member_outlasts_a_dispatch() {
    let case = Case::new(setup(&[5, 6, 3], 2, 2));
    let in_calls_of = |count: u64| {
        let mut engine = GpuEngine::new(gpu(), case.job(), PlanChoice::Resident).unwrap();
        let call = |first: u64| engine.train(&case.steps(first..first + count)).unwrap().wait().unwrap()[1];
        ((0..600).step_by(count as usize).map(call).sum::<f64>(), bits(&engine.state().unwrap()))
    };
    let [(loss, state), (cut_loss, cut_state)] = [600, 50].map(in_calls_of);
    assert!(state == cut_state && (loss / cut_loss - 1.0).abs() < 1e-5, "{loss}, {cut_loss}");
}

#[test]
fn a_member_that_diverges_takes_no_other_with_it() {
    let mut case = Case::new(setup(&[5, 6, 3], 7, 3));
    case.plans = &[PlanChoice::Resident, PlanChoice::Fused, PlanChoice::Layered];
    for (device, plan) in every_engine(&case) {
        let mut poisoned = case.job();
        poisoned.state.members[1].weights.fill(f32::NAN);
        let [(healthy_losses, healthy), (losses, state)] = [case.job(), poisoned].map(|job| {
            let mut engine = device.engine(job, plan).unwrap();
            (engine.train(&case.steps(0..STEPS)).unwrap().wait().unwrap(), engine.state().unwrap())
        });
        assert!(!losses[1].is_finite(), "{device}, {plan}: {losses:?}");
        for member in [0, 2] {
            assert_eq!((losses[member], &state.members[member]), (healthy_losses[member], &healthy.members[member]));
        }
    }
}

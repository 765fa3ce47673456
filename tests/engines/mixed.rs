//! Mixed precision. The ignored tests need cooperative matrices, and `scripts/test` runs them where it finds some.

use std::sync::Arc;

use perc::internals::check::{Case, cases};
use perc::internals::engine::gpu::{GpuEngine, PlanChoice, Storage};
use perc::internals::engine::{Device, DeviceChoice, Engine, Job, Precision, Setup, Steps, WeightedSample};
use perc::internals::gpu::{Gpu, Limits};
use perc::internals::network::StepParameters;
use perc::{Data, Event, Observer, Options};

use crate::repeatable::bits;
use crate::{adapter, assert_drawn_tiles_pass, assert_passed, gpu, setup};

fn gpu_with_matrices(limits: Limits) -> Arc<Gpu> {
    let matrices = adapter().info().limits.matrices.expect("the adapter has cooperative matrices");
    adapter().open(Limits { matrices: Some(matrices), ..limits }).unwrap()
}

fn mixed(widths: &[usize], batch: usize, members: usize) -> Case {
    Case::new(setup(widths, batch, members)).mixed().unwrap()
}

#[test]
fn a_device_without_matrices_says_so_and_uses_f32() {
    struct Notes(String);

    impl Observer for Notes {
        fn notify(&mut self, event: Event<'_>) {
            if let Event::Note(note) = event {
                self.0 += note;
            }
        }
    }

    let exact = Case::new(setup(&[5, 6, 3], 7, 1));
    for device in [Device::Cpu, Device::Gpu(gpu())] {
        let mut notes = Notes(String::new());
        assert_eq!(device.precision(Precision::Mixed, &mut notes), Precision::F32);
        assert!(notes.0.starts_with("using f32: "), "{}", notes.0);
        assert_passed(
            &exact.check(&mut *device.engine(exact.mixed().unwrap().job(), PlanChoice::Auto).unwrap()).unwrap(),
        );
    }
}

/// Rounding to f16 moves some sums across a ReLU's kink, which must not count as a fault.
#[test]
#[ignore = "needs cooperative matrices"]
fn the_audit_raises_no_false_alarm() {
    let device = Device::open(&adapter(), Precision::Mixed).unwrap();
    for case in cases().unwrap().into_iter().filter(|case| case.mixed().is_none()).take(2) {
        let (setup, storage) =
            (Setup { precision: Precision::Mixed, ..case.setup.clone() }, Storage::of(&case.job().examples));
        device.audit(&setup, storage, PlanChoice::Auto, 61).unwrap_or_else(|error| panic!("{case}: {error}"));
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn the_suite_passes_within_default_limits() {
    let gpu = gpu_with_matrices(Limits::DEFAULT);
    for case in cases().unwrap().iter().filter_map(Case::mixed) {
        assert_passed(&case.check(&mut GpuEngine::new(gpu.clone(), case.job(), PlanChoice::Auto).unwrap()).unwrap());
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn any_tile_gives_the_same_products() {
    assert_drawn_tiles_pass(&gpu_with_matrices(adapter().info().limits), &mixed(&[141, 133, 135], 139, 2), 4);
}

/// Unscaled, the first of these would vanish in f16 and the second overflow.
#[test]
#[ignore = "needs cooperative matrices"]
fn gradients_follow_the_weight_of_the_rows_however_far() {
    let (gpu, case) = (gpu_with_matrices(Limits::DEFAULT), mixed(&[5, 6, 3], 7, 1));
    let gradient = |weight: f32| {
        let mut engine = GpuEngine::new(gpu.clone(), case.job(), PlanChoice::Auto).unwrap();
        let steps = Steps::new(&case.setup, 1, |_, _, samples| {
            (0..).zip(samples).for_each(|(row, sample)| *sample = WeightedSample { row, weight });
            StepParameters::new(case.setup.optimizer, 0, 0, 0.1)
        });
        engine.train(&steps).unwrap();
        engine.state().unwrap().members[0].first_moments.iter().map(|sum| sum / weight).collect::<Vec<_>>()
    };
    let want = gradient(1.0);
    assert!(want.iter().all(|&sum| sum != 0.0));
    assert_eq!([gradient(2.0_f32.powi(-30)), gradient(2.0_f32.powi(20))], [want.clone(), want]);
}

#[test]
#[ignore = "needs cooperative matrices"]
fn a_moved_state_carries_on_exactly() {
    let (gpu, case) = (gpu_with_matrices(Limits::DEFAULT), mixed(&[9, 21, 3], 7, 2));
    let mut first = GpuEngine::new(gpu.clone(), case.job(), PlanChoice::Auto).unwrap();
    first.train(&case.steps(0..3)).unwrap();
    let mut second =
        GpuEngine::new(gpu, Job { state: first.state().unwrap(), ..case.job() }, PlanChoice::Auto).unwrap();
    for engine in [&mut first, &mut second] {
        engine.train(&case.steps(3..6)).unwrap();
    }
    assert!(bits(&first.state().unwrap()) == bits(&second.state().unwrap()));
}

#[test]
#[ignore = "needs cooperative matrices"]
fn it_learns_the_digits_as_well_as_f32() {
    let [exact, mixed] = [Precision::F32, Precision::Mixed].map(|precision| {
        let digits = Data::open("digits").unwrap();
        let (hidden, epochs, device) = (Some(vec![48, 32]), Some(20), DeviceChoice::Gpu);
        let options = Options { hidden, epochs, device, precision, members: Some(1), ..Options::default() };
        let trained = perc::train(&digits, &options, &mut ()).unwrap();
        assert_eq!(trained.summary.contains("mixed precision"), precision == Precision::Mixed);
        trained.validation.unwrap()
    });
    assert!(mixed.loss != exact.loss && (mixed.loss / exact.loss - 1.0).abs() < 0.02, "{mixed:?}, {exact:?}");
    assert!(mixed.value > 0.9, "{mixed:?}");
}

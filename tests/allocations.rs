//! A step on the CPU and a predicted row allocate nothing, and a long run keeps nothing.
//! This is a program of its own, since it counts for the whole process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use perc::internals::bench::Workload;
use perc::internals::check::Case;
use perc::internals::engine::Device;
use perc::options::{Batch, DeviceChoice, PlanChoice};
use perc::{Column, Data, Event, Model, Observer, Options, Value};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// The tests take turns.
static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static OWN_ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        OWN_ALLOCATIONS.set(OWN_ALLOCATIONS.get() + 1);
        LIVE_BYTES.fetch_add(layout.size(), Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_call_allocates_for_its_threads_and_not_for_its_steps() {
    const STEPS: usize = 200;
    let _turn = TURN.lock();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    for name in ["online", "classic", "tabular"] {
        let case = Case::new(name.parse::<Workload>().unwrap().settings().unwrap().setup);
        let steps = case.steps(0..STEPS as u64);
        let allocations = pool.install(|| {
            let mut engine = Device::Cpu.engine(case.job(), PlanChoice::Auto).unwrap();
            engine.train(&case.steps(0..1)).unwrap();
            let before = ALLOCATIONS.load(Ordering::Relaxed);
            engine.train(&steps).unwrap();
            ALLOCATIONS.load(Ordering::Relaxed) - before
        });
        assert!((1..STEPS / 4).contains(&allocations), "{name}: {allocations}");
    }
}

#[test]
fn predicting_a_row_allocates_nothing() {
    let _turn = TURN.lock();
    let numbers = Vec::from_iter((0..60).map(|row| if row % 9 == 0 { f64::NAN } else { f64::from(row).sin() }));
    let towns = ["Rome", "Zürich", "7", "Oslo", "Bern", "Lima", "Kyiv", "Cork", "Graz", "Pisa"].repeat(6);
    let truths = ["yes", "no", ""].repeat(20);
    let (days, labels) = (Vec::from_iter((0..60).map(|day| f64::from(day) * 1e6)), [0, 1].repeat(30));
    let columns = [Column::Numbers(&numbers), Column::Texts(&towns), Column::Texts(&truths), Column::Dates(&days)];
    let table = Data::table(&columns).unwrap().with_classes(&["a", "b"], &labels).unwrap();
    let options = Options { single: true, bins: Some(4), members: Some(2), steps: Some(5), ..Options::default() };
    let [table, images] =
        [(table, options.clone()), (Data::open("digits").unwrap(), Options { bins: None, ..options })].map(
            |(data, options)| {
                Model::from_bytes(&perc::train(&data, &options, &mut ()).unwrap().model.to_bytes()).unwrap()
            },
        );
    let rows: [[Value<'_>; 4]; 4] = [
        [0.5.into(), "Rome".into(), "yes".into(), "1970-03-01".into()],
        ["12.5".into(), " ZÜRICH.".into(), 0.into(), "3 Feb 1971 09:30".into()],
        [1e300.into(), 1e-300.into(), "maybe".into(), "never".into()],
        [Value::Missing, "Paris".into(), "NA".into(), f64::NAN.into()],
    ];
    let (mut table, mut images, before) = (table.predictor(), images.predictor(), OWN_ALLOCATIONS.get());
    assert!(rows.iter().all(|row| table.predict(row).is_ok()) && images.predict(&[3_u8; 64]).is_ok());
    assert_eq!(OWN_ALLOCATIONS.get(), before);
}

/// The most bytes in use in each tenth of a run.
struct Peaks([usize; 10]);

impl Observer for Peaks {
    fn notify(&mut self, event: Event<'_>) {
        if let Event::Training { share, .. } = event {
            let peak = &mut self.0[(share * 9.999) as usize];
            *peak = LIVE_BYTES.load(Ordering::Relaxed).max(*peak);
        }
    }
}

#[test]
fn memory_stays_flat_over_a_million_steps() {
    let _turn = TURN.lock();
    let digits = Data::open("digits").unwrap();
    for (device, steps) in [(DeviceChoice::Cpu, 1_000_000), (DeviceChoice::Gpu, 100_000)] {
        let (hidden, batch, mut peaks) = (Some(Vec::new()), Some(Batch::Rows(1)), Peaks([0; 10]));
        let options = Options { plain: true, hidden, batch, steps: Some(steps), device, ..Options::default() };
        perc::train(&digits, &options, &mut peaks).unwrap();
        let [early, late] = [&peaks.0[1..4], &peaks.0[7..]].map(|peaks| *peaks.iter().max().unwrap());
        assert!(early > 0 && late < early + 50_000, "{:?}: {:?}", options.device, peaks.0);
    }
}

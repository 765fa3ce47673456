//! A step on the CPU allocates nothing, and a long run keeps nothing. This is a program of its own, since it counts for the whole process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use perc::internals::bench::Workload;
use perc::internals::check::Case;
use perc::internals::data::{ReadOptions, Source, Store};
use perc::internals::engine::gpu::PlanChoice;
use perc::internals::engine::{Device, DeviceChoice};
use perc::internals::train::{Batch, Options, Training};
use perc::{Event, Observer};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// The tests take turns.
static TURN: Mutex<()> = Mutex::new(());

struct Counting;

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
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
        let case = Case::new(name.parse::<Workload>().unwrap().settings().unwrap().setup());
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
    let digits = Source::locate("digits".as_ref(), &Store::from_env(), &ReadOptions::default(), &mut ()).unwrap();
    for (device, steps) in [(DeviceChoice::Cpu, 1_000_000), (DeviceChoice::Gpu, 100_000)] {
        let (hidden, batch, mut peaks) = (Some(Vec::new()), Some(Batch::Rows(1)), Peaks([0; 10]));
        let options = Options { plain: true, hidden, batch, steps: Some(steps), device, ..Options::default() };
        Training::new(&digits, &options, &mut ()).unwrap().run(&mut peaks).unwrap();
        let [early, late] = [&peaks.0[1..4], &peaks.0[7..]].map(|peaks| *peaks.iter().max().unwrap());
        assert!(early > 0 && late < early + 50_000, "{:?}: {:?}", options.device, peaks.0);
    }
}

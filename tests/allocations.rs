//! A step on the CPU allocates nothing. This is a program of its own, since it counts for the whole process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use perc::bench::Workload;
use perc::check::Case;
use perc::engine::Device;
use perc::engine::gpu::PlanChoice;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_call_allocates_for_its_threads_and_not_for_its_steps() {
    const STEPS: usize = 200;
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

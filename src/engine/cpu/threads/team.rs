//! A few threads that share each phase of a step.
//!
//! A phase of a small network lasts microseconds, which is what a thread pool takes to hand out a job. So a team
//! borrows its helpers from the pool once, and they spin between phases. Each thread begins with the same items in
//! every step, which keeps its weights in its own cache. The leader never waits for a helper that has not begun, so a
//! busy pool or machine costs only speed.

use std::mem::DropGuard;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use arrayvec::ArrayVec;

use super::prefetcher::Prefetcher;
use super::stopwatch::{Phase, Stopwatch};
use crate::engine::cpu::linalg::line::Line;

const MOST_THREADS: usize = 64;
/// Large phases are cut finer than one item a thread, so that a slow core is helped out.
const ITEMS_A_THREAD: usize = 4;
/// In products of a line and a number: the least work that is worth handing to another thread, and the least that is
/// worth an item of its own beyond that.
const THREAD_WORK: usize = 1 << 13;
const ITEM_WORK: usize = 1 << 18;
/// How often a waiting thread looks before it offers its core to others.
const SPINS: u32 = 2000;

/// What a thread does in a phase, given its number.
type Task<'a> = &'a (dyn Fn(usize, &mut ThreadScratch) + Sync);

/// On cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Mailbox {
    /// A `Task` that nobody has taken, or null.
    posted: AtomicPtr<()>,
    number: AtomicUsize,
    done: AtomicBool,
    dismissed: AtomicBool,
}

/// What a thread keeps to itself.
#[derive(Default)]
pub struct ThreadScratch {
    /// It keeps nothing from one item to the next.
    pub scratch: Vec<Line>,
    pub prefetcher: Prefetcher,
    pub stopwatch: Option<Stopwatch>,
}

/// One thread, and the helpers that it may call on.
pub struct Team<'a> {
    pub thread: &'a mut ThreadScratch,
    helpers: &'a [Apart<Mailbox>],
}

impl<'a> Team<'a> {
    pub fn alone(thread: &'a mut ThreadScratch) -> Self {
        Self { thread, helpers: &[] }
    }

    /// Calls `lead` with a team of up to `threads`, each with `scratch` lines.
    pub fn gather<T>(threads: usize, scratch: usize, lead: impl FnOnce(&mut Team<'_>) -> T) -> T {
        let mailboxes: Vec<Apart<Mailbox>> = (1..threads.min(MOST_THREADS)).map(|_| Apart::default()).collect();
        let thread = || ThreadScratch { scratch: Line::zeros(scratch), ..ThreadScratch::default() };
        rayon::in_place_scope(|scope| {
            let _dismiss =
                DropGuard::new((), |()| mailboxes.iter().for_each(|mailbox| mailbox.0.dismissed.store(true, Relaxed)));
            for Apart(mailbox) in &mailboxes {
                scope.spawn(|_| mailbox.serve(&mut thread()));
            }
            lead(&mut Team { thread: &mut thread(), helpers: &mailboxes })
        })
    }

    /// Marks the end of a phase, if this thread is being timed.
    pub fn lap(&mut self, phase: Phase) {
        if let Some(stopwatch) = &mut self.thread.stopwatch {
            stopwatch.lap(phase);
        }
    }

    /// How many of `threads` gain from a phase with this much work, counted in products of a line and a number.
    pub fn useful_threads(threads: usize, work: usize) -> usize {
        (work / THREAD_WORK).clamp(1, threads.min(MOST_THREADS))
    }

    /// How many items to cut a phase with this much work into.
    pub fn items_for(&self, work: usize) -> usize {
        match Self::useful_threads(self.helpers.len() + 1, work) {
            1 => 1,
            threads => threads * (work / threads / ITEM_WORK).clamp(1, ITEMS_A_THREAD),
        }
    }

    /// Does `work` on every item. Where there are threads to spare, each item gets a smaller team of them.
    pub fn share<T: Send>(&mut self, items: impl ExactSizeIterator<Item = T>, work: impl Fn(T, &mut Team<'_>) + Sync) {
        let count = items.len();
        let helpers = self.helpers;
        let teams = count.min(helpers.len() + 1);
        if teams <= 1 {
            return items.for_each(|item| work(item, self));
        }
        let mut slots = ArrayVec::<_, { MOST_THREADS * ITEMS_A_THREAD }>::new();
        slots.extend(items.map(|item| Apart(Mutex::new(Some(item)))));
        let slots = &slots[..];
        let size = (helpers.len() + 1) / teams;
        let task: Task<'_> = &move |number, thread| {
            let team = &mut Team { thread, helpers: &helpers[number * size..][..size - 1] };
            // Its own items from the front, and then the others' from the back.
            let first = number * count / teams;
            let end = (number + 1) * count / teams;
            let others = (0..first).rev().chain((end..count).rev()).filter(|_| number == 0 || count > teams);
            for index in (first..end).chain(others) {
                if let Some(item) = slots[index].0.lock().ok().and_then(|mut slot| slot.take()) {
                    work(item, team);
                }
            }
        };
        let leaders = || (1..teams).map(|number| (number, &helpers[number * size - 1].0));
        let _recall = DropGuard::new((), |()| leaders().for_each(|(_, mailbox)| mailbox.recall()));
        for (number, mailbox) in leaders() {
            mailbox.number.store(number, Relaxed);
            mailbox.posted.store(ptr::from_ref(&task).cast_mut().cast(), Release);
        }
        task(0, self.thread);
    }
}

impl Mailbox {
    fn take(&self) -> *mut () {
        self.posted.swap(ptr::null_mut(), Acquire)
    }

    fn serve(&self, thread: &mut ThreadScratch) {
        while !self.dismissed.load(Relaxed) {
            wait_until(|| !self.posted.load(Relaxed).is_null() || self.dismissed.load(Relaxed));
            // SAFETY: only `share` posts, and it posts a `Task`. That outlives this use, because `share` neither
            // returns nor unwinds before `recall` has taken the task back or seen it done.
            if let Some(task) = unsafe { self.take().cast::<Task<'_>>().as_ref() } {
                let _report = DropGuard::new((), |()| self.done.store(true, Release));
                task(self.number.load(Relaxed), thread);
            }
        }
    }

    /// Takes the task back, or else waits for the helper to finish it.
    fn recall(&self) {
        if self.take().is_null() {
            wait_until(|| self.done.load(Acquire));
            self.done.store(false, Relaxed);
        }
    }
}

fn wait_until(ready: impl Fn() -> bool) {
    let mut spins = 0;
    while !ready() {
        if spins < SPINS {
            spins += 1;
            std::hint::spin_loop();
        } else {
            std::thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// More threads than the pool has, so some helpers never come.
    fn crowd() -> usize {
        rayon::current_num_threads() + 3
    }

    #[test]
    fn every_item_of_every_phase_is_done_once() {
        let mut counts = [0; 23];
        Team::gather(crowd(), 0, |team| {
            for phase in 0..23 * 200 {
                team.share(counts[..=phase % 23].iter_mut(), |count, _| *count += 1);
            }
        });
        assert_eq!(counts, std::array::from_fn(|item| 200 * (23 - item)));
    }

    #[test]
    fn a_panic_on_either_thread_reaches_the_caller() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        for bad in 0..2 {
            // Neither item ends before the other has begun, so the helper must take one.
            let both = std::sync::Barrier::new(2);
            let work = |item: usize, _: &mut Team<'_>| {
                both.wait();
                assert_ne!(item, bad);
            };
            let run = || pool.install(|| Team::gather(2, 0, |team| team.share(0..2, work)));
            assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).is_err());
        }
    }
}

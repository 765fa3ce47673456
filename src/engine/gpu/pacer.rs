//! How many passes go into one submit. Systems reset a GPU that one submit keeps busy for seconds, and wgpu does not
//! tell a GPU's speed. So the first submits are small, and are timed. Where submits are cut changes no result.

use std::time::Duration;

/// How long a submit should take at most.
const SUBMIT_SECONDS: f64 = 0.05;
/// What any GPU does sooner than that.
const SURE_PRODUCTS: usize = 1 << 27;
const SURE_PASSES: usize = 16;
/// The first timing includes what a driver leaves until first use.
const TIMINGS: usize = 4;

pub struct Pacer {
    /// With none, each dispatch is a submit.
    pub passes: usize,
    most: usize,
    timings_left: usize,
}

impl Pacer {
    /// For passes of so many `products`, of which more than `most` in a submit would gain nothing.
    pub fn new(products: usize, most: usize) -> Self {
        Self { passes: (SURE_PRODUCTS / products).min(SURE_PASSES).min(most), most, timings_left: TIMINGS }
    }

    /// Whether the time of so many passes would teach it anything.
    pub fn wants_time_of(&self, passes: usize) -> bool {
        self.timings_left > 0 && (self.passes..=self.most).contains(&passes) && self.passes < self.most
    }

    pub fn learn(&mut self, passes: usize, time: Duration) {
        self.passes = ((passes as f64 * SUBMIT_SECONDS / time.as_secs_f64()) as usize).min(self.most);
        self.timings_left -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The passes of each of 50 submits, on a GPU that first takes a second to warm up.
    fn submits(products: usize, seconds_a_pass: f64) -> Vec<usize> {
        let mut pacer = Pacer::new(products, 64);
        let submit = |number: usize| {
            let planned = pacer.passes;
            let passes = pacer.passes.max(1);
            if pacer.wants_time_of(passes) {
                let waiting = if number == 0 { 1.0 } else { 2e-4 };
                pacer.learn(passes, Duration::from_secs_f64(waiting + passes as f64 * seconds_a_pass));
            }
            planned
        };
        (0..50).map(submit).collect()
    }

    #[test]
    fn a_fast_gpu_soon_gets_full_submits_and_a_slow_one_never_a_long_one() {
        assert_eq!(submits(1 << 26, 2e-5)[2..], [64; 48]);
        assert_eq!(submits(1 << 26, 0.012)[2..], [4; 48]);
        assert_eq!(submits(1 << 36, 3.0), [0; 50]);
    }
}

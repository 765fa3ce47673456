//! The size of a job, and how long it should take on each kind of device.
//!
//! The speeds are constants and never timings, so that a command always picks the same device. They are fitted to
//! `perc bench` on two cores with AVX-512 and on an H100.

use super::Setup;
use crate::network::Architecture;

/// The size of a job.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    steps: f64,
    /// The steps of all members together.
    member_steps: f64,
    /// Multiply-adds in all.
    products: f64,
    /// The most multiply-adds that one thread must take one after another.
    chain: f64,
    /// The values that go to the device and come back.
    values: f64,
}

pub(super) struct Speed {
    seconds_a_step: f64,
    seconds_a_member_step: f64,
    products_a_second: f64,
    /// How many threads, or SIMD lanes, share that rate.
    lanes: f64,
    seconds_a_value: f64,
}

pub(super) const CPU: Speed = Speed {
    seconds_a_step: 3.5e-7,
    seconds_a_member_step: 1.5e-7,
    products_a_second: 2e11,
    lanes: 32.0,
    seconds_a_value: 0.0,
};
pub(super) const GPU: Speed = Speed {
    seconds_a_step: 8e-6,
    seconds_a_member_step: 0.0,
    products_a_second: 6e12,
    lanes: 16_384.0,
    seconds_a_value: 1e-9,
};
/// A guess for integrated GPUs. It never decides on a device.
pub(super) const SMALL_GPU: Speed = Speed { seconds_a_step: 3e-5, products_a_second: 5e11, lanes: 1024.0, ..GPU };
pub(super) const SOFTWARE_ADAPTER: Speed = Speed { seconds_a_step: 1e-3, products_a_second: 1e9, lanes: 8.0, ..GPU };
/// Opening a GPU, and loading kernels that its driver has compiled before.
const GPU_START_SECONDS: f64 = 0.35;
/// Loading and updating the weights takes as long as this many rows.
const UPDATE_ROWS: f64 = 8.0;

impl Work {
    pub fn training(setup: &Setup, steps: u64) -> Self {
        let (steps, member_steps) = (steps as f64, steps as f64 * setup.members as f64);
        let step =
            setup.network.training_products() as f64 * (setup.batch as f64 + UPDATE_ROWS) + setup.muon_products();
        Self { steps, member_steps, products: step * member_steps, ..Self::default() }
    }

    /// As many steps as the CPU takes in this time.
    pub fn lasting(setup: &Setup, time: std::time::Duration) -> Self {
        Self::training(setup, (time.as_secs_f64() / Self::training(setup, 1).seconds(&CPU)) as u64)
    }

    pub fn predicting(network: &Architecture, members: usize, rows: usize) -> Self {
        let [products, values] = [members * network.products(), network.inputs() + members * network.outputs()];
        let [products, values] = [products, values].map(|each| each as f64 * rows as f64);
        Self { steps: 1.0, products, values, ..Self::default() }
    }

    /// Independent threads, which each take some multiply-adds in turn.
    pub(crate) fn threads(count: usize, products_each: f64) -> Self {
        Self { products: count as f64 * products_each, chain: products_each, ..Self::default() }
    }

    pub(super) fn seconds(self, speed: &Speed) -> f64 {
        self.steps * speed.seconds_a_step
            + self.member_steps * speed.seconds_a_member_step
            + self.products.max(self.chain * speed.lanes) / speed.products_a_second
            + self.values * speed.seconds_a_value
    }

    pub(crate) fn gains_from_a_gpu(self) -> bool {
        GPU_START_SECONDS + self.seconds(&GPU) < self.seconds(&CPU)
    }
}

/// One job after another.
impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(jobs: I) -> Self {
        jobs.fold(Self::default(), |sum, job| Self {
            steps: sum.steps + job.steps,
            member_steps: sum.member_steps + job.member_steps,
            products: sum.products + job.products,
            chain: sum.chain + job.chain,
            values: sum.values + job.values,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::Workload;

    #[test]
    fn only_a_job_that_outlasts_the_start_of_a_gpu_asks_for_one() {
        let [online, mnist] =
            ["online", "mnist"].map(|name| name.parse::<Workload>().unwrap().settings().unwrap().setup);
        assert!(!Work::training(&mnist, 500).gains_from_a_gpu());
        assert!(Work::training(&mnist, 1700).gains_from_a_gpu());
        assert!(!Work::training(&online, 10_000_000).gains_from_a_gpu());
        assert!(!Work::predicting(&mnist.network, 1, 10_000).gains_from_a_gpu());
        assert!(Work::predicting(&mnist.network, 8, 100_000).gains_from_a_gpu());
        assert!(!Work::predicting(&online.network, 1, 10_000_000).gains_from_a_gpu());
        assert!(!Work::threads(100, 1e10).gains_from_a_gpu());
        assert!(Work::threads(100_000, 1e7).gains_from_a_gpu());
    }
}

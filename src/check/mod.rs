//! The gradient check: a chain of trust from arithmetic to every kernel.
//!
//! A worked example and finite differences check the reference. The reference then checks the CPU engine and each
//! GPU plan, on the same kernels that training runs.

mod cases;
mod differences;
mod engines;
mod outcome;
mod worked;

pub use self::cases::{Case, cases};
pub use self::outcome::Outcome;
use self::outcome::relative_error;
use crate::engine::audit::worst;
use crate::engine::cpu::{CpuEngine, NarrowEngine};
use crate::engine::gpu::PlanChoice;
use crate::engine::{Device, Engine, Precision};
use crate::gpu::{Adapter, Limits};
use crate::{Observer, Result};

/// Checks the reference and the CPU engine, and every plan on `adapter`: with its own limits and with the defaults,
/// and in mixed precision if it has that.
pub fn run(adapter: Option<&Adapter>, observer: &mut dyn Observer) -> Result<Vec<Outcome>> {
    let mut gpus = Vec::new();
    let mut mixed_gpu = None;
    if let Some(adapter) = adapter {
        gpus = vec![
            ("", Device::open(adapter, Precision::F32)?),
            (", default limits", Device::Gpu(adapter.open(Limits::DEFAULT)?)),
        ];
        mixed_gpu = adapter.info().limits.matrices.map(|_| Device::open(adapter, Precision::Mixed)).transpose()?;
    }

    let cases = cases()?;
    let mut outcomes = worked::check()?;
    for (done, case) in (1..).zip(&cases) {
        outcomes.extend(differences::check(case));
        let expected = engines::Record::of_reference(case)?;
        let mixed_case = case.mixed();
        let mut compare = |subject: &str, engine: &mut dyn Engine, case: &Case| {
            outcomes.extend(engines::Record::of(engine, case)?.compare(&expected, subject, case));
            observer.proceed()
        };
        compare("cpu engine", &mut CpuEngine::new(case.job())?, case)?;
        if case.is_small() {
            compare("cpu engine, narrow", &mut NarrowEngine::new(case.job())?, case)?;
        }
        for (suffix, gpu) in &gpus {
            for &plan in case.plans {
                compare(&format!("{plan} plan{suffix}"), &mut *gpu.engine(case.job(), plan)?, case)?;
            }
        }
        if let (Some(gpu), Some(case)) = (&mixed_gpu, &mixed_case) {
            compare("mixed precision", &mut *gpu.engine(case.job(), PlanChoice::Layered)?, case)?;
        }
        observer.notify(crate::Event::Cases { done, total: cases.len() as u64 });
    }
    Ok(outcomes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nan_or_a_missing_value_never_passes() {
        assert_eq!(relative_error(&[1.0, 3.0], &[1.0, 4.0]), 0.25);
        for got in [&[f64::NAN, 4.0][..], &[1.0, f64::INFINITY], &[1.0]] {
            assert!(!Outcome::new("", "", "", relative_error(got, &[1.0, 4.0]), 1e9).passed, "{got:?}");
        }
    }
}

//! What can be learnt of other platforms' shaders without their drivers.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use perc::internals::check::cases;
use perc::internals::engine::Precision;
use perc::internals::engine::gpu::{Plan, Storage};
use perc::internals::gpu::Limits;

use crate::planner::{APPLE, H100};

/// Parses a kernel, and validates it for a language with these capabilities.
pub fn module(source: &str, capabilities: Capabilities) -> (naga::Module, ModuleInfo) {
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(source))))
}

fn to_spirv(source: &str) {
    let (module, info) = module(source, spv::supported_capabilities());
    assert!(
        spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 6), ..Default::default() }, None)
            .unwrap()
            .len()
            > 5
    );
}

fn to_msl(source: &str) {
    let (module, info) = module(source, msl::supported_capabilities());
    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (text, translation) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(text.contains("kernel void") && translation.entry_point_names.iter().all(Result::is_ok));
}

/// For shader model 5.1, which Windows has without a further compiler.
fn to_hlsl(source: &str) {
    let ((module, info), mut text) = (module(source, hlsl::supported_capabilities()), String::new());
    let options = hlsl::Options { immediates_target: Some(Default::default()), ..Default::default() };
    let reflection = hlsl::Writer::new(&mut text, &options, &Default::default()).write(&module, &info, None).unwrap();
    assert!(text.contains("[numthreads(") && reflection.entry_point_names.iter().all(Result::is_ok));
}

#[test]
fn every_plan_translates_to_spirv_msl_and_hlsl() {
    let direct3d = Limits { matrices: None, ..APPLE };
    for (translate, limits) in [(to_spirv as fn(&str), H100), (to_msl, APPLE), (to_hlsl, direct3d)] {
        translate(include_str!("../../shaders/submit_counter.wgsl"));
        let all = cases().unwrap().into_iter().flat_map(|case| [case.mixed(), Some(case)]).flatten();
        for case in all.filter(|case| case.setup.precision == Precision::F32 || limits.matrices.is_some()) {
            for &choice in case.plans {
                println!("{case}, {choice}, {limits:?}");
                let plan = Plan::new(&case.setup, Storage::of(&case.job().examples), limits, choice).unwrap();
                plan.prelude.iter().chain(&plan.kernels).for_each(|kernel| translate(&kernel.source));
            }
        }
    }
}

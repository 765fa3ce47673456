//! The descent kernel's two twins take the same draws, however the runs are cut and shared out.

use serde_json::Value;

use super::{assert_close, column, lab};
use crate::sandbox::{Sandbox, noise, table};

/// Every number that the runs decide, in order.
fn numbers(findings: &Value) -> Vec<f64> {
    match findings {
        Value::Object(object) => {
            // A histogram's bins move with the last bit of a value.
            let is_histogram = object.get("style").is_some_and(|style| style == "bars");
            object
                .iter()
                .filter(|(name, _)| !is_histogram && !name.ends_with("seconds"))
                .flat_map(|(_, value)| numbers(value))
                .collect()
        }
        Value::Array(values) => values.iter().flat_map(numbers).collect(),
        other => other.as_f64().into_iter().collect(),
    }
}

#[test]
fn both_devices_agree_on_awkward_sizes() {
    let rows =
        table("a,b,c,y", 37, |row| (0..4).map(|column| noise(row, column).to_string()).collect::<Vec<_>>().join(","));
    let sandbox = Sandbox::with("rows.csv", rows);
    let cases = [
        "subgradient --runs 33 --steps 20 --dimension 1 --rows 3",
        "subgradient --runs 1 --steps 20 --dimension 7 --rule 0.02",
        "subgradient --runs 65 --steps 9 --dimension 67 --rows 141 --rule 0.002",
        // Several waves on each.
        "subgradient --runs 140001 --steps 3 --dimension 2 --rule 0.1",
        "lms --runs 17 --steps 30 --dimension 1 --cap yes,no --rule 0.1",
        "lms --runs 17 --steps 130 --dimension 70",
        "sign --runs 15 --steps 30 --dimension 5",
        "lms --problem rows.csv --target y --steps 100",
        "sign --problem rows.csv --target y",
        "robbins-monro --runs 47 --steps 1100 --noise 3 --quantile 0.1 --rule 2/k",
        "kiefer-wolfowitz --runs 47 --steps 1100 --rule 9/k",
        "perceptron --runs 47 --steps 60",
        "saddle --runs 19 --steps 100 --dimension 1,5,65",
        // Far more rounds of loops in all than a software driver allows one dispatch.
        "saddle --runs 2 --steps 130 --dimension 4099",
        "overparameterize --runs 19 --steps 40 --dimension 69 --rows 7",
    ];
    for case in cases {
        let [cpu, gpu] = ["cpu", "gpu"].map(|device| numbers(&sandbox.json(&format!("lab {case} --device {device}"))));
        println!("{case}");
        assert_close(&gpu, &cpu, 2e-3);
    }
}

#[test]
fn threads_change_no_number_and_a_seed_does() {
    for experiment in ["subgradient", "lms", "overparameterize", "approximate --width 3"] {
        let with = |threads, seed| {
            let sandbox = Sandbox::new().setting("RAYON_NUM_THREADS", threads);
            numbers(&sandbox.json(&format!("lab {experiment} --runs 4200 --steps 30 --seed {seed} --device cpu")))
        };
        // The settings come first, and the seed is the third.
        let [one, five, reseeded] =
            [("1", 1), ("5", 1), ("1", 2)].map(|(threads, seed)| with(threads, seed).split_off(3));
        assert!(one == five && one != reseeded, "{experiment}");
    }
}

#[test]
fn a_million_runs_work_on_a_gpu() {
    let [many, few] = [1_000_000, 20_000]
        .map(|runs| lab(&format!("subgradient --runs {runs} --steps 10 --rule 0.01 --at 10 --device gpu")));
    for name in ["mean_gap", "sd_gap", "least_mean"] {
        assert_close(&column(&many["checkpoints"], name), &column(&few["checkpoints"], name), 1e-3);
        assert_ne!(many["checkpoints"][0][name], few["checkpoints"][0][name]);
    }
}

/// A float for each run and step would be 2 GB.
#[test]
fn memory_does_not_grow_with_runs_times_steps() {
    let sandbox = Sandbox::new().with_memory(1 << 30).setting("RAYON_NUM_THREADS", "2");
    let found = sandbox.json("lab kiefer-wolfowitz --runs 100000 --device cpu");
    assert_close(&column(&found["checkpoints"], "bias"), &column(&found["checkpoints"], "predicted_bias"), 3e-4);
}

#[test]
fn runs_that_overflow_are_told_and_give_no_number() {
    for device in ["cpu", "gpu"] {
        let output =
            Sandbox::new().ok(&format!("lab lms --cap no --rule 5 --runs 20 --steps 300 --device {device} --json"));
        let found: Value = serde_json::from_str(&output.stdout).unwrap();
        assert!(
            output.stderr.contains("20 of 20 runs") && found["checkpoints"][2]["mean_excess"].is_null(),
            "{device}"
        );
        // The best point so far is still the start.
        let found = lab(&format!("subgradient --rule 1e30 --noise 1e12 --runs 20 --steps 300 --device {device}"));
        assert_close(&column(&found["checkpoints"], "mean_gap"), &[1.09861; 3], 1e-5);
    }
}

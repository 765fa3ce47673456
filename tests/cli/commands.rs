//! `perc devices`, `perc check`, `perc bench` and the help.

use crate::sandbox::*;

#[test]
fn devices_lists_adapters_and_then_the_cpu() {
    let sandbox = Sandbox::with_set();
    let devices = sandbox.json("devices");
    let [first, .., last] = &devices.as_array().unwrap()[..] else { panic!("no adapter in {devices}") };
    assert!(first["workgroup_bytes"].as_u64().unwrap() >= 16_384 && last["name"] == "cpu", "{devices}");

    let word = first["name"].as_str().unwrap().split(' ').next().unwrap().to_uppercase();
    assert_eq!(sandbox.json(&format!("train set --hidden 2 --steps 1 --device {word}"))["device"], first["name"]);
    assert_eq!(sandbox.json("train set --hidden 2 --steps 1 --device GPU:0")["device"], first["name"]);
    assert_eq!(sandbox.without_gpu().json("devices").as_array().unwrap().len(), 1);
}

#[test]
fn check_without_a_gpu_checks_the_cpu_and_says_so() {
    let sandbox = Sandbox::new().without_gpu();
    let output = sandbox.ok("check --json");
    let result: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert!(output.stderr.contains("no GPU was found") && result["passed"] == true && result["device"] == "cpu");
    assert!(result["comparisons"].as_array().unwrap().iter().any(|outcome| outcome["subject"] == "cpu engine"));
    sandbox.fails(1, "check --device gpu", &["no GPU was found"]);
}

#[test]
fn bench_shows_the_fused_plan_beside_the_cpu() {
    let rows = Sandbox::new().json("bench mnist");
    let rows = rows.as_array().unwrap();
    assert_eq!(rows.iter().map(|row| row["plan"].as_str().unwrap()).collect::<Vec<_>>(), ["fused", "cpu"]);
    for row in rows {
        assert!(row["workload"] == "mnist" && row["precision"] == "f32" && row["device"].is_string(), "{row}");
        assert!(row["us_per_step"].as_f64().unwrap() > 0.0, "{row}");
    }
}

#[test]
fn bench_takes_any_shape_and_times_its_kernels_and_prediction() {
    let rows = Sandbox::new()
        .json("bench 9-7-3 --batch 5 --members 2 --optimizer sgd --kernels --predict --plan layered --device gpu");
    let [row] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    assert!(
        row["network"] == "9-7-3" && row["batch"] == 5 && row["members"] == 2 && row["optimizer"] == "sgd",
        "{row}"
    );
    let names: Vec<_> =
        row["kernels"].as_array().unwrap().iter().map(|kernel| kernel["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["stage", "forward 1", "forward 2", "loss", "backward 2", "gradient 2", "gradient 1"]);
    assert!(row["us_per_predicted_row"].as_f64().unwrap() > 0.0, "{row}");
    assert!(Sandbox::new().ok("bench 9-17-3 --device cpu --kernels").stdout.contains("\n  update 1 "));
    assert_has(&Sandbox::new().ok("bench 9-7-3 --device cpu --kernels").stdout, &[" narrow ", "\n  step "]);
}

#[test]
fn bench_refuses_what_it_cannot_time() {
    let sandbox = Sandbox::new();
    sandbox.fails(2, "bench 784", &["784-300-10", "online"]);
    sandbox.fails(2, "bench mnist 784-0-10", &["layer 1"]);
    sandbox.fails(2, "bench 500000-2 --batch 100000", &["the limit is"]);
    sandbox.fails(2, "bench mnist --plan fused --precision mixed", &["needs the layered plan"]);
    sandbox.fails(1, "bench wide --plan resident --device gpu", &["resident plan cannot hold", "--plan auto"]);
    let partly = sandbox.run("bench 5-3 900-900-3 --batch 4 --plan resident --device gpu");
    assert!(partly.code == 1 && partly.stdout.contains("\n5-3 ") && partly.stderr.contains("cannot hold 900-900-3"));
}

#[test]
fn mixed_precision_on_the_cpu_says_that_it_is_f32() {
    let output = Sandbox::with_set().ok("train set --steps 3 --device cpu --precision mixed --json");
    assert!(
        output.stderr.contains("note: using f32") && output.stdout.contains(r#""precision": "f32""#),
        "{}",
        output.stderr
    );
}

#[test]
fn every_help_page_shows_examples() {
    for command in ["", "train", "eval", "predict", "export", "check", "devices", "bench", "completions"] {
        let help = Sandbox::new().ok(&format!("{command} --help")).stdout;
        assert!(help.contains(&format!("Examples:\n  perc {command}")), "{help}");
    }
}

#[test]
fn the_help_of_train_starts_with_the_flags_of_tables() {
    let help = Sandbox::new().ok("train --help").stdout;
    let places = ["--target", "--validation", "--hidden", "--rate", "--size", "--distort"];
    assert!(places.map(|flag| help.find(&format!("  {flag}")).unwrap()).is_sorted(), "{help}");
}

#[test]
fn the_usual_spellings_of_flags_train_the_same_model() {
    let sandbox = Sandbox::new();
    let start = "train digits --single --hidden 8 --steps 20";
    sandbox.ok(&format!("{start} --rate 0.02 --batch 9 --decay 0.3 --smoothing 0.2 --distort --form pictures -o own"));
    sandbox.ok(&format!(
        "{start} --lr 0.02 --batch-size 9 --weight-decay 0.3 --label-smoothing 0.2 --augment --form images -o usual"
    ));
    assert!(sandbox.read("own") == sandbox.read("usual"));
}

#[test]
fn summaries_and_tables_fit_80_columns() {
    let row = |row: usize| format!("{},a rather long name of town {},{}", noise(row, 0), row % 5, row % 2);
    let sandbox = Sandbox::with("t.csv", table("x,town,label", 60, row));
    for command in [
        "train t.csv --steps 20",
        "eval t.safetensors t.csv",
        "inspect t.csv",
        "inspect t.safetensors",
        "export t.safetensors",
        "tune t.csv --steps 20 --trials 9",
        "lab",
    ] {
        let text = sandbox.ok(command).stdout;
        // A command to copy stays on one line.
        assert!(text.lines().all(|line| line.chars().count() <= 80 || line.starts_with("  perc ")), "{text}");
    }
}

#[test]
fn each_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        assert_has(&Sandbox::new().ok(&format!("completions {shell}")).stdout, &["perc", "export", "time-order"]);
    }
}

#[test]
fn export_replaces_nothing_but_an_onnx_file() {
    let sandbox = Sandbox::with_set();
    let model = sandbox.model("set --hidden 2 --steps 1");
    sandbox.fails(2, "export model.safetensors --output model.safetensors", &["ends in .onnx"]);
    sandbox.write("model.onnx", &model);
    sandbox.fails(1, "export model.onnx", &["is an input"]);
    assert_has(&sandbox.ok("export model.safetensors").stdout, &["pixels", "float [batch, 3, 3]", "probabilities"]);
    assert!(sandbox.read("model.safetensors") == model && sandbox.read("model.onnx") != model);
}

#[test]
fn single_trains_one_network_of_the_default_recipe() {
    let rows = table("x,y,label", 100, |row| format!("{},{},{}", noise(row, 0), noise(row, 1), noise(row, 0) > 0.5));
    let sandbox = Sandbox::with("rows.csv", rows);
    let result = sandbox.json("train rows.csv --single");
    assert!(result["settings"]["members"] == 1 && result["settings"]["bins"] == 32, "{result}");
    assert!(result["recipes"].as_array().unwrap().len() == 1 && accuracy(&result["validation"]) > 0.85, "{result}");
    sandbox.fails(2, "train rows.csv --single --plain", &["only one of"]);
}

//! GPUs that fail, or are too small. `PERC_FAULTS` makes them so.

use crate::sandbox::*;

/// Its activation is smooth, so that devices agree.
const TRAIN: &str = "train digits --hidden 12 --activation tanh --members 2 --epochs 3 --rate 0.02";

fn with_faults(orders: &str) -> Sandbox {
    Sandbox::new().setting("PERC_FAULTS", orders)
}

/// Trains, checks that the model is the CPU's to rounding, and returns the plan and the notes.
#[track_caller]
fn train(sandbox: &Sandbox, flags: &str) -> (String, String) {
    let loss = |result: &serde_json::Value| result["validation"]["loss"].as_f64().unwrap();
    let Output { stdout, stderr, .. } = sandbox.ok(&format!("{TRAIN} {flags} --json"));
    let (got, want) = (serde_json::from_str(&stdout).unwrap(), Sandbox::new().json(&format!("{TRAIN} --device cpu")));
    assert!((loss(&got) - loss(&want)).abs() < 1e-4, "{stderr}");
    (got["plan"].as_str().unwrap().into(), stderr)
}

#[test]
fn auto_goes_on_from_the_last_good_state_on_the_layered_plan_and_then_on_the_cpu() {
    for (fault, words) in [("lose", "was lost"), ("drop", "dropped some of its work"), ("panic", "a panic")] {
        let (plan, notes) = train(&with_faults(&format!("auto,{fault}=20")), "--checkpoint-every 0.000001");
        assert_has(&notes, &[words, "on the layered plan"]);
        assert!(plan == "layered" && !notes.contains("from step 0"), "{notes}");
    }
    let (plan, notes) = train(&with_faults("auto,drop=15,lose=19"), "--checkpoint-every never");
    assert_has(&notes, &["on the layered plan", "on the CPU"]);
    assert_eq!(plan, "cpu");
}

/// The first submits are the audit's, and predictions come between the steps.
#[test]
fn whichever_submit_is_dropped_it_is_noticed() {
    for submit in 1..=12 {
        assert_has(&train(&with_faults(&format!("auto,drop={submit}")), "").1, &["dropped some of its work"]);
    }
}

#[test]
fn a_gpu_that_was_asked_for_and_is_lost_leaves_a_checkpoint_of_the_same_run() {
    let (whole, command) = (Sandbox::new(), format!("{TRAIN} --device gpu --output m"));
    whole.ok(&command);
    for every in ["30s", "0.000001"] {
        let sandbox = with_faults("lose=20");
        let words = ["was lost", "--device cpu", "m.checkpoint", "--resume"];
        sandbox.fails(1, &format!("{command} --checkpoint-every {every}"), &words);
        assert_eq!(sandbox.names(), ["m.checkpoint"]);
        let sandbox = sandbox.setting("PERC_FAULTS", "");
        assert_has(&sandbox.ok(&format!("{command} --resume")).stderr, &["note: resuming"]);
        assert!(sandbox.read("m") == whole.read("m"), "{every}");
    }
}

#[test]
fn a_kernel_that_does_not_compile_or_is_wrong_is_never_used() {
    for (fault, words) in [("refuse", "does not compile"), ("garble", "does not give what the CPU does")] {
        let (plan, notes) = train(&with_faults(&format!("{fault}=weights")), "--device gpu");
        assert!(plan == "layered" && notes.contains(words), "{notes}");
        for kernel in ["gradient", "forward"] {
            assert_eq!(
                train(&with_faults(&format!("auto,{fault}=rows,{fault}=weights,{fault}={kernel}")), "").0,
                "cpu"
            );
        }
        with_faults(&format!("{fault}=steps")).fails(1, &format!("{TRAIN} --batch 4 --plan resident"), &[words]);
        with_faults(&format!("{fault}=backward")).fails(1, &format!("{TRAIN} --plan layered"), &[words]);
    }
}

#[test]
fn a_search_outlasts_a_fault_and_blames_no_trial() {
    let result = with_faults("auto,lose=9,drop=20").json("tune digits --hidden 4 --members 2 --trials 3 --steps 20");
    assert!(result["leaderboard"].as_array().unwrap().iter().all(|trial| trial["loss"].is_number()), "{result}");
    assert_has(&result["warnings"].to_string(), &["was lost", "dropped"]);
}

#[test]
fn predictions_and_experiments_outlast_a_fault() {
    let mut sandbox = crate::models::trained("");
    let want = sandbox.ok("predict model.safetensors set").stdout;
    for fault in ["lose=1", "drop=1", "refuse=forward", "garble=forward"] {
        sandbox = sandbox.setting("PERC_FAULTS", &format!("auto,{fault}"));
        let output = sandbox.ok("predict model.safetensors set");
        assert!(output.stdout == want && output.stderr.contains("The CPU took over"), "{fault}: {}", output.stderr);
        sandbox.fails(1, "eval model.safetensors set --device gpu", &["failed", "--device cpu"]);
    }
    let lab = "lab subgradient --runs 64 --steps 50";
    let [got, want] = [with_faults("auto,drop=1"), Sandbox::new()].map(|sandbox| sandbox.json(lab));
    assert!(got["checkpoints"].is_array() && got["checkpoints"] == want["checkpoints"]);
}

#[test]
fn a_network_that_does_not_fit_is_refused_with_both_sizes_or_goes_to_the_cpu() {
    let limits = [("memory=16384", ["takes 199.", "room for 16.00 KiB"]), ("buffer=4096", ["7.88 KiB", "4.00 KiB"])];
    for (limit, sizes) in limits {
        with_faults(limit).fails(1, &format!("{TRAIN} --device gpu"), &sizes);
        let (plan, notes) = train(&with_faults(&format!("auto,{limit}")), "");
        assert!(plan == "cpu" && notes.contains(sizes[1]), "{notes}");
    }
}

/// The rows take 1.28 MB on the device, which is over ten times either limit.
#[test]
fn data_past_a_buffer_or_the_devices_memory_gives_the_same_model() {
    let row = |row: usize| {
        let cells: Vec<f64> = (0..32).map(|column| noise(row, column)).collect();
        cells.iter().map(|cell| format!("{cell},")).collect::<String>()
            + ["no", "yes"][usize::from(cells[0] > cells[1])]
    };
    let header: String = (0..32).map(|column| format!("x{column},")).collect();
    let mut sandbox = Sandbox::with("t.csv", table(&(header + "label"), 10_000, row));
    for flags in [
        "--plan resident --batch 8 --steps 1300",
        "--plan fused --batch 64 --epochs 1",
        "--plan layered --batch 64 --epochs 1",
    ] {
        let models = ["", "buffer=65536", "memory=120000"].map(|limit| {
            sandbox = std::mem::replace(&mut sandbox, Sandbox::new()).setting("PERC_FAULTS", limit);
            sandbox.model(&format!("t.csv --hidden 8 --recipe gentle --members 2 {flags}"))
        });
        assert!(models[1] == models[0], "buffer, {flags}");
        assert!(models[2] == models[0], "memory, {flags}");
    }
}

//! What `perc train` chooses by itself, and the flags that overrule it.

use serde_json::Value;

use crate::sandbox::*;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn names(result: &Value) -> Vec<&str> {
    result["recipes"].as_array().unwrap().iter().map(|attempt| attempt["recipe"].as_str().unwrap()).collect()
}

/// A target that steps up and down along `a`, with noise.
fn stairs(rows: usize) -> String {
    table("a,b,target", rows, |row| {
        let [a, b, miss] = [0, 1, 2].map(|column| noise(row, column));
        format!("{a},{b},{}", (12.0 * a).floor() % 2.0 + miss)
    })
}

#[test]
fn the_recipe_of_least_loss_is_kept_and_its_bins_are_in_the_file() {
    let sandbox = Sandbox::with("t.csv", stairs(600));
    sandbox.write("new.csv", b"b,a,target\n0.5,0.125,1.5\n0.5,0.21,0.5\n0.5,,1\n");
    let result = sandbox.json("train t.csv --test new.csv");
    assert_eq!(names(&result)[..3], ["embeddings", "linear", "embeddings, 220 steps, 32 wide"]);
    let attempts = result["recipes"].as_array().unwrap();
    let loss = |attempt: &Value| number(attempt.get("ensemble_loss").unwrap_or(&attempt["loss"]));
    let best = attempts.iter().min_by(|one, other| loss(one).total_cmp(&loss(other))).unwrap();
    assert!(result["recipe"] == best["recipe"] && loss(best) < number(&best["loss"]), "{attempts:?}");
    assert_eq!((&result["validation"]["loss"], &result["validation"]["rows"]), (&best["loss"], &600.into()));
    assert!(number(&best["score"]) > 0.5 && result["baselines"]["validation"]["linear"] == attempts[1]["score"]);

    assert_eq!(sandbox.json("inspect t.safetensors")["members"], 8);
    assert_eq!(sandbox.json("eval t.safetensors new.csv"), result["test"]);
    for device in ["cpu", "gpu"] {
        let rows = sandbox.json(&format!("predict t.safetensors new.csv --device {device}"));
        assert!(
            (number(&rows[0]["prediction"]) - 1.5).abs() < 0.2 && (number(&rows[1]["prediction"]) - 0.5).abs() < 0.2,
            "{rows}"
        );
    }
}

#[test]
fn a_smooth_function_is_fitted_closely_with_no_flags() {
    let rows = table("x,y,u,v", 400, |row| {
        let [x, y] = [0, 1].map(|column| 2.0 * noise(row, column) - 1.0);
        format!("{x},{y},{},{}", (2.0 * x).sin() * y, 50.0 * (x * x - y))
    });
    let result = Sandbox::with("t.csv", rows).json("train t.csv --target u --target v --members 2");
    assert!(names(&result).len() > 4, "{}", result["recipes"]);
    assert!(number(&result["validation"]["r2"]) > 1.0 - 0.005_f64.powi(2), "{}", result["validation"]);
}

#[test]
fn flags_win_over_every_recipe() {
    let sandbox = Sandbox::with("t.csv", stairs(100));
    let flags = "--hidden 5 --bins 3 --rate 0.02 --decay 0.3 --dropout 0.25 --batch 7 --steps 30 --members 3";
    let result = sandbox.json(&format!("train t.csv {flags}"));
    let want = serde_json::json!({ "bins": 3, "decay": 0.3, "dropout": 0.25, "batch": 7, "steps": 30, "members": 3 });
    want.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&result["settings"][name], value));
    // The linear model is no candidate.
    assert_eq!(names(&result), ["embeddings"]);
    assert!(result["baselines"]["validation"]["linear"].is_number());
    assert_eq!(names(&sandbox.json("train t.csv --recipe Linear")), ["linear"]);
    for name in ["embeddings", "bins", "gentle", "smooth", "fine-bins"] {
        let result = sandbox.json(&format!("train t.csv --recipe {name} --members 1 --steps 100"));
        assert!(names(&result) == [name] && number(&result["validation"]["loss"]) < 2.0, "{result}");
    }
    let result = sandbox.json("train t.csv --single --activation relu,tanh --steps 1");
    assert_eq!(result["settings"]["network"]["layers"].as_array().unwrap().len(), 3);
    sandbox.fails(2, "train t.csv --recipe pictures", &["pictures", "fine-bins"]);

    let plain = sandbox.json("train t.csv --plain --hidden 5 --steps 30");
    let settings = &plain["settings"];
    assert!(settings["members"] == 1 && settings["bins"] == 0 && settings["early_stopping"] == false, "{settings}");
    assert!(plain["validation"].is_null() && names(&plain) == ["plain"]);
}

#[test]
fn recipes_past_the_budget_are_skipped() {
    // The rate ends the first recipe at once, after the plan has been told.
    let sandbox = Sandbox::with("t.csv", stairs(100));
    let told = |steps: u64| sandbox.run(&format!("train t.csv --steps {steps} --optimizer sgd --rate 1e30")).stderr;
    assert_has(&told(100), &["training 2 recipes"]);
    assert_has(&told(100_000_000), &["for 100,000,000 steps", "diverged"]);
}

#[test]
fn early_stopping_restores_the_weights_of_least_loss() {
    let rows = |first: usize| {
        table("a,b,c,target", 60, |row| {
            let [a, b, c, miss] = [0, 1, 2, 3].map(|column| noise(first + row, column));
            format!("{a},{b},{c},{}", a + miss)
        })
    };
    let sandbox = Sandbox::with("set/train.csv", rows(0));
    sandbox.write("set/validation.csv", rows(100).as_bytes());
    let flags = "set --recipe gentle --members 1 --hidden 32,32 --dropout 0 --decay 0 --steps 1200 --rate 0.01";
    for device in ["cpu", "gpu"] {
        let result = sandbox.json(&format!("train {flags} --device {device}"));
        let checks = result["history"]["checks"].as_array().unwrap();
        let best =
            checks.iter().min_by(|one, other| number(&one["validation"]).total_cmp(&number(&other["validation"])));
        assert!(
            best.unwrap()["step"] == result["history"]["kept_step"] && number(&checks.last().unwrap()["step"]) < 1200.0
        );
        let saved = sandbox.json("eval set.safetensors set/validation.csv");
        assert!((number(&saved["loss"]) - number(&best.unwrap()["validation"])).abs() < 1e-5, "{saved}\n{best:?}");
    }
    let [kept, last] = ["yes", "no"].map(|on| sandbox.json(&format!("train {flags} --early-stopping {on}")));
    assert!(
        last["history"]["kept_step"] == 1200
            && number(&last["validation"]["loss"]) > 1.2 * number(&kept["validation"]["loss"])
    );
    sandbox.fails(2, "train set --validation none --early-stopping yes", &["--early-stopping", "validation rows"]);
}

#[test]
fn class_weights_move_the_probabilities_as_copies_of_rows_would() {
    // The input says nothing, and one row in ten is a yes.
    let rows = table("a,target", 400, |row| format!("{},{}", row / 10 % 2, if row % 10 == 0 { "yes" } else { "no" }));
    let sandbox = Sandbox::with("t.csv", rows);
    let cases = [("", 0.1), ("--class-weights balanced", 0.5), ("--class-weights YES=3 --device gpu", 0.25)];
    for (flags, want) in cases {
        sandbox.model(&format!(
            "t.csv --recipe linear --members 1 --decay 0 --validation none --batch full --steps 400 --rate 0.1 {flags}"
        ));
        let probability = number(&sandbox.json("predict model.safetensors t.csv")[0]["p_yes"]);
        assert!((probability - want).abs() < 0.01, "{flags}: {probability}");
    }
    // Early stopping and its calibration must not undo them.
    sandbox.model("t.csv --class-weights balanced --hidden 4");
    assert!((number(&sandbox.json("predict model.safetensors t.csv")[0]["p_yes"]) - 0.5).abs() < 0.05);
    sandbox.fails(2, "train t.csv --class-weights maybe=2", &["\"maybe\"", "\"no\" and \"yes\""]);
    sandbox.fails(2, "train t.csv --class-weights yes=-1", &["above 0"]);
    sandbox.fails(2, "train t.csv --class-weights balanced --task regression --target a", &["for classes"]);
}

#[test]
fn heavy_rows_are_not_taken_for_divergence() {
    let line = |row: usize| {
        format!(
            "{},{},{}",
            noise(row, 0) + 0.3 * f64::from(row.is_multiple_of(100)),
            noise(row, 1),
            row.is_multiple_of(100)
        )
    };
    let sandbox = Sandbox::with("t.csv", table("a,b,target", 2000, line));
    let result = sandbox.json("train t.csv --class-weights balanced --recipe bins --epochs 5");
    assert!(
        result["validation"]["rows"] == 2000 && result["warnings"] == serde_json::json!([]),
        "{}",
        result["warnings"]
    );
}

#[test]
fn augmentation_teaches_places_that_training_never_showed() {
    // A bar that lies or stands, at the centre in training and two pixels away in the test.
    let part = |rows: usize, place: usize| -> Vec<u8> {
        let lit = |cell: usize| [cell / 9 % 9, cell % 9][cell / 81 % 2] == place;
        (0..81 * rows).map(|cell| if lit(cell) { 255 } else { (20.0 * noise(cell, 0)) as u8 }).collect()
    };
    let sandbox = Sandbox::new();
    for (images, labels, rows, place) in [(IMAGES, LABELS, 64, 4), (TEST_IMAGES, TEST_LABELS, 20, 2)] {
        sandbox.write(images, &idx(8, &[rows, 9, 9], &part(rows, place)));
        sandbox.write(labels, &idx(8, &[rows], &[0, 1].repeat(rows / 2)));
    }
    let train =
        |flags: &str| sandbox.json(&format!("train set --plain --optimizer adam --hidden 32 --steps 200 {flags}"));
    let [still, on_cpu, on_gpu] = ["", "--shift 3", "--shift 3 --device gpu"].map(train);
    let [still_loss, cpu_loss, gpu_loss] = [&still, &on_cpu, &on_gpu].map(|result| number(&result["test"]["loss"]));
    assert!(still["settings"]["distortion"].is_null() && still_loss > 0.4, "{still_loss}");
    assert!(cpu_loss < 0.1 && (gpu_loss - cpu_loss).abs() < 0.01, "{cpu_loss}, {gpu_loss}");
    assert_eq!(train("--distort=0.5 --turn 0")["settings"]["distortion"]["stretch"], 0.075);

    sandbox.write("t.csv", stairs(30).as_bytes());
    sandbox.fails(2, "train t.csv --distort", &["for images"]);
    sandbox.fails(2, "train set --bins 4", &["for tables"]);
    sandbox.fails(2, "train set --turn 400", &["--turn"]);
}

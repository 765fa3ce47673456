//! `perc train --from`

use crate::sandbox::*;

/// Three classes along `x + y`. The `border` between the first two may move.
fn rows(rows: std::ops::Range<usize>, border: f64) -> String {
    table("x,y,town,label", rows.len(), |row| {
        let [x, y] = [0, 1].map(|column| noise(rows.start + row, column));
        let class = usize::from(x + y > border) + usize::from(x + y > 1.3);
        format!("{x},{y},{},{}", ["Ayr", "Bath"][row % 2], ["low", "mid", "high"][class])
    })
}

fn with_model() -> Sandbox {
    let sandbox = Sandbox::with("old.csv", rows(0..400, 0.6));
    sandbox.model("old.csv --recipe bins --hidden 16 --members 2");
    sandbox
}

#[test]
fn a_model_learns_from_new_rows_and_keeps_its_encoder_and_classes() {
    let sandbox = with_model();
    let turned = |line: &str| line.split(',').rev().collect::<Vec<_>>().join(";") + "\n";
    sandbox.write("new.csv", rows(400..700, 1.0).lines().map(turned).collect::<String>().as_bytes());
    sandbox.write("test.csv", rows(700..1200, 1.0).as_bytes());
    let before = accuracy(&sandbox.json("eval model.safetensors test.csv"));
    let result = sandbox.json("train new.csv --from model.safetensors --test test.csv");
    assert!(before < 0.75 && accuracy(&result["test"]) > 0.93, "{before}, {}", result["test"]);
    let [old, new] = ["model", "new"].map(|name| sandbox.json(&format!("inspect {name}.safetensors")));
    assert!(["encoder", "network", "members"].iter().all(|field| old[field] == new[field]), "{old}\n{new}");
}

#[test]
fn the_linear_baseline_does_without_the_models_bins() {
    let sandbox = with_model();
    sandbox.write("new.csv", rows(400..700, 1.0).as_bytes());
    for flags in ["", "--time-order x"] {
        let result = sandbox.json(&format!("train new.csv --from model.safetensors --test old.csv --steps 20 {flags}"));
        let linear = |part: &str| result["baselines"][part]["linear"].as_f64().unwrap();
        assert!(linear("validation") > 0.7 && linear("test") > 0.5, "{flags}: {}", result["baselines"]);
    }
}

#[test]
fn it_starts_from_the_models_weights_and_keeps_them_if_nothing_beats_them() {
    let sandbox = with_model();
    sandbox.write("new.csv", rows(400..700, 0.6).as_bytes());
    let result =
        sandbox.json("train new.csv --from model.safetensors --decay 100 --steps 40 --warmup 0 --schedule cosine");
    assert!(result["history"]["kept_step"] == 0 && accuracy(&result["validation"]) > 0.93, "{}", result["history"]);
    assert_has(&result["warnings"].to_string(), &["its weights are kept"]);
    sandbox.ok("train new.csv --from model.safetensors --plain --rate 1e-30 --steps 1");
    let [old, new] = ["model", "new"].map(|name| sandbox.ok(&format!("predict {name}.safetensors old.csv")).stdout);
    assert_eq!(old, new);
}

#[test]
fn images_and_numbers_can_be_fine_tuned() {
    let sandbox = Sandbox::with_set();
    sandbox.write("houses.csv", crate::data::spellings::clean().as_bytes());
    for data in ["set", "houses.csv --target price"] {
        let first = sandbox.json(&format!("train {data} --hidden 8 --steps 5 --members 2 --output first"));
        let second = sandbox.json(&format!("train {data} --from first --steps 500"));
        assert!(second["validation"]["loss"].as_f64() < first["validation"]["loss"].as_f64(), "{first}\n{second}");
    }
}

/// Smoothing makes the probabilities less sure, which must not pass for a worse model.
#[test]
fn smoothing_does_not_hide_what_few_new_rows_teach() {
    let sandbox = Sandbox::with("old.csv", rows(0..60, 0.6));
    sandbox.write("new.csv", rows(400..1200, 0.6).as_bytes());
    sandbox.model("old.csv --recipe gentle --members 2 --smoothing 0.5");
    let result = sandbox.json("train new.csv --from model.safetensors");
    assert!(result["settings"]["smoothing"] == 0.5 && result["history"]["kept_step"] != 0, "{}", result["history"]);
}

#[test]
fn a_models_input_cannot_be_its_target() {
    let sandbox = Sandbox::with("houses.csv", crate::data::spellings::clean());
    sandbox.model("houses.csv --target price --hidden 2 --steps 1");
    sandbox.fails(2, "train houses.csv --from model.safetensors --target change", &["\"change\"", "model's inputs"]);
}

#[test]
fn what_the_model_cannot_take_is_named() {
    let (sandbox, command) = (with_model(), "train new.csv --from model.safetensors --steps 10");
    let new = rows(400..500, 0.6);
    let files = [
        (new.replace("high", "top"), "no class \"top\""),
        (new.replace("town", "city"), "lacks the column \"town\""),
        (new.replace("high", "mid").replace("low", "mid"), "every row is \"mid\""),
    ];
    for (text, words) in files {
        sandbox.write("new.csv", text.as_bytes());
        sandbox.fails(1, command, &["new.csv", words]);
    }
    sandbox.write("new.csv", new.replace("high", "mid").as_bytes());
    assert_has(&sandbox.ok(&format!("{command} --class-weights balanced")).stdout, &["no new row is \"high\""]);
    for flag in ["--hidden 4", "--members 3", "--ignore x", "--activation tanh"] {
        sandbox.fails(2, &format!("{command} {flag}"), &[flag.split(' ').next().unwrap(), "--from"]);
    }
}

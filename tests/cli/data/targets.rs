//! Targets, tasks and regression.

use serde_json::json;

use crate::sandbox::*;

pub fn with_target(name: &str, cell: impl Fn(usize) -> String) -> Sandbox {
    Sandbox::with("t.csv", table(&format!("x,{name}"), 100, |row| format!("{},{}", noise(row, 0), cell(row))))
}

#[test]
fn a_target_is_never_guessed() {
    let sandbox = with_target("price", |row| (row % 3).to_string());
    sandbox.fails(2, "train t.csv", &["--target", "\"x\" and \"price\""]);
    sandbox.fails(2, "train t.csv --target cost", &["no column \"cost\"", "\"price\""]);
    for target in ["PRICE", "last", "2"] {
        assert_eq!(
            sandbox.json(&format!("train t.csv --steps 1 --target {target}"))["classes"],
            json!(["0", "1", "2"])
        );
    }
    Sandbox::with("t.csv", "1.5,7\n2.5,8\n").fails(2, "train t.csv", &["--target", "no header", "\"1.5\" and \"7\""]);
    with_target("Target", |row| (row % 3).to_string()).ok("train t.csv --steps 1");
    with_target("label,target", |row| format!("{0},{0}", row % 3)).fails(2, "train t.csv", &["--target"]);
}

#[test]
fn the_values_decide_the_task_and_the_summary_names_the_flag() {
    type Cell = fn(usize) -> String;
    let cases: [(&str, Cell, &str, &str); 9] = [
        ("y", |row| ["cat", "dog", "none"][row % 3].into(), "", "y: 3 classes\n"),
        ("y", |row| (row % 2 == 0).to_string(), "", "y: 2 classes\n"),
        ("y", |row| ["0.5", "1.5"][row % 2].into(), "", "y: 2 classes\n"),
        ("y", |row| format!("{}.5", row % 3), "", "y: regression\n"),
        ("y", |row| (row % 20).to_string(), "", "y: 20 classes (--task regression"),
        ("y", |row| (row % 21).to_string(), "", "y: regression (--task classification"),
        ("label", |row| (row % 21).to_string(), "", "label: 21 classes"),
        ("y", |row| (row % 20).to_string(), "--task regression", "y: regression\n"),
        ("y", |row| (row % 21).to_string(), "--task classification", "y: 21 classes\n"),
    ];
    for (name, cell, flags, want) in cases {
        assert_has(
            &with_target(name, cell).ok(&format!("train t.csv --target last --steps 1 {flags}")).stdout,
            &[want],
        );
    }
}

#[test]
fn labels_are_names_and_keep_their_spelling() {
    for labels in [
        ["3", "8", "26"],
        ["-1", "0", "+1"],
        ["007", "01", "9"],
        ["<=50K", "A", "a"],
        ["1.10", "1.1", "beta"],
        ["1E1", "2D3", "3E4"],
    ] {
        let sandbox = Sandbox::with("t.csv", table("x,label", 90, |row| format!("{},{}", row % 3, labels[row % 3])));
        sandbox.ok(&format!("train t.csv {QUICK}"));
        let csv = sandbox.ok("predict t.safetensors t.csv").stdout;
        let firsts: Vec<&str> = csv.lines().skip(1).take(3).map(|line| line.split(',').next().unwrap()).collect();
        assert_eq!((firsts, csv.lines().next().unwrap().matches("p_").count()), (labels.to_vec(), 3));
    }
}

#[test]
fn rows_without_a_target_are_left_out_and_counted() {
    let target = |row: usize| (100.0 + 50.0 * noise(row, 1)).to_string();
    let want = with_target("target", target).model(&format!("t.csv {QUICK}"));
    let sandbox = with_target("target", |row| {
        target(row) + if row < 6 { ["\n0.3,", "\n0.4,NA", "\n0.5,-999"][row.min(2)] } else { "" }
    });
    let output = sandbox.ok(&format!("train t.csv {QUICK} --missing -999"));
    assert_has(&output.stderr, &["6 rows with no target: lines 3, 5, 7, 9, 11 and 1 more"]);
    assert_has(&output.stdout, &["100 rows, and 6 with no target"]);
    assert_eq!(sandbox.json("eval t.safetensors t.csv")["rows"], 100);
    let weights = |model: &[u8]| model[model.len() - 100..].to_vec();
    assert_eq!(weights(&sandbox.read("t.safetensors")), weights(&want));
}

#[test]
fn what_cannot_be_learnt_is_an_error_before_training() {
    with_target("label", |_| "same".into()).fails(1, "train t.csv", &["column \"label\"", "only one class"]);
    with_target("label", |_| "2.5".into()).fails(1, "train t.csv --task regression", &["\"2.5\" in every row"]);
    with_target("label", |row| format!("n{row}")).fails(1, "train t.csv", &["100 different labels"]);
    Sandbox::with("t.csv", table("x,target", 10, |row| format!("{},{}", noise(row, 0), 1000 * row))).fails(
        1,
        "train t.csv",
        &["10 different labels", "--task regression"],
    );
    with_target("label", |_| "NA".into()).fails(1, "train t.csv", &["no row has a target"]);
    with_target("label", |row| format!("c{}", row % 3)).fails(
        1,
        "train t.csv --task regression",
        &["needs numbers", "\"c0\""],
    );
    let sandbox = Sandbox::with("t.csv", table("id,same,label", 30, |row| format!("{row},1,{}", row % 2)));
    sandbox.fails(1, "train t.csv", &["no usable input", "\"id\" (identifier)", "\"same\" (constant)"]);

    let sandbox = with_target("label", |row| (row % 2).to_string());
    for (test, cause) in [("x\n0.5\n", "has no target \"label\""), ("x,label\n0.5,\n", "no row has a target")] {
        sandbox.write("test.csv", test.as_bytes());
        sandbox.fails(1, "train t.csv --test test.csv --steps 100000000000", &["test.csv", cause]);
    }
}

#[test]
fn sorted_rows_are_split_with_their_mix_and_one_class_can_be_scored_alone() {
    let row = |row: usize| {
        format!("{},{}", (row / 50) as f64 + noise(row, 0) / 2.0, ["Adelie", "Chinstrap", "Gentoo"][row / 50])
    };
    let sandbox = Sandbox::with("t.csv", table("x,label", 150, row));
    assert_eq!(accuracy(&sandbox.json(&format!("train t.csv {QUICK} --validation 0.34"))["validation"]), 1.0);
    sandbox.write("gentoo.csv", table("x,label", 50, |number| row(100 + number)).as_bytes());
    assert_eq!(accuracy(&sandbox.json("eval t.safetensors gentoo.csv")), 1.0);
    let gentoo = sandbox.ok("predict t.safetensors gentoo.csv").stdout;
    assert!(sandbox.ok("predict t.safetensors t.csv").stdout.ends_with(gentoo.split_once('\n').unwrap().1));
}

fn amounts(row: usize) -> [f64; 2] {
    [1e12 + 5000.0 * noise(row, 0), 0.002 * noise(row, 1) - 0.001 * noise(row, 0)]
}

fn two_targets() -> Sandbox {
    Sandbox::with(
        "t.csv",
        table("big,a,b,tiny", 300, |row| {
            format!("{},{},{},{}", amounts(row)[0], noise(row, 0), noise(row, 1), amounts(row)[1])
        }),
    )
}

#[test]
fn each_target_is_predicted_and_scored_in_its_own_units() {
    let sandbox = two_targets();
    for device in ["cpu", "gpu"] {
        sandbox.ok(&format!("train t.csv --target big --target tiny {QUICK} --dropout 0 --device {device}"));
        let (rows, score) = (sandbox.json("predict t.safetensors t.csv"), sandbox.json("eval t.safetensors t.csv"));
        for (place, name) in ["big", "tiny"].into_iter().enumerate() {
            let mean = (0..300).map(|row| amounts(row)[place]).sum::<f64>() / 300.0;
            let spread: f64 = (0..300).map(|row| (amounts(row)[place] - mean).powi(2)).sum();
            let error: f64 =
                (0..300).map(|row| (rows[row][name].as_f64().unwrap() - amounts(row)[place]).powi(2)).sum();
            let [r2, rmse] = ["r2", "rmse"].map(|measure| score["targets"][place][measure].as_f64().unwrap());
            assert!(score["targets"][place]["name"] == name && r2 > 0.99, "{score}");
            assert!(
                (r2 - 1.0 + error / spread).abs() < 1e-6 && (rmse / (error / 300.0).sqrt() - 1.0).abs() < 1e-4,
                "{score}"
            );
        }
    }
    assert!(sandbox.ok("predict t.safetensors t.csv --as B --as T").stdout.starts_with("B,T\n1000000"));
    sandbox.fails(2, "predict t.safetensors t.csv --as B", &["2 targets"]);
}

#[test]
fn regression_refuses_what_is_for_classes_and_stops_when_it_diverges() {
    let sandbox = two_targets();
    sandbox.fails(2, "train t.csv --target tiny --loss cross-entropy", &["is for classes"]);
    sandbox.fails(2, "train t.csv --target tiny --smoothing 0.1", &["is for classes"]);
    sandbox.fails(2, "train t.csv --target tiny --target big --task classification", &["one --target"]);
    sandbox.fails(1, "train t.csv --target tiny --plain --rate 1000", &["diverged", "--rate"]);
    assert!(!sandbox.path("t.safetensors").exists());
}

#[test]
fn a_few_extreme_targets_are_not_divergence() {
    let target = |row: usize| if row % 1500 == 700 { 1e6 + row as f64 } else { noise(row, 1) };
    let sandbox = Sandbox::with("t.csv", table("x,target", 6000, |row| format!("{},{}", noise(row, 0), target(row))));
    sandbox.ok("train t.csv --hidden 8 --epochs 5");
}

#[test]
fn held_out_rows_do_not_shape_the_encoder() {
    let row = |row: usize, odd: usize| {
        if row == odd { format!("7000,odd,{}", row % 2) } else { format!("{},c{},{}", noise(row, 0), row % 3, row % 2) }
    };
    let is_untouched = |odd: usize| {
        let sandbox = Sandbox::with("t.csv", table("x,c,label", 20, |number| row(number, odd)));
        sandbox.ok("train t.csv --steps 1 --hidden 1 --members 1");
        let inputs = &sandbox.json("inspect t.safetensors")["encoder"]["inputs"]["table"];
        let small = inputs[0]["code"]["scaled"]["scale"]["centre"].as_f64().unwrap() < 0.7;
        assert_eq!(small, !inputs[1].to_string().contains("odd"), "{inputs}");
        small
    };
    assert_eq!((0..20).filter(|&odd| is_untouched(odd)).count(), 2);
}

//! `perc lab backprop`

use serde_json::Value;

use super::{assert_close, column, facts, lab};
use crate::sandbox::{Sandbox, assert_has};

const WORKED: &str = include_str!("../../../data/backprop.json");

/// The numbers under some keys of an entry of the worked example, in order.
fn flat(entry: &Value, keys: &str) -> Vec<f64> {
    fn numbers(value: &Value) -> Vec<f64> {
        value
            .as_array()
            .map_or_else(|| vec![value.as_f64().unwrap()], |values| values.iter().flat_map(numbers).collect())
    }
    keys.split(' ').flat_map(|key| numbers(&entry[key])).collect()
}

#[test]
fn the_worked_example_matches_numpy() {
    let want: Value = serde_json::from_str(WORKED).unwrap();
    let sandbox = Sandbox::with("worked.json", WORKED);
    for (loss, key, source) in [
        ("square", "square", ""),
        ("half-square", "half_square", "--problem worked.json"),
        ("logistic", "logistic", ""),
    ] {
        let found = sandbox.json(&format!("lab backprop --loss {loss} {source}"));
        assert_close(&facts(&found, ["loss"]), &flat(&want[key], "loss"), 1e-9);
        assert_close(&column(&found["nodes"], "value"), &flat(&want["nodes"], "x y z f"), 1e-9);
        for (table, keys) in [("nodes", "x y z f"), ("edges", "W V u")] {
            for (name, entry) in [("df", &want["gradient_of_f"]), ("dL", &want[key]["gradient"])] {
                assert_close(&column(&found[table], name), &flat(entry, keys), 1e-9);
                assert_close(&column(&found[table], &format!("{name}_difference")), &flat(entry, keys), 1e-8);
            }
        }
    }
    for (key, flags) in [
        ("sgd", "--device cpu"),
        ("momentum", "--momentum 0.9 --device cpu"),
        ("momentum", "--momentum 0.9 --device gpu"),
    ] {
        let found = lab(&format!("backprop {flags}"));
        for (name, after) in ["step_1", "step_2"].into_iter().zip(want[key]["weights_after"].as_array().unwrap()) {
            assert_close(&column(&found["edges"], name), &flat(after, "W V u"), 1e-9);
        }
        assert_close(&facts(&found, ["engine_error"]), &[0.0], 1e-5);
    }
}

#[test]
fn it_prints_a_line_for_each_node_and_edge() {
    let text = Sandbox::new().ok("lab backprop").stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(
        &text,
        &["f[1] 0.340176 1.000000 1.000000 -1.319648 -1.319648", "u[1][2] 1.250000 0.122993 0.122993 -0.162308"],
    );
}

#[test]
fn a_fresh_exercise_agrees_with_its_differences_and_can_be_saved() {
    let sandbox = Sandbox::new();
    let kinds = [
        "",
        "--width 3,5,2 --bias --loss logistic",
        "--width 2,3 --loss cross-entropy",
        "--activation gelu --bias --momentum 0.5",
    ];
    for (seed, flags) in kinds.iter().enumerate() {
        let found = sandbox.json(&format!("lab backprop --seed {seed} {flags} --output set"));
        for table in ["nodes", "edges"] {
            assert_close(&column(&found[table], "dL_difference"), &column(&found[table], "dL"), 1e-6);
        }
        let again = sandbox.json("lab backprop --problem set/backprop-problem.json");
        assert_eq!([&again["nodes"], &again["edges"]], [&found["nodes"], &found["edges"]]);
    }
    assert_ne!(lab("backprop --seed 1")["problem"], lab("backprop --seed 2")["problem"]);
}

/// f = 3 relu(2x - 1) + 1 = 4 at x = 1, and the half-square loss has the slope 4 - 2.
#[test]
fn a_file_as_a_person_types_it_is_worked_by_hand() {
    let text = r#"{"Input": 1, "target": 2, "weights": {"v": [2], "w": [[3]]}, "biases": {"w": [1], "v": -1},
                   "activation": ["ReLU", "identity"], "loss": "Half square", "rate": 0.25}"#;
    let found = Sandbox::with("own.json", format!("\u{feff}{text}")).json("lab backprop --problem own.json --steps 1");
    assert_eq!(found["edges"][3]["edge"], "w[1][bias]");
    assert_eq!([column(&found["nodes"], "value"), column(&found["nodes"], "dL")], [[1.0, 1.0, 4.0], [12.0, 6.0, 2.0]]);
    assert_eq!(
        [column(&found["edges"], "dL"), column(&found["edges"], "step_1")],
        [[6.0, 6.0, 2.0, 2.0], [0.5, -2.5, 2.5, 0.5]]
    );
}

#[test]
fn a_loss_or_a_flag_that_means_nothing_here_is_refused() {
    let sandbox = Sandbox::with("own.json", r#"{"input": 1, "target": [5, 0], "weights": [[[1], [2]]]}"#);
    sandbox.fails(2, "lab backprop --loss cross-entropy", &["logistic"]);
    sandbox.fails(2, "lab backprop --problem own.json --loss cross-entropy", &["add up to 1"]);
    sandbox.fails(2, "lab backprop --problem own.json --loss logistic", &["from 0 to 1"]);
    sandbox.fails(2, "lab backprop --problem own.json --target 0", &["reads JSON"]);
    sandbox.fails(2, "lab backprop --rule 1/k", &["constant"]);
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let with = |rest: &str| format!(r#"{{"input": [1, 2], "target": 1, {rest}}}"#);
    let cases = [
        ("{\n\"input\": [1,]}".into(), "line 2"),
        (r#"{"input": [1]}"#.into(), "no \"target\""),
        (with(r#""weights": []"#), "at least one neuron"),
        (with(r#""weights": [[[1, 2], [3]], [1, 1]]"#), "neuron 2 of layer 1 has 1 weight"),
        (with(r#""weights": [[[1, 2], [3, 4]]]"#), "1 target for 2 outputs"),
        (with(r#""weights": [["a", 2]]"#), "key \"weights\""),
        (with(r#""weights": [[1, 2]], "bias": [1]"#), "unknown key \"bias\""),
        (with(r#""weights": [[1, 2]], "biases": [[1, 2]]"#), "1 neuron and 2 biases"),
        (with(r#""weights": [[1, 2]], "activation": ["relu", "relu"]"#), "for 2 layers"),
        (with(r#""weights": [[1, 2]], "activation": "swish""#), "\"swish\" is unknown"),
        (with(r#""weights": [[1, 2]], "rate": -1"#), "rate"),
        (with(r#""weights": [[1, 2]], "loss": ["square", "logistic"]"#), "one name"),
        (with(r#""weights": {"w": [1, 2]}, "biases": {"w": 1, "v": 2}"#), "\"v\" is no layer's name"),
        (WORKED.replacen("\"target\"", "\"learning_rate\": 1, \"target\"", 1), "unknown key \"learning_rate\""),
        (" ".repeat(1 << 21), "1 MiB"),
    ];
    for (text, word) in cases {
        Sandbox::with("own.json", text).fails(1, "lab backprop --problem own.json", &["own.json", word]);
    }
}

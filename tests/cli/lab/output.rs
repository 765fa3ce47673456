//! What a user sees and gets: the list, the text, the files, and wrong usage.

use serde_json::Value;

use super::{column, lab};
use crate::sandbox::{Sandbox, assert_has};

fn names() -> Vec<String> {
    lab("").as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().into()).collect()
}

#[test]
fn the_list_gives_each_experiments_question() {
    let (text, names) = (Sandbox::new().ok("lab").stdout, names());
    assert_eq!(names.len(), 11);
    let entries = text.split_inclusive("?\n").zip(names);
    assert_eq!(entries.filter(|(entry, name)| entry.starts_with(name) && entry.ends_with("?\n")).count(), 11, "{text}");
}

#[test]
fn each_draws_a_plot_and_writes_its_figures_with_their_numbers() {
    for name in names() {
        let sandbox = Sandbox::new();
        let text = sandbox.ok(&format!("lab {name} --output new/figures --device cpu")).stdout;
        assert!(text.chars().filter(|letter| ('\u{2801}'..='\u{28ff}').contains(letter)).count() > 40, "{text}");
        assert!(!text.contains('\u{1b}') && text.lines().count() < 80, "{text}");

        // The flags that it prints repeat it.
        let flags = text.split_once("?\n").unwrap().1.lines().next().unwrap();
        let found = lab(&format!("{name} {} --device cpu", flags.replace('\'', "")));
        for figure in found["figures"].as_array().unwrap() {
            let read = |end| {
                String::from_utf8(
                    sandbox.read(&format!("new/figures/{name}-{}.{end}", figure["name"].as_str().unwrap())),
                )
                .unwrap()
            };
            let (svg, csv, series) = (read("svg"), read("csv"), figure["series"].as_array().unwrap());
            let labels = [&figure["x"]["label"], &figure["y"]["label"]]
                .into_iter()
                .chain(series.iter().map(|one| &one["label"]));
            labels.for_each(|label| assert_has(&svg, &[&label.as_str().unwrap().replace('\'', "&apos;")]));
            let points: Vec<&Value> = series.iter().flat_map(|one| one["points"].as_array().unwrap()).collect();
            assert!(points.len() > 5 && csv.lines().count() == points.len() + 1, "{name}: {csv}");
            for (line, point) in csv.lines().skip(1).zip(points) {
                assert_has(line, &[&format!(",{},{}", point[0], point[1])]);
            }
        }
    }
}

#[test]
fn the_tables_report_the_last_step_and_some_before_it() {
    let cases: [(_, &[f64]); 5] = [
        ("", &[250.0, 1000.0, 5000.0]),
        ("--steps 1", &[1.0]),
        ("--steps 1000", &[50.0, 250.0, 1000.0]),
        ("--steps 6000", &[250.0, 1000.0, 5000.0, 6000.0]),
        ("--at 7,3,7", &[3.0, 7.0]),
    ];
    for (flags, want) in cases {
        assert_eq!(column(&lab(&format!("subgradient --runs 2 {flags}"))["checkpoints"], "k"), want);
    }
}

#[test]
fn the_smallest_and_wildest_runs_still_give_figures() {
    for name in names().iter().filter(|name| !["depth", "backprop"].contains(&name.as_str())) {
        for flags in ["--runs 1 --steps 1", "--runs 17 --steps 60 --rule 1e30", "--runs 2 --steps 2 --rule 1e-30"] {
            let sandbox = Sandbox::new();
            sandbox.ok(&format!("lab {name} {flags} --output out"));
            for file in std::fs::read_dir(sandbox.path("out")).unwrap() {
                let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
                assert!(!text.contains("NaN") && !text.contains("inf"), "{name} {flags}: {text}");
            }
        }
    }
}

#[test]
fn a_result_that_the_settings_cut_short_says_so() {
    let cases = [
        ("saddle --runs 64 --dimension 2,4", "--rule 0.03", "have not escaped"),
        ("overparameterize --runs 16", "--rows 40", "have not solved"),
        ("approximate --runs 8", "--width 128", "no better than a line"),
        ("lms --problem digits", "--steps 2000", "rows repeat"),
    ];
    for (usual, unusual, note) in cases {
        let [quiet, told] =
            ["", unusual].map(|flags| Sandbox::new().ok(&format!("lab {usual} {flags} --device cpu")).stderr);
        assert!(!quiet.contains(note) && told.contains(note), "{usual}: {quiet}\n{told}");
    }
    assert!(lab("saddle --runs 64 --rule 0.03")["slopes"][0]["slope"].is_null());
}

#[test]
fn wrong_flags_are_named() {
    let cases: [(_, &[&str]); 18] = [
        ("--runs 5", &["<EXPERIMENT>"]),
        ("sadle", &["saddle"]),
        ("depth --runs 5", &["--runs", "--depth and --width"]),
        ("sign --cap no", &["--cap", "sign"]),
        ("saddle --problem x.csv", &["--problem", "saddle"]),
        ("lms --target y", &["--problem"]),
        ("subgradient --problem digits --task regression", &["--ignore, --use"]),
        ("lms --rule optimal", &["only for subgradient"]),
        ("lms --rule 1/x", &["0.1/sqrt(k)"]),
        ("lms --runs 0", &["--runs", "from 1"]),
        ("lms --steps 99999999999", &["--steps", "16,000,000"]),
        ("lms --noise -1", &["--noise", "variance"]),
        ("lms --noise nan", &["--noise"]),
        ("lms --dimension 2,3", &["one --dimension"]),
        ("lms --steps 100 --at 250", &["--at", "100"]),
        ("subgradient --dimension 1000 --rows 1001", &["--rows", "1,000"]),
        ("overparameterize --rows 51", &["--rows", "--dimension"]),
        ("backprop --width 100,100", &["10,000 weights", "2,000"]),
    ];
    for (arguments, words) in cases {
        Sandbox::new().fails(2, &format!("lab {arguments}"), words);
    }
}

#[test]
fn a_bad_output_is_found_first_and_no_input_is_overwritten() {
    let (sandbox, pieces) = (Sandbox::with("taken", "text"), b"a_1,b\n1,0\n-1,1\n");
    for output in ["taken", "taken/below"] {
        sandbox.fails(1, &format!("lab subgradient --runs 1000000000 --output {output}"), &["taken", "not a folder"]);
    }
    sandbox.fails(2, "lab depth --runs 5 --output unmade", &["--runs"]);
    assert!(!sandbox.path("unmade").exists());
    sandbox.write("subgradient-run.csv", pieces);
    let output = sandbox.run("lab subgradient --problem subgradient-run.csv --output .");
    assert!(output.code == 1 && output.stdout.contains("mean_gap") && sandbox.read("subgradient-run.csv") == pieces);
}

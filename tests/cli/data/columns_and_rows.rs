//! Which columns are inputs, what a model stores of them, and which rows get an answer.

use serde_json::json;

use crate::sandbox::*;

#[test]
fn a_count_is_an_input_unless_its_name_says_otherwise() {
    let cases = [
        ("year", "input"),
        ("x", "input"),
        ("day", "input"),
        ("week_no", "input"),
        ("grid", "input"),
        ("Unnamed: 0.1", "identifier"),
        ("", "identifier"),
        ("Unnamed: 0", "identifier"),
        ("row_number", "identifier"),
        ("PassengerId", "identifier"),
    ];
    for (name, want) in cases {
        let row = |row: usize| format!("{},{},{}", 1900 + row, noise(row, 0), row as f64 + 0.5);
        let sandbox = Sandbox::with("t.csv", table(&format!("{name},noise,target"), 100, row));
        let trained = sandbox.json("train t.csv --recipe linear");
        let (column, r2) =
            (&trained["data"]["columns"][0], trained["validation"]["targets"][0]["r2"].as_f64().unwrap());
        assert!(column.to_string().contains(want) && (r2 > 0.99) == (want == "input"), "{name}: {column}, {r2}");
    }
}

#[test]
fn a_model_that_learnt_nothing_names_what_was_left_out() {
    let row = |row: usize| format!("{row},{},{}", noise(row, 0), row as f64 + 0.5);
    let summary = Sandbox::with("t.csv", table("id,noise,target", 100, row)).ok(&format!("train t.csv {QUICK}")).stdout;
    assert_has(&summary, &["identifier: \"id\"", "--use id"]);
    assert!(!summary.contains("--rate"), "{summary}");
}

#[test]
fn a_table_is_images_only_if_its_neighbouring_columns_agree() {
    let inspect = |columns: usize, cell: &dyn Fn(usize, usize) -> f64| {
        let header: String = (0..columns).map(|column| format!("q{column},")).collect();
        let row = |row: usize| {
            (0..columns).map(|column| format!("{},", cell(row, column).floor())).collect::<String>()
                + &(row % 30).to_string()
        };
        Sandbox::with("t.csv", table(&(header + "score"), 90, row)).json("inspect t.csv --target score")["task"].take()
    };
    // Answers go with their respondent, but no more with the next question than with any other.
    assert_eq!(inspect(100, &|row, column| 1.0 + 2.5 * noise(row, column) + 2.5 * noise(row, 999)), "regression");
    assert_eq!(
        inspect(100, &|row, column| 1.0 + 2.0 * noise(row, column) + 3.0 * noise(row, 900 + column / 20)),
        "regression"
    );
    assert_eq!(inspect(1024, &|row, column| 1.2 * noise(2 * row + column / 1000, column % 1000)), "regression");
    let blob = |row: usize, column: usize| {
        let distance = ((column % 10) as f64 - 9.0 * noise(row, 0)).hypot((column / 10) as f64 - 9.0 * noise(row, 1));
        255.0 * (-distance.powi(2) / 12.0).exp()
    };
    assert_eq!(inspect(100, &blob), "classification");
}

#[test]
fn every_row_gets_an_answer_in_every_format() {
    let brands = ["Shell", "Total", "Esso"];
    let row = |row: usize| format!("{},{},{}", brands[row % 3], noise(row, 0), 10 * (row % 3) + 5);
    let sandbox = Sandbox::with("t.csv", table("brand,litres,y", 90, row));
    sandbox.ok("train t.csv --target y --task regression --recipe linear");
    let (gap, total) = ("brand,litres\nShell,0.5\n,\nEsso,0.5\n", "brand,litres\nShell,0.5\nEsso,0.5\nTotal,\n");
    let columns = [
        Values::Bytes(vec![Some("Shell".into()), None, Some("Esso".into())]),
        Values::Double(vec![Some(0.5), None, Some(0.5)]),
    ];
    let fields = "optional binary brand (STRING); optional double litres;";
    let files = [
        (gap.into(), [5.0, 15.0, 25.0]),
        (xlsx(&[("rows", gap)]), [5.0, 15.0, 25.0]),
        (parquet(fields, 3, &columns, parquet::basic::Compression::SNAPPY), [5.0, 15.0, 25.0]),
        (total.into(), [5.0, 25.0, 15.0]),
        (xlsx(&[("rows", total)]), [5.0, 25.0, 15.0]),
    ];
    for (file, want) in files {
        sandbox.write("new", &file);
        assert_within(&sandbox.numbers("t.safetensors new"), &want, 0.05);
        assert!(
            sandbox.ok("predict t.safetensors new --row-number n").stdout.lines().last().unwrap().starts_with("3,")
        );
    }
}

#[test]
fn a_model_stores_no_rare_value_and_says_what_it_stores() {
    let salary = |row: usize| 30_011.0 + (90_000.0 * noise(row, 0).powi(2)).round() + 7.0 * row as f64;
    let row = |row: usize| {
        let patient = if row < 120 { format!("Jones{}", row / 3) } else { format!("Common{}", row % 4) };
        format!("{patient},user{}@example.com,{} Elm Road,{},{}", row / 6, row / 6, salary(row), row % 2)
    };
    let sandbox = Sandbox::with("t.csv", table("patient,contact,home_address,salary,label", 300, row));
    sandbox.ok("train t.csv --recipe bins --steps 1");
    for command in ["inspect", "export"] {
        assert_has(&sandbox.ok(&format!("{command} t.safetensors")).stdout, &["stores", "patient (4)", "label (2)"]);
    }
    let model = sandbox.json("inspect t.safetensors");
    assert_eq!(model["stores_values_of"], json!(["patient", "label"]));
    for file in ["t.safetensors", "t.onnx"] {
        let text = String::from_utf8_lossy(&sandbox.read(file)).to_lowercase();
        assert!(text.contains("common1") && ["jones", "example.com", "elm road"].iter().all(|own| !text.contains(own)));
    }

    let scale = &model["encoder"]["inputs"]["table"][1]["code"]["scaled"]["scale"];
    let numbers = |list: &serde_json::Value| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
    let undo = |edge: f64| scale["centre"].as_f64().unwrap() + scale["spread"].as_f64().unwrap() * edge;
    let stored = numbers(&model["encoder"]["bins"][0]["edges"]).into_iter().map(undo).chain(numbers(&scale["bounds"]));
    let stored = Vec::from_iter(stored);
    let is_a_salary = |value: &f64| (0..300).any(|row| (salary(row) - value).abs() < 0.1);
    assert!(stored.len() > 8 && !stored.iter().any(is_a_salary), "{stored:?}");

    let row = |row: usize| format!("{},{}", if row == 4 { "48213,73519" } else { "0," }, row % 2);
    let file = Sandbox::with("t.csv", table("bonus,loan,label", 40, row)).model("t.csv --plain --steps 1");
    assert!(["48213", "73519"].iter().all(|own| !String::from_utf8_lossy(&file).contains(own)));

    assert!(String::from_utf8_lossy(&sandbox.model("t.csv --steps 1 --min-frequency 1")).contains("Jones7"));
}

#[test]
fn repeats_are_judged_on_the_cells() {
    let rows = |first: usize| {
        table("user,item,label", 1200, |row| format!("u{},i{},{}", row % 300, (row / 300 + first + row) % 300, row % 2))
    };
    let sandbox = Sandbox::with("t.csv", rows(0));
    sandbox.write("new.csv", rows(50).as_bytes());
    let warnings =
        |test: &str| sandbox.json(&format!("train t.csv --steps 1 --single --test {test}"))["warnings"].to_string();
    assert!(!warnings("new.csv").contains("repeat"));
    assert_has(&warnings("t.csv"), &["1,200 of 1,200 test rows repeat"]);
}

#[test]
fn known_gaps_are_no_drift_and_a_test_part_shows_what_drift_costs() {
    let row = |row: usize, month: &str| {
        let age = if row.is_multiple_of(10) { String::new() } else { noise(row, 0).to_string() };
        format!("{age},{month},{}", row % 2)
    };
    let sandbox = Sandbox::with("t.csv", table("age,month,label", 540, |own| row(own, ["May", "June"][own % 2])));
    sandbox.write("gaps.csv", table("age,month,label", 54, |own| row(10 * own, "May")).as_bytes());
    sandbox.write("july.csv", table("age,month,label", 100, |own| row(own, "July")).as_bytes());
    assert!(accuracy(&sandbox.json("train t.csv --recipe linear --test july.csv")["test"]) < 0.7);
    assert_eq!(sandbox.ok("predict t.safetensors gaps.csv").stdout.lines().count(), 55);
    sandbox.fails(1, "predict t.safetensors july.csv", &["\"month\"", "--allow-drift"]);
}

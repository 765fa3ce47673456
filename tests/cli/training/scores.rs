//! `perc eval` and the page of `--report`.

use crate::sandbox::*;

/// Three rows in ten are "ill", and `a` tells something of which. That class is the first by name.
fn patients() -> Sandbox {
    let line = |row: usize| {
        format!(
            "{},{},{}",
            noise(row, 0) + 0.5 * f64::from(row % 10 < 3),
            noise(row, 1),
            if row % 10 < 3 { "ill" } else { "well" }
        )
    };
    let sandbox = Sandbox::with("t.csv", table("a,b,target", 200, line));
    // Here the other class is the rarer.
    sandbox.write("new.csv", table("a,b,target", 100, |row| line(1000 + 10 * row + row % 4)).as_bytes());
    sandbox.model(&format!("t.csv {QUICK}"));
    sandbox
}

#[test]
fn the_scores_are_those_of_the_predictions_at_any_threshold() {
    let sandbox = patients();
    for (flag, threshold) in [("", 0.5), ("--threshold 0.1", 0.1), ("--threshold 0", 0.0)] {
        let rows = sandbox.json(&format!("predict model.safetensors new.csv --keep target {flag}"));
        let rows = rows.as_array().unwrap();
        assert!(rows.iter().all(|row| (row["prediction"] == "ill") == (row["p_ill"].as_f64().unwrap() >= threshold)));
        let cell = |actual: &str, predicted: &str| {
            rows.iter().filter(|row| row["target"] == actual && row["prediction"] == predicted).count()
        };
        let matrix = ["ill", "well"].map(|actual| ["ill", "well"].map(|predicted| cell(actual, predicted)));
        let probabilities = |class: &'static str| {
            rows.iter().filter(move |row| row["target"] == class).map(|row| row["p_ill"].as_f64())
        };
        let wins =
            probabilities("ill").map(|ill| probabilities("well").filter(|&well| well < ill).count()).sum::<usize>();

        let score = sandbox.json(&format!("eval model.safetensors new.csv {flag}"));
        let [[hits, misses], [alarms, rest]] = matrix.map(|line| line.map(|rows| rows as f64));
        let figures = [
            (&score["accuracy"], (hits + rest) / 100.0),
            (&score["balanced_accuracy"], (hits / 75.0 + rest / 25.0) / 2.0),
            (&score["auc"], wins as f64 / (75.0 * 25.0)),
            (&score["classes"][0]["precision"], hits / (hits + alarms)),
            (&score["classes"][0]["f1"], 2.0 * hits / (2.0 * hits + misses + alarms)),
        ];
        assert!(figures.iter().all(|(got, want)| (got.as_f64().unwrap() - want).abs() < 1e-9), "{figures:?}");
        assert_eq!(score["confusion"], serde_json::json!(matrix));
    }
    let text = sandbox.ok("eval model.safetensors new.csv --threshold 0").stdout;
    assert_has(
        &text,
        &["\"ill\", the rarer class", "never predicts the class \"well\"", "precision", "actual \\ predicted"],
    );
    sandbox.fails(2, "eval model.safetensors new.csv --threshold 50", &["from 0 to 1"]);
    sandbox.model(&format!("t.csv --target b {QUICK}"));
    sandbox.fails(2, "predict model.safetensors new.csv --threshold 0.5", &["two classes", "a number"]);
}

#[test]
fn regression_has_its_mean_absolute_error_and_an_interval_that_narrows() {
    let line = |row: usize| format!("{},{}", noise(row, 0), 100.0 * (noise(row, 0) + noise(row, 1)));
    let sandbox = Sandbox::with("t.csv", table("a,target", 1600, line));
    sandbox.write("few.csv", table("a,target", 100, line).as_bytes());
    sandbox.model("t.csv --recipe linear");
    let rows = sandbox.json("predict model.safetensors few.csv --keep target");
    let miss = |row: &serde_json::Value| {
        (row["prediction"].as_f64().unwrap() - row["target"].as_str().unwrap().parse::<f64>().unwrap()).abs()
    };
    let [few, all] = ["few.csv", "t.csv"].map(|file| sandbox.json(&format!("eval model.safetensors {file}")));
    assert!(
        (few["mae"].as_f64().unwrap() - rows.as_array().unwrap().iter().map(miss).sum::<f64>() / 100.0).abs() < 1e-4
    );
    let [[low, high], [least, most]] =
        [few, all].map(|score| [0, 1].map(|end| score["interval"][end].as_f64().unwrap()));
    // Half of the variance is noise.
    assert!(
        least < 0.5 && 0.5 < most && (3.0..6.0).contains(&((high - low) / (most - least))),
        "{low} {high} {least} {most}"
    );
}

fn page(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.ok(&format!("{arguments} --report page.html"));
    let page = String::from_utf8(sandbox.read("page.html")).unwrap();
    assert!(!["<script", "href=", "src=\"http", "NaN"].iter().any(|word| page.contains(word)), "{arguments}");
    page
}

#[test]
fn each_command_writes_a_page_in_which_names_stay_text() {
    let line = |row: usize| {
        format!(
            "{},{},{}",
            noise(row, 0),
            noise(row, 1),
            if noise(row, 1) + 0.3 * noise(row, 2) < 0.8 { "<script>a" } else { "\"b'\"\"&\"" }
        )
    };
    let sandbox = Sandbox::with("<i>.csv", table("idle,<img src=x>,target", 200, line));
    let commands =
        [format!("train <i>.csv {QUICK} -o m"), "eval m <i>.csv".into(), format!("tune <i>.csv {QUICK} --trials 3")];
    for command in commands {
        let page = page(&sandbox, &command);
        assert_has(
            &page,
            &["Learning curves", "Confusion matrix", "Calibration", "Worst mistakes", "&lt;script&gt;a", "<td>line "],
        );
        assert!(!page.contains("<img") && !page.contains("<i>") && !page.contains("b'\""), "{command}");
        assert_eq!(page.contains("<h2>Search"), command.starts_with("tune"));
        let bars = page.split("Which inputs matter").nth(1).unwrap();
        assert!(bars.find("&lt;img src=x&gt;").unwrap() < bars.find(">idle<").unwrap());
    }
    assert_has(&page(&sandbox, &format!("train <i>.csv --target 2 {QUICK}")), &["Residuals of &lt;img src=x&gt;"]);
    for path in ["m", "<i>.csv", "notes.txt"] {
        sandbox.fails(2, &format!("eval m <i>.csv --report {path}"), &["--report", ".html"]);
    }
    sandbox.fails(1, "train <i>.csv -o unwritten --report nowhere/page.html", &["nowhere"]);
    assert!(!sandbox.path("unwritten").exists());
}

#[test]
fn mistakes_of_images_are_images() {
    let page = page(&Sandbox::new(), "train digits --hidden 8 --epochs 2");
    assert_eq!((page.matches("data:image/png;base64,iVBOR").count(), page.matches("<title>").count()), (24, 1 + 64));
}

#[test]
fn a_thousand_classes_stay_readable() {
    let sandbox = Sandbox::with(
        "t.csv",
        table("a,b,target", 3000, |row| format!("{},{},class {}", noise(row, 0), noise(row, 1), row % 1000)),
    );
    let page = page(&sandbox, "train t.csv --plain --hidden 4 --steps 5");
    assert!(page.len() < 200_000 && page.matches("<tr>").count() < 200, "{}", page.len());
    assert!(sandbox.ok("eval t.safetensors t.csv").stdout.lines().count() < 70);
    assert_eq!(sandbox.json("eval t.safetensors t.csv")["classes"].as_array().unwrap().len(), 1000);
}

#[test]
fn a_short_last_batch_counts_for_its_own_rows_alone() {
    let rows = |wrong: usize| {
        table("x,label", 10, |row| format!("{}.5,{}", row % 2, usize::from((row % 2 == 1) != (row >= wrong))))
    };
    let sandbox = Sandbox::with("t.csv", rows(10));
    sandbox.write("test.csv", rows(8).as_bytes());
    for flags in ["--batch 1", "--batch 8", "--batch full", "--batch 8 --device gpu"] {
        let result = sandbox.json(&format!("train t.csv --test test.csv --members 1 {QUICK} {flags}"));
        assert_eq!([&result["training"], &result["test"]].map(accuracy), [1.0, 0.8], "{flags}");
    }
}

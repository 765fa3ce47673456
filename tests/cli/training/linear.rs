//! The linear model, the baselines, and the textbook's smallest problems.

use nalgebra::{DMatrix, DVector};
use perc::{Data, Event, Observer, Options};

use crate::sandbox::*;

fn line() -> Sandbox {
    let sandbox = Sandbox::with(
        "t.csv",
        table("x,target", 100, |row| format!("{},{}", row as f64 / 10.0, 0.3 * row as f64 + 1.0)),
    );
    sandbox.write("new.csv", b"x\n5\n100\n10000\n");
    sandbox
}

#[test]
fn it_wins_on_a_line_and_extrapolates() {
    let sandbox = line();
    for command in ["train", "train --recipe linear", "train --hidden none", "tune --trials 2"] {
        assert_eq!(sandbox.json(&format!("{command} t.csv --members 2"))["recipe"], "linear");
        assert_within(&sandbox.numbers("t.safetensors new.csv"), &[16.0, 301.0, 30_001.0], 0.002);
    }
    let (found, model) = (sandbox.json("tune t.csv --trials 2 --output m"), sandbox.read("m"));
    sandbox.ok(found["command"].as_str().unwrap().strip_prefix("perc ").unwrap());
    assert_eq!(sandbox.read("m"), model);
}

#[test]
fn without_validation_it_is_least_squares() {
    // The columns are strongly correlated, which gradient descent would not get over.
    let x =
        DMatrix::from_fn(80, 6, |row, column| if column == 0 { 1.0 } else { noise(row, 0) + 0.1 * noise(row, column) });
    let y = DVector::from_fn(80, |row, _| 9.0 + 30.0 * (x[(row, 1)] - x[(row, 2)]) + noise(row, 9));
    let row =
        |row: usize| (1..6).map(|column| format!("{},", x[(row, column)])).collect::<String>() + &y[row].to_string();
    let sandbox = Sandbox::with("t.csv", table("a,b,c,d,e,target", 80, row));
    sandbox.ok("train t.csv --recipe linear --validation none");
    let want = &x * x.clone().svd(true, true).solve(&y, 1e-12).unwrap();
    assert_within(&sandbox.numbers("t.safetensors t.csv"), want.as_slice(), 1e-3);
}

#[test]
fn the_validation_rows_choose_its_penalty() {
    let penalty = |noisy: f64| {
        let row = |row: usize| {
            let cells = Vec::from_iter((0..40).map(|column| noise(row, column)));
            let target = cells.iter().sum::<f64>() + noisy * noise(row, 99);
            cells.iter().map(|cell| format!("{cell},")).collect::<String>() + &target.to_string()
        };
        let header = (0..40).map(|column| format!("x{column},")).collect::<String>() + "target";
        let trained = Sandbox::with("t.csv", table(&header, 120, row)).json("train t.csv --recipe linear");
        trained["settings"]["solution"]["penalty"].as_f64().unwrap()
    };
    let [clean, noisy] = [0.0, 15.0].map(penalty);
    assert!(clean < 1e-4 && noisy > 0.05, "{clean}, {noisy}");
}

#[test]
fn the_baseline_learns_rare_words() {
    let message = |row: usize| {
        let word = |place: usize, words: f64| (words * noise(row, place)) as usize;
        let (own, common) = (1 + 2 * word(0, 60.0) + row % 2, 130 + word(1, 200.0));
        format!("{} {own}:{:.2} {common}:0.9\n", row % 2, 0.2 + 0.2 * noise(row, 2))
    };
    let sandbox = Sandbox::with("t.svm", (0..900).map(message).collect::<String>());
    let linear =
        sandbox.json("train t.svm --hidden 2 --steps 1")["baselines"]["validation"]["linear"].as_f64().unwrap();
    assert!(linear > 0.97, "{linear}");
}

#[test]
fn no_hidden_layer_means_no_bins_unless_they_are_asked_for() {
    let row = |row: usize| {
        let [x, y] = [0, 1].map(|column| 2.0 * noise(row, column) - 1.0);
        format!("{x},{y},{}", x.hypot(y) < 0.8)
    };
    let sandbox = Sandbox::with("t.csv", table("x,y,label", 400, row));
    let score = |flags: &str| accuracy(&sandbox.json(&format!("train t.csv --hidden none {flags}"))["validation"]);
    assert!(score("") < 0.65 && score("--bins 8") > 0.85);
}

#[test]
fn the_constant_guess_is_the_best_on_the_scored_rows() {
    let rows = |first: usize, second: usize| {
        table("x,label", first + second, |row| format!("{},{}", noise(row, 0), row < first))
    };
    let sandbox = Sandbox::with("t.csv", rows(123, 121));
    sandbox.write("test.csv", rows(70, 83).as_bytes());
    assert_eq!(sandbox.json("train t.csv --steps 1 --test test.csv")["baselines"]["test"]["constant"], 83.0 / 153.0);
}

#[test]
fn time_order_chooses_on_the_latest_rows_and_then_trains_on_all() {
    let day = |row: usize| jiff::civil::date(2020, 1, 1) + jiff::Span::new().days(row as i64);
    let row = |row: usize| format!("{},{}", day(row), if row < 400 { 98.0 } else { 158.0 } + 4.0 * noise(row, 0));
    let sandbox = Sandbox::with("t.csv", table("date,target", 500, row));
    sandbox.write("new.csv", format!("date\n{}\n", day(500)).as_bytes());
    let summary = sandbox.ok("train t.csv --time-order date --members 2 --report page.html").stdout;
    assert_has(&summary, &["trained on the earlier rows", "then trained on all"]);
    assert_within(&sandbox.numbers("t.safetensors new.csv"), &[160.0], 0.06);

    // A trend is foreseen, and the count that orders the rows is an input.
    sandbox.write(
        "t.csv",
        table("day,target", 200, |row| format!("{row},{}", 2.0 * row as f64 + noise(row, 0))).as_bytes(),
    );
    sandbox.write("new.csv", b"day\n300\n");
    for command in ["train", "tune --trials 2"] {
        let trained = sandbox.json(&format!("{command} t.csv --time-order day --members 2"));
        assert!(trained["refitted"] == true && trained["settings"]["training_rows"] == 200, "{trained}");
        assert_within(&sandbox.numbers("t.safetensors new.csv"), &[600.5], 0.005);
    }
}

#[test]
fn progress_names_the_recipe_that_its_loss_is_of() {
    #[derive(Default)]
    struct Shown {
        recipe: String,
        last: String,
    }
    impl Observer for Shown {
        fn notify(&mut self, event: Event) {
            match event {
                Event::Recipe(name) => self.recipe = name.into(),
                Event::Training { .. } => self.last = self.recipe.clone(),
                _ => {}
            }
        }
    }
    let (options, mut shown) = (Options { steps: Some(20), ..Options::default() }, Shown::default());
    let trained = perc::train(&Data::open("digits").unwrap(), &options, &mut shown).unwrap();
    assert_eq!(shown.last, "pictures");
    assert_has(&trained.summary, &["a linear model"]);
}

#[test]
fn a_bounded_output_covers_the_range_of_its_target() {
    for (activation, scale) in [("sigmoid", 1.0), ("sigmoid", 500.0), ("tanh", 500.0)] {
        let row = |row: usize| {
            let [a, b] = [0, 1].map(|column| 4.0 * noise(row, column) - 2.0);
            format!("{a},{b},{}", scale / (1.0 + (b - 1.5 * a).exp()))
        };
        let sandbox = Sandbox::with("t.csv", table("a,b,target", 300, row));
        let trained =
            sandbox.json(&format!("train t.csv --plain --hidden none --output-activation {activation} --epochs 500"));
        assert!(trained["training"]["targets"][0]["r2"].as_f64().unwrap() > 0.99, "{trained}");
    }
}

#[test]
fn a_small_sigmoid_network_learns_xor_on_most_seeds() {
    let sandbox = Sandbox::with("t.csv", "a,b,label\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n");
    let learns = |seed: &u32| {
        accuracy(
            &sandbox.json(&format!("train t.csv --plain --hidden 4 --activation sigmoid --seed {seed}"))["training"],
        ) == 1.0
    };
    assert!((0..10).filter(learns).count() >= 8);
}

//! Model files, and the commands that use them.

use safetensors::SafeTensors;

use crate::sandbox::*;

pub fn trained(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with_set();
    sandbox.model(&format!("set {QUICK} {flags}"));
    sandbox
}

/// Each row's prediction and probabilities, without the header.
fn parse(csv: &str) -> Vec<(String, Vec<f64>)> {
    let row = |line: &str| {
        let (prediction, probabilities) = line.split_once(',').unwrap();
        (prediction.into(), probabilities.split(',').map(|probability| probability.parse().unwrap()).collect())
    };
    csv.lines().skip(1).map(row).collect()
}

#[track_caller]
fn assert_close(got: &str, want: &str) {
    assert_eq!((got.lines().next(), got.lines().count()), (want.lines().next(), want.lines().count()));
    for (got, want) in parse(got).into_iter().zip(parse(want)) {
        let close = got.1.iter().zip(&want.1).all(|(got, want)| (got - want).abs() < 1e-5);
        assert!(got.0 == want.0 && close, "{got:?}, want {want:?}");
    }
}

#[test]
fn predict_answers_each_row_in_order_with_the_datas_own_labels() {
    let sandbox = trained("--members 2");
    sandbox.write("new", &Toy::new(&[7], 1).images_file());
    let csv = sandbox.ok("predict model.safetensors set new").stdout;
    assert!(csv.starts_with("prediction,p_3,p_7,p_200\n"), "{csv}");
    let rows = parse(&csv);
    assert_eq!(rows.iter().map(|row| &row.0).collect::<Vec<_>>(), [&["200", "3", "7"].repeat(4)[..], &["7"]].concat());
    assert!(rows.iter().all(|(_, probabilities)| (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-6));

    let json = sandbox.json("predict model.safetensors new");
    assert!(json[0]["prediction"] == "7" && (json[0]["p_7"].as_f64().unwrap() - rows[12].1[1]).abs() < 1e-6, "{json}");
    assert_close(&sandbox.ok("predict model.safetensors set new --device gpu").stdout, &csv);
}

#[test]
fn eval_repeats_the_test_score_of_training() {
    for flags in ["", "--loss logistic --members 3", "--loss absolute --bias no"] {
        let sandbox = Sandbox::with_set();
        let result = sandbox.json(&format!("train set {QUICK} {flags}"));
        assert_eq!(sandbox.json("eval set.safetensors set"), result["test"], "{flags}");
    }
}

#[test]
fn eval_matches_labels_by_name() {
    let sandbox = trained("");
    sandbox.write_part("one/images.idx", "one/labels.idx", &Toy::new(&[200], 5));
    assert_eq!(accuracy(&sandbox.json("eval model.safetensors one")), 1.0);
    sandbox.write_part("new/images.idx", "new/labels.idx", &Toy::new(&[7, 7, 7, 7, 1], 10));
    let output = sandbox.ok("eval model.safetensors new");
    assert!(
        output.stdout.starts_with("accuracy 80.00%") && output.stderr.contains("2 of 10 rows"),
        "{}",
        output.stderr
    );
}

#[test]
fn images_on_another_scale_are_pointed_out_or_refused() {
    let sandbox = trained("");
    let floats = |scale: f64| {
        Toy::new(&[3], 1)
            .pixels()
            .iter()
            .flat_map(|&pixel| (f64::from(pixel) * scale).to_be_bytes())
            .collect::<Vec<_>>()
    };
    for (scale, noted) in [(1.0, false), (0.9, false), (1.0 / 16.0, true), (-1.0, true), (2.0, true)] {
        sandbox.write("other", &idx(0x0e, &[1, 3, 3], &floats(scale)));
        let stderr = sandbox.ok("predict model.safetensors other --allow-drift").stderr;
        assert_eq!(sandbox.run("predict model.safetensors other").code, i32::from(!(0.0..=1.0).contains(&scale)));
        assert_eq!(stderr.contains("those of training from 0 to 120"), noted, "{scale}: {stderr}");
    }
    sandbox.write("faint", &idx(0x0e, &[20, 3, 3], &floats(1.0 / 16.0).repeat(20)));
    sandbox.fails(1, "predict model.safetensors faint", &["from 0 to 120", "--allow-drift"]);
    sandbox.write("huge", &idx(0x0e, &[1, 3, 3], &floats(1e200)));
    sandbox.fails(1, "predict model.safetensors set huge", &["huge", "row 1"]);
}

#[test]
fn the_file_has_pytorchs_layout() {
    let sandbox = trained("--bias yes,no --members 1");
    let bytes = sandbox.read("model.safetensors");
    let file = SafeTensors::deserialize(&bytes).unwrap();
    let tensor = |name: &str, shape: &[usize]| -> Vec<f64> {
        let view = file.tensor(&format!("members.0.layers.{name}")).unwrap();
        assert_eq!(view.shape(), shape);
        view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect()
    };
    let linear = |weight: Vec<f64>, input: &[f64]| -> Vec<f64> {
        weight.chunks(input.len()).map(|neuron| neuron.iter().zip(input).map(|(w, x)| w * x).sum()).collect()
    };
    let input: Vec<f64> = Toy::parts()[1].pixels()[..9].iter().map(|&pixel| f64::from(pixel) / 120.0).collect();
    let sums = linear(tensor("0.weight", &[8, 9]), &input).into_iter().zip(tensor("0.bias", &[8]));
    let scores =
        linear(tensor("1.weight", &[3, 8]), &sums.map(|(sum, bias)| (sum + bias).max(0.0)).collect::<Vec<_>>());
    let want = scores[2].exp() / scores.iter().map(|score| score.exp()).sum::<f64>();
    assert_eq!(file.len(), 3);
    assert!((parse(&sandbox.ok("predict model.safetensors set").stdout)[0].1[2] - want).abs() < 1e-6);
}

/// Never remake these files: they stand for the models that users have saved.
#[test]
fn files_of_formats_1_and_4_still_give_their_predictions() {
    let files: [(&[u8], _); 2] = [
        (include_bytes!("../fixtures/format-1.safetensors"), include_str!("../fixtures/format-1.csv")),
        (include_bytes!("../fixtures/format-4.safetensors"), include_str!("../fixtures/format-4.csv")),
    ];
    for (model, want) in files {
        let sandbox = Sandbox::with_set();
        sandbox.write("old.safetensors", model);
        assert_close(&sandbox.ok("predict old.safetensors set").stdout, want);
    }
    // It clips its inputs, and knows no other unit, century or spelling of a duration.
    let sandbox = Sandbox::with("old", include_bytes!("../fixtures/format-4-table.safetensors"));
    sandbox.write("rows.csv", include_bytes!("../fixtures/format-4-rows.csv"));
    assert_within(&sandbox.numbers("old rows.csv"), &[35.069227, 70.803275, 25.307248], 1e-5);
}

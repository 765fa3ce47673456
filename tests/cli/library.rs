//! The public API gives what the command gives.

use std::time::Duration;

use perc::options::{Choices, DeviceChoice, Earlier, Limit, Method};
use perc::{
    Activation, Checkpoints, Column, Data, Error, Event, Layer, Loss, Model, Network, Observer, Options, Prediction,
    Search, Value,
};

use crate::sandbox::*;

const ROWS: usize = 120;

fn cells(row: usize) -> [String; 5] {
    let size = if row.is_multiple_of(11) { String::new() } else { (100.0 * noise(row, 0)).to_string() };
    let (town, day) =
        (["Rome", "Oslo", "rome ", "#N/A"][row % 4], format!("2024-{:02}-{:02}", 1 + row % 12, 1 + row % 28));
    [size, (noise(row, 0) + (row % 4) as f64).to_string(), town.into(), ["yes", "no"][row % 2].into(), day]
}

fn houses() -> Sandbox {
    Sandbox::with("houses.csv", table("size,price,town,garden,day", ROWS, |row| cells(row).join(",")))
}

fn for_target(target: &str) -> Options {
    let data = Choices { targets: vec![target.into()], ..Choices::default() };
    Options {
        data,
        hidden: Some(vec![8]),
        bins: Some(4),
        steps: Some(40),
        device: DeviceChoice::Cpu,
        ..Options::default()
    }
}

fn values(prediction: Prediction<'_>) -> Vec<f64> {
    let (Prediction::Class { chances: values, .. } | Prediction::Numbers(values)) = prediction;
    values.into()
}

#[track_caller]
fn assert_near(got: &[f64], want: &[f64]) {
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-5),
        "{got:?}, {want:?}"
    );
}

#[test]
fn a_file_gives_the_command_s_model_and_answers_whole_or_by_rows() {
    let sandbox = houses();
    let data = Data::open(sandbox.path("houses.csv")).unwrap();
    for (target, place) in [("price", 1), ("town", 2)] {
        let file = sandbox.model(&format!("houses.csv --target {target} --hidden 8 --bins 4 --steps 40 --device cpu"));
        assert!(perc::train(&data, &for_target(target), &mut ()).unwrap().model.to_bytes() == file);

        let (model, printed) =
            (Model::from_bytes(&file).unwrap(), sandbox.json("predict model.safetensors houses.csv"));
        let (all, mut predictor) = (model.predict(&data).unwrap(), model.predictor());
        assert!(all.iter().len() == ROWS && model.targets() == [target] && model.columns().unwrap().len() == 4);
        for (row, prediction) in all.iter().enumerate() {
            let want = Vec::from_iter(printed[row].as_object().unwrap().values().filter_map(|value| value.as_f64()));
            let cells = cells(row);
            let mut row = Vec::from_iter(cells.iter().map(|cell| Value::Text(cell)));
            row.remove(place);
            assert_near(&values(prediction), &want);
            assert_near(&values(predictor.predict(&row).unwrap()), &want);
        }
        let score = model.evaluate(&data, &Options::default(), &mut ()).unwrap();
        assert_eq!(score.loss, sandbox.json("eval model.safetensors houses.csv")["loss"]);
    }
}

#[test]
fn images_in_slices_are_those_of_a_file() {
    let (sandbox, [_, test]) = (Sandbox::with_set(), Toy::parts());
    for flags in ["", "--transpose", "--loss square"] {
        let (model, pixels) =
            (Model::from_bytes(&sandbox.model(&format!("set {QUICK} {flags}"))).unwrap(), test.pixels());
        let want = model.predict(&Data::open(sandbox.path("set")).unwrap()).unwrap().into_values();
        for data in [Data::pictures(&pixels, &[3, 3]), Data::rows(&pixels, 9)] {
            assert_near(&model.predict(&data.unwrap()).unwrap().into_values(), &want);
        }
        let mut predictor = model.predictor();
        assert_near(&Vec::from_iter(pixels.chunks(9).flat_map(|row| values(predictor.predict(row).unwrap()))), &want);
        assert!(predictor.predict(&[f32::NAN; 9]).is_err() && predictor.predict(&[0_u8; 8]).is_err());
    }
}

/// It cancels once, when training is half done.
#[derive(Default)]
struct Halfway(std::cell::Cell<bool>, f64);

impl Observer for Halfway {
    fn notify(&mut self, event: Event<'_>) {
        if let Event::Training { share, .. } = event {
            self.0.set(self.1 < 0.5 && share >= 0.5);
            self.1 = share;
        }
    }

    fn cancelled(&self) -> bool {
        self.0.take()
    }
}

#[test]
fn an_observer_follows_and_cancels() {
    let (digits, mut observer) = (Data::open("digits").unwrap(), Halfway::default());
    let options = Options { single: true, hidden: Some(vec![8]), ..Options::default() };
    std::assert_matches!(perc::train(&digits, &options, &mut observer), Err(Error::Cancelled));
    assert!((0.5..0.9).contains(&observer.1));
    let (model, pixels) = (perc::train(&digits, &options, &mut ()).unwrap().model, vec![1_u8; 64 * 1000]);
    observer.0.set(true);
    assert!(matches!(
        model.predict_with(&Data::rows(&pixels, 64).unwrap(), &options, &mut observer),
        Err(Error::Cancelled)
    ));
}

#[test]
fn a_cancelled_run_resumes_here_or_in_the_command() {
    let sandbox = Sandbox::new();
    let digits = Data::open("digits").unwrap();
    let options = Options { single: true, hidden: Some(vec![8]), ..Options::default() };
    let want = perc::train(&digits, &options, &mut ()).unwrap().model;
    let open = || Checkpoints::new(sandbox.path("m"), &digits, Duration::MAX, Earlier::Resume).unwrap();
    let first = open();
    std::assert_matches!(first.train(&digits, &options, &mut Halfway::default()), Err(Error::Cancelled));
    first.save().unwrap();

    let mut past_halfway = Earliest(1.0);
    assert!(open().train(&digits, &options, &mut past_halfway).unwrap().model == want && past_halfway.0 > 0.5);
    assert_has(&sandbox.ok("train digits --single --hidden 8 -o m --resume").stderr, &["note: resuming"]);
    assert!(sandbox.read("m") == want.to_bytes());
}

/// The least share of training that it is told of.
struct Earliest(f64);

impl Observer for Earliest {
    fn notify(&mut self, event: Event<'_>) {
        if let Event::Training { share, .. } = event {
            self.0 = self.0.min(share);
        }
    }
}

#[test]
fn messages_name_the_fields_of_the_options() {
    let sandbox = houses();
    let data = Data::open(sandbox.path("houses.csv")).unwrap();
    let usual = || for_target("price");
    let cases = [
        (Options { rate: Some(-1.0), ..usual() }, "`rate` must be"),
        (Options { offset: Some(1.0), ..usual() }, "`offset` needs `rule: inverse`"),
        (Options { method: Some(Method::Sgd), momentum: Some(0.5), ..usual() }, "needs `method: momentum`"),
        (Options { method: Some(Method::Sgd), rate: Some(1e9), ..usual() }, "Try `rate: 0.0"),
        (for_target("cost"), "no column \"cost\" for `targets`"),
        (Options::default(), "Pass `targets: COLUMN`"),
    ];
    for (options, words) in cases {
        let message = perc::train(&data, &options, &mut ()).unwrap_err().to_string();
        assert!(message.contains(words) && !message.contains("--"), "{message}");
    }
}

#[test]
fn jobs_in_any_order_and_twice_over_give_the_search_of_one_machine() {
    let (sandbox, options) = (houses(), for_target("price"));
    let data = Data::open(sandbox.path("houses.csv")).unwrap();
    let mut search = Search::new(&data, &options, 20, &mut ()).unwrap();
    let rows = search.rows();
    while let Some(job) = search.jobs().pop() {
        let result = Search::work(&rows, &job, &options, &mut ()).unwrap();
        search.take(&result).and_then(|()| search.take(&result)).unwrap();
        assert!(search.take(&result[1..]).is_err() && search.take(&job).is_err());
    }
    let (got, want) =
        (search.finish(&mut ()).unwrap(), perc::tune(&data, &options, Limit::Trials(20), &mut ()).unwrap());
    assert!(got.leaderboard == want.leaderboard && got.trained.model == want.trained.model);
    assert!(Search::new(&data, &options, 2, &mut ()).unwrap().finish(&mut ()).is_err());
}

#[test]
fn slices_that_do_not_fit_are_refused() {
    let rows = || Data::rows(&[1.0, 2.0, 3.0, 4.0], 2).unwrap();
    let faults = [
        (Data::rows(&[1.0; 3], 2), "3 values make no rows of 2"),
        (Data::rows(&[1.0; 3], 0), "no rows of 0"),
        (Data::pictures(&[1_u8; 3], &[usize::MAX, 3]), "no rows"),
        (Data::table(&[Column::Numbers(&[1.0]), Column::Texts(&["a", "b"])]), "differ in length"),
        (rows().with_names(&["x"]), "2 columns cannot have 1 name"),
        (rows().with_targets(&[1.0; 3]), "2 rows cannot have 3 targets"),
        (rows().with_classes(&["a", "b"], &[0, 2]), "not one of the classes"),
        (rows().with_classes(&["a", "a"], &[0, 1]), "a name of its own"),
        (rows().with_weights(&[1.0, f64::NAN]), "not a number"),
    ];
    for (data, words) in faults {
        assert_has(&data.err().unwrap().to_string(), &[words]);
    }
    let layer = Layer { outputs: 1, activation: Activation::Relu, bias: false };
    let network = Network::new(1, &[layer], &[vec![vec![2.0]]]).unwrap();
    let trace = network.forward(&[1.0]).unwrap();
    assert!(
        network.forward(&[]).is_err() && trace.backward(&[]).is_err() && trace.loss(Loss::Logistic, &[1.0]).is_err()
    );
}

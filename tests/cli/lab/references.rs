//! Each experiment beside values from an independent implementation in NumPy and SciPy, on the CPU and on the GPU.
//!
//! A band spans six standard errors of 4,096 runs, or of 256 for `approximate`. Other values are deterministic.

use serde_json::Value;

use super::{assert_close, column, facts, lab};
use crate::sandbox::Sandbox;

const DEVICES: [&str; 2] = ["cpu", "gpu"];
const EXACT: f64 = 1e-4;

/// Whether the device is too slow for the longest experiments at their full size.
fn is_slow(device: &str) -> bool {
    device == "gpu" && Sandbox::new().json("devices")[0]["kind"] == "software"
}

fn on_both(arguments: &str) -> [Value; 2] {
    DEVICES.map(|device| lab(&format!("{arguments} --device {device}")))
}

/// Each wanted value is a centre and a reach, which is multiplied by `widening`.
#[track_caller]
fn assert_near(got: &[f64], want: &[(f64, f64)], widening: f64) {
    let near = |(got, (centre, reach)): (&f64, &(f64, f64))| (got - centre).abs() <= reach * widening;
    assert!(got.len() == want.len() && got.iter().zip(want).all(near), "{got:?}, want {want:?} times {widening}");
}

fn between(low: f64, high: f64) -> (f64, f64) {
    ((low + high) / 2.0, (high - low) / 2.0)
}

#[test]
fn subgradient() {
    #[rustfmt::skip]
    let means = [
        (0.178, 0.010), (0.0274, 0.0027), (0.00276, 0.00028),
        (0.03748, 0.00052), (0.01280, 0.00018), (0.00520, 0.00010),
        (0.05140, 0.00056), (0.01983, 0.00020), (0.00587, 0.00006),
        (0.07717, 0.00074), (0.04451, 0.00046), (0.03574, 0.00033),
        (0.1259, 0.0004), (0.05051, 0.00023), (0.00876, 0.00010),
    ];
    #[rustfmt::skip]
    let bounds = [
        6.2624, 5.1131, 4.2105, 0.76949, 0.55545, 0.41421, 0.58671, 0.33832, 0.17589,
        0.37648, 0.26707, 0.23789, 0.86125, 0.24607, 0.082023,
    ];
    for device in DEVICES {
        let (runs, widening) = if is_slow(device) { (256, 4.0) } else { (4096, 1.0) };
        let found =
            lab(&format!("subgradient --runs {runs} --rule 1/k,1/(10+k),0.1/sqrt(k),0.01,optimal --device {device}"));
        assert_close(&facts(&found, ["optimum", "r_squared", "g_squared"]), &[1.1031901, 0.729384, 46.12008], 1e-6);
        assert_close(&facts(&found, ["optimal_rate", "duality_gap"]), &[0.00177848, 0.0], 1e-8);
        let [gaps, deviations, least, bound] =
            ["mean_gap", "sd_gap", "least_mean", "bound"].map(|name| column(&found["checkpoints"], name));
        assert_near(&gaps, &means, widening);
        assert_close(&bound, &bounds, EXACT);
        assert!((0..15).all(|row| gaps[row] <= least[row] && least[row] <= bound[row]), "{}", found["checkpoints"]);
        assert_near(&deviations[..3], &[(0.109, 0.008), (0.0287, 0.0040), (0.0030, 0.0007)], widening);
        assert_near(&deviations[12..], &[(0.00302, 0.00020), (0.00248, 0.00016), (0.00100, 0.00007)], widening);
        let probabilities = column(&found["markov"], "chance");
        assert_near(
            &[0, 1, 2, 14].map(|row| probabilities[row]),
            &[(0.696, 0.043), (0.033, 0.017), (0.0, 0.002), (0.0, 0.002)],
            widening,
        );
        assert_close(&column(&found["markov"], "by_bound")[14..], &[0.82023], EXACT);
    }
}

#[test]
fn subgradient_without_noise() {
    for found in on_both("subgradient --noise 0 --runs 1 --at 1,10,50,250,1000,5000") {
        for name in ["noise_free_gap", "mean_gap", "least_mean"] {
            let gaps = column(&found["checkpoints"], name);
            assert_close(&gaps[..3], &[1.09861; 3], EXACT);
            assert_near(&gaps[3..], &[between(0.174, 0.196), between(0.0066, 0.0161), between(0.0004, 0.0014)], 1.0);
        }
    }
}

#[test]
fn lms() {
    for found in on_both("lms --cap yes,no") {
        assert_close(&facts(&found, ["start_mse", "least_mae"]), &[9.67953, 0.398942], 1e-6);
        let medians = column(&found["checkpoints"], "median_excess");
        assert_near(
            &medians[..3],
            &[between(0.0162, 0.0183), between(0.00353, 0.00400), between(0.00067, 0.00076)],
            1.0,
        );
        assert_near(&medians[3..], &[between(35.0, 80.0), between(3.6, 8.6), between(0.31, 0.75)], 1.0);
        assert_near(&column(&found["ends"], "chance"), &[(0.682, 0.044), (0.40, 0.05)], 1.0);
        assert_near(&column(&found["ends"], "median_peak"), &[between(7.1, 7.9), between(23_000.0, 51_000.0)], 1.0);
    }
}

#[test]
fn sign() {
    for found in on_both("sign") {
        let want = [between(0.156, 0.205), between(0.0278, 0.0362), between(0.0040, 0.0053)];
        assert_near(&column(&found["checkpoints"], "median_excess"), &want, 1.0);
        assert_near(&column(&found["ends"], "chance"), &[(0.674, 0.044)], 1.0);
    }
}

#[test]
fn robbins_monro() {
    for found in on_both("robbins-monro") {
        let [root, limit] = [&found["root"], &found["limits"][0]["limit"]].map(|value| value.as_f64().unwrap());
        assert_close(&[root, limit], &[0.674490, 1.8612], EXACT);
        let of = |name| column(&found["checkpoints"], name);
        assert_near(&of("k_mse")[..3], &[(1.95, 0.27), (1.92, 0.26), (1.90, 0.25)], 1.0);
        assert_near(&of("mae")[..3], &[(0.070, 0.005), (0.0349, 0.0025), (0.0155, 0.0011)], 1.0);
        assert_near(&of("chance")[..3], &[(0.563, 0.047), (0.251, 0.041), (0.011, 0.010)], 1.0);
        assert_near(&of("from_k_on")[..3], &[(0.953, 0.020), (0.469, 0.047), (0.011, 0.010)], 1.0);
        assert_near(&of("mse")[3..], &[(0.030, 0.004), (0.031, 0.004), (0.030, 0.004)], 1.0);
    }
}

#[test]
fn kiefer_wolfowitz() {
    for found in on_both("kiefer-wolfowitz") {
        assert_near(
            &column(&found["checkpoints"], "bias"),
            &[(-0.0320, 0.0029), (-0.0201, 0.0018), (-0.0116, 0.0011)],
            1.0,
        );
        assert_near(
            &column(&found["checkpoints"], "mse"),
            &[(0.00197, 0.00022), (0.00079, 0.00009), (0.000267, 0.000031)],
            1.0,
        );
    }
}

#[test]
fn perceptron() {
    for found in on_both("perceptron") {
        let (mistakes, logistic) = (&found["mistakes"], &found["logistic"]);
        assert_eq!(facts(&found, ["points", "positive"]), [72.0, 48.0]);
        assert_near(&column(mistakes, "mean_mistakes"), &[(13.0, 0.0), (12.67, 0.31)], 1.0);
        assert_eq!(column(&mistakes[0]["weights"], ""), [1.5, -2.75, 1.0]);
        assert_eq!([column(mistakes, "bound"), column(mistakes, "share_separating")], [[168.0; 2], [1.0; 2]]);
        assert!(column(mistakes, "most_mistakes")[1] <= 168.0);
        assert_close(&column(logistic, "loss"), &[std::f64::consts::LN_2, 0.654917, 0.539840, 0.505188], EXACT);
        assert_close(&column(&logistic[3]["weights"], ""), &[1.210275, -1.888736, 0.680594], EXACT);
        assert_eq!(logistic[3]["correct"], 69);
    }
}

#[test]
fn approximate() {
    let medians = [(0.544, 0.551), (0.12, 0.27), (0.034, 0.078), (0.0139, 0.025), (0.008, 0.0135)];
    for device in DEVICES {
        let (runs, widening) = if is_slow(device) { (16, 4.0) } else { (256, 1.0) };
        let found = lab(&format!("approximate --runs {runs} --device {device}"));
        assert_close(
            &column(&found["built"], "largest_error"),
            &[0.24912, 0.08950, 0.04643, 0.02373, 0.01193, 0.00597],
            EXACT,
        );
        assert_close(&facts(&found, ["best_line", "best_parabola"]), &[0.44355; 2], EXACT);
        assert_near(&column(&found["trained"], "median_rms"), &medians.map(|(low, high)| between(low, high)), widening);
    }
}

#[test]
fn depth() {
    for device in DEVICES {
        let depth = if is_slow(device) { 12 } else { 26 };
        let found = lab(&format!("depth --depth {depth} --device {device}"));
        let depths = column(&found["oscillations"], "k");
        assert_eq!(depths.last(), Some(&depth.into()));
        assert_eq!(
            column(&found["oscillations"], "count"),
            depths.iter().map(|k| k.min(24.0).exp2()).collect::<Vec<_>>()
        );
        assert_close(&column(&found["shallow"], "rms"), &[0.0, 0.28022, 0.28875, 0.28878, 0.28987, 0.0], EXACT);
        assert_eq!(
            ["edges", "nodes"].map(|name| column(&found["vc"], name)),
            [[262_144.0, 61_440.0], [1280.0, 1024.0]]
        );
        assert_close(&column(&found["vc"], "figure"), &[4_743_483.0, 995_098.0], 1e-6);
    }
}

#[test]
fn saddle() {
    for found in on_both("saddle") {
        let (escapes, slopes) = (&found["escapes"], &found["slopes"][0]);
        assert_near(&column(escapes, "mean_escape"), &[73.0, 79.7, 87.4, 94.6].map(|mean| (mean, 1.1)), 1.0);
        assert_eq!(column(escapes, "share_escaped"), [1.0; 4]);
        assert_near(&column(escapes, "median_final_f"), &[between(1e-6, 3e-6); 4], 1.0);
        let got = facts(slopes, ["slope", "predicted", "noise_free_x_1", "noise_free_f"]);
        assert_near(&got, &[(5.23, 0.35), (5.246, 0.001), (0.0, 0.0), (0.25, EXACT)], 1.0);
    }
}

#[test]
fn overparameterize() {
    for found in on_both("overparameterize") {
        assert_close(&facts(&found, ["rank", "least_norm"]), &[10.0, 0.714131], 1e-6);
        assert_close(&column(&found["least_begins"], ""), &[0.048276, 0.027631, 0.029586], 1e-6);
        assert_near(&column(&found["ends"], "distance_squared"), &[(0.0, 1e-8), (36.11721, 0.0036), (40.0, 0.9)], 1.0);
        assert_close(&column(&found["ends"], "predicted"), &[0.0, 36.11725, 40.0], 1e-6);
        for name in ["worst_residual", "worst_off_limit"] {
            assert_close(&column(&found["ends"], name), &[0.0; 3], EXACT);
        }
    }
}

/// In one dimension without noise a step multiplies the mean excess by `1 - 4s + 12s^2`, and s is 0.1 and then 0.05.
#[test]
fn a_falling_rate_ends_with_the_last_reported_step() {
    let found = lab("lms --dimension 1 --noise 0 --cap no --rule 0.1*linear --steps 2");
    assert_close(&column(&found["checkpoints"], "predicted"), &[0.72, 0.72 * 0.83], 1e-12);
}

/// Settings for which there is no reference, so each side checks the other.
#[test]
fn predictions_hold_for_other_settings() {
    let cases = [
        (
            "lms --cap no --rule 0.02,1/(30+k) --dimension 7 --noise 2 --steps 400",
            "checkpoints",
            "mean_excess",
            "predicted",
            0.06,
        ),
        ("sign --rule 0.01 --dimension 3 --steps 2000 --at 2000", "checkpoints", "mean_excess", "predicted", 0.08),
        (
            "robbins-monro --quantile 0.2 --noise 4 --rule 20/(20+k),0.5/sqrt(k) --at 1000,5000",
            "checkpoints",
            "mse",
            "predicted_mse",
            0.1,
        ),
        ("kiefer-wolfowitz --noise 1 --rule 2/(5+k)", "checkpoints", "bias", "predicted_bias", 0.1),
        ("kiefer-wolfowitz --noise 1 --rule 2/(5+k)", "checkpoints", "mse", "predicted_mse", 0.1),
        ("saddle --dimension 1,99 --noise 1e-7 --rule 0.2,0.3*cosine", "escapes", "mean_escape", "predicted", 0.02),
        ("overparameterize --dimension 77 --rows 13 --runs 999", "ends", "distance_squared", "predicted", 0.02),
    ];
    for (arguments, table, measured, predicted, tolerance) in cases {
        let found = lab(&format!("{arguments} --seed 5"));
        let want: Vec<_> = column(&found[table], predicted).iter().map(|&want| (want, want.abs() + 1e-6)).collect();
        assert_near(&column(&found[table], measured), &want, tolerance);
    }
}

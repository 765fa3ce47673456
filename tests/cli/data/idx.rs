//! IDX files as people have them, whole and broken.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::sandbox::*;

fn clean_model() -> Vec<u8> {
    Sandbox::with_set().model(&format!("set {QUICK}"))
}

#[test]
fn every_spelling_of_the_names_gives_the_same_model() {
    let (want, [training, test]) = (clean_model(), Toy::parts());
    let spellings = [
        ("{part}-{kind}-idx{axes}-ubyte.gz", "t10k", true),
        ("{part}-{kind}.idx{axes}-ubyte", "t10k", false),
        ("{part}-{kind}-idx{axes}-ubyte.gz", "t10k", false),
        ("{part}-{kind}-idx{axes}-ubyte", "t10k", true),
        ("emnist-letters-{part}-{kind}-idx{axes}-ubyte.gz", "test", true),
        ("My {part}_{kind}.IDX", "Test", false),
        ("{part}_{kind}", "test", false),
        ("MNIST/raw/{part}-{kind}-idx{axes}-ubyte", "t10k", false),
        ("{part}-{kind}-idx{axes}-ubyte/{part}-{kind}-idx{axes}-ubyte", "t10k", false),
        ("{part}/{kind}.idx", "test", false),
        ("{part}/raw/{kind}.idx", "test", false),
        ("{kind}/{part}.idx{axes}ubyte", "test", false),
        ("{part}-{kind}-idx{axes}-uint{axes}2", "test", false),
    ];
    for (pattern, test_name, packed) in spellings {
        let sandbox = Sandbox::new();
        for (part, toy) in [("train", &training), (test_name, &test)] {
            for (kind, axes, contents) in [("images", "3", toy.images_file()), ("labels", "1", toy.labels_file())] {
                let name = pattern.replace("{part}", part).replace("{kind}", kind).replace("{axes}", axes);
                sandbox.write(&format!("set/{name}"), &if packed { gzip(&contents) } else { contents });
            }
        }
        for clutter in ["set/README.md", "set/train-labels.csv", "set/._train-images-idx3-ubyte"] {
            sandbox.write(clutter, b"clutter");
        }
        assert_eq!(sandbox.json(&format!("train set {QUICK}"))["test"]["rows"], 12, "{pattern}");
        assert!(sandbox.read("set.safetensors") == want, "{pattern}");
    }
}

#[test]
fn either_file_of_a_pair_is_a_lone_training_part() {
    let (want, sandbox) = (clean_model(), Sandbox::with_set());
    sandbox.write(&format!("{IMAGES}.gz"), &gzip(&sandbox.read(IMAGES)));
    for data in ["set", IMAGES, LABELS] {
        assert!(sandbox.model(&format!("{data} {QUICK}")) == want, "{data}");
    }
    sandbox.write_part("lone/t10k-images.idx", "lone/t10k-labels.idx", &Toy::new(&[1, 2], 30));
    let lone = sandbox.json(&format!("train lone {QUICK}"));
    assert_eq!((lone["rows"].as_u64(), lone["test"].is_null()), (Some(30), true));
    assert_eq!(sandbox.json(&format!("train {IMAGES} --test {TEST_IMAGES} {QUICK}"))["test"]["rows"], 12);
}

#[test]
fn every_element_type_gives_the_same_model() {
    let (sandbox, toy) = (Sandbox::new(), Toy::new(&[3, 7, 100], 90));
    type Encode = fn(u8) -> Vec<u8>;
    let types: [(u8, Encode); 6] = [
        (0x08, |value| vec![value]),
        (0x09, |value| (value as i8).to_be_bytes().into()),
        (0x0b, |value| i16::from(value).to_be_bytes().into()),
        (0x0c, |value| i32::from(value).to_be_bytes().into()),
        (0x0d, |value| f32::from(value).to_be_bytes().into()),
        (0x0e, |value| f64::from(value).to_be_bytes().into()),
    ];
    let models = types.map(|(code, encode)| {
        let elements = |values: &[u8]| values.iter().flat_map(|&value| encode(value)).collect::<Vec<u8>>();
        sandbox.write(IMAGES, &idx(code, &[90, 3, 3], &elements(&toy.pixels())));
        sandbox.write(LABELS, &idx(code, &[90, 1], &elements(&toy.labels)));
        sandbox.model(&format!("set {QUICK}"))
    });
    assert!(models.iter().all(|model| *model == models[0]));
}

#[test]
fn fractional_pixels_and_negative_labels_work_on_both_devices() {
    let (sandbox, toy) = (Sandbox::new(), Toy::new(&[0, 2], 60));
    let pixels: Vec<u8> = toy.pixels().iter().flat_map(|&pixel| (1e9 + f64::from(pixel) / 8.0).to_be_bytes()).collect();
    sandbox.write(IMAGES, &idx(0x0e, &[60, 9], &pixels));
    sandbox.write(LABELS, &idx(0x09, &[60], &toy.labels.iter().map(|label| label.wrapping_sub(1)).collect::<Vec<_>>()));
    for device in ["cpu", "gpu"] {
        assert_eq!(accuracy(&sandbox.json(&format!("train set {QUICK} --device {device}"))["validation"]), 1.0);
        let csv = sandbox.ok("predict set.safetensors set").stdout;
        assert!(csv.starts_with("prediction,p_-1,p_1\n-1,"), "{csv}");
    }
}

#[test]
fn a_broken_file_gives_one_error_that_names_it_and_the_cause() {
    let [toy, _] = Toy::parts();
    let (images, packed) = (toy.images_file(), gzip(&toy.images_file()));
    let mut corrupt = packed.clone();
    corrupt[packed.len() - 6] ^= 1;
    let not_a_number: Vec<u8> =
        (0..810).flat_map(|cell| if cell == 20 { f32::NAN } else { 0.5 }.to_be_bytes()).collect();
    let faults: [(&str, Vec<u8>, &str); 21] = [
        (IMAGES, images[..500].into(), "claims 90 rows, but it holds 53"),
        (IMAGES, images[..10].into(), "cut short"),
        (IMAGES, packed[..packed.len() / 2].into(), "cut short"),
        (IMAGES, corrupt, "damaged"),
        (IMAGES, idx(8, &[4_000_000_000, 28, 28], &[0; 900]), "claims 4000000000 rows, but it holds 1"),
        (IMAGES, idx(0x0e, &[u32::MAX as usize; 4], &[0; 9]), "claims rows of"),
        (IMAGES, [&images[..], &[0; 9]].concat(), "goes on after"),
        (IMAGES, idx(8, &[0, 3, 3], &[]), "holds nothing"),
        (IMAGES, Vec::new(), "is empty"),
        (IMAGES, b"\n<!DOCTYPE html><html>Not found</html>".into(), "web page"),
        (IMAGES, gzip(b"<html>Not found</html>"), "web page"),
        (IMAGES, b"version https://git-lfs.github.com/spec/v1\n".into(), "git lfs pull"),
        (IMAGES, b"a,b\n1,2\n".into(), "is text"),
        (IMAGES, vec![3, 8, 0, 0, 90, 0, 0, 0], "little-endian"),
        (IMAGES, toy.labels_file(), "swapped"),
        (IMAGES, idx(0x0d, &[90, 3, 3], &not_a_number), "row 3 holds NaN"),
        (IMAGES, idx(8, &[90, 3, 3], &[0; 810]), "every pixel"),
        (LABELS, idx(8, &[89], &toy.labels[..89]), "89 labels, but"),
        (LABELS, idx(8, &[90], &[5; 90]), "only one class"),
        (LABELS, idx(8, &[90], &(0..90).collect::<Vec<u8>>()), "90 different labels"),
        (TEST_IMAGES, idx(8, &[12, 2, 2], &[1; 48]), "2 x 2, but the model's are 3 x 3"),
    ];
    for (name, contents, cause) in faults {
        let sandbox = Sandbox::with_set();
        sandbox.write(name, &contents);
        sandbox.fails(1, "train set", &[name, cause]);
        assert!(!sandbox.path("set.safetensors").exists());
    }
}

#[test]
fn a_test_part_with_no_known_label_is_an_error_only_if_it_was_asked_for() {
    let sandbox = Sandbox::with_set();
    sandbox.write(TEST_LABELS, &idx(8, &[12], &[1; 12]));
    assert_has(&sandbox.ok("train set --steps 1").stderr, &["is not scored"]);
    sandbox.fails(1, "train set --test set", &[TEST_LABELS, "none of its labels"]);
}

#[test]
fn missing_or_ambiguous_data_is_explained() {
    for (missing, named, cause) in [(LABELS, IMAGES, "no file of labels"), (IMAGES, LABELS, "no file of images")] {
        let sandbox = Sandbox::with_set();
        std::fs::remove_file(sandbox.path(missing)).unwrap();
        sandbox.fails(1, "train set", &[named, cause]);
    }
    let sandbox = Sandbox::with_set();
    sandbox.write("empty/notes.txt", b"");
    sandbox.fails(1, "train empty", &["empty", "no images, tables or arrays"]);
    sandbox.fails(1, "train minst", &["minst", "no such file", "fashion-mnist"]);
    sandbox.write_part("set/other-train-images.idx", "set/other-train-labels.idx", &Toy::new(&[1, 2], 4));
    sandbox.fails(1, "train set", &["several data sets", "other-train-images.idx"]);
}

#[test]
fn files_of_different_sets_are_never_paired() {
    let layouts: [(&[&str], &str); 4] = [
        (&["a/train-images.idx", "b/train-labels.idx"], "no file of labels"),
        (&["a/train-images.idx", "a/train-labels.idx", "b/t10k-images.idx", "b/t10k-labels.idx"], "several data sets"),
        (&["train-images.idx", "train-labels.idx", "trainX.idx"], "several data sets"),
        (&["train-images.idx", "train-labels.idx", "train_y.idx"], "goes with both"),
    ];
    for (files, cause) in layouts {
        let (sandbox, [toy, _]) = (Sandbox::new(), Toy::parts());
        for file in files {
            sandbox.write(
                &format!("set/{file}"),
                &if file.contains("labels") { toy.labels_file() } else { toy.images_file() },
            );
        }
        sandbox.fails(1, "train set", &[cause]);
    }
}

#[test]
fn a_test_folder_beside_the_training_files_is_the_test_part() {
    let (sandbox, [training, test]) = (Sandbox::new(), Toy::parts());
    sandbox.write_part(IMAGES, LABELS, &training);
    sandbox.write_part("set/test/images.idx", "set/test/labels.idx", &test);
    sandbox.write_part("set/old/train-images.idx", "set/old/train-labels.idx", &test);
    sandbox.model(&format!("set {QUICK}"));
    assert!(sandbox.ok("eval model.safetensors set").stdout.contains("on 12 rows of set/test/images.idx\n"));
}

#[test]
fn a_stray_value_is_pointed_out_and_never_poisons_other_rows() {
    let (sandbox, toy) = (Sandbox::new(), Toy::new(&[3, 7], 21));
    let mut pixels: Vec<f64> = toy.pixels().into_iter().map(f64::from).collect();
    pixels[0] = 1e45;
    sandbox
        .write(IMAGES, &idx(0x0e, &[21, 9], &pixels.iter().flat_map(|pixel| pixel.to_be_bytes()).collect::<Vec<_>>()));
    sandbox.write(LABELS, &toy.labels_file());
    assert!(sandbox.ok("train set --steps 1 --validation none").stderr.contains("stray values"));
    // The row is now held out, and short batches are padded.
    for device in ["cpu", "gpu"] {
        sandbox.fails(
            1,
            &format!("train set {QUICK} --validation 0.8 --seed 1 --batch 3 --device {device}"),
            &["row 1 makes"],
        );
    }
}

#[test]
fn only_the_files_that_the_cache_lacks_are_fetched() {
    let sandbox = Sandbox::with_set();
    std::fs::create_dir(sandbox.path("cache")).unwrap();
    std::fs::remove_file(sandbox.path(TEST_LABELS)).unwrap();
    std::fs::rename(sandbox.path("set"), sandbox.path("cache/mnist")).unwrap();
    sandbox.fails(1, "train mnist", &["cannot download t10k-labels"]);
}

#[test]
fn a_built_in_name_means_the_cache_unless_a_path_has_it() {
    let sandbox = Sandbox::with_set();
    std::fs::create_dir(sandbox.path("cache")).unwrap();
    std::fs::rename(sandbox.path("set"), sandbox.path("cache/fashion-mnist")).unwrap();
    assert_eq!(sandbox.json(&format!("train Fashion_MNIST {QUICK}"))["model"], "fashion-mnist.safetensors");
    sandbox.write_part("digits/images.idx", "digits/labels.idx", &Toy::new(&[1, 2], 30));
    assert_eq!(sandbox.json(&format!("train digits {QUICK}"))["rows"], 30);
}

#[test]
fn a_mirror_with_the_wrong_file_leaves_the_cache_empty() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = Sandbox::new().setting("PERC_MIRROR", &format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        stream.write_all(&[b"HTTP/1.0 200 OK\r\n\r\n", &gzip(b"other")[..]].concat()).unwrap();
    });
    sandbox.fails(1, "train mnist", &["/mnist/train-images-idx3-ubyte.gz", "checksum", "PERC_MIRROR"]);
    assert_eq!(sandbox.path("cache/mnist").read_dir().unwrap().count(), 0);
}

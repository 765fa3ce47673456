//! Folders and columns of images, and the matching of a user's own.

use image::{GrayImage, ImageEncoder, ImageFormat, Luma, LumaA, Rgb, RgbImage, imageops};
use serde_json::json;

use crate::sandbox::*;

const SHAPES: [&str; 4] = ["ell", "plus", "tee", "ring"];
const TRAIN: &str = "--hidden 32 --steps 300";

/// How a shape is drawn. Lengths are in pixels.
#[derive(Clone, Copy)]
struct Pen {
    size: [u32; 2],
    centre: [f64; 2],
    radius: f64,
    stroke: f64,
    ground: f64,
    ink: f64,
}

const USUAL: Pen = Pen { size: [20, 20], centre: [10.0; 2], radius: 6.0, stroke: 2.4, ground: 0.0, ink: 255.0 };

impl Pen {
    fn draw(self, shape: &str) -> GrayImage {
        GrayImage::from_fn(self.size[0], self.size[1], |x, y| {
            let [x, y] = [(x, 0), (y, 1)].map(|(place, axis)| f64::from(place) + 0.5 - self.centre[axis]);
            let beyond = |along: f64| (along.abs() - self.radius).max(0.0);
            let (across, down) = (|at: f64| (y - at).hypot(beyond(x)), |at: f64| (x - at).hypot(beyond(y)));
            let distance = match shape {
                "ell" => down(-self.radius).min(across(self.radius)),
                "plus" => down(0.0).min(across(0.0)),
                "tee" => down(0.0).min(across(-self.radius)),
                _ => (x.hypot(y) - self.radius).abs(),
            };
            Luma(
                [(self.ground + (self.ink - self.ground) * (self.stroke / 2.0 + 0.5 - distance).clamp(0.0, 1.0)) as u8],
            )
        })
    }
}

fn example(row: usize) -> GrayImage {
    let centre = [0, 1].map(|axis| 9.5 + noise(row, axis));
    Pen { centre, radius: 5.5 + noise(row, 2), stroke: 2.0 + noise(row, 3), ..USUAL }.draw(SHAPES[row % 4])
}

fn png(image: impl Into<image::DynamicImage>) -> Vec<u8> {
    encoded(image, ImageFormat::Png)
}

fn with_shapes() -> Sandbox {
    let sandbox = Sandbox::new();
    (0..80).for_each(|row| sandbox.write(&format!("shapes/{}/{row}.png", SHAPES[row % 4]), &png(example(row))));
    sandbox
}

/// The prediction for each shape as `file` saves it, and the notes.
fn read(sandbox: &Sandbox, flags: &str, file: impl Fn(&str) -> Vec<u8>) -> (Vec<String>, String) {
    SHAPES.iter().for_each(|shape| sandbox.write(&format!("{shape}.png"), &file(shape)));
    let output =
        sandbox.ok(&format!("predict shapes.safetensors ell.png plus.png tee.png ring.png --as shape {flags}"));
    (output.stdout.lines().skip(1).map(String::from).collect(), output.stderr)
}

#[test]
fn a_folder_has_classes_and_parts_in_any_format_and_size() {
    let sandbox = Sandbox::new();
    for row in 0..100 {
        let (part, (extension, format)) = (
            ["train", "train", "train", "Test", "valid"][row / 20],
            [("png", ImageFormat::Png), ("JPG", ImageFormat::Jpeg), ("bmp", ImageFormat::Bmp)][row % 3],
        );
        let image =
            if row % 5 == 0 { imageops::resize(&example(row), 45, 40, imageops::Triangle) } else { example(row) };
        sandbox.write(&format!("shapes/shapes/{part}/{}/{row}.{extension}", SHAPES[row % 4]), &encoded(image, format));
    }
    for clutter in ["train/ell/Thumbs.db", "train/ell/._1.png", "train/.cache/a.png", "train/tee/a.webp", "README.md"] {
        sandbox.write(&format!("shapes/shapes/{clutter}"), b"clutter");
    }
    let result = sandbox.json(&format!("train shapes {TRAIN}"));
    assert_eq!([&result["rows"], &result["validation"]["rows"], &result["test"]["rows"]], [60, 20, 20]);
    assert_eq!(
        [&result["classes"], &result["data"]["picture"]],
        [&json!(["ell", "plus", "ring", "tee"]), &json!([20, 20])]
    );
    assert_eq!((accuracy(&result["test"]), &sandbox.json("eval shapes.safetensors shapes")), (1.0, &result["test"]));
    assert_has(&sandbox.ok("inspect shapes").stderr, &["1 image not in PNG, JPEG or BMP", "a.webp"]);
    let csv = sandbox.ok("predict shapes.safetensors shapes/shapes/Test/tee --keep file --as shape").stdout;
    assert!(csv.starts_with("file,shape\nshapes/shapes/Test/tee/62.bmp,tee\n"), "{csv}");
}

#[test]
fn folders_are_told_apart_as_parts_or_classes() {
    let layouts: [(&[&str], serde_json::Value, &str); 6] = [
        (&["trainset/a", "trainset/b", "test1/a", "dev/b"], json!([["a", "b"], { "validation": 1, "test": 1 }]), ""),
        (&["car/day", "car/night", "train/day", "train/night"], json!([["car", "train"], {}]), ""),
        (&["train/a", "train/b", "test/a", "extra/a"], json!([["a", "b"], { "test": 1 }]), "outside the folders"),
        (&[".", "data/train/a", "data/train/b"], json!([["a", "b"], {}]), "outside the folders"),
        (&["train/a", "train/b", "test"], json!([["a", "b"], { "test": 1 }]), ""),
        (&["train", "test"], json!([[], { "test": 1 }]), ""),
    ];
    for (folders, want, note) in layouts {
        let sandbox = Sandbox::new();
        folders.iter().for_each(|folder| sandbox.write(&format!("p/{folder}/1.png"), &png(example(0))));
        let (found, notes) = (sandbox.json("inspect p"), sandbox.ok("inspect p").stderr);
        let classes: Vec<_> = found["classes"].as_array().into_iter().flatten().map(|class| &class["name"]).collect();
        assert_eq!((json!([classes, found["other_parts"]]), notes.is_empty()), (want, note.is_empty()), "{folders:?}");
        assert_has(&notes, &[note]);
    }
}

#[test]
fn colour_is_kept_where_any_image_has_it_and_folder_names_are_literal() {
    let sandbox = Sandbox::new();
    for row in 0..60 {
        let (class, colour) = [("NA", [200, 0, 0]), ("train", [0, 102, 0]), ("0.5", [60, 60, 60])][row % 3];
        sandbox.write(
            &format!("p/{class}/{row}.png"),
            &png(RgbImage::from_pixel(160, 90, Rgb(colour.map(|level: u8| level + row as u8 / 4)))),
        );
    }
    let result = sandbox.json(&format!("train p {QUICK} --size 8 --members 1"));
    assert_eq!((&result["classes"], accuracy(&result["validation"])), (&json!(["0.5", "NA", "train"]), 1.0));
    for (flags, shape) in [("", json!([48, 85, 3])), ("--size 6x4 --colour grey", json!([4, 6]))] {
        assert_eq!(sandbox.json(&format!("inspect p {flags}"))["picture"], shape);
    }
    let sandbox = with_shapes();
    sandbox.write("shapes/ell/1.png", &png(RgbImage::from_pixel(20, 20, Rgb([200, 0, 0]))));
    assert_eq!(sandbox.json("inspect shapes")["picture"], json!([20, 20, 3]));
}

#[test]
fn a_column_of_encoded_images_is_read_as_hugging_face_stores_it() {
    let columns = [
        Values::Bytes((0..80).map(|row| Some(png(example(row)))).collect()),
        Values::Bytes(vec![None; 80]),
        Values::Int64((0..80).map(|row| Some(row % 4)).collect()),
    ];
    let fields = "required group image { optional binary bytes; optional binary path (STRING); } optional int64 label;";
    let sandbox = Sandbox::with("shapes.parquet", parquet(fields, 80, &columns, parquet::basic::Compression::SNAPPY));
    let pixels: Vec<u8> = (0..80).flat_map(|row| example(row).into_raw()).collect();
    sandbox.write(
        "shapes.npz",
        &npz(&[("x", npy("|u1", &[80, 20, 20], &pixels)), ("y", npy("|u1", &[80], &[0, 1, 2, 3].repeat(20)))]),
    );
    let [column, array] = ["parquet", "npz"].map(|extension| {
        sandbox.ok(&format!("train shapes.{extension} {TRAIN}"));
        sandbox.ok(&format!("predict shapes.safetensors shapes.{extension}")).stdout
    });
    assert!(column == array && column.lines().nth(3).unwrap().starts_with("2,"));
}

#[test]
fn a_users_own_image_is_matched_to_the_training_set() {
    let sandbox = with_shapes();
    sandbox.ok(&format!("train shapes {TRAIN}"));
    assert_eq!(read(&sandbox, "", |shape| png(USUAL.draw(shape))), (SHAPES.map(String::from).into(), String::new()));

    let paper = Pen { size: [300, 200], centre: [220.0, 60.0], radius: 35.0, stroke: 3.0, ground: 170.0, ink: 70.0 };
    let shaded = |shape: &str| {
        let sheet = paper.draw(shape);
        RgbImage::from_fn(300, 200, |x, y| {
            Rgb([9, 5, 0]
                .map(|tint| sheet[(x, y)][0] + tint + (x / 6) as u8 + (8.0 * noise(x as usize, y as usize)) as u8))
        })
    };
    let (answers, notes) = read(&sandbox, "", |shape| encoded(shaded(shape), ImageFormat::Jpeg));
    assert_eq!(answers, SHAPES);
    assert_has(
        &notes,
        &[
            "4 resized",
            "4 made grey",
            "4 inverted",
            "4 given the same background",
            "4 centred and scaled",
            "4 given thicker",
        ],
    );
    assert_ne!(read(&sandbox, "--no-matching", |shape| png(paper.draw(shape))).0, SHAPES);

    let on_desk = |shape: &str| {
        let mut desk = GrayImage::from_pixel(200, 150, Luma([120]));
        imageops::overlay(
            &mut desk,
            &Pen { size: [80; 2], centre: [40.0; 2], radius: 24.0, stroke: 8.0, ground: 255.0, ink: 0.0 }.draw(shape),
            100,
            20,
        );
        png(desk)
    };
    assert_eq!(read(&sandbox, "", on_desk).0, SHAPES);

    for (depth, [frame, ground]) in [(1, [0, 255]), (9, [0, 255]), (30, [255, 0])] {
        let framed = |shape: &str| {
            let mut sheet = GrayImage::from_pixel(80 + 2 * depth, 80 + 2 * depth, Luma([frame]));
            let pen = Pen {
                size: [80; 2],
                centre: [36.0; 2],
                radius: 22.0,
                stroke: 7.0,
                ground: ground.into(),
                ink: frame.into(),
            };
            imageops::overlay(&mut sheet, &pen.draw(shape), depth.into(), depth.into());
            png(sheet)
        };
        assert_eq!(read(&sandbox, "", framed).0, SHAPES, "{depth}");
    }
    let wide = |shape: &str| {
        png(image::ImageBuffer::<Luma<u16>, _>::from_vec(
            20,
            20,
            USUAL.draw(shape).iter().map(|&level| level.into()).collect(),
        )
        .unwrap())
    };
    assert_eq!(read(&sandbox, "", wide).0, SHAPES);
    let unit: Vec<u8> = example(2).iter().flat_map(|&level| (f32::from(level) / 255.0).to_le_bytes()).collect();
    let [floats, bytes] = [npy("<f4", &[1, 20, 20], &unit), png(example(2))]
        .map(|file| sandbox.pipe(&file, "predict shapes.safetensors -").stdout);
    assert!(floats == bytes && bytes.contains("\ntee,"), "{floats}");

    for level in [0, 255] {
        let on_nothing = |shape: &str| {
            let alpha = Pen { size: [60, 60], centre: [20.0; 2], radius: 12.0, stroke: 5.0, ..USUAL }.draw(shape);
            png(image::ImageBuffer::from_fn(60, 60, |x, y| LumaA([level, alpha[(x, y)][0]])))
        };
        assert_eq!(read(&sandbox, "", on_nothing).0, SHAPES, "{level}");
    }
    assert_has(&read(&sandbox, "", |_| png(GrayImage::new(20, 20))).1, &["4 not matched"]);

    let inverted: Vec<u8> =
        SHAPES.iter().flat_map(|shape| Pen { ground: 255.0, ink: 0.0, ..USUAL }.draw(shape).into_raw()).collect();
    let answers = sandbox.pipe(&idx(8, &[4, 20, 20], &inverted), "predict shapes.safetensors - --as shape").stdout;
    assert_eq!(answers, "shape\nell\nplus\ntee\nring\n");
}

#[test]
fn a_place_that_tells_classes_apart_is_kept() {
    let (sandbox, dot) = (Sandbox::new(), |x: f64, scale: f64| Pen {
        size: [20 * scale as u32; 2],
        centre: [x * scale, 10.0 * scale],
        radius: 2.0 * scale,
        stroke: 2.0 * scale,
        ..USUAL
    });
    for row in 0..40 {
        sandbox.write(
            &format!("shapes/{}/{row}.png", ["left", "right"][row % 2]),
            &png(dot([4.5, 14.5][row % 2] + noise(row, 0), 1.0).draw("ring")),
        );
    }
    sandbox.ok(&format!("train shapes {TRAIN}"));
    let file = |shape: &str| {
        png(Pen { ground: 255.0, ink: 0.0, ..dot(if shape.len() == 3 { 5.0 } else { 15.0 }, 3.0) }.draw("ring"))
    };
    assert_eq!(read(&sandbox, "", file).0, ["left", "right", "left", "right"]);
}

#[test]
fn a_photograph_is_turned_upright() {
    let sandbox = with_shapes();
    sandbox.ok(&format!("train shapes {TRAIN}"));
    let sideways = |shape: &str| {
        let mut file = Vec::new();
        let mut encoder = image::codecs::jpeg::JpegEncoder::new_with_quality(&mut file, 100);
        // One entry, which says that the image is to be turned a quarter clockwise.
        encoder.set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".into()).unwrap();
        encoder.encode_image(&imageops::rotate270(&USUAL.draw(shape))).unwrap();
        file
    };
    assert_eq!(read(&sandbox, "", sideways).0, SHAPES);
}

#[test]
fn transposed_images_can_be_seen_and_undone_and_the_model_remembers() {
    let transposed = |row: usize| imageops::flip_horizontal(&imageops::rotate90(&example(row))).into_raw();
    let sandbox =
        Sandbox::with("shapes/images.idx", idx(8, &[80, 20, 20], &(0..80).flat_map(transposed).collect::<Vec<_>>()));
    sandbox.write("shapes/labels.idx", &idx(8, &[80], &[0, 1, 2, 3].repeat(20)));
    // The sheet has a line for each class, whose images are three times their size and 4 pixels apart.
    let third_on_sheet = |arguments: &str, [x, y]: [u32; 2]| {
        sandbox.ok(&format!("inspect {arguments} --contact-sheet sheet.png"));
        let sheet = image::open(sandbox.path("sheet.png")).unwrap().into_luma8();
        GrayImage::from_fn(20, 20, |column, row| sheet[(4 + 64 * x + 3 * column, 4 + 64 * y + 3 * row)]).into_raw()
    };
    assert!(
        third_on_sheet("shapes", [0, 2]) == transposed(2)
            && third_on_sheet("shapes --transpose", [0, 2]) == example(2).into_raw()
    );

    sandbox.ok(&format!("train --transpose shapes {TRAIN}"));
    assert_eq!(read(&sandbox, "", |shape| png(USUAL.draw(shape))).0, ["0", "1", "2", "3"]);
    assert_eq!(accuracy(&sandbox.json("eval shapes.safetensors shapes")), 1.0);
    assert!(third_on_sheet("shapes.safetensors shapes", [2, 0]) == example(2).into_raw());
    assert!(third_on_sheet("shapes.safetensors shapes --transpose=no", [2, 0]) == transposed(2));
    sandbox.fails(1, "inspect shapes.safetensors tee.png --contact-sheet tee.png", &["is an input"]);
}

#[test]
fn a_model_of_images_takes_a_table_of_pixels() {
    let sandbox = with_shapes();
    sandbox.ok(&format!("train shapes {TRAIN}"));
    let pixels = |row: usize| example(row).iter().map(u8::to_string).collect::<Vec<_>>().join(",");
    let rows: String = (0..4).map(|row| format!("{},{}\n", SHAPES[row], pixels(row))).collect();
    sandbox.write("rows.csv", rows.as_bytes());
    sandbox.fails(1, "predict shapes.safetensors rows.csv", &["401 columns", "20 x 20", "--target first"]);
    assert_eq!(accuracy(&sandbox.json("eval shapes.safetensors rows.csv --target first")), 1.0);
    assert_eq!(sandbox.pipe(pixels(2).as_bytes(), "predict shapes.safetensors - --as shape").stdout, "shape\ntee\n");
    sandbox.write("rows.csv", rows.replacen(",0,", ",,", 1).as_bytes());
    sandbox.fails(
        1,
        "eval shapes.safetensors rows.csv --target first",
        &["line 1, column 2", "a pixel must be a number"],
    );
}

#[test]
fn images_that_cannot_be_used_are_named() {
    let sandbox = with_shapes();
    sandbox.fails(1, "train shapes/ell", &["shapes/ell", "no labels", "folder of its name"]);
    sandbox.write("shapes/tee/cut.png", &png(example(0))[..60]);
    sandbox.fails(1, "train shapes", &["shapes/tee/cut.png", "damaged"]);
    sandbox.write("shapes/ell/page.jpg", b"<html>Not found</html>");
    sandbox.fails(1, "train shapes", &["shapes/ell/page.jpg", "web page", "2 images cannot be read"]);
}

/// Never remake this file: it stands for the models that users have saved.
#[test]
fn a_model_of_format_2_still_matches_images() {
    let sandbox = Sandbox::with("shapes.safetensors", include_bytes!("../../fixtures/format-2-pictures.safetensors"));
    let paper = Pen { size: [90, 60], centre: [60.0, 25.0], radius: 15.0, stroke: 2.0, ground: 220.0, ink: 20.0 };
    assert_eq!(read(&sandbox, "", |shape| png(paper.draw(shape))).0, SHAPES);
}

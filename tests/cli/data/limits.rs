//! Files past each limit are refused before they take the memory that they ask for.

use image::{GrayImage, ImageFormat};

use crate::sandbox::*;

/// On Linux the run has 1 GB of address space.
#[track_caller]
fn assert_refused(contents: &[u8], flags: &str, words: &[&str]) {
    let sandbox = Sandbox::with("file", contents).setting("RAYON_NUM_THREADS", "2").with_memory(1 << 30);
    sandbox.fails(1, &format!("train file --device cpu {flags}"), &[&["file"], words].concat());
}

#[test]
fn too_many_columns() {
    for text in
        ["1,".repeat(300_000) + "\n", format!("a,b\n1,2\n{}", ",".repeat(20_000_000)), "1 4000000000:1\n0 1:1\n".into()]
    {
        assert_refused(text.as_bytes(), "", &["262,144 columns"]);
    }
    assert_refused(&npy("|u1", &[1, 300_000], &vec![0; 300_000]), "", &["262,144 columns"]);
}

#[test]
fn too_many_values_once_zeros_are_filled_in() {
    assert_refused(
        "1 200000:1\n0 1:1\n".repeat(5000).as_bytes(),
        "",
        &["10,000 rows of 200,000 inputs", "--allow-large"],
    );
}

#[test]
fn too_many_categories_or_classes() {
    let text = table("c,label", 1_100_000, |row| format!("c{row},{}", row / 15));
    assert_refused(text.as_bytes(), "--use c", &["column \"c\"", "1,048,576"]);
    assert_refused(text.as_bytes(), "", &["73,334 classes", "65,536"]);
}

#[cfg(target_os = "linux")]
#[test]
fn more_inputs_than_there_is_memory_for() {
    let text = table("c,label", 100_000, |row| format!("c{},{}", row % 20_000, row % 2));
    assert_refused(text.as_bytes(), "--plain --max-categories 20000", &["100,000 rows of", "8.0 GB"]);
}

#[test]
fn too_large_an_image() {
    let mut bmp = encoded(GrayImage::new(1, 1), ImageFormat::Bmp);
    bmp[18..26].copy_from_slice(&[30_000_u32.to_le_bytes(); 2].concat());
    let sandbox = Sandbox::with("p/a/huge.bmp", bmp).setting("RAYON_NUM_THREADS", "2").with_memory(1 << 30);
    sandbox.write("p/b/small.png", &encoded(GrayImage::new(1, 1), ImageFormat::Png));
    sandbox.fails(1, "train p", &["huge.bmp", "30000 x 30000 pixels", "250,000,000"]);
    assert_refused(&npy("|u1", &[2, 1000, 1000], &[]), "", &["1000 x 1000", "524288"]);
}

#[test]
fn too_much_once_unpacked() {
    let bomb =
        |start: &[u8], rest: &[u8]| [gzip(start), gzip(&rest.repeat((1 << 20) / rest.len())).repeat(4000)].concat();
    assert_refused(&bomb(b"x,label\n", b"1000000,yes\n"), "", &["unpacks to over 64 MiB", "--allow-large"]);
    assert_refused(&bomb(b"", b"1 1:1 2:1\n"), "", &["unpacks to over"]);
    assert_refused(&bomb(b"x,label\n1,", b"0"), "", &["line 2", "longer than 32 MiB"]);
    assert_refused(&bomb(&idx(8, &[5_000_000, 28, 28], &[]), &[0]), "", &["unpacks to over"]);
    assert_refused(&npz(&[("x", npy("|u1", &[70_000, 1000], &vec![0; 70_000_000]))]), "", &["unpacks to over"]);
}

//! The example application with a build script.

use std::fs;
use std::io::Cursor;

use bindgen_fut_tests::{QUICK_GENERATOR, cargo, repository, scratch, succeeds, write};

fn pixels(png: Vec<u8>) -> Vec<u8> {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
fn it_draws_the_picture_in_the_readme() {
    let (example, copy) = (repository("examples/raytracer"), scratch("raytracer"));
    for file in ["Cargo.toml", "build.rs", "scene.json", "src/main.rs", "src/tracer.fut", "src/vector.fut"] {
        let text = fs::read_to_string(example.join(file)).unwrap();
        write(&copy.join(file), &text.replace("../../", &repository("").to_string_lossy()));
    }
    succeeds(cargo(&copy).args(["run", "--", "scene.json", "picture.png"]).envs(QUICK_GENERATOR));
    succeeds(cargo(&copy).args(["clippy", "--no-deps", "--", "--deny", "warnings"]).envs(QUICK_GENERATOR));

    let [drawn, shown] = [copy, example].map(|folder| pixels(fs::read(folder.join("picture.png")).unwrap()));
    // Another C compiler may round differently, which moves a few rays across an edge.
    let different = drawn.iter().zip(&shown).filter(|(drawn, shown)| drawn.abs_diff(**shown) > 2).count();
    assert!(drawn.len() == shown.len() && different < shown.len() / 100, "{different} of {} differ", shown.len());
}

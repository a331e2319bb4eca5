//! The example application with a build script.

use std::fs;
use std::io::Cursor;

use bindgen_fut_tests::{Checkout, QUICK_GENERATOR, assert_says, cargo, fails, repository, scratch, succeeds, write};

fn pixels(png: Vec<u8>) -> Vec<u8> {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
fn it_draws_the_picture_in_the_readme() {
    let (example, copy) = (repository("examples/raytracer"), scratch("raytracer"));
    // It is the checkout of the build script's own test, so that the generator is compiled once for both.
    let checkout = Checkout::new("build-script-git");
    for file in ["Cargo.toml", "build.rs", "scene.json", "src/main.rs", "src/tracer.fut", "src/vector.fut"] {
        let mut text = fs::read_to_string(example.join(file)).unwrap();
        for folder in ["generator", "runtime-shim"] {
            text = text.replace(&format!(r#"path = "../../{folder}""#), &checkout.dependency());
        }
        write(&copy.join(file), &text);
    }
    let draw = |scene| {
        let mut command = cargo(&copy);
        command.args(["run", "--", scene, "picture.png"]).envs(QUICK_GENERATOR).env_remove("CFLAGS");
        command
    };
    succeeds(&mut draw("scene.json"));
    // A faulty scene is named, and leaves the last picture as it was.
    let scene = fs::read_to_string(copy.join("scene.json")).unwrap();
    write(&copy.join("thin.json"), &format!("\u{feff}{}", scene.replace(r#""width": 800"#, r#""width": 0"#)));
    assert_says(&fails(&mut draw("thin.json")), &["thin.json: Zero width"]);
    assert_says(&fails(&mut draw("missing.json")), &["missing.json: No such file"]);
    succeeds(cargo(&copy).args(["clippy", "--no-deps", "--", "--deny", "warnings"]).envs(QUICK_GENERATOR));

    let [drawn, shown] = [copy, example].map(|folder| pixels(fs::read(folder.join("picture.png")).unwrap()));
    // Another C compiler may round differently, which moves a few rays across an edge.
    let different = drawn.iter().zip(&shown).filter(|(drawn, shown)| drawn.abs_diff(**shown) > 2).count();
    assert!(drawn.len() == shown.len() && different < shown.len() / 100, "{different} of {} differ", shown.len());
}

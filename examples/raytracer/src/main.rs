//! Draws the scene in a JSON file as a PNG.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

bindgen_fut_runtime::bindings!("tracer");

/// `Camera` and `Sphere` are generated from the Futhark types, with serde's traits.
#[derive(serde::Deserialize)]
struct Scene {
    width: u32,
    height: u32,
    camera: tracer::Camera,
    sun: (f32, f32, f32),
    spheres: Vec<tracer::Sphere>,
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn read_scene(path: &Path) -> Result<Scene> {
    Ok(serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?)
}

/// Gives a PNG file's bytes.
fn draw(scene: &Scene) -> Result<Vec<u8>> {
    let ctx = tracer::Context::new()?;
    let pixels = ctx.render(scene.width.into(), scene.height.into(), scene.camera, scene.sun, &scene.spheres)?;

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, scene.width, scene.height);
    encoder.set_color(png::ColorType::Rgb);
    let mut picture = encoder.write_header()?;
    // The encoder reads Futhark's own memory, unless that is on a GPU.
    match pixels.as_slice() {
        Some(bytes) => picture.write_image_data(bytes)?,
        None => picture.write_image_data(&pixels.to_vec()?)?,
    }
    picture.finish()?;
    Ok(file)
}

fn run() -> Result<()> {
    let [_, scene, picture] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: raytracer SCENE.json PICTURE.png".into());
    };
    let drawn = read_scene(scene.as_ref()).and_then(|scene| draw(&scene));
    let bytes = drawn.map_err(|cause| format!("{}: {cause}", scene.display()))?;
    Ok(fs::write(picture, bytes).map_err(|cause| format!("{}: {cause}", picture.display()))?)
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

//! Draws the scene in a JSON file as a PNG.

use std::error::Error;
use std::fs::{self, File};
use std::io::BufWriter;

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

fn main() -> Result<(), Box<dyn Error>> {
    let [_, scene_path, picture_path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: raytracer SCENE.json PICTURE.png".into());
    };
    let scene: Scene = serde_json::from_slice(&fs::read(scene_path)?)?;

    let ctx = tracer::Context::new()?;
    let pixels = ctx.render(scene.width.into(), scene.height.into(), scene.camera, scene.sun, &scene.spheres)?;

    let mut encoder = png::Encoder::new(BufWriter::new(File::create(picture_path)?), scene.width, scene.height);
    encoder.set_color(png::ColorType::Rgb);
    let mut picture = encoder.write_header()?;
    // The encoder reads Futhark's own memory, unless that is on a GPU.
    match pixels.as_slice() {
        Some(bytes) => picture.write_image_data(bytes)?,
        None => picture.write_image_data(&pixels.to_vec()?)?,
    }
    Ok(picture.finish()?)
}

//! Compiles the Futhark program and links it in. Cargo runs this again when it or `vector.fut` changes.

fn main() {
    bindgen_fut::Build::new("src/tracer.fut").serde(true).run();
}

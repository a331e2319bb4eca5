//! The target for libFuzzer, which `scripts/sanitize fuzz` builds. An input is a stored value without its checksum.
#![no_main]

mod open;

use std::sync::LazyLock;

use values::{Context, Error};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::new().unwrap());

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let outcome = open::open(&CONTEXT, &open::seal(body));
    assert!(matches!(outcome, Ok(()) | Err(Error::Stored(_))), "{outcome:?}");
});

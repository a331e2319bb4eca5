//! A GPU library on a machine with no device.

#[test]
fn making_a_context_is_an_error_that_says_what_to_do() {
    let error = sim::Context::new().unwrap_err();
    assert!(
        matches!(&error, sim::Error::Context(it) if it.contains("there is no") && it.contains("install")),
        "{error}"
    );
}

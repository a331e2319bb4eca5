//! The test programs of the language, in `tests/programs`.

use bindgen_fut_tests::{assert_says, repository, succeeds, tool};

fn assert_all_pass(folder: &str, c_flags: &str) {
    let report = succeeds(tool().arg("test").arg(repository(folder)).env("CFLAGS", c_flags).env_remove("ASAN_OPTIONS"));
    assert_says(&report, &[" 0 failed, 0 unsupported, 0 skipped"]);
}

#[test]
fn all_pass() {
    assert_all_pass("tests/programs", "-O1 -std=c99");
}

#[test]
fn those_about_memory_pass_under_address_sanitizer() {
    assert_all_pass("tests/programs/memory", "-O0 -g -std=c99 -fsanitize=address");
}

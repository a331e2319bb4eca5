//! What each pass does. `passes/PASS/NAME.fut` has the IR before and after that pass beside it, in `NAME.snap`.

use std::fs;
use std::path::Path;

use bindgen_fut_compiler::{Backend, Options, compile};

/// The function that a pass first changes: as it was, and as it is then.
fn first_change(program: &str, pass: &str) -> String {
    let backend = if pass == "flatten" { Backend::OpenCl } else { Backend::C };
    let options = Options { print_ir: Some("all".to_owned()), backend, ..Options::default() };
    let listing = compile(Path::new("main.fut"), &[("main.fut", program)], &options).result.unwrap().explanation;
    let sections: Vec<(&str, &str)> =
        listing.split("-- after ").skip(1).map(|it| it.split_once('\n').unwrap()).collect();
    let name = |text: &str| text.split('"').nth(1).unwrap().to_owned();
    let is_subject = |text: &str| !name(text).starts_with("validate ");
    let at =
        sections.iter().position(|&(own, text)| own == pass && is_subject(text)).expect("the pass changes nothing");
    let (_, before) = sections[..at].iter().rfind(|(_, text)| name(text) == name(sections[at].1)).unwrap();
    format!("{program}\n-- before\n{before}-- after\n{}", sections[at].1)
}

#[test]
fn each_leaves_what_its_examples_show() {
    for folder in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes")).unwrap().map(|it| it.unwrap().path())
    {
        let programs = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path());
        for program in programs.filter(|path| path.extension().unwrap() == "fut") {
            let text =
                first_change(&fs::read_to_string(&program).unwrap(), folder.file_name().unwrap().to_str().unwrap());
            insta::with_settings!({ snapshot_path => &folder, prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(program.file_stem().unwrap().to_str().unwrap(), text);
            });
        }
    }
}

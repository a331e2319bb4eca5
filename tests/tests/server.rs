//! The server protocol.

use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds};

const PROGRAM: &str = "
type bag [n] = {items: [n]i32, tag: bool}
entry pick (xs: []i32) (i: i64) = #[trace(picked)] xs[i]
entry poke (xs: *[]i32) : (*[]i32, i64) = let n = length xs in (xs with [0] = 9, n)
entry wrap [n] (b: bag [n]) : #some (bag [n]) | #none = #some b
entry unwrap [n] (o: #some (bag [n]) | #none) = match o case #some b -> i32.sum b.items case #none -> 0
entry tuned (x: i64) = #[param(knob)] x
";

/// Each command, with its answer. A failure's starts with `!`, and has only a part of the message.
const CONVERSATION: &[(&str, &str)] = &[
    ("entry_points", "pick\npoke\ntuned\nunwrap\nwrap\n"),
    ("inputs poke", "*[]i32\n"),
    ("inputs pick", "[]i32\ni64\n"),
    ("outputs pick", "i32\n"),
    ("restore \"my values\" xs []i32 one i64 far i64 yes bool", ""),
    ("call pick picked xs one", "picked: 5\nruntime\n"),
    ("call pick picked xs one", "!`picked` already exists"),
    ("call pick failed xs far", "!program.fut:3:"),
    ("call pick failed xs yes", "!`yes` has type bool, but i64 is needed"),
    ("call pick failed xs", "!needs 1 for its outputs and 2 for its inputs"),
    ("call absent", "!no entry point `absent`"),
    ("free failed", "!no variable `failed`"),
    // Records, and a call that consumes what a record shares.
    ("fields bag", "items []i32\ntag bool\n"),
    ("fields i32", "!not a record"),
    ("new b bag xs yes", ""),
    ("new c bag yes xs", "!has type bool"),
    ("call poke poked n xs", "runtime\n"),
    ("call poke again m xs", "runtime\n"),
    ("free xs again m", ""),
    ("project items b items", ""),
    ("project size b size", "!no field `size`"),
    ("rename items xs", ""),
    ("rename xs poked", "!`poked` already exists"),
    ("store arrays xs poked n", ""),
    // Opaques go to a file and back.
    ("store bag b", ""),
    ("restore bag b2 bag", ""),
    ("call wrap o b2", "runtime\n"),
    ("store option o", ""),
    ("restore option wrong bag", "!expected a value of type []i32"),
    ("restore absent x i32", "!can't read absent"),
    ("restore bag x nothing", "!no type `nothing`"),
    ("store no/where o", "!can't write no/where"),
    // Variables outlive a change of tuning.
    ("tuning_params pick", ""),
    ("call tuned before one", "runtime\n"),
    ("set_tuning_param knob 3", ""),
    ("set_tuning_param dial 3", "!`dial`"),
    ("tuning_param_class dial", "!no tuning parameter `dial`"),
    ("call tuned after one", "runtime\n"),
    ("call unwrap total o", "runtime\n"),
    ("store scalars before after total", ""),
    ("pause_profiling", ""),
    ("unpause_profiling", ""),
    ("clear", ""),
    ("", ""),
    ("rename one", "!usage: rename OLD NEW"),
    ("dance", "!no command `dance`"),
    ("free \"one", "!not closed"),
];

fn answers(server: &mut Command, commands: &str) -> Vec<String> {
    let output = succeeds(server.stdin(Folder::input(commands)));
    let without_time =
        |line: &str| if line.starts_with("runtime: ") { "runtime\n".into() } else { format!("{line}\n") };
    let output: String = output.lines().map(without_time).collect();
    output.strip_prefix("%%% OK\n").unwrap().split_terminator("%%% OK\n").map(String::from).collect()
}

fn binary(ty: &str, shape: &[u64], elements: &[u8]) -> Vec<u8> {
    let sizes: Vec<u8> = shape.iter().flat_map(|size| size.to_le_bytes()).collect();
    [&[b'b', 2, shape.len() as u8], ty.as_bytes(), &sizes, elements].concat()
}

fn long(value: i64) -> Vec<u8> {
    binary(" i64", &[], &value.to_le_bytes())
}

#[test]
fn every_command_answers_in_both_forms_of_the_c_api() {
    let folder = Folder::with(&[("program.fut", PROGRAM), ("my values", "[4, 5] 1 2 true")]);
    let commands: String = CONVERSATION.iter().map(|(command, _)| format!("{command}\n")).collect();
    for c_api in ["0.25", "0.26"] {
        succeeds(folder.tool("c program.fut --server --c-api").arg(c_api));
        let answers = answers(&mut folder.executable("program", ""), &format!("{commands}types\nreport\n"));
        assert_eq!(answers.len(), CONVERSATION.len() + 2);
        for ((command, expected), answer) in CONVERSATION.iter().zip(&answers) {
            match expected.strip_prefix('!') {
                Some(part) => {
                    assert!(answer.starts_with("%%% FAILURE\n") && answer.contains(part), "{command}: {answer}")
                }
                None => assert_eq!(answer, expected, "{command}"),
            }
        }
        assert_says(&answers[CONVERSATION.len()], &["\nbool\n", "\n[]i32\n", "\nbag\n"]);
        assert_says(&answers[CONVERSATION.len() + 1], &["\"memory\""]);
        let pair = |first| binary(" i32", &[2], &[first, 0, 0, 0, 5, 0, 0, 0]);
        assert_eq!(folder.read("arrays"), [pair(4), pair(9), long(2)].concat());
        assert_eq!(folder.read("bag"), [pair(4), binary("bool", &[], &[1])].concat());
        assert_eq!(folder.read("scalars"), [long(1), long(3), binary(" i32", &[], &[9, 0, 0, 0])].concat());
    }
}

#[test]
fn options_set_up_the_context() {
    let folder = Folder::with(&[("program.fut", PROGRAM), ("one", "1"), ("good", "knob=7\n"), ("bad", "\nknob\n")]);
    succeeds(&mut folder.tool("c program.fut --server -o server"));
    for (options, knob) in
        [("-L -D -P --cache-file cache", 1), ("--tuning good", 7), ("--tuning good --param knob=-2", -2)]
    {
        answers(&mut folder.executable("server", options), "restore one x i64\ncall tuned y x\nstore out y\n");
        assert_eq!(folder.read("out"), long(knob), "{options}");
    }
    assert!(succeeds(&mut folder.executable("server", "--print-params")).starts_with("knob ("));
    assert_says(&fails(&mut folder.executable("server", "--tuning bad")), &["bad:2: expected NAME=NUMBER"]);
    assert_says(&fails(&mut folder.executable("server", "--param dial=1")), &["no tuning parameter `dial`"]);
}

//! Damaged programs get an error or are accepted, and never cause a panic.
//!
//! `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer or a different run, and `FUZZ_CORPUS` names a folder of other programs.

use std::path::{Path, PathBuf};

use bindgen_fut_compiler::{Files, Options, check};
use fastrand::Rng;

/// Reads imports from the disk, and the main file from memory.
struct Mutant<'a> {
    path: &'a Path,
    text: String,
}

impl Files for Mutant<'_> {
    fn read(&self, path: &Path) -> Result<String, String> {
        if path == self.path {
            Ok(self.text.clone())
        } else {
            std::fs::read_to_string(path).map_err(|error| error.to_string())
        }
    }
}

fn collect_programs(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "fut") {
            found.push(path);
        } else if path.is_dir() && !path.ends_with("target") && !path.ends_with("node_modules") {
            collect_programs(&path, found);
        }
    }
}

/// Cuts text into runs of letters, of spaces and of symbols, and single other characters. Comments are left out.
fn words(text: &str) -> Vec<&str> {
    let class = |c: char| match c {
        _ if c.is_alphanumeric() || c == '_' => Some(0),
        _ if c.is_whitespace() => Some(1),
        _ => "+-*/%=!<>|&^".contains(c).then_some(2),
    };
    let mut words = Vec::new();
    for mut line in text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("--")) {
        while let Some(first) = line.chars().next() {
            let length = line.find(|c| class(c).is_none() || class(c) != class(first)).unwrap_or(line.len());
            let (word, rest) = line.split_at(length.max(first.len_utf8()));
            words.push(word);
            line = rest;
        }
    }
    words
}

fn mutate(text: &str, random: &mut Rng) -> String {
    const EXTRAS: [&str; 14] =
        ["*", "[]", "[0]", ".0", "()", "_", " ??? ", " #a ", " copy ", " 'a ", "^", " local ", "-- |", " 0x1.8p9999 "];
    let mut words = words(text);
    words.push("\n");
    for _ in 0..random.usize(1..3) {
        let (at, from) = (random.usize(..words.len()), random.usize(..words.len()));
        let is_name = |word: &&str| word.starts_with(char::is_alphanumeric);
        match random.u8(..10) {
            0 => words[at] = "",
            1 => words.swap(at, from),
            2 => words.insert(at, EXTRAS[random.usize(..EXTRAS.len())]),
            3 => drop(words.splice(at..at, words[from..words.len().min(from + random.usize(1..12))].to_vec())),
            // One name for a nearby one mostly still parses, and so reaches the later stages.
            _ => {
                let near: Vec<_> = (at..words.len()).filter(|&at| is_name(&words[at])).take(30).collect();
                if let (Some(&to), Some(&from)) = (random.choice(&near), random.choice(&near)) {
                    words[to] = words[from];
                }
            }
        }
    }
    let mut bytes = words.concat().into_bytes();
    let at = random.usize(..=bytes.len());
    match random.u8(..12) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, random.u8(..)),
        _ => {}
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn damaged_programs_cause_no_panic() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folders = match std::env::var_os("FUZZ_CORPUS") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => ["compiler", "examples", "tests"].map(|name| repository.join(name)).into(),
    };
    let mut programs = Vec::new();
    folders.iter().for_each(|folder| collect_programs(folder, &mut programs));
    programs.sort();

    let mut random = Rng::with_seed(setting("FUZZ_SEED", 1));
    let (mut accepted, mut panicked) = (0, Vec::new());
    for _ in 0..setting("FUZZ_ROUNDS", 150) {
        let path = random.choice(&programs).expect("there are programs");
        let text = mutate(&String::from_utf8_lossy(&std::fs::read(path).unwrap()), &mut random);
        let mutant = Mutant { path, text };
        match std::panic::catch_unwind(|| check(path, &mutant, &Options::default())) {
            Ok(outcome) => accepted += usize::from(outcome.result.is_ok()),
            Err(_) => panicked.push(format!("-- from {}\n{}", path.display(), mutant.text)),
        }
    }
    panicked.sort_by_key(String::len);
    assert!(panicked.is_empty(), "{} programs caused a panic; the shortest:\n{}", panicked.len(), panicked[0]);
    assert!(accepted > 0, "no program got through every stage");
}

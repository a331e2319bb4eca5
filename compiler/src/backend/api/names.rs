//! Names in C and in the manifest.

use md5::{Digest, Md5};
use rustc_hash::{FxHashMap, FxHashSet};

/// Names that must all differ.
#[derive(Default)]
pub struct Namespace {
    taken: FxHashSet<String>,
    clashes: FxHashMap<String, usize>,
}

impl Namespace {
    /// The name, or if that is taken the name with `_2`, `_3` and so on.
    pub fn claim(&mut self, name: String) -> String {
        let mut claimed = name.clone();
        while !self.taken.insert(claimed.clone()) {
            let clashes = self.clashes.entry(name.clone()).or_insert(1);
            *clashes += 1;
            claimed = format!("{name}_{clashes}");
        }
        claimed
    }
}

pub fn fits_c(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// What stands in C for a type that C can't spell.
pub fn hash(key: &str) -> String {
    Md5::digest(key).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A name as it is if C allows that, and else in the Z-encoding, in which `f'` is `fzq`.
pub fn mangle(name: &str) -> String {
    const CODES: [(&str, &str); 2] = [("&|^$=>#.<-!+'\\/*%z", "abcdeghilmnpqrstvz"), ("()[]:Z", "LRMNCZ")];
    if fits_c(name) {
        return name.to_owned();
    }
    let encode = |c: char| {
        let code = |(escape, (plain, codes)): (char, (&str, &str))| {
            plain.find(c).map(|at| format!("{escape}{}", &codes[at..=at]))
        };
        let other = || if fits_c(c.encode_utf8(&mut [0; 4])) { c.to_string() } else { format!("z{:x}U", c as u32) };
        ['z', 'Z'].into_iter().zip(CODES).find_map(code).unwrap_or_else(other)
    };
    name.chars().map(encode).collect()
}

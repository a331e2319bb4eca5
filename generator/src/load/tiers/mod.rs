//! Moving a loaded program's hot entries from the JIT's code to C.
//!
//! ```text
//! watched: times calls ▶ replacement: C, the cache, the swap ▶ toolchain: which compiler ▶ system: runs it
//! ```
//!
//! A process may fork at any moment, so no call takes a lock here, and those who wait do so by asking again.

mod replacement;
mod system;
mod toolchain;
mod watched;

use std::env;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use bindgen_fut_compiler::jit::{Blueprint, Program};
use bindgen_fut_manifest::Manifest;
use bindgen_fut_runtime::description::Description;
use bindgen_fut_runtime::ffi::Function;

use self::toolchain::Toolchain;
use self::watched::Watched;

/// With any value but `0`, it keeps every program on the JIT.
const VARIABLE: &str = "BINDGEN_FUT_JIT_ONLY";

/// Which code runs an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// The JIT's.
    Jit,
    /// A C compiler's.
    C,
}

impl Tier {
    /// Its name in the host languages.
    pub fn name(self) -> &'static str {
        if self == Self::Jit { "jit" } else { "c" }
    }
}

/// Where an entry stands now.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The entry's name in the host language.
    pub entry: String,
    /// The code that its next call runs.
    pub tier: Tier,
    /// Why that is so, as a clause.
    pub reason: String,
}

/// The tier of each entry of a loaded program. An entry is known by its position.
#[derive(Clone)]
pub struct Tiers(Vec<(String, Course)>);

#[derive(Clone)]
enum Course {
    /// It is C from the start.
    Compiled,
    /// It stays on the JIT, for this reason.
    Held(String),
    /// It does so little that C would gain nothing.
    Slight,
    Watched(Arc<Watched>),
}

/// What the watched entries of a program share.
struct Shared {
    program: Arc<Program>,
    blueprint: Blueprint,
    toolchain: Arc<Toolchain>,
    /// Stands for the program's text and for what is derived from it.
    identity: String,
}

/// What the caller of `load` has chosen.
pub(super) struct Policy<'r> {
    pub(super) jit_only: bool,
    pub(super) python_path: &'r [PathBuf],
}

impl Policy<'_> {
    /// Why every entry stays on the JIT, if it does.
    pub(super) fn hold(&self) -> Option<String> {
        let is_set = env::var_os(VARIABLE).is_some_and(|value| !value.is_empty() && value != "0");
        let asked = self.jit_only.then(|| "the JIT was asked for by name".to_owned());
        asked.or_else(|| is_set.then(|| format!("{VARIABLE} is set")))
    }
}

impl Tiers {
    fn all(description: &Description, course: &Course) -> Self {
        Self(description.entries.iter().map(|entry| (entry.name.clone(), course.clone())).collect())
    }

    pub(super) fn compiled(description: &Description) -> Self {
        Self::all(description, &Course::Compiled)
    }

    pub(super) fn held(description: &Description, reason: String) -> Self {
        Self::all(description, &Course::Held(reason))
    }

    /// Has `functions` time the calls of each entry that C could speed up. They work for as long as this lives.
    pub(super) fn watch(
        (program, blueprint): (Arc<Program>, Blueprint),
        (manifest, description): (&Manifest, &Description),
        identity: String,
        policy: &Policy<'_>,
        functions: &mut [Function],
    ) -> Self {
        system::prepare_for_forks();
        let toolchain = Arc::new(Toolchain::of_user(policy.python_path));
        let shared = Arc::new(Shared { program, blueprint, toolchain, identity });
        let courses = manifest.entry_points.iter().zip(&description.entries).map(|((name, point), entry)| {
            if shared.blueprint.is_slight(name) {
                return (entry.name.clone(), Course::Slight);
            }
            let watched = Watched::new(&shared, name, &point.cfun, functions[entry.function]);
            functions[entry.function] = watched.function();
            (entry.name.clone(), Course::Watched(watched))
        });
        Self(courses.collect())
    }

    /// Where each entry stands.
    pub fn standings(&self) -> Vec<Standing> {
        let standing = |(entry, course): &(String, Course)| {
            let (tier, reason) = match course {
                Course::Compiled => (Tier::C, "it was compiled before its first call".to_owned()),
                Course::Held(reason) => (Tier::Jit, reason.clone()),
                Course::Slight => (Tier::Jit, "it does too little for C to be quicker".to_owned()),
                Course::Watched(watched) => watched.standing(),
            };
            Standing { entry: entry.clone(), tier, reason }
        };
        self.0.iter().map(standing).collect()
    }

    /// Moves the entries that `is_wanted` names towards C, hot or not. Ask again for as long as it gives nothing. In the
    /// end it says whether each of them runs C or has nothing to gain from that.
    pub fn hasten(&self, is_wanted: impl Fn(&str) -> bool) -> Option<bool> {
        let (mut is_fastest, mut pending) = (true, Vec::new());
        for (_, course) in self.0.iter().filter(|(name, _)| is_wanted(name)) {
            match course {
                Course::Compiled | Course::Slight => {}
                Course::Held(_) => is_fastest = false,
                Course::Watched(watched) => match watched.final_tier() {
                    Some(tier) => is_fastest &= tier == Tier::C,
                    None => pending.push(watched),
                },
            }
        }
        pending.iter().take(system::MOST_BUILDS).for_each(|watched| watched.promote());
        pending.is_empty().then_some(is_fastest)
    }

    /// Moves an entry to C now if an earlier process has left that in the cache. It never waits for a C compiler.
    pub fn recall(&self, position: usize) {
        if let (_, Course::Watched(watched)) = &self.0[position] {
            watched.recall();
        }
    }

    /// A line on which code will run a program that starts on the JIT, and why.
    pub(super) fn outlook(&self) -> String {
        let outlook = self.0.iter().find_map(|(_, course)| match course {
            Course::Held(reason) => Some(Err(reason.clone())),
            Course::Watched(watched) => Some(watched.toolchain().outlook().map_err(|error| error.to_string())),
            Course::Compiled | Course::Slight => None,
        });
        match outlook.unwrap_or_else(|| Err("none does enough for C to be quicker".to_owned())) {
            Ok(compiler) => {
                format!("Each entry starts on the JIT, and a hot one moves to C, compiled by {compiler}.\n")
            }
            Err(reason) => format!("Every entry stays on the JIT: {reason}.\n"),
        }
    }
}

impl fmt::Debug for Tiers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.standings()).finish()
    }
}

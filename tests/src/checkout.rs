//! The working tree as a git repository of its own, for tests that get us as users do.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use crate::{lock, repository, scratch, succeeds};

/// A repository with one commit, in the folder `checkout` of an otherwise empty one.
pub struct Checkout {
    /// The folder around it.
    pub parent: PathBuf,
    /// The hash of its commit.
    pub revision: String,
    _in_use: File,
}

impl Checkout {
    /// The same tree gives the same commit, so what Cargo has built from it stays fresh.
    pub fn new(name: &str) -> Self {
        let in_use = lock(name);
        fs::remove_dir_all(scratch(name)).unwrap();
        let script = r#"mkdir checkout && cd checkout
            tar -C "$0" --exclude ./.git --exclude ./target --exclude ./node_modules -c . | tar -x --no-same-owner
            export GIT_AUTHOR_DATE=2000-01-01T00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00Z
            git init --quiet && git add . && git -c user.name=test -c user.email=test@example.org commit --quiet -m test
            git rev-parse HEAD"#;
        let (mut bash, parent) = (Command::new("bash"), scratch(name));
        let revision = succeeds(bash.args(["-euo", "pipefail", "-c", script]).arg(repository("")).current_dir(&parent));
        Self { parent, revision: revision.trim_end().to_owned(), _in_use: in_use }
    }

    /// Where Cargo can fetch it.
    pub fn url(&self) -> String {
        format!("file://{}", self.parent.join("checkout").display())
    }

    /// The keys of a Cargo dependency on it.
    pub fn dependency(&self) -> String {
        format!("git = {:?}, rev = {:?}", self.url(), self.revision)
    }

    /// Leaves only the folder around it.
    pub fn remove(self) -> PathBuf {
        fs::remove_dir_all(self.parent.join("checkout")).unwrap();
        self.parent
    }
}

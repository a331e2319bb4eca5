//! Keeping the names of one namespace apart.

use std::collections::{HashMap, HashSet};

use super::Case;

/// The names that are taken in one namespace.
#[derive(Debug)]
pub(crate) struct Scope {
    reserved: [&'static [&'static str]; 3],
    taken: HashSet<String>,
    /// The last number given to each contested name.
    numbers: HashMap<String, usize>,
}

impl Scope {
    pub(super) fn new(keywords: &'static [&'static str], reserved: &'static [&'static str]) -> Self {
        Self { reserved: [&["futhark"], keywords, reserved], taken: HashSet::new(), numbers: HashMap::new() }
    }

    /// Names things by their Futhark names, in the order given.
    pub(crate) fn spell_all<'n>(mut self, case: Case, names: impl IntoIterator<Item = &'n str>) -> Vec<String> {
        self.assign(names.into_iter().map(|name| (name, case.spell(name))).collect())
    }

    /// Gives each `(Futhark name, wanted name)` a name of its own.
    ///
    /// Where several want one name, the one that Futhark already spells so keeps it, or else the first by Futhark name.
    /// The rest are numbered from 2, in that order.
    pub(crate) fn assign(&mut self, mut wanted: Vec<(&str, String)>) -> Vec<String> {
        for (_, name) in &mut wanted {
            if self.reserved.iter().any(|list| list.contains(&name.as_str())) {
                name.push('_');
            }
        }
        let mut order: Vec<usize> = (0..wanted.len()).collect();
        order.sort_by_key(|&at| (wanted[at].0 != wanted[at].1, wanted[at].0));
        order.retain(|&at| !self.taken.insert(wanted[at].1.clone()));
        for at in order {
            let stem = wanted[at].1.trim_end_matches('_').to_owned();
            let number = self.numbers.entry(stem.clone()).or_insert(1);
            while !self.taken.insert(wanted[at].1.clone()) {
                *number += 1;
                wanted[at].1 = format!("{stem}_{number}");
            }
        }
        wanted.into_iter().map(|(_, name)| name).collect()
    }

    /// One more name, which yields to all that came before.
    pub(crate) fn claim(&mut self, wanted: String) -> String {
        self.assign(vec![("", wanted)]).remove(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell<const N: usize>(case: Case, names: [&str; N]) -> Vec<String> {
        Scope::new(&["lambda"], &["sync"]).spell_all(case, names)
    }

    #[test]
    fn the_name_already_in_the_convention_keeps_it() {
        let names = ["toUpper", "to_upper", "ToUpper"];
        assert_eq!(spell(Case::Snake, names), ["to_upper_3", "to_upper", "to_upper_2"]);
        assert_eq!(spell(Case::Camel, names), ["toUpper", "toUpper_3", "toUpper_2"]);
    }

    #[test]
    fn a_number_never_takes_anothers_name() {
        assert_eq!(spell(Case::Snake, ["x", "x", "x_2"]), ["x", "x_3", "x_2"]);
    }

    #[test]
    fn reserved_names_get_an_underscore() {
        assert_eq!(
            spell(Case::Snake, ["sync", "futhark", "lambda", "lambda_"]),
            ["sync_", "futhark_", "lambda_2", "lambda_"]
        );
    }
}

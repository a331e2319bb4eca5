//! Spelling one name in a case.

use heck::{ToLowerCamelCase, ToSnakeCase, ToUpperCamelCase};

/// A convention for joining words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Case {
    Snake,
    Camel,
    Pascal,
}

fn operator_word(symbol: char) -> Option<&'static str> {
    Some(match symbol {
        '+' => "plus",
        '-' => "minus",
        '*' => "star",
        '/' => "slash",
        '%' => "percent",
        '=' => "equal",
        '!' => "bang",
        '<' => "less",
        '>' => "greater",
        '|' => "bar",
        '&' => "and",
        '^' => "caret",
        '.' => "dot",
        _ => return None,
    })
}

/// ASCII letters and digits, in words split by `_`.
fn words(name: &str) -> String {
    let operator = name.chars().map(operator_word).collect::<Option<Vec<_>>>();
    if let Some(symbols) = operator.filter(|symbols| !symbols.is_empty()) {
        return format!("op_{}", symbols.join("_"));
    }
    let spell = |c: char| match c {
        '\'' => "_prime_".to_owned(),
        _ if c.is_ascii_alphanumeric() => c.to_string(),
        _ if c.is_alphanumeric() => format!("_u{:x}_", u32::from(c)),
        _ => "_".to_owned(),
    };
    name.chars().map(spell).collect()
}

impl Case {
    /// Any text as an identifier. Leading and trailing underscores mean something to people, so a value's name keeps
    /// one of each; two in front would mean something to the host.
    pub(crate) fn spell(self, name: &str) -> String {
        let words = words(name);
        let core = name.trim_matches('_');
        let is_one_word = core.chars().all(|c| c.is_ascii_alphanumeric());
        let spelled = match self {
            Self::Snake => words.to_snake_case(),
            // A name that is already in the convention keeps its capitals, as in `toRGB`.
            Self::Camel if is_one_word && core.starts_with(|c: char| c.is_ascii_lowercase()) => core.to_owned(),
            Self::Camel => words.to_lower_camel_case(),
            Self::Pascal if is_one_word && core.starts_with(|c: char| c.is_ascii_uppercase()) => core.to_owned(),
            Self::Pascal => words.to_upper_camel_case(),
        };
        let starts_with_digit = spelled.starts_with(|c: char| c.is_ascii_digit());
        match self {
            Self::Pascal if spelled.is_empty() || starts_with_digit => format!("Type{spelled}"),
            Self::Pascal => spelled,
            _ if spelled.is_empty() => "unnamed".to_owned(),
            _ => {
                let mark = |wanted: bool| if wanted { "_" } else { "" };
                format!("{}{spelled}{}", mark(name.starts_with('_') || starts_with_digit), mark(name.ends_with('_')))
            }
        }
    }
}

/// A name for a package and its module, from a file's stem.
pub(super) fn package_name(stem: &str) -> String {
    let name = words(stem).to_snake_case();
    if name.starts_with(|c: char| c.is_ascii_lowercase()) { name } else { format!("futhark_{name}").to_snake_case() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_spells_awkward_names() {
        for (name, snake, camel, pascal) in [
            ("total_mass", "total_mass", "totalMass", "TotalMass"),
            ("step'", "step_prime", "stepPrime", "StepPrime"),
            ("+++", "op_plus_plus_plus", "opPlusPlusPlus", "OpPlusPlusPlus"),
            ("toRGB", "to_rgb", "toRGB", "ToRgb"),
            ("_hidden", "_hidden", "_hidden", "Hidden"),
            ("trailing_", "trailing_", "trailing_", "Trailing"),
            ("__proto__", "_proto_", "_proto_", "Proto"),
            ("10", "_10", "_10", "Type10"),
            ("geo.t", "geo_t", "geoT", "GeoT"),
            ("å", "ue5", "ue5", "Ue5"),
            ("*/ \"\n", "unnamed", "unnamed", "Type"),
        ] {
            assert_eq!([Case::Snake, Case::Camel, Case::Pascal].map(|case| case.spell(name)), [snake, camel, pascal]);
        }
    }

    #[test]
    fn any_stem_gives_a_package_name() {
        assert_eq!(["my kernels", "3d-Sim", ""].map(package_name), ["my_kernels", "futhark_3d_sim", "futhark"]);
    }
}

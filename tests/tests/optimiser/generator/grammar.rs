//! The notation of the grammars from which programs are drawn.
//!
//! | In a rule or a step | Stands for |
//! |---|---|
//! | `@I`, `@F`, `@T`, `@U` | An integer type, a float type, and two of either kind |
//! | `@S`, `@R` | Any scalar type, and any type of a row |
//! | `@V` | The element of an array in scope whose rows are as many as `@N`, or else any number |
//! | `@N`, `@M`, `@K`, `@J` | Sizes, of which the last has an index in scope |
//! | `$x` | A new name |
//! | `{TYPE}`, `{TYPE; $x TYPE}` | An expression, which may use those names. The type `<n` is an index below `n` |
//! | `{word}` | What a rule gives that has this word for its type |
//! | `{?A B}` | One of the words |
//! | `{#TYPE}` | A literal that is small or near a limit |
//! | `@A` | The variable that a step takes |
//! | `{=; $x TYPE}`, `{=*; $x TYPE}` | Steps from that variable to another of its type. With `*` they consume it |
//! | `{@B; $x TYPE}` | Steps from that variable to anything, whose type is then `@B` |

pub struct Grammar {
    /// Those that an entry may have. A type starts with `*` if the entry may consume it.
    pub parameters: Vec<(String, String)>,
    /// What a letter may stand for where nothing else settles it. One that is listed twice is twice as likely.
    pub integers: &'static [&'static str],
    pub floats: &'static [&'static str],
    pub sizes: &'static [&'static str],
    pub rules: Vec<&'static Rule>,
    /// The rules for arrays that ask for no array that isn't there already.
    pub sources: &'static [Rule],
    pub steps: Vec<&'static Step>,
    /// An expression of one scalar type, from a variable of another.
    pub convert: fn(name: &str, from: &str, to: &str) -> String,
    /// How many rules may be inside one another in the body of an outermost loop, however deep that is itself.
    pub body_depth: usize,
    /// Whether each expression is given its type, which numbers with no suffix need.
    pub ascribes: bool,
}

/// An expression, which is made on demand.
pub struct Rule {
    pub gives: &'static str,
    /// How deeply its own loops nest.
    pub loops: usize,
    pub text: &'static str,
}

pub const fn rule(gives: &'static str, loops: usize, text: &'static str) -> Rule {
    Rule { gives, loops, text }
}

/// A `let` that makes something of a variable that is already there.
pub struct Step {
    /// The type of that variable, after a `*` if it is consumed.
    pub takes: &'static str,
    /// The types of the results, after a `&` if they may alias what the text names. `?` is a new size.
    pub gives: &'static str,
    pub text: &'static str,
}

pub const fn step(takes: &'static str, gives: &'static str, text: &'static str) -> Step {
    Step { takes, gives, text }
}

/// What each letter stands for.
pub type Meanings = Vec<(String, String)>;

pub fn substitute(text: &str, meanings: &Meanings) -> String {
    meanings.iter().fold(text.to_owned(), |text, (letter, meaning)| text.replace(letter, meaning))
}

/// The sizes and the element of a type.
pub fn parts(ty: &str) -> (Vec<&str>, &str) {
    let mut sizes: Vec<&str> = ty.split(']').map(|it| it.trim_start_matches(['*', '['])).collect();
    let element = sizes.pop().unwrap();
    (sizes, element)
}

pub fn is_float(ty: &str) -> bool {
    matches!(ty, "f16" | "f32" | "f64")
}

fn is_integer(ty: &str) -> bool {
    ty.strip_prefix(['i', 'u']).is_some_and(|bits| bits.parse::<u8>().is_ok())
}

pub fn is_scalar(ty: &str) -> bool {
    is_float(ty) || is_integer(ty) || ty == "bool"
}

/// What the letters of a pattern must stand for if it is to be this type.
pub fn unify(pattern: &str, ty: &str) -> Option<Meanings> {
    let ((letters, kind), (sizes, element)) = (parts(pattern), parts(ty));
    let is_letter = |size: &str| size.starts_with(char::is_uppercase);
    let fits = match kind {
        "I" => is_integer(element),
        "F" => is_float(element),
        "T" => is_integer(element) || is_float(element),
        "S" | "R" => is_scalar(element),
        "<N" => element.starts_with('<'),
        _ => kind == element,
    };
    let has_rank = if kind == "R" { letters.len() <= sizes.len() } else { letters.len() == sizes.len() };
    if !fits || !has_rank || letters.iter().zip(&sizes).any(|(letter, size)| !is_letter(letter) && letter != size) {
        return None;
    }
    let mut meanings: Meanings = letters.iter().zip(&sizes).map(|(a, b)| (format!("@{a}"), b.to_string())).collect();
    let row = ty.splitn(letters.len() + 1, ']').last().unwrap();
    meanings.push((format!("@{}", kind.trim_start_matches('<')), row.trim_start_matches('<').to_owned()));
    Some(meanings)
}

/// The names and numbers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !crate::model::is_word(letter))
}

pub fn owned(parameters: &[(&str, &str)]) -> Vec<(String, String)> {
    parameters.iter().map(|&(name, ty)| (name.to_owned(), ty.to_owned())).collect()
}

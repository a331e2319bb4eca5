//! The type of a symbol, such as `[n]f32 -> (k: i64) -> ([k]f32, bool)`, and the C function that it implies.

use bindgen_fut_manifest::is_identifier;

use crate::scalar::Scalar;

#[derive(Clone, Debug)]
pub struct Signature {
    pub text: String,
    pub params: Vec<Port>,
    /// Several make a tuple.
    pub results: Vec<Port>,
    /// The names of the sizes, in the order in which they first appear.
    pub sizes: Vec<String>,
}

/// A parameter or a result: a scalar, or an array of them.
#[derive(Clone, Debug)]
pub struct Port {
    pub dims: Vec<Dim>,
    /// None for `t`, which is any one type of number.
    pub element: Option<Scalar>,
    /// The size that this `i64` is.
    pub size: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    Named(usize),
    Fixed(i64),
}

fn in_parentheses(text: &str) -> Option<&str> {
    text.trim().strip_prefix('(')?.strip_suffix(')')
}

fn dim_in(after_bracket: &str) -> String {
    after_bracket.split(']').next().unwrap_or_default().trim().to_owned()
}

impl Signature {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (params, results) = text.rsplit_once("->").ok_or("a signature has an arrow, as in `[n]f32 -> [n]f32`")?;
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut signature = Self { text, params: Vec::new(), results: Vec::new(), sizes: Vec::new() };
        let dims: Vec<String> = signature.text.split('[').skip(1).map(dim_in).collect();
        for param in params.split("->") {
            let port = match in_parentheses(param).and_then(|it| it.split_once(':')) {
                // Any other name is only for the reader, and its value may be negative.
                Some((name, ty)) if ty.trim() == "i64" && dims.iter().any(|dim| dim == name.trim()) => {
                    let size = Some(signature.size(name.trim())?);
                    Port { size, ..signature.port(ty)? }
                }
                Some((_, ty)) => signature.port(ty)?,
                None => signature.port(param)?,
            };
            signature.params.push(port);
        }
        let known = signature.sizes.len();
        for result in in_parentheses(results).unwrap_or(results).split(',') {
            let port = signature.port(result)?;
            signature.results.push(port);
        }
        if let Some(size) = signature.sizes.get(known) {
            return Err(format!("no parameter gives the size `{size}`, so the result's memory can't be made"));
        }
        Ok(signature)
    }

    fn size(&mut self, name: &str) -> Result<usize, String> {
        if !is_identifier(name) {
            return Err(format!("`[{name}]` is not a size; write a name or a number"));
        }
        Ok(self.sizes.iter().position(|known| known == name).unwrap_or_else(|| {
            self.sizes.push(name.to_owned());
            self.sizes.len() - 1
        }))
    }

    fn port(&mut self, text: &str) -> Result<Port, String> {
        let (mut dims, mut rest) = (Vec::new(), text.trim());
        while let Some((size, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
            let fixed = size.trim().parse().ok().filter(|&count| count >= 0).map(Dim::Fixed);
            dims.push(fixed.map_or_else(|| self.size(size.trim()).map(Dim::Named), Ok)?);
            rest = after.trim_start();
        }
        let unknown = || format!("`{}` is not a scalar or an array of scalars", text.trim());
        let element = if rest == "t" { None } else { Some(Scalar::from_name(rest).ok_or_else(unknown)?) };
        Ok(Port { dims, element, size: None })
    }

    pub fn ports(&self) -> impl Iterator<Item = &Port> {
        self.params.iter().chain(&self.results)
    }

    pub fn is_generic(&self) -> bool {
        self.ports().any(|port| port.element.is_none())
    }

    /// The sizes that C gets ahead of the parameters, since they are not parameters themselves.
    pub fn passed_sizes(&self) -> impl Iterator<Item = usize> {
        (0..self.sizes.len()).filter(|&size| self.params.iter().all(|param| param.size != Some(size)))
    }

    /// The declaration of a C function that does it, where `t` is `element`.
    pub fn prototype(&self, function: &str, element: Option<Scalar>) -> String {
        let ty = |port: &Port| port.element.or(element).expect("a generic signature comes with a type").c_name();
        let param =
            |port: &Port| if port.dims.is_empty() { ty(port).to_owned() } else { format!("const {} *", ty(port)) };
        let sizes = self.passed_sizes().map(|_| "int64_t".to_owned());
        let results = self.results.iter().map(|port| format!("{} *", ty(port)));
        let all: Vec<String> = sizes.chain(self.params.iter().map(param)).chain(results).collect();
        format!("int {function}({}, const char **);", all.join(", "))
    }
}

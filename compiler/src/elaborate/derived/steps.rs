//! An entry as a function of its leaves, and the steps that each make one such function of another.

use crate::elaborate::entry::WRONG_SIZES;
use crate::ir::{self, ApiKind, ApiType, Atom, Builder, FunctionId, Op, Piece, Program, ScalarOp, Type};
use crate::source::Span;

/// A scalar or an array of scalars, in a parameter or in the result.
#[derive(Clone)]
pub(super) struct Leaf {
    pub(super) name: String,
    pub(super) ty: Type,
}

impl Leaf {
    /// One for each leaf of the IR, with none for that of unit. The leaves of a sum are not listed.
    pub(super) fn list(name: &str, ty: &ApiType) -> Vec<Option<Self>> {
        match &ty.kind {
            ApiKind::Scalar(scalar) => vec![Some(Self { name: name.to_owned(), ty: Type::scalar(*scalar) })],
            ApiKind::Array { rank, element } => {
                let stack = |leaf: Self| Self { ty: Type::array(leaf.ty.element, leaf.ty.rank + rank), ..leaf };
                Self::list(name, element).into_iter().map(|leaf| leaf.map(stack)).collect()
            }
            ApiKind::Record(fields) if fields.is_empty() => vec![None],
            ApiKind::Record(fields) => {
                fields.iter().flat_map(|(field, ty)| Self::list(&format!("{name}_{field}"), ty)).collect()
            }
            ApiKind::Sum(_) => Vec::new(),
        }
    }

    pub(super) fn api_type(&self) -> ApiType {
        let unnamed = |kind| ApiType { name: None, doc: String::new(), kind };
        let element = unnamed(ApiKind::Scalar(self.ty.element));
        if self.ty.rank == 0 {
            element
        } else {
            unnamed(ApiKind::Array { rank: self.ty.rank, element: element.into() })
        }
    }

    fn shown_type(&self) -> String {
        format!("{}{}", "[]".repeat(self.ty.rank), self.ty.element)
    }
}

fn types_of(leaves: &[Leaf]) -> Vec<Type> {
    leaves.iter().map(|leaf| leaf.ty).collect()
}

fn pick<T: Clone>(items: &[T], flags: &[bool]) -> Vec<T> {
    items.iter().zip(flags).filter(|(_, flag)| **flag).map(|(item, _)| item.clone()).collect()
}

/// The items, with each that is flagged replaced by the next of `others`.
fn replace(items: &[Atom], flags: &[bool], others: &[Atom]) -> Vec<Atom> {
    let mut others = others.iter();
    items.iter().zip(flags).map(|(item, &flag)| *flag.then(|| others.next()).flatten().unwrap_or(item)).collect()
}

/// The functions of an entry that takes and gives only leaves.
pub(super) struct Flat {
    pub(super) inputs: Vec<Leaf>,
    pub(super) outputs: Vec<Leaf>,
    pub(super) validate: FunctionId,
    pub(super) function: FunctionId,
    span: Span,
}

impl Flat {
    fn new(
        program: &mut Program,
        (inputs, outputs, span): (Vec<Leaf>, Vec<Leaf>, Span),
        validate: impl FnOnce(&mut Builder, &[Atom]),
        function: impl FnOnce(&mut Builder, &[Atom]) -> Vec<Atom>,
    ) -> Self {
        let validate = add_function(program, "validate derived", &inputs, span, |code, arguments| {
            validate(code, arguments);
            Vec::new()
        });
        let function = add_function(program, "entry derived", &inputs, span, function);
        Self { inputs, outputs, validate, function, span }
    }

    pub(super) fn of(program: &mut Program, entry: &ir::Entry, span: Span) -> Self {
        let inputs: Vec<_> = entry.params.iter().flat_map(|param| Leaf::list(&param.name, &param.ty)).collect();
        let outputs = Leaf::list("result", &entry.result);
        let [are_given, are_kept] = [&inputs, &outputs].map(|it| Vec::from_iter(it.iter().map(Option::is_some)));
        let with_units = |arguments: &[Atom]| replace(&vec![Atom::FALSE; are_given.len()], &are_given, arguments);
        Self::new(
            program,
            (inputs.into_iter().flatten().collect(), outputs.into_iter().flatten().collect(), span),
            |code, arguments| _ = code.emit(Op::Call(entry.validate, with_units(arguments)), &[]),
            |code, arguments| {
                pick(&code.emit(Op::Call(entry.function, with_units(arguments)), &entry.result.leaves()), &are_kept)
            },
        )
    }

    pub(super) fn signature(&self) -> String {
        let params: String = self.inputs.iter().map(|it| format!("({}: {}) ", it.name, it.shown_type())).collect();
        let result = Vec::from_iter(self.outputs.iter().map(Leaf::shown_type)).join(", ");
        if self.outputs.len() == 1 { format!("{params}: {result}") } else { format!("{params}: ({result})") }
    }

    fn emit_validation(&self, code: &mut Builder, arguments: &[Atom]) {
        code.emit(Op::Call(self.validate, arguments.to_vec()), &[]);
    }

    fn emit_call(&self, code: &mut Builder, arguments: Vec<Atom>) -> Vec<Atom> {
        code.emit(Op::Call(self.function, arguments), &types_of(&self.outputs))
    }
}

fn add_function(
    program: &mut Program,
    name: &str,
    params: &[Leaf],
    span: Span,
    build: impl FnOnce(&mut Builder, &[Atom]) -> Vec<Atom>,
) -> FunctionId {
    let mut code = Builder::default();
    code.span = span;
    let lambda = code.lambda(&types_of(params), |code, arguments| build(code, &arguments));
    program.functions.push(code.finish(name.to_owned(), lambda));
    FunctionId(program.functions.len() - 1)
}

/// Requires the argument of this name to have the first `rank` sizes of `like`.
fn require_sizes(code: &mut Builder, name: &str, argument: Atom, like: Atom, rank: usize) {
    for axis in 0..rank {
        let (found, wanted) = (code.size(argument, axis), code.size(like, axis));
        let equal = code.scalar(ScalarOp::Equal, &[found, wanted]);
        let before = Piece::Text(format!("{WRONG_SIZES}: `{name}` has an array of size ").into());
        let between = Piece::Text(" where its type needs ".into());
        code.check(equal, vec![before, Piece::Value(found), between, Piece::Value(wanted)]);
    }
}

fn require_seed_shapes(code: &mut Builder, leaves: &[Leaf], seeds: &[Atom], primals: &[Atom]) {
    for ((leaf, &seed), &primal) in leaves.iter().zip(seeds).zip(primals) {
        require_sizes(code, &leaf.name, seed, primal, leaf.ty.rank);
    }
}

/// The flags say which inputs and outputs take part.
pub(super) enum Step {
    /// It takes the inputs and then a seed for each flagged leaf on one side, and gives those on the other side.
    Derivative { is_reverse: bool, inputs: Vec<bool>, outputs: Vec<bool> },
    /// The flagged inputs, and all outputs, get one more dimension in front.
    Map { inputs: Vec<bool> },
}

impl Step {
    pub(super) fn parse(text: &str, flat: &Flat) -> Option<Self> {
        let flags = |digits: &str, leaves: &[Leaf], takes_any_type: bool| {
            let flag = |(digit, leaf): (char, &Leaf)| match digit {
                '0' => Some(false),
                '1' if takes_any_type || leaf.ty.element.is_float() => Some(true),
                _ => None,
            };
            let fits = digits.len() == leaves.len() && digits.contains('1');
            digits.chars().zip(leaves).map(flag).collect::<Option<Vec<_>>>().filter(|_| fits)
        };
        match text.split(':').collect::<Vec<_>>()[..] {
            [mode @ ("jvp" | "vjp"), inputs, outputs] => Some(Self::Derivative {
                is_reverse: mode == "vjp",
                inputs: flags(inputs, &flat.inputs, false)?,
                outputs: flags(outputs, &flat.outputs, false)?,
            }),
            ["map", inputs] => Some(Self::Map { inputs: flags(inputs, &flat.inputs, true)? }),
            _ => None,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Derivative { is_reverse: true, .. } => "vjp",
            Self::Derivative { is_reverse: false, .. } => "jvp",
            Self::Map { .. } => "map",
        }
    }

    pub(super) fn apply(&self, program: &mut Program, flat: &Flat) -> Flat {
        match self {
            Self::Derivative { is_reverse, inputs, outputs } => derivative(program, flat, *is_reverse, inputs, outputs),
            Self::Map { inputs } => map(program, flat, inputs),
        }
    }
}

fn derivative(program: &mut Program, flat: &Flat, is_reverse: bool, varied: &[bool], observed: &[bool]) -> Flat {
    let suffix = if is_reverse { "adjoint" } else { "tangent" };
    let rename = |leaf: Leaf| Leaf { name: format!("{}_{suffix}", leaf.name), ..leaf };
    let [inputs, outputs] = [pick(&flat.inputs, varied), pick(&flat.outputs, observed)];
    let [inputs, outputs] = [inputs, outputs].map(|leaves| Vec::from_iter(leaves.into_iter().map(rename)));
    let (seed_leaves, derived) = if is_reverse { (&outputs, &inputs) } else { (&inputs, &outputs) };
    let validate = |code: &mut Builder, arguments: &[Atom]| {
        let (primals, seeds) = arguments.split_at(flat.inputs.len());
        flat.emit_validation(code, primals);
        if !is_reverse {
            require_seed_shapes(code, seed_leaves, seeds, &pick(primals, varied));
        }
    };
    let function = |code: &mut Builder, arguments: &[Atom]| {
        let (primals, seeds) = arguments.split_at(flat.inputs.len());
        let function = code.lambda(&types_of(&inputs), |code, varying| {
            let results = pick(&flat.emit_call(code, replace(primals, varied, &varying)), observed);
            // A result's shape may depend on data, so its adjoint can't be checked any sooner.
            if is_reverse {
                require_seed_shapes(code, seed_leaves, seeds, &results);
            }
            results
        });
        let (inputs, seeds) = (pick(primals, varied), seeds.to_vec());
        let op = if is_reverse {
            Op::Vjp { function, inputs, adjoints: seeds }
        } else {
            Op::Jvp { function, inputs, tangents: seeds }
        };
        code.emit(op, &[types_of(&outputs), types_of(derived)].concat()).split_off(outputs.len())
    };
    Flat::new(program, ([&flat.inputs[..], seed_leaves].concat(), derived.clone(), flat.span), validate, function)
}

fn map(program: &mut Program, flat: &Flat, mapped: &[bool]) -> Flat {
    let stack = |leaf: &Leaf| Leaf { ty: leaf.ty.stacked(), ..leaf.clone() };
    let input = |(leaf, &is_mapped): (&Leaf, &bool)| if is_mapped { stack(leaf) } else { leaf.clone() };
    let (inputs, outputs) = (flat.inputs.iter().zip(mapped).map(input), flat.outputs.iter().map(stack));
    let rows = pick(&flat.inputs, mapped);
    let validate = |code: &mut Builder, arguments: &[Atom]| {
        let arrays = pick(arguments, mapped);
        rows.iter().zip(&arrays).for_each(|(leaf, &array)| require_sizes(code, &leaf.name, array, arrays[0], 1));
    };
    let function = |code: &mut Builder, arguments: &[Atom]| {
        let body = code.lambda(&[vec![Type::I64], types_of(&rows)].concat(), |code, index_and_rows| {
            let arguments = replace(arguments, mapped, &index_and_rows[1..]);
            flat.emit_validation(code, &arguments);
            flat.emit_call(code, arguments)
        });
        // A host knows the shapes of an empty batch's results, and makes no call for one.
        let empty_rows = flat.outputs.iter().map(|leaf| vec![Atom::size(0); leaf.ty.rank]).collect();
        let arrays = pick(arguments, mapped);
        let count = code.size(arrays[0], 0);
        code.map(count, arrays, body, empty_rows)
    };
    Flat::new(program, (inputs.collect(), outputs.collect(), flat.span), validate, function)
}

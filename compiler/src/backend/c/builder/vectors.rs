//! Vectors, in the extensions of C that GCC and Clang share. The few instructions that those lack are inline assembly,
//! since the headers of intrinsics take longer to compile than most programs.

use super::CBuilder;
use super::predicates::{float_suffix, size_letter};
use crate::backend::c::text::vector_type;
use crate::backend::code::{Kind, PredicateBuilder, Routine, Value, VectorBuilder};
use crate::backend::target::{AVX2, AVX512, BASELINE, TARGETS, immediate};
use crate::ir::ScalarOp;
use crate::scalar::Scalar;

/// What goes in the head of a function for each target.
pub const ATTRIBUTES: [&str; 4] = ["", "FUT_AVX2 ", "FUT_AVX512 ", ""];
/// What goes before the code of each target that only some builds have.
pub const CONDITIONS: [&str; 4] = ["", "#if FUT_HAS_TARGET(1)\n", "#if FUT_HAS_TARGET(2)\n", "#if FUT_ONLY_TARGET\n"];

/// The body of a function that makes the best of these calls, which has one for each target.
pub fn dispatcher(calls: &[String]) -> String {
    let wider = [2, 1]
        .map(|at| format!("{}  if (fut_instruction_set(ctx) >= {at}) return {};\n#endif\n", CONDITIONS[at], calls[at]));
    // A C compiler drops what only dead code calls, and gives no warning.
    format!("{}{}  if (true) return {};\n#endif\n  return {};\n", wider.concat(), CONDITIONS[3], calls[3], calls[0])
}

/// A vector type, and its twin for memory that may have any alignment and type.
pub fn definition(ty: Scalar, lanes: usize) -> String {
    let (element, name, bytes) = (ty.c_name(), vector_type(ty, lanes), ty.size() * lanes);
    format!(
        "typedef {element} {name} __attribute__((vector_size({bytes})));\n\
         typedef {element} {name}_loose __attribute__((vector_size({bytes}), aligned(1), may_alias));\n"
    )
}

impl CBuilder {
    pub(super) fn lanes(&self, vector: Value) -> usize {
        self.kind(vector).lanes()
    }

    fn type_name(&mut self, ty: Scalar, lanes: usize) -> String {
        self.vector_types.insert((ty, lanes));
        vector_type(ty, lanes)
    }

    /// A new local that a statement sets, given its name.
    pub(super) fn define_by(&mut self, kind: Kind, statement: impl FnOnce(&str) -> String) -> Value {
        let local = self.local(kind);
        let (declarator, name) = (crate::backend::c::text::declarator(kind), format!("v{local}"));
        self.push(format!("{declarator}{name}; {};", statement(&name)), Some(local));
        Value::Local(local)
    }

    fn has_avx(&self) -> bool {
        matches!(self.routines[self.function.routine].target, AVX2 | AVX512)
    }

    /// SSE code stalls while the upper halves of registers are in use. GCC leaves them so if it can see the callee.
    pub(super) fn prepare_call(&mut self, Routine(callee): Routine) {
        if self.has_avx() && self.routines[callee].target == BASELINE {
            self.line("FUT_CLEAR_UPPER_HALVES();".to_owned());
        }
    }

    /// The instruction for a conversion to another size that GCC would do in halves.
    fn resizing_instruction(&self, from: Scalar, to: Scalar, lanes: usize) -> Option<String> {
        use Scalar::{F32, F64, I32};
        let letter = |ty: Scalar| size_letter(ty.size());
        let (bytes, are_integers) = (from.size().max(to.size()) * lanes, from.is_integer() && to.is_integer());
        Some(match (from, to) {
            _ if bytes < 16 || !self.has_avx() => return None,
            _ if are_integers && from.size() < to.size() => {
                format!("vpmov{}x{}{}", if from.is_signed() { "s" } else { "z" }, letter(from), letter(to))
            }
            _ if bytes < 32 => return None,
            (F32, F64) => "vcvtps2pd".to_owned(),
            (F64, F32) => "vcvtpd2ps".to_owned(),
            (I32, F64) => "vcvtdq2pd".to_owned(),
            (F64, I32) => "vcvttpd2dq".to_owned(),
            _ if are_integers && from.size() > to.size() && self.routines[self.function.routine].target == AVX512 => {
                format!("vpmov{}{}", letter(from), letter(to))
            }
            _ => return None,
        })
    }

    fn square_root(&mut self, vector: Value) -> Value {
        let (ty, lanes, operand) = (self.element(vector), self.lanes(vector), self.read(vector));
        let (kind, suffix) = (Kind::Vector(ty, lanes), if ty == Scalar::F32 { "ps" } else { "pd" });
        match ty.size() * lanes {
            ..16 => self.define(kind, &format!("{{sqrtf({operand}[0]), sqrtf({operand}[1])}}")),
            _ if self.has_avx() => self.define_by(kind, |it| format!("FUT_AVX_SQRT({suffix}, {it}, {operand})")),
            _ => self.define_by(kind, |it| format!("FUT_SQRT_{suffix}({it}, {operand})")),
        }
    }
}

impl VectorBuilder for CBuilder {
    fn only_target(&self) -> Option<usize> {
        self.target
    }

    fn vector(&mut self, lanes: &[Value], ty: Scalar) -> Value {
        let kind = Kind::Vector(ty, lanes.len());
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            let repeated = format!("{{FUT_TIMES{}({})}}", lanes.len(), self.read(lanes[0]));
            return self.define(kind, &repeated);
        }
        let elements = self.read_all(lanes).join(", ");
        if lanes.len() > 2 && lanes.iter().any(|lane| matches!(lane, Value::Local(_))) {
            return self.define_by(kind, |it| format!("FUT_ASSEMBLE({it}, {elements})"));
        }
        self.define(kind, &format!("{{{elements}}}"))
    }

    fn lane(&mut self, vector: Value, lane: usize) -> Value {
        let element = format!("{}[{lane}]", self.read(vector));
        self.define(Kind::Scalar(self.element(vector)), &element)
    }

    fn halves(&mut self, vector: Value) -> [Value; 2] {
        if let Some(halves) = self.halves_of_bits(vector) {
            return halves;
        }
        let (ty, lanes) = (self.element(vector), self.lanes(vector) / 2);
        [0, lanes].map(|first| {
            let whole = self.read(vector);
            self.define_by(Kind::Vector(ty, lanes), |it| format!("FUT_PART({it}, {whole}, {first}, {lanes})"))
        })
    }

    fn shuffle(&mut self, vectors: [Value; 2], picks: &[usize]) -> Value {
        let (ty, picks) = (self.element(vectors[0]), Vec::from_iter(picks.iter().map(usize::to_string)));
        let (indices, vectors) = (self.type_name(ty.signed(), picks.len()), self.read_all(&vectors).join(", "));
        self.define(Kind::Vector(ty, picks.len()), &format!("FUT_SHUFFLE({indices}, {vectors}, {})", picks.join(", ")))
    }

    fn join(&mut self, halves: [Value; 2]) -> Value {
        if let Some(whole) = self.joined_bits(halves) {
            return whole;
        }
        let (ty, lanes, halves) =
            (self.element(halves[0]), 2 * self.lanes(halves[0]), self.read_all(&halves).join(", "));
        self.define_by(Kind::Vector(ty, lanes), |it| format!("FUT_JOIN({it}, {halves}, {lanes})"))
    }

    fn load_vector(&mut self, address: Value, offset: Value, ty: Scalar, lanes: usize) -> Value {
        let load = format!("*({}_loose *)({} + {})", vector_type(ty, lanes), self.read(address), self.read(offset));
        self.define(Kind::Vector(ty, lanes), &load)
    }

    fn store_vector(&mut self, address: Value, offset: Value, vector: Value) {
        let ty = vector_type(self.element(vector), self.lanes(vector));
        let line = format!("*({ty}_loose *)({} + {}) = {};", self.read(address), self.read(offset), self.read(vector));
        self.line(line);
    }

    fn uniform_mask(&mut self, holds: Value, ty: Scalar, lanes: usize) -> Value {
        let holds = self.read(holds);
        if self.may_be_bits(ty, lanes) {
            return self.define_bits(ty, lanes, |it| format!("FUT_AS_BITS({it}, (uint{lanes}_t)-(int){holds})"));
        }
        self.define(Kind::Vector(ty, lanes), &format!("{{FUT_TIMES{lanes}(({})-(int){holds})}}", ty.c_name()))
    }

    fn bits(&mut self, mask: Value) -> Value {
        let (ty, lanes, kind) = (self.element(mask), self.lanes(mask), Kind::Scalar(Scalar::U64));
        if self.may_be_bits(ty, lanes) {
            let bits = self.read_bits(mask);
            return self.define(kind, &bits);
        }
        let (mask, instruction) =
            (self.read(mask), ["pmovmskb", "", "movmskps", "movmskpd"][ty.size().ilog2() as usize]);
        match ty.size() * lanes {
            16 | 32 if !instruction.is_empty() => {
                let prefix = if self.has_avx() { "\"v\"" } else { "FUT_VEX" };
                self.define_by(kind, |it| format!("FUT_SIGNS({prefix}, {instruction}, {it}, {mask})"))
            }
            _ => self.define_by(kind, |it| format!("FUT_SIGNS_BY_LANE({it}, {mask})")),
        }
    }

    fn predicated(&mut self) -> &mut dyn PredicateBuilder {
        self
    }

    fn any(&mut self, mask: Value) -> Value {
        let (bytes, kind) = (self.element(mask).size() * self.lanes(mask), Kind::Scalar(Scalar::Bool));
        if self.may_be_bits(self.element(mask), self.lanes(mask)) {
            let (size, bits) = (size_letter(self.lanes(mask) / 8), self.read_bits(mask));
            return self.define_by(kind, |it| format!("FUT_ANY_BITS({size}, {it}, {bits})"));
        }
        let mask = self.read(mask);
        match bytes {
            ..16 => self.define(kind, &format!("(uint{}_t){mask} != 0", 8 * bytes)),
            _ if self.has_avx() => self.define_by(kind, |it| format!("FUT_AVX_ANY({it}, {mask})")),
            _ => {
                let words = self.type_name(Scalar::U64, 2);
                self.define_by(kind, |it| format!("FUT_ANY({it}, ({words}){mask})"))
            }
        }
    }

    fn instruction(&mut self, op: ScalarOp, operands: &[Value]) -> Option<Value> {
        use ScalarOp::*;
        let (kind, target) = (self.kind(operands[0]), self.routines[self.function.routine].target);
        let has_avx512 = target == AVX512;
        let (ty, registers) = (kind.element(), if has_avx512 { "v" } else { "x" });
        let (letter, sign) = (size_letter(ty.size()), if ty.is_signed() { "s" } else { "u" });
        let (floats, round) = (float_suffix(ty), if has_avx512 { "vrndscale" } else { "vround" });
        let instruction = match op {
            _ if !TARGETS[target].has_instruction(op, ty, kind.lanes()) => return None,
            Round | Floor | Ceil => format!("{round}{} ${},", floats?, immediate(op)),
            Fma => format!("vfmadd213{}", floats?),
            Min | Max if ty.is_float() => format!("vrange{} ${},", floats?, immediate(op)),
            Min => format!("vpmin{sign}{letter}"),
            Max => format!("vpmax{sign}{letter}"),
            _ => format!("vpabs{letter}"),
        };
        let form = if ty.is_float() && operands.len() == 2 {
            "EXTREMUM"
        } else {
            ["UNARY", "BINARY", "TERNARY"][operands.len() - 1]
        };
        let operands = self.read_all(operands).join(", ");
        Some(self.define_by(kind, |it| format!("FUT_{form}(\"{instruction}\", \"{registers}\", {it}, {operands})")))
    }

    fn multiply_halves(&mut self, operands: [Value; 2]) -> Option<Value> {
        self.has_avx().then(|| {
            let (kind, operands) = (self.kind(operands[0]), self.read_all(&operands).join(", "));
            self.define_by(kind, |it| format!("FUT_BINARY(\"vpmuludq\", \"v\", {it}, {operands})"))
        })
    }

    fn lanewise(&mut self, op: ScalarOp, operands: &[Value], ty: Scalar) -> Value {
        use ScalarOp::*;
        if op == Sqrt {
            return self.square_root(operands[0]);
        }
        if let Some(result) = self.with_bits(op, operands, ty) {
            return result;
        }
        let (from, lanes) = (self.element(operands[0]), self.lanes(operands[0]));
        let lanes = if op == Reinterpret { lanes * from.size() / ty.size() } else { lanes };
        if let Some(instruction) = (op == Convert).then(|| self.resizing_instruction(from, ty, lanes)).flatten() {
            let operand = self.read(operands[0]);
            return self
                .define_by(Kind::Vector(ty, lanes), |it| format!("FUT_AVX_CONVERT({instruction}, {it}, {operand})"));
        }
        let (result, operands) = (vector_type(ty, lanes), self.read_all(operands));
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        // Signed lanes must not overflow, and they shift their sign in.
        let wraps =
            from.is_signed() && matches!(op, Add | Subtract | Multiply | Negate | ShiftLeft | ShiftRightLogical);
        let cast = if wraps { format!("({})", self.type_name(from.unsigned(), lanes)) } else { String::new() };
        let binary = |symbol: &str| format!("({result})({cast}{a} {symbol} {cast}{b})");
        let expression = match op {
            Add => binary("+"),
            Subtract => binary("-"),
            Multiply => binary("*"),
            Divide | Quotient => binary("/"),
            And => binary("&"),
            Or => binary("|"),
            Xor => binary("^"),
            ShiftLeft => binary("<<"),
            ShiftRight | ShiftRightLogical => binary(">>"),
            Equal => binary("=="),
            NotEqual => binary("!="),
            Less => binary("<"),
            LessEqual => binary("<="),
            Negate => format!("({result})-{cast}{a}"),
            Not => format!("~{a}"),
            Select => {
                let bits = vector_type(from, lanes);
                format!("({result})(({a} & ({bits}){}) | (~{a} & ({bits}){b}))", operands[1])
            }
            Reinterpret => format!("({result}){a}"),
            Convert => format!("__builtin_convertvector({a}, {result})"),
            _ => unreachable!("{op:?} is made of other operations"),
        };
        self.define(Kind::Vector(ty, lanes), &expression)
    }
}

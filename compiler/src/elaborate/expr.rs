//! Expressions.

use super::Elaborator;
use super::frame::{Bound, FrameId};
use super::long_match::MOST_IN_TURN;
use super::shape::Shape;
use super::value::{Closure, Code, Value};
use crate::diagnostic::Result;
use crate::ir::{self, Atom, Constant, Op, Piece, ScalarOp};
use crate::scalar::Scalar;
use crate::stack;
use crate::typed::{
    Argument, Attribute, Binding, Expr, ExprKind, Literal, Name, Type, TypeArg, VarId, compare_fields, is_tuple,
};

pub(super) fn literal(literal: Literal, ty: &Type) -> Atom {
    let &Type::Scalar(ty) = ty else { unreachable!("a literal is a scalar") };
    Atom::Constant(match literal {
        Literal::Integer(value) => Constant::integer(ty, value),
        Literal::Float(value) => Constant::float(ty, value),
        Literal::Bool(value) => Constant::bool(value),
    })
}

impl Elaborator<'_> {
    pub(super) fn expr(&mut self, expr: &Expr, frame: FrameId) -> Result<Value> {
        // A failure inside the prelude is reported where the user called it.
        let outer = self.code.span;
        if !self.in_prelude(expr.span) {
            self.code.span = expr.span;
        }
        if stack::is_half_used() {
            let error =
                self.error("calls and expressions nest too deeply here for the memory that the compiler may use");
            return Err(error.hint("if `ulimit -v` is set, raise it"));
        }
        let value = self.evaluate(expr, frame)?;
        if !expr.binds.is_empty() {
            self.read_sizes(&expr.ty, &value, &expr.binds, frame);
        }
        self.code.span = outer;
        Ok(value)
    }

    pub(super) fn scalar(&mut self, expr: &Expr, frame: FrameId) -> Result<Atom> {
        Ok(self.expr(expr, frame)?.atom())
    }

    fn exprs(&mut self, exprs: &[Expr], frame: FrameId) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr, frame)).collect()
    }

    fn evaluate(&mut self, expr: &Expr, frame: FrameId) -> Result<Value> {
        Ok(match &expr.kind {
            ExprKind::Literal(value) => Value::Scalar(literal(*value, &expr.ty)),
            ExprKind::String(bytes) => {
                let bytes =
                    bytes.iter().map(|&byte| Constant::integer(Scalar::U8, byte.into()).into()).collect::<Vec<_>>();
                let array = if bytes.is_empty() {
                    self.code.zeros(Scalar::U8, &[Atom::size(0)])
                } else {
                    self.stack_leaves(bytes)
                };
                Value::array(Value::Scalar(array))
            }
            ExprKind::Var(id, arguments) => self.variable(*id, arguments, frame)?,
            ExprKind::Hole => {
                self.code.check(Atom::FALSE, vec![Piece::Text("the program reached a hole".into())]);
                let shape = self.shape(&expr.ty, frame, false);
                self.blank(&shape, frame)
            }
            ExprKind::Record(fields) if fields.is_empty() => Value::UNIT,
            ExprKind::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| Ok((name.clone(), self.expr(field, frame)?)));
                let mut fields = fields.collect::<Result<Vec<_>>>()?;
                fields.sort_by(|(a, _), (b, _)| compare_fields(a, b));
                Value::Record(fields.into())
            }
            ExprKind::Array(rows) if rows.is_empty() => {
                let shape = self.shape(&expr.ty, frame, true);
                let empty = self.blank(&shape, frame);
                self.require_shape(&empty, &shape, "an empty array has size {} in place of the negative size {}");
                empty
            }
            ExprKind::Array(rows) => {
                let rows = self.exprs(rows, frame)?;
                self.stack(&rows)
            }
            ExprKind::Range { start, second, end, kind } => {
                let start = self.scalar(start, frame)?;
                let second = second.as_ref().map(|second| self.scalar(second, frame)).transpose()?;
                let end = self.scalar(end, frame)?;
                self.range(start, second, end, *kind)
            }
            ExprKind::Constructor(name, payload) => self.construct(name, payload, &expr.ty, frame)?,
            ExprKind::Field(record, name) => {
                let record = self.expr(record, frame)?;
                record.fields()[record.field_position(name)].1.clone()
            }
            ExprKind::Index(array, indices) => self.index_expr(array, indices, frame)?,
            ExprKind::Update { target, steps, value } => self.update_expr(target, steps, value, frame)?,
            ExprKind::Negate(operand) | ExprKind::Not(operand) => {
                let op = if matches!(expr.kind, ExprKind::Not(_)) { ScalarOp::Not } else { ScalarOp::Negate };
                let operand = self.scalar(operand, frame)?;
                Value::Scalar(self.code.scalar(op, &[operand]))
            }
            ExprKind::And(left, right) => {
                let left = self.scalar(left, frame)?;
                self.branch(left, |this| this.nested(right, frame), |_| Ok(Value::Scalar(Atom::FALSE)))?
            }
            ExprKind::Or(left, right) => {
                let left = self.scalar(left, frame)?;
                self.branch(left, |_| Ok(Value::Scalar(Atom::TRUE)), |this| this.nested(right, frame))?
            }
            ExprKind::Apply { function, arguments, infix } => {
                let mut values = vec![Value::UNIT; arguments.len()];
                for step in 0..arguments.len() {
                    let at = if *infix { step } else { arguments.len() - 1 - step };
                    values[at] = self.argument(&arguments[at], frame)?;
                }
                let function = self.expr(function, frame)?;
                self.apply(&function, values)?
            }
            ExprKind::RightSection { operator, right } => {
                let right = self.argument(right, frame)?;
                Value::function(Code::Flipped, frame, vec![self.expr(operator, frame)?, right])
            }
            ExprKind::Lambda(function) => Value::function(Code::Lambda(function.clone()), frame, Vec::new()),
            ExprKind::Let(bindings, body) => {
                for binding in bindings {
                    match binding {
                        Binding::Value { sizes, pattern, value } => {
                            let value = self.expr(value, frame)?;
                            self.bind_pattern(pattern, &value, sizes, frame);
                        }
                        Binding::Function(definition) => self.define(definition, frame),
                    }
                }
                self.expr(body, frame)?
            }
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.scalar(condition, frame)?;
                self.branch(condition, |this| this.nested(then, frame), |this| this.nested(otherwise, frame))?
            }
            ExprKind::Match(subject, cases) => {
                let subject = self.expr(subject, frame)?;
                let elaborate = if cases.len() > MOST_IN_TURN { Self::long_match } else { Self::cases };
                elaborate(self, &subject, cases, frame)?
            }
            ExprKind::Loop(it) => self.loop_expr(it, frame)?,
            ExprKind::Assert { condition, body } => {
                let holds = self.scalar(condition, frame)?;
                if !self.unchecked {
                    let text = self.sources.text(condition.span).split_whitespace().collect::<Vec<_>>().join(" ");
                    self.code.check(holds, vec![Piece::Text(format!("this assertion is false: {text}").into())]);
                }
                self.expr(body, frame)?
            }
            ExprKind::Coerce(inner) => {
                let (value, shape) = (self.expr(inner, frame)?, self.shape(&expr.ty, frame, true));
                self.require_shape(&value, &shape, "an array of size {} can't be coerced to size {}");
                value
            }
            ExprKind::Attribute(attribute, inner) => self.attributed(attribute, inner, frame)?,
        })
    }

    /// Evaluates in a frame of its own, so that what it binds stays inside the IR body that it is in.
    pub(super) fn nested(&mut self, expr: &Expr, frame: FrameId) -> Result<Value> {
        let frame = self.frames.child(frame);
        self.expr(expr, frame)
    }

    fn argument(&mut self, Argument { value, size }: &Argument, frame: FrameId) -> Result<Value> {
        let value = self.expr(value, frame)?;
        if let Some(size) = *size {
            self.frames.bind(frame, size, value.clone());
        }
        Ok(value)
    }

    pub(super) fn variable(&mut self, id: VarId, arguments: &[TypeArg], frame: FrameId) -> Result<Value> {
        let value = match self.frames.value(frame, id).cloned() {
            Some(Bound::Value(Value::Function(closure))) if !arguments.is_empty() => {
                let frame = self.frames.instantiate(closure.frame, closure.code.type_params(), arguments, frame);
                Some(Value::Function(Closure { frame, ..(*closure).clone() }.into()))
            }
            Some(Bound::Value(value)) => Some(value),
            Some(Bound::Size(size, caller)) => self.size(&size, caller).map(Value::Scalar),
            Some(Bound::Constant(definition, home)) => Some(self.constant(&definition, home, arguments, frame)?),
            Some(Bound::SizeOfConstant(size, definition, home)) => {
                let (value, scratch) = (self.constant(&definition, home, &[], frame)?, self.frames.child(home));
                self.read_sizes(&definition.function.result.ty, &value, &[size], scratch);
                if let Some(Bound::Value(size)) = self.frames.value(scratch, size) { Some(size.clone()) } else { None }
            }
            None => None,
        };
        value.ok_or_else(|| {
            self.error(format!(
                "the size `{}` is needed here, before any array has it",
                self.names.vars[id.0 as usize].0
            ))
            .hint("bind the array that has this size with `let` first")
        })
    }

    fn stack_leaves(&mut self, rows: Vec<Atom>) -> Atom {
        let (element, row_shape) = (self.code.ty(rows[0]).element, self.code.shape(rows[0]));
        for &row in &rows[1..] {
            let shape = self.code.shape(row);
            self.require_same(&shape, &row_shape);
        }
        let shape = [vec![Atom::size(rows.len() as i64)], row_shape].concat();
        self.code.emit_shaped(Op::Stack(rows), element, &shape)
    }

    fn stack(&mut self, rows: &[Value]) -> Value {
        let leaves: Vec<Vec<Atom>> = rows.iter().map(Value::leaves).collect();
        let columns: Vec<Atom> =
            (0..leaves[0].len()).map(|at| self.stack_leaves(leaves.iter().map(|row| row[at]).collect())).collect();
        Value::array(rows[0].with_leaves(&columns))
    }

    fn construct(&mut self, name: &Name, payload: &[Expr], ty: &Type, frame: FrameId) -> Result<Value> {
        let mut payload = self.exprs(payload, frame)?;
        let Shape::Sum(shapes) = self.shape(ty, frame, true) else { unreachable!("a constructor makes a sum") };
        let position = shapes.iter().position(|(it, _)| it == name).expect("the type checker found the constructor");
        let variant = |(it, shapes): &(Name, Vec<Shape>)| {
            (
                it.clone(),
                if it == name {
                    std::mem::take(&mut payload)
                } else {
                    shapes.iter().map(|shape| self.blank(shape, frame)).collect()
                },
            )
        };
        Ok(Value::Sum(Self::tag(position, shapes.len()), shapes.iter().map(variant).collect()))
    }

    /// The attributes that aren't here are hints that this compiler has no use for.
    fn attributed(&mut self, attribute: &Attribute, inner: &Expr, frame: FrameId) -> Result<Value> {
        // Packages write `#[blank] [][0]` for a value of an unknown type, so the expression must not run.
        if matches!(&*attribute.name, "blank" | "scratch") && !finds_sizes(inner) {
            let shape = self.shape(&inner.ty, frame, true);
            if shape.is_complete() {
                return Ok(self.blank(&shape, frame));
            }
        }
        let outer = self.unchecked;
        self.unchecked |= &*attribute.name == "unsafe" && (!self.always_safe || self.in_prelude(inner.span));
        let value = self.expr(inner, frame);
        self.unchecked = outer;
        let (value, argument) = (value?, attribute.arguments.iter().flatten().next().map(|it| it.name.to_string()));
        Ok(match (&*attribute.name, argument, &value) {
            ("opaque", ..) => value.map(&mut |leaf| self.code.emit_one(Op::Opaque(leaf), self.code.ty(leaf))),
            ("trace", label, _) => {
                let label = label.unwrap_or_else(|| self.sources.place(self.code.span));
                let mut pieces = vec![Piece::Text(format!("{label}: ").into())];
                show(&value, &mut pieces);
                self.code.emit(Op::Trace(pieces), &[]);
                value
            }
            ("stripmine", Some(levels), _) if let Ok(levels) = levels.parse() => {
                self.program.strip_mined.push(ir::StripMined { span: inner.span, levels });
                value
            }
            ("param", Some(name), &Value::Scalar(default)) if self.code.ty(default) == ir::Type::I64 => {
                Value::Scalar(self.code.emit_one(Op::Tunable { name, default }, ir::Type::I64))
            }
            _ => value,
        })
    }
}

/// Whether some size is known only once the expression has been evaluated.
fn finds_sizes(expr: &Expr) -> bool {
    let mut finds = !expr.binds.is_empty()
        || match &expr.kind {
            ExprKind::Apply { arguments, .. } => arguments.iter().any(|argument| argument.size.is_some()),
            ExprKind::RightSection { right, .. } => right.size.is_some(),
            _ => false,
        };
    expr.each_child(&mut |child| finds = finds || finds_sizes(child));
    finds
}

/// A record is shown by its fields, and an array of records or a sum by its leaves.
fn show(value: &Value, pieces: &mut Vec<Piece>) {
    let text = |text: &str| Piece::Text(text.into());
    match value {
        Value::Unit(_) => pieces.push(text("()")),
        Value::Function(_) | Value::Stream(..) => pieces.push(text("<function>")),
        Value::Record(fields) => {
            let is_tuple = is_tuple(fields.iter().map(|(name, _)| name));
            for (at, (name, field)) in fields.iter().enumerate() {
                pieces.push(text(if at > 0 {
                    ", "
                } else if is_tuple {
                    "("
                } else {
                    "{"
                }));
                pieces.extend((!is_tuple).then(|| text(&format!("{name} = "))));
                show(field, pieces);
            }
            pieces.push(text(if is_tuple { ")" } else { "}" }));
        }
        _ => pieces.extend(value.leaves().into_iter().flat_map(|leaf| [text(" "), Piece::Value(leaf)]).skip(1)),
    }
}

//! Finds recursion that can't end, which shows that an earlier binding of the name was meant.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::context::Context;
use crate::source::FileId;
use crate::typed::{
    Binding, Definition, Expr, ExprKind, Function, Literal, LoopForm, Name, Pattern, PatternKind, RangeKind, Size,
    Type, VarId,
};

/// How many calls of other functions are followed.
const MOST_CALLS: usize = 1000;

/// Whether it is certain that no recursive call of a definition returns.
pub fn recursion_never_returns(definition: &Definition, cx: &Context) -> bool {
    let mut interpreter = Interpreter { own: definition, cx, calls_left: MOST_CALLS };
    Repeats { own: definition, cx, renamed: FxHashMap::default() }.in_every_use(&definition.function.body)
        || interpreter.expr(&definition.function.body, &Env::default()).is_err()
}

/// Looks for calls of a definition with the very arguments that it was given.
struct Repeats<'p> {
    own: &'p Definition,
    cx: &'p Context,
    /// What each variable stands for that a `let` has bound to a whole expression.
    renamed: FxHashMap<VarId, &'p Expr>,
}

impl<'p> Repeats<'p> {
    fn in_every_use(&mut self, expr: &'p Expr) -> bool {
        let (function, arguments) = self.as_call(expr);
        if matches!(function.kind, ExprKind::Var(id, _) if id == self.own.id) {
            let params = &self.own.function.params;
            return params.len() == arguments.len()
                && params.iter().zip(arguments).all(|(param, argument)| self.rebuilds(&param.pattern, argument));
        }
        if let ExprKind::Let(bindings, _) = &expr.kind {
            for binding in bindings {
                if let Binding::Value { pattern: Pattern { kind: PatternKind::Var(id), .. }, value, .. } = binding {
                    self.renamed.insert(*id, value);
                }
            }
        }
        let mut holds = true;
        expr.each_child(&mut |child| holds = holds && self.in_every_use(child));
        holds
    }

    /// A function and all its arguments, also those that come through pipes.
    fn as_call(&self, expr: &'p Expr) -> (&'p Expr, Vec<&'p Expr>) {
        let ExprKind::Apply { function, arguments, .. } = &expr.kind else { return (expr, Vec::new()) };
        let (function, arguments) = match (self.piped_function(function), &arguments[..]) {
            (Some(at), [_, _]) => (&arguments[at].value, &arguments[1 - at..2 - at]),
            _ => (&**function, &arguments[..]),
        };
        let (function, earlier) = self.as_call(function);
        (function, earlier.into_iter().chain(arguments.iter().map(|it| &it.value)).collect())
    }

    /// For a function such as `|>`, which only calls one of its two parameters with the other, which one that is.
    fn piped_function(&self, pipe: &Expr) -> Option<usize> {
        let ExprKind::Var(id, _) = &pipe.kind else { return None };
        let Function { params, body, .. } = &*self.cx.definitions.get(id)?.function;
        let ExprKind::Apply { function, arguments, .. } = &body.kind else { return None };
        let ([_, _], [argument]) = (&params[..], &arguments[..]) else { return None };
        let passes = |at: usize, expr| self.rebuilds(&params[at].pattern, expr);
        (0..2).find(|&at| passes(at, function) && passes(1 - at, &argument.value))
    }

    fn rebuilds(&self, pattern: &Pattern, expr: &Expr) -> bool {
        match (&pattern.kind, &expr.kind, &pattern.ty) {
            (_, ExprKind::Var(used, _), _) if self.renamed.contains_key(used) => {
                self.rebuilds(pattern, self.renamed[used])
            }
            (PatternKind::Var(bound), ExprKind::Var(used, _), _) => bound == used,
            (PatternKind::Record(parts), ExprKind::Record(values), Type::Record(fields)) => {
                let has = |part, name| values.iter().any(|(other, value)| other == name && self.rebuilds(part, value));
                parts.iter().zip(&**fields).all(|(part, (name, _))| has(part, name))
            }
            _ => false,
        }
    }
}

/// Evaluation has surely reached a recursive call.
struct Recurses;

/// What is known of a value: enough to tell which functions are surely called.
#[derive(Clone)]
enum Value<'p> {
    Unknown,
    /// The definition itself, which lacks this many arguments.
    Own(usize),
    /// A function that has had this many arguments.
    Closure(&'p Function, usize, Env<'p>),
    /// An operator and its second argument.
    Section(Rc<[Value<'p>; 2]>),
    /// An intrinsic, and the arguments that it has had.
    Intrinsic(&'p str, Vec<Value<'p>>),
    Record(Rc<[(Name, Value<'p>)]>),
    /// An integer above 0, or an array with that many rows.
    Positive,
}

impl Value<'_> {
    fn field(&self, name: &Name) -> Self {
        let Self::Record(fields) = self else { return Self::Unknown };
        fields.iter().find(|(other, _)| other == name).map_or(Self::Unknown, |(_, field)| field.clone())
    }
}

/// The variables that anything is known of, innermost first.
#[derive(Clone, Default)]
struct Env<'p>(Option<Rc<(VarId, Value<'p>, Env<'p>)>>);

impl<'p> Env<'p> {
    fn with(self, id: VarId, value: Value<'p>) -> Self {
        if let Value::Unknown = value { self } else { Self(Some(Rc::new((id, value, self)))) }
    }

    fn matching(self, pattern: &Pattern, value: Value<'p>) -> Self {
        match (&pattern.kind, &pattern.ty) {
            (PatternKind::Var(id), _) => self.with(*id, value),
            (PatternKind::Record(parts), Type::Record(fields)) => {
                parts.iter().zip(&**fields).fold(self, |env, (part, (name, _))| env.matching(part, value.field(name)))
            }
            _ => self,
        }
    }

    fn get(&self, id: VarId) -> Option<Value<'p>> {
        let mut bindings = std::iter::successors(self.0.as_deref(), |(_, _, outer)| outer.0.as_deref());
        bindings.find(|(bound, ..)| *bound == id).map(|(_, value, _)| value.clone())
    }
}

/// Follows the code that always runs, also through functions such as `|>`.
struct Interpreter<'p> {
    own: &'p Definition,
    cx: &'p Context,
    calls_left: usize,
}

impl<'p> Interpreter<'p> {
    fn expr(&mut self, expr: &'p Expr, env: &Env<'p>) -> Result<Value<'p>, Recurses> {
        let value = self.evaluate(expr, env)?;
        Ok(if let Type::Array(Size::Constant(1..), _) = expr.ty { Value::Positive } else { value })
    }

    fn evaluate(&mut self, expr: &'p Expr, env: &Env<'p>) -> Result<Value<'p>, Recurses> {
        match &expr.kind {
            ExprKind::Literal(Literal::Integer(1..)) => return Ok(Value::Positive),
            ExprKind::Range { start, second: None, end, kind: RangeKind::Through } => {
                // A range that includes its end has an element, or fails.
                return [start, end].iter().try_for_each(|it| self.expr(it, env).map(drop)).map(|()| Value::Positive);
            }
            ExprKind::Range { start, second: None, end, .. }
                if matches!(start.kind, ExprKind::Literal(Literal::Integer(0))) =>
            {
                return self.expr(end, env);
            }
            ExprKind::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| Ok((name.clone(), self.expr(field, env)?)));
                return fields.collect::<Result<_, _>>().map(Value::Record);
            }
            ExprKind::Field(record, name) => return Ok(self.expr(record, env)?.field(name)),
            ExprKind::Var(id, _) if *id == self.own.id => return Ok(Value::Own(self.own.function.params.len())),
            ExprKind::Var(id, _) => return Ok(env.get(*id).unwrap_or_else(|| self.global(*id))),
            ExprKind::Lambda(function) => return Ok(Value::Closure(function, 0, env.clone())),
            ExprKind::Attribute(_, inner) => return self.expr(inner, env),
            ExprKind::RightSection { operator, right } => {
                return Ok(Value::Section(Rc::new([self.expr(operator, env)?, self.expr(&right.value, env)?])));
            }
            ExprKind::Apply { function, arguments, .. } => {
                return arguments.iter().try_fold(self.expr(function, env)?, |function, argument| {
                    let argument = self.expr(&argument.value, env)?;
                    self.apply(function, argument)
                });
            }
            ExprKind::Let(bindings, body) => {
                let env = bindings.iter().try_fold(env.clone(), |env, binding| self.binding(binding, env))?;
                return self.expr(body, &env);
            }
            ExprKind::If { condition, then, otherwise } => self.choice(condition, [&**then, otherwise], env)?,
            ExprKind::Match(value, cases) => self.choice(value, cases.iter().map(|(_, body)| body), env)?,
            ExprKind::And(left, _) | ExprKind::Or(left, _) => drop(self.expr(left, env)?),
            ExprKind::Loop(repeat) => {
                let (LoopForm::Below(_, limit) | LoopForm::In(_, limit) | LoopForm::While(limit)) = &repeat.form;
                self.expr(&repeat.initial, env)?;
                if let Value::Positive = self.expr(limit, env)? {
                    self.expr(&repeat.body, env)?;
                }
            }
            _ => {
                let mut children = Vec::new();
                expr.each_child(&mut |child| children.push(child));
                children.into_iter().try_for_each(|child| self.expr(child, env).map(drop))?;
            }
        }
        Ok(Value::Unknown)
    }

    fn global(&self, id: VarId) -> Value<'p> {
        match self.cx.definitions.get(&id) {
            Some(it) if !it.function.params.is_empty() => Value::Closure(&it.function, 0, Env::default()),
            // The intrinsics are in the first file.
            None if self.cx.span(id).file == FileId(0) => Value::Intrinsic(self.cx.name(id), Vec::new()),
            _ => Value::Unknown,
        }
    }

    fn binding(&mut self, binding: &'p Binding, env: Env<'p>) -> Result<Env<'p>, Recurses> {
        Ok(match binding {
            Binding::Value { pattern, value, .. } => {
                let value = self.expr(value, &env)?;
                env.matching(pattern, value)
            }
            Binding::Function(local) => env.clone().with(local.id, Value::Closure(&local.function, 0, env)),
        })
    }

    fn choice(
        &mut self,
        chooser: &'p Expr,
        branches: impl IntoIterator<Item = &'p Expr>,
        env: &Env<'p>,
    ) -> Result<(), Recurses> {
        self.expr(chooser, env)?;
        if branches.into_iter().any(|branch| self.expr(branch, env).is_ok()) { Ok(()) } else { Err(Recurses) }
    }

    fn intrinsic(&mut self, name: &'p str, arguments: Vec<Value<'p>>) -> Result<Value<'p>, Recurses> {
        let mut call = |function: &Value<'p>, count: usize| {
            (0..count).try_fold(function.clone(), |partial, _| self.apply(partial, Value::Unknown))
        };
        match (name, &arguments[..]) {
            ("iota", [rows]) | ("zip", [rows, _]) | ("zip3", [rows, _, _]) => Ok(rows.clone()),
            ("map", [function, Value::Positive]) => call(function, 1).map(|_| Value::Positive),
            ("filter", [function, Value::Positive]) | ("jvp" | "vjp", [function, _, _]) => {
                call(function, 1).map(|_| Value::Unknown)
            }
            ("reduce" | "reduce_comm" | "scan", [operator, _, Value::Positive]) => {
                call(operator, 2).map(|_| Value::Unknown)
            }
            _ => Ok(Value::Intrinsic(name, arguments)),
        }
    }

    fn apply(&mut self, function: Value<'p>, argument: Value<'p>) -> Result<Value<'p>, Recurses> {
        match function {
            Value::Unknown | Value::Record(_) | Value::Positive => Ok(Value::Unknown),
            Value::Intrinsic(name, earlier) => self.intrinsic(name, [earlier, vec![argument]].concat()),
            Value::Own(1) => Err(Recurses),
            Value::Own(lacking) => Ok(Value::Own(lacking - 1)),
            Value::Section(section) => {
                let [operator, right] = (*section).clone();
                let partial = self.apply(operator, argument)?;
                self.apply(partial, right)
            }
            Value::Closure(function, given, env) => {
                let Some(param) = function.params.get(given) else { return Ok(Value::Unknown) };
                let env = env.matching(&param.pattern, argument);
                if given + 1 < function.params.len() {
                    return Ok(Value::Closure(function, given + 1, env));
                }
                // A function from outside that was given nothing known can't come back to the definition.
                let is_inside = function.body.span.file == self.own.span.file && function.body.span > self.own.span;
                if self.calls_left == 0 || !is_inside && env.0.is_none() {
                    return Ok(Value::Unknown);
                }
                self.calls_left -= 1;
                self.expr(&function.body, &env)
            }
        }
    }
}

//! Finds recursion that can't end, which shows that an earlier binding of the name was meant.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::typed::{Binding, Definition, Expr, ExprKind, Function, LoopForm, Pattern, PatternKind, Type, VarId};

/// How many calls of other functions are followed.
const MOST_CALLS: usize = 1000;

/// Whether it is certain that no recursive call of a definition returns. `earlier` has the definitions before it.
pub fn recursion_never_returns(definition: &Definition, earlier: &FxHashMap<VarId, Rc<Definition>>) -> bool {
    let mut interpreter = Interpreter { own: definition, earlier, calls_left: MOST_CALLS };
    only_repeats_itself(definition, &definition.function.body)
        || interpreter.expr(&definition.function.body, &Env::default()).is_err()
}

/// Whether each use of the definition in `expr` is a call with the very arguments that it was given.
fn only_repeats_itself(definition: &Definition, expr: &Expr) -> bool {
    let is_own = |expr: &Expr| matches!(expr.kind, ExprKind::Var(id, _) if id == definition.id);
    match &expr.kind {
        ExprKind::Apply { function, arguments, .. } if is_own(function) => {
            let params = &definition.function.params;
            params.len() == arguments.len()
                && params.iter().zip(arguments).all(|(param, argument)| rebuilds(&param.pattern, &argument.value))
        }
        _ => {
            let mut holds = !is_own(expr);
            expr.each_child(&mut |child| holds = holds && only_repeats_itself(definition, child));
            holds
        }
    }
}

fn rebuilds(pattern: &Pattern, expr: &Expr) -> bool {
    match (&pattern.kind, &expr.kind, &pattern.ty) {
        (PatternKind::Var(bound), ExprKind::Var(used, _), _) => bound == used,
        (PatternKind::Record(parts), ExprKind::Record(values), Type::Record(fields)) => {
            let is_rebuilt = |part, name| values.iter().any(|(other, value)| other == name && rebuilds(part, value));
            parts.iter().zip(&**fields).all(|(part, (name, _))| is_rebuilt(part, name))
        }
        _ => false,
    }
}

/// Evaluation has surely reached a recursive call.
struct Recurses;

/// What is known of a value: which function it is, if any.
#[derive(Clone)]
enum Value<'p> {
    Unknown,
    /// The definition itself, which lacks this many arguments.
    Own(usize),
    /// A function that has had this many arguments.
    Closure(&'p Function, usize, Env<'p>),
    /// An operator and its second argument.
    Section(Rc<[Value<'p>; 2]>),
}

/// The variables that are known functions, innermost first.
#[derive(Clone, Default)]
struct Env<'p>(Option<Rc<(VarId, Value<'p>, Env<'p>)>>);

impl<'p> Env<'p> {
    fn with(self, id: VarId, value: Value<'p>) -> Self {
        if let Value::Unknown = value { self } else { Self(Some(Rc::new((id, value, self)))) }
    }

    fn matching(self, pattern: &Pattern, value: Value<'p>) -> Self {
        if let PatternKind::Var(id) = pattern.kind { self.with(id, value) } else { self }
    }

    fn get(&self, id: VarId) -> Option<Value<'p>> {
        let mut bindings = std::iter::successors(self.0.as_deref(), |(_, _, outer)| outer.0.as_deref());
        bindings.find(|(bound, ..)| *bound == id).map(|(_, value, _)| value.clone())
    }
}

/// Follows the code that always runs, also through functions such as `|>`.
struct Interpreter<'p> {
    own: &'p Definition,
    earlier: &'p FxHashMap<VarId, Rc<Definition>>,
    calls_left: usize,
}

impl<'p> Interpreter<'p> {
    fn expr(&mut self, expr: &'p Expr, env: &Env<'p>) -> Result<Value<'p>, Recurses> {
        match &expr.kind {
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
                self.expr(limit, env)?;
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
        let function = self.earlier.get(&id).map(|it| &*it.function).filter(|it| !it.params.is_empty());
        function.map_or(Value::Unknown, |function| Value::Closure(function, 0, Env::default()))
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

    fn apply(&mut self, function: Value<'p>, argument: Value<'p>) -> Result<Value<'p>, Recurses> {
        match function {
            Value::Unknown => Ok(Value::Unknown),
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
                // A function from outside that was given no function can't come back to the definition.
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

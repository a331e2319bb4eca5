//! What a GPU's threads can run, and which of the program's globals they need for it.

use std::collections::BTreeSet;

use crate::ir::{Body, FunctionId, Op, Program};

/// Results of the program's `globals`, or why only the host can run the code.
pub type Needs = Result<BTreeSet<(FunctionId, usize)>, &'static str>;

/// Those of each function.
pub struct Portable(Vec<Option<Needs>>);

impl Portable {
    pub fn of(program: &Program) -> Self {
        let mut this = Self(vec![None; program.functions.len()]);
        (0..program.functions.len()).for_each(|id| this.visit(program, FunctionId(id)));
        this
    }

    fn visit(&mut self, program: &Program, FunctionId(id): FunctionId) {
        if self.0[id].is_some() {
            return;
        }
        self.0[id] = Some(Err("it calls a recursive function"));
        let body = &program.functions[id].lambda.body;
        body.walk(&mut |statement| {
            if let Op::Call(callee, _) = statement.op {
                self.visit(program, callee);
            }
        });
        self.0[id] = Some(self.of_bodies(&[body]));
    }

    pub fn of_function(&self, id: FunctionId) -> &Needs {
        self.0[id.0].as_ref().expect("a callee is visited before its caller")
    }

    pub fn of_operation(&self, op: &Op) -> Needs {
        let mut bodies = Vec::new();
        op.scopes(|_, body| bodies.push(body));
        self.of_bodies(&bodies)
    }

    fn of_bodies(&self, bodies: &[&Body]) -> Needs {
        let (mut globals, mut obstacle) = (BTreeSet::new(), None);
        for body in bodies {
            body.walk(&mut |statement| match statement.op {
                Op::Global { function, result } => _ = globals.insert((function, result)),
                Op::Call(callee, _) => match self.of_function(callee) {
                    Ok(more) => globals.extend(more),
                    Err(reason) => obstacle = Some(*reason),
                },
                Op::Trace(_) => obstacle = Some("it may print a trace"),
                Op::Foreign(_) => obstacle = Some("it calls a registered function"),
                Op::Tunable { .. } => obstacle = Some("it reads a tuning parameter"),
                _ => {}
            });
        }
        obstacle.map_or(Ok(globals), Err)
    }
}

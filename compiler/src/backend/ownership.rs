//! Decides where references to memory are cloned, moved and dropped.
//!
//! Memory is in reference-counted blocks. A variable that an operation makes, or that a function or loop takes, is an
//! *owner* of one reference. A view counts nothing: using it is a use of its owner. An owner's last use moves its
//! reference if the array is taken there, and is followed by a drop if not. So a count is 1 whenever no other live array
//! shares the block, and an update can then write in place.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow;
use super::layout::{Layout, Storage};
use crate::ir::{Atom, Body, Function, Op, Statement, Var};

/// If a branch would begin with more drops than this, they come once, after the outermost branching. Otherwise a long
/// chain of branches would have quadratically many.
const MAX_DROPS_IN_BRANCH: usize = 32;

/// Where the reference for a taken array comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Move(Var),
    Clone(Var),
}

/// What happens to references in one body.
#[derive(Debug, Default)]
pub struct Plan {
    /// Owners to drop at the start.
    pub unused: Vec<Var>,
    /// One for each statement.
    pub steps: Vec<Step>,
    /// The use of the results.
    pub exit: Step,
}

#[derive(Debug, Default)]
pub struct Step {
    /// One for each taken array, in order.
    pub transfers: Vec<Transfer>,
    /// One for each lambda or branch, in order.
    pub scopes: Vec<Plan>,
    /// Owners to drop afterwards. On some paths, one may have no reference left.
    pub drops: Vec<Var>,
}

impl Plan {
    /// That of a body in which no array has an owner.
    pub fn without_owners(body: &Body) -> Self {
        Self { steps: body.statements.iter().map(|it| Step::without_owners(&it.op)).collect(), ..Self::default() }
    }
}

impl Step {
    pub fn without_owners(op: &Op) -> Self {
        let mut step = Self::default();
        op.scopes(|_, body| step.scopes.push(Plan::without_owners(body)));
        step
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    /// The variable through which its block is reached, if it has memory.
    owner: Option<Var>,
    /// How many lambdas are around an owner, counting the function. It is 0 if the reference is held elsewhere for as
    /// long as the variable exists, as that of a global is.
    level: usize,
    /// How many bodies are around it.
    depth: usize,
    is_live: bool,
    /// Whether a branch left its drop for later.
    lingers: bool,
}

struct Planner<'f> {
    function: &'f Function,
    layout: &'f Layout,
    facts: Vec<Facts>,
    depth: usize,
    /// For each level around the present one, its owners that are used in the lambda being planned.
    captured: Vec<Vec<Var>>,
    /// The owners that have become live, going backwards.
    woken: Vec<Var>,
}

pub fn plan(function: &Function, layout: &Layout) -> Plan {
    let facts = vec![Facts::default(); function.types.len()];
    let mut planner = Planner { function, layout, facts, depth: 0, captured: vec![Vec::new()], woken: Vec::new() };
    let (params, body) = (&function.lambda.params, &function.lambda.body);
    planner.find_owners(params, body, 1, 1);
    planner.body(params, body, &body.results)
}

impl Planner<'_> {
    fn facts(&mut self, var: Var) -> &mut Facts {
        &mut self.facts[var.0 as usize]
    }

    fn owner(&self, atom: Atom) -> Option<Var> {
        self.facts[atom.as_var()?.0 as usize].owner
    }

    fn define(&mut self, var: Var, owner: Option<Var>, level: usize, depth: usize) {
        let owner = owner.filter(|_| self.function.ty(var).rank > 0);
        *self.facts(var) = Facts { owner, level, depth, ..Facts::default() };
    }

    fn find_owners(&mut self, owners: &[Var], body: &Body, level: usize, depth: usize) {
        owners.iter().for_each(|&param| self.define(param, Some(param), level, depth));
        for Statement { results, op, .. } in &body.statements {
            for &result in results {
                let (owner, level) = match (op, self.layout.storage(result)) {
                    (Op::Replicate { value, .. }, Storage::Virtual) => (self.owner(*value), 0),
                    (_, Storage::Virtual) => (None, 0),
                    (Op::Global { .. }, _)
                    | (_, Storage::Table | Storage::Placed | Storage::Local | Storage::Zeros) => (Some(result), 0),
                    _ => op.viewed().map_or((Some(result), level), |array| (self.owner(array), 0)),
                };
                self.define(result, owner, level, depth);
            }
            let level = level + usize::from(!matches!(op, Op::If { .. }));
            if let Op::While { condition, body, .. } = op {
                condition.params.iter().for_each(|&param| self.define(param, Some(param), 0, depth + 1));
                self.find_owners(&[], &condition.body, level, depth + 1);
                self.find_owners(&body.params, &body.body, level, depth + 1);
            } else {
                op.scopes(|params, body| self.find_owners(params, body, level, depth + 1));
            }
        }
    }

    /// Goes back past the definitions of variables, and gives the owners among them that nothing uses.
    fn unused(&mut self, vars: &[Var]) -> Vec<Var> {
        let mut is_unused = |var: &Var| {
            let facts = self.facts(*var);
            facts.owner == Some(*var) && facts.level > 0 && !std::mem::take(&mut facts.is_live)
        };
        vars.iter().copied().filter(|var| is_unused(var)).collect()
    }

    fn body(&mut self, params: &[Var], body: &Body, taken: &[Atom]) -> Plan {
        self.depth += 1;
        let exit = self.uses(body.results.iter().filter_map(|&it| self.owner(it)).collect(), taken);
        let mut steps: Vec<Step> = body.statements.iter().rev().map(|statement| self.statement(statement)).collect();
        steps.reverse();
        self.depth -= 1;
        Plan { unused: self.unused(params), steps, exit }
    }

    fn statement(&mut self, Statement { results, op, .. }: &Statement) -> Step {
        let unused = self.unused(results);
        let mut step = match op {
            Op::Size { .. } => Step::default(),
            Op::If { then, otherwise, .. } => self.branches([then, otherwise]),
            _ => {
                let mut scopes = Vec::new();
                self.captured.push(Vec::new());
                op.scopes(|params, body| scopes.push(self.body(params, body, flow::taken_results(op, body))));
                let mut used = self.captured.pop().unwrap_or_default();
                op.operands(|&operand| used.extend(self.owner(operand)));
                Step { scopes, ..self.uses(used, flow::taken_operands(op)) }
            }
        };
        step.drops.extend(unused);
        step
    }

    /// Plans uses that happen together. `used` has an owner once for each use, those in `taken` included.
    fn uses(&mut self, used: Vec<Var>, taken: &[Atom]) -> Step {
        let mut drops = Vec::new();
        // How many uses are left of each owner that is not used later.
        let mut dying = FxHashMap::<Var, usize>::default();
        for owner in used {
            let Facts { level, is_live, .. } = *self.facts(owner);
            if level == 0 {
            } else if level < self.captured.len() {
                self.captured[level].push(owner);
            } else if !is_live {
                self.facts(owner).is_live = true;
                self.woken.push(owner);
                drops.push(owner);
                dying.insert(owner, 1);
            } else if let Some(left) = dying.get_mut(&owner) {
                *left += 1;
            }
        }
        let transfer = |owner: Var| {
            let is_last = dying.get_mut(&owner).is_some_and(|left| {
                *left -= 1;
                *left == 0
            });
            if is_last { Transfer::Move(owner) } else { Transfer::Clone(owner) }
        };
        let transfers = taken.iter().filter_map(|&atom| self.owner(atom)).map(transfer).collect();
        drops.retain(|owner| dying[owner] > 0);
        Step { transfers, scopes: Vec::new(), drops }
    }

    /// An owner whose last use is in one branch is dropped at the start of the other.
    fn branches(&mut self, bodies: [&Body; 2]) -> Step {
        let [(mut then, in_then), (mut otherwise, in_otherwise)] = bodies.map(|body| {
            let before = self.woken.len();
            let plan = self.body(&[], body, &body.results);
            let mut dying = self.woken.split_off(before);
            dying.retain(|&owner| std::mem::take(&mut self.facts(owner).is_live));
            (plan, dying)
        });
        for (plan, own, other) in [(&mut then, &in_then, &in_otherwise), (&mut otherwise, &in_otherwise, &in_then)] {
            let own = FxHashSet::from_iter(own);
            plan.unused = other.iter().filter(|owner| !own.contains(owner)).copied().collect();
            if plan.unused.len() > MAX_DROPS_IN_BRANCH {
                std::mem::take(&mut plan.unused).into_iter().for_each(|owner| self.facts(owner).lingers = true);
            }
        }
        let mut drops = Vec::new();
        for owner in in_then.into_iter().chain(in_otherwise) {
            let facts = &mut self.facts[owner.0 as usize];
            if facts.depth == self.depth && std::mem::take(&mut facts.lingers) {
                drops.push(owner);
            }
            if !std::mem::replace(&mut facts.is_live, true) {
                self.woken.push(owner);
            }
        }
        Step { transfers: Vec::new(), scopes: vec![then, otherwise], drops }
    }
}

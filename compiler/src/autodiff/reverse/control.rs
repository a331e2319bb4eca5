//! The reverse of branches and loops.

use super::checkpoints::step_count;
use super::residuals::Scope;
use super::tape::{Step, Tape, Track};
use super::{Reverse, Surroundings};
use crate::autodiff::pick;
use crate::ir::code::{Code, atoms};
use crate::ir::{Atom, Body, Lambda, Op, Piece, Renaming, ScalarOp, Type, Var};
use crate::scalar::Scalar;

impl Reverse<'_> {
    /// Each forward branch also gives what its sweep needs, and nothing much in place of what the other's needs.
    pub(super) fn branches(
        &mut self,
        results: &mut Vec<Var>,
        condition: Atom,
        mut branches: [&mut Body; 2],
        around: &mut Surroundings,
    ) {
        let mut sources: Vec<Var> = branches.iter().flat_map(|branch| self.active.sources(&[], branch)).collect();
        sources.sort_unstable();
        sources.dedup();
        let (seeds, before) = (self.take_present(results), self.take_present(&sources));
        let [then, otherwise] = [0, 1].map(|side| {
            self.put_back(&sources, &before);
            self.code.open();
            self.sweep(branches[side], &seeds);
            let adjoints = self.take_all(&sources);
            let mut back = self.code.close(adjoints);

            let saved = self.residuals(Scope::Branch, &[], branches[side], &mut back);
            let handed = self.code.vars_like(&saved);
            Renaming::new(&saved, &atoms(&handed)).refresh(self.code, &mut back);
            branches[side].results.extend(atoms(&saved));
            let other = &mut branches[1 - side];
            let types = self.code.types_of(&atoms(&saved));
            other
                .results
                .extend(types.into_iter().map(|ty| self.code.aside(&mut other.statements, |code| code.empty(ty))));
            results.extend(handed);
            back
        });
        if branches.iter().any(|branch| has_checks(branch)) {
            for branch in branches {
                branch.results.push(self.code.aside(&mut branch.statements, Code::witness));
            }
            let has_run = self.code.var(Type::BOOL);
            results.push(has_run);
            self.insist(has_run.into(), around);
        }
        let types = self.code.types_of(&then.results);
        let adjoints = self.code.emit(Op::If { condition, then, otherwise }, &types);
        self.set_all(&sources, &adjoints);
    }

    /// A `For`, or with no bound a `While`. Its sweep is a `For` that carries the adjoints of the carried values and of
    /// the variables from outside, and reads the tape from its end.
    pub(super) fn repetition(
        &mut self,
        results: &mut Vec<Var>,
        bound: Option<Atom>,
        initial: &mut Vec<Atom>,
        Lambda { params, body }: &mut Lambda,
        around: &mut Surroundings,
    ) {
        let (index, carried) = params.split_at(bound.iter().len());
        let (flags, sources) = (self.active.flags(carried), self.active.sources(params, body));
        let before = self.take_all(&sources);
        let lend =
            |&adjoint: &Atom| if self.code.ty(adjoint).rank > 0 { self.code.accumulator(adjoint) } else { adjoint };
        let first_adjoints = [before.iter().map(lend).collect(), self.take_all(&pick(results, &flags))].concat();
        let adjoint_params = self.code.vars_like(&first_adjoints);

        self.code.open();
        self.set_all(&sources, &atoms(&adjoint_params));
        let mut next_seed = atoms(&adjoint_params[sources.len()..]).into_iter();
        let seeds: Vec<Option<Atom>> = flags.iter().map(|&flag| flag.then(|| next_seed.next()).flatten()).collect();
        self.sweep(body, &seeds);
        let adjoints = self.take_all(&[&sources[..], &pick(carried, &flags)].concat());
        let mut back = self.code.close(adjoints);
        let saved = self.residuals(Scope::Step { has_index: bound.is_some() }, params, body, &mut back);

        let mut tape = Tape::default();
        // A `While` stays anyway, because the sweep needs its count.
        let needs_witness = bound.is_some() && has_checks(body);
        let (count, tracks, has_run) = self.code.aside(&mut body.statements, |code| {
            let (step, count) = steps(code, &mut tape, bound.zip(index.first().copied()));
            let tracks: Vec<Track> = saved.iter().map(|&var| tape.save(code, step, var.into())).collect();
            (count, tracks, needs_witness.then(|| tape.carry(code, Atom::TRUE, |code, _| code.witness())))
        });
        has_run.into_iter().for_each(|has_run| self.insist(has_run, around));

        let steps_back = self.code.var(Type::I64);
        self.code.open();
        let last = self.code.scalar(ScalarOp::Subtract, &[count, Atom::size(1)]);
        let step = self.code.scalar(ScalarOp::Subtract, &[last, steps_back.into()]);
        let values: Vec<Atom> = tracks.iter().map(|track| track.load(self.code, step)).collect();
        let mut renaming = Renaming::new(&saved, &values);
        if let Some(&index) = index.first() {
            let ty = self.code.ty(index).element;
            renaming.extend(&[index], &[self.code.convert(step, ty)]);
        }
        renaming.refresh(self.code, &mut back);
        let adjoints = self.code.append(back);
        let back = Lambda { params: [vec![steps_back], adjoint_params].concat(), body: self.code.close(adjoints) };
        let types = self.code.types_of(&first_adjoints);
        let adjoints = self.code.emit(Op::For { bound: count, initial: first_adjoints, body: back }, &types);
        for ((&source, before), &after) in sources.iter().zip(before).zip(&adjoints) {
            let is_lent = self.code.ty(after).is_accumulator;
            self.adjoints.insert(source, if is_lent { self.code.restore(after, before) } else { after });
        }
        self.add_all(&pick(initial, &flags), &adjoints[sources.len()..]);

        around.before.extend(tape.before);
        initial.extend(tape.initial);
        params.extend(tape.params);
        body.results.extend(tape.next);
        results.extend(tape.results);
    }

    /// Keeps a forward statement from being removed as unused. Its sweep relies on its checks, such as those of indices.
    fn insist(&mut self, has_run: Atom, around: &mut Surroundings) {
        let message = vec![Piece::Text("a derivative was taken of code that did not run".into())];
        self.code.aside(&mut around.after, |code| code.check(has_run, message));
    }
}

/// The step that a loop's body is at, and how many there were, given the bound and the index of a `For`.
fn steps(code: &mut Code, tape: &mut Tape, counter: Option<(Atom, Var)>) -> (Step, Atom) {
    let Some((bound, index)) = counter else {
        let (number, count) = tape.count(code, Atom::size(1));
        return (Step { number, total: None }, count);
    };
    let count = code.aside(&mut tape.before, |code| step_count(code, bound));
    (Step { number: code.convert(index.into(), Scalar::I64), total: Some(count) }, count)
}

fn has_checks(body: &Body) -> bool {
    body.contains(&|op| matches!(op, Op::Check { .. }))
}

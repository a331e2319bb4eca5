//! A nest shaped like a matrix product, as tiles of several rows by a panel of columns.

use rustc_hash::FxHashMap;

use super::control::Slot;
use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::lower::Lowering;
use crate::backend::lower::sweep::{Loop, State};
use crate::backend::lower::view::View;
use crate::backend::schedule::{Tile, counted_loop};
use crate::ir::{Atom, Lambda, Op, ScalarOp, Statement, Sweep, Var};
use crate::scalar::Scalar;

/// A panel may have this many lanes for each column that there is.
const MOST_WASTE: usize = 8;

/// The loops inside the one over the rows.
#[derive(Clone, Copy)]
struct Nest<'n> {
    tile: &'n Tile,
    columns: &'n Sweep,
    steps: &'n Statement,
    step_count: Atom,
    initial: &'n [Atom],
    step: &'n Lambda,
}

/// What one row of a tile has bound.
#[derive(Clone)]
struct Row {
    index: Value,
    views: FxHashMap<Var, View>,
    wides: FxHashMap<Var, Wide>,
    ends: FxHashMap<Atom, [Value; 2]>,
    narrow: FxHashMap<Atom, Wide>,
    slots: Vec<Slot>,
}

impl<'n> Nest<'n> {
    fn of(rows: &'n Sweep, tile: &'n Tile) -> Self {
        let Op::Sweep(columns) = &rows.body.body.statements[tile.columns_at].op else { unreachable!("it was checked") };
        let steps = &columns.body.body.statements[tile.steps_at];
        let (step_count, initial, step) = counted_loop(&steps.op).expect("it was checked");
        Self { tile, columns, steps, step_count, initial, step }
    }

    fn packed(self) -> impl Iterator<Item = &'n Statement> {
        self.tile.packed.iter().map(move |&at| &self.step.body.statements[at])
    }
}

impl Lowering<'_, '_> {
    pub(in crate::backend::lower) fn in_tiles(
        &mut self,
        it: Loop<'_>,
        tile: &Tile,
        state: &State,
        start: Value,
        end: Value,
    ) {
        let (nest, (height, width)) = (Nest::of(it.sweep, tile), tile.shape(self.target()));
        let (columns, steps) = (self.value(nest.columns.count), self.value(nest.step_count));
        let fits = self.fits_panels(nest, width, [start, end]);
        self.code.begin_if(fits);
        let holders: Vec<_> = nest.packed().map(|_| self.code.holder()).collect();
        let panel = |(load, &holder): (&Statement, _)| {
            self.allocate(holder, self.ty(load.results[0]).element, vec![steps, Value::size(width)])
        };
        let panels: Vec<View> = nest.packed().zip(&holders).map(panel).collect();
        let column = self.code.begin_for(Value::ZERO, columns, width, LoopHint::AsWritten);
        let left = self.arithmetic(ScalarOp::Subtract, columns, column);
        let (count, format) = (self.arithmetic(ScalarOp::Min, left, Value::size(width)), self.format(width, tile.size));
        self.bind_scalar(nest.columns.index(), column);
        let mut strip = Strip::new(self, &tile.analysis, format, Some(count));
        strip.pack(nest, &panels);
        let first = strip.scalars.code.begin_for(start, end, height, LoopHint::AsWritten);
        let last = strip.scalars.arithmetic(ScalarOp::Subtract, end, Value::ONE);
        let row = |offset: usize| {
            // A tile that would go past the last row computes that one again.
            let index = strip.scalars.add(first, Value::size(offset));
            let index = strip.scalars.arithmetic(ScalarOp::Min, index, last);
            let (wides, ends, narrow, slots) = Default::default();
            Row { index, views: strip.scalars.views.clone(), wides, ends, narrow, slots }
        };
        let mut rows: Vec<Row> = (0..height).map(row).collect();
        strip.tile(it.sweep, nest, &panels, &mut rows, state);
        self.code.end_loop();
        self.code.end_loop();
        holders.into_iter().for_each(|holder| self.code.release(holder));
        self.code.begin_else();
        self.one_by_one(it, state, start, end, LoopHint::None);
        self.code.end_if();
    }

    /// Whether panels are worth their memory, and can be packed ahead of any check on the indices.
    fn fits_panels(&mut self, nest: Nest<'_>, width: usize, [start, end]: [Value; 2]) -> Value {
        let (columns, steps) = (self.value(nest.columns.count), self.value(nest.step_count));
        let least = Value::size(width.div_ceil(MOST_WASTE));
        let mut tests = vec![
            (ScalarOp::LessEqual, least, columns),
            (ScalarOp::Less, Value::ZERO, steps),
            (ScalarOp::Less, start, end),
        ];
        for load in nest.packed() {
            let Op::Index { array, indices } = &load.op else { unreachable!("only loads are packed") };
            for (at, dim) in indices.iter().filter_map(|it| it.as_at()).zip(self.view(*array).dims) {
                match at {
                    _ if at == nest.columns.index().into() => tests.push((ScalarOp::LessEqual, columns, dim)),
                    _ if at == nest.step.params[0].into() => tests.push((ScalarOp::LessEqual, steps, dim)),
                    _ => tests.extend([
                        (ScalarOp::LessEqual, Value::ZERO, self.value(at)),
                        (ScalarOp::Less, self.value(at), dim),
                    ]),
                }
            }
        }
        tests.into_iter().fold(Value::TRUE, |all, (op, a, b)| {
            let holds = self.test(op, a, b);
            self.test(ScalarOp::And, all, holds)
        })
    }
}

impl Strip<'_, '_, '_> {
    fn begin_steps(&mut self, nest: Nest<'_>) -> Value {
        self.scalars.code.begin_for(
            Kind::Scalar(Scalar::I64).zero(),
            self.scalars.value(nest.step_count),
            1,
            LoopHint::AsWritten,
        )
    }

    fn pack(&mut self, nest: Nest<'_>, panels: &[View]) {
        let step = self.begin_steps(nest);
        self.scalars.bind_scalar(nest.step.params[0], step);
        for (load, panel) in nest.packed().zip(panels) {
            self.statements([load]);
            let (place, loaded) = (self.scalars.row(panel, step), self.wide(load.results[0].into()));
            self.vectors().store(place.base(), place.offset, &loaded);
        }
        self.scalars.code.end_loop();
    }

    fn for_each_row(&mut self, rows: &mut [Row], mut lower: impl FnMut(&mut Self, Value, &mut Vec<Slot>)) {
        for row in rows {
            self.swap_with(row);
            lower(self, row.index, &mut row.slots);
            self.swap_with(row);
        }
    }

    fn swap_with(&mut self, row: &mut Row) {
        std::mem::swap(&mut row.views, &mut self.scalars.views);
        std::mem::swap(&mut row.wides, &mut self.wides);
        std::mem::swap(&mut row.ends, &mut self.ends);
        std::mem::swap(&mut row.narrow, &mut self.narrow);
    }

    fn tile(&mut self, sweep: &Sweep, nest: Nest<'_>, panels: &[View], rows: &mut [Row], state: &State) {
        let (body, carried) = (&nest.columns.body.body.statements, &nest.step.params[1..]);
        self.for_each_row(rows, |this, index, slots| {
            this.scalars.bind_scalar(sweep.index(), index);
            this.statements(
                sweep.body.body.statements[..nest.tile.columns_at].iter().chain(&body[..nest.tile.steps_at]),
            );
            *slots = this.slots(carried, nest.initial);
            this.bind_slots(carried, slots);
        });
        let step = self.begin_steps(nest);
        let from_panel = |(load, panel): (&Statement, &View)| {
            let place = self.scalars.row(panel, step);
            (load.results[0], self.vectors().load(place.base(), place.offset, place.element))
        };
        let loaded: Vec<(Var, Wide)> = nest.packed().zip(panels).map(from_panel).collect();
        self.for_each_row(rows, |this, _, slots| {
            this.scalars.bind_scalar(nest.step.params[0], step);
            this.wides.extend(loaded.clone());
            let statements = nest.step.body.statements.iter().enumerate();
            this.statements(statements.filter(|(at, _)| !nest.tile.packed.contains(at)).map(|it| it.1));
            this.fill(carried, slots, &nest.step.body.results, None);
        });
        self.scalars.code.end_loop();
        self.for_each_row(rows, |this, index, slots| {
            this.bind_slots(&nest.steps.results, slots);
            this.statements(&body[nest.tile.steps_at + 1..]);
            for (output, &element) in state.outputs.iter().zip(nest.columns.rows()) {
                let (row, column) =
                    (this.scalars.row(output.ready(), index), this.scalars.value(nest.columns.index().into()));
                let (place, value) = (this.scalars.row(&row, column), this.wide(element));
                this.store(&place, &value);
            }
        });
    }
}

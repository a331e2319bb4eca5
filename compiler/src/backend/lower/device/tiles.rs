//! A nest shaped like a matrix product, in tiles. A group copies a few steps of what its rows and columns load to shared
//! memory, and each thread then takes those steps for several rows and columns in registers.

use rustc_hash::FxHashMap;

use super::nest::{Given, Nest};
use super::number;
use crate::backend::code::{Kind, Value};
use crate::backend::device_code::{Coordinate, MOST_THREADS, Worker};
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::backend::ownership::Step;
use crate::backend::schedule::{Tiling, counted_loop};
use crate::ir::{Index, Lambda, Op, ScalarOp, Statement, Var};

/// A group's threads make a square, and each has a smaller one of results.
const THREADS_ACROSS: usize = MOST_THREADS.isqrt();
const RESULTS_ACROSS: usize = 4;
const SIDE: usize = THREADS_ACROSS * RESULTS_ACROSS;
const STEPS: usize = 16;
/// The gap keeps a column of a shared array out of one bank.
const PITCH: usize = SIDE + 1;

/// One of a thread's results.
struct Cell {
    /// Its row and column within the tile, and within the nest.
    in_tile: [Value; 2],
    indices: [Value; 2],
    views: FxHashMap<Var, View>,
    carried: Vec<Value>,
}

/// Where a group is.
struct Tile<'s> {
    indices: [Var; 2],
    corner: [Value; 2],
    /// The last row and column of the nest.
    last: [Value; 2],
    steps: &'s Lambda,
}

impl<'p> Lowering<'_, 'p> {
    pub(super) fn in_shared_tiles(&mut self, nest: &Nest<'_, 'p>, tiling: &Tiling) {
        let batch_depth = nest.levels.len() - 2;
        let counts = [0, 1].map(|at| self.value(nest.levels[batch_depth + at].sweep.count));
        let shorter = self.arithmetic(ScalarOp::Min, counts[0], counts[1]);
        let is_large = self.test(ScalarOp::LessEqual, Value::size(SIDE / 2), shorter);
        self.code.begin_if(is_large);
        let [down, across] = counts.map(|count| self.divide_up(count, Value::size(SIDE)));
        let batches = self.iterations(nest, batch_depth);
        let (items, more) = (self.count_of(&[batches, down, across]), vec![number(down), number(across)]);
        self.launch_nest(nest, more, (items, Worker::FullGroup), |this, item, Given { outputs, more }| {
            let place = this.unravel(item, &[Value::ZERO, more[0].value(), more[1].value()]);
            let corner = [1, 2].map(|at| this.multiply(place[at], Value::size(SIDE)));
            this.enter(nest, batch_depth, place[0], |this, around| {
                let outputs: Vec<View> = outputs.iter().map(|output| this.rows_at(output, around)).collect();
                this.one_tile(nest, tiling, corner, &outputs);
            });
        });
        self.code.begin_else();
        self.in_threads(nest);
        self.code.end_if();
    }

    fn plain(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.planned(statement, &Step::default()));
    }

    fn one_tile(&mut self, nest: &Nest<'_, '_>, tiling: &Tiling, corner: [Value; 2], outputs: &[View]) {
        let [rows, columns] = [2, 1].map(|back| nest.levels[nest.levels.len() - back]);
        let (before, rest) = columns.sweep.body.body.statements.split_at(tiling.steps_at);
        let (count, initial, steps) = counted_loop(&rest[0].op).expect("the tiling found it");
        let last =
            [rows, columns].map(|it| self.arithmetic(ScalarOp::Subtract, self.value(it.sweep.count), Value::ONE));
        let tile = Tile { indices: [rows, columns].map(|it| it.sweep.index()), corner, last, steps };

        let thread = self.coordinate(Coordinate::Thread);
        let first = <[Value; 2]>::from(self.divide(thread, Value::size(THREADS_ACROSS)));
        let mut cells = Vec::new();
        for cell in 0..RESULTS_ACROSS * RESULTS_ACROSS {
            let skipped = [cell / RESULTS_ACROSS, cell % RESULTS_ACROSS].map(|it| Value::size(it * THREADS_ACROSS));
            let in_tile = [0, 1].map(|side| self.add(first[side], skipped[side]));
            let indices = [0, 1].map(|side| self.add(corner[side], in_tile[side]));
            let [row, column] = [0, 1].map(|side| self.arithmetic(ScalarOp::Min, indices[side], last[side]));
            self.up_to_inner(rows, row);
            self.bind_scalar(tile.indices[1], column);
            self.plain(before);
            let initial = self.views(initial);
            let carried = initial.iter().map(|it| self.code.variable(Kind::Scalar(it.element), it.value())).collect();
            cells.push(Cell { in_tile, indices, views: self.views.clone(), carried });
        }

        let element = |&(at, _): &(usize, usize)| self.types[steps.body.statements[at].results[0].0 as usize].element;
        let shared: Vec<Value> =
            tiling.loads.iter().map(|it| self.code.device().shared(element(it), STEPS * PITCH)).collect();
        let count = self.value(count);
        self.stride(Value::ZERO, count, Value::size(STEPS), |this, first| {
            let left = this.arithmetic(ScalarOp::Subtract, count, first);
            let length = this.arithmetic(ScalarOp::Min, left, Value::size(STEPS));
            for (&load, &array) in tiling.loads.iter().zip(&shared) {
                this.fill(&tile, load, array, (first, length));
            }
            this.code.device().barrier();
            let step = this.repeat(length);
            let (index, offset) = (this.add(first, step), this.multiply(step, Value::size(PITCH)));
            cells.iter().for_each(|cell| this.one_step(&tile, cell, (tiling, &shared), index, offset));
            this.code.end_loop();
            this.code.device().barrier();
        });

        for Cell { indices, views, carried, .. } in cells {
            self.views = views;
            let [a, b] = [0, 1].map(|side| self.test(ScalarOp::LessEqual, indices[side], last[side]));
            let is_inside = self.test(ScalarOp::And, a, b);
            self.code.begin_if(is_inside);
            rest[0].results.iter().zip(carried).for_each(|(&result, value)| self.bind_scalar(result, value));
            self.plain(&rest[1..]);
            for (output, &row) in outputs.iter().zip(columns.sweep.rows()) {
                let place = self.rows_at(output, &indices);
                self.write(&place, &self.view(row));
            }
            self.code.end_if();
        }
    }

    /// Copies what one load reads in some steps. Neighbouring threads go along the array's last axis.
    fn fill(&mut self, tile: &Tile<'_>, (at, side): (usize, usize), shared: Value, (first, length): (Value, Value)) {
        let (load, step) = (&tile.steps.body.statements[at], tile.steps.params[0]);
        let ends_in_step =
            matches!(&load.op, Op::Index { indices, .. } if indices.last() == Some(&Index::At(step.into())));
        let thread = self.coordinate(Coordinate::Thread);
        self.stride(thread, Value::size(STEPS * SIDE), Value::size(MOST_THREADS), |this, element| {
            let (outer, inner) = this.divide(element, Value::size(if ends_in_step { STEPS } else { SIDE }));
            let (in_tile, later) = if ends_in_step { (outer, inner) } else { (inner, outer) };
            let is_needed = this.test(ScalarOp::Less, later, length);
            this.code.begin_if(is_needed);
            let index = this.add(tile.corner[side], in_tile);
            let (index, step_index) = (this.arithmetic(ScalarOp::Min, index, tile.last[side]), this.add(first, later));
            this.bind_scalar(tile.indices[side], index);
            this.bind_scalar(step, step_index);
            this.planned(load, &Step::default());
            let row = this.multiply(later, Value::size(PITCH));
            let (offset, value) = (this.add(row, in_tile), this.value(load.results[0].into()));
            this.code.store(shared, offset, value);
            this.code.end_if();
        });
    }

    fn one_step(
        &mut self,
        tile: &Tile<'_>,
        cell: &Cell,
        (tiling, shared): (&Tiling, &[Value]),
        index: Value,
        offset: Value,
    ) {
        let Lambda { params, body } = tile.steps;
        self.views.clone_from(&cell.views);
        self.bind_scalar(params[0], index);
        for (&param, &variable) in params[1..].iter().zip(&cell.carried) {
            let now = self.code.variable(Kind::Scalar(self.ty(param).element), variable);
            self.bind_scalar(param, now);
        }
        for (at, statement) in body.statements.iter().enumerate() {
            let Some(load) = tiling.loads.iter().position(|load| load.0 == at) else {
                self.planned(statement, &Step::default());
                continue;
            };
            let offset = self.add(offset, cell.in_tile[tiling.loads[load].1]);
            let value = self.code.load(shared[load], offset);
            self.bind_scalar(statement.results[0], value);
        }
        self.assign_all(&cell.carried, &self.values(&body.results));
    }
}

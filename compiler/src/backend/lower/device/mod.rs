//! Launching kernels. One lowering serves OpenCL and CUDA, and inside a thread it is that of sequential code.

mod atomics;
mod folds;
mod group;
mod local_bins;
mod nest;
mod patches;
mod relay;
mod staged;
mod strips;
mod tiles;

pub(super) use self::atomics::SharedBins;
use super::Lowering;
use super::kernel::each_local;
use super::side::{Side, Thread};
use super::view::View;
use crate::backend::code::{Builtin, Fragment, Kind, LoopHint, Value};
use crate::backend::device_code::{Access, Argument, Coordinate, Worker};
use crate::ir::{Op, ScalarOp, Sweep};
use crate::scalar::Scalar;

/// A kernel, and the views that it gets from the host.
struct Launch<'s> {
    /// It also gets whatever this uses.
    sweep: Option<&'s Sweep>,
    given: Vec<(View, Access)>,
    items: Value,
    worker: Worker,
}

fn number(value: Value) -> (View, Access) {
    (View::scalar(Scalar::I64, value), Access::Read)
}

impl<'p> Lowering<'_, 'p> {
    /// Launches a kernel. `emit` lowers its work, given its own copies of the number of items and of the views.
    fn launch(&mut self, launch: Launch<'_>, emit: impl FnOnce(&mut Lowering<'_, 'p>, Value, Vec<View>)) {
        let Launch { sweep, given, items, worker } = launch;
        let op = sweep.map(|sweep| Op::Sweep(Box::new(sweep.clone())));
        let mut free: Vec<_> = op.iter().flat_map(Op::free_variables).collect();
        free.sort_unstable();
        free.dedup();
        let needs = op.map(|op| self.shared.portable().of_operation(&op).expect("it was scheduled for the device"));
        let globals = needs.unwrap_or_default();
        let mut captures = vec![number(items)];
        captures.extend(free.iter().map(|&var| (self.view(var.into()), Access::Read)));
        captures.extend(globals.iter().map(|&(function, result)| (self.load_global(function, result).1, Access::Read)));
        captures.extend(given);

        let mut arguments = Vec::<Argument>::new();
        for (view, access) in &mut captures {
            each_local(view, |&mut value, kind| match arguments.iter_mut().find(|it| it.value == value) {
                Some(known) => known.access = known.access.max(*access),
                None => arguments.push(Argument { value, kind, access: *access }),
            });
        }
        let params = self.code.device().begin_kernel(&arguments);
        let mut inner = self.inside_kernel(Side::Thread(Thread::default()), &free);
        let mut views: Vec<View> = captures.into_iter().map(|(view, _)| view).collect();
        for view in &mut views {
            each_local(view, |value, _| {
                *value = params[arguments.iter().position(|it| it.value == *value).expect("it is an argument")];
            });
            if view.is_dense {
                view.strides = inner.dense_strides(&view.dims);
            }
        }
        let mut views = views.into_iter();
        let count = views.next().expect("the first is the number of items").value();
        inner.views.extend(free.into_iter().zip(views.by_ref()));
        inner.side.thread_mut().globals.extend(globals.into_iter().zip(views.by_ref()));

        emit(&mut inner, count, views.collect());
        self.code.device().launch(&arguments, items, worker);
    }

    /// The loop over the items that fall to this thread or group.
    fn each_item(&mut self, count: Value, worker: Worker, body: impl FnOnce(&mut Self, Value)) {
        let (group, groups) = (self.coordinate(Coordinate::Group), self.coordinate(Coordinate::Groups));
        let Worker::Thread(each) = worker else { return self.stride(group, count, groups, body) };
        let (thread, threads) = (self.coordinate(Coordinate::Thread), self.coordinate(Coordinate::Threads));
        let before = self.multiply(group, threads);
        let (first, step) = (self.add(before, thread), self.multiply(groups, threads));
        self.stride_unrolled_if(each != Value::ONE, (first, count, step), body);
    }

    /// A loop over a range, in which neighbouring threads of a group take neighbouring indices.
    fn in_stripes(&mut self, (start, end): (Value, Value), is_light: bool, body: impl FnOnce(&mut Self, Value)) {
        let (thread, threads) = (self.coordinate(Coordinate::Thread), self.coordinate(Coordinate::Threads));
        let first = self.add(start, thread);
        self.stride_unrolled_if(is_light, (first, end, threads), body);
    }

    /// To start later iterations early, the device's compiler must know how many there are.
    fn stride_unrolled_if(
        &mut self,
        is_light: bool,
        (start, end, step): (Value, Value, Value),
        body: impl FnOnce(&mut Self, Value),
    ) {
        if !is_light {
            return self.stride(start, end, step, body);
        }
        let span = self.arithmetic(ScalarOp::Subtract, end, start);
        let span = self.arithmetic(ScalarOp::Max, span, Value::ZERO);
        let count = self.divide_up(span, step);
        let round = self.code.begin_for(Value::ZERO, count, 1, LoopHint::Unrolled);
        let distance = self.multiply(round, step);
        let index = self.add(start, distance);
        body(self, index);
        self.code.end_loop();
    }

    /// Lowers what only a group's first thread does, if a condition holds.
    fn once(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let thread = self.coordinate(Coordinate::Thread);
        let is_first = self.test(ScalarOp::Equal, thread, Value::ZERO);
        let acts = self.test(ScalarOp::And, condition, is_first);
        self.code.begin_if(acts);
        body(self);
        self.code.end_if();
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.code.scalar(ScalarOp::Select, &[condition, then, otherwise], Scalar::I64)
    }

    fn coordinate(&mut self, coordinate: Coordinate) -> Value {
        self.code.device().coordinate(coordinate)
    }

    /// A loop whose step is not a constant.
    fn stride(&mut self, start: Value, end: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let index = self.code.variable(Kind::I64, start);
        self.begin_while_below(index, end);
        body(self, index);
        self.increase(index, step);
        self.code.end_loop();
    }

    fn attempt(&mut self, body: impl FnOnce(&mut Self)) {
        self.code.device().begin_attempt();
        body(self);
        self.code.device().end_attempt();
    }

    /// The product of some counts, which fails if it overflows.
    fn count_of(&mut self, counts: &[Value]) -> Value {
        let Some((&first, rest)) = counts.split_first() else { return Value::ONE };
        let product = rest.iter().fold(first, |product, &it| self.code.builtin(Builtin::Times, &[product, it]));
        if !rest.is_empty() {
            let fits = self.test(ScalarOp::LessEqual, Value::ZERO, product);
            self.check(fits, &[Fragment::Text("the size of an array overflows")]);
        }
        product
    }

    /// The quotient and the remainder of numbers that are not negative.
    fn divide(&mut self, dividend: Value, divisor: Value) -> (Value, Value) {
        let operands = [dividend, divisor].map(|it| self.code.scalar(ScalarOp::Convert, &[it], Scalar::U64));
        let quotient = self.code.scalar(ScalarOp::Quotient, &operands, Scalar::U64);
        let quotient = self.code.scalar(ScalarOp::Convert, &[quotient], Scalar::I64);
        let whole = self.multiply(quotient, divisor);
        (quotient, self.arithmetic(ScalarOp::Subtract, dividend, whole))
    }

    fn divide_up(&mut self, dividend: Value, divisor: Value) -> Value {
        let (quotient, rest) = self.divide(dividend, divisor);
        let more = self.arithmetic(ScalarOp::Min, rest, Value::ONE);
        self.add(quotient, more)
    }

    /// The index along each axis of a row-major position, so that neighbouring threads differ in the last.
    fn unravel(&mut self, mut position: Value, counts: &[Value]) -> Vec<Value> {
        let mut indices = vec![position; counts.len()];
        for axis in (1..counts.len()).rev() {
            (position, indices[axis]) = self.divide(position, counts[axis]);
            indices[0] = position;
        }
        indices
    }

    fn rows_at(&mut self, array: &View, indices: &[Value]) -> View {
        indices.iter().fold(array.clone(), |array, &index| self.row(&array, index))
    }

    /// Copies elements to memory of the same shape, with a thread for each.
    pub(super) fn copy_on_device(&mut self, to: &View, from: &View) {
        let mut given = vec![(to.clone(), Access::Write), (from.clone(), Access::Read)];
        let is_crossed = match from.strides[..] {
            [.., down @ (Value::ONE | Value::Local(_)), across @ Value::Local(_)] if !from.is_dense => {
                let tests =
                    [self.test(ScalarOp::Equal, down, Value::ONE), self.test(ScalarOp::Less, Value::ONE, across)];
                Some(self.test(ScalarOp::And, tests[0], tests[1]))
            }
            _ => None,
        };
        let ((items, worker), spread) = self.spread(&to.dims, is_crossed, true);
        given.extend(spread.into_iter().map(number));
        self.launch(Launch { sweep: None, given, items, worker }, |this, count, views| {
            this.each_item(count, worker, |this, item| {
                this.each_iteration(item, (&views[0].dims, true), &views[2..], |this, indices| {
                    let [to, from] = [0, 1].map(|at| this.rows_at(&views[at], indices));
                    this.write(&to, &from);
                });
            });
        });
    }
}

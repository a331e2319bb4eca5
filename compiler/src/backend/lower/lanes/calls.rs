//! Calling a function for all lanes at once. Its arguments, its results and the mask of active lanes go through memory.

use super::strip::Strip;
use super::wide::{Format, Vectors, Wide};
use crate::backend::code::{Kind, Routine, Value};
use crate::backend::lower::Lowering;
use crate::backend::lower::side::{Cpu, Side};
use crate::ir::{Atom, FunctionId, Var};
use crate::scalar::Scalar;

/// The function, the target, the number of lanes and the type of masks that a routine is for.
pub type Signature = (FunctionId, usize, usize, Scalar);

impl Vectors<'_> {
    fn receive(&mut self, address: Value, ty: Scalar) -> Wide {
        self.load(address, Value::ZERO, self.stored(ty)).retyped(ty)
    }

    fn send(&mut self, address: Value, wide: &Wide) {
        self.store(address, Value::ZERO, &wide.retyped(self.stored(wide.ty)));
    }

    fn place_for(&self, ty: Scalar) -> Kind {
        Kind::Address(self.stored(ty))
    }
}

impl Strip<'_, '_, '_> {
    pub fn call(&mut self, results: &[Var], function: FunctionId, arguments: &[Atom]) {
        let active = self.active.clone().unwrap_or_else(|| self.vectors().splat(Value::TRUE, Scalar::Bool));
        let given: Vec<Wide> = arguments.iter().map(|&argument| self.wide(argument)).chain([active]).collect();
        let wanted: Vec<Scalar> = results.iter().map(|&result| self.element(result)).collect();
        let types = given.iter().map(|wide| wide.ty).chain(wanted.iter().copied());
        let kinds: Vec<Kind> = types.map(|ty| self.vectors().place_for(ty)).collect();
        let routine = self.scalars.routine_in_lanes(function, self.format, &kinds);
        let mut vectors = Vectors { code: self.scalars.code, format: self.format };
        let places: Vec<Value> = kinds.iter().map(|&kind| vectors.code.scratch(kind, vectors.format.lanes)).collect();
        given.iter().zip(&places).for_each(|(wide, &place)| vectors.send(place, wide));
        vectors.code.call(routine, &places);
        for ((&result, ty), &place) in results.iter().zip(wanted).zip(&places[given.len()..]) {
            self.wides.insert(result, vectors.receive(place, ty));
        }
    }
}

impl Lowering<'_, '_> {
    fn routine_in_lanes(&mut self, id: FunctionId, format: Format, params: &[Kind]) -> Routine {
        let target = self.side.cpu().target;
        let signature = (id, target, format.lanes, format.mask);
        if let Some(&routine) = self.shared.in_lanes.get(&signature) {
            return routine;
        }
        let mut inner = Lowering::new(self.code, self.shared, Side::Cpu(Cpu { target, ..Cpu::default() }));
        inner.is_timed = false;
        let (function, plan) = inner.enter_function(id);
        let routine = inner.code.declare(&format!("{} in lanes", function.name), params, &[]);
        inner.code.keep_apart(routine);
        let (mut places, lambda) = (inner.code.begin_routine(routine, target).into_iter(), &function.lambda);
        let analysis = inner.schedules().in_lanes.as_ref().expect("the schedule refuses any other function");
        let mut strip = Strip::new(&mut inner, analysis, format, None);
        for (&param, place) in lambda.params.iter().zip(&mut places) {
            let ty = strip.element(param);
            let argument = strip.vectors().receive(place, ty);
            strip.wides.insert(param, argument);
        }
        strip.active = places.next().map(|place| strip.vectors().receive(place, Scalar::Bool));
        strip.is_divergent = true;
        strip.body(&lambda.body, &plan);
        for (&result, place) in lambda.body.results.iter().zip(places) {
            let result = strip.wide(result);
            strip.vectors().send(place, &result);
        }
        strip.drop_all(&plan.exit.drops);
        self.code.end_routine(&[]);
        self.shared.in_lanes.insert(signature, routine);
        routine
    }
}

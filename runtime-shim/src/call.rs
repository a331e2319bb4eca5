//! Calling an entry.

use crate::description::Entry;
use crate::ffi::pointer_in;
use crate::lower::Use;
use crate::packed::Packed;
use crate::session::{Session, is_refusal_of_sizes, is_size_error, zeroed_slots};
use crate::{Consumed, Context, Error, Result, Shape, Value};

/// How many guesses at the sizes of unused variants are worth a copy of the arguments each.
const MOST_GUESSES: usize = 8;

impl Context {
    /// Calls the entry at this position in the description. It leaves the arguments fit only to be dropped.
    ///
    /// A consumed argument is overwritten in place only if `arguments` holds the last reference to its memory.
    #[inline]
    pub fn call(&self, entry: usize, arguments: &mut [Value<'_>]) -> Result<Value<'static>> {
        self.call_consuming(entry, arguments, Consumed::default())
    }

    /// As [`Self::call`], with the handles that were taken for it. They go back unless the entry's code begins.
    #[inline]
    pub fn call_consuming(
        &self,
        entry: usize,
        arguments: &mut [Value<'_>],
        consumed: Consumed,
    ) -> Result<Value<'static>> {
        let entry = &self.library().description().entries[entry];
        if arguments.len() != entry.params.len() {
            let (name, needed, given) = (&entry.name, entry.params.len(), arguments.len());
            return Err(Error::Argument(format!("`{name}` takes {needed} arguments, but was given {given}")));
        }
        for (param, argument) in entry.params.iter().zip(&mut *arguments) {
            if !self.library().ty(param.ty).plain {
                self.stack_rows(param.ty, argument).map_err(|error| error.in_parameter(&param.name))?;
            }
        }
        let result = match self.run(entry, arguments, &consumed) {
            Err(Error::Program(message)) if is_size_error(&message) => {
                self.run_refitted(entry, arguments, &consumed, message)
            }
            result => result,
        };
        // What the entry overwrote must not be seen again.
        for (param, argument) in entry.params.iter().zip(arguments) {
            if param.consumed {
                *argument = Value::Parts(Vec::new());
            }
        }
        result
    }

    #[inline]
    fn run(&self, entry: &Entry, arguments: &mut [Value<'_>], consumed: &Consumed) -> Result<Value<'static>> {
        // SAFETY: the session ends here, before the arguments do, and we have them to ourselves.
        self.with_open_session(|session| unsafe { session.run(entry, arguments, consumed) })
    }

    /// A sum made by the host has empty arrays in its unused variants, but its type may tie their sizes to other
    /// arrays, as in `(o: option ([n]f32)) (xs: [n]f32)`. The manifest doesn't say how, so we offer the shape of each
    /// array in the call, and let the entry's own check of sizes pick.
    #[cold]
    fn run_refitted(
        &self,
        entry: &Entry,
        arguments: &[Value<'_>],
        consumed: &Consumed,
        message: String,
    ) -> Result<Value<'static>> {
        let library = self.library();
        let mut shapes: Vec<Shape> = Vec::new();
        let mut sums: Vec<(usize, Packed)> = Vec::new();
        for (at, (param, argument)) in entry.params.iter().zip(arguments).enumerate() {
            if library.has_unused_arrays(param.ty) {
                let packed = self.pack(param.ty, argument)?;
                packed.list_shapes(&mut shapes);
                sums.push((at, packed));
            } else {
                list_shapes(argument, &mut shapes);
            }
        }
        if sums.is_empty() {
            return Err(Error::Program(message));
        }
        let inner: Vec<Shape> = shapes.iter().flat_map(|it| (1..it.len()).map(|from| it[from..].into())).collect();
        let mut guesses: Vec<Shape> = Vec::new();
        for shape in shapes.into_iter().chain(inner) {
            if guesses.len() < MOST_GUESSES && shape.iter().any(|&size| size > 0) && !guesses.contains(&shape) {
                guesses.push(shape);
            }
        }
        for guess in guesses {
            let mut refitted = arguments.to_vec();
            for (at, packed) in &sums {
                refitted[*at] = self.unpack(entry.params[*at].ty, &packed.with_unused_shape(&guess))?;
            }
            match self.run(entry, &mut refitted, consumed) {
                Err(Error::Program(message)) if is_size_error(&message) => {}
                result => return result,
            }
        }
        Err(Error::Program(format!(
            "{message}\nA sum keeps the sizes of its unused variants. If its type fixes those, have an entry build it."
        )))
    }
}

fn list_shapes(value: &Value<'_>, shapes: &mut Vec<Shape>) {
    match value {
        Value::Parts(parts) | Value::Variant(_, parts) => parts.iter().for_each(|part| list_shapes(part, shapes)),
        array => shapes.push(array.shape().into()),
    }
}

impl<'c> Session<'c> {
    /// # Safety
    /// The arguments outlive the session, and the caller owns them.
    #[inline]
    unsafe fn run(&mut self, entry: &Entry, arguments: &[Value<'_>], consumed: &'c Consumed) -> Result<Value<'static>> {
        self.consumed = Some(consumed);
        let borrowed = if self.library.ty(entry.result).plain { Use::Read } else { Use::Share };
        let mut slots = zeroed_slots(entry.outputs.len());
        for (param, argument) in entry.params.iter().zip(arguments) {
            let usage = if param.consumed { Use::Consume } else { borrowed };
            // SAFETY: as the caller promises, and the usage is what the manifest says of the entry.
            let slot = unsafe { self.lower(param.passing, argument, usage) };
            slots.push(slot.map_err(|error| error.in_parameter(&param.name))?);
        }
        // A library that counts references would otherwise see each part as shared, and update a copy.
        if let Some(forfeit) = self.library.api.forfeit {
            for part in std::mem::take(&mut self.consumed_parts) {
                // SAFETY: the part is a live object that is only freed after a consuming call, which comes next.
                unsafe { forfeit(self.engine(), pointer_in(part)) };
            }
        }
        let has_run_before = consumed.is_final.replace(true);
        // SAFETY: the slots were lowered for this entry.
        unsafe { self.produce(entry.function, &mut slots, entry.outputs.iter().map(|it| it.passing.c_type())) }
            .inspect_err(|error| {
                if matches!(error, Error::Program(message) if is_refusal_of_sizes(message)) {
                    consumed.is_final.set(has_run_before);
                }
            })?;
        let mut results = entry.outputs.iter().zip(&slots).map(|(output, &slot)| {
            // Of an opaque, `unique` says only that some part is.
            let is_array = output.passing.c_type().is_some_and(|c_type| self.library.array_ops(c_type).is_ok());
            // SAFETY: the entry wrote this output. It may share a consumed argument's memory, which the caller drops.
            unsafe { self.raise(output.passing, slot, output.unique && is_array) }
        });
        match (entry.outputs.len(), results.next()) {
            (1, Some(result)) => result,
            (_, first) => first.into_iter().chain(results).collect::<Result<_>>().map(Value::Parts),
        }
    }
}

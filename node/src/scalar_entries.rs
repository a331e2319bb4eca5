//! The short way to call an entry of scalars, where our own work would otherwise be most of the call.

use bindgen_fut_runtime::description::{FunctionId, Kind};
use bindgen_fut_runtime::{Context, Scalar, ScalarType};

use crate::addon::Addon;
use crate::entries::Target;
use crate::failure::Result;
use crate::node_api::{Call, Js};
use crate::scalars::{read_scalar, write_scalar};

/// An entry with more outputs and parameters than this goes the general way.
const MOST_SLOTS: usize = 16;

/// What a call needs of such an entry's description.
pub(crate) struct ScalarEntry {
    target: Target,
    function: FunctionId,
    params: Box<[ScalarType]>,
    outputs: Box<[ScalarType]>,
    gives_tuple: bool,
}

impl ScalarEntry {
    /// Gives nothing for any other entry.
    pub(crate) fn new(addon: &Addon, target: Target) -> Option<Self> {
        let entry = target.entry(addon);
        let slots = entry.scalar_slots().filter(|slots| slots.len() <= MOST_SLOTS)?;
        let (outputs, params) = slots.split_at(entry.outputs.len());
        let gives_tuple = matches!(addon.library.ty(entry.result).kind, Kind::Tuple(_));
        Some(Self { target, function: entry.function, params: params.into(), outputs: outputs.into(), gives_tuple })
    }

    #[inline]
    pub(crate) fn call<'s>(&self, addon: &Addon, call: &Call<'s>) -> Result<Js<'s>> {
        let context = self.target.context(addon, call)?;
        if call.argument_count() > self.params.len() {
            return Err(self.target.too_many_arguments(addon));
        }
        let mut slots = [0; MOST_SLOTS];
        for (at, (&ty, slot)) in self.params.iter().zip(&mut slots[self.outputs.len()..]).enumerate() {
            let scalar = read_scalar(call.argument(at)?, ty);
            *slot = scalar.map_err(|failure| failure.in_parameter(&self.target.entry(addon).params[at].name))?.word();
        }
        // SAFETY: the entry is scalar and of the context's library, and the slots are its outputs and then its arguments.
        let mut run = |context: &Context| unsafe { context.call_scalars(self.function, &mut slots) };
        match context {
            Some(context) => run(context)?,
            None => addon.in_default_context(run)?,
        }
        let output = |at: usize| write_scalar(call.env(), Scalar::from_word(self.outputs[at], slots[at]));
        if self.gives_tuple { call.env().array((0..self.outputs.len()).map(output)) } else { output(0) }
    }
}

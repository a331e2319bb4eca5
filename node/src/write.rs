//! From the runtime's values to JavaScript's.

use bindgen_fut_runtime::description::{Kind, TypeId};
use bindgen_fut_runtime::{Context, Handle, Value};

use crate::addon::Addon;
use crate::failure::Result;
use crate::node_api::{Env, Js};
use crate::scalars::write_scalar;
use crate::wrapped::Memory;

/// Gives JavaScript the values of one context.
pub(crate) struct Writer<'a, 's> {
    addon: &'a Addon,
    env: Env<'s>,
    context: &'a Context,
    memory: Memory<'a>,
}

impl<'a, 's> Writer<'a, 's> {
    #[inline]
    pub(crate) fn new(addon: &'a Addon, env: Env<'s>, context: &'a Context, memory: Memory<'a>) -> Self {
        Self { addon, env, context, memory }
    }

    #[inline]
    pub(crate) fn write(&self, ty: TypeId, value: Value<'static>) -> Result<Js<'s>> {
        match value {
            Value::Scalar(scalar) => write_scalar(self.env, scalar),
            compound => self.compound(ty, compound),
        }
    }

    pub(crate) fn items(&self, types: &[TypeId], values: Vec<Value<'static>>) -> Result<Js<'s>> {
        self.env.array(types.iter().zip(values).map(|(&ty, value)| self.write(ty, value)))
    }

    fn compound(&self, ty: TypeId, value: Value<'static>) -> Result<Js<'s>> {
        let (env, described) = (self.env, self.addon.library.ty(ty));
        match (&described.kind, value) {
            (Kind::Tuple(items), Value::Parts(values)) => self.items(items, values),
            (Kind::Record(fields), Value::Parts(values)) if described.plain => {
                env.object(fields.iter().zip(values).map(|(field, value)| (&*field.name, self.write(field.ty, value))))
            }
            (Kind::Sum(variants), Value::Variant(tag, payload)) if described.plain => {
                let variant = &variants[tag];
                let payload = self.items(&variant.payload, payload)?;
                env.object([("tag", env.string(&variant.name)), ("payload", Ok(payload))])
            }
            (_, value) => {
                let object = self.addon.instance(env, ty)?;
                self.addon.wrap_handle(object, Handle::new(self.context.clone(), ty, value), self.memory)
            }
        }
    }
}

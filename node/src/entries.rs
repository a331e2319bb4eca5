//! The functions that call entries.

use std::rc::Rc;

use bindgen_fut_runtime::Context;
use bindgen_fut_runtime::description::Entry;

use crate::addon::{Addon, Native};
use crate::arguments::{Argument, List, Owned};
use crate::failure::{Failure, Result};
use crate::node_api::{Call, Js};
use crate::queue;
use crate::scalar_entries::ScalarEntry;
use crate::scalars::read_size;
use crate::wrapped::{Memory, Pledge};
use crate::write::Writer;

pub(crate) const NATIVES: &[(&str, Native)] = &[("entry", make_function)];

/// An entry, and how its function finds a context.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    position: usize,
    /// A method runs in the context that is its `this`.
    is_method: bool,
}

fn make_function<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (position, options) = (read_size(call.argument(0)?)?, call.argument(1)?);
    let is_set = |option| options.get(option).map(|value| value.as_bool() == Some(true));
    let target = Target { position, is_method: is_set("isMethod")? };
    let name = &target.entry(addon).name;
    if is_set("isAsync")? {
        addon.function(call.env(), name, move |addon, call| target.call_async(addon, call))
    } else if let Some(scalar) = ScalarEntry::new(addon, target) {
        addon.function(call.env(), name, move |addon, call| scalar.call(addon, call))
    } else {
        addon.function(call.env(), name, move |addon, call| target.call(addon, call))
    }
}

impl Target {
    #[inline]
    pub(crate) fn entry(self, addon: &Addon) -> &Entry {
        &addon.library.description().entries[self.position]
    }

    /// The context of a method.
    #[inline]
    pub(crate) fn context<'s>(self, addon: &Addon, call: &Call<'s>) -> Result<Option<&'s Context>> {
        let context = self.is_method.then(|| addon.context(call.this));
        context.transpose().map_err(|failure| failure.at(format_args!("`this`")))
    }

    #[cold]
    pub(crate) fn too_many_arguments(self, addon: &Addon) -> Failure {
        let Entry { name, params, .. } = self.entry(addon);
        let names: Vec<&str> = params.iter().map(|param| param.name.as_str()).collect();
        Failure::Type(format!("too many arguments for `{name}({})`", names.join(", ")))
    }

    /// Reads into `arguments`, and gives the context of a method.
    #[inline]
    fn read<'a>(
        self,
        addon: &'a Addon,
        call: &Call<'a>,
        arguments: &mut List<Argument<'a>>,
    ) -> Result<Option<Context>> {
        let (context, params) = (self.context(addon, call)?.cloned(), &self.entry(addon).params);
        if call.argument_count() > params.len() {
            return Err(self.too_many_arguments(addon));
        }
        for (at, param) in params.iter().enumerate() {
            let given =
                addon.read(param.ty, call.argument(at)?).map_err(|failure| failure.in_parameter(&param.name))?;
            arguments.push(Argument { name: &param.name, consumed: param.consumed, given });
        }
        Ok(context)
    }

    #[inline]
    fn call<'s>(self, addon: &Addon, call: &Call<'s>) -> Result<Js<'s>> {
        let mut arguments = List::new();
        let context = self.read(addon, call, &mut arguments)?;
        let (context, result) =
            addon.with_borrowed(context, &self.entry(addon).params, &arguments, |context, values, consumed| {
                context.call_consuming(self.position, values, consumed)
            })?;
        Writer::new(addon, call.env(), &context, Memory::New).write(self.entry(addon).result, result)
    }

    /// As an `async function` does, this rejects its promise and never throws.
    fn call_async<'s>(self, addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
        let (promise, deferred) = call.env().promise()?;
        match self.copy_arguments(addon, call) {
            Ok((context, arguments, pledges)) => {
                queue::submit(addon, call.env(), context, self.position, arguments, pledges, deferred)?
            }
            Err(failure) => deferred.settle(Err(addon.exception(call.env(), &failure)?))?,
        }
        Ok(promise)
    }

    fn copy_arguments(self, addon: &Addon, call: &Call<'_>) -> Result<(Context, Owned, Vec<Pledge>)> {
        let mut arguments = List::new();
        let context = self.read(addon, call, &mut arguments)?;
        addon.owned(context, &self.entry(addon).params, &arguments)
    }
}

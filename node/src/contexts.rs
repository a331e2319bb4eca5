//! The native side of `Context`. Each function takes the JavaScript object first.

use std::rc::Rc;

use bindgen_fut_runtime::{Config, Context};

use crate::addon::{Addon, Native};
use crate::failure::Result;
use crate::node_api::{Call, Js};
use crate::options::{Setter, flag, read_options, text};
use crate::scalars::read_size;
use crate::wrapped::Memory;
use crate::write::Writer;

pub(crate) const NATIVES: &[(&str, Native)] = &[
    ("openContext", open),
    ("shareContext", share),
    ("adopt", adopt),
    ("sync", |addon, call| act(addon, call, Context::sync)),
    ("clearCaches", |addon, call| act(addon, call, Context::clear_caches)),
    ("pauseProfiling", |addon, call| act(addon, call, |context| context.set_profiling_paused(true))),
    ("resumeProfiling", |addon, call| act(addon, call, |context| context.set_profiling_paused(false))),
    ("report", |addon, call| call.env().string(&this(addon, call)?.report()?)),
    ("isClosed", |addon, call| call.env().boolean(this(addon, call)?.is_closed())),
    ("close", close),
];

const OPTIONS: &[(&str, Setter<Config>)] = &[
    ("threads", |config, value| Ok(config.threads(read_size(value)?))),
    ("device", |config, value| Ok(config.device(text(value)?))),
    ("platform", |config, value| Ok(config.platform(text(value)?))),
    ("buildOptions", |config, value| Ok(value.list(text)?.into_iter().fold(config, Config::build_option))),
    ("unifiedMemory", |config, value| Ok(config.unified_memory(flag(value)?))),
    ("tuningParams", set_tuning_params),
    ("cacheFile", |config, value| Ok(config.cache_file(text(value)?))),
    ("logging", |config, value| Ok(config.logging(flag(value)?))),
    ("logFile", |config, value| Ok(config.log_file(text(value)?))),
    ("debugging", |config, value| Ok(config.debugging(flag(value)?))),
    ("profiling", |config, value| Ok(config.profiling(flag(value)?))),
];

fn set_tuning_params(config: Config, params: Js<'_>) -> Result<Config> {
    params.members()?.into_iter().try_fold(config, |config, (name, value)| {
        let value = read_size(value).map_err(|failure| failure.at(format_args!("`{name}`")))?;
        Ok(config.tuning_param(name, value))
    })
}

fn this<'s>(addon: &Addon, call: &Call<'s>) -> Result<&'s Context> {
    addon.context(call.argument(0)?).map_err(|failure| failure.at(format_args!("`this`")))
}

fn act<'s>(addon: &Addon, call: &Call<'s>, action: fn(&Context) -> bindgen_fut_runtime::Result<()>) -> Result<Js<'s>> {
    action(this(addon, call)?)?;
    call.env().undefined()
}

fn open<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let context = Context::new(&addon.library, &read_options(call.argument(1)?, OPTIONS, Config::new(), "a context")?)?;
    addon.wrap_context(call.argument(0)?, context, true)
}

fn share<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let context = addon.optional_context(call.argument(1)?)?.map_or_else(|| addon.default_context(), Ok)?;
    addon.wrap_context(call.argument(0)?, context, false)
}

fn adopt<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let context = this(addon, call)?;
    let handle = addon.held(call.argument(1)?).map_err(|failure| failure.in_parameter("value"))?.shared.get()?;
    Writer::new(addon, call.env(), context, Memory::New).write(handle.ty(), context.adopt(handle.value())?)
}

fn close<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    this(addon, call)?.close();
    addon.release_context_memory(call.argument(0)?);
    call.env().undefined()
}

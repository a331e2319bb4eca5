//! One library in one Node environment.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use bindgen_fut_runtime::description::TypeId;
use bindgen_fut_runtime::{Config, Context, Library};

use crate::failure::{Failure, Result, catch_panic};
use crate::node_api::{Call, Env, ExternalMemory, Js, Reference, Tag};
use crate::queue::Queues;
use crate::wrapped::{CONTEXT_BYTES, Wrapped};
use crate::{contexts, entries, handles};

/// A function that the scripts in `js/` build on. `js/native.d.ts` declares them all.
pub(crate) type Native = for<'s> fn(&Rc<Addon>, &Call<'s>) -> Result<Js<'s>>;

/// What the functions of one library share.
pub(crate) struct Addon {
    pub(crate) library: Arc<Library>,
    pub(crate) tag: Tag<Wrapped>,
    pub(crate) queues: Queues,
    /// Makes objects for us. It leads back to our functions, so it is for JavaScript to keep alive: a strong reference
    /// would keep the library for ever.
    host: Reference,
    /// The host's method of that name, which is called too often to look up each time.
    instance: Reference,
    default_context: RefCell<Option<Context>>,
    /// Stands for the code and the default context, so that dropped libraries bring on collections. A package's own is
    /// never dropped, and counting it would only start full collections, during which V8 puts off minor ones.
    _memory: Option<ExternalMemory>,
}

impl Addon {
    /// Gives the library's description and its native functions.
    pub(crate) fn bind(library: Arc<Library>, host: Js<'_>, is_loaded: bool) -> Result<Js<'_>> {
        let env = host.env;
        env.reclaim()?;
        let description =
            serde_json::to_string(library.description()).map_err(|cause| Failure::Internal(cause.to_string()))?;
        let addon = Rc::new(Self {
            library,
            tag: Tag::new(),
            queues: Queues::default(),
            host: Reference::weak(host)?,
            instance: Reference::weak(host.get("instance")?)?,
            default_context: RefCell::default(),
            _memory: is_loaded.then(|| ExternalMemory::new(env, CONTEXT_BYTES)),
        });
        let natives = [contexts::NATIVES, entries::NATIVES, handles::NATIVES].into_iter().flatten();
        let functions = natives.map(|&(name, native)| (name, addon.function(env, name, native)));
        env.object(functions.chain([("description", env.string(&description))]))
    }

    /// A function that throws its failures as the package's own errors.
    pub(crate) fn function<'s>(
        self: &Rc<Self>,
        env: Env<'s>,
        name: &str,
        body: impl for<'c> Fn(&Rc<Self>, &Call<'c>) -> Result<Js<'c>> + 'static,
    ) -> Result<Js<'s>> {
        let addon = Rc::clone(self);
        env.function(name, move |call| {
            catch_panic(|| body(&addon, call))
                .or_else(|failure| Err(call.env().throw(addon.exception(call.env(), &failure)?)))
        })
    }

    pub(crate) fn host<'s>(&self, env: Env<'s>) -> Result<Js<'s>> {
        self.host.get(env)
    }

    /// An object of the class for a type, which is not yet a handle.
    pub(crate) fn instance<'s>(&self, env: Env<'s>, ty: TypeId) -> Result<Js<'s>> {
        self.instance.get(env)?.call(env.undefined()?, [env.number(ty as f64)?])
    }

    /// What JavaScript should see of a failure. An exception that the caller's own code threw stays as it is.
    #[cold]
    pub(crate) fn exception<'s>(&self, env: Env<'s>, failure: &Failure) -> Result<Js<'s>> {
        match env.catch()? {
            Some(thrown) => Ok(thrown),
            None => {
                self.host(env)?.call_method("error", [env.string(failure.class())?, env.string(&failure.to_string())?])
            }
        }
    }

    /// The context for calls that name none. It is made on first use, and again if it has been closed.
    #[inline]
    pub(crate) fn default_context(&self) -> bindgen_fut_runtime::Result<Context> {
        self.in_default_context(|context| Ok(context.clone()))
    }

    /// Lends the default context to `action`. Being `Send`, that holds no means to run JavaScript and come back here.
    #[inline]
    pub(crate) fn in_default_context<T>(
        &self,
        action: impl FnOnce(&Context) -> bindgen_fut_runtime::Result<T> + Send,
    ) -> bindgen_fut_runtime::Result<T> {
        let mut slot = self.default_context.borrow_mut();
        action(match &mut *slot {
            Some(context) if !context.is_closed() => context,
            slot => slot.insert(Context::new(&self.library, &Config::new())?),
        })
    }
}

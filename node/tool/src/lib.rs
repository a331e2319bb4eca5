//! The addon of the npm package `bindgen-fut`. It loads a library, and from then on all is as in a generated package.
//!
//! `js/native.d.ts` declares its functions.

mod request;

use bindgen_fut::{Language, Loaded, Tiers};
use bindgen_fut_node::{Call, Env, Failure, Js, Result, binder, napi_env, napi_value, start, text};

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, _exports: napi_value) -> napi_value {
    // SAFETY: Node calls this with its environment.
    unsafe {
        start(env, |env| {
            env.object([("load", env.function("load", load)), ("loadAsync", env.function("loadAsync", load_async))])
        })
    }
}

/// The outer failure is in the arguments or in Node, and the inner one in the program or its tools.
type Outcome = Result<bindgen_fut::Result<Loaded>>;

fn load<'s>(call: &Call<'s>) -> Result<Js<'s>> {
    write(call.env(), request::read(call).map(|mut recipe| recipe.load(Language::Node)))
}

fn load_async<'s>(call: &Call<'s>) -> Result<Js<'s>> {
    let mut recipe = match request::read(call) {
        Ok(recipe) => recipe,
        Err(failure) => return write(call.env(), Err(failure)),
    };
    let (promise, deferred) = call.env().promise()?;
    call.env().spawn_detached(
        Box::new(move || Ok(recipe.load(Language::Node))),
        // This fails only when JavaScript can no longer run, as in a worker that is being terminated.
        Box::new(move |env, outcome| _ = write(env, outcome).and_then(|outcome| deferred.settle(Ok(outcome)))),
    )?;
    Ok(promise)
}

fn write(env: Env<'_>, outcome: Outcome) -> Result<Js<'_>> {
    let refusal =
        |class, message: String| env.object([("class", env.string(class)), ("message", env.string(&message))]);
    match outcome {
        Ok(Ok(Loaded { library, warnings, explanation, tiers, .. })) => {
            let warnings = env.array(warnings.iter().map(|text| env.string(text)));
            env.object([
                ("addon", binder(env, library, true)),
                ("warnings", warnings),
                ("explanation", env.string(&explanation)),
                ("tiers", write_tiers(env, tiers)),
            ])
        }
        Ok(Err(error)) if error.is_diagnostic() => refusal("CompileError", error.to_string()),
        Ok(Err(error)) => refusal("FutharkError", error.to_string()),
        Err(thrown @ Failure::Status(_)) => Err(thrown),
        Err(failure) => refusal(failure.class(), failure.to_string()),
    }
}

fn write_tiers(env: Env<'_>, tiers: Tiers) -> Result<Js<'_>> {
    let same = tiers.clone();
    let standings = env.function("standings", move |call| {
        let (env, standings) = (call.env(), same.standings());
        env.array(
            standings.iter().map(|it| env.array([&*it.entry, it.tier.name(), &it.reason].map(|it| env.string(it)))),
        )
    });
    let hasten = env.function("hasten", move |call| {
        let entries = call.argument(0)?.list(text)?;
        call.env().string(match tiers.hasten(|name| entries.iter().any(|it| it == name)) {
            None => "pending",
            Some(true) => "fastest",
            Some(false) => "held",
        })
    });
    env.object([("standings", standings), ("hasten", hasten)])
}

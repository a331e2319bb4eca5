//! Async calls, which take turns in each context.
//!
//! Only the first in line has a thread. The others would do nothing with one but wait for the context's lock.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use bindgen_fut_runtime::{Context, Value};

use crate::addon::Addon;
use crate::arguments::Owned;
use crate::failure::{Result, catch_panic};
use crate::node_api::{Deferred, Env, Reference};
use crate::wrapped::{Memory, Pledge};
use crate::write::Writer;

/// The contexts that have async calls, each with those calls in order.
#[derive(Default)]
pub(crate) struct Queues(RefCell<Vec<(Context, VecDeque<Job>)>>);

struct Job {
    entry: usize,
    /// Taken when the call starts.
    arguments: Option<Owned>,
    pledges: Vec<Pledge>,
    deferred: Deferred,
    /// The result needs its class, even if the caller has let go of the module.
    _host: Reference,
}

impl Queues {
    /// Lets `action` change a context's queue. It must not run JavaScript, which could make another call.
    fn edit<T>(&self, context: &Context, action: impl FnOnce(&mut VecDeque<Job>) -> T) -> T {
        let mut queues = self.0.borrow_mut();
        let at = queues.iter().position(|(owner, _)| owner == context).unwrap_or_else(|| {
            queues.push((context.clone(), VecDeque::new()));
            queues.len() - 1
        });
        let outcome = action(&mut queues[at].1);
        if queues[at].1.is_empty() {
            queues.swap_remove(at);
        }
        outcome
    }
}

pub(crate) fn submit(
    addon: &Rc<Addon>,
    env: Env<'_>,
    context: Context,
    entry: usize,
    arguments: Owned,
    pledges: Vec<Pledge>,
    deferred: Deferred,
) -> Result<()> {
    let job = Job { entry, arguments: Some(arguments), pledges, deferred, _host: Reference::strong(addon.host(env)?)? };
    let is_first = addon.queues.edit(&context, |jobs| {
        jobs.push_back(job);
        jobs.len() == 1
    });
    if is_first {
        start_first(addon, env, &context);
    }
    Ok(())
}

fn start_first(addon: &Rc<Addon>, env: Env<'_>, context: &Context) {
    let take = |jobs: &mut VecDeque<Job>| jobs.front_mut().and_then(|job| Some((job.entry, job.arguments.take()?)));
    let Some((entry, Owned { mut values, consumed })) = addon.queues.edit(context, take) else { return };
    let (worker, finisher) = (context.clone(), (Rc::clone(addon), context.clone()));
    // A process that exits during a call would take a GPU's driver down under it, so there Node has to wait.
    let spawn = if addon.library.description().backend.is_gpu() { Env::spawn_on_pool } else { Env::spawn_detached };
    let started = spawn(
        env,
        Box::new(move || Ok(worker.call_consuming(entry, &mut values, consumed)?)),
        Box::new(move |env, outcome| finish_first(&finisher.0, env, &finisher.1, entry, outcome)),
    );
    if let Err(failure) = started {
        finish_first(addon, env, context, entry, Err(failure));
    }
}

fn finish_first(addon: &Rc<Addon>, env: Env<'_>, context: &Context, entry: usize, outcome: Result<Value<'static>>) {
    let ty = addon.library.description().entries[entry].result;
    // The job stays first in line meanwhile, in case JavaScript runs and makes another call.
    let settlement = catch_panic(|| Writer::new(addon, env, context, Memory::New).write(ty, outcome?))
        .map(Ok)
        .or_else(|failure| addon.exception(env, &failure).map(Err));
    let (job, others_wait) = addon.queues.edit(context, |jobs| (jobs.pop_front(), !jobs.is_empty()));
    let Some(job) = job else { return };
    job.pledges.into_iter().for_each(Pledge::settle);
    match settlement.and_then(|settlement| job.deferred.settle(settlement)) {
        Ok(()) if others_wait => start_first(addon, env, context),
        Ok(()) => {}
        // JavaScript can no longer run, as in a worker that is being terminated.
        Err(_) => addon.queues.edit(context, VecDeque::clear),
    }
}

//! Random use of values on several threads and contexts, against a plain model of them.
//!
//! It runs a few rounds from the seed `MODEL_SEED`, or as many as fit in `MODEL_SECONDS`. A round whose seed is a
//! multiple of 4 has one thread, and so repeats exactly.
#![forbid(unsafe_code)]

use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;
use sim::futhark::{ParticleFields, StateFields, Vec2Fields};
use sim::*;

const MOST_ITEMS: usize = 16;

#[derive(Clone, Debug)]
enum Handle {
    Floats(Array<f32, 1>),
    State(State),
    Found(Found),
    Particles(ParticleArray),
    Forces(ForceArray),
}

/// Every number is a small integer, so that sums are exact in any order.
#[derive(Clone, Debug, PartialEq)]
enum Model {
    Floats(Vec<f32>),
    State(Vec<f32>, i32),
    Found(Vec<i64>),
    /// The columns `mass`, `pos.x` and `pos.y`.
    Particles([Vec<f32>; 3]),
    Forces(Vec<Force>),
}

#[derive(Clone)]
struct Item {
    ctx: Context,
    handle: Handle,
    model: Model,
}

impl Item {
    fn check(&self) {
        let read = || {
            Ok::<_, Error>(match &self.handle {
                Handle::Floats(xs) => Model::Floats(xs.to_vec()?),
                Handle::State(state) => Model::State(state.samples()?.to_vec()?, state.rounds()?),
                Handle::Found(found) => match found.unpack()? {
                    FoundVariant::Hits(hits) => Model::Found(hits.to_vec()?),
                    FoundVariant::Nothing => Model::Found(Vec::new()),
                },
                Handle::Particles(it) => {
                    Model::Particles([it.mass()?.to_vec()?, it.pos()?.x()?.to_vec()?, it.pos()?.y()?.to_vec()?])
                }
                Handle::Forces(forces) => Model::Forces(forces.to_vec()?),
            })
        };
        let found = read().unwrap();
        assert!(
            found == self.model,
            "expected {:.300}, found {:.300}",
            format!("{:?}", self.model),
            format!("{found:?}")
        );
    }
}

/// Runs what needs an open context, which another thread may close at any time. It gives nothing if that was refused.
#[track_caller]
fn attempt<T>(ctx: &Context, should_fail: bool, action: impl FnOnce() -> Result<T>) -> Option<T> {
    let was_closed = ctx.is_closed();
    match action() {
        Ok(result) if !was_closed && !should_fail => Some(result),
        Err(Error::Context(_)) if ctx.is_closed() => None,
        Err(Error::Program(_)) if !was_closed && should_fail => None,
        other => panic!("got {:?}, with was_closed {was_closed} and should_fail {should_fail}", other.map(drop)),
    }
}

/// Its threads share even small loops.
fn new_context() -> Context {
    let thresholds = futhark::TUNING_PARAMS.iter().flat_map(|(_, names)| *names).filter(|it| it.contains("chunk_work"));
    let config = thresholds.fold(Config::new().threads(2), |config, name| config.tuning_param(*name, 0));
    Context::with_config(&config).unwrap()
}

struct World {
    contexts: Mutex<[Context; 2]>,
    items: Mutex<Vec<Item>>,
    /// The length of the occasional long array.
    long: usize,
}

struct User<'w> {
    world: &'w World,
    random: Rng,
}

impl User<'_> {
    fn number(&mut self) -> f32 {
        self.random.i8(-3..=3).into()
    }

    fn length(&mut self) -> usize {
        if self.random.u32(..12) == 0 { self.world.long + self.random.usize(..999) } else { self.random.usize(..8) }
    }

    fn numbers(&mut self, len: usize) -> Vec<f32> {
        let pattern: [f32; 11] = std::array::from_fn(|_| self.number());
        pattern.repeat(len / pattern.len() + 1)[..len].to_vec()
    }

    /// An index that is now and then out of bounds.
    fn index(&mut self, len: usize) -> usize {
        if self.random.u32(..6) == 0 { len } else { self.random.usize(..len.max(1)) }
    }

    fn context(&mut self) -> Context {
        self.world.contexts.lock().unwrap()[self.random.usize(..2)].clone()
    }

    fn keep(&mut self, ctx: &Context, handle: Option<Handle>, model: Model) {
        let Some(item) = handle.map(|handle| Item { ctx: ctx.clone(), handle, model }) else { return };
        item.check();
        let mut items = self.world.items.lock().unwrap();
        items.push(item);
        let evicted = (items.len() > MOST_ITEMS).then(|| items.swap_remove(self.random.usize(..MOST_ITEMS)));
        drop(items);
        evicted.inspect(Item::check);
    }

    /// An item that stays for others too, or the last reference to one.
    fn pick(&mut self) -> Option<Item> {
        let mut items = self.world.items.lock().unwrap();
        let at = self.random.choice(0..items.len())?;
        Some(if self.random.bool() { items[at].clone() } else { items.swap_remove(at) })
    }

    fn step(&mut self) {
        let choice = self.random.u32(..100);
        match choice {
            0..2 => {
                let fresh = new_context();
                let old = std::mem::replace(&mut self.world.contexts.lock().unwrap()[self.random.usize(..2)], fresh);
                if self.random.bool() {
                    old.close();
                }
            }
            2..4 => {
                let ctx = self.context();
                attempt(&ctx, false, || ctx.clear_caches());
            }
            4..28 => self.create(),
            _ => {
                let Some(item) = self.pick() else { return };
                item.check();
                match choice {
                    28..32 => drop(item),
                    32..44 => self.copy(item),
                    _ => self.apply(item),
                }
            }
        }
    }

    fn create(&mut self) {
        let (ctx, len) = (&self.context(), self.length());
        let mut buffer = self.numbers(len);
        let (mut xs, at, value) = (buffer.clone(), self.index(len), self.number());
        let floats = |made: Option<_>, xs| (made.map(Handle::Floats), Model::Floats(xs));
        let (handle, model) = match self.random.u32(..7) {
            0 => floats(attempt(ctx, false, || Array::from_slice(ctx, [len], &buffer)), xs.clone()),
            1 => floats(attempt(ctx, false, || ctx.identity(&buffer)), xs.clone()),
            2 => floats(attempt(ctx, false, || ctx.primes()), vec![2.0, 3.0, 5.0, 7.0]),
            3 => {
                let poked = attempt(ctx, at >= len, || ctx.poke(&buffer, at as i64, value));
                assert!(buffer == xs, "a consuming call wrote to the caller's buffer");
                xs.get_mut(at).into_iter().for_each(|x| *x = value);
                floats(poked, xs)
            }
            4 => (attempt(ctx, false, || ctx.start(&buffer)).map(Handle::State), Model::State(xs, 0)),
            5 => {
                let count = |from: u8| (from..from + at as u8 % 9).map(f32::from).collect::<Vec<_>>();
                let (mass, spawned) = (count(1), attempt(ctx, false, || ctx.spawn(count(0).len() as i64)));
                (spawned.map(Handle::Particles), Model::Particles([count(1), count(0), vec![0.0; mass.len()]]))
            }
            _ => {
                let forces = vec![Force::Calm, Force::Gravity(value), Force::Spring(Vec2 { x: 3.0, y: 4.0 }, 0.5)];
                (attempt(ctx, false, || ctx.forces(value)).map(Handle::Forces), Model::Forces(forces))
            }
        };
        buffer.fill(99.0);
        self.keep(ctx, handle, model);
    }

    /// Copies a value to any context, by adopting it or by storing it.
    fn copy(&mut self, Item { handle, model, .. }: Item) {
        let (ctx, adopts) = (&self.context(), self.random.bool());
        macro_rules! copied {
            ($($kind:ident $class:ty),*) => {
                match &handle {$(
                    Handle::$kind(it) if adopts => ctx.adopt(it).map(Handle::$kind),
                    Handle::$kind(it) => <$class>::from_bytes(ctx, &it.to_bytes().unwrap()).map(Handle::$kind),
                )*}
            };
        }
        let copy =
            || copied!(Floats Array<f32, 1>, State State, Found Found, Particles ParticleArray, Forces ForceArray);
        self.keep(ctx, attempt(ctx, false, copy), model);
    }

    fn apply(&mut self, Item { ctx, handle, model }: Item) {
        let (ctx, value) = (&ctx, self.number());
        match (handle, model) {
            (Handle::Floats(array), Model::Floats(xs)) => self.apply_to_floats(ctx, array, xs),
            (Handle::State(state), Model::State(xs, _)) if self.random.bool() => {
                self.keep(ctx, Some(Handle::Floats(state.samples().unwrap())), Model::Floats(xs));
            }
            (Handle::State(state), Model::State(mut xs, rounds)) => {
                let stepped = attempt(ctx, xs.is_empty(), || ctx.step(state));
                xs.first_mut().into_iter().for_each(|x| *x += 1.0);
                self.keep(ctx, stepped.map(Handle::State), Model::State(xs, rounds + 1));
            }
            (Handle::Found(found), model) => {
                let variant = found.unpack().unwrap();
                self.keep(ctx, attempt(ctx, false, || Found::new(ctx, variant)).map(Handle::Found), model);
            }
            (Handle::Particles(particles), Model::Particles(mut columns)) => {
                let total = attempt(ctx, false, || ctx.total_mass(&particles));
                assert!(total.is_none_or(|total| total == columns[0].iter().sum::<f32>()));
                let at = self.random.choice(0..columns[0].len()).filter(|_| columns[0].len() < 9 && self.random.bool());
                let Some(at) = at else {
                    let (which, pos) = (self.random.usize(..3), particles.pos().unwrap());
                    let column = [particles.mass(), pos.x(), pos.y()][which].clone().unwrap();
                    return self.keep(ctx, Some(Handle::Floats(column)), Model::Floats(columns[which].clone()));
                };
                let particle = |[mass, x, y]: [f32; 3]| Particle { mass, pos: Vec2 { x, y } };
                assert_eq!(particles.get([at]), Ok(particle(columns.each_ref().map(|column| column[at]))));
                let changed = attempt(ctx, false, || particles.set([at], particle([value, 1.0, -value])));
                [columns[0][at], columns[1][at], columns[2][at]] = [value, 1.0, -value];
                self.keep(ctx, changed.map(Handle::Particles), Model::Particles(columns));
            }
            (Handle::Forces(array), Model::Forces(mut forces)) => {
                let at = self.random.usize(..forces.len());
                forces[at] = Force::Gravity(value);
                let changed = attempt(ctx, false, || array.set([at], forces[at]));
                self.keep(ctx, changed.map(Handle::Forces), Model::Forces(forces));
            }
            _ => unreachable!("a handle is kept with a model of its kind"),
        }
    }

    fn apply_to_floats(&mut self, ctx: &Context, array: Array<f32, 1>, mut xs: Vec<f32>) {
        let (len, at, value) = (xs.len(), self.index(xs.len()), self.number());
        let floats = |made: Option<_>, xs| (made.map(Handle::Floats), Model::Floats(xs));
        let (handle, model) = match self.random.u32(..12) {
            0 => floats(attempt(ctx, false, || ctx.identity(&array)), xs),
            1 => floats(attempt(ctx, false, || ctx.scale(-1.0, array)), xs.iter().map(|x| -x).collect()),
            2 => {
                let mut indices: Vec<i64> = (0..len as i64).rev().collect();
                indices.insert(len / 2, at as i64);
                let gathered = indices.iter().filter_map(|&at| xs.get(at as usize).copied()).collect();
                floats(attempt(ctx, at >= len, || ctx.gather(&array, &indices)), gathered)
            }
            3 => {
                let ys = self.numbers(len + usize::from(at == len));
                let dot = attempt(ctx, at == len, || ctx.dot(&array, &ys));
                return assert!(dot.is_none_or(|dot| dot == xs.iter().zip(ys).map(|(x, y)| x * y).sum::<f32>()));
            }
            4 => {
                let other = self.context();
                return assert!(other == *ctx || matches!(other.poke(array, 0, 9.0), Err(Error::Context(_))));
            }
            5 => (attempt(ctx, false, || ctx.start(&array)).map(Handle::State), Model::State(xs, 0)),
            6 => (
                attempt(ctx, false, || State::new(ctx, StateFields { rounds: 5, samples: array })).map(Handle::State),
                Model::State(xs, 5),
            ),
            7 => {
                let hits = (0..).zip(&xs).filter(|&(_, &x)| x == value).map(|(at, _)| at).collect();
                (attempt(ctx, false, || ctx.search(&array, value)).map(Handle::Found), Model::Found(hits))
            }
            8 => {
                let ys = self.numbers(len);
                let zipped = attempt(ctx, false, || {
                    ParticleArray::new(
                        ctx,
                        ParticleFields { mass: &array, pos: Vec2Array::new(ctx, Vec2Fields { x: &array, y: &ys })? },
                    )
                });
                (zipped.map(Handle::Particles), Model::Particles([xs.clone(), xs, ys]))
            }
            _ => {
                xs.get_mut(at).into_iter().for_each(|x| *x = value);
                floats(attempt(ctx, at >= len, || ctx.poke(array, at as i64, value)), xs)
            }
        };
        self.keep(ctx, handle, model);
    }
}

fn round(seed: u64) {
    // Libraries keep freed blocks from 1 MiB for reuse.
    let (long, steps) = if seed % 8 == 7 { (1 << 18, 50) } else { (2000, 500) };
    let world = World { contexts: Mutex::new([new_context(), new_context()]), items: Mutex::default(), long };
    let mut random = Rng::with_seed(seed);
    std::thread::scope(|scope| {
        for _ in 0..if seed.is_multiple_of(4) { 1 } else { 3 } {
            let mut user = User { world: &world, random: random.fork() };
            scope.spawn(move || (0..steps).for_each(|_| user.step()));
        }
    });
    drop(world.contexts);
    world.items.into_inner().unwrap().iter().for_each(Item::check);
}

fn main() {
    let setting = |name| std::env::var(name).map_or(0, |text| text.parse::<u64>().unwrap());
    let (first, end) = (setting("MODEL_SEED"), Instant::now() + Duration::from_secs(setting("MODEL_SECONDS")));
    for seed in (first..).take_while(|seed| seed - first < 8 || Instant::now() < end) {
        eprintln!("MODEL_SEED={seed}");
        round(seed);
    }
}

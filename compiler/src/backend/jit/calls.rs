//! The functions of a program's C API, as thunks. `c/api.rs` writes the same ones as C.

use std::ffi::{CString, c_int};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};

use smallvec::{SmallVec, smallvec};

use super::Shared;
use super::host::{self, Cell, Part, Pointer, host};
use super::machine::Code;
use crate::backend::api::{EntryFunction, Operation, Run, TypeId, ValueFunction};

type Parts = SmallVec<[Part; 8]>;

pub struct ValueCall {
    pub shared: Arc<Shared>,
    pub function: ValueFunction,
}

pub struct EntryCall {
    shared: Arc<Shared>,
    function: EntryFunction,
    label: CString,
    fresh: CString,
    is_direct: bool,
    /// What the next call runs: nothing yet, or one of the two below. Both stay, since a call may still be in the first.
    current: AtomicPtr<host::Entry>,
    code: OnceLock<(Code, host::Entry)>,
    replacement: OnceLock<host::Entry>,
}

fn pointer_in(slot: Cell) -> Pointer {
    std::ptr::with_exposed_provenance_mut(slot as usize)
}

impl Shared {
    /// The runtime's list for the results that go to the slots from `first` on.
    fn results(&self, types: &[TypeId], first: *mut Cell) -> Parts {
        self.parts(types.iter().enumerate().map(|(at, &ty)| (ty, first.wrapping_add(at).cast(), false)))
    }

    /// That for the arguments which are there.
    ///
    /// # Safety
    /// There is a slot for each.
    unsafe fn arguments(&self, types: impl Iterator<Item = (TypeId, bool)>, first: *mut Cell) -> Parts {
        self.parts(types.enumerate().map(|(at, (ty, is_consumed))| {
            let slot = first.wrapping_add(at);
            // SAFETY: as the caller promises.
            (ty, if self.types[ty].is_scalar() { slot.cast() } else { pointer_in(unsafe { *slot }) }, is_consumed)
        }))
    }

    fn parts(&self, parts: impl Iterator<Item = (TypeId, Pointer, bool)>) -> Parts {
        let parts = parts.map(|(ty, at, is_consumed)| Part { ty: self.described(ty), at, is_consumed });
        parts.chain([Part { ty: null(), at: null(), is_consumed: false }]).collect()
    }
}

impl ValueCall {
    /// # Safety
    /// `call` is one of these, `context` is of its program, and `slots` are what its function takes.
    pub unsafe extern "C" fn thunk(context: Pointer, slots: *mut Cell, call: Pointer) -> c_int {
        // SAFETY: as the caller promises. Each arm passes the slots on in the order of the runtime's parameters.
        unsafe {
            let Self { shared, function: ValueFunction { ty, operation, .. } } = &*call.cast();
            let (runtime, this, (rank, element)) =
                (&host().of_values, shared.described(*ty), shared.types[*ty].as_array(*ty));
            let (rank, slot, object) = (rank as c_int, |at| slots.add(at), |at| pointer_in(*slots.add(at)));
            let give = |value: Pointer| {
                *slots = value.expose_provenance() as Cell;
                c_int::from(value.is_null())
            };
            match *operation {
                Operation::Free => (runtime.free)(context, object(0)),
                Operation::Shape => give((runtime.shape)(context, object(1))),
                Operation::NewArray { is_raw } => give((runtime.new_array)(context, this, object(1), slot(2), is_raw)),
                Operation::Values => (runtime.values)(context, object(0), object(1)),
                Operation::ValuesRaw => give((runtime.values_raw)(context, object(1))),
                Operation::IndexScalar => (runtime.index_scalar)(context, slots, object(1), slot(2)),
                Operation::Store => {
                    (runtime.store)(context, object(1), if object(2).is_null() { null_mut() } else { slot(2) }, slots)
                }
                Operation::Restore => give((runtime.restore)(context, this, object(1))),
                Operation::Variant => {
                    *slots = (runtime.variant)(context, object(1)) as Cell;
                    0
                }
                Operation::Join(Run { variant, first, ref parts }) => {
                    let parts = shared.arguments(parts.iter().map(|&part| (part, false)), slot(1));
                    (runtime.join)(context, slots, this, variant, first as c_int, parts.as_ptr())
                }
                Operation::Split(Run { variant, first, ref parts }) => {
                    let (whole, parts) = (object(parts.len()), shared.results(parts, slots));
                    (runtime.split)(context, whole, variant, first as c_int, parts.as_ptr())
                }
                Operation::Index => {
                    (runtime.index)(context, slots, shared.described(element), object(1), rank, slot(2))
                }
                Operation::Set => (runtime.set)(context, object(0), object(1), rank, slot(2)),
                Operation::Stack => (runtime.stack)(context, slots, this, object(1), rank, slot(2)),
            }
        }
    }
}

/// # Safety
/// `context` is live, and the slot after the first `count` has one of its objects.
pub unsafe extern "C" fn counts_thunk(context: Pointer, slots: *mut Cell, count: Pointer) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { (host().of_values.counts)(context, slots, count.addr()) }
}

impl EntryCall {
    pub fn new(shared: &Arc<Shared>, function: EntryFunction) -> Self {
        let [label, fresh] = [&function.label, &function.fresh].map(|it| CString::new(&**it).expect("it has no NUL"));
        let is_direct = function.is_direct(&shared.types);
        let (current, code, replacement) = Default::default();
        Self { shared: Arc::clone(shared), function, label, fresh, is_direct, current, code, replacement }
    }

    fn entry(&self, validate: *const u8, run: *const u8) -> host::Entry {
        host::Entry { name: self.label.as_ptr(), validate, run, fresh: self.fresh.as_ptr() }
    }

    /// What the next call runs. The JIT makes its code if there is none.
    #[inline]
    pub fn current(&self) -> Result<&host::Entry, String> {
        // SAFETY: it is null, or points to a member that never changes again.
        unsafe { self.current.load(Ordering::Acquire).as_ref() }.map_or_else(|| self.generate(), Ok)
    }

    pub fn replace(&self, &host::Replacement { validate, run }: &host::Replacement) {
        let entry = self.replacement.get_or_init(|| self.entry(validate, run));
        self.current.store(std::ptr::from_ref(entry).cast_mut(), Ordering::Release);
    }

    #[cold]
    fn generate(&self) -> Result<&host::Entry, String> {
        let routines = self.function.routines;
        let code = self.shared.generate(&Vec::from_iter(routines.validate.into_iter().chain([routines.run])))?;
        let (validate, run) = (routines.validate.map_or(null(), |it| code.address(it.0)), code.address(routines.run.0));
        let (_, entry) = self.code.get_or_init(|| (code, self.entry(validate, run)));
        // A replacement may have come meanwhile.
        let address = std::ptr::from_ref(entry).cast_mut();
        _ = self.current.compare_exchange(null_mut(), address, Ordering::Release, Ordering::Relaxed);
        Ok(entry)
    }

    /// # Safety
    /// As for [`ValueCall::thunk`].
    pub unsafe extern "C" fn thunk(context: Pointer, slots: *mut Cell, call: Pointer) -> c_int {
        // SAFETY: as the caller promises. The cells are as many as the routines need.
        unsafe {
            let call @ Self { shared, function: EntryFunction { outputs, inputs, routines, .. }, .. } = &*call.cast();
            let entry = match call.current() {
                Ok(entry) => entry,
                Err(cause) => return super::fail(context, &cause),
            };
            let mut cells: SmallVec<[Cell; 16]> = smallvec![0; routines.cells];
            let (enter, given) = (host().of_values.enter, slots.add(outputs.len()));
            if !call.is_direct {
                let (results, arguments) =
                    (shared.results(outputs, slots), shared.arguments(inputs.iter().copied(), given));
                return enter(context, entry, cells.as_mut_ptr(), results.as_ptr(), arguments.as_ptr());
            }
            cells.iter_mut().take(inputs.len()).enumerate().for_each(|(at, cell)| *cell = *given.add(at));
            let status = enter(context, entry, cells.as_mut_ptr(), null(), null());
            for (at, (&ty, cell)) in outputs.iter().zip(cells).enumerate() {
                // The rest of the cell is left from an argument.
                *slots.add(at) = cell & Cell::MAX >> (64 - 8 * shared.types[ty].leaves[0].element.size());
            }
            status
        }
    }
}

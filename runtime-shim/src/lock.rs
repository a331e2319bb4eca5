//! A mutex that knows when its holder was lost in a `fork`, and that costs one atomic exchange where std's costs two.
//!
//! Unlocking is a plain store, so it can miss a thread that starts to wait in the same instant. A waiter therefore
//! sleeps only about as long as it has waited so far before it looks again.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::fork;

const FREE: usize = usize::MAX;
const SPINS: usize = 100;
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Lock<T> {
    /// The [`fork::generation`] of the holder.
    holder: AtomicUsize,
    has_sleepers: AtomicBool,
    bed: Mutex<()>,
    alarm: Condvar,
    value: UnsafeCell<T>,
}

// SAFETY: only the one holder reaches the value.
unsafe impl<T: Send> Sync for Lock<T> {}

// As with a poisoned mutex whose value is used anyway, which is what each of its users wants.
impl<T> std::panic::RefUnwindSafe for Lock<T> {}

/// Exclusive use of a lock's value.
pub(crate) struct Guard<'l, T>(&'l Lock<T>, PhantomData<&'l mut T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        fork::watch();
        let (bed, alarm, value) = (Mutex::new(()), Condvar::new(), UnsafeCell::new(value));
        Self { holder: AtomicUsize::new(FREE), has_sleepers: AtomicBool::new(false), bed, alarm, value }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        let taken = self.holder.compare_exchange(FREE, fork::generation(), Ordering::Acquire, Ordering::Relaxed);
        taken.is_ok().then(|| Guard(self, PhantomData))
    }

    /// Waits for the lock, unless a thread of the parent process holds it, which it then does for good.
    #[inline]
    pub(crate) fn lock(&self) -> Option<Guard<'_, T>> {
        self.try_lock().or_else(|| self.wait())
    }

    #[cold]
    fn wait(&self) -> Option<Guard<'_, T>> {
        let (mut spins, mut pause) = (0, FIRST_PAUSE);
        loop {
            match self.holder.load(Ordering::Relaxed) {
                FREE => {
                    if let Some(guard) = self.try_lock() {
                        return Some(guard);
                    }
                }
                holder if holder != fork::generation() => return None,
                _ if spins < SPINS => {
                    spins += 1;
                    std::hint::spin_loop();
                }
                _ => {
                    self.sleep(pause);
                    pause = LONGEST_PAUSE.min(2 * pause);
                }
            }
        }
    }

    fn sleep(&self, pause: Duration) {
        // Waiting for the bed could also be for good after a fork.
        let Ok(bed) = self.bed.try_lock() else { return std::thread::sleep(FIRST_PAUSE) };
        self.has_sleepers.store(true, Ordering::SeqCst);
        if self.holder.load(Ordering::SeqCst) != FREE {
            drop(self.alarm.wait_timeout(bed, pause));
        }
    }

    #[cold]
    fn wake(&self) {
        self.has_sleepers.store(false, Ordering::Relaxed);
        self.alarm.notify_all();
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock, and is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.holder.store(FREE, Ordering::Release);
        if self.0.has_sleepers.load(Ordering::Relaxed) {
            self.0.wake();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_take_turns_whether_they_spin_or_sleep() {
        let lock = Lock::new(0);
        let add = || {
            for round in 0..20_000 {
                let mut total = lock.lock().unwrap();
                let before = *total;
                if round % 1000 == 0 {
                    std::thread::sleep(FIRST_PAUSE);
                }
                *total = before + 1;
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add)));
        assert_eq!(*lock.lock().unwrap(), 80_000);
    }

    #[test]
    fn a_holder_from_another_process_is_not_waited_for() {
        let lock = Lock::new(());
        lock.holder.store(fork::generation() + 1, Ordering::Relaxed);
        assert!(lock.lock().is_none());
    }
}

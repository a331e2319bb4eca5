//! The thread's floating-point mode. Callers such as JAX make it flush subnormals, and a new thread inherits it.

use std::arch::asm;

#[cfg(target_arch = "x86_64")]
const STANDARD: u64 = 0x1f80;
#[cfg(not(target_arch = "x86_64"))]
const STANDARD: u64 = 0;

/// Puts a mode back when it is dropped.
struct Restore(u64);

impl Drop for Restore {
    fn drop(&mut self) {
        swap(self.0);
    }
}

/// Does `work` in the standard mode, which the threads that it starts then keep.
pub fn in_standard_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore(swap(STANDARD));
    work()
}

/// Gives the mode that the thread had.
fn swap(mode: u64) -> u64 {
    let mut before = 0;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: both addresses are of locals, and the mode is the one that Rust assumes or the one that the caller had.
    unsafe {
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut before, in(reg) &raw const mode, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the mode is the one that Rust assumes or the one that the caller had.
    unsafe {
        asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) before, in(reg) mode, options(nostack));
    }
    before
}

//! All that builds in the background need of Unix: a cheap clock, safety from `fork`, and processes that end with ours.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::thread;
use std::time::Duration;

use bindgen_fut_runtime::fork;
use rustix::process::{Pid, getpriority_process, setpriority_pgrp};

use crate::{Error, Result};

/// How many C compilers a process runs at once.
pub(super) const MOST_BUILDS: usize = 2;
/// A build that shares one processor with a busy caller gets 44% of it. At the lowest priority it would get 1%.
const NICENESS: i32 = 1;
/// How soon a build notices that it should give up.
const PAUSE: Duration = Duration::from_millis(20);
const MOST_MESSAGE_BYTES: u64 = 2000;

const SHELL: &str = "/bin/sh";
const VACANT: i32 = -1;

/// Our end of the socket to each supervisor. A child that kept one open would keep the build alive after we had gone.
static LIFELINES: [AtomicI32; MOST_BUILDS] = [const { AtomicI32::new(VACANT) }; MOST_BUILDS];
/// A lock that `fork` takes too. A `Mutex` can't be taken in one function and released in another.
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// The time, to within a few milliseconds. On Linux that costs a fraction of the exact time.
#[inline]
pub(super) fn coarse_nanoseconds() -> u64 {
    #[cfg(target_os = "linux")]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_COARSE;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes to `now`.
    unsafe { libc::clock_gettime(CLOCK, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// Makes this thread's writes fail at the limit on a file's size, where they would end the process.
pub(super) fn survive_size_limit() {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: the set is filled in before it is read.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

extern "C" fn close_gate() {
    while IS_CLOSED.swap(true, Ordering::Acquire) {
        thread::sleep(Duration::from_micros(50));
    }
}

extern "C" fn open_gate() {
    IS_CLOSED.store(false, Ordering::Release);
}

extern "C" fn start_child() {
    for lifeline in LIFELINES.iter().map(|it| it.swap(VACANT, Ordering::Relaxed)).filter(|&it| it != VACANT) {
        // SAFETY: its owner is on the stack of a thread that the child doesn't have.
        unsafe { libc::close(lifeline) };
    }
    open_gate();
}

/// Comes before any other function here.
pub(super) fn prepare_for_forks() {
    static PREPARED: Once = Once::new();
    fork::watch();
    // SAFETY: the child's handler only uses atomics and `close`, which a child may do at any time.
    PREPARED.call_once(|| unsafe { _ = libc::pthread_atfork(Some(close_gate), Some(open_gate), Some(start_child)) });
}

/// Does brief work while no other thread does any such, and none forks. It must not close a shared library, which waits
/// for a fork under older releases of glibc.
pub(super) fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    struct Opener;
    impl Drop for Opener {
        fn drop(&mut self) {
            open_gate();
        }
    }
    close_gate();
    let _opener = Opener;
    work()
}

/// A socket that is listed in [`LIFELINES`].
struct Lifeline {
    socket: UnixStream,
    place: &'static AtomicI32,
}

impl Lifeline {
    /// Also gives the other end. There is none while too many builds are running.
    fn new() -> io::Result<Option<(Self, OwnedFd)>> {
        between_forks(|| {
            let Some(place) = LIFELINES.iter().find(|it| it.load(Ordering::Relaxed) == VACANT) else { return Ok(None) };
            let (socket, other) = UnixStream::pair()?;
            socket.set_read_timeout(Some(PAUSE))?;
            place.store(socket.as_raw_fd(), Ordering::Relaxed);
            Ok(Some((Self { socket, place }, other.into())))
        })
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        self.place.store(VACANT, Ordering::Relaxed);
    }
}

/// A command with a folder of its own. Its processes and the folder go when this is dropped, or when our process ends in
/// any way. A shell sees to that, since nothing of ours runs after a kill.
pub(super) struct Build {
    lifeline: Lifeline,
    supervisor: Child,
    program: PathBuf,
    folder: PathBuf,
}

impl Build {
    /// Waits for its turn, and makes `folder`. The command gets only the variables that it sets. Every wait here ends
    /// when `go_on` fails.
    pub(super) fn prepare(command: &Command, folder: &Path, go_on: impl Fn() -> Result<()>) -> Result<Self> {
        let failed = |cause| Error::io("run", SHELL.as_ref(), &cause);
        let (lifeline, other) = loop {
            go_on()?;
            match Lifeline::new().map_err(failed)? {
                Some(ends) => break ends,
                None => thread::sleep(PAUSE),
            }
        };
        // None of this needs `fork`, whose handlers would stop the threads of a BLAS under a running call.
        let mut shell = Command::new(SHELL);
        shell.args(["-c", include_str!("supervisor.sh"), "futhark-build"]).arg(folder);
        shell.arg(command.get_program()).args(command.get_args()).process_group(0);
        shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.stdin(other.try_clone().map_err(failed)?).stdout(other).stderr(Stdio::null());
        let supervisor = shell.spawn().map_err(failed)?;
        drop(shell);
        let mut build = Self { lifeline, supervisor, program: command.get_program().into(), folder: folder.to_owned() };
        build.read_line(go_on)?.ok_or_else(|| Error::new(format!("can't make {}", folder.display())))?;
        let group = Pid::from_child(&build.supervisor);
        _ = getpriority_process(Some(group)).and_then(|own| setpriority_pgrp(Some(group), own + NICENESS));
        Ok(build)
    }

    /// Runs the command. A failure has the start of what it printed.
    pub(super) fn run(&mut self, go_on: impl Fn() -> Result<()>) -> Result<()> {
        self.lifeline.socket.write_all(b"\n").map_err(|cause| Error::io("run", &self.program, &cause))?;
        let (status, program) = (self.read_line(go_on)?, self.program.display());
        let status = status.ok_or_else(|| Error::new(format!("`{program}` was stopped")))?;
        if status == "0" {
            return Ok(());
        }
        let mut messages = Vec::new();
        _ = File::open(self.folder.join("messages"))
            .and_then(|it| it.take(MOST_MESSAGE_BYTES).read_to_end(&mut messages));
        let message = format!("`{program}` failed (exit status: {status})\n{}", String::from_utf8_lossy(&messages));
        Err(Error::new(message.trim_end()))
    }

    /// Nothing if the supervisor has gone.
    fn read_line(&mut self, go_on: impl Fn() -> Result<()>) -> Result<Option<String>> {
        let (mut line, mut byte) = (String::new(), [0]);
        loop {
            match self.lifeline.socket.read(&mut byte) {
                Ok(1) if byte == *b"\n" => return Ok(Some(line)),
                Ok(1) => line.push(byte[0].into()),
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => go_on()?,
                _ => return Ok(None),
            }
        }
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        _ = self.lifeline.socket.shutdown(Shutdown::Write);
        _ = self.supervisor.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_build_that_is_given_up_leaves_nothing_even_if_it_ignores_signals() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, pid) = (parent.path().join("a build"), parent.path().join("pid"));
        let mut command = Command::new(SHELL);
        command.args(["-c", "trap '' TERM; command -p sleep 100 & echo $! >\"$0\"; wait"]).arg(&pid);
        let mut build = Build::prepare(&command, &folder, || Ok(())).unwrap();
        let written = || fs::read_to_string(&pid).ok().filter(|text| text.ends_with('\n'));
        let outcome = build.run(|| written().map_or(Ok(()), |_| Err(Error::new("too slow"))));
        assert_eq!(outcome.unwrap_err().to_string(), "too slow");
        assert!(folder.is_dir());
        drop(build);
        assert!(!folder.exists());
        // A process that has ended has no command line, even before it is reaped.
        let line = format!("/proc/{}/cmdline", written().unwrap().trim_end());
        let has_ended = |_| {
            thread::sleep(PAUSE);
            fs::read(&line).unwrap_or_default().is_empty()
        };
        assert!((0..500).any(has_ended));
    }
}

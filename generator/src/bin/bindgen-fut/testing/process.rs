//! Child processes that may crash or hang.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;

/// A child, which is killed when this is dropped.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
    messages: File,
    patience: Duration,
}

/// How a child ended.
pub struct Ending {
    pub status: ExitStatus,
    /// Its standard error.
    pub messages: String,
}

impl Process {
    pub fn start(command: &mut Command, patience: Duration) -> Result<Self> {
        let messages = tempfile::tempfile()?;
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(messages.try_clone()?).spawn();
        let mut child = child.map_err(|cause| format!("can't run {}: {cause}", command.get_program().display()))?;
        let (stdout, (sender, lines)) = (child.stdout.take().expect("it is piped"), mpsc::sync_channel(1024));
        thread::spawn(move || {
            let mut lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Self { child, lines, messages, patience })
    }

    /// If the child is gone, the next read says so.
    pub fn send(&mut self, line: &str) {
        _ = self.child.stdin.as_mut().map(|stdin| stdin.write_all(format!("{line}\n").as_bytes()));
    }

    /// The lines before `last`, or none if the output ends first. With no `last`, all of them.
    pub fn read_until(&mut self, last: Option<&str>) -> Result<Option<Vec<String>>> {
        let (deadline, mut lines) = (Instant::now() + self.patience, Vec::new());
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.lines.recv_timeout(left) {
                Ok(line) if Some(line.as_str()) == last => return Ok(Some(lines)),
                Ok(line) => lines.push(line),
                Err(RecvTimeoutError::Disconnected) => return Ok(last.is_none().then_some(lines)),
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        Err(format!("timed out after {} s", self.patience.as_secs()).into())
    }

    /// Ends its input, and waits for it.
    pub fn finish(&mut self) -> Result<Ending> {
        self.child.stdin = None;
        self.read_until(None)?;
        let (status, mut messages) = (self.child.wait()?, Vec::new());
        self.messages.rewind()?;
        self.messages.read_to_end(&mut messages)?;
        Ok(Ending { status, messages: String::from_utf8_lossy(&messages).into_owned() })
    }
}

impl Ending {
    /// Its messages, if it succeeded. `who` begins the error if not.
    pub fn success(self, who: &str) -> Result<String> {
        if self.status.success() {
            return Ok(self.messages);
        }
        Err(format!("{who} failed ({})\n{}", self.status, self.messages).into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

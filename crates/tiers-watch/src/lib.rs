//! Watches what a program and all its descendants do, on Linux, without root.
//!
//! It uses seccomp, with which a process can give the kernel a *filter*: a small program that
//! decides on each system call before it is made. Children inherit the filter, and nobody can
//! remove it. One thing that a filter can decide is to pause the call and notify a *listener*,
//! which is a file descriptor that another process reads. `man 2 seccomp_unotify` has the details.
//!
//! For example, when a test connects to `127.0.0.1:80`:
//!
//! 1. The filter sees that the call is `connect`, and the kernel pauses the test's thread.
//! 2. The listener gives us the call's number and arguments, and the id of the caller.
//! 3. One argument points to the address. We read that from the caller's memory, and report an
//!    [`Event::Loopback`].
//! 4. We answer that the call may go on, and the kernel makes the connection.
//!
//! Only a few kinds of call are paused. All others, such as `read` and `write`, never reach us.
//!
//! This stops no attacker, who could change the address after we have read it. It catches
//! accidents, and it leaves `ptrace` free for sanitizers and debuggers.
//!
//! This crate is an implementation detail of `tiers`, and holds all of its unsafe code.

use std::path::PathBuf;

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[path = "linux/mod.rs"]
mod platform;

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "unsupported.rs"]
mod platform;

pub use platform::{observe, probe};

/// What [`observe`] does besides reporting the usual events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Report an [`Event::Open`] for each file that is opened, even if only for reading. That is
    /// far more costly.
    pub opens: bool,
    /// Make every call that would be an [`Event::Network`] fail with `EACCES`.
    pub deny_network: bool,
}

/// Something that the program attempted. The outcome of a call is not known. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// Traffic that leaves the machine, or a name look-up.
    Network(String),
    /// Traffic to a loopback address, or an IP socket that is bound to any address.
    Loopback(String),
    /// A connection to a Unix socket.
    LocalSocket(String),
    /// A program that is started.
    Exec(PathBuf),
    /// A file that is opened in any way. It is reported only with [`Options::opens`].
    Open(PathBuf),
    /// A file that is opened for writing, is truncated, or has another moved onto it.
    Write(PathBuf),
    /// A name that is created, removed or moved away.
    Alter(PathBuf),
    /// Something happened that we cannot see into. The text says what.
    BlindSpot(&'static str),
    /// The program has ended. Children that nobody waited for are not counted.
    Usage {
        cpu: std::time::Duration,
        peak_memory_kib: u64,
    },
}

//! Watches what a program and all its descendants do, on Linux, without root.
//!
//! A seccomp filter pauses a few system calls and notifies us; we read their arguments and let
//! them continue. That stops no attacker. It catches accidents, and it leaves `ptrace` free for
//! sanitizers and debuggers.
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

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Also watch files opened for reading, which is far more costly.
    pub opens: bool,
    /// Make every call that would be a [`Event::Network`] fail with `EACCES`.
    pub deny_network: bool,
}

/// Something that was attempted; the outcome of a call is not known. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// Traffic that leaves the machine, or a name look-up.
    Network(String),
    Loopback(String),
    /// A connection to a Unix socket.
    LocalSocket(String),
    Exec(PathBuf),
    Open(PathBuf),
    /// A file opened for writing.
    Write(PathBuf),
    /// A name that is created, removed or moved.
    Alter(PathBuf),
    /// Something happened that we cannot see into.
    BlindSpot(&'static str),
    /// The program has ended. Children that nobody waited for are not counted.
    Usage {
        cpu: std::time::Duration,
        peak_memory_kib: u64,
    },
}

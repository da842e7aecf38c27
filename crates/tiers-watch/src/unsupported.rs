//! What the crate has on other systems, which offer no stream of events to an unprivileged process.

use std::{convert::Infallible, io, process::Command};

use crate::{Event, Options};

/// Always fails, with an error that says what the observer needs.
pub fn probe() -> io::Result<()> {
    Err(io::Error::new(
        io::ErrorKind::Unsupported,
        "the observer needs Linux, on x86-64 or AArch64",
    ))
}

/// Always fails, without starting the command.
pub fn observe(_: &mut Command, _: Options, _: &mut dyn FnMut(Event)) -> io::Result<Infallible> {
    Err(io::ErrorKind::Unsupported.into())
}

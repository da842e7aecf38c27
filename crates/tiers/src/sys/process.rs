//! Runs child processes, and handles interrupts so that they leave no child behind and no set of
//! files half replaced.
//!
//! # Interrupts
//!
//! On Unix, a thread starts to watch for SIGINT and SIGTERM when we first start a child or hold off
//! interrupts. Until then there is nothing to protect, and a signal ends us in the usual way. After
//! that, a signal has these effects:
//!
//! 1. The thread sets `INTERRUPTED`. From here on, no new child is started.
//! 2. It takes the lock on `CHILDREN`. So it waits for a child that is just being started to be
//!    entered in that list, and for a caller of [`hold_interrupts`] to finish writing its files.
//! 3. If no child is running, it ends this process, as the signal would have by default.
//! 4. Otherwise it sends SIGTERM to the children. After a SIGINT it first gives them a second to
//!    exit, because Ctrl-C in a terminal has reached them too, and nextest takes a second signal
//!    as an order to kill its tests.
//! 5. The thread that started a child is still waiting for it, and goes on when it has exited.
//!    [`output`] and [`stdout`] then fail with [`ErrorKind::Interrupted`], since what they have
//!    read may be cut short. [`status`] returns the exit status as usual, and leaves it to its
//!    caller to ask [`check_interrupt`].
//!
//! Each further signal goes through the same steps. Nothing is watched on Windows, where a console
//! sends Ctrl-C to every process that is attached to it.

use std::{
    panic,
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use crate::error::{Context, Error, ErrorKind, Result};

/// The process ids of the running children.
static CHILDREN: Mutex<Vec<u32>> = Mutex::new(Vec::new());
/// True once a signal has arrived. It is never reset.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Runs `command` to its end, even if we are interrupted meanwhile. It shares our standard streams
/// unless the caller has set others.
pub fn status(command: &mut Command) -> Result<ExitStatus> {
    Ok(run_to_end(command)?.status)
}

/// Runs `command` and captures its stdout. It shares our stderr unless the caller has set another.
pub fn output(command: &mut Command) -> Result<Output> {
    let output = run_to_end(command.stdin(Stdio::null()).stdout(Stdio::piped()))?;
    check_interrupt()?;
    Ok(output)
}

/// Runs `command` and returns what it printed, or `None` if it did not exit with success.
pub fn stdout(command: &mut Command) -> Result<Option<String>> {
    let output = output(command)?;
    if !output.status.success() {
        return Ok(None);
    }
    let program = command.get_program().display();
    let text = String::from_utf8(output.stdout)
        .context(format_args!("cannot read the output of `{program}`"))?;
    Ok(Some(text))
}

/// Runs `first` on a new thread and `second` on this one, and returns both results. It is meant for
/// two tasks of which at least one waits for a child.
pub fn in_parallel<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let first_thread = scope.spawn(first);
        let second_result = second();
        match first_thread.join() {
            Ok(first_result) => (first_result, second_result),
            Err(payload) => panic::resume_unwind(payload),
        }
    })
}

/// Fails if we have been interrupted.
pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
    }
    Ok(())
}

/// An interrupt cannot end this process until this is dropped.
pub struct InterruptHold {
    _children: MutexGuard<'static, Vec<u32>>,
}

/// Puts off interrupts until the result is dropped. The caller must not start a child meanwhile,
/// because that needs the same lock.
pub fn hold_interrupts() -> InterruptHold {
    watch_signals();
    InterruptHold {
        _children: lock_children(),
    }
}

fn lock_children() -> MutexGuard<'static, Vec<u32>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run_to_end(command: &mut Command) -> Result<Output> {
    let child = start(command)?;
    let child_id = child.id();
    let output = child.wait_with_output();
    lock_children().retain(|&id| id != child_id);

    let program = command.get_program().display();
    output.context(format_args!("cannot wait for `{program}`"))
}

/// Starts `command` and enters it in [`CHILDREN`]. The lock is held throughout, so a signal either
/// keeps the child from starting or finds it in the list.
fn start(command: &mut Command) -> Result<Child> {
    watch_signals();
    let mut children = lock_children();
    check_interrupt()?;

    let spawned = command.spawn();
    let program = command.get_program().display();
    let child = spawned.context(format_args!("cannot start `{program}`"))?;
    children.push(child.id());
    Ok(child)
}

#[cfg(not(unix))]
fn watch_signals() {}

/// Starts the thread that handles signals, unless that has been done.
#[cfg(unix)]
fn watch_signals() {
    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        iterator::Signals,
    };

    static WATCHING: std::sync::Once = std::sync::Once::new();
    WATCHING.call_once(|| {
        let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else {
            return;
        };
        thread::spawn(move || {
            for signal in signals.forever() {
                handle_signal(signal);
            }
        });
    });
}

/// Steps 1 to 4 in this module's documentation.
#[cfg(unix)]
fn handle_signal(signal: std::ffi::c_int) {
    use std::time::Duration;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::{consts::SIGINT, low_level::emulate_default_handler};

    const GRACE_AFTER_CTRL_C: Duration = Duration::from_secs(1);

    INTERRUPTED.store(true, Ordering::SeqCst);

    let children = lock_children();
    if children.is_empty() {
        // This ends the process. We keep the lock, so that nothing begins to write files first.
        let _ = emulate_default_handler(signal);
    }
    // Children that exit during the grace period must be able to leave the list.
    drop(children);

    if signal == SIGINT {
        thread::sleep(GRACE_AFTER_CTRL_C);
    }
    for &child_id in lock_children().iter() {
        if let Some(pid) = i32::try_from(child_id).ok().and_then(Pid::from_raw) {
            // The child may have exited just now.
            let _ = kill_process(pid, Signal::TERM);
        }
    }
}

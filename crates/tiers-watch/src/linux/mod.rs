//! The observer's life: it starts the program under the filter, answers the program's paused calls,
//! and ends as the program ended.
//!
//! A filter applies to the thread that installs it, and to whatever that thread starts. A thread
//! under the filter could not answer, since its own calls would pause with nobody to let them go
//! on. So there are two threads:
//!
//! | The second thread, under the filter | The main thread |
//! |---|---|
//! | Installs the filter, and sends its listener over | Receives the listener |
//! | Starts the program, and waits for it | Reports and answers each paused call |
//! | Ends, which closes a pipe | Sees the pipe close, and stops answering |
//!
//! [`calls`] says which calls are paused, [`decode`] turns a paused call into events, with what
//! [`caller`] reads from the paused process, and [`sys`] has the unsafe calls to the kernel.

mod caller;
mod calls;
mod decode;
mod sys;

use std::{
    convert::Infallible,
    io,
    io::{PipeReader, PipeWriter},
    process::Command,
    sync::mpsc,
    thread,
    time::Duration,
};

use libc::c_int;
use sys::{Answer, Listener};

use crate::{Event, Options};

/// The signals that must not end the observer before the program. nextest sends a signal to the
/// whole process group, so the program gets it too, and there is nothing to forward.
const SIGNALS_TO_SURVIVE: [c_int; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

/// Checks that this machine lets us observe. It does not if its kernel is too old, or if this
/// process is already under another filter with a listener.
pub fn probe() -> io::Result<()> {
    // A filter cannot be removed, but it ends with the thread that it is installed on.
    let trial = thread::spawn(try_a_filter);
    trial.join().unwrap_or_else(|_| Err(thread_panicked()))
}

fn try_a_filter() -> io::Result<()> {
    let filter = calls::filter(Options::default());
    let listener = Listener::install(&filter)?;
    if !listener.can_continue_calls() {
        return Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "it needs Linux 5.5 or newer",
        ));
    }
    Ok(())
}

fn thread_panicked() -> io::Error {
    io::ErrorKind::Other.into()
}

/// Runs `command`, reports each event as it happens, and ends this process as the command ended,
/// with the same code or signal. It returns only if the command could not be started.
pub fn observe(
    command: &mut Command,
    options: Options,
    report: &mut dyn FnMut(Event),
) -> io::Result<Infallible> {
    sys::adopt_orphans()?;
    for signal in SIGNALS_TO_SURVIVE {
        sys::survive(signal);
    }

    let (stop_reader, stop_writer) = io::pipe()?;
    let (listener, ended) = run_under_filter(command, options, report, &stop_reader, stop_writer)?;
    report(Event::Usage {
        cpu: ended.cpu,
        peak_memory_kib: ended.peak_memory_kib,
    });

    // A child that outlives the command is still under the filter. Without a listener its watched
    // calls would fail, and it could not even load libc. So a copy of us stays to answer.
    let has_orphans = sys::has_running_children();
    if let Some(listener) = listener
        && has_orphans
    {
        sys::detach(|| answer_calls(&listener, None, options, report));
    }
    exit_like(ended.wait_status)
}

/// Runs `command` from a second thread, and answers its calls on this one until it has ended.
///
/// `stop_reader` and `stop_writer` are the ends of one pipe. Nothing is written to it: it is there
/// because `poll` can wait for a pipe to close, and cannot wait for a thread to end.
fn run_under_filter(
    command: &mut Command,
    options: Options,
    report: &mut dyn FnMut(Event),
    stop_reader: &PipeReader,
    stop_writer: PipeWriter,
) -> io::Result<(Option<Listener>, Ended)> {
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let filtered_thread = scope.spawn(move || {
            let _closed_when_this_thread_ends = stop_writer;
            let listener = Listener::install(&calls::filter(options))?;
            let _ = sender.send(listener);
            let child = command.spawn()?;
            wait_for(child.id())
        });

        // No listener comes if the filter could not be installed. `join` then has the error.
        let listener = receiver.recv().ok();
        if let Some(listener) = &listener {
            answer_calls(listener, Some(stop_reader), options, report);
        }
        let ended = filtered_thread.join().map_err(|_| thread_panicked())??;
        Ok((listener, ended))
    })
}

/// Reports and answers each paused call, until the other end of `stop` is closed or no process is
/// left under the filter.
fn answer_calls(
    listener: &Listener,
    stop: Option<&PipeReader>,
    options: Options,
    report: &mut dyn FnMut(Event),
) {
    while listener.wait_for_call(stop) {
        let Some(notification) = listener.receive() else {
            continue;
        };

        // The events are reported first, because once the call goes on, the whole process group
        // may be killed.
        let mut answer = Answer::Continue;
        for event in decode::events(&notification, options) {
            if options.deny_network && matches!(event, Event::Network(_)) {
                answer = Answer::Deny;
            }
            report(event);
        }
        listener.answer(notification.id, answer);
    }
}

/// How the program ended, and what it used, together with the orphans that ended before it.
struct Ended {
    /// The program's status, as `wait4` gives it.
    wait_status: c_int,
    cpu: Duration,
    peak_memory_kib: u64,
}

/// Reaps children, adopted orphans included, until the one with `program_pid` has ended.
fn wait_for(program_pid: u32) -> io::Result<Ended> {
    let mut cpu = Duration::ZERO;
    let mut peak_memory_kib = 0;
    while let Some(child) = sys::wait_for_any_child() {
        cpu += to_duration(child.usage.ru_utime) + to_duration(child.usage.ru_stime);
        peak_memory_kib = peak_memory_kib.max(child.usage.ru_maxrss as u64);
        if child.pid == program_pid {
            return Ok(Ended {
                wait_status: child.wait_status,
                cpu,
                peak_memory_kib,
            });
        }
    }
    Err(io::Error::other(
        "another process collected the program's exit status",
    ))
}

fn to_duration(time: libc::timeval) -> Duration {
    Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
}

/// Ends this process with the signal or the exit code in `wait_status`, so that nextest gives the
/// verdict that it would give without us.
fn exit_like(wait_status: c_int) -> ! {
    if libc::WIFSIGNALED(wait_status) {
        sys::die_of(libc::WTERMSIG(wait_status))
    } else {
        std::process::exit(libc::WEXITSTATUS(wait_status))
    }
}

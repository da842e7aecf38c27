//! Safe wrappers around the system calls that the observer needs. All unsafe code is here.

use std::{
    fs, io,
    mem::zeroed,
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
    thread,
    time::Duration,
};

use libc::{c_int, c_long, c_ulong};

/// The result of a system call, which returns -1 and sets `errno` if it fails.
fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Makes `system_call` again for as long as a signal interrupts it.
fn retry_if_interrupted(mut system_call: impl FnMut() -> c_int) -> io::Result<c_long> {
    loop {
        match checked(system_call()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => return result,
        }
    }
}

/// Switches on one of the options of `prctl`.
fn switch_on(option: c_int) -> io::Result<()> {
    const ON: c_ulong = 1;
    const UNUSED: c_ulong = 0;
    // SAFETY: the options that callers pass take only integers.
    checked(unsafe { libc::prctl(option, ON, UNUSED, UNUSED, UNUSED) })?;
    Ok(())
}

/// Makes descendants whose parent has ended our children, and not those of `init`. The security
/// module Yama lets a process read the memory of its own descendants only.
pub fn adopt_orphans() -> io::Result<()> {
    switch_on(libc::PR_SET_CHILD_SUBREAPER)
}

/// The descriptor on which the kernel tells us of each call that a filter has paused, and on which
/// we answer.
pub struct Listener(OwnedFd);

/// What becomes of a paused call.
#[derive(Clone, Copy)]
pub enum Answer {
    /// The kernel carries it out, as if there were no filter.
    Continue,
    /// It fails with `EACCES`.
    Deny,
}

impl Listener {
    /// Puts the calling thread alone, and whatever it starts from now on, under `filter`.
    pub fn install(filter: &[libc::sock_filter]) -> io::Result<Self> {
        // Without root, a thread may install a filter only once it has given up gaining privileges,
        // as it would through a setuid program.
        switch_on(libc::PR_SET_NO_NEW_PRIVS)?;

        let program = libc::sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_ptr().cast_mut(),
        };
        // Without SPEC_ALLOW, some kernels slow every filtered process down with a speculation
        // barrier.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: `program` describes a live slice, which the kernel only reads and copies.
        let fd = checked(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        })?;

        // SAFETY: the kernel has just opened this descriptor for us, and nothing else owns it.
        let listener = Self(unsafe { OwnedFd::from_raw_fd(fd as c_int) });
        listener.ask_for_fast_wake_ups();
        Ok(listener)
    }

    /// Asks the kernel to switch straight between a paused caller and us, on one CPU. That fails
    /// before Linux 6.6, which does no harm, since it only saves time.
    fn ask_for_fast_wake_ups(&self) {
        const SECCOMP_IOCTL_NOTIF_SET_FLAGS: u32 = 0x4008_2104;
        const SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP: c_ulong = 1;
        // SAFETY: this request takes an integer.
        unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                SECCOMP_IOCTL_NOTIF_SET_FLAGS as _,
                SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP,
            )
        };
    }

    /// Waits until a call is paused, and returns true. It returns false once the other end of
    /// `stop` is closed, or no process is left under the filter.
    pub fn wait_for_call(&self, stop: Option<&impl AsFd>) -> bool {
        const SKIPPED_BY_POLL: c_int = -1;
        const NO_TIMEOUT: c_int = -1;
        let stop_fd = stop.map_or(SKIPPED_BY_POLL, |stop| stop.as_fd().as_raw_fd());
        let mut entries = [poll_for_input(self.0.as_raw_fd()), poll_for_input(stop_fd)];

        // SAFETY: `entries` is an array of exactly two entries.
        let result =
            retry_if_interrupted(|| unsafe { libc::poll(entries.as_mut_ptr(), 2, NO_TIMEOUT) });

        let [listener_entry, stop_entry] = entries;
        let has_call = listener_entry.revents & libc::POLLIN != 0;
        let is_stopped = stop_entry.revents != 0;
        result.is_ok() && has_call && !is_stopped
    }

    /// The next paused call. It is `None` if the caller has died, or been interrupted, since it
    /// paused.
    pub fn receive(&self) -> Option<libc::seccomp_notif> {
        // SAFETY: the struct is plain integers, and the kernel insists that it is zeroed.
        let mut notification: libc::seccomp_notif = unsafe { zeroed() };
        // SAFETY: this request writes one `seccomp_notif`, and is given room for one.
        let result = unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut notification,
            )
        };
        checked(result).ok()?;
        Some(notification)
    }

    /// Ends the pause of the call whose notification has this `id`.
    pub fn answer(&self, id: u64, answer: Answer) {
        // This fails only if the caller is gone.
        let _ = self.send(id, answer);
    }

    /// True if the kernel can let a paused call go on, which came with Linux 5.5.
    ///
    /// We find out by answering a call that does not exist. The kernel checks the answer's flags
    /// before it looks for the call. So one that knows the flag says "no such call", and an older
    /// one says "invalid argument".
    pub fn can_continue_calls(&self) -> bool {
        const NO_SUCH_CALL: u64 = 0;
        match self.send(NO_SUCH_CALL, Answer::Continue) {
            Ok(()) => true,
            Err(error) => error.raw_os_error() != Some(libc::EINVAL),
        }
    }

    fn send(&self, id: u64, answer: Answer) -> io::Result<()> {
        let mut response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match answer {
            Answer::Continue => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Deny => response.error = -libc::EACCES,
        }

        // SAFETY: this request reads one `seccomp_notif_resp`.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw const response,
            )
        })?;
        Ok(())
    }
}

fn poll_for_input(fd: c_int) -> libc::pollfd {
    libc::pollfd {
        fd,
        events: libc::POLLIN,
        revents: 0,
    }
}

/// Up to `length` bytes of another process's memory.
pub fn read_memory(pid: u32, address: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0_u8; length];
    let local = libc::iovec {
        iov_base: bytes.as_mut_ptr().cast(),
        iov_len: length,
    };
    let remote = libc::iovec {
        iov_base: std::ptr::without_provenance_mut(address as usize),
        iov_len: length,
    };

    // SAFETY: `local` covers exactly `bytes`. The kernel checks `remote`, which we never
    // dereference.
    let result = unsafe { libc::process_vm_readv(pid as libc::pid_t, &local, 1, &remote, 1, 0) };
    let length_read = checked(result as c_long)?;
    bytes.truncate(length_read as usize);
    Ok(bytes)
}

/// What `wait4` says about a child that has ended.
pub struct ReapedChild {
    pub pid: u32,
    pub wait_status: c_int,
    pub usage: libc::rusage,
}

/// Waits until a child ends, and reaps it. It is `None` if there are no children.
pub fn wait_for_any_child() -> Option<ReapedChild> {
    const NO_FLAGS: c_int = 0;
    reap(NO_FLAGS)
}

/// Reaps every child that has ended, and returns true if any other is left.
pub fn has_running_children() -> bool {
    while let Some(child) = reap(libc::WNOHANG) {
        // With `WNOHANG`, an id of 0 means that there are children, and none of them has ended.
        if child.pid == 0 {
            return true;
        }
    }
    false
}

/// Calls `wait4` with `flags`. It is `None` if there are no children.
fn reap(flags: c_int) -> Option<ReapedChild> {
    const ANY_CHILD: libc::pid_t = -1;
    let mut wait_status = 0;
    // SAFETY: the struct is plain integers.
    let mut usage: libc::rusage = unsafe { zeroed() };

    // SAFETY: both pointers are to live values of the types that wait4 writes.
    let result = retry_if_interrupted(|| unsafe {
        libc::wait4(ANY_CHILD, &mut wait_status, flags, &mut usage)
    });
    Some(ReapedChild {
        pid: result.ok()? as u32,
        wait_status,
        usage,
    })
}

/// Makes this process outlive `signal`, with a handler that does nothing. If we ignored the signal
/// instead, the program that we start would inherit that.
pub fn survive(signal: c_int) {
    extern "C" fn do_nothing(_: c_int) {}
    let handler = do_nothing as extern "C" fn(c_int) as libc::sighandler_t;
    // SAFETY: a handler that does nothing is async-signal-safe.
    unsafe { libc::signal(signal, handler) };
}

/// Ends this process by `signal`, without a core dump that could replace the program's.
pub fn die_of(signal: c_int) -> ! {
    let no_core_dump = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the limit is a live value, and the other two calls take only integers.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core_dump);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    // If the signal did not end us, we report it as a shell would.
    std::process::exit(128 + signal)
}

/// Runs `work` in a forked process that holds none of our standard streams, and returns at once.
/// Nothing happens unless this is the only thread.
pub fn detach(work: impl FnOnce()) {
    if !wait_until_only_thread() {
        return;
    }
    // SAFETY: with a single thread, no lock can be held across the fork, so the child may run any
    // code.
    let is_child = unsafe { libc::fork() } == 0;
    if !is_child {
        return;
    }

    for fd in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: nothing in the child uses the standard streams again.
        unsafe { libc::close(fd) };
    }
    work();
    std::process::exit(0);
}

/// True if this is the process's only thread, or becomes so within about 100 ms. The wait is
/// needed because a thread that has been joined can stay listed for a moment.
fn wait_until_only_thread() -> bool {
    const TRIES: usize = 100;
    for _ in 0..TRIES {
        if fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1) {
            return true;
        }
        thread::sleep(Duration::from_millis(1));
    }
    false
}

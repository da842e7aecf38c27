//! Safe wrappers around the system calls that the observer needs. All unsafe code is here.

use std::{
    io,
    mem::zeroed,
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
};

use libc::{c_int, c_long, c_ulong};

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

fn switch_on(option: c_int) -> io::Result<()> {
    // SAFETY: the options that callers pass take only integers.
    checked(unsafe {
        libc::prctl(
            option,
            1 as c_ulong,
            0 as c_ulong,
            0 as c_ulong,
            0 as c_ulong,
        )
    })
    .map(drop)
}

/// Orphaned descendants become our children, so that Yama still lets us read them.
pub fn adopt_orphans() -> io::Result<()> {
    switch_on(libc::PR_SET_CHILD_SUBREAPER)
}

/// The receiving end of a filter's notifications.
pub struct Listener(OwnedFd);

impl Listener {
    /// Puts the calling thread alone, and whatever it starts from now on, under `program`.
    pub fn install(program: &[libc::sock_filter]) -> io::Result<Self> {
        const SET_FLAGS: u32 = 0x4008_2104;
        const SYNC_WAKE_UP: c_ulong = 1;
        switch_on(libc::PR_SET_NO_NEW_PRIVS)?;
        let program = libc::sock_fprog {
            len: program.len() as u16,
            filter: program.as_ptr().cast_mut(),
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
        // SAFETY: this request takes an integer. It only speeds hand-overs up, so it may fail
        // before Linux 6.6.
        unsafe { libc::ioctl(listener.0.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Ok(listener)
    }

    /// Waits for a paused call. False once `stop` is closed, or no process is left under the
    /// filter.
    pub fn has_call(&self, stop: Option<&impl AsFd>) -> bool {
        let watched = [
            self.0.as_raw_fd(),
            stop.map_or(-1, |stop| stop.as_fd().as_raw_fd()),
        ];
        loop {
            let mut fds = watched.map(|fd| libc::pollfd {
                fd,
                events: libc::POLLIN,
                revents: 0,
            });
            // SAFETY: `fds` is an array of exactly two entries; poll skips a negative descriptor.
            match checked(unsafe { libc::poll(fds.as_mut_ptr(), 2, -1) }) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => {
                    return result.is_ok()
                        && fds[0].revents & libc::POLLIN != 0
                        && fds[1].revents == 0;
                }
            }
        }
    }

    /// `None` if the caller has died, or been interrupted, since it paused.
    pub fn receive(&self) -> Option<libc::seccomp_notif> {
        // SAFETY: the struct is plain integers, and the kernel insists that it is zeroed.
        let mut call: libc::seccomp_notif = unsafe { zeroed() };
        // SAFETY: this request writes one `seccomp_notif`, and is given room for one.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut call,
            )
        })
        .ok()
        .map(|_| call)
    }

    /// Lets the call go on, or makes it fail with `EACCES`.
    pub fn answer(&self, id: u64, allow: bool) {
        // This fails only if the caller is gone.
        let _ = self.send(id, allow);
    }

    /// Whether the kernel can let a paused call go on, which came with Linux 5.5. The kernel checks
    /// the flag before it looks for the call, so an answer to no call tells: a kernel that knows
    /// the flag says "no such call", and an older one "invalid argument".
    pub fn can_continue_calls(&self) -> bool {
        !self
            .send(0, true)
            .is_err_and(|error| error.raw_os_error() == Some(libc::EINVAL))
    }

    fn send(&self, id: u64, allow: bool) -> io::Result<c_long> {
        let (error, flags) = if allow {
            (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)
        } else {
            (-libc::EACCES, 0)
        };
        let response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        checked(unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw const response,
            )
        })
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
    let read =
        checked(
            unsafe { libc::process_vm_readv(pid as libc::pid_t, &local, 1, &remote, 1, 0) }
                as c_long,
        )?;
    bytes.truncate(read as usize);
    Ok(bytes)
}

/// Reaps any child: its id (0 if none has ended and `block` is false), its status and its usage.
/// `None` if there are no children.
pub fn reap(block: bool) -> Option<(u32, c_int, libc::rusage)> {
    // SAFETY: the struct is plain integers.
    let (mut status, mut usage): (c_int, libc::rusage) = (0, unsafe { zeroed() });
    loop {
        // SAFETY: both pointers are to live values of the types that wait4 writes.
        match checked(unsafe {
            libc::wait4(
                -1,
                &mut status,
                if block { 0 } else { libc::WNOHANG },
                &mut usage,
            )
        }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.ok().map(|pid| (pid as u32, status, usage)),
        }
    }
}

/// Outlives `signal`. Unlike ignoring it, this is not inherited across exec.
pub fn survive(signal: c_int) {
    extern "C" fn do_nothing(_: c_int) {}
    // SAFETY: a handler that does nothing is async-signal-safe.
    unsafe {
        libc::signal(
            signal,
            do_nothing as extern "C" fn(c_int) as libc::sighandler_t,
        )
    };
}

/// Dies of `signal`, without a core dump that could replace the real one.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: the limit is a live value, and the other two calls take only integers.
    unsafe {
        libc::setrlimit(
            libc::RLIMIT_CORE,
            &libc::rlimit {
                rlim_cur: 0,
                rlim_max: 0,
            },
        );
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    std::process::exit(128 + signal)
}

/// Runs `work` in a forked process that holds none of our standard streams.
/// Nothing happens unless this is the only thread.
pub fn detach(work: impl FnOnce()) {
    // A joined thread can stay listed for a moment.
    let is_alone =
        || std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1);
    let becomes_alone = (0..100).any(|_| {
        is_alone() || {
            std::thread::sleep(std::time::Duration::from_millis(1));
            false
        }
    });
    // SAFETY: with a single thread, no lock can be held across the fork, so the child may run any
    // code.
    if becomes_alone && unsafe { libc::fork() } == 0 {
        // SAFETY: nothing in the child uses the standard streams again.
        (0..=2).for_each(|fd| _ = checked(unsafe { libc::close(fd) }));
        work();
        std::process::exit(0);
    }
}

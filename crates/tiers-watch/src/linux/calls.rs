//! The system calls that we watch, and the filter that pauses them.
//!
//! A filter is a program in classic BPF, which the kernel runs before each system call. It has one
//! register, can only jump forward, and sees only a `seccomp_data`: the call's architecture, its
//! number, and its six arguments as integers. It cannot follow a pointer. Ours does this:
//!
//! ```text
//! if the architecture is not ours: pause
//! if the call is bind:             pause
//! if the call is connect:          pause
//! if the call is sendto:           pause if it has an address, and otherwise allow
//! … and so on, for each watched call
//! allow
//! ```

use std::mem::offset_of;

use libc::{c_long, seccomp_data, sock_filter};

use crate::Options;

const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;
const AUDIT_ARCH_AARCH64: u32 = 0xc000_00b7;

/// The kernel's number for the architecture that we are built for.
pub const NATIVE_ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    AUDIT_ARCH_X86_64
} else {
    AUDIT_ARCH_AARCH64
};

/// An `open` with any of these flags can change the file.
pub const WRITE_FLAGS: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

/// The index of the argument of `sendto` that has the length of the address.
const SENDTO_ADDRESS_LENGTH: usize = 5;

/// Which of a call's arguments make up a path.
#[derive(Clone, Copy)]
pub struct PathArgument {
    /// The index of the pointer to the path's text.
    pub index: usize,
    /// The index of the descriptor of the folder that a relative path starts from. If the call has
    /// none, the path starts from the working folder.
    pub folder_index: Option<usize>,
}

/// A path by itself, as in `mkdir(path, mode)`.
const fn path(index: usize) -> PathArgument {
    PathArgument {
        index,
        folder_index: None,
    }
}

/// A folder and a path from there, as in `mkdirat(folder, path, mode)`.
const fn path_at(folder_index: usize, index: usize) -> PathArgument {
    PathArgument {
        index,
        folder_index: Some(folder_index),
    }
}

/// What a system call does, and which of its arguments we want. Indices count from 0.
#[derive(Clone, Copy)]
pub enum Call {
    Bind,
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
    Exec(PathArgument),
    /// Opens a path, with the flags in the argument of this index.
    Open(PathArgument, usize),
    /// `openat2`, where the argument of this index points to a struct that starts with the flags.
    OpenHow(PathArgument, usize),
    Write(PathArgument),
    /// Makes a name. It does nothing if the name exists.
    Create(PathArgument),
    /// Removes a name. It does nothing unless the name exists.
    Remove(PathArgument),
    /// Moves the first path to the second.
    Rename(PathArgument, PathArgument),
    /// Sets up io_uring, through which a program can do I/O that no filter sees.
    IoUring,
}

/// The watched calls that both architectures have, by number.
const PORTABLE_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_sendto, Call::SendTo),
    (libc::SYS_sendmsg, Call::SendMessage),
    (libc::SYS_sendmmsg, Call::SendMessages),
    (libc::SYS_execve, Call::Exec(path(0))),
    (libc::SYS_execveat, Call::Exec(path_at(0, 1))),
    (libc::SYS_openat, Call::Open(path_at(0, 1), 2)),
    (libc::SYS_openat2, Call::OpenHow(path_at(0, 1), 2)),
    (libc::SYS_truncate, Call::Write(path(0))),
    (libc::SYS_mkdirat, Call::Create(path_at(0, 1))),
    (libc::SYS_mknodat, Call::Create(path_at(0, 1))),
    (libc::SYS_symlinkat, Call::Create(path_at(1, 2))),
    (libc::SYS_linkat, Call::Create(path_at(2, 3))),
    (libc::SYS_unlinkat, Call::Remove(path_at(0, 1))),
    (libc::SYS_renameat2, RENAME_AT),
    (libc::SYS_io_uring_setup, Call::IoUring),
];

/// The older calls that x86-64 still has.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_open, Call::Open(path(0), 1)),
    (libc::SYS_creat, Call::Write(path(0))),
    (libc::SYS_mkdir, Call::Create(path(0))),
    (libc::SYS_mknod, Call::Create(path(0))),
    (libc::SYS_symlink, Call::Create(path(1))),
    (libc::SYS_link, Call::Create(path(1))),
    (libc::SYS_unlink, Call::Remove(path(0))),
    (libc::SYS_rmdir, Call::Remove(path(0))),
    (libc::SYS_rename, Call::Rename(path(0), path(1))),
    (libc::SYS_renameat, RENAME_AT),
];

/// Call 38 is `renameat`, which the libc crate does not name for every AArch64 target.
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE_CALLS: &[(c_long, Call)] = &[(38, RENAME_AT)];

const RENAME_AT: Call = Call::Rename(path_at(0, 1), path_at(2, 3));

fn watched_calls() -> impl Iterator<Item = (c_long, Call)> {
    PORTABLE_CALLS.iter().chain(ARCHITECTURE_CALLS).copied()
}

/// The call with this number, if we watch it.
pub fn by_number(number: i32) -> Option<Call> {
    watched_calls()
        .find(|(watched_number, _)| *watched_number == c_long::from(number))
        .map(|(_, call)| call)
}

/// The filter's program.
pub fn filter(options: Options) -> Vec<sock_filter> {
    // A 32-bit program numbers its calls differently. All of them are paused, as a blind spot.
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        skip_if_equal(NATIVE_ARCHITECTURE, 1),
        PAUSE,
        load(offset_of!(seccomp_data, nr)),
    ];

    // Every path through a branch returns. So a branch may load an argument, and the register
    // still has the call's number at each comparison.
    for (number, call) in watched_calls() {
        let branch = branch_for(call, options);
        program.push(skip_unless_equal(number as u32, branch.len() as u8));
        program.extend(branch);
    }
    program.push(ALLOW);
    program
}

/// The instructions that decide on a call, once it is known to be `call`.
fn branch_for(call: Call, options: Options) -> Vec<sock_filter> {
    match call {
        // A plain `send` is a `sendto` with no address, and is the hot path of every network test.
        Call::SendTo => pause_if_any_bit(SENDTO_ADDRESS_LENGTH, u32::MAX),
        Call::Open(_, flags_index) if !options.opens => pause_if_any_bit(flags_index, WRITE_FLAGS),
        _ => vec![PAUSE],
    }
}

/// Pauses the call if an argument has any of `bits` set, and otherwise allows it.
fn pause_if_any_bit(argument_index: usize, bits: u32) -> Vec<sock_filter> {
    // Both architectures are little-endian, so this is the offset of the argument's low 32 bits.
    let offset = offset_of!(seccomp_data, args) + argument_index * size_of::<u64>();
    vec![load(offset), skip_unless_any_bit(bits, 1), PAUSE, ALLOW]
}

/// Ends the program. The call waits until the listener answers.
const PAUSE: sock_filter = statement(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_USER_NOTIF);
/// Ends the program. The call goes on, and we never hear of it.
const ALLOW: sock_filter = statement(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW);

/// Loads the 32 bits at `offset` in the `seccomp_data` into the register.
fn load(offset: usize) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

/// Skips `count` instructions if the register equals `value`.
fn skip_if_equal(value: u32, count: u8) -> sock_filter {
    sock_filter {
        jt: count,
        ..statement(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value)
    }
}

/// Skips `count` instructions unless the register equals `value`.
fn skip_unless_equal(value: u32, count: u8) -> sock_filter {
    sock_filter {
        jf: count,
        ..statement(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value)
    }
}

/// Skips `count` instructions unless the register has any of `bits` set.
fn skip_unless_any_bit(bits: u32, count: u8) -> sock_filter {
    sock_filter {
        jf: count,
        ..statement(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, bits)
    }
}

/// An instruction that skips nothing. In a jump, `jt` is how many instructions to skip if the
/// comparison is true, and `jf` how many if it is false.
const fn statement(code: u32, operand: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    }
}

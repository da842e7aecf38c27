//! The system calls that we watch, and the filter that pauses them.

use libc::{c_long, sock_filter};

use crate::Options;

pub const NATIVE_ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xc000_003e
} else {
    0xc000_00b7
};
pub const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

/// A path argument: its index, and whether the argument before it is the folder it starts from.
#[derive(Clone, Copy)]
pub struct PathAt(pub usize, pub bool);

/// Where a call keeps what we want to know. Numbers are argument indices.
#[derive(Clone, Copy)]
pub enum Call {
    Bind,
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
    Exec(PathAt),
    Open(PathAt, usize),
    /// `openat2`, whose flags are behind a pointer.
    OpenHow,
    Write(PathAt),
    /// Does nothing if the name exists.
    Create(PathAt),
    /// Does nothing unless the name exists.
    Remove(PathAt),
    Rename(PathAt, PathAt),
    IoUring,
}

const PORTABLE: &[(c_long, Call)] = &[
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_sendto, Call::SendTo),
    (libc::SYS_sendmsg, Call::SendMessage),
    (libc::SYS_sendmmsg, Call::SendMessages),
    (libc::SYS_execve, Call::Exec(PathAt(0, false))),
    (libc::SYS_execveat, Call::Exec(PathAt(1, true))),
    (libc::SYS_openat, Call::Open(PathAt(1, true), 2)),
    (libc::SYS_openat2, Call::OpenHow),
    (libc::SYS_truncate, Call::Write(PathAt(0, false))),
    (libc::SYS_mkdirat, Call::Create(PathAt(1, true))),
    (libc::SYS_mknodat, Call::Create(PathAt(1, true))),
    (libc::SYS_symlinkat, Call::Create(PathAt(2, true))),
    (libc::SYS_linkat, Call::Create(PathAt(3, true))),
    (libc::SYS_unlinkat, Call::Remove(PathAt(1, true))),
    (
        libc::SYS_renameat2,
        Call::Rename(PathAt(1, true), PathAt(3, true)),
    ),
    (libc::SYS_io_uring_setup, Call::IoUring),
];

#[cfg(target_arch = "x86_64")]
const OWN: &[(c_long, Call)] = &[
    (libc::SYS_open, Call::Open(PathAt(0, false), 1)),
    (libc::SYS_creat, Call::Write(PathAt(0, false))),
    (libc::SYS_mkdir, Call::Create(PathAt(0, false))),
    (libc::SYS_symlink, Call::Create(PathAt(1, false))),
    (libc::SYS_link, Call::Create(PathAt(1, false))),
    (libc::SYS_unlink, Call::Remove(PathAt(0, false))),
    (libc::SYS_rmdir, Call::Remove(PathAt(0, false))),
    (
        libc::SYS_rename,
        Call::Rename(PathAt(0, false), PathAt(1, false)),
    ),
    (
        libc::SYS_renameat,
        Call::Rename(PathAt(1, true), PathAt(3, true)),
    ),
];

/// `renameat`, which the libc crate does not name for every AArch64 target.
#[cfg(target_arch = "aarch64")]
const OWN: &[(c_long, Call)] = &[(38, Call::Rename(PathAt(1, true), PathAt(3, true)))];

pub fn by_number(number: i32) -> Option<Call> {
    PORTABLE
        .iter()
        .chain(OWN)
        .find(|(own, _)| *own == c_long::from(number))
        .map(|(_, call)| *call)
}

pub fn filter(options: Options) -> Vec<sock_filter> {
    let instruction = |code: u32, k, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset: usize| {
        instruction(
            libc::BPF_LD | libc::BPF_W | libc::BPF_ABS,
            offset as u32,
            0,
            0,
        )
    };
    let skip_unless =
        |test: u32, value, count| instruction(libc::BPF_JMP | test | libc::BPF_K, value, 0, count);
    let [notify, allow] = [libc::SECCOMP_RET_USER_NOTIF, libc::SECCOMP_RET_ALLOW]
        .map(|action| instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0));
    let argument = |index: usize| load(std::mem::offset_of!(libc::seccomp_data, args) + 8 * index);

    // A 32-bit program numbers its calls differently. All of them are paused, as a blind spot.
    let is_native = instruction(
        libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
        NATIVE_ARCHITECTURE,
        1,
        0,
    );
    let mut program = vec![
        load(std::mem::offset_of!(libc::seccomp_data, arch)),
        is_native,
        notify,
        load(0),
    ];
    for &(number, call) in PORTABLE.iter().chain(OWN) {
        let only_if = |index, any_of| {
            vec![
                argument(index),
                skip_unless(libc::BPF_JSET, any_of, 1),
                notify,
                allow,
            ]
        };
        let body = match call {
            // A plain `send` has no address, and is the hot path of every network test.
            Call::SendTo => only_if(5, u32::MAX),
            Call::Open(_, flags) if !options.opens => only_if(flags, WRITING),
            _ => vec![notify],
        };
        program.push(skip_unless(libc::BPF_JEQ, number as u32, body.len() as u8));
        program.extend(body);
    }
    program.push(allow);
    program
}

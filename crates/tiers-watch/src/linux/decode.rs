//! Turns a paused call into events. Only addresses and paths are read: never a program's
//! arguments or environment, and never the data that is sent or written.
//!
//! The call has not happened yet, so we cannot see its result. Where programs often make calls
//! that come to nothing, we look at the file system to tell which those are.

use std::{
    io,
    mem::offset_of,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
};

use super::{caller::Caller, calls, calls::Call};
use crate::{Event, Options};

const DNS_PORT: u16 = 53;
/// glibc resolves names through this socket where systemd-resolved runs.
const RESOLVER_SOCKET: &str = "io.systemd.Resolve";
/// The kernel sends no more than this many of the messages of one `sendmmsg`.
const MAX_MESSAGES: u64 = 1024;

/// What the paused call in `notification` is about to do.
pub fn events(notification: &libc::seccomp_notif, options: Options) -> Vec<Event> {
    if notification.data.arch != calls::NATIVE_ARCHITECTURE {
        return vec![Event::BlindSpot("it ran a program of another architecture")];
    }
    let Some(call) = calls::by_number(notification.data.nr) else {
        return Vec::new();
    };

    let caller = Caller {
        pid: notification.pid,
        arguments: notification.data.args,
    };
    match events_of_call(&caller, call, options) {
        Ok(events) => events,
        Err(error) if call_fails_too(&error) => Vec::new(),
        Err(_) => vec![Event::BlindSpot("one of its processes could not be read")],
    }
}

/// True if we could not read the arguments because of a bad pointer, a bad descriptor, or a caller
/// that has died. The call then comes to nothing as well.
fn call_fails_too(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EFAULT | libc::ENOENT | libc::ESRCH)
    )
}

fn events_of_call(caller: &Caller, call: Call, options: Options) -> io::Result<Vec<Event>> {
    let events = match call {
        Call::Bind => {
            let [_socket, address, length, ..] = caller.arguments;
            socket_events(caller, address, length, AddressUse::Bind)?
        }
        Call::Connect => {
            let [_socket, address, length, ..] = caller.arguments;
            socket_events(caller, address, length, AddressUse::Reach)?
        }
        Call::SendTo => {
            let [.., address, length] = caller.arguments;
            socket_events(caller, address, length, AddressUse::Reach)?
        }
        Call::SendMessage => {
            let [_socket, header, ..] = caller.arguments;
            message_events(caller, header)?
        }
        Call::SendMessages => {
            let [_socket, headers, count, ..] = caller.arguments;
            message_list_events(caller, headers, count)?
        }
        Call::Exec(path) => exec_events(caller.read_path(path)?),
        Call::Open(path, flags_index) => {
            let flags = caller.arguments[flags_index];
            open_events(caller.read_path(path)?, flags, options)
        }
        Call::OpenHow(path, how_index) => {
            let path = caller.read_path(path)?;
            let flags = caller.read_u64(caller.arguments[how_index])?;
            open_events(path, flags, options)
        }
        Call::Write(path) => vec![Event::Write(caller.read_path(path)?)],
        Call::Create(path) => create_events(caller.read_path(path)?),
        Call::Remove(path) => remove_events(caller.read_path(path)?),
        Call::Rename(from, to) => vec![
            Event::Alter(caller.read_path(from)?),
            Event::Write(caller.read_path(to)?),
        ],
        Call::IoUring => vec![Event::BlindSpot("it set up io_uring")],
    };
    Ok(events)
}

fn exec_events(path: PathBuf) -> Vec<Event> {
    // A search of PATH tries many names that do not exist. We cannot check a program that is named
    // through `/proc`, or is a file in memory, so those always count.
    let can_start = path.is_file()
        || path.starts_with("/proc")
        || path.to_string_lossy().starts_with("/memfd:");
    if !can_start {
        return Vec::new();
    }
    vec![Event::Exec(path)]
}

fn create_events(path: PathBuf) -> Vec<Event> {
    if name_exists(&path) {
        return Vec::new();
    }
    vec![Event::Alter(path)]
}

fn remove_events(path: PathBuf) -> Vec<Event> {
    if !name_exists(&path) {
        return Vec::new();
    }
    vec![Event::Alter(path)]
}

/// Unlike [`Path::exists`], this is true for a link that leads nowhere.
fn name_exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn open_events(path: PathBuf, flags: u64, options: Options) -> Vec<Event> {
    let has_write_flag = flags as u32 & calls::WRITE_FLAGS != 0;
    // `O_TMPFILE`, which includes `O_DIRECTORY`, names a folder and leaves nothing in it.
    let names_folder = flags as i32 & libc::O_DIRECTORY != 0;

    let mut events = Vec::new();
    if has_write_flag && !names_folder && !is_kernel_interface(&path) {
        let written_file = path.canonicalize().unwrap_or_else(|_| path.clone());
        events.push(Event::Write(written_file));
    }
    if options.opens {
        events.push(Event::Open(path));
    }
    events
}

/// True for a path such as `/dev/null`, which is no stored file. `/dev/shm` does hold such files.
fn is_kernel_interface(path: &Path) -> bool {
    let kernel_folders = ["/dev", "/proc", "/sys"];
    kernel_folders.iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

/// What a call does with a socket address.
#[derive(Clone, Copy, PartialEq)]
enum AddressUse {
    /// It gives the address to a socket of its own.
    Bind,
    /// It connects or sends to the address.
    Reach,
}

/// The events of sending the `count` messages in the array of `mmsghdr` at `headers`.
fn message_list_events(caller: &Caller, headers: u64, count: u64) -> io::Result<Vec<Event>> {
    let mut events = Vec::new();
    for index in 0..count.min(MAX_MESSAGES) {
        let header = headers.wrapping_add(index * size_of::<libc::mmsghdr>() as u64);
        events.extend(message_events(caller, header)?);
    }
    Ok(events)
}

/// The events of sending the message with the `msghdr` at `header`.
fn message_events(caller: &Caller, header: u64) -> io::Result<Vec<Event>> {
    // The header starts with a pointer to the address, which is null on a connected socket.
    let address = caller.read_u64(header)?;
    if address == 0 {
        return Ok(Vec::new());
    }
    let length_offset = offset_of!(libc::msghdr, msg_namelen) as u64;
    let length = caller.read_u64(header.wrapping_add(length_offset))?;
    socket_events(caller, address, length, AddressUse::Reach)
}

fn socket_events(
    caller: &Caller,
    address: u64,
    length: u64,
    address_use: AddressUse,
) -> io::Result<Vec<Event>> {
    let sockaddr = caller.read_socket_address(address, length)?;
    Ok(Vec::from_iter(socket_event(&sockaddr, address_use)))
}

/// The event for the bytes of a `sockaddr`. There is none if they are cut short, or are of a family
/// that we do not report. The bytes are laid out like this:
///
/// | Family, in bytes 0 and 1 | From byte 2 on |
/// |---|---|
/// | `AF_INET` | The port (2 bytes), and the address (4) |
/// | `AF_INET6` | The port (2 bytes), flow information (4), and the address (16) |
/// | `AF_UNIX` | The name |
fn socket_event(sockaddr: &[u8], address_use: AddressUse) -> Option<Event> {
    let (family, after_family) = sockaddr.split_first_chunk()?;
    match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => Some(ip_event(ipv4_address(after_family)?, address_use)),
        libc::AF_INET6 => Some(ip_event(ipv6_address(after_family)?, address_use)),
        libc::AF_UNIX if address_use == AddressUse::Reach => unix_event(after_family),
        libc::AF_PACKET | libc::AF_VSOCK => {
            Some(Event::Network("a packet or vsock socket".to_owned()))
        }
        _ => None,
    }
}

fn ipv4_address(after_family: &[u8]) -> Option<SocketAddr> {
    let (port, after_port) = after_family.split_first_chunk()?;
    let ip = IpAddr::from(*after_port.first_chunk::<4>()?);
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}

/// An IPv4 address in IPv6 form, such as `::ffff:127.0.0.1`, comes out as IPv4.
fn ipv6_address(after_family: &[u8]) -> Option<SocketAddr> {
    let (port, after_port) = after_family.split_first_chunk()?;
    let (_flow, after_flow) = after_port.split_first_chunk::<4>()?;
    let ip = IpAddr::from(*after_flow.first_chunk::<16>()?).to_canonical();
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}

fn ip_event(address: SocketAddr, address_use: AddressUse) -> Event {
    if address_use == AddressUse::Bind {
        Event::Loopback(format!("{address} (bound)"))
    } else if address.port() == DNS_PORT {
        // A resolver on loopback still asks the network.
        Event::Network(format!("{address} (name look-up)"))
    } else if address.ip().is_loopback() || address.ip().is_unspecified() {
        Event::Loopback(address.to_string())
    } else {
        Event::Network(address.to_string())
    }
}

/// The event for reaching a Unix socket. A name that starts with a NUL is abstract, which means
/// that it is no path. Such a name is shown with an `@` in front.
fn unix_event(name_bytes: &[u8]) -> Option<Event> {
    let is_abstract = name_bytes.first() == Some(&0);
    let name = name_bytes
        .split(|&byte| byte == 0)
        .find(|part| !part.is_empty())?;
    let name = String::from_utf8_lossy(name).into_owned();

    if is_abstract {
        return Some(Event::LocalSocket(format!("@{name}")));
    }
    // glibc tries nscd's socket on every user look-up, whether or not it is there.
    if name.starts_with('/') && !Path::new(&name).exists() {
        return None;
    }
    if name.ends_with(RESOLVER_SOCKET) {
        return Some(Event::Network(format!("{name} (name look-up)")));
    }
    Some(Event::LocalSocket(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes of the `sockaddr` for `address`.
    fn sockaddr(address: &str) -> Vec<u8> {
        let address: SocketAddr = address.parse().unwrap();
        let mut bytes = Vec::new();
        match address.ip() {
            IpAddr::V4(ip) => {
                bytes.extend((libc::AF_INET as u16).to_ne_bytes());
                bytes.extend(address.port().to_be_bytes());
                bytes.extend(ip.octets());
            }
            IpAddr::V6(ip) => {
                let flow = [0; 4];
                bytes.extend((libc::AF_INET6 as u16).to_ne_bytes());
                bytes.extend(address.port().to_be_bytes());
                bytes.extend(flow);
                bytes.extend(ip.octets());
            }
        }
        bytes
    }

    #[test]
    fn only_what_leaves_the_machine_or_asks_a_resolver_is_network() {
        for (address, address_use, is_network) in [
            ("127.0.0.9:80", AddressUse::Reach, false),
            ("[::1]:80", AddressUse::Reach, false),
            ("[::ffff:127.0.0.1]:80", AddressUse::Reach, false),
            ("0.0.0.0:53", AddressUse::Bind, false),
            ("127.0.0.53:53", AddressUse::Reach, true),
            ("192.0.2.1:80", AddressUse::Reach, true),
            ("[2001:db8::1]:443", AddressUse::Reach, true),
        ] {
            let event = socket_event(&sockaddr(address), address_use).unwrap();
            assert_eq!(matches!(event, Event::Network(_)), is_network, "{address}");
        }
    }

    #[test]
    fn a_cut_address_is_no_event() {
        let whole = [&(libc::AF_INET6 as u16).to_ne_bytes()[..], &[1; 22]].concat();
        for length in 0..whole.len() {
            let event = socket_event(&whole[..length], AddressUse::Reach);
            assert_eq!(event, None, "{length} bytes");
        }
    }
}

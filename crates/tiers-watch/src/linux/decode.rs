//! Turns a paused call into events. Only addresses and paths are read: never a program's
//! arguments or environment, and never the data that is sent or written.

use std::{
    ffi::OsStr,
    fs, io,
    net::{IpAddr, SocketAddr},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{
    calls,
    calls::{Call, PathAt},
    sys,
};
use crate::{Event, Options};

const DNS_PORT: u16 = 53;
/// glibc resolves names through this socket where systemd-resolved runs.
const RESOLVER_SOCKET: &str = "io.systemd.Resolve";
const PAGE: u64 = 4096;

pub fn events(call: &libc::seccomp_notif, options: Options) -> Vec<Event> {
    if call.data.arch != calls::NATIVE_ARCHITECTURE {
        return vec![Event::BlindSpot("it ran a program of another architecture")];
    }
    match (Caller {
        pid: call.pid,
        arguments: call.data.args,
    })
    .events(call.data.nr, options)
    {
        Ok(events) => events,
        // A bad pointer or descriptor, or a caller that has died: the call comes to nothing as
        // well.
        Err(error)
            if matches!(
                error.raw_os_error(),
                Some(libc::EFAULT | libc::ENOENT | libc::ESRCH)
            ) =>
        {
            Vec::new()
        }
        Err(_) => vec![Event::BlindSpot("one of its processes could not be read")],
    }
}

struct Caller {
    pid: u32,
    arguments: [u64; 6],
}

impl Caller {
    fn events(&self, number: i32, options: Options) -> io::Result<Vec<Event>> {
        let Some(call) = calls::by_number(number) else {
            return Ok(Vec::new());
        };
        let arguments = self.arguments;
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let when = |path: PathBuf, happens: &dyn Fn(&Path) -> bool, event: fn(PathBuf) -> Event| {
            Vec::from_iter(happens(&path).then(|| event(path)))
        };
        Ok(match call {
            Call::Bind => self.socket(arguments[1], arguments[2], true)?,
            Call::Connect => self.socket(arguments[1], arguments[2], false)?,
            Call::SendTo => self.socket(arguments[4], arguments[5], false)?,
            Call::SendMessage => self.message(arguments[1])?,
            Call::SendMessages => {
                let headers = (0..arguments[2].min(1024))
                    .map(|n| arguments[1].wrapping_add(n * size_of::<libc::mmsghdr>() as u64));
                headers
                    .map(|header| self.message(header))
                    .collect::<io::Result<Vec<_>>>()?
                    .concat()
            }
            // A search of PATH tries many names that do not exist.
            Call::Exec(at) => when(
                self.path(at)?,
                &|path| {
                    path.is_file()
                        || path.starts_with("/proc")
                        || path.to_string_lossy().starts_with("/memfd:")
                },
                Event::Exec,
            ),
            Call::Open(at, flags) => opened(self.path(at)?, arguments[flags], options),
            Call::OpenHow => opened(
                self.path(PathAt(1, true))?,
                self.word(arguments[2])?,
                options,
            ),
            Call::Write(at) => vec![Event::Write(self.path(at)?)],
            Call::Create(at) => when(self.path(at)?, &|path| !exists(path), Event::Alter),
            Call::Remove(at) => when(self.path(at)?, &exists, Event::Alter),
            Call::Rename(from, to) => {
                vec![Event::Alter(self.path(from)?), Event::Write(self.path(to)?)]
            }
            Call::IoUring => vec![Event::BlindSpot("it set up io_uring")],
        })
    }

    fn word(&self, address: u64) -> io::Result<u64> {
        let bytes = sys::read_memory(self.pid, address, 8)?;
        Ok(u64::from_ne_bytes(
            bytes.try_into().map_err(|_| io::ErrorKind::UnexpectedEof)?,
        ))
    }

    /// A `msghdr` starts with the address and its length.
    fn message(&self, header: u64) -> io::Result<Vec<Event>> {
        match self.word(header)? {
            0 => Ok(Vec::new()),
            address => self.socket(address, self.word(header.wrapping_add(8))?, false),
        }
    }

    fn socket(&self, address: u64, length: u64, is_bind: bool) -> io::Result<Vec<Event>> {
        let bytes = sys::read_memory(
            self.pid,
            address,
            (length as u32 as usize).min(size_of::<libc::sockaddr_storage>()),
        )?;
        Ok(Vec::from_iter(socket_event(&bytes, is_bind)))
    }

    fn path(&self, PathAt(index, has_folder): PathAt) -> io::Result<PathBuf> {
        let mut bytes = Vec::new();
        // A read must not cross into a page that may be unmapped.
        while !bytes.contains(&0) && bytes.len() < libc::PATH_MAX as usize {
            let address = self.arguments[index].wrapping_add(bytes.len() as u64);
            bytes.extend(sys::read_memory(
                self.pid,
                address,
                (PAGE - address % PAGE).min(256) as usize,
            )?);
        }
        let written = Path::new(OsStr::from_bytes(
            bytes.split(|&byte| byte == 0).next().unwrap_or_default(),
        ));
        let folder = if has_folder {
            self.arguments[index - 1] as i32
        } else {
            libc::AT_FDCWD
        };
        let path = match folder {
            _ if written.is_absolute() => written.to_owned(),
            libc::AT_FDCWD => fs::read_link(format!("/proc/{}/cwd", self.pid))?.join(written),
            fd => fs::read_link(format!("/proc/{}/fd/{fd}", self.pid))?.join(written),
        };
        // `/proc/self` would resolve to the observer. The last name stays: `cargo` is a link to rustup.
        let real_folder = path
            .parent()
            .filter(|_| !path.starts_with("/proc"))
            .and_then(|folder| folder.canonicalize().ok());
        Ok(real_folder
            .zip(path.file_name())
            .map_or_else(|| path.clone(), |(folder, name)| folder.join(name)))
    }
}

fn opened(path: PathBuf, flags: u64, options: Options) -> Vec<Event> {
    // `O_TMPFILE` names a folder, and leaves nothing in it.
    let writes = flags as u32 & calls::WRITING != 0 && flags as i32 & libc::O_DIRECTORY == 0;
    let is_system = ["/dev", "/proc", "/sys"]
        .iter()
        .any(|folder| path.starts_with(folder))
        && !path.starts_with("/dev/shm");
    let written = (writes && !is_system)
        .then(|| Event::Write(path.canonicalize().unwrap_or_else(|_| path.clone())));
    written
        .into_iter()
        .chain(options.opens.then_some(Event::Open(path)))
        .collect()
}

fn socket_event(bytes: &[u8], is_bind: bool) -> Option<Event> {
    let ip = match i32::from(u16::from_ne_bytes(*bytes.first_chunk()?)) {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?).to_canonical(),
        libc::AF_UNIX if !is_bind => return unix_event(&bytes[2..]),
        libc::AF_PACKET | libc::AF_VSOCK => {
            return Some(Event::Network("a packet or vsock socket".to_owned()));
        }
        _ => return None,
    };
    let address = SocketAddr::new(ip, u16::from_be_bytes([bytes[2], bytes[3]]));
    Some(match address {
        _ if is_bind => Event::Loopback(format!("{address} (bound)")),
        // A resolver on loopback still asks the network.
        _ if address.port() == DNS_PORT => Event::Network(format!("{address} (name look-up)")),
        _ if ip.is_loopback() || ip.is_unspecified() => Event::Loopback(address.to_string()),
        _ => Event::Network(address.to_string()),
    })
}

fn unix_event(name: &[u8]) -> Option<Event> {
    let is_abstract = name.first() == Some(&0);
    let name = String::from_utf8_lossy(
        name.split(|&byte| byte == 0)
            .find(|part| !part.is_empty())?,
    )
    .into_owned();
    match &name {
        _ if is_abstract => Some(Event::LocalSocket(format!("@{name}"))),
        // glibc tries nscd's socket on every user look-up, whether or not it is there.
        path if path.starts_with('/') && !Path::new(path).exists() => None,
        path if path.ends_with(RESOLVER_SOCKET) => {
            Some(Event::Network(format!("{name} (name look-up)")))
        }
        _ => Some(Event::LocalSocket(name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(address: &str, is_bind: bool) -> Option<Event> {
        let address: SocketAddr = address.parse().unwrap();
        let (family, rest) = match address.ip() {
            IpAddr::V4(ip) => (libc::AF_INET, ip.octets().to_vec()),
            IpAddr::V6(ip) => (libc::AF_INET6, [&[0; 4][..], &ip.octets()].concat()),
        };
        socket_event(
            &[
                &(family as u16).to_ne_bytes()[..],
                &address.port().to_be_bytes(),
                &rest,
            ]
            .concat(),
            is_bind,
        )
    }

    #[test]
    fn only_what_leaves_the_machine_or_asks_a_resolver_is_network() {
        for (address, is_bind, is_network) in [
            ("127.0.0.9:80", false, false),
            ("[::1]:80", false, false),
            ("[::ffff:127.0.0.1]:80", false, false),
            ("0.0.0.0:53", true, false),
            ("127.0.0.53:53", false, true),
            ("192.0.2.1:80", false, true),
            ("[2001:db8::1]:443", false, true),
        ] {
            assert_eq!(
                matches!(event(address, is_bind).unwrap(), Event::Network(_)),
                is_network,
                "{address}"
            );
        }
    }

    #[test]
    fn a_cut_address_is_no_event() {
        let whole = [&(libc::AF_INET6 as u16).to_ne_bytes()[..], &[1; 22]].concat();
        assert!((0..whole.len()).all(|length| socket_event(&whole[..length], false).is_none()));
    }
}

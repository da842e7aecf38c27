//! Reads what the arguments of a paused call point to, from the process that made the call.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{calls::PathArgument, sys};

/// The smallest size of a page of memory. Every larger size is a multiple of it.
const PAGE_BYTES: u64 = 4096;
/// How much of a path is read at a time. Most paths take one read.
const PATH_CHUNK_BYTES: u64 = 256;

/// A process that is paused in a system call.
pub struct Caller {
    pub pid: u32,
    /// The arguments of the call. A pointer among them is an address in the caller's memory.
    pub arguments: [u64; 6],
}

impl Caller {
    pub fn read_u64(&self, pointer: u64) -> io::Result<u64> {
        let bytes = sys::read_memory(self.pid, pointer, size_of::<u64>())?;
        let bytes = bytes.try_into().map_err(|_| io::ErrorKind::UnexpectedEof)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    /// The bytes of a `sockaddr`. Only the low 32 bits of `length` count, as it is a `socklen_t`.
    pub fn read_socket_address(&self, pointer: u64, length: u64) -> io::Result<Vec<u8>> {
        let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        sys::read_memory(self.pid, pointer, length)
    }

    /// The absolute path that `argument` stands for, with the links in its folder resolved.
    pub fn read_path(&self, argument: PathArgument) -> io::Result<PathBuf> {
        let text = self.read_path_text(self.arguments[argument.index])?;
        let as_written = Path::new(OsStr::from_bytes(&text));
        let path = if as_written.is_absolute() {
            as_written.to_owned()
        } else {
            self.starting_folder(argument)?.join(as_written)
        };
        Ok(resolve_folder(&path).unwrap_or(path))
    }

    /// The bytes of a C string, without its NUL. Its length is not known, so it is read in chunks.
    fn read_path_text(&self, pointer: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while !bytes.contains(&0) && bytes.len() < libc::PATH_MAX as usize {
            let chunk_start = pointer.wrapping_add(bytes.len() as u64);
            // A read must not cross into the next page, which may be unmapped.
            let left_in_page = PAGE_BYTES - chunk_start % PAGE_BYTES;
            let chunk_length = left_in_page.min(PATH_CHUNK_BYTES) as usize;
            bytes.extend(sys::read_memory(self.pid, chunk_start, chunk_length)?);
        }

        if let Some(end) = bytes.iter().position(|&byte| byte == 0) {
            bytes.truncate(end);
        }
        Ok(bytes)
    }

    /// The folder that `argument` starts from, if it is a relative path.
    fn starting_folder(&self, argument: PathArgument) -> io::Result<PathBuf> {
        let descriptor = match argument.folder_index {
            Some(index) => self.arguments[index] as i32,
            None => libc::AT_FDCWD,
        };
        if descriptor == libc::AT_FDCWD {
            fs::read_link(format!("/proc/{}/cwd", self.pid))
        } else {
            fs::read_link(format!("/proc/{}/fd/{descriptor}", self.pid))
        }
    }
}

/// `path` with the links and `..` in its folder resolved, or `None` if that cannot be done.
///
/// The last name stays as it is. For example, `~/.cargo/bin/cargo` is a link to `rustup`, and a
/// test that runs it should be seen to run `cargo`.
fn resolve_folder(path: &Path) -> Option<PathBuf> {
    // `/proc/self` would resolve to the observer, not to the caller.
    if path.starts_with("/proc") {
        return None;
    }
    let folder = path.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}

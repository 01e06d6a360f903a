//! Finding out from `/proc` whether a process accepts connections, without making one.

use std::collections::HashSet;
use std::fs;

const TCP_LISTEN: &str = "0A";
const UNIX_ACCEPTS_CONNECTIONS: &str = "00010000";

/// Where a process listens.
pub(super) enum Listener {
    /// Its lowest TCP port.
    Port(u16),
    UnixSocket,
}

pub(super) fn listener_of(process: u32) -> Option<Listener> {
    let files = fs::read_dir(format!("/proc/{process}/fd")).ok()?.flatten();
    let inode = |file: fs::DirEntry| {
        let target = fs::read_link(file.path()).ok()?;
        Some(
            target
                .to_str()?
                .strip_prefix("socket:[")?
                .strip_suffix(']')?
                .to_owned(),
        )
    };
    let inodes: HashSet<_> = files.filter_map(inode).collect();
    if inodes.is_empty() {
        return None;
    }
    let table = |name| {
        let bytes = fs::read(format!("/proc/{process}/net/{name}")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, TCP_LISTEN, _, _, _, _, _, inode, ..] if inodes.contains(inode) => {
            u16::from_str_radix(address.rsplit(':').next()?, 16).ok()
        }
        _ => None,
    };
    let is_unix_listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, UNIX_ACCEPTS_CONNECTIONS, _, _, inode, ..] => inodes.contains(inode),
        _ => false,
    };
    match (table("tcp") + &table("tcp6"))
        .lines()
        .filter_map(port)
        .min()
    {
        Some(port) => Some(Listener::Port(port)),
        None => (table("unix").lines().any(is_unix_listener)).then_some(Listener::UnixSocket),
    }
}

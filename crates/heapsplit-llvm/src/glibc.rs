//! The other names under which a module may call one of glibc's functions.

/// The name that a source file uses for a function of glibc's.
///
/// Its headers rename functions for a strict `-std` (`__sysv_signal`, `__isoc99_sscanf`), for
/// `_FORTIFY_SOURCE` (`__read_chk`) and for 64-bit offsets (`pread64`, `preadv64v2`). Ask this only
/// about a function that the module does not define.
pub(crate) fn source_name(name: &[u8]) -> &[u8] {
    match name {
        b"__sysv_signal" | b"sysv_signal" | b"bsd_signal" | b"ssignal" | b"sigset" => b"signal",
        b"preadv64v2" => b"preadv2",
        b"pwritev64v2" => b"pwritev2",
        b"__memcmpeq" => b"memcmp",
        _ => {
            let prefixes = [&b"__isoc99_"[..], b"__isoc23_", b"__libc_", b"__"];
            let name = (prefixes.iter().find_map(|it| name.strip_prefix(*it))).unwrap_or(name);
            let name = name.strip_suffix(b"_chk").unwrap_or(name);
            let name = name.strip_suffix(b"_unlocked").unwrap_or(name);
            name.strip_suffix(b"64").unwrap_or(name)
        }
    }
}

/// Whether `name` is any name of a function in the list.
pub(crate) fn is_among(name: &[u8], list: &[&str]) -> bool {
    let plain = source_name(name);
    (list.iter()).any(|it| it.as_bytes() == plain || it.as_bytes() == name)
}

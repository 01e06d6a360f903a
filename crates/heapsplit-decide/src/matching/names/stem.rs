//! The part of a function's symbol that is the same in every build.

use heapsplit_profile::{base_name, demangle, without_numbers};

/// What clang puts between a static function's name and a hash of its file's path.
pub(super) const UNIQUE_MARK: &str = ".__uniq.";

pub(super) struct Stem {
    /// Equal for every spelling of one function, and for some others too.
    pub key: String,
    /// The whole name, without hashes, and without the numbers of closures.
    pub path: String,
    /// Whether it is a closure, or in C++ also whatever else has a lambda in its name.
    pub is_closure: bool,
}

impl Stem {
    pub fn of(symbol: &str) -> Self {
        let symbol = base_name(symbol);
        let symbol = symbol.split_once(UNIQUE_MARK).map_or(symbol, |it| it.0);
        if is_rust(symbol) {
            let path = without_numbers(&demangle(symbol));
            let (name, is_closure) = last_name(&path);
            let key = format!("{name}{}", if is_closure { "{}" } else { "" });
            return Self {
                key,
                path,
                is_closure,
            };
        }
        let lambda = without_lambda_numbers(symbol);
        let is_closure = lambda.is_some();
        let path = lambda.unwrap_or_else(|| symbol.to_owned());
        Self {
            key: path.clone(),
            path,
            is_closure,
        }
    }
}

/// Whether a build of the same function may give it another symbol, or another function this one.
pub(super) fn may_change(symbol: &str) -> bool {
    is_rust(symbol) || symbol.contains(UNIQUE_MARK) || without_lambda_numbers(symbol).is_some()
}

/// In Rust's older mangling the last part of the path is `h` and sixteen digits of a hash.
pub(super) fn is_rust(symbol: &str) -> bool {
    let hashed = || {
        let (start, hash) = symbol
            .strip_suffix('E')?
            .as_bytes()
            .split_last_chunk::<16>()?;
        Some(start.ends_with(b"17h") && hash.iter().all(u8::is_ascii_hexdigit))
    };
    symbol.starts_with("_R") || (symbol.starts_with("_ZN") && hashed() == Some(true))
}

fn without_lambda_numbers(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_Z") || !(symbol.contains("$_") || symbol.contains("Ul")) {
        return None;
    }
    let readable = demangle(symbol);
    let plain = without_numbers(&readable);
    (plain != readable).then_some(plain)
}

/// A Rust path as both manglings would have it: `<a::B<u8>>::f::<T>` and `a::B<T>::f` give `a::B::f`.
pub(super) fn outline(path: &str) -> String {
    outside_brackets(&path.trim_start_matches('<').replace("::<", "<"))
}

fn outside_brackets(path: &str) -> String {
    let (mut outer, mut depth) = (String::new(), 0_usize);
    for character in path.replace("->", "").chars() {
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outer.push(character),
            _ => {}
        }
    }
    outer
}

/// The last identifier of a Rust path outside any `<>`, and whether a closure or a shim follows it.
fn last_name(path: &str) -> (String, bool) {
    let outer = outside_brackets(path);
    let named = outer.split('{').next().unwrap_or_default();
    let name = named.rsplit("::").find(|it| !it.is_empty());
    (name.unwrap_or_default().into(), named.len() < outer.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_rusts_manglings_give_one_key() {
        for (older, newer, key) in [
            (
                "_ZN4hash4make17hfe18cc56e2a20e7aE",
                "_RINvCs1234_4hash4makehEB2_",
                "make",
            ),
            (
                "_ZN4hash4main28_$u7b$$u7b$closure$u7d$$u7d$17h0451a6152f4a3d4fE",
                "_RNCNvCs1234_4hash4mains_0B3_",
                "main{}",
            ),
        ] {
            assert_eq!([older, newer].map(|it| Stem::of(it).key), [key, key]);
        }
    }

    #[test]
    fn both_of_rusts_manglings_give_one_outline() {
        for path in ["<a::B<fn() -> u8>>::f::<T>", "a::B<T>::f"] {
            assert_eq!(outline(path), "a::B::f");
        }
    }

    #[test]
    fn lambdas_lose_their_numbers_and_other_functions_nothing() {
        let path = |symbol| Stem::of(symbol).path;
        assert_eq!(path("_ZZ4mainENK3$_0clEv"), path("_ZZ4mainENK4$_12clEv"));
        assert_eq!(path("_ZZ1fvENKUlvE_clEv"), path("_ZZ1fvENKUlvE0_clEv"));
        assert_eq!(path("_ZL4makev.__uniq.123"), "_ZL4makev");
        assert!(!may_change("_Z7makeUl2v") && !may_change("make"));
    }
}

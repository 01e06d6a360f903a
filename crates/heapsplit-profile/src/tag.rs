//! What a later build can find a function by, where its symbol will not do.

use std::fmt;

use crate::guid;

/// The tag of a Rust function, whose symbol has a hash that changes, or of a C++ function from GCC,
/// which clang may spell differently. Its text is what [`Profile::function_tag`](crate::Profile::function_tag) gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionTag {
    /// A hash of the name with its generic arguments, which can be very long.
    pub instance: u64,
    /// The last part of the crate's folder, which for a dependency has its version.
    pub folder: String,
}

impl FunctionTag {
    /// Takes the function's name as its debug info has it, and its crate's folder.
    pub fn new(name: &str, folder: &str) -> Self {
        Self {
            instance: guid(without_numbers(name).as_bytes()),
            folder: folder.rsplit('/').next().unwrap_or_default().to_owned(),
        }
    }

    /// For C++, where compilers agree only on the name without its template arguments.
    pub fn of_cpp(name: &str) -> Self {
        let is_operator = name.starts_with("operator<");
        Self::new(
            name.split('<')
                .next()
                .filter(|_| !is_operator)
                .unwrap_or("operator<"),
            "",
        )
    }

    /// Reads the text that `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (instance, folder) = text.split_once(' ')?;
        Some(Self {
            instance: u64::from_str_radix(instance, 16).ok()?,
            folder: folder.to_owned(),
        })
    }
}

impl fmt::Display for FunctionTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x} {}", self.instance, self.folder)
    }
}

/// A name without the numbers of its closures and `impl` blocks. Those are counted from the top, so a
/// new one renumbers all below it.
pub fn without_numbers(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    for character in name.chars() {
        if !(character.is_ascii_digit() && (plain.ends_with('#') || plain.ends_with("$_"))) {
            plain.push(character);
        }
    }
    plain
}

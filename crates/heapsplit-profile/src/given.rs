//! The binaries that the user named, and which of them the profiles have had a use for.

use crate::address::Module;
use crate::{Binary, Error};

#[derive(Default)]
pub(crate) struct Given<'a> {
    binaries: Vec<&'a Binary>,
    used: Vec<&'a Binary>,
    /// A profile that holds no addresses cannot show that a binary is wrong.
    were_sought: bool,
}

impl<'a> Given<'a> {
    pub fn add(&mut self, binary: &'a Binary) {
        self.binaries.push(binary);
    }

    pub fn all(&self) -> &[&'a Binary] {
        &self.binaries
    }

    /// There can be two, such as a stripped program and its debug file.
    pub fn with_build_id(&self, build_id: &str) -> Vec<&'a Binary> {
        let fits = |it: &&Binary| !build_id.is_empty() && it.build_id_text() == build_id;
        self.binaries.iter().copied().filter(fits).collect()
    }

    /// With no build id to go by, a library is known by its name. A program may have been renamed,
    /// so failing that, the first binary that is no library is taken for it.
    pub fn of_module(&self, module: &Module) -> Vec<&'a Binary> {
        if !module.build_id.is_empty() {
            return self.with_build_id(&module.build_id);
        }
        let wanted = stem(module.name());
        let find = |fits: &dyn Fn(&str) -> bool| {
            (self.binaries.iter().copied()).find(|it| fits(stem(&it.file_name())))
        };
        let is_program = |name: &str| !name.ends_with(".so");
        let may_be_renamed = is_program(wanted) && !module.is_system();
        let binary =
            find(&|it| it == wanted).or_else(|| find(&|it| may_be_renamed && is_program(it)));
        match binary {
            Some(it) if it.build_id().is_some() => self.with_build_id(&it.build_id_text()),
            _ => Vec::from_iter(binary),
        }
    }

    /// Records that a profile's addresses were sought in the binaries, and found in these.
    pub fn found_in(&mut self, binaries: &[&'a Binary]) {
        self.were_sought = true;
        binaries.iter().for_each(|it| self.mark_used(it));
    }

    pub fn mark_used(&mut self, binary: &'a Binary) {
        if !self.is_used(binary) {
            self.used.push(binary);
        }
    }

    fn is_used(&self, binary: &Binary) -> bool {
        self.used.iter().any(|&it| std::ptr::eq(it, binary))
    }

    pub fn first_unused(&self) -> Option<&'a Binary> {
        let mut binaries = self.binaries.iter().copied();
        binaries.find(|it| self.were_sought && !self.is_used(it))
    }

    /// The error for a profile that fits none of the binaries. `profiled` says what it has instead.
    pub fn mismatch(&self, profiled: &str) -> Error {
        let describe = |it: &&Binary| match it.build_id() {
            Some(_) => format!("{} (its build id is {})", it.name(), it.build_id_text()),
            None => format!("{} (it has no build id)", it.name()),
        };
        let given: Vec<_> = self.binaries.iter().map(describe).collect();
        let given = given.join(" or ");
        Error::wrong_binary(format!("nothing matches {given}, and {profiled}"))
    }
}

/// A file's name without what differs between a library, its links and its debug file.
fn stem(name: &str) -> &str {
    match name.find(".so.") {
        Some(at) => &name[..at + ".so".len()],
        None => name.strip_suffix(".debug").unwrap_or(name),
    }
}

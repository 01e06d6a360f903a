//! Folded stacks, which flame graph tools read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::Profile;

impl Profile {
    /// Writes a line for each stack of functions, outermost first, with its contexts' `values`
    /// added up. Those that come to 0 are left out.
    pub fn write_folded(
        &self,
        values: impl IntoIterator<Item = u64>,
        mut out: impl Write,
    ) -> io::Result<()> {
        // The format cannot escape its separators.
        let name = |index| {
            self.readable_name(index)
                .replace(';', ":")
                .replace(char::is_control, " ")
        };
        let names: Vec<_> = (0..self.frames().len() as u32).map(name).collect();
        let mut lines: BTreeMap<Vec<&str>, u64> = BTreeMap::new();
        for (context, value) in self.contexts().zip(values).filter(|it| it.1 > 0) {
            let stack = context
                .stack()
                .iter()
                .rev()
                .map(|&it| &names[it as usize][..]);
            let sum = lines.entry(stack.collect()).or_default();
            *sum = sum.saturating_add(value);
        }
        (lines.iter()).try_for_each(|(stack, sum)| writeln!(out, "{} {sum}", stack.join(";")))
    }
}

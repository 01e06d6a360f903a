//! Changes to a module's text, gathered in any order and then written in one pass.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, Write};
use std::ops::Range;

use crate::scan::BYTE_ORDER_MARK;
use crate::text::Span;

#[derive(Default)]
pub(crate) struct Edits {
    /// What is replaced, and with which part of `added`.
    changes: Vec<(Span, Range<usize>)>,
    added: String,
    appendix: String,
}

impl Edits {
    pub fn replace(&mut self, span: Span, text: fmt::Arguments<'_>) {
        let start = self.added.len();
        self.added
            .write_fmt(text)
            .expect("a string accepts any text");
        self.changes.push((span, start..self.added.len()));
    }

    pub fn insert(&mut self, at: u32, text: fmt::Arguments<'_>) {
        self.replace(Span { start: at, end: at }, text);
    }

    /// Adds an instruction before the one that starts at `at`, after any added there earlier.
    pub fn precede(&mut self, at: u32, instruction: fmt::Arguments<'_>) {
        self.insert(at, format_args!("{instruction}\n  "));
    }

    pub fn append(&mut self, definitions: &str) {
        self.appendix.push_str(definitions);
    }

    /// A change that lies inside another is dropped.
    pub fn write(mut self, text: &[u8], out: impl Write) -> io::Result<()> {
        self.changes.sort_by_key(|change| change.0);
        let mut out = BufWriter::with_capacity(256 << 10, out);
        let mut at = text.len() - text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).len();
        for (span, added) in self.changes {
            if let Some(kept) = text.get(at..span.start as usize) {
                out.write_all(kept)?;
                out.write_all(self.added[added].as_bytes())?;
                at = span.end as usize;
            }
        }
        out.write_all(&text[at..])?;
        if !self.appendix.is_empty() {
            write!(out, "\n{}", self.appendix)?;
        }
        out.flush()
    }
}

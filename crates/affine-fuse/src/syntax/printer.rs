//! Prints operations from their pieces, keeping comments, and names wherever they do not clash.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::in_name;
use crate::ir::{Kind, Op, Piece, Region, Span, Tables};
use crate::value::Value;

pub(crate) fn print(top: &Region, tables: &Tables) -> String {
    let mut printer = Printer {
        tables,
        out: String::with_capacity(tables.text.len()),
        source_names: tables
            .values()
            .iter()
            .map(|info| tables.str(info.name))
            .collect(),
        visible: FxHashSet::default(),
        definitions: Vec::new(),
        renamed: FxHashMap::default(),
        suffixes: FxHashMap::default(),
        open_name_end: None,
    };
    printer.region_body(top, 0);
    if !printer.out.is_empty() {
        printer.out.push('\n');
    }
    printer.out
}

struct Printer<'a> {
    tables: &'a Tables,
    out: String,
    source_names: FxHashSet<&'a str>,
    /// The source names in scope. Invented names are unique, so they need no tracking.
    visible: FxHashSet<&'a str>,
    /// `visible`, in order of definition.
    definitions: Vec<&'a str>,
    renamed: FxHashMap<Value, String>,
    /// The last suffix given to each stem.
    suffixes: FxHashMap<Cow<'a, str>, u32>,
    /// Where in `out` the last name ends that a letter could lengthen.
    open_name_end: Option<usize>,
}

impl<'a> Printer<'a> {
    fn new_line(&mut self, depth: usize) {
        if !self.out.is_empty() {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n("  ", depth));
    }

    /// Keeps the comments in a gap, and one blank line from each run.
    fn gap(&mut self, gap: Span, depth: usize) {
        let mut lines = self.tables.str(gap).split('\n');
        // A comment on the previous operation's line stays there.
        self.out
            .push_str(lines.next().unwrap_or_default().trim_end());
        let mut lines = lines.map(str::trim).peekable();
        while let Some(line) = lines.next() {
            if !line.is_empty() {
                self.new_line(depth);
                self.out.push_str(line);
            } else if lines.peek().is_some() && !self.out.ends_with('\n') {
                self.new_line(0);
            }
        }
    }

    fn region_body(&mut self, region: &'a Region, depth: usize) {
        for op in &region.ops {
            self.gap(op.leading, depth);
            let is_label = matches!(op.kind, Kind::Label);
            self.new_line(depth.saturating_sub(usize::from(is_label)));
            self.op(op, depth);
        }
        self.gap(region.trailing, depth);
    }

    fn source_name(&self, value: Value) -> &'a str {
        self.tables.str(self.tables.info(value).name)
    }

    /// Writes a definition's name, inventing one if the source's is in scope already.
    fn definition(&mut self, value: Value) {
        let name = self.source_name(value);
        if self.visible.contains(name) {
            let stem = if is_numbered(name) {
                Cow::Owned(format!("%v{}", &name[1..]))
            } else {
                Cow::Borrowed(name)
            };
            let suffix = self.suffixes.entry(stem.clone()).or_insert(0);
            let fresh = loop {
                *suffix += 1;
                let candidate = format!("{stem}_{suffix}");
                if !self.source_names.contains(candidate.as_str()) {
                    break candidate;
                }
            };
            self.renamed.insert(value, fresh);
        }
        self.name(value);
    }

    fn name(&mut self, value: Value) {
        let name = self
            .renamed
            .get(&value)
            .map_or(self.source_name(value), String::as_str);
        self.out.push_str(name);
        if !is_numbered(name) {
            self.open_name_end = Some(self.out.len());
        }
    }

    /// `%0-1` is a subtraction, but would be one name if `%0` became `%x`.
    fn text(&mut self, text: &str) {
        if self.open_name_end == Some(self.out.len()) && text.bytes().next().is_some_and(in_name) {
            self.out.push(' ');
        }
        self.out.push_str(text);
    }

    fn enter_scope(&mut self, value: Value) {
        let name = self.source_name(value);
        if self.visible.insert(name) {
            self.definitions.push(name);
        }
    }

    fn leave_scope(&mut self, mark: usize) {
        for name in self.definitions.drain(mark..) {
            self.visible.remove(name);
        }
    }

    fn results(&mut self, op: &Op) {
        let mark = self.definitions.len();
        for (position, &result) in op.results.iter().enumerate() {
            let group = self.tables.info(result).group;
            if group.is_some_and(|group| group.index > 0) {
                continue;
            }
            self.out.push_str(if position > 0 { ", " } else { "" });
            self.definition(result);
            self.enter_scope(result);
            if let Some(group) = group {
                let _ = write!(self.out, ":{}", group.size);
            }
        }
        self.out
            .push_str(if op.results.is_empty() { "" } else { " = " });
        // Results are not in scope inside the operation's own regions.
        self.leave_scope(mark);
    }

    fn operand(&mut self, value: Value) {
        let value = self.tables.resolve(value);
        match self.tables.info(value).group {
            Some(group) => {
                self.name(group.first);
                let _ = write!(self.out, "#{}", group.index);
            }
            None => self.name(value),
        }
    }

    fn op(&mut self, op: &'a Op, depth: usize) {
        self.results(op);
        let mark = self.definitions.len();
        let mut regions = op.regions.iter();
        for piece in &op.pieces {
            match *piece {
                Piece::Text(span) => self.text(self.tables.str(span)),
                Piece::Use(value) => self.operand(value),
                Piece::Def(value) => {
                    self.definition(value);
                    self.enter_scope(value);
                }
                Piece::Region => {
                    self.out.push('{');
                    if let Some(region) = regions.next() {
                        self.region_body(region, depth + 1);
                    }
                    self.new_line(depth);
                    self.out.push('}');
                    self.leave_scope(mark);
                }
            }
        }
        op.results
            .iter()
            .for_each(|&result| self.enter_scope(result));
    }
}

/// A name that starts with a digit may hold only digits.
fn is_numbered(name: &str) -> bool {
    name.as_bytes().get(1).is_some_and(u8::is_ascii_digit)
}

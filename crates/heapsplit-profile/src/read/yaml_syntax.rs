//! The part of YAML that profiles use, parsed in one pass with no tree.
//!
//! Profiles run to hundreds of megabytes, where general parsers are too slow. The caller says
//! what it expects next: a mapping or a sequence, in block or flow style, or a scalar.

use crate::Error;

/// Bounds the recursion when an unknown value is skipped.
const MAX_NESTING: usize = 32;

pub(super) struct Parser<'a> {
    text: &'a [u8],
    position: usize,
    line: usize,
    line_start: usize,
    /// How many `{` and `[` are open.
    flow_depth: usize,
    /// The column of the key or dash that owns the value being read, or -1 at the top.
    parent_column: isize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            position: 0,
            line: 1,
            line_start: 0,
            flow_depth: 0,
            parent_column: -1,
        }
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// An error at the current line, which blames the end of the file if that is near.
    #[cold]
    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        let on_last_line = !self.text[self.position..].contains(&b'\n');
        let cause = if on_last_line {
            "; the file seems cut short"
        } else {
            ""
        };
        Error::on_line(self.line, format!("{problem}{cause}"))
    }

    /// Skips blanks and comments, and returns the next byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.position)? {
                b' ' | b'\t' | b'\r' => self.position += 1,
                b'\n' => {
                    self.position += 1;
                    self.line += 1;
                    self.line_start = self.position;
                }
                b'#' => self.skip_line(),
                byte => return Some(byte),
            }
        }
    }

    pub fn skip_line(&mut self) {
        let rest = &self.text[self.position..];
        self.position += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
    }

    /// Takes `---` or `...` if it comes next.
    pub fn eat_marker(&mut self, marker: &[u8; 3]) -> bool {
        let found = self.peek().is_some() && self.at_marker(marker);
        self.position += if found { marker.len() } else { 0 };
        found
    }

    fn at_marker(&self, marker: &[u8; 3]) -> bool {
        self.position == self.line_start && self.text[self.position..].starts_with(marker)
    }

    fn column(&self) -> isize {
        (self.position - self.line_start) as isize
    }

    fn is_blank_at(&self, position: usize) -> bool {
        self.text.get(position).is_none_or(u8::is_ascii_whitespace)
    }

    fn at_dash(&mut self) -> bool {
        self.peek() == Some(b'-') && self.is_blank_at(self.position + 1)
    }

    /// The column of the next token, unless the document ends first.
    fn next_column(&mut self) -> Option<isize> {
        self.peek()?;
        (!self.at_marker(b"---") && !self.at_marker(b"...")).then(|| self.column())
    }

    /// Calls `value` with each key, to read what follows it.
    pub fn mapping(
        &mut self,
        mut value: impl FnMut(&mut Self, &'a [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut entry = |parser: &mut Self| {
            let key = parser.key()?;
            value(parser, key)
        };
        if self.peek() == Some(b'{') {
            return self.flow(b'}', entry);
        }
        if self.flow_depth > 0 {
            return Err(self.error("expected `{`"));
        }
        let parent = self.parent_column;
        let Some(column) = self.next_column().filter(|&column| column > parent) else {
            return Ok(());
        };
        while self.next_column() == Some(column) {
            self.parent_column = column;
            entry(self)?;
        }
        self.parent_column = parent;
        match self.next_column() {
            Some(next) if next > parent => Err(self
                .error("this is not indented like the keys before it; line it up, using spaces")),
            _ => Ok(()),
        }
    }

    /// Calls `item` to read each item.
    pub fn sequence(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.peek() == Some(b'[') {
            return self.flow(b']', item);
        }
        let parent = self.parent_column;
        let column = self.column();
        if !self.at_dash() && self.next_column().is_some_and(|column| column > parent) {
            return Err(self.error("expected a list"));
        }
        // Dashes may stand in their key's own column.
        while column >= parent && self.at_dash() && self.column() == column {
            self.position += 1;
            self.parent_column = column;
            item(self)?;
        }
        self.parent_column = parent;
        Ok(())
    }

    fn flow(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.position += 1;
        self.flow_depth += 1;
        while self.peek() != Some(close) {
            item(self)?;
            match self.peek() {
                Some(b',') => self.position += 1,
                Some(byte) if byte == close => {}
                _ => {
                    return Err(self.error(format_args!("expected `,` or `{}`", char::from(close))));
                }
            }
        }
        self.position += 1;
        self.flow_depth -= 1;
        Ok(())
    }

    fn key(&mut self) -> Result<&'a [u8], Error> {
        let key = self.scalar()?;
        if self.peek() != Some(b':') {
            return Err(self.error(format_args!("expected `:` after `{}`", excerpt(key))));
        }
        self.position += 1;
        Ok(key)
    }

    /// Reads a plain scalar, or a quoted one without escapes.
    pub fn scalar(&mut self) -> Result<&'a [u8], Error> {
        if let Some(quote @ (b'"' | b'\'')) = self.peek() {
            return self.quoted(quote);
        }
        let start = self.position;
        while let Some(&byte) = self.text.get(self.position) {
            let ends = match byte {
                b'\n' => true,
                b':' => self.is_blank_at(self.position + 1),
                b'#' => self.is_blank_at(self.position - 1),
                b',' | b'}' | b']' => self.flow_depth > 0,
                _ => false,
            };
            if ends {
                break;
            }
            self.position += 1;
        }
        match self.text[start..self.position].trim_ascii_end() {
            [] => Err(self.error("expected a value")),
            [b'&' | b'*' | b'!' | b'|' | b'>', ..] => Err(self
                .error("anchors, tags and block scalars are not supported; write the value out")),
            scalar => Ok(scalar),
        }
    }

    fn quoted(&mut self, quote: u8) -> Result<&'a [u8], Error> {
        let rest = &self.text[self.position + 1..];
        match memchr::memchr3(quote, b'\n', b'\\', rest) {
            Some(length) if rest[length] == quote => {
                self.position += length + 2;
                Ok(&rest[..length])
            }
            _ => Err(self.error("a quoted value must end on its line, and hold no backslash")),
        }
    }

    /// Skips a value of any shape.
    pub fn skip(&mut self) -> Result<(), Error> {
        self.skip_nested(0)
    }

    fn skip_nested(&mut self, depth: usize) -> Result<(), Error> {
        if depth > MAX_NESTING {
            return Err(self.error(format_args!("values are nested over {MAX_NESTING} deep")));
        }
        if self.peek() == Some(b'[') || self.at_dash() {
            self.sequence(|parser| parser.skip_nested(depth + 1))
        } else if self.flow_depth == 0
            && self
                .next_column()
                .is_none_or(|column| column <= self.parent_column)
        {
            Ok(())
        } else if self.peek() == Some(b'{') || self.at_key() {
            self.mapping(|parser, _| parser.skip_nested(depth + 1))
        } else {
            self.scalar().map(drop)
        }
    }

    fn at_key(&mut self) -> bool {
        let start = self.position;
        let found = self.scalar().is_ok() && self.text.get(self.position) == Some(&b':');
        self.position = start;
        found
    }
}

/// The start of `text`, safe to show in a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(60)])
        .escape_debug()
        .to_string()
}

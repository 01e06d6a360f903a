//! Cuts text into tokens and pairs the brackets.

use crate::ParseError;
use crate::ir::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Word,
    Number,
    String,
    /// `%name`
    Value,
    /// `#name` or `!name`
    Alias,
    /// `@name`
    Symbol,
    /// `^name`
    Label,
    /// `{-# ... #-}`
    Metadata,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
    pub line: u32,
    /// For an opening bracket, the index of its closing one; otherwise the token's own index.
    pub last: u32,
}

pub(super) struct Tokens<'a> {
    pub text: &'a str,
    /// Never empty: the last is [`TokenKind::End`].
    tokens: Vec<Token>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self, ParseError> {
        let mut tokens = Self {
            text,
            tokens: scan(text)?,
        };
        tokens.pair_brackets()?;
        Ok(tokens)
    }

    pub fn get(&self, index: usize) -> Token {
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub fn kind(&self, index: usize) -> TokenKind {
        self.get(index).kind
    }

    pub fn span(&self, index: usize) -> Span {
        let token = self.get(index);
        Span {
            start: token.start as usize,
            end: token.end as usize,
        }
    }

    pub fn str(&self, index: usize) -> &'a str {
        let span = self.span(index);
        &self.text[span.start..span.end]
    }

    /// The index after this token, or after the whole bracketed group that it opens.
    pub fn after(&self, index: usize) -> usize {
        self.get(index).last as usize + 1
    }

    pub fn starts_line(&self, index: usize) -> bool {
        index == 0 || self.get(index - 1).line != self.get(index).line
    }

    /// The white space and comments before a token.
    pub fn gap_before(&self, index: usize) -> Span {
        let start = index
            .checked_sub(1)
            .map_or(0, |previous| self.span(previous).end);
        Span {
            start,
            end: self.span(index).start,
        }
    }

    pub fn error(&self, index: usize, message: impl Into<String>) -> ParseError {
        ParseError::at(self.text, self.span(index).start, message)
    }

    pub fn expected(&self, index: usize, what: &str) -> ParseError {
        let found = match self.kind(index) {
            TokenKind::End => "the end of the file".to_owned(),
            _ => format!("`{:.40}`", self.str(index)),
        };
        self.error(index, format!("expected {what}, found {found}"))
    }

    /// Angle brackets double as comparisons, so an unpaired one is not an error.
    fn pair_brackets(&mut self) -> Result<(), ParseError> {
        let mut open: Vec<usize> = Vec::new();
        for index in 0..self.tokens.len() {
            let opener = match self.str(index) {
                "<" if self.str(index + 1) == "=" => continue,
                "(" | "[" | "{" | "<" => {
                    open.push(index);
                    continue;
                }
                ">" => {
                    if let Some(start) = open.pop_if(|start| self.str(*start) == "<") {
                        self.tokens[start].last = index as u32;
                    }
                    continue;
                }
                // No type or attribute defines a value, so an open `<` was a comparison.
                "=" if self.kind(index.saturating_sub(1)) == TokenKind::Value => {
                    while open.pop_if(|start| self.str(*start) == "<").is_some() {}
                    continue;
                }
                ")" => "(",
                "]" => "[",
                "}" => "{",
                _ => continue,
            };
            while open.pop_if(|start| self.str(*start) == "<").is_some() {}
            match open.pop() {
                Some(start) if self.str(start) == opener => self.tokens[start].last = index as u32,
                Some(start) => {
                    let (bracket, line) = (self.str(start), self.get(start).line);
                    return Err(self.expected(
                        index,
                        &format!("the `{bracket}` on line {line} to be closed"),
                    ));
                }
                None => {
                    return Err(
                        self.error(index, format!("this `{}` closes nothing", self.str(index)))
                    );
                }
            }
        }
        match open.pop() {
            Some(start) => {
                Err(self.error(start, format!("this `{}` is never closed", self.str(start))))
            }
            None => Ok(()),
        }
    }
}

fn scan(text: &str) -> Result<Vec<Token>, ParseError> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let (mut start, mut line) = (0, 1);
    loop {
        match bytes[start..] {
            [b'\n', ..] => (start, line) = (start + 1, line + 1),
            [b' ' | b'\t', ..] => start += 1,
            [b'/', b'/', ..] => start = skip(bytes, start, |byte| byte != b'\n'),
            _ => {
                let (kind, end) = token_at(text, start)?;
                let last = tokens.len() as u32;
                tokens.push(Token {
                    kind,
                    start: start as u32,
                    end: end as u32,
                    line,
                    last,
                });
                match kind {
                    TokenKind::End => return Ok(tokens),
                    TokenKind::Metadata => line += text[start..end].matches('\n').count() as u32,
                    _ => {}
                }
                start = end;
            }
        }
    }
}

fn skip(bytes: &[u8], start: usize, test: impl Fn(u8) -> bool) -> usize {
    start
        + bytes[start..]
            .iter()
            .take_while(|&&byte| test(byte))
            .count()
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

pub(super) fn in_name(byte: u8) -> bool {
    in_word(byte) || byte == b'-'
}

fn token_at(text: &str, start: usize) -> Result<(TokenKind, usize), ParseError> {
    let bytes = text.as_bytes();
    let name_end = || match bytes.get(start + 1) {
        Some(b'0'..=b'9') => skip(bytes, start + 1, |byte| byte.is_ascii_digit()),
        _ => skip(bytes, start + 1, in_name),
    };
    Ok(match bytes[start..] {
        [] => (TokenKind::End, start),
        [b'{', b'-', b'#', ..] => match text[start..].find("#-}") {
            Some(length) => (TokenKind::Metadata, start + length + 3),
            None => return Err(ParseError::at(text, start, "this `{-#` is never closed")),
        },
        [b'-', b'>', ..] => (TokenKind::Punctuation, start + 2),
        [b'"', ..] => (TokenKind::String, string_end(text, start)?),
        [b'@', b'"', ..] => (TokenKind::Symbol, string_end(text, start + 1)?),
        [b'@', ..] => (TokenKind::Symbol, name_end()),
        [b'%', ..] if name_end() > start + 1 => (TokenKind::Value, name_end()),
        [b'#' | b'!', ..] => (TokenKind::Alias, name_end()),
        [b'^', ..] => (TokenKind::Label, name_end()),
        [b'0'..=b'9', ..] => (TokenKind::Number, skip(bytes, start, in_word)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (TokenKind::Word, skip(bytes, start, in_word)),
        [byte, ..] if byte.is_ascii_punctuation() => (TokenKind::Punctuation, start + 1),
        _ => {
            let found = text[start..]
                .chars()
                .next()
                .unwrap_or_default()
                .escape_unicode();
            let message = format!("the character {found} is allowed only in strings and comments");
            return Err(ParseError::at(text, start, message));
        }
    })
}

fn string_end(text: &str, start: usize) -> Result<usize, ParseError> {
    let mut index = start + 1;
    loop {
        match text.as_bytes().get(index) {
            Some(b'"') => return Ok(index + 1),
            Some(b'\\') => index += 2,
            Some(b'\n') | None => {
                return Err(ParseError::at(text, start, "this string is never closed"));
            }
            Some(_) => index += 1,
        }
    }
}

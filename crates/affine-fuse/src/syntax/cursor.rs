//! A position among tokens, for reading the operations whose grammar is known.

use super::lexer::{TokenKind, Tokens};
use crate::ParseError;

pub(super) enum Failure {
    Malformed(ParseError),
    /// Valid, but too large to reason about. The operation is kept as an unknown one.
    TooComplex,
}

impl From<ParseError> for Failure {
    fn from(error: ParseError) -> Self {
        Self::Malformed(error)
    }
}

pub(super) type Reading<T> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub tokens: &'a Tokens<'a>,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> &'a str {
        self.tokens.str(self.at)
    }

    pub fn kind(&self) -> TokenKind {
        self.tokens.kind(self.at)
    }

    /// Steps over one token, or one bracketed group.
    pub fn skip(&mut self) {
        self.at = self.tokens.after(self.at);
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Reading<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    pub fn expected(&self, what: &str) -> Failure {
        self.tokens.expected(self.at, what).into()
    }

    pub fn error(&self, message: impl Into<String>) -> Failure {
        self.tokens.error(self.at, message).into()
    }

    pub fn integer(&mut self) -> Reading<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let (digits, radix) = self
            .peek()
            .strip_prefix("0x")
            .map_or((self.peek(), 10), |hex| (hex, 16));
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(self.expected("an integer"));
        }
        self.at += 1;
        i64::from_str_radix(digits, radix)
            .map(|number| sign * number)
            .map_err(|_| Failure::TooComplex)
    }

    /// Items between brackets, separated by commas.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Reading<T>,
    ) -> Reading<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn skip_location(&mut self) {
        if self.eat("loc") {
            self.skip();
        }
    }
}

pub(super) const PARENTHESES: [&str; 2] = ["(", ")"];
pub(super) const SQUARE: [&str; 2] = ["[", "]"];

//! Reading one statement into tokens.

use super::{CUT, Scanner};
use crate::Error;
use crate::text::{Kind, Span, Token, Tokens, line_end};

const NOT_TEXT: &str =
    "this character cannot stand in LLVM IR; save the compiler's output as plain UTF-8 text";

impl<'t> Scanner<'t> {
    pub(super) fn word(&self, index: usize) -> &'t [u8] {
        self.tokens
            .get(index)
            .map_or(&[], |token| &self.text[token.span.range()])
    }

    pub(super) fn kind(&self, index: usize) -> Option<Kind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    /// Appends to `tokens` one line, and further ones until its brackets are closed. The brace
    /// that opens a function's body ends it too.
    pub(super) fn read_statement(&mut self) -> Result<(), Error> {
        let mut depth = 0_i32;
        loop {
            depth = self.read_line(depth)?;
            let Some(&last) = self.tokens.last() else {
                return Ok(());
            };
            if last.kind == Kind::Unterminated {
                return Err(self.error(last.span.start, format!("this string never ends; {CUT}")));
            }
            let opens_body =
                depth == 1 && self.word(0) == b"define" && self.word(self.tokens.len() - 1) == b"{";
            if depth <= 0 || opens_body {
                return Ok(());
            }
            if self.at == self.text.len() {
                let open = self
                    .tokens
                    .iter()
                    .rfind(|it| it.kind == Kind::Open && it.depth == 0);
                let at = open.unwrap_or(&last).span.start;
                return Err(self.error(at, format!("this bracket is never closed; {CUT}")));
            }
        }
    }

    /// Appends the tokens of a line that starts inside `depth` brackets. Returns the depth after it.
    fn read_line(&mut self, depth: i32) -> Result<i32, Error> {
        let line = Span::new(self.at, line_end(self.text, self.at));
        self.at = line.end as usize;
        let mut tokens = Tokens::new(self.text, line);
        for token in &mut tokens {
            if matches!(token.kind, Kind::Mark(..b' ' | 127..)) {
                return Err(self.error(token.span.start, NOT_TEXT));
            }
            self.tokens.push(Token {
                depth: token.depth.saturating_add(depth),
                ..token
            });
        }
        Ok(depth.saturating_add(tokens.depth()))
    }
}

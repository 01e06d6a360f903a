//! Scanning a function definition.

use super::{CUT, Scanner};
use crate::Error;
use crate::module::{Definition, Function};
use crate::text::{Kind, Span};

impl Scanner<'_> {
    /// Scans a definition whose first line has been read.
    pub(super) fn function(&mut self, start: usize) -> Result<(), Error> {
        let mut function = self.header(start)?;
        let mut last_call = None;
        loop {
            let line = self.at;
            self.tokens.clear();
            self.read_statement()?;
            match self.word(0) {
                b"}" => break,
                b"" if self.at < self.text.len() => {}
                b"" | b"define" | b"declare" => {
                    return Err(
                        self.error(start as u32, format!("this function never ends; {CUT}"))
                    );
                }
                b"uselistorder" => self.module.derived_lines.push(Span::new(line, self.at)),
                _ => self.statement(&mut function, &mut last_call)?,
            }
        }
        function.span = Span::new(start, self.at);
        function.calls.end = self.module.calls.len();
        function.mentions.end = self.module.mentions.len();
        self.module.functions.push(function);
        Ok(())
    }

    fn header(&mut self, start: usize) -> Result<Function, Error> {
        while self.word(self.tokens.len() - 1) != b"{" {
            if self.at == self.text.len() || self.word(self.tokens.len() - 1) == b"}" {
                let problem = "expected `{` at the end of a line; reformat with `opt -S`, unless the file is cut short";
                return Err(self.error(start as u32, problem));
            }
            self.read_statement()?;
        }
        let name = self.name_in_header()?;
        let last = self.tokens.len() - 1;
        let close = (name + 2..last).find(|&index| self.tokens[index].depth == 0);
        let close =
            close.ok_or_else(|| self.error(start as u32, "expected `)` before the body"))?;
        let subprogram =
            (close..last).find_map(|index| match (self.word(index), self.kind(index + 1)) {
                (b"!dbg", Some(Kind::Node(node))) => Some(node),
                _ => None,
            });
        let function = Function {
            symbol: self.define_symbol(
                name,
                Definition::Function(self.module.functions.len() as u32),
            )?,
            header: Span::new(start, self.at),
            attributes: Span {
                start: self.tokens[close].span.end,
                end: self.tokens[last].span.start,
            },
            calls: self.module.calls.len()..0,
            mentions: self.module.mentions.len()..0,
            subprogram,
            ..Function::default()
        };
        self.note_uses(Some(name))?;
        Ok(function)
    }

    /// `last_call` is the previous instruction, if that was a call.
    fn statement(
        &mut self,
        function: &mut Function,
        last_call: &mut Option<usize>,
    ) -> Result<(), Error> {
        let first = if self.word(1) == b":" { 2 } else { 0 };
        let mut opcode = if self.word(first + 1) == b"=" {
            first + 2
        } else {
            first
        };
        if matches!(self.word(opcode), b"tail" | b"musttail" | b"notail") {
            opcode += 1;
        }
        let word = self.word(opcode);
        let continues = matches!(word, b"to" | b"catch" | b"filter" | b"cleanup")
            || word.starts_with(b"#dbg_")
            || (word.is_empty() && opcode == first);
        if continues {
            return self.note_uses(None);
        }
        let is_call = matches!(word, b"call" | b"invoke" | b"callbr");
        self.check_is_whole(opcode, is_call, last_call.is_some())?;
        let callee = is_call.then(|| self.callee_position(opcode)).flatten();
        let intrinsic = callee
            .map(|at| self.word(at))
            .filter(|name| name.starts_with(b"@llvm."));
        if !intrinsic.is_some_and(|name| name.starts_with(b"@llvm.dbg.")) {
            function.instructions += 1;
        }
        if let Some(name) = intrinsic {
            // Its frame is found by the function's address, which a copy does not have.
            self.module.symbols[function.symbol as usize].block_address_taken |=
                name == b"@llvm.localescape";
            return self.note_uses(None);
        }
        if let Some(call) = last_call.take() {
            let jumps = word == b"br" && self.word(opcode + 1) == b"label";
            self.module.calls[call].may_return_next = word == b"ret" || jumps;
        }
        if !is_call {
            return self.note_uses(None);
        }
        if word == b"invoke" {
            self.read_destinations()?;
        }
        let index = self.module.calls.len();
        self.call(function, first, opcode, callee)?;
        // Inline assembly is not listed as a call.
        *last_call = (word == b"call" && index < self.module.calls.len()).then_some(index);
        Ok(())
    }

    /// The rest of a wrapped instruction would pass for one of its own, and its call be misread.
    fn check_is_whole(
        &self,
        opcode: usize,
        is_call: bool,
        follows_call: bool,
    ) -> Result<(), Error> {
        let has = |wanted: &[u8]| (0..self.tokens.len()).any(|at| self.word(at) == wanted);
        let is_part = self.kind(opcode) != Some(Kind::Word)
            || self.word(self.tokens.len() - 1) == b","
            || match is_call {
                true => !has(b"("),
                false => follows_call && (has(b"!memprof") || has(b"!callsite")),
            };
        let problem =
            "an instruction must stand on one line; join the lines, or reformat with `opt -S`";
        match is_part {
            true => Err(self.error(self.tokens[0].span.start, problem)),
            false => Ok(()),
        }
    }

    /// LLVM prints an `invoke`'s labels and attachments on a line of their own.
    fn read_destinations(&mut self) -> Result<(), Error> {
        let known = self.tokens.len();
        if (0..known).any(|index| self.word(index) == b"unwind") {
            return Ok(());
        }
        while self.tokens.len() == known && self.at < self.text.len() {
            self.read_statement()?;
        }
        Ok(())
    }
}

//! One pass over the text that builds the [`Module`] index.

mod assembly;
mod body;
mod call;
mod nodes;
mod statement;
mod symbols;
mod uses;

use rustc_hash::FxHashSet;

use crate::Error;
use crate::module::{Definition, Module};
use crate::text::{Kind, Span, Token, line_end};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CUT: &str = "the file may be cut short, so make it again";

impl<'t> Module<'t> {
    /// Indexes text IR as LLVM prints it, with one instruction on a line.
    ///
    /// # Errors
    /// If the text is malformed, cut short, or 4 GiB or more. It is not verified in full.
    pub fn parse(text: &'t [u8]) -> Result<Self, Error> {
        scan(text)
    }
}

fn scan(text: &[u8]) -> Result<Module<'_>, Error> {
    if text.len() >= u32::MAX as usize {
        return Err(Error::TooLarge);
    }
    check_is_text(text)?;
    if let Some(at) = memchr::memchr(b'\r', text[..line_end(text, 0)].trim_ascii_end()) {
        return Err(Error::at(
            text,
            at,
            "lines end in a bare carriage return; save the file with LF or CRLF",
        ));
    }
    let mut scanner = Scanner {
        module: Module::unindexed(text),
        text,
        at: content_start(text),
        tokens: Vec::new(),
        kept_comdats: FxHashSet::default(),
        comdat_members: Vec::new(),
        module_flags: Span::default(),
    };
    while scanner.at < text.len() {
        if !scanner.one_line_node()? {
            scanner.entity()?;
        }
    }
    scanner.check_everything_is_defined()?;
    scanner.mark_discardable_comdats();
    let mut module = scanner.module;
    module.semantic_interposition = module.sets_flag(scanner.module_flags, "SemanticInterposition");
    Ok(module)
}

/// Names the kinds of file that are given for a module by mistake.
fn check_is_text(text: &[u8]) -> Result<(), Error> {
    let problem = match text {
        [0x7f, b'E', b'L', b'F', ..] => {
            "this is machine code, not an LLVM module; compile with -S -emit-llvm"
        }
        [b'!', b'<', ..] => {
            "this is a static library, not an LLVM module; join its bitcode with llvm-link"
        }
        [b'B', b'C', 0xc0, 0xde, ..] => "this is bitcode, not text; convert it with llvm-dis",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this is UTF-16; save the file as plain UTF-8 text",
        _ if text[..line_end(text, 0)]
            .iter()
            .take(32)
            .any(|&byte| byte == 0) =>
        {
            "this is binary data, not an LLVM module; a heap profile goes after --profile"
        }
        _ => return Ok(()),
    };
    Err(Error::at(text, 0, problem))
}

/// The position past a byte order mark, which LLVM cannot read.
pub(crate) fn content_start(text: &[u8]) -> usize {
    if text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    }
}

struct Scanner<'t> {
    module: Module<'t>,
    text: &'t [u8],
    /// The start of the next line.
    at: usize,
    /// The tokens of the current statement.
    tokens: Vec<Token>,
    /// The comdats that the linker never swaps for another file's, as internalising leaves them.
    kept_comdats: FxHashSet<&'t [u8]>,
    /// Each symbol that is in a comdat, with the comdat's name.
    comdat_members: Vec<(u32, &'t [u8])>,
    /// The line that defines `!llvm.module.flags`.
    module_flags: Span,
}

impl Scanner<'_> {
    fn error(&self, at: u32, problem: impl Into<String>) -> Error {
        Error::at(self.text, at as usize, problem)
    }

    /// Scans whatever stands outside a function, or a whole function.
    fn entity(&mut self) -> Result<(), Error> {
        let start = self.at;
        self.tokens.clear();
        self.read_statement()?;
        let Some(&first) = self.tokens.first() else {
            return Ok(());
        };
        let span = Span::new(start, self.at);
        let assigned = self.word(1) == b"=" && self.tokens.len() > 2;
        match (first.kind, self.word(0)) {
            (Kind::Word, b"define") => self.function(start),
            (Kind::Word, b"declare") => {
                let name = self.name_in_header()?;
                self.define_symbol(name, Definition::Other)?;
                self.note_uses(Some(name))
            }
            (Kind::Word, b"attributes") => self.attribute_group(),
            (Kind::Word, b"uselistorder" | b"uselistorder_bb") | (Kind::Mark(b'^'), _) => {
                self.module.derived_lines.push(span);
                Ok(())
            }
            (Kind::Global, _) if assigned => self.global(),
            (Kind::Node(number), _)
                if assigned && self.kind(self.tokens.len() - 1) == Some(Kind::Close) =>
            {
                self.define_node(number, span, self.tokens[2].span.start)?;
                self.note_uses(Some(0))
            }
            (Kind::MetadataName, name) if assigned => {
                if name == b"!llvm.module.flags" {
                    self.module_flags = span;
                }
                self.note_uses(None)
            }
            (Kind::Word, b"target" | b"source_filename" | b"module") => Ok(()),
            (Kind::Word, [b'$', ..]) if self.tokens.len() >= 4 => {
                if self.word(self.tokens.len() - 1) == b"nodeduplicate" {
                    self.kept_comdats.insert(self.comdat_name(0));
                }
                Ok(())
            }
            (Kind::Local, _) if assigned && self.word(2) == b"type" => Ok(()),
            _ => Err(self.error(
                first.span.start,
                "expected a whole definition or declaration; is this LLVM IR, and all of it?",
            )),
        }
    }

    fn attribute_group(&mut self) -> Result<(), Error> {
        let last = self.tokens.len() - 1;
        let (Some(Kind::Group(group)), b"{", b"}") = (self.kind(1), self.word(3), self.word(last))
        else {
            return Err(self.error(
                self.tokens[0].span.start,
                format!("expected `#N = {{ ... }}`; {CUT}"),
            ));
        };
        let inside = Span {
            start: self.tokens[3].span.end,
            end: self.tokens[last].span.start,
        };
        self.module.groups.insert(group, inside);
        self.note_uses(None)
    }
}

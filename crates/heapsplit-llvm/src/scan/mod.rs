//! One pass over the text that builds the [`Module`] index.

mod body;
mod call;

use memchr::memmem;
use rustc_hash::FxHashSet;

use crate::Error;
use crate::module::{Definition, Linkage, Module, Node, Symbol};
use crate::text::{Kind, Span, Token, Tokens, bare, leading_number, line_end, saturate};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CUT: &str = "the file may be cut short, so make it again";
/// Nodes are tabled by number, so a small file must not name a huge one.
const SPARE_NODE_NUMBERS: usize = 1 << 20;

pub(crate) fn scan(text: &[u8]) -> Result<Module<'_>, Error> {
    if text.len() >= u32::MAX as usize {
        return Err(Error::TooLarge);
    }
    if let Some(at) = memchr::memchr(b'\r', text[..line_end(text, 0)].trim_ascii_end()) {
        return Err(Error::at(
            text,
            at,
            "lines end in a bare carriage return; save the file with LF or CRLF",
        ));
    }
    let module = Module {
        text,
        symbols: Vec::new(),
        symbol_ids: Default::default(),
        functions: Vec::new(),
        calls: Vec::new(),
        mentions: Vec::new(),
        nodes: Vec::new(),
        groups: Default::default(),
        next_group: 0,
        use_list_orders: Vec::new(),
        semantic_interposition: false,
    };
    let at = if text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let mut scanner = Scanner {
        module,
        text,
        at,
        tokens: Vec::new(),
        kept_comdats: FxHashSet::default(),
        comdat_members: Vec::new(),
    };
    while scanner.at < text.len() {
        if !scanner.one_line_node()? {
            scanner.entity()?;
        }
    }
    scanner.check_everything_is_defined()?;
    scanner.mark_discardable_comdats();
    Ok(scanner.module)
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
}

impl<'t> Scanner<'t> {
    fn error(&self, at: u32, problem: impl Into<String>) -> Error {
        Error::at(self.text, at as usize, problem)
    }

    fn word(&self, index: usize) -> &'t [u8] {
        self.tokens
            .get(index)
            .map_or(&[], |token| &self.text[token.span.range()])
    }

    fn kind(&self, index: usize) -> Option<Kind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    /// Appends to `tokens` one line, and further ones until its brackets are closed. The brace
    /// that opens a function's body ends it too.
    fn read_statement(&mut self) -> Result<(), Error> {
        let mut depth = 0_i32;
        loop {
            let line = Span::new(self.at, line_end(self.text, self.at));
            self.at = line.end as usize;
            let (mut tokens, known) = (Tokens::new(self.text, line), self.tokens.len());
            for token in &mut tokens {
                self.tokens.push(Token {
                    depth: token.depth.saturating_add(depth),
                    ..token
                });
            }
            depth = depth.saturating_add(tokens.depth());
            let Some(&last) = self.tokens.last() else {
                return Ok(());
            };
            if let Some(odd) = self.tokens[known..]
                .iter()
                .find(|it| matches!(it.kind, Kind::Mark(..b' ' | 127..)))
            {
                let problem = "this character cannot stand in LLVM IR; save the compiler's output as plain UTF-8 text";
                return Err(self.error(odd.span.start, problem));
            }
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

    /// The fast path for most of a large module: `!7 = ...` on one line, searched but not lexed.
    fn one_line_node(&mut self) -> Result<bool, Error> {
        let (start, text) = (self.at, self.text);
        let [b'!', rest @ ..] = &text[start..] else {
            return Ok(false);
        };
        let Some((number, digits)) = leading_number(rest) else {
            return Ok(false);
        };
        let (value, end) = (start + 1 + digits + 3, line_end(text, start));
        let line = text[..end].trim_ascii_end();
        let plain = line
            .get(value..)
            .is_some_and(|it| memchr::memchr2(b'@', b';', it).is_none());
        if !(plain
            && rest[digits..].starts_with(b" = ")
            && matches!(line.last(), Some(b')' | b'}')))
        {
            return Ok(false);
        }
        let mut in_string = false;
        for at in memchr::memchr2_iter(b'!', b'"', &line[value..]).map(|at| value + at) {
            if line[at] == b'"' {
                in_string = !in_string;
                self.module.semantic_interposition |=
                    line[at..].starts_with(b"\"SemanticInterposition\", i32 1");
            } else if let Some((used, _)) = leading_number(&line[at + 1..]).filter(|_| !in_string) {
                self.use_node(saturate(used), at as u32)?;
            }
        }
        self.at = end;
        self.define_node(saturate(number), Span::new(start, end), value as u32)?;
        Ok(true)
    }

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
            (Kind::Word, b"uselistorder" | b"uselistorder_bb") => {
                self.module.use_list_orders.push(span);
                Ok(())
            }
            (Kind::Global, _) if assigned => self.global(),
            (Kind::Node(number), _)
                if assigned && self.kind(self.tokens.len() - 1) == Some(Kind::Close) =>
            {
                self.define_node(number, span, self.tokens[2].span.start)?;
                self.note_uses(Some(0))
            }
            (Kind::MetadataName, _) if assigned => self.note_uses(None),
            (Kind::Word, b"target" | b"source_filename" | b"module") | (Kind::Mark(b'^'), _) => {
                Ok(())
            }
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

    /// A comdat with only local members, as link-time optimisation leaves many, has no rival.
    fn mark_discardable_comdats(&mut self) {
        let symbols = &mut self.module.symbols;
        let exported = self
            .comdat_members
            .iter()
            .filter(|(id, _)| symbols[*id as usize].linkage != Linkage::Local);
        let shared: FxHashSet<_> = exported.map(|&(_, comdat)| comdat).collect();
        for (id, comdat) in &self.comdat_members {
            symbols[*id as usize].in_comdat =
                shared.contains(comdat) && !self.kept_comdats.contains(comdat);
        }
    }

    /// `$name` is one token, and `$"name"` is two.
    fn comdat_name(&self, index: usize) -> &'t [u8] {
        bare(self.word(index + usize::from(self.word(index) == b"$")))
    }

    fn name_in_header(&self) -> Result<usize, Error> {
        let name = self
            .tokens
            .iter()
            .position(|it| it.kind == Kind::Global && it.depth == 0);
        let expected = || {
            self.error(
                self.tokens[0].span.start,
                format!("expected `@name(`; {CUT}"),
            )
        };
        name.filter(|&name| self.word(name + 1) == b"(")
            .ok_or_else(expected)
    }

    fn global(&mut self) -> Result<(), Error> {
        let outer = |index: &usize| self.tokens[*index].depth == 0;
        let is_alias = (2..self.tokens.len())
            .filter(outer)
            .any(|index| self.word(index) == b"alias");
        let aliasee = (2..self.tokens.len())
            .filter(outer)
            .find(|&it| self.kind(it) == Some(Kind::Global));
        let definition = match aliasee.filter(|_| is_alias) {
            Some(aliasee) => Definition::Alias(self.symbol(self.tokens[aliasee].span)),
            None => Definition::Other,
        };
        self.define_symbol(0, definition)?;
        self.note_uses(Some(0))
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

    fn symbol(&mut self, token: Span) -> u32 {
        let name = bare(&self.text[token.range()]);
        let symbols = &mut self.module.symbols;
        *self.module.symbol_ids.entry(name).or_insert_with(|| {
            symbols.push(Symbol {
                name,
                token,
                definition: Definition::Missing,
                linkage: Linkage::External,
                dso_local: false,
                in_comdat: false,
                address_taken: false,
                block_address_taken: false,
            });
            symbols.len() as u32 - 1
        })
    }

    /// Defines the symbol at token `name`, reading its linkage from the current statement.
    fn define_symbol(&mut self, name: usize, definition: Definition) -> Result<u32, Error> {
        let token = self.tokens[name].span;
        let id = self.symbol(token);
        if self.module.symbols[id as usize].definition != Definition::Missing {
            return Err(self.error(
                token.start,
                "this name is defined twice; pass a single module",
            ));
        }
        let comdat = (0..self.tokens.len())
            .find(|&at| self.word(at) == b"comdat")
            .map(|at| match self.word(at + 1) {
                b"(" => self.comdat_name(at + 2),
                _ => bare(self.word(name)),
            });
        let symbol = &mut self.module.symbols[id as usize];
        symbol.definition = definition;
        self.comdat_members
            .extend(comdat.map(|comdat| (id, comdat)));
        for token in self
            .tokens
            .iter()
            .filter(|it| it.depth == 0 && it.kind == Kind::Word)
        {
            match &self.text[token.span.range()] {
                b"dso_local" | b"hidden" | b"protected" => symbol.dso_local = true,
                word => symbol.linkage = Linkage::from_keyword(word).unwrap_or(symbol.linkage),
            }
        }
        Ok(id)
    }

    fn node(&mut self, number: u32, at: u32) -> Result<&mut Node, Error> {
        let index = number as usize;
        if index >= self.module.nodes.len() {
            if index > self.text.len() / 4 + SPARE_NODE_NUMBERS {
                return Err(self.error(
                    at,
                    "this metadata number is too large; renumber with `opt -S`",
                ));
            }
            self.module.nodes.resize(index + 1, Node::default());
        }
        Ok(&mut self.module.nodes[index])
    }

    fn use_node(&mut self, number: u32, at: u32) -> Result<(), Error> {
        self.node(number, at).map(|node| node.uses += 1)
    }

    fn define_node(&mut self, number: u32, span: Span, value: u32) -> Result<(), Error> {
        let node = self.node(number, span.start)?;
        if !node.span.is_empty() {
            return Err(self.error(
                span.start,
                format!("!{number} is defined twice; pass a single module"),
            ));
        }
        (node.span, node.value) = (span, value);
        Ok(())
    }

    /// Records the symbols, nodes and groups in the statement, but for the token it defines or calls.
    fn note_uses(&mut self, except: Option<usize>) -> Result<(), Error> {
        for index in 0..self.tokens.len() {
            let Token { kind, span, .. } = self.tokens[index];
            match kind {
                Kind::Global if Some(index) != except => {
                    let id = self.symbol(span);
                    let of_block = index >= 2 && self.word(index - 2) == b"blockaddress";
                    let symbol = &mut self.module.symbols[id as usize];
                    *(if of_block {
                        &mut symbol.block_address_taken
                    } else {
                        &mut symbol.address_taken
                    }) = true;
                    self.module.mentions.push(id);
                }
                Kind::Node(number) if Some(index) != except => self.use_node(number, span.start)?,
                Kind::Group(group) if group > u32::MAX / 2 => {
                    return Err(self.error(
                        span.start,
                        "this group number is too large; renumber with `opt -S`",
                    ));
                }
                Kind::Group(group) => {
                    self.module.next_group = self.module.next_group.max(group + 1)
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_everything_is_defined(&self) -> Result<(), Error> {
        let undefined = |at: u32, name: &[u8]| {
            Err(self.error(
                at,
                format!("{} is never defined; {CUT}", String::from_utf8_lossy(name)),
            ))
        };
        let first_use = |name: String| {
            let ends_here = |at: &usize| {
                !self
                    .text
                    .get(at + name.len())
                    .is_some_and(u8::is_ascii_digit)
            };
            undefined(
                memmem::find_iter(self.text, &name)
                    .find(ends_here)
                    .unwrap_or(0) as u32,
                name.as_bytes(),
            )
        };
        if let Some(symbol) = self
            .module
            .symbols
            .iter()
            .find(|it| it.definition == Definition::Missing)
        {
            return undefined(symbol.token.start, &self.text[symbol.token.range()]);
        }
        if let Some(number) = self
            .module
            .nodes
            .iter()
            .position(|it| it.uses > 0 && it.span.is_empty())
        {
            return first_use(format!("!{number}"));
        }
        // LLVM lets a group be undefined, so only a file that ends before its groups is refused.
        if self.module.next_group > 0
            && self.module.groups.is_empty()
            && self.module.nodes.is_empty()
        {
            return first_use(format!("#{}", self.module.next_group - 1));
        }
        Ok(())
    }
}

//! The input as words, with an index of its functions and ids. Nothing is lost or reordered.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::Error;
use crate::grammar::{self, ExtSet};
use crate::ir::Id;
use crate::raw::Raw;

pub(crate) const HEADER_WORDS: usize = 5;
pub(crate) const BOUND_WORD: usize = 3;

pub(crate) struct Function {
    pub id: Id,
    /// The offset of `OpFunction`.
    pub header: usize,
    /// From the `OpLine`s before `OpFunction` to just after `OpFunctionEnd`.
    pub span: Range<usize>,
}

struct Definition {
    offset: usize,
    result_type: Id,
    function: Option<usize>,
}

pub(crate) struct Module {
    pub words: Vec<u32>,
    pub functions: Vec<Function>,
    big_endian: bool,
    /// The offsets of the instructions outside functions.
    globals: Vec<usize>,
    definitions: FxHashMap<Id, Definition>,
    sets: FxHashMap<Id, ExtSet>,
}

impl Module {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let (words, big_endian) = decode_words(bytes)?;
        let mut module = Self {
            words: Vec::new(),
            functions: Vec::new(),
            big_endian,
            globals: Vec::new(),
            definitions: FxHashMap::default(),
            sets: FxHashMap::default(),
        };
        module.index(&words)?;
        module.words = words;
        module.check_complete()?;
        Ok(module)
    }

    /// Turns words into bytes in the input's order.
    pub fn encode(&self, words: &[u32]) -> Vec<u8> {
        let order = if self.big_endian {
            u32::swap_bytes
        } else {
            std::convert::identity
        };
        words
            .iter()
            .flat_map(|&word| order(word).to_le_bytes())
            .collect()
    }

    fn index(&mut self, words: &[u32]) -> Result<(), Error> {
        let mut open: Option<Function> = None;
        let mut offset = HEADER_WORDS;
        while offset < words.len() {
            let raw = split_instruction(words, offset)?;
            match (raw.op(), open.take()) {
                (Op::Function, None) => open = Some(self.open_function(raw, words)),
                (Op::Function, Some(_)) => {
                    return Err(Error::malformed(offset, "OpFunction inside a function"));
                }
                (Op::FunctionEnd, Some(mut function)) => {
                    function.span.end = raw.end();
                    self.functions.push(function);
                }
                (Op::FunctionEnd | Op::Label | Op::FunctionCall, None) => {
                    return Err(Error::malformed(offset, "code outside a function"));
                }
                (_, None) => self.globals.push(offset),
                (_, function) => open = function,
            }
            let function = open.is_some().then_some(self.functions.len());
            self.define(raw, function, words[BOUND_WORD])?;
            offset = raw.end();
        }
        match open {
            Some(function) => {
                let problem = format!("function %{} has no OpFunctionEnd", function.id);
                Err(Error::truncated(words.len() * 4, problem))
            }
            None => Ok(()),
        }
    }

    fn open_function(&mut self, raw: Raw<'_>, words: &[u32]) -> Function {
        let mut start = raw.offset;
        while let Some(&offset) = self.globals.last() {
            let previous = instruction_at(words, offset);
            if previous.end() != start || !matches!(previous.op(), Op::Line | Op::NoLine) {
                break;
            }
            start = offset;
            self.globals.pop();
        }
        Function {
            id: raw.word(2),
            header: raw.offset,
            span: start..start,
        }
    }

    fn define(&mut self, raw: Raw<'_>, function: Option<usize>, bound: u32) -> Result<(), Error> {
        let Some((result_type, id)) = grammar::result_of(raw) else {
            return Ok(());
        };
        if id == 0 || id >= bound {
            let problem = format!("id %{id} is outside the header's bound of {bound}");
            return Err(Error::malformed(raw.offset, problem));
        }
        if raw.op() == Op::ExtInstImport {
            self.sets.insert(id, ExtSet::named(&raw.string(2)));
        }
        let definition = Definition {
            offset: raw.offset,
            result_type,
            function,
        };
        match self.definitions.insert(id, definition) {
            Some(_) => Err(Error::malformed(
                raw.offset,
                format!("id %{id} is defined twice"),
            )),
            None => Ok(()),
        }
    }

    /// Notices a file cut between two instructions, by what the remainder needs.
    fn check_complete(&self) -> Result<(), Error> {
        let cut = |problem: String| Err(Error::truncated(self.words.len() * 4, problem));
        if !self.globals().any(|raw| raw.op() == Op::MemoryModel) {
            return cut("there is no OpMemoryModel".into());
        }
        let mut has_entry_point = false;
        for raw in self.instructions(HEADER_WORDS..self.words.len()) {
            let id = match raw.op() {
                Op::EntryPoint => raw.word(2),
                Op::FunctionCall => raw.word(3),
                _ => continue,
            };
            has_entry_point = true;
            if self.definition(id).is_none() {
                return cut(format!("function %{id} is used but never defined"));
            }
            if self.function_index(id).is_none() {
                return Err(Error::malformed(
                    raw.offset,
                    format!("%{id} is not a function"),
                ));
            }
        }
        let needs_none = [spirv::Capability::Linkage, spirv::Capability::GraphARM];
        if !has_entry_point && !needs_none.into_iter().any(|each| self.has_capability(each)) {
            return cut("there is neither an entry point nor the Linkage capability".into());
        }
        Ok(())
    }

    pub fn at(&self, offset: usize) -> Raw<'_> {
        instruction_at(&self.words, offset)
    }

    pub fn instructions(&self, range: Range<usize>) -> impl Iterator<Item = Raw<'_>> {
        let mut offset = range.start;
        std::iter::from_fn(move || {
            let raw = (offset < range.end).then(|| self.at(offset))?;
            offset = raw.end();
            Some(raw)
        })
    }

    pub fn globals(&self) -> impl Iterator<Item = Raw<'_>> {
        self.globals.iter().map(|&offset| self.at(offset))
    }

    pub fn has_capability(&self, capability: spirv::Capability) -> bool {
        self.globals()
            .any(|raw| raw.op() == Op::Capability && raw.word(1) == capability as u32)
    }

    pub fn definition(&self, id: Id) -> Option<Raw<'_>> {
        self.definitions
            .get(&id)
            .map(|definition| self.at(definition.offset))
    }

    pub fn is_defined_by(&self, id: Id, op: Op) -> bool {
        self.definition(id).is_some_and(|raw| raw.op() == op)
    }

    /// The type of a value, or zero.
    pub fn type_of(&self, id: Id) -> Id {
        self.definitions
            .get(&id)
            .map_or(0, |definition| definition.result_type)
    }

    /// The function that `id` is, or is defined in.
    pub fn owner(&self, id: Id) -> Option<usize> {
        self.definitions.get(&id)?.function
    }

    pub fn function_index(&self, id: Id) -> Option<usize> {
        self.owner(id)
            .filter(|&index| self.functions[index].id == id)
    }

    pub fn ext_set(&self, id: Id) -> ExtSet {
        self.sets.get(&id).copied().unwrap_or(ExtSet::Unknown)
    }
}

fn decode_words(bytes: &[u8]) -> Result<(Vec<u32>, bool), Error> {
    let big_endian = bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes());
    if bytes.is_empty() {
        return Err(Error::truncated(0, "it is empty"));
    }
    if !big_endian && !bytes.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes()) {
        return Err(Error::NotSpirv);
    }
    let (chunks, rest) = bytes.as_chunks::<4>();
    if chunks.len() < HEADER_WORDS {
        return Err(Error::truncated(bytes.len(), "the header is incomplete"));
    }
    if !rest.is_empty() {
        return Err(Error::truncated(
            bytes.len(),
            "its length is not a multiple of four",
        ));
    }
    let decode = if big_endian {
        u32::from_be_bytes
    } else {
        u32::from_le_bytes
    };
    let words: Vec<u32> = chunks.iter().copied().map(decode).collect();
    match words[1].to_be_bytes() {
        [_, 1, 0..=6, _] => Ok((words, big_endian)),
        [_, major, minor, _] => Err(Error::UnsupportedVersion { major, minor }),
    }
}

fn split_instruction(words: &[u32], offset: usize) -> Result<Raw<'_>, Error> {
    match (words[offset] >> 16) as usize {
        0 => Err(Error::malformed(
            offset,
            "an instruction has a word count of zero",
        )),
        count if offset + count > words.len() => {
            let problem = format!("the instruction at byte {} is incomplete", offset * 4);
            Err(Error::truncated(words.len() * 4, problem))
        }
        _ => Ok(instruction_at(words, offset)),
    }
}

fn instruction_at(words: &[u32], offset: usize) -> Raw<'_> {
    let count = (words[offset] >> 16) as usize;
    Raw {
        offset,
        words: &words[offset..offset + count],
    }
}

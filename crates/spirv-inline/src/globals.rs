//! Fresh ids, and the types, constants and functions that inlining adds to the module.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Op, StorageClass};

use crate::Error;
use crate::ir::{self, Id};
use crate::module::{BOUND_WORD, Module};

/// A function that holds only one terminator.
pub(crate) struct Wrapper {
    pub id: Id,
    pub terminator: Op,
    pub words: Vec<u32>,
}

/// An opcode, a result type or zero, and the operands.
type Key = (Op, Id, SmallVec<[u32; 4]>);

pub(crate) struct Globals {
    /// New declarations, to follow the input's own.
    pub words: Vec<u32>,
    /// New functions, to follow the input's own.
    pub wrappers: Vec<Wrapper>,
    /// Wider than an id, so that an overflow can be noticed after the fact.
    bound: u64,
    /// The bound that the input had, which is not the inliner's doing, and the limit asked for.
    first_bound: u32,
    max_bound: u32,
    declared: FxHashMap<Key, Id>,
}

impl Globals {
    pub fn new(module: &Module, max_bound: u32) -> Self {
        let mut declared = FxHashMap::default();
        let code_start = module
            .functions
            .first()
            .map_or(0, |function| function.span.start);
        for raw in module.globals().take_while(|raw| raw.offset < code_start) {
            let (result_type, result_word) = match raw.op() {
                Op::TypeVoid | Op::TypeFunction | Op::TypeBool | Op::TypeInt | Op::TypePointer => {
                    (0, 1)
                }
                Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::Undef => (raw.word(1), 2),
                _ => continue,
            };
            let key = (
                raw.op(),
                result_type,
                raw.words_from(result_word + 1).into(),
            );
            declared.entry(key).or_insert(raw.word(result_word));
        }
        Self {
            words: Vec::new(),
            wrappers: Vec::new(),
            bound: module.words[BOUND_WORD].into(),
            first_bound: module.words[BOUND_WORD],
            max_bound,
            declared,
        }
    }

    pub fn bound(&self) -> u64 {
        self.bound
    }

    pub fn check_bound(&self) -> Result<(), Error> {
        let limit = self.max_bound;
        if self.bound > limit.max(self.first_bound).into() {
            return Err(Error::IdOverflow { limit });
        }
        Ok(())
    }

    /// A new id. Callers use [`Self::check_bound`] before anything reaches the output.
    pub fn fresh(&mut self) -> Id {
        self.bound += 1;
        Id::try_from(self.bound - 1).unwrap_or(Id::MAX)
    }

    /// Declares something new, even if its like exists.
    pub fn append(&mut self, op: Op, result_type: Id, operands: &[u32]) -> Id {
        let id = self.fresh();
        let mut words: SmallVec<[u32; 8]> = SmallVec::new();
        words.extend((result_type != 0).then_some(result_type));
        words.push(id);
        words.extend_from_slice(operands);
        ir::encode(&mut self.words, op, &words);
        id
    }

    /// Finds a declaration, or adds it.
    pub fn intern(&mut self, op: Op, result_type: Id, operands: &[u32]) -> Id {
        let key = (op, result_type, operands.into());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.append(op, result_type, operands);
        self.declared.insert(key, id);
        id
    }

    pub fn bool_type(&mut self) -> Id {
        self.intern(Op::TypeBool, 0, &[])
    }

    pub fn boolean(&mut self, value: bool) -> Id {
        let bool_type = self.bool_type();
        self.intern(
            if value {
                Op::ConstantTrue
            } else {
                Op::ConstantFalse
            },
            bool_type,
            &[],
        )
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let uint_type = self.intern(Op::TypeInt, 0, &[32, 0]);
        self.intern(Op::Constant, uint_type, &[value])
    }

    pub fn undef(&mut self, result_type: Id) -> Id {
        self.intern(Op::Undef, result_type, &[])
    }

    pub fn local_pointer_type(&mut self, pointee: Id) -> Id {
        self.intern(
            Op::TypePointer,
            0,
            &[StorageClass::Function as u32, pointee],
        )
    }
}

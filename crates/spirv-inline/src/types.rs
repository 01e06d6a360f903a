//! What the module's types and capabilities allow.

use rustc_hash::FxHashSet;
use spirv::{AddressingModel, Capability, Op, StorageClass};

use crate::ir::Id;
use crate::module::Module;

pub(crate) struct Types {
    /// Whether control flow must be structured; only OpenCL kernels are exempt.
    pub structured: bool,
    variable_pointers: bool,
    /// Opaque types, and the pointers and aggregates that lead to one.
    opaque: FxHashSet<Id>,
    logical_pointers: FxHashSet<Id>,
}

impl Types {
    pub fn new(module: &Module) -> Self {
        let has = |capability| module.has_capability(capability);
        let mut types = Self {
            structured: has(Capability::Shader) || !has(Capability::Kernel),
            variable_pointers: has(Capability::VariablePointers)
                || has(Capability::VariablePointersStorageBuffer),
            opaque: FxHashSet::default(),
            logical_pointers: FxHashSet::default(),
        };
        let mut physical = false;
        for raw in module.globals() {
            let parts = match raw.op() {
                Op::TypePointer => raw.words_from(3),
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => raw.words_from(2),
                _ => &[],
            };
            if is_opaque(raw.op()) || parts.iter().any(|part| types.opaque.contains(part)) {
                types.opaque.insert(raw.word(1));
            }
            match raw.op() {
                Op::MemoryModel => {
                    physical = matches!(
                        AddressingModel::from_u32(raw.word(1)),
                        Some(AddressingModel::Physical32 | AddressingModel::Physical64)
                    );
                }
                Op::TypePointer | Op::TypeUntypedPointerKHR
                    if !physical && raw.word(2) != StorageClass::PhysicalStorageBuffer as u32 =>
                {
                    types.logical_pointers.insert(raw.word(1));
                }
                _ => {}
            }
        }
        types
    }

    pub fn involves_opaque(&self, id: Id) -> bool {
        self.opaque.contains(&id)
    }

    /// Whether values of this type are handles or logical pointers rather than plain data.
    pub fn is_abstract(&self, id: Id) -> bool {
        self.opaque.contains(&id) || self.logical_pointers.contains(&id)
    }

    pub fn allows_phi(&self, id: Id) -> bool {
        if self.logical_pointers.contains(&id) {
            self.variable_pointers
        } else {
            !self.opaque.contains(&id)
        }
    }
}

fn is_opaque(op: Op) -> bool {
    matches!(
        op,
        Op::TypeImage
            | Op::TypeSampler
            | Op::TypeSampledImage
            | Op::TypeOpaque
            | Op::TypeEvent
            | Op::TypeDeviceEvent
            | Op::TypeReserveId
            | Op::TypeQueue
            | Op::TypePipe
            | Op::TypePipeStorage
            | Op::TypeNamedBarrier
            | Op::TypeAccelerationStructureKHR
            | Op::TypeRayQueryKHR
            | Op::TypeHitObjectNV
            | Op::TypeHitObjectEXT
            | Op::TypeTensorARM
    )
}

pub(crate) fn is_pointer(module: &Module, id: Id) -> bool {
    module.is_defined_by(id, Op::TypePointer) || module.is_defined_by(id, Op::TypeUntypedPointerKHR)
}

//! The part of LLVM's C API that we call, as declared in `llvm-c/*.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// Any of the API's opaque references.
pub(super) type Ref = *mut c_void;
/// Where a function leaves a message, for `LLVMDisposeMessage`.
type Message = *mut *mut c_char;
type Text = *const c_char;

pub(super) const RETURN_STATUS: c_int = 2;
pub(super) const SEVERITY_ERROR: c_int = 0;
pub(super) const WEAK_ANY_LINKAGE: c_int = 5;
pub(super) const HIDDEN_VISIBILITY: c_int = 1;
pub(super) const NO_DEDUPLICATE: c_int = 3;
pub(super) const FUNCTION_INDEX: c_uint = c_uint::MAX;
pub(super) const CODEGEN_DEFAULT: c_int = 2;
pub(super) const CODEGEN_AGGRESSIVE: c_int = 3;
pub(super) const RELOC_PIC: c_int = 2;
pub(super) const CODE_MODEL_DEFAULT: c_int = 0;
/// A module's flag counts from this one, and the C API from two before it.
pub(super) const CODE_MODEL_TINY: c_int = 2;
pub(super) const OBJECT_FILE: c_int = 1;

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[expect(non_snake_case, reason = "these are LLVM's names")]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            pub fn new(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of LLVM's headers, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

api! {
    LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    LLVMParseCommandLineOptions(c_int, *const Text, Text);
    LLVMDisposeMessage(*mut c_char);
    LLVMGetErrorMessage(Ref) -> *mut c_char;
    LLVMDisposeErrorMessage(*mut c_char);

    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMGetDiagInfoDescription(Ref) -> *mut c_char;

    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);

    LLVMParseIRInContext(Ref, Ref, *mut Ref, Message) -> c_int;
    LLVMPrintModuleToString(Ref) -> *mut c_char;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMVerifyModule(Ref, c_int, Message) -> c_int;
    LLVMGetTarget(Ref) -> Text;
    LLVMGetModuleFlag(Ref, Text, usize) -> Ref;
    LLVMMetadataAsValue(Ref, Ref) -> Ref;
    LLVMGetMDNodeOperands(Ref, *mut Ref);
    LLVMConstIntGetZExtValue(Ref) -> u64;

    LLVMGetNamedFunction(Ref, Text) -> Ref;
    LLVMGetNamedGlobal(Ref, Text) -> Ref;
    LLVMGetInitializer(Ref) -> Ref;
    LLVMGetAsString(Ref, *mut usize) -> *const u8;
    LLVMGetFirstUse(Ref) -> Ref;

    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetValueName2(Ref, *mut usize) -> *const u8;
    LLVMIsDeclaration(Ref) -> c_int;
    LLVMSetLinkage(Ref, c_int);
    LLVMSetVisibility(Ref, c_int);
    LLVMGetSection(Ref) -> Text;
    LLVMGetComdat(Ref) -> Ref;
    LLVMGetOrInsertComdat(Ref, Text) -> Ref;
    LLVMSetComdatSelectionKind(Ref, c_int);
    LLVMSetComdat(Ref, Ref);
    LLVMGetEnumAttributeKindForName(Text, usize) -> c_uint;
    LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMRemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);

    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMPassBuilderOptionsSetSLPVectorization(Ref, c_int);
    LLVMDisposePassBuilderOptions(Ref);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;

    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMGetTargetFromTriple(Text, *mut Ref, Message) -> c_int;
    LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    LLVMDisposeTargetMachine(Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, Message, *mut Ref) -> c_int;
}

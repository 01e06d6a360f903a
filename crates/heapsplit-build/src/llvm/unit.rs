//! A module inside libLLVM.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::rc::Rc;

use super::api::{self, Api, Ref};
use crate::Error;

/// A verifier's complaint can quote most of a module.
const MESSAGE_LINES: usize = 12;

/// A module that LLVM has parsed.
pub struct Unit {
    api: &'static Api,
    /// Owns the module.
    context: Ref,
    module: Ref,
    diagnostics: Rc<Diagnostics>,
}

/// The errors that LLVM reports on the side. With no handler it would end the process.
struct Diagnostics {
    api: &'static Api,
    errors: RefCell<Vec<u8>>,
}

unsafe extern "C" fn on_diagnostic(info: Ref, diagnostics: Ref) {
    // SAFETY: LLVM passes a live diagnostic and our pointer, which outlives the context.
    unsafe {
        let Diagnostics { api, errors } = &*diagnostics.cast::<Diagnostics>();
        if (api.LLVMGetDiagInfoSeverity)(info) == api::SEVERITY_ERROR {
            let message = api.take_message((api.LLVMGetDiagInfoDescription)(info));
            errors.borrow_mut().extend(message.iter().chain(b"\n"));
        }
    }
}

impl Unit {
    pub(super) fn parse(api: &'static Api, bytes: &[u8]) -> Result<Self, String> {
        let errors = RefCell::default();
        let diagnostics = Rc::new(Diagnostics { api, errors });
        let mut message = null_mut();
        // SAFETY: the parser takes the buffer, which is a copy, and the unit owns the rest.
        unsafe {
            let context = (api.LLVMContextCreate)();
            let handle = Rc::as_ptr(&diagnostics).cast_mut().cast();
            (api.LLVMContextSetDiagnosticHandler)(context, on_diagnostic, handle);
            let mut unit = Self {
                api,
                context,
                module: null_mut(),
                diagnostics,
            };
            let buffer = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                bytes.as_ptr().cast(),
                bytes.len(),
                c"module".as_ptr(),
            );
            match (api.LLVMParseIRInContext)(context, buffer, &mut unit.module, &mut message) {
                0 => Ok(unit),
                _ => Err(shortened(&api.take_message(message))),
            }
        }
    }

    /// The module as text.
    pub fn text(&self) -> Vec<u8> {
        let api = self.api;
        // SAFETY: the module is live, and the message is ours to free.
        unsafe { api.take_message((api.LLVMPrintModuleToString)(self.module)) }
    }

    /// The module as bitcode.
    pub fn bitcode(&self) -> Vec<u8> {
        let api = self.api;
        // SAFETY: the module is live, and the buffer is ours to free.
        unsafe { api.take_buffer((api.LLVMWriteBitcodeToMemoryBuffer)(self.module)) }
    }

    /// The module as bitcode for a ThinLTO link, with its summary and its hash. The C API has no
    /// writer for that, but a pass stores it in a variable.
    pub fn thin_bitcode(mut self) -> Result<Vec<u8>, Error> {
        self.run_passes("embed-bitcode<thinlto;emit-summary>")?;
        let (api, mut size) = (self.api, 0);
        // SAFETY: the module is live. The pass has added the variable, whose value is a string.
        unsafe {
            let variable = (api.LLVMGetNamedGlobal)(self.module, c"llvm.embedded.object".as_ptr());
            self.outcome(
                "write",
                variable.is_null().then(|| b"it made no bitcode".into()),
            )?;
            let start = (api.LLVMGetAsString)((api.LLVMGetInitializer)(variable), &mut size);
            Ok(std::slice::from_raw_parts(start, size).to_vec())
        }
    }

    /// Whether the module uses the function with this name.
    pub fn uses(&self, name: &CStr) -> bool {
        // SAFETY: the module is live, and the function is used only if it is there.
        unsafe {
            let function = (self.api.LLVMGetNamedFunction)(self.module, name.as_ptr());
            !function.is_null() && !(self.api.LLVMGetFirstUse)(function).is_null()
        }
    }

    /// Runs LLVM's verifier, on the debug info too.
    pub fn verify(&self) -> Result<(), Error> {
        let mut message = null_mut();
        // SAFETY: the module is live, and the message is ours to free.
        let (broken, message) = unsafe {
            let broken = (self.api.LLVMVerifyModule)(self.module, api::RETURN_STATUS, &mut message);
            (broken != 0, self.api.take_message(message))
        };
        self.outcome("verify", broken.then_some(message))
    }

    /// Runs a pipeline, spelled as for `opt -passes`, on a valid x86 module.
    pub fn run_passes(&mut self, pipeline: &str) -> Result<(), Error> {
        let (api, machine) = (self.api, self.machine(pipeline.contains("<O3>"))?);
        let for_speed = pipeline.contains("<O2>") || pipeline.contains("<O3>");
        let pipeline = CString::new(pipeline).unwrap_or_default();
        // SAFETY: every reference is live, and what is created here is freed once.
        let failure = unsafe {
            let options = (api.LLVMCreatePassBuilderOptions)();
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(options, for_speed.into());
            let error = (api.LLVMRunPasses)(self.module, pipeline.as_ptr(), machine.0, options);
            (api.LLVMDisposePassBuilderOptions)(options);
            (!error.is_null()).then(|| {
                let message = (api.LLVMGetErrorMessage)(error);
                let bytes = CStr::from_ptr(message).to_bytes().to_vec();
                (api.LLVMDisposeErrorMessage)(message);
                bytes
            })
        };
        self.outcome("optimise", failure)
    }

    /// Compiles a valid x86 module to a position-independent object file. Each function's
    /// attributes choose its CPU. As in lld, only `-O3` is `aggressive`, which makes more code.
    pub fn object(self, aggressive: bool) -> Result<Vec<u8>, Error> {
        self.give_functions_sections();
        let (api, machine) = (self.api, self.machine(aggressive)?);
        let (mut message, mut buffer) = (null_mut(), null_mut());
        // SAFETY: every reference is live. The buffer is made even on failure.
        let (object, failure) = unsafe {
            let status = (api.LLVMTargetMachineEmitToMemoryBuffer)(
                machine.0,
                self.module,
                api::OBJECT_FILE,
                &mut message,
                &mut buffer,
            );
            let failure = (status != 0).then(|| api.take_message(message));
            (api.take_buffer(buffer), failure)
        };
        self.outcome("compile", failure).map(|()| object)
    }

    /// Lets the linker drop a function whose every caller has inlined it. The C API has no
    /// `-ffunction-sections`, but a function in a comdat of its own gets the same.
    fn give_functions_sections(&self) {
        let api = self.api;
        for (number, function) in self.definitions("").into_iter().enumerate() {
            let name = CString::new(format!("heapsplit.{number}")).unwrap_or_default();
            // SAFETY: the function is the module's, and the name is copied.
            unsafe {
                if (api.LLVMGetComdat)(function).is_null()
                    && (api.LLVMGetSection)(function).is_null()
                {
                    let comdat = (api.LLVMGetOrInsertComdat)(self.module, name.as_ptr());
                    (api.LLVMSetComdatSelectionKind)(comdat, api::NO_DEDUPLICATE);
                    (api.LLVMSetComdat)(function, comdat);
                }
            }
        }
    }

    /// Keeps the optimiser from inlining, or drawing conclusions from, the body of each function
    /// whose name ends in `suffix`, so that it can be replaced later.
    pub fn make_replaceable(&mut self, suffix: &str) {
        let api = self.api;
        let functions = self.definitions(suffix);
        // SAFETY: the functions are the module's, and LLVM has these attributes.
        unsafe {
            let kind = |name: &str| {
                (api.LLVMGetEnumAttributeKindForName)(name.as_ptr().cast(), name.len())
            };
            let no_inline = (api.LLVMCreateEnumAttribute)(self.context, kind("noinline"), 0);
            for &function in &functions {
                (api.LLVMSetLinkage)(function, api::WEAK_ANY_LINKAGE);
                (api.LLVMSetVisibility)(function, api::HIDDEN_VISIBILITY);
                for name in ["alwaysinline", "inlinehint"] {
                    (api.LLVMRemoveEnumAttributeAtIndex)(function, api::FUNCTION_INDEX, kind(name));
                }
                (api.LLVMAddAttributeAtIndex)(function, api::FUNCTION_INDEX, no_inline);
            }
        }
    }

    fn definitions(&self, suffix: &str) -> Vec<Ref> {
        let mut found = Vec::new();
        // SAFETY: the module is live and does not change meanwhile. A name is never null.
        unsafe {
            let mut function = (self.api.LLVMGetFirstFunction)(self.module);
            while !function.is_null() {
                let mut length = 0;
                let name = (self.api.LLVMGetValueName2)(function, &mut length);
                if length > 0
                    && std::slice::from_raw_parts(name, length).ends_with(suffix.as_bytes())
                    && (self.api.LLVMIsDeclaration)(function) == 0
                {
                    found.push(function);
                }
                function = (self.api.LLVMGetNextFunction)(function);
            }
        }
        found
    }

    /// What `-mcmodel` or `-Ccode-model` asked for.
    fn code_model(&self) -> std::ffi::c_int {
        let (api, key) = (self.api, c"Code Model");
        // SAFETY: the module is live, and compilers give this flag one integer.
        unsafe {
            let flag = (api.LLVMGetModuleFlag)(self.module, key.as_ptr(), key.count_bytes());
            if flag.is_null() {
                return api::CODE_MODEL_DEFAULT;
            }
            let mut value = null_mut();
            (api.LLVMGetMDNodeOperands)((api.LLVMMetadataAsValue)(self.context, flag), &mut value);
            api::CODE_MODEL_TINY + (api.LLVMConstIntGetZExtValue)(value) as std::ffi::c_int
        }
    }

    fn machine(&self, aggressive: bool) -> Result<Machine, Error> {
        let api = self.api;
        let (mut target, mut message) = (null_mut(), null_mut());
        // SAFETY: the module is live and owns the triple, and the target is used only if found.
        unsafe {
            let triple = (api.LLVMGetTarget)(self.module);
            let missing = (api.LLVMGetTargetFromTriple)(triple, &mut target, &mut message) != 0;
            self.outcome("compile", missing.then(|| api.take_message(message)))?;
            let machine = (api.LLVMCreateTargetMachine)(
                target,
                triple,
                c"x86-64".as_ptr(),
                c"".as_ptr(),
                if aggressive {
                    api::CODEGEN_AGGRESSIVE
                } else {
                    api::CODEGEN_DEFAULT
                },
                api::RELOC_PIC,
                self.code_model(),
            );
            Ok(Machine(machine, api))
        }
    }

    /// Fails with `failure`, or with any error that LLVM reported on the side.
    fn outcome(&self, action: &'static str, failure: Option<Vec<u8>>) -> Result<(), Error> {
        let reported = Some(self.diagnostics.errors.take()).filter(|it| !it.is_empty());
        failure.or(reported).map_or(Ok(()), |message| {
            let message = shortened(&message);
            Err(Error::Llvm { action, message })
        })
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: nothing refers to the context or its module any more.
        unsafe { (self.api.LLVMContextDispose)(self.context) }
    }
}

struct Machine(Ref, &'static Api);

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: it was created by this library, and is freed once.
        unsafe { (self.1.LLVMDisposeTargetMachine)(self.0) }
    }
}

fn shortened(message: &[u8]) -> String {
    let message = String::from_utf8_lossy(message);
    let lines: Vec<_> = message.trim().lines().take(MESSAGE_LINES).collect();
    lines.join("\n")
}

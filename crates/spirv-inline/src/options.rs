//! What to inline, and how far the module may grow.

/// What to inline, and how far the module may grow.
///
/// ```
/// let options = spirv_inline::Options::new().function("shade").keep_dead_functions(true);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) functions: Vec<String>,
    pub(crate) opaque_only: bool,
    pub(crate) keep_dead_functions: bool,
    pub(crate) always_remove_dead_functions: bool,
    pub(crate) max_size: u64,
    pub(crate) max_id_bound: u32,
}

impl Options {
    /// The default for [`Self::max_size`]: 256 MiB.
    pub const DEFAULT_MAX_SIZE: u64 = 256 << 20;

    /// The default for [`Self::max_id_bound`]: the most that every consumer of SPIR-V must accept.
    pub const DEFAULT_MAX_ID_BOUND: u32 = 0x3F_FFFF;

    /// Inlines every call that can be inlined, and removes unused functions.
    pub fn new() -> Self {
        Self {
            functions: Vec::new(),
            opaque_only: false,
            keep_dead_functions: false,
            always_remove_dead_functions: false,
            max_size: Self::DEFAULT_MAX_SIZE,
            max_id_bound: Self::DEFAULT_MAX_ID_BOUND,
        }
    }

    /// Inlines only calls to the functions named by this method, which may be repeated.
    ///
    /// A name is an `OpName`, a linkage name, or an id such as `%12`. glslang's signature
    /// suffix is optional: `shade` selects `shade(vf3;` and its overloads.
    pub fn function(mut self, name: impl Into<String>) -> Self {
        self.functions.push(name.into());
        self
    }

    /// Inlines only calls that pass or return an opaque type such as an image or a sampler,
    /// whether directly, behind a pointer, or inside an array or a structure.
    pub fn opaque_only(mut self, enabled: bool) -> Self {
        self.opaque_only = enabled;
        self
    }

    /// Keeps unused functions, exactly as they are in the input.
    pub fn keep_dead_functions(mut self, enabled: bool) -> Self {
        self.keep_dead_functions = enabled;
        self
    }

    /// Removes unused functions even if there is nothing to inline.
    /// [`Self::keep_dead_functions`] overrides this.
    pub fn always_remove_dead_functions(mut self, enabled: bool) -> Self {
        self.always_remove_dead_functions = enabled;
        self
    }

    /// Limits the bytes of code that inlining may copy, and so its time and memory.
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.max_size = bytes;
        self
    }

    /// Limits the output's id bound.
    pub fn max_id_bound(mut self, bound: u32) -> Self {
        self.max_id_bound = bound;
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

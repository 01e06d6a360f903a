//! The index types. Each is dense, counting from 0 in order of creation.

use serde::{Deserialize, Serialize};

macro_rules! dense_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The id with this position in order of creation.
            pub const fn new(index: u32) -> Self {
                Self(index)
            }

            /// The position in order of creation, for indexing a table of your own.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

dense_id!(
    /// A function of a [`Program`](crate::Program).
    FunctionId
);
dense_id!(
    /// A call of a [`Program`](crate::Program).
    CallId
);
dense_id!(
    /// A context of a [`ContextGraph`](crate::ContextGraph). Ids are not reused after removal.
    ContextId
);

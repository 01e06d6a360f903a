//! The indexes by which a summary's parts refer to each other.

macro_rules! index {
    ($(#[$doc:meta] $name:ident,)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The index of the one that is added in this position, counting from 0.
            pub fn new(position: u32) -> Self {
                Self(position)
            }

            /// Its position, for indexing your own tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index! {
    /// A [`Function`](crate::Function) of one summary.
    FunctionIndex,
    /// An [`Import`](crate::Import) of one summary.
    ImportIndex,
    /// A [`Call`](crate::Call) of one summary.
    CallIndex,
    /// A source file of one summary.
    FileIndex,
    /// A [`Source`](crate::Source) function of one summary.
    SourceIndex,
    /// A [`Location`](crate::Location) of one summary.
    LocationIndex,
}

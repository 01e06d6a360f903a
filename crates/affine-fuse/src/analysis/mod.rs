//! Facts about a program: which memrefs overlap, what each nest touches, and in what order.

pub(crate) mod access;
pub(crate) mod alias;
pub(crate) mod calls;
pub(crate) mod effects;
pub(crate) mod problem;
pub(crate) mod range;

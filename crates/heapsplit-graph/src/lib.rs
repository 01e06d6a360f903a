//! The context graph.

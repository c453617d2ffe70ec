//! What refers to what in a linked module, worked out once for all the stages that ask.

use std::sync::OnceLock;

use ptx_parser::Module;
use ptx_parser::scope::{Globals, References};

/// It holds for as long as the module's items do not change.
pub(crate) struct Graph {
    pub(crate) globals: Globals,
    /// It takes a walk over every operand, which a plain link may never need.
    references: OnceLock<References>,
}

impl Graph {
    pub(crate) fn new(module: &Module) -> Self {
        Self { globals: Globals::new(module), references: OnceLock::new() }
    }

    pub(crate) fn references(&self, module: &Module) -> &References {
        self.references.get_or_init(|| References::new(module, &self.globals))
    }
}

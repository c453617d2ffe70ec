//! Names for a function's labels and locals that do not depend on the rest of the module.
//!
//! Compilers put the function's position into them (`$L__BB7_2`, `__local_depot7`) or count
//! through the module (`$L__tmp40`), so editing one function renames those of all that follow.

use ptx_parser::ast::{Function, Name, Rewrite, Space, StatementKind, Symbol};
use ptx_parser::scope::Globals;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scaffold::{Scaffold, Sort};

/// A copy of `function` with its labels and locals numbered in the order of their definitions.
///
/// Every occurrence of a name changes alike, which keeps its meaning in any scope, as long as the
/// name can mean nothing that is declared in another way.
pub(super) fn renumbered(function: &Function, globals: &Globals, scaffold: &Scaffold) -> Function {
    let statements = function.body.iter().flat_map(|body| &body.statements);
    let ranges: FxHashSet<Symbol> = (function.body.iter().flat_map(|body| body.variables()))
        .filter(|variable| variable.count.is_some())
        .map(|variable| variable.name.stem())
        .collect();
    let mut renames = Renames::default();
    for statement in statements {
        let name = match &statement.kind {
            StatementKind::Variable(it) if it.space == Space::Local => Some(it.name),
            other => other.label(),
        };
        let Some(name) = name.filter(|name| name.number().is_some()) else { continue };
        let may_be_special = scaffold.shell.names.text(name.stem()).starts_with('%');
        if !may_be_special && !ranges.contains(&name.stem()) && globals.find(name).is_none() {
            let number = renames.0.len();
            renames.0.entry(name).or_insert(scaffold.name(Sort::Local, number));
        }
    }
    let mut function = function.clone();
    function.rewrite(&mut renames);
    function
}

#[derive(Default)]
struct Renames(FxHashMap<Name, Name>);

impl Rewrite for Renames {
    fn name(&mut self, name: &mut Name) {
        *name = self.0.get(name).copied().unwrap_or(*name);
    }
}

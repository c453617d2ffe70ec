//! Moves the `.shared`, `.global` and `.const` variables of device functions to module scope.
//!
//! They are then symbols like any other, so every inlined copy of a function, in whichever part,
//! shares them with the function itself.

use ptx_parser::Module;
use ptx_parser::ast::{Function, Item, Name, Names, Rewrite, Space, StatementKind, Variable};
use ptx_parser::scope::{Binding, Bindings, Declaration, Globals};
use rustc_hash::FxHashMap;

pub(super) fn hoist(module: &mut Module) {
    let has_statics = |function: &Function| {
        !function.is_kernel() && function.body.iter().flat_map(|it| it.variables()).any(is_static)
    };
    // DWARF names them as they are.
    if crate::summary::has_dwarf(module) || !module.functions().any(has_statics) {
        return;
    }
    let globals = Globals::new(module);
    let mut users = Users::default();
    for (at, item) in module.items.iter_mut().enumerate() {
        users.item = at;
        item.rewrite(&mut users);
    }
    for mut item in std::mem::take(&mut module.items) {
        if let Item::Function(function) = &mut item
            && has_statics(function)
        {
            let hoisted = take_statics(function, &globals, &mut users, &mut module.names);
            module.items.extend(hoisted.into_iter().map(Item::Variable));
        }
        module.items.push(item);
    }
}

/// One whose initialiser has an address stays, since that may be of something in the function.
fn is_static(variable: &Variable) -> bool {
    matches!(variable.space, Space::Shared | Space::Global | Space::Const)
        && variable.linkage.is_none()
        && variable.count.is_none()
        && variable.addresses().next().is_none()
}

/// For each name, the one item that has it, or `None` if several do.
#[derive(Default)]
struct Users {
    item: usize,
    only: FxHashMap<Name, Option<usize>>,
}

impl Rewrite for Users {
    fn name(&mut self, name: &mut Name) {
        self.only.entry(*name).or_insert(Some(self.item)).take_if(|item| *item != self.item);
    }
}

fn take_statics(
    function: &mut Function,
    globals: &Globals,
    users: &mut Users,
    names: &mut Names,
) -> Vec<Variable> {
    let bindings = Bindings::new(function, globals, names);
    let mut declarations = FxHashMap::<Name, usize>::default();
    bindings.locals().for_each(|(_, local)| *declarations.entry(local.name).or_default() += 1);
    let Some(body) = &mut function.body else { return Vec::new() };
    if body.variables().any(|it| it.addresses().next().is_some()) {
        return Vec::new();
    }

    let mut renamed = FxHashMap::default();
    for (id, local) in bindings.locals() {
        let Declaration::Statement(at) = local.declaration else { continue };
        let StatementKind::Variable(variable) = &mut body.statements[at as usize].kind else {
            continue;
        };
        if is_static(variable)
            && (users.only[&local.name].is_none() || declarations[&local.name] > 1)
        {
            let own = names.string(local.name).replace('%', "");
            let mut text = format!("{}${own}", names.display(function.name));
            while users.only.insert(names.name(&text), None).is_some() {
                text.push('_');
            }
            variable.name = names.name(&text);
            renamed.insert(id, variable.name);
        }
    }
    for id in body.operands.all().iter() {
        if let Binding::Variable(local) = bindings[id]
            && let Some(&name) = renamed.get(&local)
        {
            body.operands.set(id, body.operands.get(id).with_name(name));
        }
    }
    let is_hoisted =
        |kind: &StatementKind| matches!(kind, StatementKind::Variable(it) if is_static(it));
    let hoisted = body.statements.extract_if(.., |statement| is_hoisted(&statement.kind));
    hoisted
        .filter_map(|it| if let StatementKind::Variable(it) = it.kind { Some(*it) } else { None })
        .collect()
}

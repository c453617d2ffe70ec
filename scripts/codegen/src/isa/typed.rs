//! Writes the lists from which the library's macros make the typed instructions.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::identifier::{enum_name, field_name, type_name};
use super::table::{Form, Item, Opcode, Pattern, Role, Slot};
use super::{Family, NOTICE};
use crate::Generated;

const FOLDER: &str = "ptx-parser/src/isa/typed";

/// The modifiers of each enum, in the order in which the table first has them.
type Enums<'t> = BTreeMap<String, Vec<&'t str>>;

/// The lines of one instruction's five lists, in the order that the macro takes them.
#[derive(Default)]
struct Fields {
    modifiers: [Vec<String>; 3],
    operands: [Vec<String>; 2],
    names: Vec<String>,
}

pub(super) fn sources(families: &[Family]) -> Result<[Generated; 2]> {
    let (mut enums, mut entries) = (Enums::new(), String::new());
    let (mut most_modifiers, mut most_operands) = (0, 0);
    for (index, opcode) in families.iter().flat_map(|family| &family.opcodes).enumerate() {
        let fields = Fields::new(opcode, &mut enums);
        most_modifiers = most_modifiers.max(fields.modifiers.concat().len());
        most_operands = most_operands.max(fields.operands.concat().len());
        entries += &fields.entry(index, opcode);
    }
    ensure!(most_operands <= 32, "the codec keeps a bit for each operand in a `u32`");
    let instructions = format!(
        "//! {NOTICE}

#![allow(clippy::too_many_arguments, clippy::new_without_default, clippy::should_implement_trait)]
#![allow(clippy::wrong_self_convention)]

use std::fmt::{{self, Debug, Formatter}};
use std::marker::PhantomData;

use super::modifier;
use super::parts::{{Parts, Schema, Sealed, value}};
use crate::isa::Role;

pub(super) const MAX_MODIFIERS: usize = {most_modifiers};
pub(super) const MAX_OPERANDS: usize = {most_operands};

instructions! {{{entries}}}
"
    );
    let file = |name, text| Generated { path: format!("{FOLDER}/{name}.rs").into(), text };
    Ok([file("instructions", instructions), file("modifier", modifier_source(&enums))])
}

fn modifier_source(enums: &Enums) -> String {
    let entry = |(name, words): (&String, &Vec<&str>)| {
        let variant = |word: &&str| format!("        {} \"{word}\",\n", type_name(word));
        let variants: String = words.iter().map(variant).collect();
        let about = format!("A choice among modifiers such as `.{}`.", words[0]);
        format!("\n    /// {about}\n    {name} {{\n{variants}    }}\n")
    };
    let entries: String = enums.iter().map(entry).collect();
    format!(
        "//! The modifiers of typed instructions. An enum holds what any instruction takes in that place.\n\n\
         // {NOTICE}\n\n#![allow(non_camel_case_types)]\n\nmodifiers! {{{entries}}}\n"
    )
}

/// The values of `things` grouped by their keys, in the order of each key's first appearance.
fn grouped<'t, T>(things: impl Iterator<Item = (&'t str, T)>) -> Vec<(&'t str, Vec<T>)> {
    let mut groups: Vec<(&str, Vec<T>)> = Vec::new();
    for (key, thing) in things {
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(thing),
            None => groups.push((key, vec![thing])),
        }
    }
    groups
}

/// What one form says about an operand.
struct Use {
    roles: Vec<Role>,
    /// Whether every instruction of the form has it.
    certain: bool,
}

fn uses(form: &Form) -> impl Iterator<Item = (&str, Use)> {
    let items = |pattern: &Pattern| -> Vec<(Item, bool)> {
        pattern.items().iter().map(|&item| (item, pattern.optional())).collect()
    };
    form.operands.iter().flat_map(items).zip(&form.declarations).map(
        |((item, optional), declarations)| {
            let declared = declarations.iter().any(|it| it.when.is_none());
            let roles = declarations.iter().map(|it| it.role).collect();
            (item.name, Use { roles, certain: !optional && !item.optional && declared })
        },
    )
}

/// A role that covers both.
fn merged(first: Role, second: Role) -> Role {
    match (first, second) {
        _ if first == second => first,
        (Role::Read | Role::Address, other) if other.is_address() => other,
        (other, Role::Read | Role::Address) if other.is_address() => other,
        _ if first.is_address() && second.is_address() => Role::Modify,
        _ => Role::Update,
    }
}

impl Fields {
    fn new<'t>(opcode: &'t Opcode, enums: &mut Enums<'t>) -> Self {
        let mut fields = Self::default();
        let slots = opcode.forms.iter().flat_map(|form| &form.slots);
        for (name, slots) in grouped(slots.map(|slot| (slot.name, slot))) {
            let required = slots.len() == opcode.forms.len() && slots.iter().all(|it| !it.optional);
            fields.add_modifier(name, &slots, required, enums);
        }
        for (name, uses) in grouped(opcode.forms.iter().flat_map(uses)) {
            let required = uses.len() == opcode.forms.len() && uses.iter().all(|it| it.certain);
            let role = uses.iter().flat_map(|it| it.roles.iter().copied()).reduce(merged);
            fields.add_operand(name, role.unwrap_or(Role::Read), required);
        }
        fields
    }

    fn add_modifier<'t>(
        &mut self,
        name: &str,
        slots: &[&'t Slot],
        required: bool,
        enums: &mut Enums<'t>,
    ) {
        let words = || slots.iter().flat_map(|slot| slot.values.iter().map(|word| &**word));
        if required && words().all(|word| word == slots[0].values[0]) {
            return;
        }
        let field = self.fresh(name, "modifier");
        if slots.iter().all(|slot| slot.bare) {
            return self.modifiers[2].push(format!("{field} \"{name}\","));
        }
        let kind = match slots {
            _ if slots.iter().all(|slot| slot.is_type()) => "Type".into(),
            _ if slots.iter().all(|slot| slot.is_space()) => "Space".into(),
            _ => enum_name(name),
        };
        self.modifiers[usize::from(!required)].push(format!("{field} \"{name}\" {kind},"));
        let known = enums.entry(kind).or_default();
        for word in words() {
            if !known.contains(&word) {
                known.push(word);
            }
        }
    }

    fn add_operand(&mut self, name: &str, role: Role, required: bool) {
        let field = self.fresh(name, "operand");
        let line = format!("#[doc = \"Operand: {role}.\"] {field} \"{name}\" {role:?},");
        self.operands[usize::from(!required)].push(line);
    }

    /// A name for a field that no other has.
    fn fresh(&mut self, word: &str, suffix: &str) -> String {
        let mut name = field_name(word);
        if self.names.contains(&name) {
            name = format!("{name}_{suffix}");
        }
        self.names.push(name.clone());
        name
    }

    fn entry(&self, index: usize, Opcode { name, about, .. }: &Opcode) -> String {
        let list = |lines: &Vec<String>| format!("        [{}]\n", lines.join("\n         "));
        let lists: String = self.modifiers.iter().chain(&self.operands).map(list).collect();
        format!("\n    /// `{name}`: {about}\n    {index} {} \"{name}\"\n{lists}", type_name(name))
    }
}

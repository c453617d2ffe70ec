//! Whether the inputs can be linked at all, and agree with each other.

use super::Options;
use crate::elf::{Home, Role, section_type, symbol_type};
use crate::error::{damaged, refuse};
use crate::resolve::{Origin, Resolution};
use crate::{Aspect, Binding, Error, Kind, Object, Result, Space, Symbol};

/// Far more than any GPU's memory, and small enough that sums of them cannot overflow.
const MAX_SIZE: u64 = 1 << 40;
const MAX_ALIGNMENT: u64 = 1 << 24;

pub(super) fn inputs(objects: &[Object<'_>], options: &Options<'_>) -> Result<()> {
    for (index, object) in objects.iter().enumerate() {
        if !object.is_relocatable() {
            return Err(Error::NotRelocatable { object: index });
        }
        let sm = object.sm();
        let runs_on_target = match object.is_arch_specific() {
            true => options.is_arch_specific && sm == options.sm,
            // The small GPUs of these generations run only their own code.
            false if matches!(options.sm, 53 | 62 | 72) => sm == options.sm,
            false => sm / 10 == options.sm / 10 && sm <= options.sm,
        };
        if !runs_on_target {
            return Err(Error::WrongTarget { object: index, sm });
        }
        sections(object)?;
        symbols(object)?;
    }
    if !matches!(options.sm, 50..=90 | 100 | 103 | 110 | 120 | 121) {
        refuse!("sm_{} is not understood", options.sm);
    }
    if options.sm >= 100 && options.relocatable {
        refuse!("relocatable output is not understood from sm_100 on");
    }
    Ok(())
}

fn sections(object: &Object<'_>) -> Result<()> {
    for section in &object.elf.sections {
        let takes_no_room = match section.role {
            Role::Null => continue,
            Role::ReservedShared if object.sm() >= 100 => true,
            Role::Unknown | Role::ReservedShared => {
                refuse!("the section {} is not understood", section.name.escape_ascii())
            }
            _ if section.is_mercury() && object.sm() < 100 => refuse!("code has a second form"),
            Role::Rel if object.sm() >= 100 => refuse!("relocations have no addends"),
            Role::KernelShared | Role::ModuleShared | Role::ZeroedGlobals => true,
            _ => false,
        };
        if takes_no_room != section_type::takes_no_room(section.kind) {
            return Err(damaged("a section has the wrong type"));
        }
        if section.size > MAX_SIZE || section.alignment > MAX_ALIGNMENT {
            refuse!("a section's size or alignment is out of all proportion");
        }
    }
    Ok(())
}

fn symbols(object: &Object<'_>) -> Result<()> {
    for (entry, raw) in (0..).zip(&object.table).skip(1) {
        let home = match raw.home {
            Home::Section(index) => Some(&object.elf.sections[index as usize]),
            _ => None,
        };
        let role = home.map(|section| section.role);
        let lies_inside = home.is_some_and(|it| raw.value.saturating_add(raw.size) <= it.size);
        let is_aligned = || crate::elf::alignment(raw.value).is_ok_and(|it| it <= MAX_ALIGNMENT);
        let symbol = object.listed(entry).map(|symbol| &object.symbols[symbol]);
        let is_understood = match (symbol.map(|it| it.kind), role) {
            _ if raw.size > MAX_SIZE => false,
            (None, _) if raw.kind == symbol_type::SECTION => home.is_some(),
            (None, Some(Role::Parameters | Role::Literals)) => lies_inside,
            (None, Some(Role::ReservedShared)) => true,
            (None, None) if raw.is_dangling() => true,
            (None, None) => raw.name.is_empty() || super::symbols::is_from_driver(raw.name),
            (Some(Kind::Variable(Space::Global)), None) if raw.home == Home::Common => is_aligned(),
            (Some(Kind::Variable(Space::Shared)), None) => {
                raw.home == Home::Undefined && (raw.size > 0 || is_aligned())
            }
            (Some(Kind::Variable(Space::Shared)), Some(role)) => {
                matches!(role, Role::KernelShared | Role::ModuleShared) && is_aligned()
            }
            (Some(Kind::Variable(Space::Sampler)), _) => false,
            (Some(_), None) => raw.home == Home::Undefined,
            (Some(Kind::Kernel | Kind::Function), Some(Role::Code)) => raw.value == 0,
            (Some(Kind::Variable(Space::Constant)), Some(Role::Constants)) => lies_inside,
            (Some(Kind::Variable(Space::Global)), Some(role)) => {
                matches!(role, Role::InitialisedGlobals | Role::ZeroedGlobals) && lies_inside
            }
            _ => false,
        };
        if !is_understood {
            refuse!("the symbol `{}` is not understood", raw.name.escape_ascii());
        }
    }
    Ok(())
}

/// Compares every symbol with the one that its name stands for.
pub(super) fn agreement(names: &Resolution<'_, '_>) -> Result<()> {
    for (object, input) in names.objects.iter().enumerate() {
        for (index, symbol) in input.symbols.iter().enumerate() {
            let id = names.id(object, index);
            let (origin, winner) = (names.winners[id as usize], names.symbol(id));
            if origin == (Origin { object, symbol: index }) {
                continue;
            }
            let objects = [origin.object.min(object), origin.object.max(object)];
            if symbol.is_defined && symbol.binding == Binding::Global {
                return Err(Error::Duplicate { symbol: symbol.name.to_owned(), objects });
            }
            if let Some(aspect) = difference(symbol, winner)? {
                return Err(Error::Mismatch { symbol: symbol.name.to_owned(), objects, aspect });
            }
        }
    }
    Ok(())
}

fn difference(symbol: &Symbol<'_>, winner: &Symbol<'_>) -> Result<Option<Aspect>> {
    if symbol.kind != winner.kind {
        return Ok(Some(Aspect::Kind));
    }
    if symbol.kind.is_code() {
        // What follows a bar is the calling convention, if it is not the usual one.
        let split = |it: &'_ str| it.find('|').unwrap_or(it.len());
        return Ok(match symbol.prototype.zip(winner.prototype) {
            Some((own, other)) if own[..split(own)] != other[..split(other)] => {
                Some(Aspect::Prototype)
            }
            Some((own, other))
                if own != other && !super::program::is_left_to_driver(symbol.name) =>
            {
                refuse!("the inputs disagree on the calling convention of `{}`", symbol.name)
            }
            _ => None,
        });
    }
    let is_unsized = |it: &Symbol<'_>| !it.is_defined && it.size == 0;
    let sizes_agree = match symbol.binding {
        Binding::Common => symbol.size <= winner.size,
        _ => symbol.size == winner.size || is_unsized(symbol) || is_unsized(winner),
    };
    Ok(match sizes_agree {
        false => Some(Aspect::Size),
        true => (symbol.is_managed != winner.is_managed).then_some(Aspect::Managed),
    })
}

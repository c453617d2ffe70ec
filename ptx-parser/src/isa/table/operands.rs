//! Reads the operands of a form, and their declarations.

use super::cursor::{Cursor, Result};
use super::logic::{read_condition, read_count};
use super::model::{Declaration, Flag, Flags, Item, Kind, Pattern, Role, TypeRule};
use super::scope::Scope;
use super::types::{Format, is_space};

pub(super) fn read_patterns(cursor: &mut Cursor) -> Result<Vec<Pattern>> {
    if cursor.rest().is_empty() { Ok(Vec::new()) } else { cursor.separated(",", read_pattern) }
}

fn read_pattern(cursor: &mut Cursor) -> Result<Pattern> {
    if cursor.eat("[") {
        let items = cursor.separated(",", read_item)?;
        cursor.expect("]")?;
        return Ok(Pattern::Brackets(items, cursor.eat("?")));
    }
    let first = read_item(cursor)?;
    Ok(if cursor.eat("|") {
        Pattern::Pair([first, read_item(cursor)?])
    } else {
        Pattern::Plain(first)
    })
}

fn read_item(cursor: &mut Cursor) -> Result<Item> {
    Ok(Item { name: cursor.word()?, optional: cursor.eat("?") })
}

pub(super) fn read_declaration(cursor: &mut Cursor, scope: &Scope) -> Result<Declaration> {
    let names = cursor.separated(",", Cursor::word)?;
    cursor.expect(":")?;
    let role = read_role(cursor)?;
    let types = cursor.separated("|", |cursor| read_type(cursor, role))?;
    let mut declaration = Declaration {
        names,
        role,
        types,
        count: None,
        flags: Flags::default(),
        values: None,
        multiple: None,
        selectors: None,
        when: None,
    };
    if cursor.eat("{") {
        declaration.count = Some(read_count(cursor)?);
        cursor.expect("}")?;
    }
    while let Some(word) = cursor.try_word() {
        match word {
            "if" => declaration.when = Some(read_condition(cursor, scope)?),
            "in" => declaration.values = Some(cursor.parenthesised(Cursor::ranges)?),
            "multiple" => declaration.multiple = Some(cursor.parenthesised(Cursor::number)?),
            "select" => declaration.selectors = Some(scope.read_members(cursor)?),
            _ => declaration.flags.insert(flag(word)?),
        }
    }
    Ok(declaration)
}

fn read_role(cursor: &mut Cursor) -> Result<Role> {
    Ok(match cursor.word()? {
        "read" => Role::Read,
        "write" => Role::Write,
        "update" => Role::Update,
        "load" => Role::Load,
        "store" => Role::Store,
        "modify" => Role::Modify,
        "address" => Role::Address,
        word => return Err(format!("`{word}` is no role")),
    })
}

fn read_type(cursor: &mut Cursor, role: Role) -> Result<TypeRule> {
    if cursor.eat(".") {
        return cursor.word().map(TypeRule::Slot);
    }
    let word = cursor.word()?;
    if role.is_address() {
        let known = is_space(word) || matches!(word, "generic" | "tmem");
        return known.then_some(TypeRule::Space(word)).ok_or(format!("`{word}` is no state space"));
    }
    Ok(match word {
        "wide" => TypeRule::Wide(cursor.parenthesised(Cursor::dotted)?),
        "part" => TypeRule::Part(cursor.parenthesised(Cursor::dotted)?),
        "label" => TypeRule::Other(Kind::Label),
        "targets" => TypeRule::Other(Kind::Targets),
        "texref" => TypeRule::Other(Kind::Texture),
        "samplerref" => TypeRule::Other(Kind::Sampler),
        "surfref" => TypeRule::Other(Kind::Surface),
        "list" => TypeRule::Other(Kind::List),
        "any" => TypeRule::Other(Kind::Any),
        _ => TypeRule::Fixed(Format::named(word).ok_or_else(|| format!("`{word}` is no type"))?),
    })
}

fn flag(word: &str) -> Result<Flag> {
    Ok(match word {
        "reg" => Flag::Register,
        "const" => Flag::Constant,
        "sink" => Flag::Sink,
        "nosink" => Flag::NoSink,
        "pointer" => Flag::Pointer,
        "neg" => Flag::Negate,
        "loose" => Flag::Loose,
        "exact" => Flag::Exact,
        "bare" => Flag::Bare,
        "special" => Flag::Special,
        "symbol" => Flag::Symbol,
        "unified" => Flag::Unified,
        "indexed" => Flag::Indexed,
        "padded" => Flag::Padded,
        "each" => Flag::Each,
        "typed" => Flag::Typed,
        "whole" => Flag::Whole,
        "onchip" => Flag::OnChip,
        "fraction" => Flag::Fraction,
        "narrow" => Flag::Narrow,
        _ => return Err(format!("`{word}` is no flag")),
    })
}

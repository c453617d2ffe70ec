//! Draws instances of a form.

use std::collections::HashSet;

use fastrand::Rng;
use ptx_parser::isa::rows::{
    Candidate, Class, Demand, Expected, Flag, Form, Gate, Group, Kind, Layout, Logic, Opcode, Slot,
    Test,
};
use ptx_parser::isa::{Mnemonic, Role, SpecialRegister};

use super::instance::{Instance, Token};

/// An instance whose modifiers the table allows. Its operands may still break a rule.
pub(super) struct Drawn {
    pub(super) instance: Instance,
    /// The gate of its modifiers, and that together with each gate that depends on operands.
    pub(super) gates: Vec<Gate>,
}

/// How many instances to draw of each form.
#[derive(Clone, Copy)]
pub(super) struct Quota {
    /// How many that break no rule.
    pub(super) instances: usize,
    /// Whether to go on, and keep each later one with a modifier or gate that none before it had.
    pub(super) exhaustive: bool,
}

/// Enough to meet every modifier of the forms with the most constraints.
const ATTEMPTS: usize = 3000;

/// Draws until `quota` is met by instances that `counts`, and keeps a few of the others too.
pub(super) fn instances(
    opcode: &Opcode,
    form: &Form,
    quota: Quota,
    rng: &mut Rng,
    mut counts: impl FnMut(&Drawn) -> bool,
) -> Vec<Drawn> {
    let (mut drawn, mut others) = (Vec::new(), Vec::new());
    let (mut modifiers, mut gates, mut tried) = (HashSet::new(), HashSet::new(), HashSet::new());
    for _ in 0..ATTEMPTS {
        let wanted = drawn.len() < quota.instances;
        if !wanted && !quota.exhaustive {
            break;
        }
        let choices: Vec<_> = form.slots.iter().map(|slot| modifier(slot, rng)).collect();
        if !tried.insert(choices.clone()) && !wanted {
            continue;
        }
        let words: Vec<_> =
            opcode.name.split('.').chain(choices.iter().flatten().copied()).collect();
        let mnemonic = Mnemonic::new(&words.join("."));
        let own = mnemonic.candidates().iter().find(|it| std::ptr::eq(it.form(), form));
        let Some(candidate) = own else { continue };
        let known = (modifiers.len(), gates.len());
        modifiers.extend(choices.into_iter().enumerate());
        gates.insert(candidate.gate());
        if wanted || known != (modifiers.len(), gates.len()) {
            let words = words.into_iter().map(str::to_owned).collect();
            let instance = Instance { words, operands: operands(candidate, rng) };
            let new = Drawn { instance, gates: gates_of(candidate) };
            if !wanted || counts(&new) { &mut drawn } else { &mut others }.push(new);
        }
    }
    drawn.extend(others.into_iter().take(quota.instances));
    drawn
}

/// A `mov` from a special register, or from the first of a numbered group.
pub(super) fn special_register(register: &SpecialRegister) -> Drawn {
    let ty = &register.ty().keyword()[1..];
    let suffix = match SpecialRegister::named(register.name()) {
        None => "0",
        Some(it) if it.is_vector() => ".x",
        Some(_) => "",
    };
    let source = Token::Text(format!("{}{suffix}", register.name()));
    let instance = Instance {
        words: vec!["mov".to_owned(), ty.to_owned()],
        operands: vec![vec![Token::Register(ty)], vec![source]],
    };
    Drawn { instance, gates: vec![register.gate()] }
}

fn modifier<'a>(slot: &'a Slot, rng: &mut Rng) -> Option<&'a str> {
    let written = !slot.optional || rng.bool();
    rng.choice(slot.values.iter()).map(|value| &**value).filter(|_| written)
}

fn gates_of(candidate: &Candidate) -> Vec<Gate> {
    let mut gates = vec![candidate.gate()];
    for rule in &candidate.form().rules {
        let mut asks_about_operands = false;
        if let Some(condition) = &rule.when {
            condition
                .for_each_atom(&mut |it| asks_about_operands |= matches!(it, Test::Operand(..)));
        }
        if let (Demand::Needs(gate) | Demand::Removed(gate), true) =
            (&rule.demand, asks_about_operands)
        {
            gates.push(Logic::All(vec![candidate.gate(), gate.clone()]));
        }
    }
    gates
}

fn operands(candidate: &Candidate, rng: &mut Rng) -> Vec<Vec<Token>> {
    let mut draw = |group: &Group| {
        let written = !group.optional || rng.bool();
        written
            .then(|| grouped(group.layout, &candidate.operands()[group.operands.clone()], rng))?
    };
    candidate.groups().iter().filter_map(&mut draw).collect()
}

fn grouped(layout: Layout, members: &[Expected], rng: &mut Rng) -> Option<Vec<Token>> {
    let mut draw = |(at, member): (usize, &Expected)| {
        (at == 0 || !member.optional || rng.bool()).then(|| operand(member, rng))?
    };
    let parts: Vec<_> = members.iter().enumerate().filter_map(&mut draw).collect();
    (!parts.is_empty()).then(|| match layout {
        Layout::Plain | Layout::Pair => parts.join(&Token::text("|")),
        Layout::Address | Layout::Brackets => enclosed("[", &parts, "]"),
    })
}

fn enclosed(open: &str, parts: &[Vec<Token>], close: &str) -> Vec<Token> {
    [vec![Token::text(open)], parts.join(&Token::text(", ")), vec![Token::text(close)]].concat()
}

/// `None` for an operand that the module of an instance cannot declare.
fn operand(expected: &Expected, rng: &mut Rng) -> Option<Vec<Token>> {
    if expected.role().is_address() {
        return address(expected, rng);
    }
    // Only the callee decides what else a call may have, and ours takes and returns nothing.
    if expected.optional
        && (expected.takes(Kind::Any) || expected.role().writes() && expected.takes(Kind::List))
    {
        return None;
    }
    // A sampler of its own belongs to `texmode_independent`, and the modules are not in that mode.
    if expected.optional && expected.takes(Kind::Sampler) {
        return None;
    }
    let named = [
        (Kind::Label, "finish"),
        (Kind::Targets, "branches"),
        (Kind::Texture, "texture"),
        (Kind::Surface, "surface"),
        (Kind::List, "()"),
        (Kind::Any, "callee"),
    ];
    let name = named.into_iter().find(|it| expected.takes(it.0));
    if let Some((_, name)) = name.filter(|_| expected.formats.is_empty() || rng.bool()) {
        return Some(vec![Token::text(name)]);
    }
    if expected.count == 0 {
        return scalar(expected, rng);
    }
    let mut elements = vec![vec![register(expected, rng)?]; expected.count];
    if expected.has(Flag::Indexed) {
        elements[0] = vec![Token::Register("u32")];
    }
    Some(enclosed("{", &elements, "}"))
}

fn address(expected: &Expected, rng: &mut Rng) -> Option<Vec<Token>> {
    let space = *rng.choice(&expected.spaces)?;
    let base = match (space.split("::").next()?, rng.bool()) {
        ("tmem", _) | ("shared", true) => Token::Register("b32"),
        ("param", _) if space == "param::entry" || expected.role() == Role::Address => {
            Token::text("argument")
        }
        (space @ "param", _) | (space @ ("shared" | "global" | "const" | "local"), false) => {
            Token::Text(format!("{space}_data"))
        }
        _ => Token::Register("b64"),
    };
    Some(if rng.u8(..4) == 0 { vec![base, Token::text("+32")] } else { vec![base] })
}

fn scalar(expected: &Expected, rng: &mut Rng) -> Option<Vec<Token>> {
    let unusual = rng.u8(..3) == 0;
    if expected.has(Flag::Sink) && unusual {
        return Some(vec![Token::text("_")]);
    }
    let may_be_constant = expected.role() == Role::Read && !expected.has(Flag::Register);
    if (expected.has(Flag::Constant) || (may_be_constant && unusual))
        && let Some(constant) = constant(expected, rng)
    {
        return Some(vec![Token::Text(constant)]);
    }
    let mut tokens = vec![register(expected, rng)?];
    if expected.has(Flag::Negate) && rng.u8(..4) == 0 {
        tokens.insert(0, Token::text("-"));
    }
    let selectors = expected.declaration.selectors.as_deref().unwrap_or_default();
    if let Some(selector) = rng.choice(selectors).filter(|_| rng.bool()) {
        tokens.push(Token::Text(format!(".{selector}")));
    }
    Some(tokens)
}

/// Prefers the registers that every version and target can declare, so that the gate under test is
/// the instruction's.
fn register(expected: &Expected, rng: &mut Rng) -> Option<Token> {
    let types = || expected.register_types().map(|ty| &ty.keyword()[1..]);
    if expected.has(Flag::Pointer) {
        return types()
            .find(|ty| ty.ends_with("64"))
            .or_else(|| types().next())
            .map(Token::Register);
    }
    let common: Vec<_> = types().filter(|ty| !matches!(*ty, "b128" | "f16x2")).collect();
    rng.choice(common).or_else(|| types().next()).map(Token::Register)
}

fn constant(expected: &Expected, rng: &mut Rng) -> Option<String> {
    let format = rng.choice(&expected.formats)?;
    match format.class {
        Class::Float if format.name == "f32" => Some("0f3F000000".to_owned()),
        Class::Float if format.name == "f64" => Some("0d3FE0000000000000".to_owned()),
        Class::Float | Class::Packed => None,
        _ => integer(expected, rng).map(|value| value.to_string()),
    }
}

/// One of the allowed values, most often one at the end of a range.
fn integer(expected: &Expected, rng: &mut Rng) -> Option<i64> {
    let declaration = expected.declaration;
    let Some(ranges) = &declaration.values else {
        return Some(declaration.multiple.unwrap_or(1));
    };
    let range = rng.choice(&ranges.0)?;
    let steps = (range.last - range.first) / range.step;
    let anywhere = rng.i64(0..=steps);
    Some(range.first + range.step * rng.choice([0, steps, anywhere])?)
}

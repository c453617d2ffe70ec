//! Small changes that turn a valid instance into a doubtful one.

use fastrand::Rng;

use super::instance::{Instance, Token};

const REGISTER_TYPES: [&str; 14] = [
    "pred", "b8", "b16", "b32", "b64", "u16", "u32", "s32", "u64", "s64", "f16", "f16x2", "f32",
    "f64",
];
const OTHER_VALUES: [&str; 10] =
    ["0", "3", "-1", "1024", "0f3F800000", "1.5", "%tid.x", "_", "global_data", "shared_data"];

/// The modifiers that a change may bring in.
pub(super) struct Vocabulary<'a> {
    /// Those of the instance's own instruction.
    pub(super) near: &'a [&'a str],
    /// Those of the whole table.
    pub(super) all: &'a [&'a str],
}

/// A copy of `instance` with one change, if the change that was drawn applies to it.
pub(super) fn mutate(instance: &Instance, words: &Vocabulary, rng: &mut Rng) -> Option<Instance> {
    let mut mutant = instance.clone();
    if rng.bool() {
        change_modifiers(&mut mutant.words, words, rng)?;
    } else {
        change_operands(&mut mutant.operands, rng)?;
    }
    (mutant != *instance).then_some(mutant)
}

fn change_modifiers(words: &mut Vec<String>, vocabulary: &Vocabulary, rng: &mut Rng) -> Option<()> {
    let gap = rng.usize(1..=words.len());
    let modifier = rng.choice(1..words.len());
    match rng.u8(..6) {
        0 => words.insert(gap, (*rng.choice(vocabulary.all)?).to_owned()),
        1 => words.insert(gap, (*rng.choice(vocabulary.near)?).to_owned()),
        2 => words[modifier?] = (*rng.choice(vocabulary.near)?).to_owned(),
        3 => words[modifier?] = rng.choice(REGISTER_TYPES)?.to_owned(),
        4 => drop(words.remove(modifier?)),
        _ => {
            let word = words.remove(modifier?);
            words.insert(gap.min(words.len()), word);
        }
    }
    Some(())
}

fn change_operands(operands: &mut Vec<Vec<Token>>, rng: &mut Rng) -> Option<()> {
    let register = Token::Register(rng.choice(REGISTER_TYPES)?);
    let change = rng.u8(..9);
    if change == 0 {
        operands.push(vec![register]);
        return Some(());
    }
    let at = rng.choice(0..operands.len())?;
    let tokens = &mut operands[at];
    let values: Vec<_> = (0..tokens.len()).filter(|&at| is_value(&tokens[at])).collect();
    let value = rng.choice(values)?;
    match change {
        1 => drop(operands.remove(at)),
        2 => drop(tokens.splice(value..value, [tokens[value].clone(), Token::text(", ")])),
        3..6 => tokens[value] = register,
        _ => tokens[value] = Token::text(rng.choice(OTHER_VALUES)?),
    }
    Some(())
}

fn is_value(token: &Token) -> bool {
    match token {
        Token::Register(_) => true,
        Token::Text(text) => text.starts_with(|first: char| first.is_ascii_alphanumeric()),
    }
}

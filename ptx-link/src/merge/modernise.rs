//! Rewrites what an input could say under its own header but not under the merged one.

use ptx_parser::ast::{
    Body, Function, Instruction, Item, Name, Names, Operand, Pragma, Space, Statement,
    StatementKind, Type, Variable,
};
use ptx_parser::{Span, Target, Version};

use super::{Merger, Piece};

const NO_UNROLL: &str = "nounroll";

/// With `is_cut`, the output is cut into parts, so no pragma can stay at module scope.
pub(super) fn modernise(merger: &mut Merger<'_>, is_cut: bool) {
    let Merger { module, pieces: units, .. } = merger;
    let (version, target) = (module.version(), module.target());
    let all_stop_unrolling =
        !is_cut && units.iter().all(|unit| stops_unrolling(unit, &module.names));
    for unit in units {
        let own = &unit.loaded.module;
        let needs_sync =
            needs_warp_masks(version, target) && !needs_warp_masks(own.version(), own.target());
        let is_newly_required = |implied: &&Implied| {
            own.version() < implied.required_from && implied.required_from <= version
        };
        let moves_pragma = !all_stop_unrolling && stops_unrolling(unit, &module.names);
        for item in &mut unit.items {
            match item {
                Item::Pragma(pragma) if moves_pragma => {
                    pragma.strings.retain(|&text| module.names.text(text) != NO_UNROLL)
                }
                Item::Function(Function { body: Some(body), .. }) => {
                    body.statements
                        .retain(|statement| !matches!(statement.kind, StatementKind::Target(_)));
                    if needs_sync {
                        add_warp_masks(body, &mut module.names);
                    }
                    for implied in IMPLIED.iter().filter(is_newly_required) {
                        spell_out(implied, body, &mut module.names);
                    }
                    if moves_pragma {
                        stop_unrolling(body, &mut module.names);
                    }
                }
                _ => {}
            }
        }
    }
}

/// Whether `shfl` and `vote` are refused without `.sync`.
fn needs_warp_masks(version: Version, target: Target) -> bool {
    version >= Version::new(6, 4) && target.number() >= 70
}

/// The old forms act on whichever threads execute them together, which is what `activemask` gives.
fn add_warp_masks(body: &mut Body, names: &mut Names) {
    for statement in std::mem::take(&mut body.statements) {
        let Some((mut instruction, mnemonic)) = statement
            .instruction()
            .and_then(|&old| Some((old, with_sync(names.text(old.mnemonic))?)))
        else {
            body.statements.push(statement);
            continue;
        };
        let mask = unused_name(&statement, body, names);
        let pool = &mut body.operands;
        let mut read_mask =
            Instruction::new(names.symbol("activemask.b32"), pool.list([Operand::Name(mask)]));
        read_mask.guard = instruction.guard.map(|guard| pool.push(pool.get(guard), Span::NONE));
        let operands: Vec<_> = pool.iter(instruction.operands).collect();
        instruction.operands = pool.list(operands.into_iter().chain([Operand::Name(mask)]));
        instruction.mnemonic = names.symbol(&mnemonic);
        let replacement = [
            StatementKind::OpenScope,
            StatementKind::Variable(Box::new(Variable::new(Space::Reg, Type::B32, mask))),
            StatementKind::Instruction(read_mask),
            StatementKind::Instruction(instruction),
            StatementKind::CloseScope,
        ];
        body.statements.extend(replacement.map(|kind| Statement { kind, span: statement.span }));
    }
}

fn with_sync(mnemonic: &str) -> Option<String> {
    let (opcode, modifiers) = mnemonic.split_once('.')?;
    let is_old = matches!(opcode, "shfl" | "vote")
        && modifiers.split('.').all(|modifier| modifier != "sync");
    is_old.then(|| format!("{opcode}.sync.{modifiers}"))
}

/// A register name that hides none of the statement's operands.
fn unused_name(statement: &Statement, body: &Body, names: &mut Names) -> Name {
    let mut used = Vec::new();
    statement.kind.walk_operands(&body.operands, &mut |_, operand| used.extend(operand.name()));
    let stem = names.name("%active");
    (0..).map(|number| stem.numbered(number)).find(|name| !used.contains(name)).unwrap_or(stem)
}

/// A modifier that was implied up to a version, and must be written from then on.
struct Implied {
    required_from: Version,
    /// The mnemonic with the modifier, for one that lacks it.
    spell_out: fn(&str) -> Option<String>,
}

const IMPLIED: [Implied; 2] = [
    Implied { required_from: Version::new(3, 2), spell_out: with_rounding },
    Implied { required_from: Version::new(6, 3), spell_out: with_aligned },
];

fn with_rounding(mnemonic: &str) -> Option<String> {
    let modifiers = mnemonic.strip_prefix("mad.").filter(|rest| rest.contains("f32"))?;
    let rounds = modifiers.split('.').any(|modifier| matches!(modifier, "rn" | "rz" | "rm" | "rp"));
    (!rounds).then(|| format!("mad.rn.{modifiers}"))
}

fn with_aligned(mnemonic: &str) -> Option<String> {
    let lacks_it = mnemonic.starts_with("wmma.") && !mnemonic.contains(".aligned");
    lacks_it.then(|| mnemonic.replacen(".sync", ".sync.aligned", 1))
}

fn spell_out(implied: &Implied, body: &mut Body, names: &mut Names) {
    for statement in &mut body.statements {
        if let StatementKind::Instruction(instruction) = &mut statement.kind
            && let Some(explicit) = (implied.spell_out)(names.text(instruction.mnemonic))
        {
            instruction.mnemonic = names.symbol(&explicit);
        }
    }
}

fn stops_unrolling(unit: &Piece<'_>, names: &Names) -> bool {
    let says_so =
        |pragma: &Pragma| pragma.strings.iter().any(|&text| names.text(text) == NO_UNROLL);
    unit.items.iter().any(|item| matches!(item, Item::Pragma(pragma) if says_so(pragma)))
}

/// The head of every loop has a label, and at any other label the pragma does nothing.
fn stop_unrolling(body: &mut Body, names: &mut Names) {
    let pragma = StatementKind::Pragma(Box::new(Pragma::new(names.symbol(NO_UNROLL))));
    for statement in std::mem::take(&mut body.statements) {
        let is_label = matches!(statement.kind, StatementKind::Label(_));
        body.statements.push(statement);
        body.statements.extend(is_label.then(|| pragma.clone().into()));
    }
}

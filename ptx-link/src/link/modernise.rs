//! Rewrites what an input could say under its own header but not under the merged one.

use ptx_parser::ast::{
    Body, Function, Instruction, Item, Name, Names, Operand, Pragma, Space, Statement,
    StatementKind, Type, Variable,
};
use ptx_parser::{Span, Target, Version};

use super::program::{Program, Unit};

const NO_UNROLL: &str = "nounroll";

pub(super) fn modernise(program: &mut Program<'_>) {
    let Program { module, units, .. } = program;
    let (version, target) = (module.version(), module.target());
    let all_stop_unrolling = units.iter().all(|unit| stops_unrolling(unit, &module.names));
    for unit in units {
        let own = &unit.loaded.module;
        let needs_sync =
            needs_warp_masks(version, target) && !needs_warp_masks(own.version(), own.target());
        let needs_aligned = own.version() < WMMA_ALIGNED && version >= WMMA_ALIGNED;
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
                    if needs_aligned {
                        align_wmma(body, &mut module.names);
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
        read_mask.guard = instruction.guard.map(|guard| pool.push(pool[guard], Span::NONE));
        let operands = pool[instruction.operands].to_vec();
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

/// From this version on, `wmma` must say the `.aligned` that it always meant.
const WMMA_ALIGNED: Version = Version::new(6, 3);

fn align_wmma(body: &mut Body, names: &mut Names) {
    for statement in &mut body.statements {
        let StatementKind::Instruction(instruction) = &mut statement.kind else { continue };
        let mnemonic = names.text(instruction.mnemonic);
        if mnemonic.starts_with("wmma.") && !mnemonic.contains(".aligned") {
            instruction.mnemonic = names.symbol(&mnemonic.replacen(".sync", ".sync.aligned", 1));
        }
    }
}

fn stops_unrolling(unit: &Unit<'_>, names: &Names) -> bool {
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

//! Plants one fault at a time in the corpus's kernels, and counts how many the default rules find.
//!
//! The places are chosen by their instructions alone, whatever the rules' analyses can see of them.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use ptx_parser::ast::{Body, Function, Instruction, Operand};
use ptx_parser::flow::{Cfg, Effects};
use ptx_parser::isa::{Mnemonic, Mnemonics};
use ptx_parser::lint::{Level, Levels, lint};
use ptx_parser::scope::{Bindings, Globals};
use ptx_parser::{CheckOptions, Module, Source};
use testsuite::corpus;

/// How many places each fault is planted at in one module, at most.
const PLACES: usize = 6;

/// Gives the text that replaces an instruction, without the last semicolon.
type Plant = fn(&Site) -> Option<String>;

const FAULTS: &[(&str, &str, Plant)] = &[
    ("uninitialised-register", "the only write of a register is removed", remove_only_write),
    ("divergent-barrier", "odd threads skip an aligned barrier", skip_barrier),
    ("divergent-collective", "odd threads skip a collective", skip_collective),
    (
        "shared-memory-race",
        "a barrier between shared accesses, one of them a store, is removed",
        |it| it.separates_accesses.then(|| NOTHING.into()),
    ),
    ("misaligned-access", "an access to a variable moves by one byte", |it| displace(it, 1)),
    ("out-of-bounds-access", "an access to a variable moves by 1 MiB", |it| displace(it, 1 << 20)),
    ("wrong-state-space", "an access through a register names another space", change_space),
    ("missing-proxy-fence", "a bulk copy's source is stored to just before", store_before_copy),
    ("missing-proxy-fence", "a `fence.proxy.async` is removed", |it| {
        remove(it, "fence.proxy.async")
    }),
    ("missing-wgmma-fence", "an accumulator is written just before", write_accumulator),
    ("missing-wgmma-fence", "a `wgmma.fence` is removed", |it| remove(it, "wgmma.fence")),
];

/// Prints a table. With `misses`, also each place where a fault was not found.
pub(crate) fn run(misses: bool) -> Result<()> {
    let mut counts = vec![(0, 0); FAULTS.len()];
    let mut random = fastrand::Rng::with_seed(1);
    for entry in corpus::entries()? {
        let source = Source::new(&entry.name, entry.text()?);
        let module = ptx_parser::check(&source, &CheckOptions::default()).into_result()?.0;
        for ((rule, _, plant), (planted, found)) in FAULTS.iter().zip(&mut counts) {
            let before = findings(&module, rule)?;
            for (range, replacement) in random.choose_multiple(edits(&module, *plant), PLACES) {
                let mut text = source.text().to_owned();
                text.replace_range(range.clone(), &replacement);
                // A fault that ptxas would refuse is none for a lint to find.
                let checked = ptx_parser::check(&Source::new("", text), &CheckOptions::default());
                let Ok((faulty, _)) = checked.into_result() else { continue };
                *planted += 1;
                if findings(&faulty, rule)? > before {
                    *found += 1;
                } else if misses {
                    println!("{}: {rule}: {}", source.place(range.clone()), &source.text()[range]);
                }
            }
        }
    }
    println!("| Rule | Fault | Planted | Found | Rate |\n|---|---|---|---|---|");
    for ((rule, fault, _), (planted, found)) in FAULTS.iter().zip(counts) {
        println!(
            "| `{rule}` | {fault} | {planted} | {found} | {:.0}% |",
            100.0 * f64::from(found) / f64::from(planted)
        );
    }
    Ok(())
}

fn findings(module: &Module, rule: &str) -> Result<usize> {
    let mut levels = Levels::default();
    levels.set("all", Level::Allow)?;
    levels.set(rule, Level::Warn)?;
    Ok(lint(module, &levels).len())
}

/// An instruction, with what a fault needs to know of it.
struct Site<'a> {
    module: &'a Module,
    body: &'a Body,
    instruction: &'a Instruction,
    mnemonic: &'a str,
    table: &'a Mnemonic,
    text: &'a str,
    /// Whether it has one result, which nothing else writes and something reads.
    is_only_write: bool,
    /// Whether it is a barrier that may be needed.
    separates_accesses: bool,
}

impl<'a> Site<'a> {
    fn operand_text(&self, id: ptx_parser::ast::OperandId) -> Option<String> {
        Some(self.module.place(self.body.operands.span(id))?.text().to_owned())
    }

    /// For `ld` or `st` with a named space: that space, and the register or variable and offset in brackets.
    fn access(&self) -> Option<(&'a str, String, i64)> {
        let position = ["st", "ld"].iter().position(|&it| Some(it) == self.table.opcode())?;
        let address =
            self.body.operands.get(self.instruction.operands.get(position)?).children().get(0)?;
        let address = self.body.operands.get(address);
        let offset = if let Operand::Offset(_, offset) = address { offset } else { 0 };
        Some((self.table.modifier("space")?, self.module.names.string(address.name()?), offset))
    }
}

/// Every edit that plants a fault in a module.
fn edits(module: &Module, plant: Plant) -> Vec<(Range<usize>, String)> {
    let (globals, mut mnemonics) = (Globals::new(module), Mnemonics::default());
    let mut edits = Vec::new();
    for (function, body) in module.functions().filter_map(|it| Some((it, it.body.as_ref()?))) {
        let only_writes = only_writes(module, &globals, function, body, &mut mnemonics);
        let cfg = Cfg::new(body, &Bindings::new(function, &globals, &module.names), &module.names);
        for (at, instruction) in body.instructions() {
            let Some(place) = module.place(body.statements[at].span) else { continue };
            let site = Site {
                module,
                body,
                instruction,
                mnemonic: module.names.text(instruction.mnemonic),
                table: mnemonics.resolve(&module.names, instruction.mnemonic),
                text: place.text(),
                is_only_write: only_writes[at],
                separates_accesses: separates_accesses(module, body, &cfg, at),
            };
            edits.extend(plant(&site).map(|replacement| (place.range(), replacement)));
        }
    }
    edits
}

fn only_writes(
    module: &Module,
    globals: &Globals,
    function: &Function,
    body: &Body,
    mnemonics: &mut Mnemonics,
) -> Vec<bool> {
    let bindings = Bindings::new(function, globals, &module.names);
    let effects = Effects::new(body, &bindings, &module.names, mnemonics);
    let mut uses = vec![(0, 0); bindings.locals().len()];
    for at in 0..body.statements.len() {
        effects.reads(at).iter().for_each(|read| uses[read.register.index()].0 += 1);
        effects.writes(at).iter().for_each(|write| uses[write.register.index()].1 += 1);
    }
    let is_only = |at| matches!(effects.writes(at), [write] if matches!(uses[write.register.index()], (1.., 1)));
    (0..body.statements.len()).map(is_only).collect()
}

/// Whether a statement is a barrier that some path passes between two uses of shared memory, at least one of them a
/// store, with no other barrier between. Whether their addresses meet is not asked.
fn separates_accesses(module: &Module, body: &Body, cfg: &Cfg, barrier: usize) -> bool {
    let mnemonic = |at: usize| {
        body.statements[at].instruction().map_or("", |it| module.names.text(it.mnemonic))
    };
    let is_any = |at, names: &[&str]| names.iter().any(|name| mnemonic(at).starts_with(name));
    let of_block = |at| is_any(at, &["bar.sync", "bar.red", "barrier.sync"]);
    let stops = |at| of_block(at) || mnemonic(at) == mnemonic(barrier);
    let uses_shared = |&at: &usize| {
        mnemonic(at).contains(".shared") && is_any(at, &["ld", "st", "atom", "red", "cp.", "wmma"])
    };
    let reached = |forwards: bool| {
        let (mut pending, mut seen) = (vec![barrier], BTreeSet::new());
        while let Some(at) = pending.pop() {
            let block = cfg.block_of(at);
            let next: Vec<_> = match (forwards, cfg.statements(block)) {
                (true, own) if at + 1 < own.end => vec![at + 1],
                (false, own) if at > own.start => vec![at - 1],
                (true, _) => cfg
                    .successors(block)
                    .iter()
                    .filter_map(|&it| cfg.statements(it).next())
                    .collect(),
                (false, _) => cfg
                    .predecessors(block)
                    .iter()
                    .filter_map(|&it| cfg.statements(it).last())
                    .collect(),
            };
            pending.extend(next.into_iter().filter(|&it| !stops(it) && seen.insert(it)));
        }
        Vec::from_iter(seen.into_iter().filter(uses_shared))
    };
    (of_block(barrier) || is_any(barrier, &["bar.warp.sync"]))
        && !is_any(barrier, &["bar.red"])
        && {
            let sides = [reached(false), reached(true)];
            sides.iter().all(|side| !side.is_empty())
                && sides.concat().iter().any(|&at| !is_any(at, &["ld", "wmma.load"]))
        }
}

const NOTHING: &str = ".pragma \"nounroll\"";

fn remove_only_write(site: &Site) -> Option<String> {
    site.is_only_write.then(|| NOTHING.into())
}

fn remove(site: &Site, mnemonic: &str) -> Option<String> {
    site.mnemonic.starts_with(mnemonic).then(|| NOTHING.into())
}

fn skip_barrier(site: &Site) -> Option<String> {
    let aligned = ["bar.sync", "bar.red", "bar.arrive", "barrier.sync.aligned"];
    aligned.iter().any(|it| site.mnemonic.starts_with(it)).then(|| skip_odd_threads(site))
}

fn skip_collective(site: &Site) -> Option<String> {
    let is_barrier = site.mnemonic.starts_with("bar") && !site.mnemonic.starts_with("bar.warp");
    (site.mnemonic.contains(".sync") && !is_barrier).then(|| skip_odd_threads(site))
}

fn skip_odd_threads(site: &Site) -> String {
    let test = "{ .reg .b32 lane; .reg .pred odd; mov.u32 lane, %tid.x; and.b32 lane, lane, 1;";
    format!(
        "{test} setp.ne.u32 odd, lane, 0; @odd bra skipped; {}; skipped: }} {NOTHING}",
        site.text
    )
}

/// Every address outside global memory leads into a variable or parameter.
fn displace(site: &Site, bytes: i64) -> Option<String> {
    let (space, name, offset) = site.access()?;
    let is_byte = site.table.modifier("type")?.len() == 2 && site.table.modifier("vec").is_none();
    let (open, close) = (site.text.find('[')?, site.text.find(']')?);
    (space != "global" && !(is_byte && bytes == 1))
        .then(|| format!("{}[{name}+{}{}", &site.text[..open], offset + bytes, &site.text[close..]))
}

fn change_space(site: &Site) -> Option<String> {
    let (space, name, _) = site.access()?;
    let other = if space == "local" { ".shared" } else { ".local" };
    name.starts_with('%').then(|| site.text.replacen(&format!(".{space}"), other, 1))
}

fn store_before_copy(site: &Site) -> Option<String> {
    let mut source = None;
    site.table.operands(&site.body.operands, site.instruction, |operand| {
        if operand.name == "src" && operand.space.is_some_and(|it| it.starts_with("shared")) {
            source = site.operand_text(operand.id);
        }
    });
    let source =
        source.filter(|_| site.mnemonic.starts_with("cp.") && site.mnemonic.contains(".bulk"))?;
    Some(format!("st.shared.u32 [{}], 0; {}", source.trim_matches(['[', ']']), site.text))
}

fn write_accumulator(site: &Site) -> Option<String> {
    let accumulators =
        site.instruction.operands.get(0).filter(|_| site.mnemonic.starts_with("wgmma.mma"))?;
    let first = site.operand_text(site.body.operands.get(accumulators).children().get(0)?)?;
    Some(format!("not.b32 {first}, {first}; {}", site.text))
}

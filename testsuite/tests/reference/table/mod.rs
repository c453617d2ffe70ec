//! The ISA table against ptxas.
//!
//! Instances are drawn from every form and tried on both sides of their gates, and our validator and
//! ptxas must give the same verdict on each. Mutants of the valid ones then look for what the table
//! allows by mistake. The `all` tests take minutes and run only with `--ignored`.
//!
//! `PTX_SEED` changes the seed, and `PTX_OPCODES` keeps only the instructions whose names start with
//! one of its words.

mod draw;
mod instance;
mod judge;
mod mutate;
mod platform;
mod trial;

use std::collections::BTreeSet;
use std::env;

use anyhow::{Result, ensure};
use fastrand::Rng;
use ptx_parser::isa::SpecialRegister;
use ptx_parser::isa::rows::{self, Opcode};
use testsuite::{Trial, test};

use self::draw::{Drawn, Quota};
use self::judge::Depth;
use self::mutate::{Vocabulary, mutate};
use self::platform::{Frontiers, Platform};
use self::trial::{Case, Outcome, report, try_cases};

/// How much a run tries.
#[derive(Clone, Copy)]
struct Effort {
    quota: Quota,
    /// At how many places each gate is crossed.
    crossings: usize,
    /// How far ptxas goes on the newest platform of each instance.
    depth: Depth,
    mutants_per_instance: usize,
}

const SAMPLE: Effort = Effort {
    quota: Quota { instances: 3, exhaustive: false },
    crossings: 1,
    depth: Depth::Check,
    mutants_per_instance: 3,
};
const ALL: Effort = Effort {
    quota: Quota { instances: 12, exhaustive: true },
    crossings: usize::MAX,
    depth: Depth::Assemble,
    mutants_per_instance: 10,
};

/// The share of the mutants that ptxas refuses which we may let through.
const MISSED_MUTANTS: f64 = 0.005;

pub(crate) fn tests() -> Vec<Trial> {
    vec![
        test("table::sample::instances", || instances_agree(SAMPLE)),
        test("table::sample::mutants", || mutants_are_caught(SAMPLE)),
        test("table::all::instances", || instances_agree(ALL)).with_ignored_flag(true),
        test("table::all::mutants", || mutants_are_caught(ALL)).with_ignored_flag(true),
    ]
}

fn seeded() -> Result<Rng> {
    Ok(Rng::with_seed(env::var("PTX_SEED").map_or(Ok(1), |seed| seed.parse())?))
}

/// A form or a special register, with its instances.
struct Row {
    name: String,
    /// The modifiers of all forms of its instruction.
    modifiers: Vec<&'static str>,
    drawn: Vec<Drawn>,
}

fn draw_rows(quota: Quota, frontiers: &mut Frontiers, rng: &mut Rng) -> Vec<Row> {
    let starts = env::var("PTX_OPCODES").unwrap_or_default();
    let wanted = |name: &str| starts.split(' ').any(|start| name.starts_with(start));
    let mut is_valid = |drawn: &Drawn| {
        home(drawn, frontiers).is_some_and(|home| drawn.instance.our_error(home).is_none())
    };
    let mut rows = Vec::new();
    for opcode in rows::all().filter(|it| wanted(it.name)) {
        rows.extend(opcode.forms.iter().map(|form| Row {
            name: format!("{} at line {}", opcode.name, form.line),
            modifiers: modifiers([opcode]),
            drawn: draw::instances(opcode, form, quota, rng, &mut is_valid),
        }));
    }
    rows.extend(SpecialRegister::ALL.iter().filter(|it| wanted(it.name())).map(|register| Row {
        name: register.name().to_owned(),
        modifiers: Vec::new(),
        drawn: vec![draw::special_register(register)],
    }));
    rows
}

fn instances_agree(effort: Effort) -> Result<()> {
    let (mut rng, mut frontiers) = (seeded()?, Frontiers::default());
    let rows = draw_rows(effort.quota, &mut frontiers, &mut rng);
    let mut cases = Vec::new();
    for (row, Row { drawn, .. }) in rows.iter().enumerate() {
        for drawn in drawn {
            let home = home(drawn, &mut frontiers);
            for platform in platforms(drawn, &mut frontiers, effort.crossings, &mut rng) {
                let depth = if Some(platform) == home { effort.depth } else { Depth::Check };
                cases.push(Case { row, instance: drawn.instance.clone(), platform, depth });
            }
        }
    }
    let outcomes = try_cases(cases)?;
    let valid = outcomes.iter().filter(|it| it.both_accept());
    let proven: BTreeSet<_> = valid.clone().map(|it| it.case.row).collect();
    println!("{} rows, {} cases, {} of them valid", rows.len(), outcomes.len(), valid.count());
    let unproven = rows.iter().enumerate().filter(|(row, _)| !proven.contains(row));
    let mut faults: Vec<_> =
        unproven.map(|(_, it)| format!("{}: no valid instance", it.name)).collect();
    faults.extend(report(outcomes.iter().filter(|it| it.we_miss() || it.we_refuse_wrongly())));
    ensure!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    Ok(())
}

/// The newest platform on which the instance's modifiers exist.
fn home(drawn: &Drawn, frontiers: &mut Frontiers) -> Option<Platform> {
    frontiers.of(drawn.gates[0].clone()).ends.map(|[_, newest]| newest)
}

fn platforms(
    drawn: &Drawn,
    frontiers: &mut Frontiers,
    crossings: usize,
    rng: &mut Rng,
) -> BTreeSet<Platform> {
    let mut platforms = BTreeSet::new();
    for gate in &drawn.gates {
        let frontier = frontiers.of(gate.clone());
        let count = crossings.min(frontier.crossings.len());
        platforms.extend(rng.choose_multiple(&frontier.crossings, count).into_iter().flatten());
        platforms.extend(frontier.ends.iter().flatten());
    }
    platforms
}

fn mutants_are_caught(effort: Effort) -> Result<()> {
    let (mut rng, mut frontiers) = (seeded()?, Frontiers::default());
    let all = modifiers(rows::all());
    let mut cases = Vec::new();
    let rows = draw_rows(effort.quota, &mut frontiers, &mut rng);
    for (row, Row { modifiers, drawn, .. }) in rows.iter().enumerate() {
        let vocabulary = Vocabulary { near: modifiers, all: &all };
        for drawn in drawn {
            let Some(platform) = home(drawn, &mut frontiers) else { continue };
            let mutants = (0..effort.mutants_per_instance)
                .filter_map(|_| mutate(&drawn.instance, &vocabulary, &mut rng));
            cases.extend(mutants.map(|instance| Case {
                row,
                instance,
                platform,
                depth: effort.depth,
            }));
        }
    }
    let outcomes = try_cases(cases)?;
    let such = |test: fn(&Outcome) -> bool| outcomes.iter().filter(move |it| test(it));
    let invalid = such(Outcome::ptxas_refuses).count();
    let missed = such(Outcome::we_miss).count();
    println!("ptxas tolerates:\n{}", report(such(Outcome::we_refuse_wrongly)).join("\n"));
    println!("we miss:\n{}", report(such(Outcome::we_miss)).join("\n"));
    let summary =
        format!("of {} mutants ptxas refuses {invalid}, and we miss {missed}", outcomes.len());
    println!("{summary}");
    ensure!(invalid > 0 && missed as f64 <= MISSED_MUTANTS * invalid as f64, "{summary}");
    Ok(())
}

/// Every modifier of these instructions, once.
fn modifiers(opcodes: impl IntoIterator<Item = &'static Opcode>) -> Vec<&'static str> {
    let slots = opcodes.into_iter().flat_map(|it| &it.forms).flat_map(|form| &form.slots);
    let words: BTreeSet<_> = slots.flat_map(|slot| slot.values.iter().map(|it| &**it)).collect();
    words.into_iter().collect()
}

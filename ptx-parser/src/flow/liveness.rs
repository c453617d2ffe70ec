//! Which registers hold a value that may still be read.

use super::{Block, Budget, Cfg, Effects, Guard, Lists};
use crate::scope::{Bindings, Declaration, LocalId};

/// Where each register is live.
///
/// A guarded write leaves the old value alive. Within a block, though, it supplies the reads under the same
/// guard, and together with a write under the opposite guard it replaces the old value. A function's `.reg`
/// results are live at its exit.
///
/// The exact answer can be quadratic in the size of the function. Past a fixed number of steps for each
/// statement, the remaining registers that are live into any block count as live into all.
#[derive(Clone, Debug)]
pub struct Liveness {
    /// For each register, the blocks at whose start it is live, in ascending order.
    live_in: Lists<Block>,
    live_out: Lists<Block>,
    /// The registers that the budget did not cover.
    everywhere: Vec<bool>,
    dead: Vec<bool>,
}

impl Liveness {
    /// Analyses the function that the three arguments describe.
    pub fn new(bindings: &Bindings, cfg: &Cfg, effects: &Effects) -> Self {
        let registers = bindings.locals().len();
        let (exposed, replaced) = summarise_blocks(bindings, cfg, effects);
        let mut this = Self {
            live_in: Lists::with_capacity(registers, 0),
            live_out: Lists::with_capacity(registers, 0),
            everywhere: Vec::with_capacity(registers),
            dead: vec![false; cfg.statement_count()],
        };
        let mut search = Search::new(cfg);
        for register in 0..registers {
            let finished = search.run(register, &exposed[register], &replaced[register]).is_some();
            this.everywhere.push(!finished);
            for (found, lists) in [
                (&mut search.live_in, &mut this.live_in),
                (&mut search.live_out, &mut this.live_out),
            ] {
                found.sort_unstable();
                found.drain(..).for_each(|block| lists.push(block));
                lists.close();
            }
        }
        this.find_dead_writes(cfg, effects);
        this
    }

    /// Whether the value that a register holds at the start of a block may be read.
    pub fn is_live_in(&self, block: Block, register: LocalId) -> bool {
        self.holds(&self.live_in, block, register)
    }

    /// Whether the value that a register holds at the end of a block may be read.
    pub fn is_live_out(&self, block: Block, register: LocalId) -> bool {
        self.holds(&self.live_out, block, register)
    }

    /// Whether a statement writes registers, and nothing reads what it writes.
    ///
    /// It can then be removed if it is also [pure](Effects::is_pure).
    pub fn is_dead(&self, statement: usize) -> bool {
        self.dead[statement]
    }

    fn holds(&self, lists: &Lists<Block>, block: Block, register: LocalId) -> bool {
        self.everywhere[register.index()] || lists[register.index()].binary_search(&block).is_ok()
    }

    fn find_dead_writes(&mut self, cfg: &Cfg, effects: &Effects) {
        // What the statements further down have decided about each register, and in which block.
        let mut decided = vec![None; self.everywhere.len()];
        for block in cfg.blocks() {
            for at in cfg.statements(block).rev() {
                let is_live = |register: LocalId| match decided[register.index()] {
                    Some((there, live)) if there == block => live,
                    _ => self.is_live_out(block, register),
                };
                let writes = effects.writes(at);
                let dead = !writes.is_empty() && !writes.iter().any(|it| is_live(it.register));
                self.dead[at] = dead;
                if effects.overwrites(at) {
                    writes
                        .iter()
                        .for_each(|it| decided[it.register.index()] = Some((block, false)));
                }
                for read in effects.reads(at) {
                    decided[read.register.index()] = Some((block, true));
                }
            }
        }
    }
}

/// What the statements so far have done to one register. Positions are statement indices.
#[derive(Clone, Copy, Default)]
struct History {
    exposed_in: Option<Block>,
    replaced_in: Option<Block>,
    last_write: Option<usize>,
    last_guarded_write: Option<(usize, Guard)>,
}

/// For each register, the blocks that read the value it has at their start, and those that replace it.
fn summarise_blocks(
    bindings: &Bindings,
    cfg: &Cfg,
    effects: &Effects,
) -> (Lists<Block>, Lists<Block>) {
    let mut histories = vec![History::default(); bindings.locals().len()];
    let (mut exposed, mut replaced) = (Vec::new(), Vec::new());
    for at in 0..cfg.statement_count() {
        let (block, guard) = (cfg.block_of(at), effects.guard(at));
        // Whether this block has written the register under a guard whose predicate has not changed since.
        let written_under = |histories: &[History], register: usize, guard: Option<Guard>| {
            histories[register].last_guarded_write.is_some_and(|(there, earlier)| {
                Some(earlier) == guard
                    && cfg.block_of(there) == block
                    && histories[earlier.predicate.index()].last_write < Some(there)
            })
        };
        for register in effects.reads(at).iter().map(|read| read.register.index()) {
            let History { exposed_in, replaced_in, .. } = histories[register];
            if ![exposed_in, replaced_in].contains(&Some(block))
                && !written_under(&histories, register, guard)
            {
                histories[register].exposed_in = Some(block);
                exposed.push((register, block));
            }
        }
        for register in effects.writes(at).iter().map(|write| write.register.index()) {
            let whole = effects.writes_whole_registers(at);
            let completes = written_under(&histories, register, guard.map(Guard::opposite));
            let history = &mut histories[register];
            if (effects.overwrites(at) || whole && completes) && history.replaced_in != Some(block)
            {
                history.replaced_in = Some(block);
                replaced.push((register, block));
            }
            history.last_write = Some(at);
            history.last_guarded_write = guard.filter(|_| whole).map(|guard| (at, guard));
        }
    }
    let results =
        bindings.locals().filter(|(_, it)| matches!(it.declaration, Declaration::Result(_)));
    exposed.extend(results.map(|(id, _)| (id.index(), cfg.exit())));
    (Lists::grouped(histories.len(), &exposed), Lists::grouped(histories.len(), &replaced))
}

/// The walk from a register's reads back to its writes.
struct Search<'a> {
    cfg: &'a Cfg,
    budget: Budget,
    /// For each block, the last register that did not need to be followed to its start, or to its end.
    start_done: Vec<usize>,
    end_done: Vec<usize>,
    live_in: Vec<Block>,
    live_out: Vec<Block>,
}

impl<'a> Search<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        let none = vec![usize::MAX; cfg.blocks().len()];
        let budget = Budget::new(cfg.statement_count());
        Self {
            cfg,
            budget,
            start_done: none.clone(),
            end_done: none,
            live_in: vec![],
            live_out: vec![],
        }
    }

    /// Fills `live_in` and `live_out`, unless the budget ends.
    fn run(&mut self, register: usize, exposed: &[Block], replaced: &[Block]) -> Option<()> {
        for block in exposed.iter().chain(replaced) {
            self.start_done[block.index()] = register;
        }
        self.live_in.extend(exposed);
        let mut next = 0;
        while let Some(&block) = self.live_in.get(next) {
            next += 1;
            self.budget.spend(self.cfg.predecessors(block).len())?;
            for &before in self.cfg.predecessors(block) {
                if std::mem::replace(&mut self.end_done[before.index()], register) != register {
                    self.live_out.push(before);
                }
                if std::mem::replace(&mut self.start_done[before.index()], register) != register {
                    self.live_in.push(before);
                }
            }
        }
        Some(())
    }
}

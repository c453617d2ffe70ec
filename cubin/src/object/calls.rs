//! `.nv.callgraph` and `.nv.prototype`.

use rustc_hash::FxHashMap;

use super::Object;
use crate::Result;
use crate::elf::{Allowance, Role};
use crate::error::damaged;

/// The four lists of a call graph. Functions are indices into the object's symbols.
#[derive(Default)]
pub(crate) struct Calls<'a> {
    /// Caller and callee. An alias counts as calling its function.
    pub(crate) direct: Vec<(usize, usize)>,
    /// A function whose address is taken, and its prototype, which is empty for a kernel.
    pub(crate) targets: Vec<(usize, &'a str)>,
    /// A function that calls through a pointer, and the call's prototype.
    pub(crate) indirect: Vec<(usize, &'a str)>,
    /// A function, and one whose address it takes.
    pub(crate) addresses: Vec<(usize, usize)>,
    /// The contents of `.nv.prototype`.
    pub(crate) prototypes: Vec<(usize, &'a str)>,
}

fn pairs(data: &[u8]) -> Result<impl Iterator<Item = (u32, u32)>> {
    let (pairs, []) = data.as_chunks::<8>() else {
        return Err(damaged("its call graph is cut short"));
    };
    Ok(pairs.iter().map(|pair| u64::from_le_bytes(*pair)).map(|it| (it as u32, (it >> 32) as u32)))
}

impl<'a> Object<'a> {
    pub(super) fn read_calls(&mut self) -> Result<()> {
        let names = self.elf.symbol_names()?;
        let mut allowance = Allowance::of(self.elf.bytes);
        let mut known = FxHashMap::default();
        let mut prototype = |offset| -> Result<&'a str> {
            if let Some(&text) = known.get(&offset) {
                return Ok(text);
            }
            let text = str::from_utf8(allowance.string(names, offset)?);
            Ok(*known
                .entry(offset)
                .or_insert(text.map_err(|_| damaged("a prototype is not text"))?))
        };
        let mut calls = Calls::default();
        let mut list = 0;
        for (first, second) in pairs(self.elf.data_of(Role::CallGraph))? {
            if first == 0 {
                list = second.wrapping_neg();
                continue;
            }
            let function = self.named_function(first)?;
            match list {
                1 => calls.direct.push((function, self.named_function(second)?)),
                2 => calls.targets.push((function, prototype(second)?)),
                3 => calls.indirect.push((function, prototype(second)?)),
                4 => calls.addresses.push((function, self.named_function(second)?)),
                _ => return Err(damaged("its call graph has an unknown list")),
            }
        }
        for (function, offset) in pairs(self.elf.data_of(Role::Prototypes))? {
            calls.prototypes.push((self.named_function(function)?, prototype(offset)?));
        }
        for &(function, prototype) in calls.targets.iter().chain(&calls.prototypes) {
            self.symbols[function].prototype = Some(prototype).filter(|it| !it.is_empty());
        }
        self.calls = calls;
        Ok(())
    }
}

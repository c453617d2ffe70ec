//! A relocatable cubin as the linker sees it: symbols, and what they refer to.

mod calls;
mod references;
mod symbol;

use std::fmt;

pub(crate) use self::calls::Calls;
pub(crate) use self::references::Places;
pub use self::references::Reference;
pub use self::symbol::{Binding, Kind, Space, Symbol};
use crate::Result;
use crate::attributes::{info, records};
use crate::elf::{Elf, Home, RawSymbol, Role};
use crate::error::damaged;

/// A cubin from `ptxas -c`, for any architecture. It borrows the file's bytes.
pub struct Object<'a> {
    pub(crate) elf: Elf<'a>,
    /// The ELF symbol table.
    pub(crate) table: Vec<RawSymbol<'a>>,
    /// For each entry of `table`, its index in `symbols`.
    listed: Vec<Option<u32>>,
    pub(crate) symbols: Vec<Symbol<'a>>,
    pub(crate) calls: Calls<'a>,
    /// For each section of code, the index in `symbols` of the function that it holds.
    functions: Vec<Option<u32>>,
    is_arch_specific: bool,
}

impl<'a> Object<'a> {
    /// Reads the file's tables. Nothing is copied.
    ///
    /// # Errors
    /// [`Error::Damaged`](crate::Error::Damaged), if `bytes` is not a cubin, is cut short or
    /// contradicts itself.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let table = elf.symbols(false)?;
        let mut symbols = Vec::new();
        let mut listed = Vec::with_capacity(table.len());
        for (entry, raw) in (0..).zip(&table) {
            let symbol = Symbol::of(raw, entry)?;
            listed.push(symbol.is_some().then_some(symbols.len() as u32));
            symbols.extend(symbol);
        }
        let mut object = Self {
            is_arch_specific: elf.is_arch_specific()?,
            functions: Vec::new(),
            calls: Calls::default(),
            elf,
            table,
            listed,
            symbols,
        };
        object.find_functions()?;
        object.read_needs()?;
        object.read_calls()?;
        Ok(object)
    }

    /// The functions, kernels and variables that it defines or declares.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    /// Each function that calls through a pointer, by its index in [`symbols`](Self::symbols),
    /// with the prototype of the call.
    pub fn indirect_calls(&self) -> &[(usize, &'a str)] {
        &self.calls.indirect
    }

    /// The SM number that it was assembled for.
    pub fn sm(&self) -> u16 {
        self.elf.sm()
    }

    /// Whether it is for an `a` target.
    pub fn is_arch_specific(&self) -> bool {
        self.is_arch_specific
    }

    /// Whether it still has to be linked. Otherwise it has no variables among its symbols.
    pub fn is_relocatable(&self) -> bool {
        self.elf.is_relocatable()
    }

    /// Each function, and whether the assembler has marked a spill in it. Saving a caller's registers is none.
    pub fn spills(&self) -> impl Iterator<Item = (&Symbol<'a>, bool)> {
        const SPILL: u32 = 1;
        let sections = self.elf.sections.iter();
        sections.filter(|it| it.role == Role::FunctionInfo && !it.is_mercury()).filter_map(
            |section| {
                let records = records(section.data).map_while(Result::ok);
                let annotations = records.filter(|it| it.attribute() == info::ANNOTATIONS);
                let mut kinds = annotations.flat_map(|it| it.payload().step_by(2));
                Some((&self.symbols[self.function_in(section.info)?], kinds.any(|it| it == SPILL)))
            },
        )
    }

    /// The index in `symbols` of an entry of the ELF symbol table.
    pub(crate) fn listed(&self, entry: u32) -> Option<usize> {
        Some((*self.listed.get(entry as usize)?)? as usize)
    }

    /// The function whose code is in `section`.
    pub(crate) fn function_in(&self, section: u32) -> Option<usize> {
        Some((*self.functions.get(section as usize)?)? as usize)
    }

    pub(crate) fn raw(&self, symbol: usize) -> &RawSymbol<'a> {
        &self.table[self.symbols[symbol].entry as usize]
    }

    /// The function or kernel that an attribute or the call graph names.
    fn named_function(&self, entry: u32) -> Result<usize> {
        self.listed(entry)
            .filter(|&symbol| self.symbols[symbol].kind.is_code())
            .ok_or_else(|| damaged("it describes a function that it does not have"))
    }

    fn find_functions(&mut self) -> Result<()> {
        self.functions = vec![None; self.elf.sections.len()];
        for (index, section) in (0..).zip(&self.elf.sections) {
            if section.role == Role::Code && !section.is_mercury() {
                // Below sm_90 the top byte counts the registers.
                let function = self.named_function(section.info & 0xff_ffff)?;
                if self.raw(function).home != Home::Section(index) {
                    return Err(damaged("a function does not lie in its own section"));
                }
                self.functions[index as usize] = Some(function as u32);
                self.symbols[function].registers = section.info >> 24;
            }
        }
        Ok(())
    }

    fn read_needs(&mut self) -> Result<()> {
        for record in records(self.elf.data_of(Role::ModuleInfo)) {
            let record = record?;
            if let attribute @ (info::REGISTERS | info::FRAME_SIZE) = record.attribute() {
                let [entry, value] = record.words()?;
                let function = self.named_function(entry)?;
                match attribute {
                    info::REGISTERS => self.symbols[function].registers = value,
                    _ => self.symbols[function].frame = value,
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut object = f.debug_struct("Object");
        object.field("sm", &self.sm()).field("symbols", &self.symbols).finish_non_exhaustive()
    }
}

//! Loads and stores of every width, through names and through pointers.

use super::{Writer, one_in, pick};

/// Memory at a register or a name.
#[derive(Debug, Clone)]
pub(super) struct Region {
    pub(super) base: String,
    /// The state space with its dot; empty for a generic address.
    pub(super) space: &'static str,
    pub(super) size: u32,
    pub(super) align: u32,
}

impl Region {
    /// A region of the size and alignment that pointer arguments promise.
    pub(super) fn whole(base: &str, space: &'static str) -> Region {
        Region { base: base.to_owned(), space, size: 32, align: 16 }
    }
}

/// The shape of one load or store.
#[derive(Clone, Copy)]
struct Access {
    offset: u32,
    element: u32,
    lanes: u32,
}

impl Access {
    fn size(self) -> u32 {
        self.element * self.lanes
    }

    fn mnemonic(self, opcode: &str, region: &Region, kind: char) -> String {
        let vector = if self.lanes > 1 { format!(".v{}", self.lanes) } else { String::new() };
        format!("{opcode}{}{vector}.{kind}{}", region.space, self.element * 8)
    }
}

fn operand(lanes: &[String]) -> String {
    if let [only] = lanes { only.clone() } else { format!("{{{}}}", lanes.join(", ")) }
}

impl Writer<'_> {
    pub(super) fn local_array(&mut self) {
        let name = self.name("array");
        emit!(self, ".local .align 16 .b8 {name}[32];");
        let region = Region::whole(&name, ".local");
        self.write_all(&region);
        let local = self.fresh(64);
        emit!(self, "mov.u64 {local}, {name};");
        self.add_views(Region { base: local, ..region });
    }

    pub(super) fn shared_array(&mut self) {
        let (start, mine) = (self.fresh(64), self.fresh(64));
        emit!(self, ".shared .align 16 .b8 rows[{}];", 32 * self.kernel.threads);
        emit!(self, "mov.u64 {start}, rows;\nmad.wide.u32 {mine}, %thread, 32, {start};");
        let region = Region::whole(&mine, ".shared");
        self.write_all(&region);
        self.add_views(region);
    }

    /// An array that is declared in the middle of a body, and too little aligned to be passed on.
    pub(super) fn late_array(&mut self) {
        let (name, local) = (self.name("array"), self.fresh(64));
        emit!(self, ".local .align 8 .b8 {name}[32];\nmov.u64 {local}, {name};");
        let region = Region { align: 8, ..Region::whole(&local, ".local") };
        self.write_all(&region);
        self.add_views(region);
    }

    /// Reads a table that nothing writes, under the name of a function's static variable.
    pub(super) fn constant_table(&mut self) {
        let (name, base) =
            (format!("_ZZ{}E{}", self.kernel.name, self.rng.u32(..)), self.fresh(64));
        let bytes = Vec::from_iter((0..self.rng.u32(20..=32)).map(|_| self.rng.u8(..).to_string()));
        self.tables += &format!(".global .align 16 .b8 {name}[32] = {{{}}};\n", bytes.join(", "));
        let (opcode, space) = pick(&mut self.rng, &[("mov", ".global"), ("cvta.global", "")]);
        emit!(self, "{opcode}.u64 {base}, {name};");
        let region = Region::whole(&base, space);
        match self.rng.u32(..3) {
            0 => self.walk(&region, false),
            1 => self.read_all(&region),
            _ => self.touch(&region, false),
        }
    }

    /// Makes a region usable both in its own state space and through a generic pointer.
    pub(super) fn add_views(&mut self, region: Region) {
        let generic = self.fresh(64);
        emit!(self, "cvta{}.u64 {generic}, {};", region.space, region.base);
        self.regions.push(Region { base: generic, space: "", ..region.clone() });
        self.regions.push(region);
    }

    /// A register that points to a whole region: a known one, or either of two.
    pub(super) fn pointer(&mut self) -> String {
        let is_whole = |it: &&Region| it.space.is_empty() && (it.size, it.align) == (32, 16);
        if !self.regions.iter().any(|it| is_whole(&it)) {
            self.local_array();
        }
        let bases = Vec::from_iter(self.regions.iter().filter(is_whole).map(|it| it.base.clone()));
        let (first, second) = (pick(&mut self.rng, &bases), pick(&mut self.rng, &bases));
        let chosen = self.fresh(64);
        match self.rng.u32(..10) {
            0 => emit!(self, "selp.b64 {chosen}, {first}, {second}, {};", self.condition()),
            1 => {
                let condition = self.condition();
                emit!(self, "mov.b64 {chosen}, {first};\n@{condition} mov.b64 {chosen}, {second};");
            }
            2 => {
                let cell = self.name("cell");
                emit!(self, ".local .b64 {cell};\nst.local.b64 [{cell}], {first};");
                emit!(self, "ld.local.b64 {chosen}, [{cell}];");
            }
            _ => return first,
        }
        chosen
    }

    /// One load from, or store to, any place of a region.
    pub(super) fn touch(&mut self, region: &Region, writable: bool) {
        let offset = self.rng.u32(..region.size);
        let offset = offset - offset % pick(&mut self.rng, &[1, 4, 4, 8, 16]);
        let mut access = self.access_at(region, offset);
        let region = match self.rng.u32(..8) {
            _ if !region.base.starts_with('%') => region.clone(),
            0 => self.at_unknown_offset(region, &mut access),
            1 | 2 => self.at_folded_offset(region, &mut access),
            _ => region.clone(),
        };
        // Accesses to `.param` variables cannot have a guard.
        let guard = if region.space == ".param" { String::new() } else { self.maybe_guard() };
        match writable && self.rng.bool() {
            true => self.store(&region, access, &guard),
            false => self.load(&region, access, &guard),
        }
    }

    /// Walks a pointer over a region, which gives one register many values.
    pub(super) fn walk(&mut self, region: &Region, writable: bool) {
        let (cursor, end, more) = (self.fresh(64), self.fresh(64), self.fresh(1));
        let label = self.name("$L");
        emit!(self, "mov.b64 {cursor}, {};", region.base);
        emit!(self, "add.s64 {end}, {cursor}, {};\n{label}:", region.size);
        let access = Access { offset: 0, element: region.align.min(8), lanes: 1 };
        self.load(&Region { base: cursor.clone(), ..region.clone() }, access, "");
        if writable && self.rng.bool() {
            self.store(&Region { base: cursor.clone(), ..region.clone() }, access, "");
        }
        emit!(self, "add.s64 {cursor}, {cursor}, {};", access.size());
        let exit = self.name("$L");
        if one_in(&mut self.rng, 3) {
            emit!(self, "@{} bra {exit};", self.condition());
        }
        emit!(self, "setp.lt.u64 {more}, {cursor}, {end};");
        match self.rng.bool() {
            true => emit!(self, "@{more} bra {label};\n{exit}:"),
            false => emit!(self, "@!{more} bra {exit};\nbra {label};\n{exit}:"),
        }
    }

    pub(super) fn write_all(&mut self, region: &Region) {
        for access in self.tiling(region) {
            self.store(region, access, "");
        }
    }

    pub(super) fn read_all(&mut self, region: &Region) {
        for access in self.tiling(region) {
            self.load(region, access, "");
        }
    }

    fn at_unknown_offset(&mut self, region: &Region, access: &mut Access) -> Region {
        let places = 1u32 << (region.size / access.size()).ilog2();
        let (index, bytes, base) = (self.fresh(32), self.fresh(64), self.fresh(64));
        emit!(self, "and.b32 {index}, {}, {};", self.state(), places - 1);
        emit!(self, "mul.wide.u32 {bytes}, {index}, {};", access.size());
        emit!(self, "add.s64 {base}, {}, {bytes};", region.base);
        access.offset = 0;
        Region { base, ..region.clone() }
    }

    fn at_folded_offset(&mut self, region: &Region, access: &mut Access) -> Region {
        let base = self.fresh(64);
        let opcode = if access.offset < region.align { "or.b64" } else { "add.s64" };
        emit!(self, "{opcode} {base}, {}, {};", region.base, access.offset);
        access.offset = 0;
        Region { base, ..region.clone() }
    }

    fn tiling(&mut self, region: &Region) -> Vec<Access> {
        let (mut accesses, mut offset) = (Vec::new(), 0);
        while offset < region.size {
            let access = self.access_at(region, offset);
            offset += access.size();
            accesses.push(access);
        }
        accesses
    }

    fn access_at(&mut self, region: &Region, offset: u32) -> Access {
        loop {
            let element = pick(&mut self.rng, &[1, 2, 4, 4, 4, 8, 8]);
            let access = Access { offset, element, lanes: pick(&mut self.rng, &[1, 1, 2, 4]) };
            let size = access.size();
            if size <= region.align && offset.is_multiple_of(size) && offset + size <= region.size {
                return access;
            }
        }
    }

    /// The type letter of an access, and the bits of its registers, which may be more than it moves.
    fn register_for(&mut self, access: Access) -> (char, u32) {
        let bits = access.element * 8;
        if bits >= 32 && one_in(&mut self.rng, 4) {
            return ('f', bits);
        }
        let widest = if access.lanes == 1 { 64 } else { 32 };
        let wanted = pick(&mut self.rng, &[16, 16, 32, widest]);
        (pick(&mut self.rng, &['b', 'u', 's']), wanted.max(bits))
    }

    fn load(&mut self, region: &Region, access: Access, guard: &str) {
        let (kind, mut bits) = self.register_for(access);
        // ptxas lets the sign of such a parameter show beyond the 16 bits of its register.
        if (region.space, kind, access.element) == (".param", 's', 1) {
            bits = bits.max(32);
        }
        let lane = |_| if guard.is_empty() { self.fresh(bits) } else { self.value(bits) };
        let lanes = Vec::from_iter((0..access.lanes).map(lane));
        let mnemonic = access.mnemonic("ld", region, kind);
        emit!(self, "{guard}{mnemonic} {}, [{}+{}];", operand(&lanes), region.base, access.offset);
        for lane in lanes {
            self.absorb(&lane, bits);
        }
    }

    fn store(&mut self, region: &Region, access: Access, guard: &str) {
        let (kind, bits) = self.register_for(access);
        let literal = one_in(&mut self.rng, 6);
        let lane = |_| match kind {
            _ if !literal => self.value(bits),
            'f' => format!("{}.5", self.rng.i8(..)),
            's' => self.rng.i8(..).to_string(),
            _ => (self.rng.u64(..) >> (64 - access.element * 8)).to_string(),
        };
        let lanes = Vec::from_iter((0..access.lanes).map(lane));
        let mnemonic = access.mnemonic("st", region, kind);
        emit!(self, "{guard}{mnemonic} [{}+{}], {};", region.base, access.offset, operand(&lanes));
    }
}

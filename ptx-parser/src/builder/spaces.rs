//! Fits the pointers that `emit` and `raw` are given to the state space and alignment that the instruction expects.

use super::arrays::SWIZZLE_ALIGNMENT;
use super::function::FunctionBuilder;
use super::pointer::{Address, Mode, Window};
use super::value::Arg;
use crate::ast::{self, Operand, OperandId, Operands, Space};
use crate::isa::{Mnemonic, OperandUse, Role, Semantics, typed};

/// The instructions that reach shared memory through descriptors, which are plain numbers.
const DESCRIPTOR_READERS: [&str; 3] = ["wgmma.mma_async", "tcgen05.mma", "tcgen05.cp"];

impl FunctionBuilder<'_> {
    /// Gives an instruction that names no state space that of its pointers, if it has a form for that.
    pub(super) fn with_space_of_pointers(
        &mut self,
        instruction: typed::Instruction<Arg>,
    ) -> typed::Instruction<Arg> {
        let addresses = instruction.operands().filter(|(_, role, _)| role.is_address());
        let mut windows = addresses.map(|(_, _, arg)| arg.pointer.map(|facts| facts.window));
        let Some(Some(window)) = windows.next() else { return instruction };
        let words = match window {
            _ if windows.any(|other| other != Some(window)) => &[][..],
            Window::Generic => &[],
            Window::Shared => &[".shared", ".shared::cta", ".shared::cluster"],
            _ => &[window.keyword()],
        };
        let (codec, names) = (&mut self.builder.codec, &mut self.builder.module.names);
        let exists = |it: &typed::Instruction<Arg>| {
            codec.encode(&it.map(|arg| arg.operand), names, &mut Operands::default()).is_ok()
        };
        let mut placed =
            words.iter().filter_map(|word| instruction.with_default("space", &word[1..]));
        placed.find(exists).unwrap_or(instruction)
    }

    /// Converts, aligns and checks each of `args` that is a pointer and that the instruction takes as an address.
    /// Conversions are added at once, so the instruction has to be added afterwards.
    #[track_caller]
    pub(super) fn fit_pointers(&mut self, instruction: &ast::Instruction, args: &[Arg]) {
        let names = &self.builder.module.names;
        let mnemonic = self.builder.mnemonics.resolve(names, instruction.mnemonic).clone();
        let opcode = mnemonic.opcode().unwrap_or_default();
        if DESCRIPTOR_READERS.iter().any(|reader| opcode.starts_with(reader)) {
            self.builder.arrays.align_untracked(Space::Shared, SWIZZLE_ALIGNMENT);
        }
        let mut uses = Vec::new();
        mnemonic.operands(&self.draft().body.operands, instruction, |it| uses.push(it));
        for used in uses {
            let is_box = opcode.ends_with(".tensor") && matches!(used.name, "dst" | "src");
            let Some((id, address)) = pointer_in(&self.draft().body.operands, used.id, args) else {
                if is_box {
                    self.builder.arrays.align_untracked(Space::Shared, SWIZZLE_ALIGNMENT);
                }
                continue;
            };
            if !used.role.is_address() {
                self.builder.arrays.lose_track(address);
            } else if is_box {
                self.align_box(address);
            } else if let Some(bytes) = self.access_bytes(instruction, used).filter(|&it| it == 32)
            {
                self.need_alignment(address, bytes);
            }
            if matches!(used.role, Role::Store | Role::Modify) {
                self.check_writable(address);
            }
            if used.role.is_address() && matches!(opcode, "ld" | "ldu" | "st" | "atom" | "red") {
                self.check_order_is_named(instruction, address);
            }
            let must_be_shared = used.space == Some("shared") || used.name == "mbar";
            if must_be_shared && address.facts.window != Window::Generic {
                self.reach(address, Window::Cluster);
            }
            let fitted = match address_window(&mnemonic, used).or(value_window(&mnemonic)) {
                _ if used.name == "map" => self.map_operand(address),
                Some(window) if used.role.is_address() => self.reach(address, window).operand(),
                Some(window) => {
                    let reached = self.reach(address, window);
                    Operand::Name(self.whole_register(reached).name)
                }
                None => continue,
            };
            self.draft().body.operands.set(id, fitted);
        }
    }

    #[track_caller]
    fn check_order_is_named(&mut self, instruction: &ast::Instruction, address: Address) {
        let text = self.builder.module.names.text(instruction.mnemonic);
        let is_needed = match address.facts.mode {
            Mode::Plain | Mode::ReadOnly => false,
            Mode::Volatile => text.starts_with("ld") || text.starts_with("st"),
            Mode::Ordered(..) => true,
        };
        if is_needed && !Semantics::of(text).is_ordered {
            let message = format!("this pointer is `volatile` or `ordered`, and `{text}` is not");
            self.builder.misuse(message);
        }
    }

    /// How many bytes each thread touches at an address, if the instruction itself says so.
    pub(super) fn access_bytes(
        &self,
        instruction: &ast::Instruction,
        used: OperandUse,
    ) -> Option<u32> {
        let text = self.builder.module.names.text(instruction.mnemonic);
        let pool = &self.builder.drafts[self.index].body.operands;
        match text.split('.').next()? {
            _ if used.name == "mbar" => Some(8),
            "ldmatrix" | "stmatrix" => Some(16),
            "ld" | "ldu" | "st" | "atom" | "red" => {
                let it = Semantics::of(text);
                let ty = it.last_type.or(it.float.map(|float| float.container()))?;
                Some(ty.bits() / 8 * u32::from(it.lanes))
            }
            "cp" => match pool.get(instruction.operands.get(2)?) {
                Operand::Constant(size) => size.integer()?.try_into().ok(),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The window in which an instruction takes an address to be; `None` for any other operand.
pub(super) fn address_window(mnemonic: &Mnemonic, used: OperandUse) -> Option<Window> {
    let can_name_space =
        mnemonic.candidates().first()?.form().slots.iter().any(|it| it.name == "space");
    match used.space? {
        // The table says where the memory has to be, also if the address is generic.
        "shared" if can_name_space && mnemonic.modifier("space").is_none() => Some(Window::Generic),
        "shared" if mnemonic.has("shared::cluster") && used.name != "src" => Some(Window::Cluster),
        word => window_named(word),
    }
}

/// The window of the address that an instruction takes as a plain value.
fn value_window(mnemonic: &Mnemonic) -> Option<Window> {
    match mnemonic.opcode()? {
        "isspacep" => Some(Window::Generic),
        "cvta" if mnemonic.has("to") => Some(Window::Generic),
        "cvta" | "mapa" | "getctarank" => {
            window_named(mnemonic.modifier("space").unwrap_or("generic"))
        }
        _ => None,
    }
}

fn window_named(word: &str) -> Option<Window> {
    match word {
        "generic" => Some(Window::Generic),
        "shared::cluster" => Some(Window::Cluster),
        _ => Window::of(Space::of_modifier(word)?),
    }
}

/// The operand at `id`, or the one in its brackets, if that is based on one of the pointers among `args`.
fn pointer_in(pool: &Operands, id: OperandId, args: &[Arg]) -> Option<(OperandId, Address)> {
    let id = if let Operand::Address(inside) = pool.get(id) { inside.get(0)? } else { id };
    let operand = pool.get(id);
    let is_its_base = |arg: &&Arg| arg.pointer.is_some() && arg.operand.name() == operand.name();
    let pointer = args.iter().find(|arg| arg.pointer.is_some() && arg.operand == operand);
    Some((id, Address::of(Arg { operand, ..*pointer.or(args.iter().find(is_its_base))? })?))
}

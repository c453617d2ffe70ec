//! What one operand must be, once the modifiers are known.

use super::matching::Reading;
use super::table::{Class, Declaration, Flag, Format, Item, Kind, Role, TypeRule};
use crate::ast::Type;

/// A set of register types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Types(u32);

impl Types {
    pub(super) fn matching(test: impl Fn(Type) -> bool) -> Self {
        Self(Type::ALL.iter().filter(|&&ty| test(ty)).fold(0, |set, &ty| set | 1 << ty as u32))
    }

    #[inline]
    pub(super) fn contains(self, ty: Type) -> bool {
        self.0 & 1 << ty as u32 != 0
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Type> {
        Type::ALL.iter().copied().filter(move |&ty| self.contains(ty))
    }
}

/// A declaration of the table with its slots filled in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Expected {
    /// The operand's name in the table.
    pub name: &'static str,
    /// Whether it may be left out.
    pub optional: bool,
    /// Its role, flags and ranges.
    pub declaration: &'static Declaration,
    /// The alternatives for its type.
    pub formats: Vec<Format>,
    /// For an address, the alternatives for its state space, as modifiers or `generic` or `tmem`.
    /// For a symbol, the state space that the instruction names.
    pub spaces: Vec<&'static str>,
    /// Its length if it is a vector, or else 0.
    pub count: usize,
    /// The registers that can hold it, or one element of it.
    pub(super) registers: Types,
    /// The scalar registers that can stand for it with nothing more to check.
    pub(super) plain: Types,
}

impl Expected {
    /// `None` if the modifiers leave the operand out.
    pub(super) fn new(reading: &Reading, item: &Item, index: usize) -> Option<Self> {
        let declarations = reading.form.declarations[index].iter();
        let declaration = &**declarations.into_iter().find(|it| reading.meets(it.when.as_ref()))?;
        let has = |flag| declaration.flags.has(flag);
        let count = declaration.count.as_ref().map_or(0, |count| reading.count(count));
        let count = usize::try_from(count).unwrap_or(0);
        let formats: Vec<_> =
            declaration.types.iter().filter_map(|it| format(reading, it, count)).collect();
        let spaces = if declaration.role.is_address() {
            declaration.types.iter().map(|rule| space(reading, rule)).collect()
        } else {
            reading.slot("space").filter(|_| has(Flag::Symbol)).into_iter().collect()
        };
        let registers = Types::matching(|ty| {
            !has(Flag::Constant) && formats.iter().any(|&format| holds(ty, format, declaration))
        });
        let is_plain = count == 0 && !has(Flag::Pointer);
        Some(Self {
            name: item.name,
            optional: item.optional,
            declaration,
            formats,
            spaces,
            count,
            registers,
            plain: if is_plain { registers } else { Types::default() },
        })
    }

    /// What the instruction does with it.
    #[inline]
    pub fn role(&self) -> Role {
        self.declaration.role
    }

    /// Whether its declaration has this flag.
    #[inline]
    pub fn has(&self, flag: Flag) -> bool {
        self.declaration.flags.has(flag)
    }

    /// Whether it may be of this kind.
    pub fn takes(&self, kind: Kind) -> bool {
        self.declaration.types.contains(&TypeRule::Other(kind))
    }

    /// The types of the registers that can hold it, or one element of it.
    pub fn register_types(&self) -> impl Iterator<Item = Type> {
        self.registers.iter()
    }

    /// Whether a vector of this length will do.
    pub(super) fn takes_length(&self, length: usize) -> bool {
        let padded = self.has(Flag::Padded) && length > self.count && matches!(length, 2 | 4);
        let braced_scalar = self.has(Flag::Bare) && self.count == 0 && length == 1;
        (length == self.count && length > 0) || padded || braced_scalar
    }

    /// Whether it can be written without braces, other than as a vector register.
    pub(super) fn takes_scalar(&self) -> bool {
        self.count == 0 || (self.count == 1 && self.has(Flag::Bare))
    }

    /// Whether it can be a constant of some kind.
    pub(super) fn takes_constants(&self) -> bool {
        self.role() == Role::Read && !self.has(Flag::Register)
    }

    /// Whether its type has literals of some kind.
    pub(super) fn has_literals(&self) -> bool {
        self.is_integral() || self.takes_float(32)
    }

    /// Whether its type has integer literals.
    pub(super) fn is_integral(&self) -> bool {
        self.formats.iter().any(|format| !matches!(format.class, Class::Float | Class::Packed))
    }

    /// Whether its type has floating-point literals of this size.
    pub(super) fn takes_float(&self, bits: u16) -> bool {
        self.formats.iter().any(|format| match format.class {
            Class::Float => matches!(format.name, "f32" | "f64"),
            Class::Bits => format.bits == bits,
            _ => false,
        })
    }
}

fn format(reading: &Reading, rule: &TypeRule, count: usize) -> Option<Format> {
    match *rule {
        TypeRule::Fixed(format) => Some(format),
        TypeRule::Slot(slot) => reading.format(slot),
        TypeRule::Wide(slot) => {
            reading.format(slot).and_then(|it| it.resized(2 * usize::from(it.bits)))
        }
        TypeRule::Part(slot) => {
            reading.format(slot).and_then(|it| it.resized(usize::from(it.bits).checked_div(count)?))
        }
        TypeRule::Space(_) | TypeRule::Other(_) => None,
    }
}

fn space(reading: &Reading, rule: &TypeRule) -> &'static str {
    match *rule {
        TypeRule::Slot(slot) => reading.slot(slot).unwrap_or("generic"),
        TypeRule::Space(space) => space,
        _ => "generic",
    }
}

/// Whether a register of type `ty` can hold a value of `format`.
fn holds(ty: Type, format: Format, declaration: &Declaration) -> bool {
    let same = &ty.keyword()[1..] == format.name;
    if same || declaration.flags.has(Flag::Exact) || ty.is_opaque() || ty == Type::Pred {
        return same;
    }
    let bits = u32::from(format.bits);
    let loose = declaration.flags.has(Flag::Loose) && format.class != Class::Packed;
    let kind_fits = match format.class {
        Class::Predicate => false,
        Class::Bits => true,
        // ptxas counts `.f16x2` among the integers wherever a modifier gives the type.
        Class::Unsigned | Class::Signed if ty == Type::F16x2 => {
            !declaration.types.contains(&TypeRule::Fixed(format))
        }
        Class::Unsigned | Class::Signed => ty.is_untyped() || ty.is_integer(),
        Class::Float | Class::Packed => ty.is_untyped(),
    };
    kind_fits && (ty.bits() == bits || (loose && ty.bits() > bits))
}

//! Summaries as bytes, for the cache. Its keys name the release, so the layout may change freely.

use ptx_parser::ast::{Linkage, Space, TargetOption, Type};
use ptx_parser::scope::UseKind;
use ptx_parser::{Target, Version};
use ptx_toolchain::Digest;

use super::{Argument, Data, Function, Global, Header, Kind, Reader, Shape, Slot, Summary, Use};

impl Summary {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes
    }

    pub(crate) fn decode(mut bytes: &[u8]) -> Option<Self> {
        Self::take(&mut bytes).filter(|_| bytes.is_empty())
    }
}

/// serde's derive macros would add to the compile time of every build script.
trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! structs {
    ($($name:ident { $($field:ident),+ })+) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)+
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(bytes)?),+ })
            }
        }
    )+};
}

structs! {
    Summary { header, globals, reserved_stems, range_variables }
    Header {
        version, target, options, address_size, has_lines, has_dwarf, uses_textures, may_poll, switches_denormals,
        is_indivisible, moves_constants, lacks_abi, digest
    }
    Global { name, linkage, is_defined, is_used, kind, uses, declaration, definition }
    Function {
        is_kernel, is_alias, signature, shape, indirect_calls, statements, pressure, uses_alloca, may_poll,
        may_fuse, has_launch_bounds, has_register_limit, has_shared, lines, readers, used_results
    }
    Data { space, opaque, size, alignment, is_managed, is_initialised, is_table }
    Reader { is_parameter, index, passes_to }
    Argument { callee, position }
    Slot { ty, vector, dimensions, size, alignment }
    Use { target, kind, count }
}

/// Types that are stored as another: how to get there, and how to get back.
macro_rules! converted {
    ($($name:ty as $stored:ty: $there:expr, $back:expr;)+) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let there: fn(&Self) -> $stored = $there;
                there(self).put(out);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let back: fn($stored) -> Option<Self> = $back;
                back(Wire::take(bytes)?)
            }
        }
    )+};
}

const USE_KINDS: [UseKind; 3] = [UseKind::Call, UseKind::Address, UseKind::Alias];

converted! {
    u8 as u64: |it| (*it).into(), |it| it.try_into().ok();
    u32 as u64: |it| (*it).into(), |it| it.try_into().ok();
    usize as u64: |it| *it as u64, |it| it.try_into().ok();
    bool as u64: |it| (*it).into(), |it| Some(it != 0);
    Shape as u64: |it| it.0, |it| Some(Shape(it));
    Version as String: |it| it.to_string(), |it| it.parse().ok();
    Target as String: |it| it.to_string(), |it| it.parse().ok();
    Type as usize: |it| *it as usize, |it| Type::ALL.get(it).copied();
    Space as usize: |it| *it as usize, |it| Space::ALL.get(it).copied();
    Linkage as usize: |it| *it as usize, |it| Linkage::ALL.get(it).copied();
    TargetOption as usize: |it| *it as usize, |it| TargetOption::ALL.get(it).copied();
    UseKind as usize: |it| *it as usize, |it| USE_KINDS.into_iter().find(|kind| *kind as usize == it);
}

/// LEB128.
impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *bytes.split_off_first()?;
            value |= Self::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Wire for Digest {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.to_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::from_bytes(bytes.split_off(..Self::SIZE)?.try_into().ok()?))
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        out.extend(self.as_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let length = usize::take(bytes)?;
        str::from_utf8(bytes.split_off(..length)?).ok().map(str::to_owned)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        self.iter().for_each(|element| element.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::take(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

impl<T: Wire> Wire for [T; 2] {
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|element| element.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some([T::take(bytes)?, T::take(bytes)?])
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl Wire for Kind {
    fn put(&self, out: &mut Vec<u8>) {
        matches!(self, Self::Function(_)).put(out);
        match self {
            Self::Function(function) => function.put(out),
            Self::Variable(data) => data.put(out),
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(match bool::take(bytes)? {
            true => Self::Function(Box::new(Wire::take(bytes)?)),
            false => Self::Variable(Wire::take(bytes)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use ptx_parser::Source;

    use super::Summary;
    use crate::input::{Loaded, Validation};

    #[test]
    fn a_summary_reads_back_and_a_cut_one_does_not() {
        let text = r#".version 8.0 .target sm_90a .address_size 64 .file 1 "k.cu"
            .extern .shared .align 16 .b8 tile[]; .visible .const .f32 c[3] = {1.0}; .global .texref t;
            .weak .func (.param .b32 r) f(.param .align 8 .b8 a[24]) { .loc 1 300 1
              ret; }
            .entry k(.param .u64 p) .maxntid 64 { .reg .b64 f$1; mov.u64 f$1, f; p1: .callprototype _ (); call f$1, p1; }"#;
        let loaded = Loaded::from_source(&Source::new("k.ptx", text), Validation::Strict);
        assert_eq!(loaded.diagnostics, []);
        let summary = Summary::of_ptx(&loaded);
        let bytes = summary.encode();
        assert!((0..bytes.len()).all(|length| Summary::decode(&bytes[..length]).is_none()));
        assert_eq!(Summary::decode(&bytes), Some(summary));
    }
}

//! A fatbin as the C++ text that nvcc compiles into its host objects.

use std::fmt::Write as _;

/// The part that a fatbin plays in a program that nvcc builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Embedding {
    /// It is a whole program.
    Whole,
    /// It is still to be linked.
    Relocatable,
    /// It is the result of a device link.
    Linked,
}

impl Embedding {
    /// The file that `fatbinary --embedded-fatbin` has to write, with the names that nvcc's stubs
    /// expect. The data is in an `asm` statement, which compiles fastest, unless `as_array`.
    pub fn source(self, fatbin: &[u8], as_array: bool) -> String {
        let section = if self == Self::Relocatable { "__nv_relfatbin" } else { ".nv_fatbin" };
        let count = fatbin.len().div_ceil(8);
        let data = match as_array {
            true => format!(
                "static const unsigned long long fatbinData[{count}] \
                 __attribute__((section(\"{section}\"))) = {{\n{}}};",
                words(fatbin, "", "ull", ",\n")
            ),
            false => format!(
                "asm(\".pushsection {section}, \\\"a\\\"\\n.balign 8\\nfatbinData:\\n\"\n\
                 {}\".popsection\\n\");\nextern const unsigned long long fatbinData[{count}];",
                assembly(fatbin)
            ),
        };
        let (linkage, name, version, inputs) = match self {
            Self::Whole => ("static", "__fatDeviceText", 1, "0"),
            Self::Relocatable => ("extern", "__FATIDNAME(__NV_MODULE_ID)", 1, "0"),
            Self::Linked => ("static", "__fatDeviceText", 2, "(void **)__cudaPrelinkedFatbins"),
        };
        format!(
            include_str!("embedded.c.in"),
            data = data,
            linkage = linkage,
            name = name,
            version = version,
            inputs = inputs
        )
    }
}

/// String literals that assemble to `bytes`.
pub(super) fn assembly(bytes: &[u8]) -> String {
    words(bytes, "\".quad ", "", "\\n\"\n")
}

fn words(bytes: &[u8], line_start: &str, suffix: &str, line_end: &str) -> String {
    const LINE_BYTES: usize = 32;
    let mut text = String::with_capacity(3 * bytes.len());
    for line in bytes.chunks(LINE_BYTES) {
        for (index, word) in line.chunks(8).enumerate() {
            let value = word.iter().rfold(0u64, |value, &byte| value << 8 | u64::from(byte));
            let _ = write!(text, "{}{value:#x}{suffix}", if index == 0 { line_start } else { "," });
        }
        text.push_str(line_end);
    }
    text
}

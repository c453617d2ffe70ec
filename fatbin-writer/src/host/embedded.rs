//! A fatbin as the C++ text that nvcc compiles into its host objects.

use std::fmt::Write as _;
use std::path::Path;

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
        let section = self.section();
        let count = fatbin.len().div_ceil(8);
        let data = match as_array {
            true => format!(
                "static const unsigned long long fatbinData[{count}] \
                 __attribute__((section(\"{section}\"))) = {{\n{}}};",
                words(fatbin, "", "ull", ",\n")
            ),
            false => self.in_assembly(&assembly(fatbin), count),
        };
        self.wrap(&data)
    }

    /// Like [`source`](Self::source) for a fatbin of `size` bytes that the assembler reads from `file`, which is
    /// quicker still.
    pub fn source_including(self, file: &Path, size: usize) -> String {
        let name = file.as_os_str().as_encoded_bytes().iter();
        let name = String::from_iter(name.map(|byte| format!("\\\\{byte:03o}")));
        let directive = format!("\".incbin \\\"{name}\\\"\\n\"\n");
        self.wrap(&self.in_assembly(&directive, size.div_ceil(8)))
    }

    fn section(self) -> &'static str {
        if self == Self::Relocatable { "__nv_relfatbin" } else { ".nv_fatbin" }
    }

    fn in_assembly(self, literals: &str, count: usize) -> String {
        format!(
            "asm(\".pushsection {}, \\\"a\\\"\\n.balign 8\\nfatbinData:\\n\"\n\
             {literals}\".popsection\\n\");\nextern const unsigned long long fatbinData[{count}];",
            self.section()
        )
    }

    fn wrap(self, data: &str) -> String {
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

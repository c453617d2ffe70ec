//! The sums and products that `cubin` finds in machine code must be those that ptxas was given.

use anyhow::{Result, ensure};
use cubin::Arithmetic::{self, Add, Multiply, MultiplyAdd};
use testsuite::{Release, Trial, test};

const OPERATIONS: [(&str, Option<Arithmetic>); 5] = [
    ("add.rn", Some(Add)),
    ("sub.rn", Some(Add)),
    ("mul.rn", Some(Multiply)),
    ("fma.rn", Some(MultiplyAdd)),
    ("selp", None),
];
/// Each with its bits, the first target that has all the operations, and a short and a long constant.
const FORMATS: [(&str, u32, u16, [&str; 2]); 6] = [
    ("f32", 32, 50, ["0xc0a00000", "0x3faf5c29"]),
    ("f64", 64, 50, ["0xc014000000000000", "0x3ff5eb851eb851ec"]),
    ("f16", 16, 53, ["0xc500", "0x3d7b"]),
    ("f16x2", 32, 53, ["0xc500c500", "0x3d7b3e31"]),
    ("bf16", 16, 90, ["0xc0a0", "0x3faf"]),
    ("bf16x2", 32, 90, ["0xc0a0c0a0", "0x3faf3fb3"]),
];

pub(crate) fn tests() -> Vec<Trial> {
    let targets = [
        (Release::V12_9, &[50, 53, 60, 61, 70][..]),
        (Release::V13_0, &[75, 80, 86, 90, 100, 120]),
        (Release::V13_5, &[75, 89, 90, 103, 110, 121]),
    ];
    let of_release = |(release, targets): (Release, &'static [u16])| {
        targets.iter().map(move |&sm| {
            test(format!("arithmetic::{}::sm_{sm}", release.name()), move || is_found(release, sm))
        })
    };
    targets.into_iter().flat_map(of_release).collect()
}

/// Operands come from registers, from constants of either length, and from a kernel's parameters.
fn is_found(release: Release, sm: u16) -> Result<()> {
    let (mut body, mut expected) = (String::new(), Vec::new());
    for (format, bits, _, [short, long]) in FORMATS.into_iter().filter(|it| it.2 <= sm) {
        let sources = [
            "ld.volatile.global.B b, [at]",
            &format!("mov.B b, {short}"),
            &format!("mov.B b, {long}"),
            "ld.param.B b, [value]",
        ];
        for ((opcode, kind), source) in
            OPERATIONS.into_iter().flat_map(|it| sources.map(|from| (it, from)))
        {
            let variants = match kind {
                Some(MultiplyAdd) => vec![
                    format!("{opcode}.{format} r, a, b, c"),
                    format!("{opcode}.{format} r, a, c, b"),
                ],
                Some(_) => vec![format!("{opcode}.{format} r, a, b")],
                None => vec![format!("{opcode}.B r, a, b, p")],
            };
            for instruction in variants {
                let line = expected.len() + 2;
                body += &format!(
                    "{{ .reg .B a, b, c, r; .loc 1 1 0
                    ld.volatile.global.B a, [at]; ld.volatile.global.B c, [at]; {source}; .loc 1 {line} 0
                    {instruction}; .loc 1 1 0
                    st.volatile.global.B [at], r; }}\n"
                )
                .replace(".B", &format!(".b{bits}"));
                expected.push((line as u32, kind, format!("{source}; {instruction}")));
            }
        }
    }
    let text = format!(
        ".version 8.0 .target sm_{} .address_size 64 .file 1 \"k\"
        .entry k(.param .b64 data, .param .b64 value) {{ .reg .b64 at; .reg .pred p;
        ld.param.b64 at, [data]; setp.eq.u64 p, at, 64; {body} }}",
        sm.min(90)
    );
    let cubin = release.tool("ptxas")?.assemble(text, &format!("sm_{sm}"), &["-c", "-lineinfo"])?;
    let found = cubin::arithmetic_by_line(&cubin)?;
    let mut faults = Vec::new();
    for (line, kind, what) in expected.into_iter().chain([(1, None, "loads and stores".to_owned())])
    {
        if !found.get(&line).into_iter().flatten().eq(&kind) {
            faults.push(format!("{what}: {:?}", found.get(&line)));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

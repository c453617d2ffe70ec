//! `ptx lint` beside `ptxas -arch=compute_XX`, which only checks, and how its cost grows with the input.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use testsuite::measure::{Usage, median, median_usage, median_usage_with_status};
use testsuite::{Release, corpus, ptx};

const RUNS: usize = 11;
const MEGABYTE: f64 = 1e6;

/// A module that grows in one way: the text before, the text for each number, and the text after.
struct Shape {
    name: &'static str,
    count: usize,
    status: i32,
    start: &'static str,
    each: fn(&mut dyn Write, usize) -> io::Result<()>,
    end: &'static str,
}

const KERNEL: &str = ".visible .entry k(.param .u64 p) {\n.reg .b64 %a;\n.reg .pred %p;\n.reg .b32 %r<9000000>;\n\
    ld.param.u64 %a, [p];\nmov.u32 %r0, %tid.x;\nsetp.eq.u32 %p, %r0, 0;\n";

const SHAPES: [Shape; 5] = [
    Shape {
        name: "one huge function",
        count: 50_000,
        status: 0,
        start: KERNEL,
        each: |out, n| {
            writeln!(out, "\tadd.u32 %r{}, %r{n}, 1;\n\tst.global.u32 [%a], %r{n};", n + 1)
        },
        end: "ret;\n}\n",
    },
    Shape {
        name: "many functions",
        count: 20_000,
        status: 0,
        start: ".func f0() { ret; }\n",
        each: |out, n| {
            let body = "\t.reg .b32 %r<2>;\n\tmov.u32 %r0, %tid.x;\n\tadd.u32 %r1, %r0, 1;";
            writeln!(out, ".visible .func f{}()\n{{\n{body}\n\tcall f{n};\n\tret;\n}}", n + 1)
        },
        end: "",
    },
    Shape {
        name: "many labels",
        count: 50_000,
        status: 0,
        start: KERNEL,
        each: |out, n| {
            writeln!(out, "$L__BB{n}:\n\tadd.u32 %r0, %r0, 1;\n\t@%p bra $L__BB{};", n / 2)
        },
        end: "ret;\n}\n",
    },
    Shape {
        name: "huge initialisers",
        count: 500_000,
        status: 0,
        start: ".global .b8 table[] = {",
        each: |out, n| write!(out, "{}, ", n % 256),
        end: "0};\n",
    },
    Shape {
        name: "many errors",
        count: 100_000,
        status: 1,
        start: KERNEL,
        each: |out, n| writeln!(out, "\tadd.u32 %r{n}, %missing{n}, 1.5;"),
        end: "ret;\n}\n",
    },
];

pub(crate) fn run() -> Result<()> {
    beside_ptxas()?;
    growth()
}

fn lint(file: &Path, flags: &[&str], status: i32) -> Result<Usage> {
    let mut command = ptx()?.command();
    median_usage_with_status(
        command.args(["lint", "--no-config", "-j1"]).args(flags).arg(file),
        1,
        status,
    )
}

fn beside_ptxas() -> Result<()> {
    let mut entries = corpus::entries()?;
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.bytes));
    let scratch = tempfile::tempdir()?;
    println!(
        "| File | MB | ptxas, CPU ms | `-A warnings` | Default rules | Memory / input: ptxas, `-A warnings`, default |"
    );
    println!("|---|---|---|---|---|---|");
    for entry in &entries[..3] {
        let mut ptxas = Release::REFERENCE.tool("ptxas")?.command();
        let arch = format!("-arch={}", entry.target.replace("sm_", "compute_"));
        ptxas
            .current_dir(&scratch)
            .arg(arch)
            .args(entry.needs_relocatable.then_some("-c"))
            .arg(&entry.path);
        // The three take turns, so that a busy spell of the machine hits them alike.
        let round = |_| {
            Ok([
                median_usage(&mut ptxas, 1)?,
                lint(&entry.path, &["-Awarnings"], 0)?,
                lint(&entry.path, &[], 0)?,
            ])
        };
        let rounds: Vec<_> = (0..RUNS).map(round).collect::<Result<_>>()?;
        let middle = |value: fn(&Usage) -> f64| {
            [0, 1, 2].map(|at| median(rounds.iter().map(|round| value(&round[at])).collect()))
        };
        let [theirs, bare, default] = middle(|usage| 1e3 * usage.cpu_seconds);
        let memory = middle(|usage| usage.peak_bytes)
            .map(|bytes| format!("{:.1}", bytes / entry.bytes as f64));
        println!(
            "| {} | {:.1} | {theirs:.0} | {bare:.0} ms, {:.1}x | {default:.0} ms, {:.1}x | {} |",
            entry.name,
            entry.bytes as f64 / MEGABYTE,
            theirs / bare,
            theirs / default,
            memory.join(", ")
        );
    }
    Ok(())
}

fn growth() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let files = ["small.ptx", "large.ptx"].map(|name| scratch.path().join(name));
    println!(
        "\n| Shape | MB | CPU ms | Peak MB | At ten times the count: size, time, memory |\n|---|---|---|---|---|"
    );
    for shape in &SHAPES {
        shape.write(&files[0], shape.count)?;
        shape.write(&files[1], 10 * shape.count)?;
        let measure = |file: &Path| -> Result<[f64; 3]> {
            let usage = lint(file, &[], shape.status)?;
            Ok([
                file.metadata()?.len() as f64 / MEGABYTE,
                1e3 * usage.cpu_seconds,
                usage.peak_bytes / MEGABYTE,
            ])
        };
        let round = |_| Ok([measure(&files[0])?, measure(&files[1])?]);
        let rounds: Vec<_> = (0..RUNS).map(round).collect::<Result<_>>()?;
        let [small, large] = [0, 1].map(|size| {
            [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[size][at]).collect()))
        });
        let factors = [0, 1, 2].map(|at| format!("{:.1}x", large[at] / small[at]));
        println!(
            "| {} | {:.1} | {:.0} | {:.0} | {} |",
            shape.name,
            small[0],
            small[1],
            small[2],
            factors.join(", ")
        );
    }
    Ok(())
}

impl Shape {
    /// The text is never held whole: a child's peak memory starts from that of this process.
    fn write(&self, path: &Path, count: usize) -> io::Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        write!(out, ".version 8.0\n.target sm_80\n.address_size 64\n{}", self.start)?;
        (0..count).try_for_each(|number| (self.each)(&mut out, number))?;
        out.write_all(self.end.as_bytes())?;
        out.flush()
    }
}

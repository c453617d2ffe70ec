//! Seeded programs of three modules with every kind of tie that a linker has to follow: direct,
//! indirect and recursive calls, weak copies, aliases, and shared, constant and literal data.
//! They are for linking only, and do nothing useful if run.

use fastrand::Rng;

const MODULES: usize = 3;
const FUNCTIONS: usize = 9;
const KERNELS: usize = 6;
const VARIABLES: usize = 8;
const STEPS: u8 = 29;
const STEPS_WITHOUT_DATA: u8 = 22;
const SPACES: [&str; 3] = ["shared", "const", "global"];

/// The text of each module, for `.target sm_{target}`.
pub(super) fn generate(seed: u64, target: u32) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let prelude = format!(
        ".version 7.0\n.target sm_{target}\n.address_size 64\n.extern .shared .align {} .b8 dynamic[];
.extern .func (.param .b64 block) malloc(.param .b64 size);\n.extern .func free(.param .b64 block);\n",
        4 << rng.u8(..6)
    );
    let mut heads = vec![prelude; MODULES];
    let mut bodies = vec![String::new(); MODULES];
    for space in SPACES {
        for index in 0..VARIABLES {
            let (alignment, size) = (4 << rng.u8(..3), 4 * rng.u8(2..6));
            let variable = format!(".{space} .align {alignment} .b8 {space}{index}[{size}]");
            for (head, linkage) in heads.iter_mut().zip(linkages(&mut rng)) {
                let has_value = space != "shared" && linkage != ".extern" && rng.bool();
                let value =
                    if has_value { format!(" = {{{}}}", rng.u8(1..)) } else { String::new() };
                *head += &format!("{linkage} {variable}{value};\n");
            }
        }
    }
    for index in 0..FUNCTIONS {
        let linkages = linkages(&mut rng);
        // nvlink finds room for the literals and shared variables of copies that give way.
        let steps = if linkages.contains(&".weak") { STEPS_WITHOUT_DATA } else { STEPS };
        for (module, linkage) in linkages.into_iter().enumerate() {
            let function = format!("{linkage} .func f{index}({})", parameter(index));
            heads[module] += &format!("{function};\n");
            if linkage != ".extern" {
                bodies[module] += &format!("{function} {}", body(&mut rng, index + 1, steps));
            }
            if linkage == ".visible" && index == 0 {
                bodies[module] += ".visible .func other_name();\n.alias other_name, f0;\n";
                bodies[module] += ".visible .entry by_alias() { call other_name; }\n";
            }
        }
    }
    for index in 0..KERNELS {
        let size = 1 + rng.u8(..40);
        let kernel =
            format!(".visible .entry k{index}(.param .b8 p[{size}]) {}", body(&mut rng, 0, STEPS));
        bodies[rng.usize(..MODULES)] += &kernel;
    }
    let (function, variable) = (rng.usize(..FUNCTIONS), rng.usize(..VARIABLES));
    // nvlink loses a pointer with an offset to a weak variable that a later input replaces.
    bodies[0] += &format!(
        ".global .u64 cell[2];\n.const .u64 table[] = {{f{function}, const{variable}, generic(cell) + 8}};\n"
    );
    heads.into_iter().zip(bodies).map(|(head, body)| head + &body).collect()
}

/// How each module declares one name.
fn linkages(rng: &mut Rng) -> [&'static str; MODULES] {
    let mut linkages = match rng.u8(..6) {
        0 => ["", "", ""],
        1 => [".weak", ".weak", ".extern"],
        2 => [".weak", ".visible", ".weak"],
        _ => [".visible", ".extern", ".extern"],
    };
    rng.shuffle(&mut linkages);
    linkages
}

/// There are two prototypes, so that an indirect call reaches only some functions.
fn parameter(function: usize) -> &'static str {
    [".param .b64 value", ""][usize::from(function.is_multiple_of(3))]
}

/// It mostly calls functions from `first_callee` on, so that recursion is rare.
fn body(rng: &mut Rng, first_callee: usize, kinds: u8) -> String {
    let steps: String =
        (0..rng.usize(1..7)).map(|index| step(rng, index, first_callee, kinds) + "\n").collect();
    format!(
        "{{ .reg .b32 %x, %r<40>; .reg .b64 %a, %b; .reg .f64 %d;
mov.u32 %x, %tid.x; mov.u64 %a, %clock64;\n{steps}st.global.u32 [%a], %x; ret; }}\n"
    )
}

fn step(rng: &mut Rng, index: usize, first_callee: usize, kinds: u8) -> String {
    let (variable, function) = (rng.usize(..VARIABLES), rng.usize(..FUNCTIONS));
    let exchange =
        |name: &str| format!("st.volatile.shared.u32 [{name}+4], %x; mov.u32 %x, {name};");
    let argument = |function| if parameter(function).is_empty() { "" } else { ", (in)" };
    match rng.u8(..kinds) {
        0..7 => exchange(&format!("shared{variable}")),
        24..27 => {
            let (alignment, size) = (4 << rng.u8(..3), 4 * rng.u8(2..5));
            format!(
                ".shared .align {alignment} .b8 own{index}[{size}]; {}",
                exchange(&format!("own{index}"))
            )
        }
        7 => exchange("dynamic"),
        8..13 if function >= first_callee || rng.u8(..12) == 0 => {
            format!(
                "{{ .param .b64 in; st.param.b64 [in], %a; call f{function}{}; }}",
                argument(function)
            )
        }
        13 if first_callee < 3 => format!(
            "{{ .param .b64 in; kind: .callprototype _ ({}); call %a{}, kind; }}",
            parameter(function),
            argument(function)
        ),
        // If a weak copy that takes its own address gives way, only ptxkit still counts it as a target.
        14 if kinds == STEPS_WITHOUT_DATA && function + 1 == first_callee => String::new(),
        14 => format!("mov.u64 %b, f{function}; st.global.u64 [%a+8], %b;"),
        15 => format!("ld.const.u32 %r0, [const{variable}+4]; add.u32 %x, %x, %r0;"),
        16 => format!(
            "mov.u64 %b, const{variable}; cvta.const.u64 %b, %b; st.global.u64 [%a+16], %b;"
        ),
        17 => format!("atom.global.add.u32 %x, [global{variable}], %x;"),
        18 => format!("bar.sync {}; mov.u32 %x, %ctaid.z;", rng.u8(..8)),
        19 => {
            let each =
                |access: fn(u8) -> String| (0..function as u8 * 4).map(access).collect::<String>();
            each(|it| format!("ld.volatile.global.u32 %r{it}, [%a];"))
                + &each(|it| format!("st.volatile.global.u32 [%a], %r{it};"))
        }
        20 => format!(
            ".local .align 4 .b8 stack{index}[{}]; mov.u32 %r0, stack{index}; add.u32 %r0, %r0, %x;
st.local.u32 [%r0], %x; ld.local.u32 %x, [stack{index}+4];",
            8 * rng.u8(2..20)
        ),
        21 if rng.bool() => "{ .param .b64 in, out; call (out), malloc, (in); }".to_owned(),
        21 => "{ .param .b64 in; st.param.b64 [in], %a; call free, (in); }".to_owned(),
        22 => format!(
            "{{ targets: .branchtargets a, b, c, d; brx.idx %x, targets; {} done: }}",
            ["a", "b", "c", "d"]
                .map(|it| format!("{it}: st.global.u32 [%a], {}; bra done; ", rng.u8(..)))
                .concat()
        ),
        27.. | 23 => format!(
            "cvt.rn.f64.u32 %d, %x; mul.rn.f64 %d, %d, 1.{}; cvt.rzi.u32.f64 %x, %d;",
            rng.u32(..)
        ),
        _ => String::new(),
    }
}

//! Any bytes as cubins, one after the other. A link that succeeds must read as a cubin.
#![no_main]

use cubin::{Object, Options, Summary, arithmetic_by_line, link, relocate_lines, resources};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\x7fELF"));
    let files: Vec<_> = starts.take(4).map(|at| &bytes[at..]).collect();
    let objects: Vec<_> = files.iter().filter_map(|file| Object::parse(file).ok()).collect();
    let Some(first) = objects.first() else { return };
    _ = relocate_lines(files[0], |_, line| line.wrapping_mul(77), |_| Default::default());
    _ = arithmetic_by_line(files[0]);
    resources(&objects);

    let mode = bytes[bytes.len() - 1];
    let mut options = Options::new(first.sm());
    options.is_arch_specific = first.is_arch_specific();
    options.keep_machine_code = true;
    (options.debug, options.relocatable) = (mode & 3 == 1, mode & 3 == 2);
    let dropped = first.symbols().iter().step_by(2).filter(|_| mode & 4 != 0);
    options.drops.extend(dropped.map(|symbol| (0, symbol.name)));
    if let Ok(linked) = link(&objects, &options) {
        // Attributes that the linker only copies may be too short.
        _ = Summary::parse(&linked.cubin);
        Object::parse(&linked.cubin).unwrap().references();
    }
});

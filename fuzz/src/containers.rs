//! What the targets for binary formats do with their input.

use fatbin_writer::{Container, Coverage, Cubin, Driver, Gpu};

/// An entry may truly be this much larger than its file; decoding it would only slow the search.
const LARGEST_DECODED: usize = 16 << 20;

/// Asks of `containers` everything that `ptx inspect` does.
pub fn inspect(containers: &[Container<'_>]) {
    let entries = containers.iter().flat_map(Container::entries);
    if entries.clone().any(|entry| entry.size() > LARGEST_DECODED) {
        return;
    }
    for entry in entries {
        let _ = (entry.identifier(), entry.ptxas_options(), entry.stored_size());
        if let Ok(contents) = entry.contents() {
            assert!(contents.len() <= entry.size().max(entry.stored_size()));
            let _ = entry.check(&contents);
        }
        entry.cubin().ok().flatten().into_iter().for_each(place_kernels);
    }
    let _ = Coverage::of(containers, Driver::known().nth(12)).to_string();
}

/// Works out each kernel's occupancy, which must stay within the multiprocessor.
pub fn place_kernels(cubin: &Cubin) {
    let gpu = Gpu::of(cubin.target());
    for best in cubin.kernels().iter().filter_map(|kernel| gpu.best_occupancy(kernel)) {
        assert!(best.percent() <= 100);
    }
}

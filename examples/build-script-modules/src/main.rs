//! Launches kernels of two modules, one for each CUDA file, and checks what they wrote.

use cudarc::driver::{CudaContext, CudaSlice, LaunchConfig};

mod gpu {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: this only tries to load NVIDIA's driver library.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        return Err("there is no NVIDIA driver to run it on".into());
    }
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let (fill, square) = (gpu::fill::Module::load(&context)?, gpu::square::Module::load(&context)?);

    let mut values = stream.alloc_zeros::<f32>(100)?;
    let config = LaunchConfig::for_num_elems(100);
    // SAFETY: neither kernel goes past the end of the buffer.
    unsafe {
        fill.run(&stream, config, values.slice_mut(40..), 60, 3.0)?;
        square.run(&stream, config, (), 100_usize, None::<&CudaSlice<f32>>, &mut values)?;
    }
    let filled = stream.clone_dtoh(&fill.module().get_global("filled", &stream)?)?;
    let expected = [[0.0; 40].as_slice(), &[9.0; 60]].concat();
    if stream.clone_dtoh(&values)? != expected || filled != 60_u32.to_le_bytes() {
        return Err("the kernels wrote wrong values".into());
    }
    println!("all values are right on {}", context.name()?);
    Ok(())
}

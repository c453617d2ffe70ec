//! Launches a kernel that `build.rs` linked and assembled, and checks what it wrote.

use cudarc::driver::{CudaContext, DeviceRepr, LaunchConfig};

mod gpu {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Bounds {
    low: f32,
    high: f32,
}

// SAFETY: it is plain data, laid out as the kernel reads it.
unsafe impl DeviceRepr for Bounds {}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{} is in a fatbin of {} bytes", gpu::kernels::scale.name, gpu::FATBIN.len());
    // SAFETY: this only tries to load NVIDIA's driver library.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        return Err("there is no NVIDIA driver to run it on".into());
    }
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = gpu::Module::load(&context)?;

    let (count, factor, bounds) = (1000_u32, 0.5, Bounds { low: 10.0, high: 400.0 });
    let values: Vec<f32> = (0..count).map(|index| index as f32).collect();
    let input = stream.clone_htod(&values)?;
    let mut output = stream.alloc_zeros::<f32>(values.len())?;
    let config = LaunchConfig::for_num_elems(count);
    // SAFETY: both buffers hold `count` floats.
    unsafe {
        module.scale(&stream, config, &mut output, &input, count, factor, gpu::ByValue(bounds))?
    };

    let expected: Vec<f32> =
        values.iter().map(|x| (x * factor).clamp(bounds.low, bounds.high)).collect();
    if stream.clone_dtoh(&output)? != expected {
        return Err("the kernel wrote wrong values".into());
    }
    println!("all {count} values are right on {}", context.name()?);
    Ok(())
}

//! Calls host code that launches a kernel, from the library that `build.rs` made.

use std::ffi::c_int;

unsafe extern "C" {
    safe fn slope() -> c_int;
    fn tabulate(table: *mut c_int, count: c_int) -> c_int;
}

fn main() -> Result<(), String> {
    println!("the slope is {}", slope());
    let mut table = [0; 100];
    // SAFETY: the table has room for that many numbers.
    let error = unsafe { tabulate(table.as_mut_ptr(), table.len() as c_int) };
    if error != 0 {
        return Err(format!("the CUDA runtime gave error {error}"));
    }
    if !table.into_iter().eq((0..100).map(|x| slope() * x + 1)) {
        return Err("the kernel wrote wrong values".into());
    }
    println!("all {} values are right", table.len());
    Ok(())
}

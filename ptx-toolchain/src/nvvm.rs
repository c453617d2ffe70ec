//! libnvvm's C interface, loaded at run time.
#![allow(unsafe_code, reason = "the foreign calls into libnvvm")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use libloading::Library;

use crate::Libdevice;

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(*mut Handle) -> c_int;
type IrVersion = unsafe extern "C" fn(*mut c_int, *mut c_int, *mut c_int, *mut c_int) -> c_int;
type AddModule = unsafe extern "C" fn(Handle, *const u8, usize, *const c_char) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
type TextSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Text = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

impl Libdevice {
    /// Compiles NVVM IR to PTX, with what it needs of libdevice. The IR gets the version that libnvvm reads, and
    /// must have no metadata of its own.
    ///
    /// # Errors
    /// What libnvvm or the system said.
    pub fn compile(&self, ir: &str) -> Result<Vec<u8>, String> {
        let bitcode = std::fs::read(&self.bitcode)
            .map_err(|error| format!("{}: {error}", self.bitcode.display()))?;
        // Every libnvvm from CUDA 10 to 13 knows this architecture.
        compile(&self.libnvvm, ir, &bitcode, c"-arch=compute_75")
    }
}

fn compile(libnvvm: &Path, ir: &str, library: &[u8], option: &CStr) -> Result<Vec<u8>, String> {
    let program = Program::new(libnvvm)?;
    let [major, minor] = program.ir_version()?;
    let ir = format!("{ir}!nvvmir.version = !{{!0}}\n!0 = !{{i32 {major}, i32 {minor}}}\n");
    program.add("nvvmAddModuleToProgram", ir.as_bytes())?;
    program.add("nvvmLazyAddModuleToProgram", library)?;
    let compile: Compile = function(program.library, "nvvmCompileProgram")?;
    // SAFETY: the handle is live, and the array holds the one NUL-terminated option that is announced.
    if unsafe { compile(program.handle, 1, [option.as_ptr()].as_ptr()) } != 0 {
        let log = program.text("nvvmGetProgramLogSize", "nvvmGetProgramLog")?;
        return Err(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned());
    }
    program.text("nvvmGetCompiledResultSize", "nvvmGetCompiledResult")
}

struct Program {
    library: &'static Library,
    handle: Handle,
}

impl Program {
    fn new(path: &Path) -> Result<Self, String> {
        // SAFETY: this is the user's own libnvvm, whose initialisers have no preconditions.
        let library = unsafe { Library::new(path) }
            .map_err(|error| format!("{}: {error}", path.display()))?;
        // It is never unloaded, because it leaves destructors for thread-local data behind.
        let library = Box::leak(Box::new(library));
        let create: Create = function(library, "nvvmCreateProgram")?;
        let mut handle = ptr::null_mut();
        // SAFETY: the function writes one handle through the pointer.
        succeeded("nvvmCreateProgram", unsafe { create(&raw mut handle) })?;
        Ok(Self { library, handle })
    }

    fn ir_version(&self) -> Result<[c_int; 2], String> {
        let get: IrVersion = function(self.library, "nvvmIRVersion")?;
        let [mut major, mut minor, mut debug_major, mut debug_minor] = [0; 4];
        // SAFETY: the function writes one number through each pointer.
        let status = unsafe {
            get(&raw mut major, &raw mut minor, &raw mut debug_major, &raw mut debug_minor)
        };
        succeeded("nvvmIRVersion", status).map(|()| [major, minor])
    }

    fn add(&self, name: &str, module: &[u8]) -> Result<(), String> {
        let add: AddModule = function(self.library, name)?;
        // SAFETY: the handle is live, the pointer and length describe `module`, and the name may be null.
        succeeded(name, unsafe { add(self.handle, module.as_ptr(), module.len(), ptr::null()) })
    }

    fn text(&self, size_name: &str, text_name: &str) -> Result<Vec<u8>, String> {
        let (get_size, get_text): (TextSize, Text) =
            (function(self.library, size_name)?, function(self.library, text_name)?);
        let mut size = 0;
        // SAFETY: the handle is live, and the function writes one size through the pointer.
        succeeded(size_name, unsafe { get_size(self.handle, &raw mut size) })?;
        let mut text = vec![0; size];
        // SAFETY: the buffer has the size that libnvvm asked for.
        succeeded(text_name, unsafe { get_text(self.handle, text.as_mut_ptr()) })?;
        Ok(text)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Ok(destroy) = function::<Create>(self.library, "nvvmDestroyProgram") {
            // SAFETY: the handle is live and is not used again.
            unsafe { destroy(&raw mut self.handle) };
        }
    }
}

fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F, String> {
    // SAFETY: each caller names the type that nvvm.h gives the function, and the library stays loaded.
    unsafe { library.get::<F>(name) }
        .map(|function| *function)
        .map_err(|error| format!("{name}: {error}"))
}

fn succeeded(name: &str, status: c_int) -> Result<(), String> {
    if status == 0 { Ok(()) } else { Err(format!("{name} failed with status {status}")) }
}

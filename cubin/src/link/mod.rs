//! Linking, in phases that each read the results of the earlier ones.

mod calls;
mod check;
mod compat;
mod data;
mod debug;
mod fields;
mod handles;
mod header;
mod info;
mod literals;
mod mercury;
mod needs;
mod program;
mod relocate;
mod sections;
mod shared;
mod symbols;

use std::collections::HashSet;
use std::num::NonZeroUsize;

use self::mercury::Mercury;
use self::program::Program;
use self::sections::Sections;
use self::symbols::Symbols;
use crate::resolve::Resolution;
use crate::{Image, Object, Result, Warning};

/// What to link for, and what to leave out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The target's SM number.
    pub sm: u16,
    /// Whether the target has the suffix `a`.
    pub is_arch_specific: bool,
    /// Keeps functions that nothing calls, for a debugger, like `nvlink -g`.
    pub debug: bool,
    /// Makes a cubin that can be linked again, like `nvlink -r`.
    pub relocatable: bool,
    /// Kernels and variables, by object index and name, that go unless something that stays refers
    /// to them. Of several definitions, name the one that wins, or all.
    pub drops: HashSet<(usize, &'a str)>,
    /// Links code for sm_100 and later, which is otherwise [`Unsupported`](crate::Error::Unsupported).
    ///
    /// nvlink generates such code anew from its second form, and this linker keeps that of ptxas.
    /// The two often differ in their scheduling, and ours has not been run on a GPU.
    pub keep_machine_code: bool,
    /// The most threads to use. The output does not depend on it.
    pub threads: NonZeroUsize,
}

impl Options<'_> {
    /// Links everything for the plain target `sm`, on one thread.
    pub fn new(sm: u16) -> Self {
        Self {
            sm,
            is_arch_specific: false,
            debug: false,
            relocatable: false,
            drops: HashSet::new(),
            keep_machine_code: false,
            threads: NonZeroUsize::MIN,
        }
    }
}

/// The result of a link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Linked {
    /// The file's bytes.
    pub cubin: Vec<u8>,
    /// What its user should know.
    pub warnings: Vec<Warning>,
}

/// Links `objects` into one cubin, as nvlink does.
///
/// # Errors
/// [`Error::Unsupported`](crate::Error::Unsupported) if only nvlink can link them. Any other
/// error is a fault of the inputs.
pub fn link(objects: &[Object<'_>], options: &Options<'_>) -> Result<Linked> {
    let image = lay_out(objects, options)?;
    Ok(Linked { cubin: image.to_vec(options.threads), warnings: image.warnings })
}

/// Like [`link`], but leaves the bytes to be written to a file, which takes less memory.
///
/// # Errors
/// As for [`link`].
pub fn lay_out<'a>(objects: &[Object<'a>], options: &Options<'_>) -> Result<Image<'a>> {
    check::inputs(objects, options)?;
    let names = Resolution::of(objects);
    check::agreement(&names)?;
    let program = Program::of(names, options)?;
    let needs = needs::of_kernels(&program)?;

    let mut sections = Sections::new(&program);
    let identity = header::add(&program, &mut sections)?;
    debug::add(&program, &mut sections)?;
    sections.add_code(&program);
    data::lay_out(&program, &mut sections)?;
    literals::lay_out(&program, &mut sections)?;
    let handles = handles::lay_out(&program, &mut sections)?;
    let shared = shared::lay_out(&program, &mut sections)?;
    let call_sections = calls::Sections::add(&program, &mut sections);
    let mercury =
        program.has_mercury().then(|| Mercury::add(&program, &mut sections)).transpose()?;

    let mut symbols = Symbols::number(&program, &mut sections)?;
    call_sections.fill(&program, &mut symbols, &mut sections);
    handles.fill(&program, &symbols, &mut sections);
    info::add(&program, &needs, &symbols, mercury.as_ref(), &mut sections)?;
    relocate::all(&program, &shared, &symbols, mercury.as_ref(), &mut sections)?;
    if let Some(mercury) = mercury {
        mercury.finish(&program, &mut symbols, &mut sections);
    }

    let mut image = sections.file.finish(identity, symbols.table)?;
    image.warnings = needs.warnings;
    Ok(image)
}

//! What the linker reads: PTX, and files that hold PTX.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use fatbin_writer::{Container, EntryKind, FileKind, find_device_code};
use ptx_parser::{Diagnostic, Diagnostics, Module, Source, Target, limits};
use ptx_toolchain::{Digest, Hasher, ToolError, read_file};

use crate::Error;
use crate::link::codes::{INVALID_INPUT, LINK_TOO_LARGE, NO_PTX, WRONG_TARGET};
use crate::link::{Judge, Loaded, too_many_range_variables};

/// One input of a link. Clones are cheap, and share the work of parsing and checking.
///
/// ```
/// use ptx_link::Input;
///
/// let input = Input::from_text("empty.ptx", ".version 8.0 .target sm_80");
/// assert_eq!(input.name(), "empty.ptx");
/// ```
#[derive(Clone)]
pub struct Input(Arc<Contents>);

struct Contents {
    name: String,
    members: Vec<Member>,
    /// What tells a static archive from others.
    archive: Option<Digest>,
    /// The whole file, if it has machine code that nvlink could take.
    machine_code: Option<Arc<[u8]>>,
}

/// One module, in each form that the input has it.
struct Member {
    name: String,
    variants: Vec<Variant>,
    has_linkable_cubin: bool,
    /// The target of each cubin, and that of the PTX it was made from.
    cubins: Vec<(Target, Target)>,
}

struct Variant {
    /// The label of an entry in a container. A lone text has none.
    label: Option<Target>,
    origin: Origin,
    /// One for each [`Judge`].
    loaded: [OnceLock<Loaded>; 2],
}

enum Origin {
    Text(Source),
    Tree(Box<Module>),
}

/// What an input contributes to a link for one architecture.
pub(crate) enum Contribution<'a> {
    /// Modules, each with its name.
    Modules(Vec<(&'a str, &'a Loaded)>),
    MachineCode(MachineCode),
}

/// An input that has relocatable machine code and no PTX. Only nvlink can finish a link with it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MachineCode {
    /// The input's name.
    pub name: String,
    /// The whole file.
    pub bytes: Arc<[u8]>,
}

impl MachineCode {
    pub(crate) fn is_device_runtime(&self) -> bool {
        is_device_runtime(&self.name)
    }
}

/// Whether a file is the library for dynamic parallelism, which counts only if it is used.
fn is_device_runtime(name: &str) -> bool {
    name.ends_with("libcudadevrt.a") || name.ends_with("cudadevrt.lib")
}

impl Input {
    /// PTX text, under the name that diagnostics will show.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Source::new(name, text).into()
    }

    /// A module that was parsed or built.
    pub fn from_module(name: impl Into<String>, module: Module) -> Self {
        Self::lone(name.into(), Origin::Tree(Box::new(module)))
    }

    /// The contents of a file: PTX, a fatbin, a cubin, a host object or a static archive.
    ///
    /// # Errors
    /// [`Error::Input`] if it is a damaged container, or an executable. Errors in PTX come from the link.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Error> {
        let name = name.into();
        let invalid =
            |why: String| Error::from(Diagnostic::error(&INVALID_INPUT, why).in_file(&name));
        let kind = match FileKind::of(bytes) {
            None | Some(FileKind::Ptx) => return Ok(Source::from_bytes(name, bytes).into()),
            Some(FileKind::Binary) => {
                return Err(invalid(
                    "an executable or shared library is linked already; \
                    `ptx inspect --extract` takes its PTX out"
                        .into(),
                ));
            }
            Some(kind) => kind,
        };
        let containers = linkable_containers(bytes).map_err(|error| invalid(error.to_string()))?;
        // Compression lets a small file stand for any amount of text.
        if ptx_bytes(&containers) > limits::SOURCE_BYTES as u64 {
            let message =
                format!("it holds more than the limit of {} bytes of PTX", limits::SOURCE_BYTES);
            return Err(Diagnostic::error(&LINK_TOO_LARGE, message).in_file(name).into());
        }
        let members = containers.iter().map(|container| Member::new(&name, container));
        let members: Vec<_> =
            members.collect::<Result<_, _>>().map_err(|error| invalid(error.to_string()))?;
        let machine_code =
            members.iter().any(|member| member.has_linkable_cubin).then(|| bytes.into());
        let archive =
            (kind == FileKind::Archive).then(|| Hasher::new("archive").field(bytes).finish());
        Ok(Self(Arc::new(Contents { name, members, archive, machine_code })))
    }

    /// The name given at creation.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Reads a file and passes it to [`Input::from_bytes`].
    ///
    /// # Errors
    /// Also if it is PTX past the limit on size, and [`Error::Environment`] if it cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = read_file(path).map_err(ToolError::io("read", path))?;
        Self::from_bytes(path.display().to_string(), &bytes)
    }

    pub(crate) fn archive(&self) -> Option<Digest> {
        self.0.archive
    }

    /// The lowest target for which the input has PTX of all its modules.
    pub(crate) fn target(&self) -> Option<Target> {
        let members = self.0.members.iter().filter(|_| !is_device_runtime(self.name()));
        members.filter_map(|member| member.variants.iter().map(Variant::target).min()).max()
    }

    pub(crate) fn contribution(
        &self,
        arch: Option<Target>,
        judge: Judge,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Contribution<'_>, Diagnostics> {
        let needs_nvlink =
            |member: &Member| member.has_linkable_cubin && member.best(arch).is_none();
        // nvlink takes whole files, so the other members of an archive go to it too.
        if let Some(bytes) = &self.0.machine_code
            && (is_device_runtime(self.name()) || self.0.members.iter().any(needs_nvlink))
        {
            return Ok(Contribution::MachineCode(MachineCode {
                name: self.name().to_owned(),
                bytes: bytes.clone(),
            }));
        }
        let mut range_variables = 0;
        let modules = self.0.members.iter().map(|member| {
            let variant = member.best(arch).ok_or_else(|| member.lacks_ptx(arch))?;
            warnings.extend(arch.and_then(|arch| member.lacks_better_ptx(arch, variant.label?)));
            let loaded = variant.load(judge);
            range_variables += loaded.range_variables;
            if range_variables > limits::RANGE_VARIABLES {
                return Err(too_many_range_variables().in_file(self.name()).into());
            }
            Ok((member.name.as_str(), loaded))
        });
        modules.collect::<Result<_, _>>().map(Contribution::Modules)
    }

    fn lone(name: String, origin: Origin) -> Self {
        let variants = vec![Variant { label: None, origin, loaded: Default::default() }];
        let members = vec![Member {
            name: name.clone(),
            variants,
            has_linkable_cubin: false,
            cubins: Vec::new(),
        }];
        Self(Arc::new(Contents { name, members, archive: None, machine_code: None }))
    }
}

impl From<Source> for Input {
    fn from(source: Source) -> Self {
        Self::lone(source.name().to_owned(), Origin::Text(source))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name()).finish()
    }
}

fn linkable_containers(bytes: &[u8]) -> Result<Vec<Container<'_>>, fatbin_writer::Error> {
    let mut containers = find_device_code(bytes)?;
    // Beside `nvcc -dc` code, the rest is the result of an earlier device link.
    if containers.iter().any(Container::is_relocatable) {
        containers.retain(Container::is_relocatable);
    }
    containers.retain(|container| !container.entries().is_empty());
    Ok(containers)
}

fn ptx_bytes(containers: &[Container<'_>]) -> u64 {
    let entries = containers.iter().flat_map(Container::entries);
    entries.filter(|entry| entry.kind().is_ptx()).map(|entry| entry.size() as u64).sum()
}

impl Member {
    fn new(file: &str, container: &Container<'_>) -> Result<Self, fatbin_writer::Error> {
        let name = container
            .member()
            .map_or_else(|| file.to_owned(), |member| format!("{file}({member})"));
        let (mut variants, mut has_linkable_cubin, mut cubins) = (Vec::new(), false, Vec::new());
        for entry in container.entries() {
            if entry.kind().is_ptx() {
                let source =
                    Source::from_bytes(format!("{name}[{}]", entry.target()), &entry.contents()?);
                variants.push(Variant {
                    label: Some(entry.target()),
                    origin: Origin::Text(source),
                    loaded: Default::default(),
                });
            } else if entry.kind() == EntryKind::Cubin {
                has_linkable_cubin = has_linkable_cubin
                    || container.is_relocatable()
                    || entry.cubin()?.is_some_and(|cubin| cubin.is_relocatable());
                // One that we cannot read must not keep the PTX beside it from being linked.
                let cubin = entry.cubin().ok().flatten();
                cubins.extend(cubin.map(|cubin| (entry.target(), cubin.ptx_target())));
            }
        }
        Ok(Self { name, variants, has_linkable_cubin, cubins })
    }

    /// The most specific variant that serves `arch`; without one, the variant that serves the most GPUs.
    fn best(&self, arch: Option<Target>) -> Option<&Variant> {
        let Some(arch) = arch else {
            return self
                .variants
                .iter()
                .min_by_key(|variant| variant.label.map(|label| (label.suffix(), label)));
        };
        let usable = self
            .variants
            .iter()
            .filter(|variant| variant.label.is_none_or(|label| label.assembles_for(arch)));
        usable.rev().max_by_key(|variant| variant.label)
    }

    /// nvlink and the driver prefer a cubin. If its PTX was for a later target than `linked`, it may hold other code.
    fn lacks_better_ptx(&self, arch: Target, linked: Target) -> Option<Diagnostic> {
        let suitable = self.cubins.iter().filter(|(cubin, _)| cubin.cubin_suits(arch));
        let &(cubin, source) = suitable.max()?;
        let name = format!("compute_{}{}", source.number(), source.suffix());
        let message = format!(
            "its PTX for {linked} is linked, but its machine code for {cubin} was compiled as {name}"
        );
        (source > linked).then(|| {
            Diagnostic::warning(&NO_PTX, message).in_file(&self.name).with_help(format!(
                "code that depends on `__CUDA_ARCH__` differs; add `-gencode arch={name},code={name}`"
            ))
        })
    }

    fn lacks_ptx(&self, arch: Option<Target>) -> Diagnostic {
        let labels: Vec<_> =
            self.variants.iter().map(|variant| variant.target().to_string()).collect();
        let error = match arch.filter(|_| !labels.is_empty()) {
            Some(arch) => Diagnostic::error(
                &WRONG_TARGET,
                format!("its PTX is for {}, not for {arch}", labels.join(", ")),
            ),
            None => Diagnostic::error(
                &NO_PTX,
                "it has no PTX, only LTO IR or machine code that is linked already",
            ),
        };
        let number = arch.map_or_else(|| "XX".to_owned(), |arch| arch.number().to_string());
        error.in_file(&self.name).with_help(format!(
            "compile it with `-dc -gencode arch=compute_{number},code=compute_{number}`"
        ))
    }
}

impl Variant {
    fn target(&self) -> Target {
        self.label.unwrap_or_else(|| self.load(Judge::Ptxas).module.target())
    }

    fn load(&self, judge: Judge) -> &Loaded {
        self.loaded[judge as usize].get_or_init(|| match &self.origin {
            Origin::Text(source) => Loaded::from_source(source, judge),
            Origin::Tree(module) => Loaded::from_module(Module::clone(module), judge),
        })
    }
}

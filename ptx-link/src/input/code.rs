//! One form of a module, as PTX or as a cubin. Each is read, parsed and summarised at most once.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use fatbin_writer::{Cubin, find_device_code};
use ptx_parser::{Diagnostic, Module, Source, Target, Version};
use ptx_toolchain::{Cache, Digest, Hasher};

use super::file::Stored;
use super::on_disk::OnDisk;
use super::{Bytes, Loaded, PtxasOptions, Validation, invalid};
use crate::Error;
use crate::summary::Summary;

/// Where summaries are kept from one process to the next.
pub(crate) trait SummaryStore: Sync {
    fn load(&self, key: Digest) -> Option<Vec<u8>>;
    fn store(&self, key: Digest, summary: &[u8]);
}

impl SummaryStore for Cache {
    fn load(&self, key: Digest) -> Option<Vec<u8>> {
        self.get(key)?.pop()
    }

    fn store(&self, key: Digest, summary: &[u8]) {
        self.put(key, &[summary]);
    }
}

pub(crate) enum Origin {
    Source(Source),
    Bytes(Bytes),
    OnDisk(OnDisk),
    Entry(Stored),
    Tree(Box<Module>),
}

/// Who wrote a module, where that changes how it is linked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provenance {
    User,
    Libdevice,
}

pub(crate) struct Ptx {
    pub(crate) name: String,
    /// What its compiler meant for ptxas.
    pub(crate) options: PtxasOptions,
    pub(crate) provenance: Provenance,
    origin: Origin,
    digest: OnceLock<Option<Digest>>,
    /// One of each for each [`Validation`].
    loaded: [OnceLock<Loaded>; 2],
    summaries: [OnceLock<Arc<Summary>>; 2],
}

impl Ptx {
    pub(crate) fn new(name: String, origin: Origin) -> Self {
        let options = match &origin {
            Origin::Entry(stored) => PtxasOptions::recorded(&stored.entry().ptxas_options()),
            _ => PtxasOptions::default(),
        };
        let (digest, loaded, summaries) = Default::default();
        Self { name, options, provenance: Provenance::User, origin, digest, loaded, summaries }
    }

    /// The label of an entry in a container. A lone text has none.
    pub(crate) fn label(&self) -> Option<Target> {
        match &self.origin {
            Origin::Entry(stored) => Some(stored.entry().target()),
            _ => None,
        }
    }

    /// Parses the text only if its header cannot be found otherwise.
    pub(crate) fn target(&self) -> Target {
        let found = match &self.origin {
            Origin::Source(source) => target_in_header(source.text().as_bytes()),
            Origin::Bytes(bytes) => target_in_header(bytes),
            Origin::OnDisk(file) => Some(file.target),
            Origin::Entry(_) => self.label(),
            Origin::Tree(module) => Some(module.target()),
        };
        found.unwrap_or_else(|| self.load(Validation::Lenient).module.target())
    }

    /// The bytes of its text.
    pub(crate) fn size(&self) -> usize {
        match &self.origin {
            Origin::Source(source) => source.text().len(),
            Origin::Bytes(bytes) => bytes.len(),
            Origin::OnDisk(file) => file.size,
            Origin::Entry(stored) => stored.entry().size(),
            Origin::Tree(module) => module.sources.iter().map(|it| it.text().len()).sum(),
        }
    }

    /// The hash of its text, if it has one that can be read.
    pub(crate) fn digest(&self) -> Option<Digest> {
        *self.digest.get_or_init(|| {
            let text: Cow<[u8]> = match &self.origin {
                Origin::Source(source) => source.text().as_bytes().into(),
                Origin::Bytes(bytes) => bytes.as_slice().into(),
                Origin::OnDisk(file) => return Some(file.digest),
                Origin::Entry(stored) => stored.entry().contents().ok()?,
                Origin::Tree(_) => return None,
            };
            Some(Digest::of(&text))
        })
    }

    /// Tells the hash of its text, to spare working it out again.
    pub(crate) fn assume_digest(&self, digest: Digest) {
        _ = self.digest.set(Some(digest));
    }

    pub(crate) fn load(&self, validation: Validation) -> &Loaded {
        let of_bytes =
            |bytes: &[u8]| Loaded::from_source(&Source::from_bytes(&self.name, bytes), validation);
        let unread = |error| Loaded::new(Module::new(Version::LATEST, self.target()), vec![error]);
        self.loaded[validation as usize].get_or_init(|| match &self.origin {
            Origin::Source(source) => Loaded::from_source(source, validation),
            Origin::Bytes(bytes) => of_bytes(bytes),
            Origin::OnDisk(file) => {
                file.read(&self.name).map_or_else(|error| unread(error.clone()), |it| of_bytes(&it))
            }
            Origin::Entry(stored) => match stored.entry().contents() {
                Ok(text) => of_bytes(&text),
                Err(error) => unread(invalid(&self.name, error)),
            },
            Origin::Tree(module) => Loaded::from_module(Module::clone(module), validation),
        })
    }

    /// Fails if its text was wanted again and has changed. Its tree is then empty, whatever its summary says.
    pub(crate) fn check_unchanged(&self) -> Result<(), Error> {
        let Origin::OnDisk(file) = &self.origin else { return Ok(()) };
        file.failure().map_or(Ok(()), |it| Err(Error::environment(it.clone())))
    }

    pub(crate) fn is_parsed(&self, validation: Validation) -> bool {
        self.loaded[validation as usize].get().is_some()
    }

    /// What validation found, if the text had to be parsed. One with any finding always has to.
    pub(crate) fn diagnostics(&self, validation: Validation) -> &[Diagnostic] {
        self.loaded[validation as usize].get().map_or(&[], |loaded| &loaded.diagnostics)
    }

    /// Empty if the module has an error.
    pub(crate) fn summary(
        &self,
        validation: Validation,
        store: Option<&dyn SummaryStore>,
    ) -> &Arc<Summary> {
        self.summary_by(validation, store, &Summary::of_ptx)
    }

    /// Does what one thread has to do for the summary: finds it in the store, or else parses the text.
    pub(crate) fn prepare_summary(&self, validation: Validation, store: Option<&dyn SummaryStore>) {
        let known = &self.summaries[validation as usize];
        if known.get().is_none() {
            match self.stored_summary(validation, store) {
                Some(summary) => _ = known.set(summary),
                None => _ = self.load(validation),
            }
        }
    }

    fn summary_key(&self, validation: Validation) -> Option<Digest> {
        Some(Hasher::new(crate::RELEASE).digest(self.digest()?).field([validation as u8]).finish())
    }

    fn stored_summary(
        &self,
        validation: Validation,
        store: Option<&dyn SummaryStore>,
    ) -> Option<Arc<Summary>> {
        Summary::decode(&store?.load(self.summary_key(validation)?)?).map(Arc::new)
    }

    pub(crate) fn summary_by(
        &self,
        validation: Validation,
        store: Option<&dyn SummaryStore>,
        summarise: &dyn Fn(&Loaded) -> Summary,
    ) -> &Arc<Summary> {
        self.summaries[validation as usize].get_or_init(|| {
            if let Some(summary) = self.stored_summary(validation, store) {
                return summary;
            }
            let loaded = self.load(validation);
            if loaded.diagnostics.iter().any(Diagnostic::is_error) {
                return Arc::default();
            }
            let summary = summarise(loaded);
            if let Some(store) = store.filter(|_| loaded.diagnostics.is_empty())
                && let Some(key) = self.summary_key(validation)
            {
                store.store(key, &summary.encode());
            }
            Arc::new(summary)
        })
    }
}

pub(super) fn target_in_header(text: &[u8]) -> Option<Target> {
    Some(find_device_code(text).ok()?.first()?.entries().first()?.target())
}

/// A cubin among the inputs.
pub(crate) struct MachineCode {
    pub(super) name: String,
    pub(super) stored: Stored,
    /// `None` inside if the entry is not compressed.
    decompressed: OnceLock<Result<Option<Vec<u8>>, Box<Diagnostic>>>,
    source_target: OnceLock<Option<Target>>,
    summary: OnceLock<Result<Arc<Summary>, Box<Diagnostic>>>,
}

impl MachineCode {
    pub(super) fn new(name: String, stored: Stored) -> Self {
        let (decompressed, source_target, summary) = Default::default();
        Self { name, stored, decompressed, source_target, summary }
    }

    pub(crate) fn target(&self) -> Target {
        self.stored.entry().target()
    }

    pub(crate) fn bytes(&self) -> Result<&[u8], Box<Diagnostic>> {
        let contents =
            || self.stored.entry().contents().map_err(|error| Box::new(invalid(&self.name, error)));
        let owned = |contents| if let Cow::Owned(bytes) = contents { Some(bytes) } else { None };
        match self.decompressed.get_or_init(|| contents().map(owned)) {
            Ok(Some(bytes)) => Ok(bytes),
            Ok(None) => {
                contents().map(|it| if let Cow::Borrowed(bytes) = it { bytes } else { &[][..] })
            }
            Err(error) => Err(error.clone()),
        }
    }

    /// The `.target` of the PTX that it was made from.
    pub(crate) fn source_target(&self) -> Option<Target> {
        *self
            .source_target
            .get_or_init(|| Some(Cubin::parse(self.bytes().ok()?).ok()?.ptx_target()))
    }

    /// One that we cannot read is not, so that it does not keep the PTX beside it from being linked.
    pub(super) fn is_relocatable(&self) -> bool {
        let object = || cubin::Object::parse(self.bytes().ok()?).ok();
        self.stored.file.containers()[self.stored.container].is_relocatable()
            || object().is_some_and(|object| object.is_relocatable())
    }

    pub(super) fn summary(&self) -> Result<Arc<Summary>, Box<Diagnostic>> {
        let summarise = || {
            let object =
                cubin::Object::parse(self.bytes()?).map_err(|it| invalid(&self.name, it))?;
            Ok(Arc::new(Summary::of_cubin(&object)))
        };
        self.summary.get_or_init(summarise).clone()
    }
}

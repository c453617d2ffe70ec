//! One cubin or PTX module on its way into a fatbin.

use ptx_parser::{CheckOptions, Diagnostic, Diagnostics, Source, Target, Version, limits};

use super::layout::{EntryHeader, flag, kind};
use super::{EntryKind, ptx_text};
use crate::Parallel;
use crate::{Compression, Cubin, Error};

/// A cubin or PTX module for [`FatbinWriter::add`](crate::FatbinWriter::add), labelled with the
/// target that its contents name.
#[derive(Clone, Debug)]
pub struct Image {
    pub(super) kind: EntryKind,
    pub(super) target: Target,
    /// The fields that depend on the contents alone.
    pub(super) header: EntryHeader,
    /// What goes into the options record, if there is one.
    pub(super) options: Option<Vec<u8>>,
    pub(super) identifier: Vec<u8>,
    pub(super) payload: Vec<u8>,
    /// What a codec made of the payload ahead of time: `None` inside if it is best left as it is.
    pub(super) precompressed: Option<(Compression, Option<Vec<u8>>)>,
    pub(super) may_compress: bool,
    warnings: Vec<Diagnostic>,
}

impl Image {
    /// A cubin.
    ///
    /// # Errors
    /// If `bytes` is not a whole cubin.
    pub fn cubin(bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let payload = within_limit("the cubin", bytes.into())?;
        let cubin = Cubin::parse(&payload)?;
        let is_recent = cubin.target().number() >= 100;
        let header = EntryHeader {
            kind: kind::CUBIN,
            major: 1,
            minor: cubin.0.abi_version.into(),
            flags: if is_recent { flag::CUBIN_FROM_SM_100 } else { 0 },
            ..EntryHeader::default()
        };
        let target = cubin.target();
        let options = cubin.0.features.filter(|_| is_recent);
        Ok(Self {
            kind: EntryKind::Cubin,
            target,
            header,
            options,
            identifier: Vec::new(),
            payload,
            warnings: Vec::new(),
            precompressed: None,
            may_compress: true,
        })
    }

    /// A PTX module, which is validated first. Under a `.version` or `.target` that is newer than
    /// ptxkit, what it cannot judge gives [`warnings`](Self::warnings).
    ///
    /// # Errors
    /// If ptxas would refuse the module.
    pub fn ptx(source: &Source) -> Result<Self, Diagnostics> {
        let header = ptx_text::header(source.text().as_bytes());
        let is_newer =
            header.is_some_and(|(version, target)| version > Version::LATEST || !target.is_known());
        let options = CheckOptions::default().allow_newer(is_newer);
        let (_, warnings) = ptx_parser::check(source, &options).into_result()?;
        let image = Self::ptx_unchecked(source.text());
        Ok(Self {
            warnings,
            ..image.map_err(|error| Diagnostic::from(error).in_file(source.name()))?
        })
    }

    /// PTX that was checked elsewhere, by ptxas for instance. Only its header is read.
    ///
    /// # Errors
    /// If `text` does not start with `.version` and `.target`.
    pub fn ptx_unchecked(text: impl AsRef<[u8]>) -> Result<Self, Error> {
        let text = ptx_text::trim(text.as_ref());
        let (version, target) = ptx_text::header(text).ok_or(Error::PtxHeader)?;
        let mut payload = ptx_text::minify(text);
        payload.push(0);
        let header = EntryHeader {
            kind: kind::PTX,
            major: version.major.into(),
            minor: version.minor.into(),
            ..EntryHeader::default()
        };
        let payload = within_limit("the PTX", payload)?;
        Ok(Self {
            kind: EntryKind::Ptx,
            target,
            header,
            options: Some(Vec::new()),
            identifier: Vec::new(),
            payload,
            warnings: Vec::new(),
            precompressed: None,
            may_compress: true,
        })
    }

    /// Gives the image the label `target`. Beyond confirming the target, this can only add or drop
    /// the `f` of a cubin, which does not change where it runs.
    ///
    /// # Errors
    /// If the contents are for another target.
    pub fn labelled(self, target: Target) -> Result<Self, Error> {
        self.kind.check_label(target, self.target)?;
        Ok(Self { target, ..self })
    }

    /// Records ptxas options for the driver to compile PTX with. A cubin stays as it is.
    #[must_use]
    pub fn with_ptxas_options(mut self, options: &str) -> Self {
        if self.kind == EntryKind::Ptx {
            self.options = Some(options.into());
        }
        self
    }

    /// Names the image, as `fatbinary --ident` does.
    #[must_use]
    pub fn with_identifier(self, identifier: impl Into<Vec<u8>>) -> Self {
        Self { identifier: identifier.into(), ..self }
    }

    /// Has the image stored as it is, whatever the writer's codec.
    #[must_use]
    pub fn uncompressed(self) -> Self {
        Self { may_compress: false, ..self }
    }

    /// Marks the image as a debug build, as `fatbinary -g` does.
    #[must_use]
    pub fn with_debug_flag(mut self) -> Self {
        self.header.flags |= flag::DEBUG;
        self
    }

    /// What validation found that is no error.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Whether this is a cubin or PTX.
    pub fn kind(&self) -> EntryKind {
        self.kind
    }

    /// The target that the entry will be labelled with.
    pub fn target(&self) -> Target {
        self.target
    }
}

impl Image {
    /// Does now, on several threads, the compressing that a writer with this codec would do.
    /// The fatbin is the same either way.
    ///
    /// # Errors
    /// If the codec is not built in.
    pub fn precompress(
        images: &mut [Self],
        compression: Compression,
        threads: &impl Parallel,
    ) -> Result<(), Error> {
        let payloads: Vec<_> = images.iter().map(|image| image.payload.as_slice()).collect();
        let compressed = compression.compress_all(&payloads, threads)?;
        for (image, compressed) in images.iter_mut().zip(compressed) {
            image.precompressed = Some((compression, compressed));
        }
        Ok(())
    }
}

pub(super) fn within_limit<T: AsRef<[u8]>>(what: &'static str, bytes: T) -> Result<T, Error> {
    let (size, limit) = (bytes.as_ref().len(), limits::FATBIN_ENTRY_BYTES);
    if size > limit { Err(Error::TooLarge { what, size: size as u64, limit }) } else { Ok(bytes) }
}

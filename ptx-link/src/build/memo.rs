//! Whole builds in the cache, so that an unchanged one is not even parsed.

use std::sync::Arc;

use ptx_parser::ast::Type;
use ptx_toolchain::{Cache, Digest, Hasher, Ptxas};

use super::assemble::Order;
use super::session::Session;
use super::sources::{Given, Origin};
use super::targets::Request;
use super::{Kernel, Parameter};

/// The place of one build in the cache.
pub(super) struct Memo {
    cache: Cache,
    key: Digest,
    tools: Vec<Arc<Ptxas>>,
}

impl Memo {
    /// `None` if the result depends on more than can be told from here: on headers, or on a module in
    /// memory. Such builds, like all others, still find each part's cubin in the cache.
    pub(super) fn new(
        session: &Session<'_>,
        sources: &[Given],
        request: &Request,
        first_choices: Vec<Option<Arc<Ptxas>>>,
    ) -> Option<Self> {
        let tools: Vec<_> = first_choices.into_iter().collect::<Option<_>>()?;
        let cache = session.cache.clone().filter(|_| !tools.is_empty())?;
        let mut key = Hasher::new(concat!("build by ", env!("CARGO_PKG_VERSION")));
        // The linker may have changed without its version number, as a git dependency does.
        key.file_stamp(&std::env::current_exe().ok()?).ok()?;
        let build = session.build;
        let settings =
            (&build.linker, &build.ptxas_options, build.min_driver, build.compression, build.split);
        key.field(format!("{settings:?} {request:?} {}", session.caller.wants_ptx()));
        if build.linker.wants_libdevice {
            let libdevice = session.toolchain.libdevice().ok()?;
            key.file_stamp(&libdevice.libnvvm).ok()?.file_stamp(&libdevice.bitcode).ok()?;
        }
        for ptxas in &tools {
            key.digest(ptxas.identity());
        }
        for source in sources {
            let Origin::Bytes { bytes, .. } = &source.origin else { return None };
            key.field(bytes).field(format!("{:?}", source.only));
        }
        Some(Self { cache, key: key.finish(), tools })
    }

    /// Every ptxas that the key covers.
    pub(super) fn tools(&self) -> &[Arc<Ptxas>] {
        &self.tools
    }

    /// Whether the key foresaw this order's ptxas. It did not if the first choice was too old for the module.
    pub(super) fn covers(&self, order: &Order, session: &Session<'_>) -> bool {
        let is_used = |ptxas: &Arc<Ptxas>| ptxas.identity() == order.ptxas.identity();
        let first_choice = session.ptxas_for(order.target, |_| true).ok().flatten();
        first_choice.as_ref().is_some_and(is_used) && self.tools.iter().any(is_used)
    }

    pub(super) fn load(&self) -> Option<(Vec<u8>, Vec<Kernel>)> {
        let mut parts = self.cache.get(self.key)?.into_iter();
        let fatbin = parts.next()?;
        Some((
            fatbin,
            parts.map(|part| decode(str::from_utf8(&part).ok()?)).collect::<Option<_>>()?,
        ))
    }

    pub(super) fn store(&self, fatbin: &[u8], kernels: &[Kernel]) {
        let kernels: Vec<String> = kernels.iter().map(encode).collect();
        let parts: Vec<&[u8]> =
            [fatbin].into_iter().chain(kernels.iter().map(String::as_bytes)).collect();
        self.cache.put(self.key, &parts);
    }
}

/// The name, then a line for each parameter.
fn encode(kernel: &Kernel) -> String {
    let line = |it: &Parameter| {
        format!("\n{} {} {}", it.size, it.align, it.scalar.map_or("", Type::keyword))
    };
    kernel.name.clone() + &kernel.parameters.iter().map(line).collect::<String>()
}

fn decode(text: &str) -> Option<Kernel> {
    let parameter = |line: &str| {
        let mut words = line.split(' ');
        let (size, align) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Parameter { size, align, scalar: Type::from_keyword(words.next()?) })
    };
    let mut lines = text.lines();
    Some(Kernel {
        name: lines.next()?.to_owned(),
        parameters: lines.map(parameter).collect::<Option<_>>()?,
    })
}

//! nvcc's `-arch`, `-code` and `-gencode`.

use ptx_parser::Target;
use ptx_parser::target::Suffix;

use super::{
    ArchRequest, CubinRequest, Item, PtxRequest, check_suffix, is_plain, list, virtual_name,
};
use crate::Error;

const GENCODE_FORM: &str = "arch=compute_80,code=sm_80 or arch=compute_80,code=[sm_80,compute_80]";

enum Name {
    Real(Target),
    Virtual(Target),
}

fn name(text: &str) -> Result<Name, Error> {
    if text.starts_with("lto_") {
        let reason = "ptxkit inlines across modules from PTX, and makes no LTO IR";
        return Err(Error::Architectures(format!("`{}`: {reason}", text.escape_debug())));
    }
    let misspelt = |_| Error::spelling(text, "an architecture", "one such as sm_90 or compute_90");
    let target = check_suffix(text.parse().map_err(misspelt)?)?;
    Ok(if text.starts_with("sm_") { Name::Real(target) } else { Name::Virtual(target) })
}

pub(super) fn arch_and_code(arch: Option<&str>, codes: &[&str]) -> Result<Vec<Item>, Error> {
    match (arch, codes) {
        (None, []) => Ok(Vec::new()),
        (None, _) => Err(Error::Architectures("`-code` needs `-arch`".into())),
        (Some(arch), []) => shorthand(arch),
        (Some(arch), _) if list::keyword(arch).is_some() => {
            Err(Error::Architectures(format!("`-arch={arch}` cannot be used with `-code`")))
        }
        (Some(arch), codes) => pairs(arch, &codes.join(",")),
    }
}

/// `-arch` alone also embeds PTX: for its own target, and for the plain one if it has a suffix.
fn shorthand(arch: &str) -> Result<Vec<Item>, Error> {
    if let Some(item) = list::keyword(arch) {
        return Ok(vec![item]);
    }
    let (target, mut items) = match name(arch)? {
        Name::Real(target) => (target, vec![Item::cubin(target), Item::ptx(target)]),
        Name::Virtual(target) => (target, vec![Item::ptx(target)]),
    };
    if !is_plain(target) {
        items.push(Item::Ptx(PtxRequest { target: Target::sm(target.number()), optional: true }));
    }
    Ok(items)
}

fn pairs(arch: &str, codes: &str) -> Result<Vec<Item>, Error> {
    let source = match name(arch)? {
        Name::Virtual(source) => source,
        Name::Real(real) => {
            return Err(Error::Architectures(format!(
                "with a list of codes, the architecture must be virtual: write {} for {real}",
                virtual_name(real)
            )));
        }
    };
    let incompatible = |code: &str, reason: &str| {
        Err(Error::Architectures(format!("{code} cannot be made from {arch}: {reason}")))
    };
    let items = codes.split(',').map(|code| {
        let code = code.trim_matches(['[', ']', '"', '\'', '\\', ' ']);
        match name(code)? {
            Name::Virtual(target) if target == source => Ok(Item::ptx(target)),
            Name::Virtual(_) => incompatible(code, "PTX keeps its virtual architecture"),
            Name::Real(target) if source.assembles_for(target) => {
                Ok(Item::Cubin(CubinRequest { target, source: Some(source) }))
            }
            Name::Real(_) => incompatible(
                code,
                match source.suffix() {
                    Suffix::Arch => "an `a` target serves only itself",
                    Suffix::Family => {
                        "an `f` target serves only its family, from its own number up"
                    }
                    _ => "the real architecture is below the virtual one",
                },
            ),
        }
    });
    items.collect()
}

pub(super) fn gencode(text: &str) -> Result<Vec<Item>, Error> {
    let parts = match text.strip_prefix("arch=") {
        Some(rest) => rest.split_once(",code="),
        None => text
            .strip_prefix("code=")
            .and_then(|rest| rest.split_once(",arch="))
            .map(|(c, a)| (a, c)),
    };
    let is_one_value =
        |codes: &str| !codes.contains(',') || codes.starts_with(['[', '"', '\'', '\\']);
    let is_closed = |codes: &str| codes.starts_with('[') == codes.ends_with(']');
    match parts {
        Some((arch, codes)) if is_one_value(codes) && is_closed(codes) => pairs(arch, codes),
        _ => Err(Error::spelling(text, "a `-gencode` value", GENCODE_FORM)),
    }
}

/// Options as they stand on nvcc's command line. A bare `arch=…,code=…` is a `-gencode`.
pub(super) fn command_line(text: &str) -> Result<ArchRequest, Error> {
    let (mut arch, mut codes, mut gencodes) = (None, Vec::new(), Vec::new());
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        let misspelt =
            || Error::spelling(word, "an option with a value", "-arch, -code or -gencode");
        let (option, value) = match word.split_once('=') {
            Some(("arch" | "code", _)) => ("-gencode", word),
            Some(pair) => pair,
            None => (word, words.next().ok_or_else(misspelt)?),
        };
        match option {
            "-arch" | "--gpu-architecture" => arch = Some(value),
            "-code" | "--gpu-code" => codes.push(value),
            "-gencode" | "--generate-code" => gencodes.push(value),
            _ => return Err(misspelt()),
        }
    }
    ArchRequest::nvcc(arch, &codes, &gencodes)
}

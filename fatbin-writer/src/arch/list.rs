//! Lists of architectures: ours, `TORCH_CUDA_ARCH_LIST` and `CMAKE_CUDA_ARCHITECTURES`.

use ptx_parser::Target;

use super::{CubinRequest, Item, check_suffix};
use crate::Error;
use crate::gpu::models::GENERATIONS;

const EXPECTED: &str =
    "sm_90, sm_90a, compute_90, 9.0, 9.0+PTX, 90-real, 90-virtual, all, all-major or native";

pub(super) fn parse(text: &str) -> Result<Vec<Item>, Error> {
    let is_separator = |c: char| matches!(c, ',' | ';') || c.is_whitespace();
    let mut items = Vec::new();
    for word in text.split(is_separator).filter(|word| !word.is_empty()) {
        match generation(word) {
            Some(members) => items.extend(parse(&members)?),
            None => items.extend(parse_word(word)?),
        }
    }
    if items.is_empty() {
        return Err(Error::spelling(text, "a list of architectures", EXPECTED));
    }
    Ok(items)
}

/// The list that a name such as `Ampere`, `Ampere+Tegra` or `Ampere+Tegra+PTX` stands for.
fn generation(word: &str) -> Option<String> {
    let lower = word.to_ascii_lowercase();
    let name = lower.strip_suffix("+ptx").unwrap_or(&lower);
    let (_, members) = GENERATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let adds_ptx = name != lower && !members.ends_with("+PTX");
    Some(format!("{members}{}", if adds_ptx { "+PTX" } else { "" }))
}

pub(super) fn keyword(word: &str) -> Option<Item> {
    match word {
        "all" => Some(Item::All),
        "all-major" => Some(Item::AllMajor),
        "native" => Some(Item::Native),
        _ => None,
    }
}

fn parse_word(word: &str) -> Result<Vec<Item>, Error> {
    let lower = word.to_ascii_lowercase();
    if let Some(item) = keyword(&lower) {
        return Ok(vec![item]);
    }
    let misspelt = || Error::spelling(word, "an architecture", EXPECTED);
    let (name, ending) = lower.split_at(lower.find(['+', '-']).unwrap_or(lower.len()));
    let read = |name: &str| {
        check_suffix(name.parse().ok().or_else(|| compute_capability(name)).ok_or_else(misspelt)?)
    };
    // PyTorch's `8.6(8.0)` is machine code for the first from PTX for the second.
    let (cubin, ptx) = match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
        Some((real, source)) => {
            let (target, source) = (read(real)?, read(source)?);
            if !source.assembles_for(target) {
                return Err(misspelt());
            }
            (Item::Cubin(CubinRequest { target, source: Some(source) }), Item::ptx(source))
        }
        None => (Item::cubin(read(name)?), Item::ptx(read(name)?)),
    };
    Ok(match ending {
        "" if name.starts_with("compute_") => vec![ptx],
        _ if name.starts_with("compute_") => return Err(misspelt()),
        "" if name.starts_with("sm_") => vec![Item::Listed(read(name)?)],
        "" if name.contains('.') => vec![cubin],
        "" | "+ptx" => vec![cubin, ptx],
        "-real" => vec![cubin],
        "-virtual" => vec![ptx],
        _ => return Err(misspelt()),
    })
}

/// Reads `9.0a` or `90a` as sm_90a.
pub(crate) fn compute_capability(text: &str) -> Option<Target> {
    let (major, minor) = match text.split_once('.') {
        Some((major, minor)) if minor.trim_end_matches(['a', 'f']).len() == 1 => (major, minor),
        Some(_) => return None,
        None => (text, ""),
    };
    // A bare `12` is a slip for 12.0 or 120, not a wish for Tesla.
    format!("sm_{major}{minor}").parse().ok().filter(|target: &Target| target.number() >= 20)
}

//! `.nv.compat`: the features that the code needs, which decide the GPUs that may run it.

use super::Options;
use crate::attributes::{Record, compat, format, records, write_short};
use crate::elf::Role;
use crate::error::refuse;
use crate::{Object, Result};

/// How the values that the inputs have for one feature combine.
#[derive(Clone, Copy)]
enum Rule {
    /// The largest. An input that does not say has this value; with `None` it makes all unknown.
    Largest(Option<u64>),
    /// The largest, unless one is 0, which stands for unknown.
    LargestKnown,
    /// The union of bits. An input that does not say has these.
    Union(u64),
    /// The intersection of the bits of the inputs that say.
    Intersection,
    /// The one value that all have. An input that does not say makes it unknown.
    Same,
}

fn rule(feature: u8) -> Option<Rule> {
    Some(match feature {
        0x02 => Rule::LargestKnown, // the class of instructions
        0x03 => Rule::Union(3),     // uses of tensor maps
        0x05 | 0x06 => Rule::Same,  // the kinds of `tcgen05.mma`, and a feature of CUDA 13.0
        0x07 | 0x0e | 0x0f => Rule::Largest(None),
        0x08 => Rule::Largest(Some(0)),
        0x0b => Rule::Intersection, // related GPUs for which the driver can convert the code cheaply
        0x0c => Rule::Largest(Some(2)),
        0x0d => Rule::Largest(Some(0x100)), // the version of the second encoding
        _ => return None,
    })
}

fn value(record: Record<'_>) -> Result<u64> {
    Ok(match *record.0 {
        [format::SIZED, _, 8, 0, ..] => {
            record.words().map(|[low, high]| u64::from(high) << 32 | u64::from(low))?
        }
        [format::BYTE | format::HALF, ..] => record.half().into(),
        _ => refuse!("the feature {:#04x} is not understood", record.attribute()),
    })
}

pub(super) fn merged(objects: &[Object<'_>], options: &Options<'_>) -> Result<Vec<u8>> {
    let mut sections: Vec<_> = objects.iter().map(|it| it.elf.data_of(Role::Compat)).collect();
    sections.dedup();
    let inputs = sections.into_iter().filter(|it| !it.is_empty()).map(|it| records(it).collect());
    let inputs: Vec<Vec<_>> = inputs.collect::<Result<_>>()?;

    let mut out = Vec::new();
    write_short(&mut out, format::BYTE, compat::ARCH_SPECIFIC, options.is_arch_specific.into());
    let mut done = vec![compat::ARCH_SPECIFIC];
    for &first in inputs.iter().flatten() {
        let feature = first.attribute();
        if done.contains(&feature) {
            continue;
        }
        done.push(feature);
        let own = |input: &Vec<Record<'_>>| {
            input.iter().find(|it| it.attribute() == feature).map(|&it| value(it)).transpose()
        };
        let values = inputs.iter().map(own).collect::<Result<Vec<_>>>()?;
        let values = || values.iter().copied();
        let total = match rule(feature) {
            Some(Rule::Largest(default)) => {
                values().try_fold(0, |total: u64, it| Some(total.max(it.or(default)?)))
            }
            Some(Rule::LargestKnown) if values().any(|it| it.unwrap_or(0) == 0) => Some(0),
            Some(Rule::LargestKnown) => values().flatten().max(),
            Some(Rule::Union(default)) => {
                values().map(|it| it.unwrap_or(default)).reduce(|a, b| a | b)
            }
            Some(Rule::Intersection) => values().flatten().reduce(|a, b| a & b),
            Some(Rule::Same) if values().any(|it| it.is_none()) => None,
            Some(Rule::Same) if values().min() == values().max() => values().flatten().next(),
            Some(Rule::Same) => refuse!("the inputs disagree on the feature {feature:#04x}"),
            None => refuse!("the feature {feature:#04x} is not understood"),
        };
        match (total, first.0[0]) {
            (None, _) => {}
            (Some(total), format::SIZED) => {
                out.extend(first.0[..4].iter().chain(&total.to_le_bytes()))
            }
            (Some(total), format) => write_short(&mut out, format, feature, total as u16),
        }
    }
    Ok(out)
}

//! Three address spaces that fault where a GPU would, and where it might not.

use anyhow::{Result, bail, ensure};
use ptx_parser::ast::Space;

/// What memory and registers hold before they are written.
pub(super) const JUNK: u8 = 0xa5;
/// Each space has a window of this size among the generic addresses.
const WINDOW: u64 = 1 << 40;
const SPACES: [Space; 3] = [Space::Global, Space::Shared, Space::Local];
/// The first allocation, which is the kernel's buffer, lies beyond this.
const NULL_PAGE: u64 = 256;

#[derive(Default)]
pub(super) struct Memory([Vec<u8>; 3]);

/// Parameters live on the stack, as they do once their address is taken.
fn index(space: Space) -> usize {
    SPACES.iter().position(|&it| it == space).unwrap_or(2)
}

/// What `cvta` adds. Global addresses are generic ones already.
pub(super) fn window(space: Space) -> u64 {
    index(space) as u64 * WINDOW
}

impl Memory {
    /// Aligns no more than asked, so that a lost alignment shows.
    pub(super) fn allocate(&mut self, space: Space, size: u64, align: u64) -> u64 {
        let bytes = &mut self.0[index(space)];
        let start = (bytes.len() as u64 + align).next_multiple_of(2 * align) + align;
        bytes.resize(start as usize, JUNK);
        bytes.resize((start + size) as usize, if index(space) == 2 { JUNK } else { 0 });
        start
    }

    pub(super) fn stack_size(&self) -> usize {
        self.0[2].len()
    }

    pub(super) fn shrink_stack(&mut self, size: usize) {
        self.0[2].truncate(size);
    }

    /// The bytes at an aligned address, which is generic if there is no `space`.
    pub(super) fn at(
        &mut self,
        space: Option<Space>,
        address: u64,
        size: u64,
    ) -> Result<&mut [u8]> {
        ensure!(address.is_multiple_of(size), "{size} bytes at {address:#x} are misaligned");
        ensure!(space.is_some() || address >= NULL_PAGE, "{address:#x} is a null pointer");
        self.range(space, address, size)
    }

    pub(super) fn range(
        &mut self,
        space: Option<Space>,
        address: u64,
        size: u64,
    ) -> Result<&mut [u8]> {
        let (index, start) = match space {
            Some(space) => (index(space), address as usize),
            None => ((address / WINDOW) as usize, (address % WINDOW) as usize),
        };
        match self.0.get_mut(index).and_then(|it| it.get_mut(start..)?.get_mut(..size as usize)) {
            Some(bytes) => Ok(bytes),
            None => bail!("{address:#x} is outside the memory of {space:?}"),
        }
    }
}

pub(super) fn to_bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

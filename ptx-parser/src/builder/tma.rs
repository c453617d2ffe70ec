//! Copies of boxes of a tensor, by the tensor memory accelerator.

use std::marker::PhantomData;

use super::arrays::SWIZZLE_ALIGNMENT;
use super::function::FunctionBuilder;
use super::mbarrier::Mbarrier;
use super::memory::args;
use super::pointer::{Address, Ptr, Window};
use super::scalar::{Element, Integer, Pointee, sealed};
use super::tile::Tile;
use super::value::{Arg, Value};
use crate::ast::{Operand, Space, Type};

/// What the address of a tensor map is a multiple of.
pub(super) const MAP_ALIGNMENT: u32 = 64;
/// What the address of a box in shared memory is a multiple of.
const BOX_ALIGNMENT: u32 = 128;

/// A `CUtensorMap` for a tensor of `T` with `RANK` dimensions. The host fills it in with `cuTensorMapEncodeTiled`.
#[derive(Clone, Copy, Debug)]
pub struct TensorMap<T, const RANK: usize>(PhantomData<T>);

impl<T: Element, const RANK: usize> sealed::Stored for TensorMap<T, RANK> {
    const STORED: Type = Type::B8;
}

impl<T: Element, const RANK: usize> Pointee for TensorMap<T, RANK> {
    const BYTES: u32 = 128;
}

/// # Tensor copies
///
/// One thread starts a copy. Coordinates are 32-bit integers that count elements, the innermost dimension first. What
/// lies outside the tensor is read as zeros and is not written. A load ends at a barrier that has to
/// [expect](Self::mbarrier_arrive_expect) the bytes of the whole box, and a store at
/// [`bulk_commit`](Self::bulk_commit) and [`bulk_wait`](Self::bulk_wait).
impl FunctionBuilder<'_> {
    /// Starts to copy the box at these coordinates to shared memory.
    #[track_caller]
    pub fn tma_load<T: Element, I: Integer, const RANK: usize>(
        &mut self,
        to: Ptr<T>,
        map: Ptr<TensorMap<T, RANK>>,
        coordinates: [impl Into<Value<I>>; RANK],
        barrier: Ptr<Mbarrier>,
    ) {
        self.load_box(to.0, map.0, &coordinates.map(Into::into), barrier, None);
    }

    /// Like [`tma_load`](Self::tma_load), to the same place and barrier in each block of the cluster whose bit is set.
    #[track_caller]
    pub fn tma_load_multicast<T: Element, I: Integer, const RANK: usize>(
        &mut self,
        to: Ptr<T>,
        map: Ptr<TensorMap<T, RANK>>,
        coordinates: [impl Into<Value<I>>; RANK],
        barrier: Ptr<Mbarrier>,
        blocks: impl Into<Value<u16>>,
    ) {
        self.load_box(to.0, map.0, &coordinates.map(Into::into), barrier, Some(blocks.into().0));
    }

    /// Starts to copy shared memory to the box at these coordinates.
    #[track_caller]
    pub fn tma_store<T: Element, I: Integer, const RANK: usize>(
        &mut self,
        map: Ptr<TensorMap<T, RANK>>,
        coordinates: [impl Into<Value<I>>; RANK],
        from: Ptr<T>,
    ) {
        let tensor = self.tensor_operand(map.0, &coordinates.map(Into::into));
        self.align_box(from.0);
        let from = self.bracketed_in(from.0, Window::Shared, 1);
        let mnemonic = format!("cp.async.bulk.tensor.{RANK}d.global.shared::cta.bulk_group");
        self.spelled(&mnemonic, &[tensor, from]);
    }

    /// Starts to fill a tile, as it is stored. The map has the tile's swizzle, and its box is one panel.
    #[track_caller]
    pub fn tma_load_tile<T: Element, I: Integer, const RANK: usize>(
        &mut self,
        to: Tile<T>,
        map: Ptr<TensorMap<T, RANK>>,
        coordinates: [impl Into<Value<I>>; RANK],
        barrier: Ptr<Mbarrier>,
    ) {
        let coordinates = coordinates.map(Into::into);
        for (panel, column) in to.panels() {
            let coordinates = self.further_along(coordinates, column);
            self.tma_load(panel, map, coordinates, barrier);
        }
    }

    /// Starts to write a tile out, as [`tma_load_tile`](Self::tma_load_tile) reads it.
    #[track_caller]
    pub fn tma_store_tile<T: Element, I: Integer, const RANK: usize>(
        &mut self,
        map: Ptr<TensorMap<T, RANK>>,
        coordinates: [impl Into<Value<I>>; RANK],
        from: Tile<T>,
    ) {
        let coordinates = coordinates.map(Into::into);
        for (panel, column) in from.panels() {
            let coordinates = self.further_along(coordinates, column);
            self.tma_store(map, coordinates, panel);
        }
    }

    /// Starts to fetch a map, ahead of the first copy through it.
    #[track_caller]
    pub fn prefetch_tensor_map<T: Element, const RANK: usize>(
        &mut self,
        map: Ptr<TensorMap<T, RANK>>,
    ) {
        self.need_alignment(map.0, MAP_ALIGNMENT);
        let generic = self.reach(map.0, Window::Generic);
        let address = self.bracketed(generic);
        self.spelled("prefetch.tensormap", &[address]);
    }
}

impl FunctionBuilder<'_> {
    /// The map may swizzle, so the array is aligned for that, though a box itself needs less.
    #[track_caller]
    pub(super) fn align_box(&mut self, address: Address) {
        self.need_alignment_in(address, Window::Shared, BOX_ALIGNMENT);
        self.builder.arrays.align(address, Space::Shared, SWIZZLE_ALIGNMENT);
    }

    /// The generic address of a tensor map, in a register.
    #[track_caller]
    pub(super) fn map_operand(&mut self, map: Address) -> Operand {
        if matches!(
            map.facts.window,
            Window::Shared | Window::Cluster | Window::Local | Window::Argument
        ) {
            self.builder.misuse(
                "a tensor map has to lie in a kernel's parameters, or in global or constant memory",
            );
        }
        self.need_alignment(map, MAP_ALIGNMENT);
        let generic = self.reach(map, Window::Generic);
        let register = self.whole_register(generic);
        if self.check_owner(register.owner) { Operand::Name(register.name) } else { Operand::Sink }
    }

    #[track_caller]
    fn load_box<I: Integer>(
        &mut self,
        to: Address,
        map: Address,
        coordinates: &[Value<I>],
        barrier: Ptr<Mbarrier>,
        blocks: Option<Arg>,
    ) {
        self.check_writable(to);
        self.align_box(to);
        let mut operands = vec![
            self.bracketed_in(to, Window::Cluster, 1),
            self.tensor_operand(map, coordinates),
            self.mbarrier_in(barrier, Window::Cluster),
        ];
        operands.extend(blocks);
        let (rank, multicast) = (coordinates.len(), blocks.map_or("", |_| ".multicast::cluster"));
        let mnemonic = format!(
            "cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes{multicast}"
        );
        self.spelled(&mnemonic, &operands);
    }

    /// `[map, {x, y}]`
    #[track_caller]
    fn tensor_operand<I: Integer>(&mut self, map: Address, coordinates: &[Value<I>]) -> Arg {
        if I::BYTES != 4 || !(1..=5).contains(&coordinates.len()) {
            self.builder.misuse("a tensor has 1 to 5 coordinates of 32 bits");
        }
        let parts = [self.map_operand(map), self.vector(args(coordinates)).operand];
        let draft = self.draft();
        Arg::untyped(Operand::Address(draft.body.operands.list(parts)), draft.owner)
    }

    #[track_caller]
    fn further_along<I: Integer, const RANK: usize>(
        &mut self,
        mut coordinates: [Value<I>; RANK],
        columns: u32,
    ) -> [Value<I>; RANK] {
        if let Some(innermost) = coordinates.first_mut().filter(|_| columns > 0) {
            *innermost = self.add(*innermost, Value::of_integer(columns.into())).into();
        }
        coordinates
    }
}

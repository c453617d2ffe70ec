//! Written by `cargo codegen` from `ptx-parser/isa`. Do not edit.

#![allow(clippy::too_many_arguments, clippy::new_without_default, clippy::should_implement_trait)]
#![allow(clippy::wrong_self_convention)]

use std::fmt::{self, Debug, Formatter};
use std::marker::PhantomData;

use super::modifier;
use super::parts::{Parts, Schema, Sealed, value};
use crate::isa::Role;

pub(super) const MAX_MODIFIERS: usize = 16;
pub(super) const MAX_OPERANDS: usize = 12;

instructions! {
    /// `add`: Adds two values.
    0 Add "add"
        [ty "type" Type,]
        [rnd "rnd" Rounding,
         atype "atype" Type,
         btype "btype" Type,]
        [sat "sat",
         cc "cc",
         ftz "ftz",
         satfinite "satfinite",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `sub`: Subtracts `b` from `a`.
    1 Sub "sub"
        [ty "type" Type,]
        [rnd "rnd" Rounding,
         atype "atype" Type,
         btype "btype" Type,]
        [sat "sat",
         cc "cc",
         ftz "ftz",
         satfinite "satfinite",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `mul`: Multiplies two values. An integer product keeps its low half, its high half or all of it.
    2 Mul "mul"
        [ty "type" Type,]
        [mode "mode" Mode,
         rnd "rnd" Rounding,
         atype "atype" Type,
         btype "btype" Type,]
        [ftz "ftz",
         sat "sat",
         satfinite "satfinite",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `mad`: Multiplies `a` by `b` and adds `c`.
    3 Mad "mad"
        [ty "type" Type,]
        [mode "mode" Mode,
         rnd "rnd" Rounding,]
        [sat "sat",
         cc "cc",
         ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `fma`: Multiplies `a` by `b` and adds `c`, rounding only once.
    4 Fma "fma"
        [ty "type" Type,]
        [rnd "rnd" Rounding,
         atype "atype" Type,
         btype "btype" Type,
         ctype "ctype" Type,]
        [ftz "ftz",
         sat "sat",
         oob "oob",
         relu "relu",
         satfinite "satfinite",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `div`: Divides `a` by `b`.
    5 Div "div"
        [ty "type" Type,]
        [rnd "rnd" Rounding,]
        [approx "approx",
         ftz "ftz",
         full "full",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `rem`: Gives the remainder of `a` divided by `b`.
    6 Rem "rem"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `abs`: Gives the absolute value.
    7 Abs "abs"
        [ty "type" Type,]
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `neg`: Changes the sign.
    8 Neg "neg"
        [ty "type" Type,]
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `min`: Gives the smallest of its operands.
    9 Min "min"
        [ty "type" Type,]
        []
        [relu "relu",
         ftz "ftz",
         nan "NaN",
         xorsign "xorsign",
         abs "abs",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `max`: Gives the largest of its operands.
    10 Max "max"
        [ty "type" Type,]
        []
        [relu "relu",
         ftz "ftz",
         nan "NaN",
         xorsign "xorsign",
         abs "abs",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `addc`: Adds two values and the carry flag. With `.cc` it sets the flag anew.
    11 Addc "addc"
        [ty "type" Type,]
        []
        [cc "cc",
         sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `subc`: Subtracts `b` and the carry flag from `a`. With `.cc` it sets the flag anew.
    12 Subc "subc"
        [ty "type" Type,]
        []
        [cc "cc",
         sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `madc`: Adds `c` and the carry flag to half of the product of `a` and `b`. With `.cc` it sets the flag anew.
    13 Madc "madc"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        [cc "cc",
         sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `cp.async`: Starts a copy of 4, 8 or 16 bytes from global to shared memory.
    14 CpAsync "cp.async"
        [cache_op "cache_op" CacheOp,
         dst_space "dst_space" Space,]
        [prefetch_size "prefetch_size" PrefetchSize,]
        [l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,]
        [#[doc = "Operand: read."] src_size "src_size" Read,
         #[doc = "Operand: read."] policy "policy" Read,
         #[doc = "Operand: read."] ignore_src "ignore_src" Read,]

    /// `cp.async.commit_group`: Gathers the thread's `cp.async` copies since the last commit into a group.
    15 CpAsyncCommitGroup "cp.async.commit_group"
        []
        []
        []
        []
        []

    /// `cp.async.wait_group`: Waits until at most `groups` of the thread's latest `cp.async` groups are unfinished.
    16 CpAsyncWaitGroup "cp.async.wait_group"
        []
        []
        []
        [#[doc = "Operand: read."] groups "groups" Read,]
        []

    /// `cp.async.wait_all`: Waits for all of the thread's `cp.async` copies, committed or not.
    17 CpAsyncWaitAll "cp.async.wait_all"
        []
        []
        []
        []
        []

    /// `cp.async.bulk`: Starts a copy of `size` bytes, a multiple of 16. With `.relaxed`, each 16 bytes move atomically.
    18 CpAsyncBulk "cp.async.bulk"
        [dst_space "dst_space" Space,
         src_space "src_space" Space,
         completion "completion" Completion,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         report "report" Report,
         ty "type" Type,
         multicast "multicast" Multicast,]
        [l2_cache_hint "L2::cache_hint",
         ignore_oob "ignore_oob",
         cp_mask "cp_mask",]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,]
        [#[doc = "Operand: read."] ignore_left "ignore_left" Read,
         #[doc = "Operand: read."] ignore_right "ignore_right" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] policy "policy" Read,
         #[doc = "Operand: read."] cta_mask "cta_mask" Read,
         #[doc = "Operand: read."] byte_mask "byte_mask" Read,]

    /// `cp.reduce.async.bulk`: Starts to combine an array in shared memory, element by element, into the array at `dst`.
    19 CpReduceAsyncBulk "cp.reduce.async.bulk"
        [dst_space "dst_space" Space,
         completion "completion" Completion,
         op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,]
        [l2_cache_hint "L2::cache_hint",
         noftz "noftz",]
        [#[doc = "Operand: address read and written."] dst "dst" Modify,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,]
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `cp.async.bulk.prefetch`: Starts to bring `size` bytes of global memory into the L2 cache.
    20 CpAsyncBulkPrefetch "cp.async.bulk.prefetch"
        []
        [l2_eviction "l2_eviction" L2Eviction,]
        [l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: address."] src "src" Address,
         #[doc = "Operand: read."] size "size" Read,]
        [#[doc = "Operand: read."] policy "policy" Read,]

    /// `applypriority.async.bulk`: Starts to give `size` bytes in the L2 cache the normal eviction priority again.
    21 ApplypriorityAsyncBulk "applypriority.async.bulk"
        []
        [space "space" Space,]
        []
        [#[doc = "Operand: address."] a "a" Address,
         #[doc = "Operand: read."] size "size" Read,]
        []

    /// `cp.async.bulk.commit_group`: Gathers the thread's `.bulk_group` operations since the last commit into a group.
    22 CpAsyncBulkCommitGroup "cp.async.bulk.commit_group"
        []
        []
        []
        []
        []

    /// `cp.async.bulk.wait_group`: Waits until at most `groups` of the thread's latest bulk groups are unfinished.
    23 CpAsyncBulkWaitGroup "cp.async.bulk.wait_group"
        []
        [sync_restrict "sync_restrict" SyncRestrict,]
        [read "read",]
        [#[doc = "Operand: read."] groups "groups" Read,]
        []

    /// `st.async`: Starts a store and goes on without waiting for it.
    24 StAsync "st.async"
        [ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         completion "completion" Completion,
         vec "vec" Vector,]
        [mmio "mmio",]
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,]

    /// `red.async`: Starts an atomic update of memory and goes on without waiting for it.
    25 RedAsync "red.async"
        [sem "sem" Semantics,
         scope "scope" Scope,
         op "op" Operator,
         ty "type" Type,]
        [space "space" Space,
         completion "completion" Completion,]
        [mmio "mmio",]
        [#[doc = "Operand: address read and written."] a "a" Modify,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,]

    /// `st.bulk`: Fills `size` bytes of shared memory with zeros.
    26 StBulk "st.bulk"
        []
        [sem "sem" Semantics,
         space "space" Space,]
        []
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: read."] fill "fill" Read,]
        []

    /// `atom`: Combines a value in memory with `b` in one indivisible step, and gives the old value.
    27 Atom "atom"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         vec "vec" Vector,]
        [l2_cache_hint "L2::cache_hint",
         noftz "noftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read and written."] a "a" Modify,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] policy "policy" Read,
         #[doc = "Operand: read."] c "c" Read,]

    /// `red`: Combines a value in memory with `b` in one indivisible step, and gives nothing back.
    28 Red "red"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         vec "vec" Vector,]
        [l2_cache_hint "L2::cache_hint",
         noftz "noftz",]
        [#[doc = "Operand: address read and written."] a "a" Modify,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] policy "policy" Read,]

    /// `bar`: Works with one of the block's 16 numbered barriers. Every thread of a warp must execute the same `bar`. `threads` is how many threads take part; without it, the whole block does.
    29 Bar "bar"
        [action "action" Action,]
        [op "op" Operator,
         ty "type" Type,]
        [cta "cta",]
        [#[doc = "Operand: read."] barrier "barrier" Read,]
        [#[doc = "Operand: read."] threads "threads" Read,
         #[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] c "c" Read,]

    /// `barrier`: Works with one of the block's 16 numbered barriers. Unless it is `.aligned`, the threads of a warp may reach it apart. `threads` is how many threads take part; without it, the whole block does.
    30 Barrier "barrier"
        [action "action" Action,]
        [op "op" Operator,
         ty "type" Type,]
        [cta "cta",
         aligned "aligned",]
        [#[doc = "Operand: read."] barrier "barrier" Read,]
        [#[doc = "Operand: read."] threads "threads" Read,
         #[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] c "c" Read,]

    /// `bar.warp.sync`: Waits for the threads of the warp that `membermask` names.
    31 BarWarpSync "bar.warp.sync"
        []
        []
        []
        [#[doc = "Operand: read."] membermask "membermask" Read,]
        []

    /// `barrier.cluster.arrive`: Marks the thread as arrived at the cluster's barrier, without waiting.
    32 BarrierClusterArrive "barrier.cluster.arrive"
        []
        [sem "sem" Semantics,]
        [aligned "aligned",]
        []
        []

    /// `barrier.cluster.wait`: Waits until every thread of the cluster has arrived at its barrier.
    33 BarrierClusterWait "barrier.cluster.wait"
        []
        [sem "sem" Semantics,]
        [aligned "aligned",]
        []
        []

    /// `membar`: Keeps the thread's earlier memory accesses ahead of its later ones, as seen by the block, the GPU (`.gl`) or the system.
    34 Membar "membar"
        [membar_level "membar_level" MembarLevel,]
        []
        []
        []
        []

    /// `membar.proxy`: The older spelling of a two-way `fence.proxy`.
    35 MembarProxy "membar.proxy"
        [proxy_kind "proxy_kind" ProxyKind,]
        []
        []
        []
        []

    /// `fence`: Orders the thread's memory accesses for the other threads of a scope.
    36 Fence "fence"
        [scope "scope" Scope,]
        [sem "sem" Semantics,
         sync_restrict "sync_restrict" SyncRestrict,]
        [mbarrier_init "mbarrier_init",
         alias "alias",]
        []
        []

    /// `fence.proxy`: Orders accesses that reach the same memory by different paths. In `.to::from`, earlier accesses by `from` precede later ones by `to`.
    37 FenceProxy "fence.proxy"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         proxy_kind "proxy_kind" ProxyKind,
         space "space" Space,
         sync_restrict "sync_restrict" SyncRestrict,]
        [alias "alias",]
        []
        [#[doc = "Operand: address."] a "a" Address,
         #[doc = "Operand: read."] size "size" Read,]

    /// `clusterlaunchcontrol.try_cancel.async`: Tries to take over a cluster that has not started yet. The 16-byte answer arrives at `response`, and `mbar` tracks it.
    38 ClusterlaunchcontrolTryCancelAsync "clusterlaunchcontrol.try_cancel.async"
        []
        [space "space" Space,
         multicast "multicast" Multicast,]
        []
        [#[doc = "Operand: address written to."] response "response" Store,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        []

    /// `clusterlaunchcontrol.query_cancel`: Decodes the answer of `clusterlaunchcontrol.try_cancel`.
    39 ClusterlaunchcontrolQueryCancel "clusterlaunchcontrol.query_cancel"
        [cancel_query "cancel_query" CancelQuery,
         dtype "dtype" Type,]
        [vec "vec" Vector,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] response "response" Read,]
        []

    /// `set`: Compares `a` with `b`, and combines the outcome with `c` if there is an operation. True gives 1.0 in a floating-point result, and all ones in an integer.
    40 Set "set"
        [cmp "cmp" Comparison,
         ty "type" Type,]
        [op "op" Operator,
         dtype "dtype" Type,]
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `setp`: Compares `a` with `b`, and combines the outcome with `c` if there is an operation. `q` gets the same for the opposite outcome or, for packed types, for the upper lane.
    41 Setp "setp"
        [cmp "cmp" Comparison,
         ty "type" Type,]
        [op "op" Operator,]
        [ftz "ftz",]
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: written."] q "q" Write,
         #[doc = "Operand: read."] c "c" Read,]

    /// `selp`: Gives `a` if `c` is true, or else `b`.
    42 Selp "selp"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `slct`: Gives `a` if `c` is not negative, or else `b`.
    43 Slct "slct"
        [ty "type" Type,
         ctype "ctype" Type,]
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `bra`: Continues at a label. `.uni` promises that the whole warp does the same.
    44 Bra "bra"
        []
        []
        [uni "uni",]
        [#[doc = "Operand: read."] target "target" Read,]
        []

    /// `brx.idx`: Continues at the label that `index` picks from a list.
    45 BrxIdx "brx.idx"
        []
        []
        [uni "uni",]
        [#[doc = "Operand: read."] index "index" Read,
         #[doc = "Operand: read."] targets "targets" Read,]
        []

    /// `call`: Calls a function, by name or through an address. An address needs a prototype or a list of the possible callees.
    46 Call "call"
        []
        []
        [uni "uni",]
        [#[doc = "Operand: read."] callee "callee" Read,]
        [#[doc = "Operand: written."] results "results" Write,
         #[doc = "Operand: read."] arguments "arguments" Read,
         #[doc = "Operand: read."] prototype "prototype" Read,]

    /// `ret`: Returns to the caller, or ends the thread in a kernel.
    47 Ret "ret"
        []
        []
        [uni "uni",]
        []
        []

    /// `exit`: Ends the thread.
    48 Exit "exit"
        []
        []
        []
        []
        []

    /// `trap`: Stops the kernel with an error.
    49 Trap "trap"
        []
        []
        []
        []
        []

    /// `brkpt`: Stops in the debugger.
    50 Brkpt "brkpt"
        []
        []
        []
        []
        []

    /// `nanosleep`: Lets the thread sleep for about `time` nanoseconds.
    51 Nanosleep "nanosleep"
        []
        []
        []
        [#[doc = "Operand: read."] time "time" Read,]
        []

    /// `pmevent`: Signals an event to the profiler's counters or, with `.mask`, one for each set bit.
    52 Pmevent "pmevent"
        []
        []
        [mask "mask",]
        [#[doc = "Operand: read."] event "event" Read,]
        []

    /// `griddepcontrol`: Lets dependent grids start early, or waits for the grids that this one depends on.
    53 Griddepcontrol "griddepcontrol"
        [action "action" Action,]
        []
        []
        []
        []

    /// `setmaxnreg`: Raises or lowers the number of registers that each thread of the warpgroup owns.
    54 Setmaxnreg "setmaxnreg"
        [action "action" Action,
         ty "type" Type,]
        []
        []
        [#[doc = "Operand: read."] count "count" Read,]
        []

    /// `cvt`: Converts `a` from the second type to the first. Where two values go into one packed result, `a` becomes the upper half and `b` the lower.
    55 Cvt "cvt"
        [dtype "dtype" Type,
         atype "atype" Type,]
        [rnd "rnd" Rounding,
         scaled "scaled" Scaled,]
        [sat "sat",
         ftz "ftz",
         relu "relu",
         satfinite "satfinite",
         pzo "pzo",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        [#[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] random "random" Read,
         #[doc = "Operand: read."] scale "scale" Read,]

    /// `cvt.pack`: Clamps `a` and `b` to a narrow type and packs them. Bits that are left come from `c`.
    56 CvtPack "cvt.pack"
        [dtype "dtype" Type,]
        [ctype "ctype" Type,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `fabric.try_get.async`: Starts a copy from a logical endpoint into shared memory. `mbar` tracks it and reports a failure.
    57 FabricTryGetAsync "fabric.try_get.async"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,]
        [l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_get.async.tensor`: Starts to copy a box of a tensor from a logical endpoint into shared memory.
    58 FabricTryGetAsyncTensor "fabric.try_get.async.tensor"
        [dim "dim" Dim,]
        [tensor_mode "tensor_mode" TensorMode,
         override_size "override_size" OverrideSize,
         sem "sem" Semantics,
         scope "scope" Scope,]
        [l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] coords "coords" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_put.async`: Starts a copy from shared memory to a logical endpoint. `.counted::bytes` also adds its size to the remote `counter`.
    59 FabricTryPutAsync "fabric.try_put.async"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,]
        [multimem "multimem",
         counted_bytes "counted::bytes",
         cp_mask "cp_mask",
         l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] counter "counter" Read,
         #[doc = "Operand: read."] byte_mask "byte_mask" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_put.async.tensor`: Starts to copy a box from shared memory into a tensor at a logical endpoint.
    60 FabricTryPutAsyncTensor "fabric.try_put.async.tensor"
        [dim "dim" Dim,]
        [tensor_mode "tensor_mode" TensorMode,
         override_size "override_size" OverrideSize,
         sem "sem" Semantics,
         scope "scope" Scope,]
        [multimem "multimem",
         counted_bytes "counted::bytes",
         l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] coords "coords" Read,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] counter "counter" Read,
         #[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_red.async`: Starts to combine an array in shared memory, element by element, into one at a logical endpoint.
    61 FabricTryRedAsync "fabric.try_red.async"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,]
        [multimem "multimem",
         counted_bytes "counted::bytes",
         l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] counter "counter" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_red.async.tensor`: Starts to combine a box in shared memory, element by element, into a tensor at a logical endpoint.
    62 FabricTryRedAsyncTensor "fabric.try_red.async.tensor"
        [dim "dim" Dim,
         op "op" Operator,]
        [tensor_mode "tensor_mode" TensorMode,
         override_size "override_size" OverrideSize,
         sem "sem" Semantics,
         scope "scope" Scope,]
        [multimem "multimem",
         counted_bytes "counted::bytes",
         l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] coords "coords" Read,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] counter "counter" Read,
         #[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_atom.async`: Starts an atomic update at a logical endpoint with the operands at `src`. The old value arrives at `dst`.
    63 FabricTryAtomAsync "fabric.try_atom.async"
        [op "op" Operator,
         ty "type" Type,]
        []
        [l2_cache_hint "L2::cache_hint",]
        [#[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] policy "policy" Read,]

    /// `fabric.try_pullred.async`: Starts to read an array from every member of a multicast endpoint, and combines them into shared memory. The whole warp executes it.
    64 FabricTryPullredAsync "fabric.try_pullred.async"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         accumulator "accumulator" Accumulator,]
        []
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: read."] endpoint "endpoint" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] size "size" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] membermask "membermask" Read,]
        []

    /// `fabric.submit`: Hands the thread's earlier fabric operations to the hardware; until then they need not make progress.
    65 FabricSubmit "fabric.submit"
        []
        []
        [op_restrict_fetching "op_restrict::fetching",
         commit_group "commit_group",]
        []
        []

    /// `fabric.wait`: Waits until submitted fabric operations have read their sources in shared memory.
    66 FabricWait "fabric.wait"
        [sync_restrict "sync_restrict" SyncRestrict,]
        []
        []
        []
        [#[doc = "Operand: read."] groups "groups" Read,]

    /// `testp`: Tests what class of number `a` is.
    67 Testp "testp"
        [test "test" Test,
         ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `copysign`: Gives `b` with the sign of `a`.
    68 Copysign "copysign"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `rcp`: Gives one divided by `a`.
    69 Rcp "rcp"
        [ty "type" Type,]
        [rnd "rnd" Rounding,]
        [approx "approx",
         ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `sqrt`: Gives the square root.
    70 Sqrt "sqrt"
        [ty "type" Type,]
        [rnd "rnd" Rounding,]
        [approx "approx",
         ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `rsqrt`: Approximates one divided by the square root.
    71 Rsqrt "rsqrt"
        [ty "type" Type,]
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `sin`: Approximates the sine of an angle in radians.
    72 Sin "sin"
        []
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `cos`: Approximates the cosine of an angle in radians.
    73 Cos "cos"
        []
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `lg2`: Approximates the logarithm to base 2.
    74 Lg2 "lg2"
        []
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `ex2`: Approximates 2 to the power of `a`.
    75 Ex2 "ex2"
        [ty "type" Type,]
        []
        [ftz "ftz",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `tanh`: Approximates the hyperbolic tangent.
    76 Tanh "tanh"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `mul24`: Multiplies two 24-bit values and keeps the low or the high 32 bits of the 48.
    77 Mul24 "mul24"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `mad24`: Multiplies two 24-bit values and adds `c` to the low or the high 32 bits of the 48.
    78 Mad24 "mad24"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `clmad`: Multiplies `a` by `b` without carries, and combines one half of the product with `c` by exclusive or.
    79 Clmad "clmad"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `sad`: Adds the distance between `a` and `b` to `c`.
    80 Sad "sad"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `dp4a`: Adds to `c` the dot product of the four bytes of `a` with those of `b`.
    81 Dp4a "dp4a"
        [atype "atype" Type,
         btype "btype" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `dp2a`: Adds to `c` the dot product of the two halves of `a` with two bytes of `b`.
    82 Dp2a "dp2a"
        [mode "mode" Mode,
         atype "atype" Type,
         btype "btype" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `popc`: Counts the bits that are set.
    83 Popc "popc"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `clz`: Counts the zeros above the highest set bit.
    84 Clz "clz"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `bfind`: Finds the highest bit that differs from the sign; with `.shiftamt`, how far it is from the top.
    85 Bfind "bfind"
        [ty "type" Type,]
        []
        [shiftamt "shiftamt",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `fns`: Finds the set bit of `mask` that is `offset` set bits away from position `base`.
    86 Fns "fns"
        []
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] mask "mask" Read,
         #[doc = "Operand: read."] base "base" Read,
         #[doc = "Operand: read."] offset "offset" Read,]
        []

    /// `brev`: Reverses the order of the bits.
    87 Brev "brev"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `bfe`: Extracts `length` bits of `a` from bit `start` on, and extends them as the type says.
    88 Bfe "bfe"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] start "start" Read,
         #[doc = "Operand: read."] length "length" Read,]
        []

    /// `bfi`: Gives `b` with `length` bits from bit `start` on replaced by the low bits of `a`.
    89 Bfi "bfi"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] start "start" Read,
         #[doc = "Operand: read."] length "length" Read,]
        []

    /// `szext`: Extends the low `b` bits of `a` with zeros or with their sign.
    90 Szext "szext"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `bmsk`: Makes a mask of `length` ones from bit `start` on.
    91 Bmsk "bmsk"
        [mode "mode" Mode,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] start "start" Read,
         #[doc = "Operand: read."] length "length" Read,]
        []

    /// `and`: Combines bits or predicates by and.
    92 And "and"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `or`: Combines bits or predicates by inclusive or.
    93 Or "or"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `xor`: Combines bits or predicates by exclusive or.
    94 Xor "xor"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `not`: Inverts bits or a predicate.
    95 Not "not"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `cnot`: Gives 1 for zero, and 0 for anything else.
    96 Cnot "cnot"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `lop3`: Combines the bits of three values by the truth table `table`.
    97 Lop3 "lop3"
        []
        [op "op" Operator,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,
         #[doc = "Operand: read."] table "table" Read,]
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] q "q" Read,]

    /// `shf`: Shifts the 64 bits of `b` above `a` by `c`, and keeps the half that they move towards.
    98 Shf "shf"
        [direction "direction" Direction,
         mode "mode" Mode,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `shl`: Shifts `a` left by `b` bits.
    99 Shl "shl"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `shr`: Shifts `a` right by `b` bits. Signed types shift their sign in.
    100 Shr "shr"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `prmt`: Picks four of the eight bytes of `a` and `b`, as `c` and the mode say.
    101 Prmt "prmt"
        []
        [mode "mode" Mode,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `mbarrier.init`: Sets up a barrier in eight bytes of shared memory. Each of its phases ends after `count` arrivals.
    102 MbarrierInit "mbarrier.init"
        []
        [barrier_layout "barrier_layout" BarrierLayout,
         space "space" Space,]
        []
        [#[doc = "Operand: address written to."] mbar "mbar" Store,
         #[doc = "Operand: read."] count "count" Read,]
        []

    /// `mbarrier.inval`: Ends a barrier's life, so that its memory may hold something else.
    103 MbarrierInval "mbarrier.inval"
        []
        [space "space" Space,]
        []
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        []

    /// `mbarrier.check_layout`: Tells whether a barrier was set up with this layout.
    104 MbarrierCheckLayout "mbarrier.check_layout"
        [barrier_layout "barrier_layout" BarrierLayout,]
        [space "space" Space,]
        []
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: address read from."] mbar "mbar" Load,]
        []

    /// `mbarrier.expect_tx`: Makes the current phase wait for `tx_count` more units of asynchronous work.
    105 MbarrierExpectTx "mbarrier.expect_tx"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         multicast "multicast" Multicast,]
        []
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] tx_count "tx_count" Read,]
        [#[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `mbarrier.complete_tx`: Reports `tx_count` units of asynchronous work as done.
    106 MbarrierCompleteTx "mbarrier.complete_tx"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         multicast "multicast" Multicast,]
        []
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] tx_count "tx_count" Read,]
        [#[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `mbarrier.arrive_drop`: Arrives at a barrier and leaves it: later phases expect that many fewer arrivals.
    107 MbarrierArriveDrop "mbarrier.arrive_drop"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         multicast "multicast" Multicast,]
        [nocomplete "noComplete",]
        [#[doc = "Operand: written."] state "state" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] count "count" Read,
         #[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `mbarrier.arrive`: Arrives at a barrier, `count` times, without waiting. `state` identifies the phase for a later wait.
    108 MbarrierArrive "mbarrier.arrive"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         multicast "multicast" Multicast,]
        [nocomplete "noComplete",]
        [#[doc = "Operand: written."] state "state" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] count "count" Read,
         #[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `mbarrier.arrive.expect_tx`: Does `mbarrier.expect_tx`, then arrives once.
    109 MbarrierArriveExpectTx "mbarrier.arrive.expect_tx"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         multicast "multicast" Multicast,]
        []
        [#[doc = "Operand: written."] state "state" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] tx_count "tx_count" Read,]
        [#[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `mbarrier.arrive_drop.expect_tx`: Does `mbarrier.expect_tx`, then `mbarrier.arrive_drop`.
    110 MbarrierArriveDropExpectTx "mbarrier.arrive_drop.expect_tx"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         multicast "multicast" Multicast,]
        []
        [#[doc = "Operand: written."] state "state" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] tx_count "tx_count" Read,]
        [#[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `mbarrier.test_wait`: Tells at once whether the phase that `state` identifies has ended.
    111 MbarrierTestWait "mbarrier.test_wait"
        []
        [phase_type "phase_type" PhaseType,
         sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,]
        []
        [#[doc = "Operand: written."] done "done" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] state "state" Read,]
        [#[doc = "Operand: written."] reported "reported" Write,
         #[doc = "Operand: written."] report "report" Write,]

    /// `mbarrier.test_wait.parity`: Tells at once whether the phase of this parity has ended.
    112 MbarrierTestWaitParity "mbarrier.test_wait.parity"
        []
        [phase_type "phase_type" PhaseType,
         sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,]
        []
        [#[doc = "Operand: written."] done "done" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] parity "parity" Read,]
        [#[doc = "Operand: written."] reported "reported" Write,
         #[doc = "Operand: written."] report "report" Write,]

    /// `mbarrier.try_wait`: Waits a limited time for the phase that `state` identifies, and tells whether it has ended. `time_hint` is in nanoseconds.
    113 MbarrierTryWait "mbarrier.try_wait"
        []
        [phase_type "phase_type" PhaseType,
         sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,]
        []
        [#[doc = "Operand: written."] done "done" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] state "state" Read,]
        [#[doc = "Operand: written."] reported "reported" Write,
         #[doc = "Operand: written."] report "report" Write,
         #[doc = "Operand: read."] time_hint "time_hint" Read,]

    /// `mbarrier.try_wait.parity`: Waits a limited time for the phase of this parity, and tells whether it has ended. `time_hint` is in nanoseconds.
    114 MbarrierTryWaitParity "mbarrier.try_wait.parity"
        []
        [phase_type "phase_type" PhaseType,
         sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,]
        []
        [#[doc = "Operand: written."] done "done" Write,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] parity "parity" Read,]
        [#[doc = "Operand: written."] reported "reported" Write,
         #[doc = "Operand: written."] report "report" Write,
         #[doc = "Operand: read."] time_hint "time_hint" Read,]

    /// `mbarrier.pending_count`: Extracts, from the state that a `.noComplete` arrival returned, how many arrivals were still missing before it.
    115 MbarrierPendingCount "mbarrier.pending_count"
        []
        [barrier_layout "barrier_layout" BarrierLayout,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] state "state" Read,]
        []

    /// `cp.async.mbarrier.arrive`: Arrives at a barrier once the thread's earlier `cp.async` copies have finished. Without `.noinc` it first adds one to the arrivals that the phase waits for.
    116 CpAsyncMbarrierArrive "cp.async.mbarrier.arrive"
        []
        [space "space" Space,]
        [noinc "noinc",]
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        []

    /// `mov`: Copies a value, takes the address of a variable or function, or packs and unpacks a vector.
    117 Mov "mov"
        [ty "type" Type,]
        [vec "vec" Vector,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `ld`: Reads a value or a vector from memory.
    118 Ld "ld"
        [ty "type" Type,]
        [sem "sem" Semantics,
         space "space" Space,
         cop "cop" CacheOperator,
         l1_eviction "l1_eviction" L1Eviction,
         l2_eviction "l2_eviction" L2Eviction,
         prefetch_size "prefetch_size" PrefetchSize,
         vec "vec" Vector,
         scope "scope" Scope,]
        [l2_cache_hint "L2::cache_hint",
         nc "nc",
         mmio "mmio",
         proxy_readonly "proxy::readonly",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        [#[doc = "Operand: read."] policy "policy" Read,]

    /// `ldu`: Reads global memory that does not change, at an address that the whole warp shares.
    119 Ldu "ldu"
        [ty "type" Type,]
        [space "space" Space,
         vec "vec" Vector,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        []

    /// `st`: Writes a value or a vector to memory.
    120 St "st"
        [ty "type" Type,]
        [sem "sem" Semantics,
         space "space" Space,
         cop "cop" CacheOperator,
         l1_eviction "l1_eviction" L1Eviction,
         l2_eviction "l2_eviction" L2Eviction,
         vec "vec" Vector,
         scope "scope" Scope,]
        [l2_cache_hint "L2::cache_hint",
         mmio "mmio",]
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] policy "policy" Read,]

    /// `prefetch`: Asks for the cache line that holds an address.
    121 Prefetch "prefetch"
        []
        [space "space" Space,
         cache "cache" Cache,
         prefetch_size "prefetch_size" PrefetchSize,
         l2_eviction "l2_eviction" L2Eviction,]
        [valid_addr "valid_addr",
         tensormap "tensormap",]
        [#[doc = "Operand: address."] a "a" Address,]
        []

    /// `prefetchu`: Asks for the line of the uniform cache that holds a generic address.
    122 Prefetchu "prefetchu"
        []
        []
        []
        [#[doc = "Operand: address."] a "a" Address,]
        []

    /// `applypriority`: Gives cached data the normal priority of eviction again.
    123 Applypriority "applypriority"
        []
        [space "space" Space,]
        []
        [#[doc = "Operand: address."] a "a" Address,
         #[doc = "Operand: read."] size "size" Read,]
        []

    /// `discard`: Drops cached data without writing it back, which leaves the memory undefined.
    124 Discard "discard"
        []
        [space "space" Space,]
        []
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] size "size" Read,]
        []

    /// `createpolicy`: Makes the cache policy that `.L2::cache_hint` takes.
    125 Createpolicy "createpolicy"
        [mode "mode" Mode,]
        [space "space" Space,
         primary "primary" Primary,
         secondary "secondary" Secondary,]
        [l2 "L2",]
        [#[doc = "Operand: written."] d "d" Write,]
        [#[doc = "Operand: address."] a "a" Address,
         #[doc = "Operand: read."] primary_size "primary_size" Read,
         #[doc = "Operand: read."] total_size "total_size" Read,
         #[doc = "Operand: read."] fraction "fraction" Read,
         #[doc = "Operand: read."] property "property" Read,]

    /// `isspacep`: Tests whether a generic address lies in a state space.
    126 Isspacep "isspacep"
        [space "space" Space,]
        []
        []
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `cvta`: Turns an address in a state space into a generic one or, with `.to`, back.
    127 Cvta "cvta"
        [space "space" Space,
         ty "type" Type,]
        []
        [to "to",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `mapa`: Gives the address that the shared memory at `a` has in the cluster's block of rank `b`.
    128 Mapa "mapa"
        [ty "type" Type,]
        [space "space" Space,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `getctarank`: Gives the rank of the block whose shared memory holds an address.
    129 Getctarank "getctarank"
        [ty "type" Type,]
        [space "space" Space,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `stacksave`: Reads the stack pointer.
    130 Stacksave "stacksave"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,]
        []

    /// `stackrestore`: Sets the stack pointer to a value from `stacksave`, which frees what was allocated since.
    131 Stackrestore "stackrestore"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: read."] a "a" Read,]
        []

    /// `alloca`: Allocates bytes on the stack and gives their local address.
    132 Alloca "alloca"
        [ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] size "size" Read,]
        [#[doc = "Operand: read."] align "align" Read,]

    /// `mma`: Computes D = A * B + C across the warp, each thread holding a documented part of each matrix. With `.sp`, half of A is zero and left out: `metadata` says which half, and `selector` which threads supply it. With `.block_scale`, blocks of A and B are first multiplied by factors in `a_scale` and `b_scale`, of which `a_scale_id` and `b_scale_id` pick the byte and the thread.
    133 Mma "mma"
        [shape "shape" Shape,
         alayout "alayout" Alayout,
         blayout "blayout" Blayout,
         dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,
         ctype "ctype" Type,]
        [rnd "rnd" Rounding,
         kind "kind" Kind,
         op "op" Operator,
         sparse "sparse" Sparse,
         scale_vec "scale_vec" ScaleVec,
         scale_type "scale_type" Type,]
        [satfinite "satfinite",
         popc "popc",
         block_scale "block_scale",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        [#[doc = "Operand: read."] metadata "metadata" Read,
         #[doc = "Operand: read."] selector "selector" Read,
         #[doc = "Operand: read."] a_scale "a_scale" Read,
         #[doc = "Operand: read."] a_scale_id "a_scale_id" Read,
         #[doc = "Operand: read."] b_scale "b_scale" Read,
         #[doc = "Operand: read."] b_scale_id "b_scale_id" Read,]

    /// `ldmatrix`: Loads one, two or four small matrices from shared memory in the layout of `mma`. Each thread gives the address of one row.
    134 Ldmatrix "ldmatrix"
        [shape "shape" Shape,
         num "num" Num,]
        [space "space" Space,
         ty "type" Type,
         dtype "dtype" Type,
         stype "stype" Type,]
        [trans "trans",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] p "p" Load,]
        []

    /// `stmatrix`: Stores one, two or four small matrices from the layout of `mma` to shared memory. Each thread gives the address of one row.
    135 Stmatrix "stmatrix"
        [shape "shape" Shape,
         num "num" Num,
         ty "type" Type,]
        [space "space" Space,]
        [trans "trans",]
        [#[doc = "Operand: address written to."] p "p" Store,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `movmatrix`: Transposes an 8 by 8 matrix that is spread over the warp.
    136 Movmatrix "movmatrix"
        []
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `spcompress`: Keeps two of every four elements of `dense`, and notes their places in `metadata`. `descriptor` says how they are chosen.
    137 Spcompress "spcompress"
        [ty "type" Type,
         index_type "index_type" Type,
         num "num" Num,]
        []
        []
        [#[doc = "Operand: written."] metadata "metadata" Write,
         #[doc = "Operand: written."] compressed "compressed" Write,
         #[doc = "Operand: read."] dense "dense" Read,
         #[doc = "Operand: read."] descriptor "descriptor" Read,]
        []

    /// `spdecompress`: Spreads the elements of `compressed` to the places that `metadata` names, with zeros between them. With `.sp::2:4`, every two elements become four.
    138 Spdecompress "spdecompress"
        [ty "type" Type,
         index_type "index_type" Type,
         sparsity "sparsity" Sparsity,
         num "num" Num,]
        []
        []
        [#[doc = "Operand: written."] dense "dense" Write,
         #[doc = "Operand: read."] metadata "metadata" Read,
         #[doc = "Operand: read."] compressed "compressed" Read,]
        []

    /// `multimem.ld_reduce`: Reads the copy of a value on every GPU that the address covers, and combines them.
    139 MultimemLdReduce "multimem.ld_reduce"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         accumulator "accumulator" Accumulator,
         vec "vec" Vector,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        []

    /// `multimem.st`: Writes a value to every GPU that the address covers.
    140 MultimemSt "multimem.st"
        [ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         vec "vec" Vector,]
        []
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `multimem.red`: Combines a value into the copy on every GPU that the address covers.
    141 MultimemRed "multimem.red"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,
         space "space" Space,
         vec "vec" Vector,]
        []
        [#[doc = "Operand: address read and written."] a "a" Modify,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `multimem.st.async`: Starts to write a value to every GPU that the address covers, after the thread's earlier accesses.
    142 MultimemStAsync "multimem.st.async"
        [scope "scope" Scope,
         ty "type" Type,]
        [space "space" Space,]
        []
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `multimem.red.async`: Starts to add a value to the copy on every GPU that the address covers, after the thread's earlier accesses.
    143 MultimemRedAsync "multimem.red.async"
        [scope "scope" Scope,
         ty "type" Type,]
        [space "space" Space,]
        []
        [#[doc = "Operand: address read and written."] a "a" Modify,
         #[doc = "Operand: read."] b "b" Read,]
        []

    /// `multimem.cp.async.bulk`: Starts a copy from shared memory to every GPU that the address covers. `byte_mask` picks the bytes to write out of every 16.
    144 MultimemCpAsyncBulk "multimem.cp.async.bulk"
        []
        [sem "sem" Semantics,
         scope "scope" Scope,
         ty "type" Type,]
        [cp_mask "cp_mask",]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,]
        [#[doc = "Operand: read."] byte_mask "byte_mask" Read,]

    /// `multimem.cp.reduce.async.bulk`: Starts to combine an array in shared memory, element by element, into the copy on every GPU that the address covers.
    145 MultimemCpReduceAsyncBulk "multimem.cp.reduce.async.bulk"
        [op "op" Operator,
         ty "type" Type,]
        [sem "sem" Semantics,
         scope "scope" Scope,]
        [noftz "noftz",]
        [#[doc = "Operand: address read and written."] dst "dst" Modify,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,]
        []

    /// `tcgen05.alloc`: Waits for free columns of tensor memory, reserves them, and writes their address to shared memory.
    146 Tcgen05Alloc "tcgen05.alloc"
        [cta_group "cta_group" CtaGroup,]
        [space "space" Space,]
        [exclusive "exclusive",]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: read."] columns "columns" Read,]
        []

    /// `tcgen05.dealloc`: Frees columns that `tcgen05.alloc` reserved.
    147 Tcgen05Dealloc "tcgen05.dealloc"
        [cta_group "cta_group" CtaGroup,]
        []
        [exclusive "exclusive",]
        [#[doc = "Operand: read."] address "address" Read,
         #[doc = "Operand: read."] columns "columns" Read,]
        []

    /// `tcgen05.relinquish_alloc_permit`: Promises that the block reserves no more tensor memory.
    148 Tcgen05RelinquishAllocPermit "tcgen05.relinquish_alloc_permit"
        [cta_group "cta_group" CtaGroup,]
        []
        []
        []
        []

    /// `tcgen05.ld`: Starts to load the warp's registers from tensor memory; `tcgen05.wait::ld` waits for them.
    149 Tcgen05Ld "tcgen05.ld"
        [shape "shape" Shape,
         num "num" Num,]
        []
        [pack_16b "pack::16b",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        [#[doc = "Operand: read."] half_offset "half_offset" Read,]

    /// `tcgen05.ld.red`: Does `tcgen05.ld`, and also gives each thread the least or greatest of its values.
    150 Tcgen05LdRed "tcgen05.ld.red"
        [shape "shape" Shape,
         num "num" Num,
         op "op" Operator,
         ty "type" Type,]
        []
        [abs "abs",
         nan "NaN",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: written."] reduced "reduced" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        [#[doc = "Operand: read."] half_offset "half_offset" Read,]

    /// `tcgen05.ld.spcompress`: Does `tcgen05.ld`, keeping the two least or greatest of every four values and noting their places in `metadata`.
    151 Tcgen05LdSpcompress "tcgen05.ld.spcompress"
        [num "num" Num,
         op "op" Operator,]
        []
        [abs "abs",]
        [#[doc = "Operand: written."] metadata "metadata" Write,
         #[doc = "Operand: written."] compressed "compressed" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        []

    /// `tcgen05.ld.red.spcompress`: Does `tcgen05.ld.spcompress`, and also gives each thread the least or greatest of its values.
    152 Tcgen05LdRedSpcompress "tcgen05.ld.red.spcompress"
        [num "num" Num,
         op "op" Operator,]
        []
        [abs "abs",
         nan "NaN",]
        [#[doc = "Operand: written."] metadata "metadata" Write,
         #[doc = "Operand: written."] compressed "compressed" Write,
         #[doc = "Operand: written."] reduced "reduced" Write,
         #[doc = "Operand: address read from."] a "a" Load,]
        []

    /// `tcgen05.st`: Starts to store the warp's registers to tensor memory; `tcgen05.wait::st` waits for it.
    153 Tcgen05St "tcgen05.st"
        [shape "shape" Shape,
         num "num" Num,]
        []
        [unpack_16b "unpack::16b",]
        [#[doc = "Operand: address written to."] a "a" Store,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] half_offset "half_offset" Read,]

    /// `tcgen05.wait::ld`: Waits for the thread's earlier `tcgen05.ld` operations.
    154 Tcgen05WaitLd "tcgen05.wait::ld"
        []
        []
        []
        []
        []

    /// `tcgen05.wait::st`: Waits for the thread's earlier `tcgen05.st` operations.
    155 Tcgen05WaitSt "tcgen05.wait::st"
        []
        []
        []
        []
        []

    /// `tcgen05.cp`: Starts to copy a matrix from shared memory, behind a descriptor, to tensor memory, and may widen its elements to bytes.
    156 Tcgen05Cp "tcgen05.cp"
        [cta_group "cta_group" CtaGroup,
         shape "shape" Shape,]
        [warps "warps" Warps,
         dtype "dtype" Type,
         stype "stype" Type,]
        []
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: read."] src_desc "src_desc" Read,]
        []

    /// `tcgen05.shift`: Starts to move the rows of a matrix in tensor memory down by one.
    157 Tcgen05Shift "tcgen05.shift"
        [cta_group "cta_group" CtaGroup,]
        []
        []
        [#[doc = "Operand: address read and written."] a "a" Modify,]
        []

    /// `tcgen05.mma`: Starts D = A * B + D, with D in tensor memory, B in shared memory behind a descriptor, and A in either. `descriptor` gives the shapes and types, and `enable_d` false drops the old D. With `.sp`, A is sparse as `metadata` says; with `.decompress::lut::b`, B holds indices into `lut`. A collector keeps a matrix at hand for the next operation.
    158 Tcgen05Mma "tcgen05.mma"
        [cta_group "cta_group" CtaGroup,
         kind "kind" Kind,]
        [a_collector "a_collector" ACollector,
         b_collector "b_collector" BCollector,
         scale_vec "scale_vec" ScaleVec,]
        [sp "sp",
         decompress_lut_b "decompress::lut::b",
         ashift "ashift",
         block_scale "block_scale",]
        [#[doc = "Operand: address read and written."] d "d" Modify,
         #[doc = "Operand: read."] b_desc "b_desc" Read,
         #[doc = "Operand: read."] descriptor "descriptor" Read,
         #[doc = "Operand: read."] enable_d "enable_d" Read,]
        [#[doc = "Operand: read."] a_desc "a_desc" Read,
         #[doc = "Operand: address read from."] metadata "metadata" Load,
         #[doc = "Operand: address read from."] lut "lut" Load,
         #[doc = "Operand: read."] disabled_lanes "disabled_lanes" Read,
         #[doc = "Operand: read."] scale_d "scale_d" Read,
         #[doc = "Operand: address read from."] a "a" Load,
         #[doc = "Operand: address read from."] a_scale "a_scale" Load,
         #[doc = "Operand: address read from."] b_scale "b_scale" Load,]

    /// `tcgen05.mma.ws`: Does `tcgen05.mma` for convolutions: B, the weights, stays in one of four collectors. `zero_columns` masks columns of B.
    159 Tcgen05MmaWs "tcgen05.mma.ws"
        [kind "kind" Kind,]
        [b_collector "b_collector" BCollector,]
        [sp "sp",]
        [#[doc = "Operand: address read and written."] d "d" Modify,
         #[doc = "Operand: read."] b_desc "b_desc" Read,
         #[doc = "Operand: read."] descriptor "descriptor" Read,
         #[doc = "Operand: read."] enable_d "enable_d" Read,]
        [#[doc = "Operand: read."] a_desc "a_desc" Read,
         #[doc = "Operand: address read from."] metadata "metadata" Load,
         #[doc = "Operand: read."] zero_columns "zero_columns" Read,
         #[doc = "Operand: address read from."] a "a" Load,]

    /// `tcgen05.fence::before_thread_sync`: Keeps the thread's earlier asynchronous `tcgen05` operations ahead of a synchronisation that follows.
    160 Tcgen05FenceBeforeThreadSync "tcgen05.fence::before_thread_sync"
        []
        []
        []
        []
        []

    /// `tcgen05.fence::after_thread_sync`: Keeps the thread's later asynchronous `tcgen05` operations behind a synchronisation that precedes it.
    161 Tcgen05FenceAfterThreadSync "tcgen05.fence::after_thread_sync"
        []
        []
        []
        []
        []

    /// `tcgen05.commit`: Arrives at a barrier once the thread's earlier `tcgen05.mma`, `tcgen05.cp` and `tcgen05.shift` operations have finished. With `.sync_restrict`, already once they have read A from shared memory.
    162 Tcgen05Commit "tcgen05.commit"
        [cta_group "cta_group" CtaGroup,]
        [sync_restrict "sync_restrict" SyncRestrict,
         space "space" Space,
         multicast "multicast" Multicast,]
        []
        [#[doc = "Operand: address read and written."] mbar "mbar" Modify,]
        [#[doc = "Operand: read."] cta_mask "cta_mask" Read,]

    /// `cp.async.bulk.tensor`: Starts to copy a box of a tensor between global and shared memory. The tensor map at `map` describes the tensor, and `coords` places the box; `.override` modifiers replace the map's address, sizes and strides.
    163 CpAsyncBulkTensor "cp.async.bulk.tensor"
        [dim "dim" Dim,
         dst_space "dst_space" Space,
         src_space "src_space" Space,
         completion "completion" Completion,]
        [tensor_mode "tensor_mode" TensorMode,
         report "report" Report,
         multicast "multicast" Multicast,
         cta_group "cta_group" CtaGroup,
         override_size "override_size" OverrideSize,]
        [l2_cache_hint "L2::cache_hint",
         override_global_address "override::global_address",]
        [#[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] coords "coords" Read,]
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: read."] base "base" Read,
         #[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: address read and written."] mbar "mbar" Modify,
         #[doc = "Operand: read."] offsets "offsets" Read,
         #[doc = "Operand: read."] cta_mask "cta_mask" Read,
         #[doc = "Operand: read."] policy "policy" Read,
         #[doc = "Operand: address read from."] src "src" Load,]

    /// `cp.reduce.async.bulk.tensor`: Starts to combine a box in shared memory, element by element, into a tensor in global memory.
    164 CpReduceAsyncBulkTensor "cp.reduce.async.bulk.tensor"
        [dim "dim" Dim,
         op "op" Operator,]
        [tensor_mode "tensor_mode" TensorMode,
         override_size "override_size" OverrideSize,]
        [l2_cache_hint "L2::cache_hint",
         override_global_address "override::global_address",]
        [#[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] coords "coords" Read,
         #[doc = "Operand: address read from."] src "src" Load,]
        [#[doc = "Operand: read."] base "base" Read,
         #[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `cp.async.bulk.prefetch.tensor`: Starts to bring a box of a tensor into the L2 cache.
    165 CpAsyncBulkPrefetchTensor "cp.async.bulk.prefetch.tensor"
        [dim "dim" Dim,]
        [tensor_mode "tensor_mode" TensorMode,
         l2_eviction "l2_eviction" L2Eviction,
         override_size "override_size" OverrideSize,]
        [l2_cache_hint "L2::cache_hint",
         override_global_address "override::global_address",]
        [#[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] coords "coords" Read,]
        [#[doc = "Operand: read."] base "base" Read,
         #[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: read."] offsets "offsets" Read,
         #[doc = "Operand: read."] policy "policy" Read,]

    /// `applypriority.async.bulk.tensor`: Starts to give a box of a tensor in the L2 cache the normal eviction priority again.
    166 ApplypriorityAsyncBulkTensor "applypriority.async.bulk.tensor"
        [dim "dim" Dim,]
        [space "space" Space,
         tensor_mode "tensor_mode" TensorMode,
         override_size "override_size" OverrideSize,]
        [override_global_address "override::global_address",]
        [#[doc = "Operand: read."] map "map" Read,
         #[doc = "Operand: read."] coords "coords" Read,]
        [#[doc = "Operand: read."] base "base" Read,
         #[doc = "Operand: read."] sizes "sizes" Read,
         #[doc = "Operand: read."] strides "strides" Read,
         #[doc = "Operand: read."] high_strides "high_strides" Read,
         #[doc = "Operand: read."] offsets "offsets" Read,]

    /// `tensormap.replace`: Changes one field of the tensor map at `a`.
    167 TensormapReplace "tensormap.replace"
        [field "field" Field,
         ty "type" Type,]
        [space "space" Space,]
        []
        [#[doc = "Operand: address read and written."] a "a" Modify,
         #[doc = "Operand: read."] value "value" Read,]
        [#[doc = "Operand: read."] dimension "dimension" Read,]

    /// `tensormap.cp_fenceproxy`: Copies a tensor map from shared to global memory, and publishes it to later tensor copies. The whole warp executes it.
    168 TensormapCpFenceproxy "tensormap.cp_fenceproxy"
        [scope "scope" Scope,]
        []
        []
        [#[doc = "Operand: address written to."] dst "dst" Store,
         #[doc = "Operand: address read from."] src "src" Load,
         #[doc = "Operand: read."] size "size" Read,]
        []

    /// `tex`: Samples a texture. `p` tells whether the texels were resident, `offset` shifts the coordinates, and `compare` is a depth to test against.
    169 Tex "tex"
        [geometry "geometry" Geometry,
         vec "vec" Vector,
         dtype "dtype" Type,
         ctype "ctype" Type,]
        [mipmap "mipmap" Mipmap,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] texture "texture" Read,
         #[doc = "Operand: read."] coordinates "coordinates" Read,]
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] sampler "sampler" Read,
         #[doc = "Operand: read."] lod "lod" Read,
         #[doc = "Operand: read."] dx "dx" Read,
         #[doc = "Operand: read."] dy "dy" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] compare "compare" Read,]

    /// `tld4`: Gathers one component of the four texels that bilinear filtering would use.
    170 Tld4 "tld4"
        [component "component" Component,
         geometry "geometry" Geometry,
         dtype "dtype" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] texture "texture" Read,
         #[doc = "Operand: read."] coordinates "coordinates" Read,]
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] sampler "sampler" Read,
         #[doc = "Operand: read."] offset "offset" Read,
         #[doc = "Operand: read."] compare "compare" Read,]

    /// `txq`: Reads a property of a texture or a sampler.
    171 Txq "txq"
        [query "query" Query,]
        []
        [level "level",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] texture "texture" Read,]
        [#[doc = "Operand: read."] lod "lod" Read,]

    /// `istypep`: Tests whether a handle is a texture, a sampler or a surface.
    172 Istypep "istypep"
        [handle "handle" Handle,]
        []
        []
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] a "a" Read,]
        []

    /// `suld`: Reads from a surface. The first coordinate counts bytes.
    173 Suld "suld"
        [geometry "geometry" Geometry,
         ty "type" Type,
         bounds "bounds" Bounds,]
        [cop "cop" CacheOperator,
         vec "vec" Vector,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] surface "surface" Read,
         #[doc = "Operand: read."] coordinates "coordinates" Read,]
        []

    /// `sust`: Writes to a surface: bytes as they are with `.b`, or converted to the surface's format with `.p`.
    174 Sust "sust"
        [format "format" Format,
         geometry "geometry" Geometry,
         ty "type" Type,
         bounds "bounds" Bounds,]
        [cop "cop" CacheOperator,
         vec "vec" Vector,]
        []
        [#[doc = "Operand: read."] surface "surface" Read,
         #[doc = "Operand: read."] coordinates "coordinates" Read,
         #[doc = "Operand: read."] value "value" Read,]
        []

    /// `sured`: Combines a value of a surface with `value` in one indivisible step.
    175 Sured "sured"
        [format "format" Format,
         op "op" Operator,
         geometry "geometry" Geometry,
         ty "type" Type,
         bounds "bounds" Bounds,]
        []
        []
        [#[doc = "Operand: read."] surface "surface" Read,
         #[doc = "Operand: read."] coordinates "coordinates" Read,
         #[doc = "Operand: read."] value "value" Read,]
        []

    /// `suq`: Reads a property of a surface.
    176 Suq "suq"
        [query "query" Query,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] surface "surface" Read,]
        []

    /// `vadd`: Adds a byte, a half or all of `a` to one of `b`. The result is then combined with `c`, or merged into it.
    177 Vadd "vadd"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vsub`: Subtracts, in the manner of `vadd`.
    178 Vsub "vsub"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vabsdiff`: Gives the distance, in the manner of `vadd`.
    179 Vabsdiff "vabsdiff"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vmin`: Gives the smaller, in the manner of `vadd`.
    180 Vmin "vmin"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vmax`: Gives the larger, in the manner of `vadd`.
    181 Vmax "vmax"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vshl`: Shifts left, in the manner of `vadd`.
    182 Vshl "vshl"
        [dtype "dtype" Type,
         atype "atype" Type,
         mode "mode" Mode,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vshr`: Shifts right, in the manner of `vadd`.
    183 Vshr "vshr"
        [dtype "dtype" Type,
         atype "atype" Type,
         mode "mode" Mode,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vmad`: Multiplies a byte, a half or all of `a` by one of `b`, adds `c`, with `.po` one more, and can shift the sum right.
    184 Vmad "vmad"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [shift "shift" Shift,]
        [po "po",
         sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vset`: Compares, giving 1 or 0, in the manner of `vadd`.
    185 Vset "vset"
        [atype "atype" Type,
         btype "btype" Type,
         cmp "cmp" Comparison,]
        [op "op" Operator,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,]
        [#[doc = "Operand: read."] c "c" Read,]

    /// `vadd2`: Adds two pairs of halves picked from `a` and `b`. The results are merged into `c`, or with `.add` summed onto it.
    186 Vadd2 "vadd2"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vsub2`: Subtracts, in the manner of `vadd2`.
    187 Vsub2 "vsub2"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vavrg2`: Averages, in the manner of `vadd2`.
    188 Vavrg2 "vavrg2"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vabsdiff2`: Gives the distances, in the manner of `vadd2`.
    189 Vabsdiff2 "vabsdiff2"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vmin2`: Gives the smaller, in the manner of `vadd2`.
    190 Vmin2 "vmin2"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vmax2`: Gives the larger, in the manner of `vadd2`.
    191 Vmax2 "vmax2"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vset2`: Compares, giving 1 or 0, in the manner of `vadd2`.
    192 Vset2 "vset2"
        [atype "atype" Type,
         btype "btype" Type,
         cmp "cmp" Comparison,]
        [op "op" Operator,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vadd4`: Adds four pairs of bytes picked from `a` and `b`. The results are merged into `c`, or with `.add` summed onto it.
    193 Vadd4 "vadd4"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vsub4`: Subtracts, in the manner of `vadd4`.
    194 Vsub4 "vsub4"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vavrg4`: Averages, in the manner of `vadd4`.
    195 Vavrg4 "vavrg4"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vabsdiff4`: Gives the distances, in the manner of `vadd4`.
    196 Vabsdiff4 "vabsdiff4"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vmin4`: Gives the smaller, in the manner of `vadd4`.
    197 Vmin4 "vmin4"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vmax4`: Gives the larger, in the manner of `vadd4`.
    198 Vmax4 "vmax4"
        [dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sat "sat",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `vset4`: Compares, giving 1 or 0, in the manner of `vadd4`.
    199 Vset4 "vset4"
        [atype "atype" Type,
         btype "btype" Type,
         cmp "cmp" Comparison,]
        [op "op" Operator,]
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []

    /// `shfl`: Gives each lane the `a` of the lane that `b` and the mode pick. `c` bounds the choice, and `p` tells whether it was in bounds.
    200 Shfl "shfl"
        [mode "mode" Mode,]
        []
        [sync "sync",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        [#[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] members "members" Read,]

    /// `vote`: Tells whether `a` is true in all lanes, in any, or the same in all; `.ballot` gives a bit for each lane.
    201 Vote "vote"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        [sync "sync",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,]
        [#[doc = "Operand: read."] members "members" Read,]

    /// `match`: Finds the lanes that hold the same `a`.
    202 Match "match"
        [mode "mode" Mode,
         ty "type" Type,]
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] members "members" Read,]
        [#[doc = "Operand: written."] p "p" Write,]

    /// `activemask`: Gives a bit for each lane that is executing this instruction.
    203 Activemask "activemask"
        []
        []
        []
        [#[doc = "Operand: written."] d "d" Write,]
        []

    /// `redux`: Combines the `a` of all member lanes and gives each the result.
    204 Redux "redux"
        [op "op" Operator,
         ty "type" Type,]
        []
        [abs "abs",
         nan "NaN",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] members "members" Read,]
        []

    /// `elect`: Picks one of the member lanes. `d` gets its number, and `p` is true in that lane alone.
    205 Elect "elect"
        []
        []
        []
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: written."] p "p" Write,
         #[doc = "Operand: read."] members "members" Read,]
        []

    /// `wgmma.mma_async`: Starts D = A * B + D across four warps. B lies in shared memory behind a descriptor; A does too, or is in registers. `scale_d` false drops the old D, a scale of -1 negates A or B, and a transpose of 1 transposes it. With `.sp`, half of A is zero and left out: `metadata` says which half, and `selector` which threads supply it.
    206 WgmmaMmaAsync "wgmma.mma_async"
        [shape "shape" Shape,
         dtype "dtype" Type,
         atype "atype" Type,
         btype "btype" Type,]
        [op "op" Operator,]
        [sp "sp",
         aligned "aligned",
         satfinite "satfinite",
         popc "popc",]
        [#[doc = "Operand: read and written."] d "d" Update,
         #[doc = "Operand: read."] b_desc "b_desc" Read,
         #[doc = "Operand: read."] scale_d "scale_d" Read,]
        [#[doc = "Operand: read."] a_desc "a_desc" Read,
         #[doc = "Operand: read."] metadata "metadata" Read,
         #[doc = "Operand: read."] selector "selector" Read,
         #[doc = "Operand: read."] scale_a "scale_a" Read,
         #[doc = "Operand: read."] scale_b "scale_b" Read,
         #[doc = "Operand: read."] transpose_a "transpose_a" Read,
         #[doc = "Operand: read."] transpose_b "transpose_b" Read,
         #[doc = "Operand: read."] a "a" Read,]

    /// `wgmma.fence`: Orders earlier uses of registers before the `wgmma.mma_async` operations that follow.
    207 WgmmaFence "wgmma.fence"
        []
        []
        [aligned "aligned",]
        []
        []

    /// `wgmma.commit_group`: Gathers the `wgmma.mma_async` operations since the last commit into a group.
    208 WgmmaCommitGroup "wgmma.commit_group"
        []
        []
        [aligned "aligned",]
        []
        []

    /// `wgmma.wait_group`: Waits until at most `groups` of the latest groups are unfinished.
    209 WgmmaWaitGroup "wgmma.wait_group"
        []
        []
        [aligned "aligned",]
        [#[doc = "Operand: read."] groups "groups" Read,]
        []

    /// `wmma.load.a`: Loads the warp's matrix A from memory. `stride` is the distance between its rows or columns, in elements.
    210 WmmaLoadA "wmma.load.a"
        [layout "layout" Layout,
         shape "shape" Shape,
         ty "type" Type,]
        [space "space" Space,]
        [aligned "aligned",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] p "p" Load,]
        [#[doc = "Operand: read."] stride "stride" Read,]

    /// `wmma.load.b`: Loads the warp's matrix B from memory. `stride` is the distance between its rows or columns, in elements.
    211 WmmaLoadB "wmma.load.b"
        [layout "layout" Layout,
         shape "shape" Shape,
         ty "type" Type,]
        [space "space" Space,]
        [aligned "aligned",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] p "p" Load,]
        [#[doc = "Operand: read."] stride "stride" Read,]

    /// `wmma.load.c`: Loads the warp's accumulator from memory. `stride` is the distance between its rows or columns, in elements.
    212 WmmaLoadC "wmma.load.c"
        [layout "layout" Layout,
         shape "shape" Shape,
         ty "type" Type,]
        [space "space" Space,]
        [aligned "aligned",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: address read from."] p "p" Load,]
        [#[doc = "Operand: read."] stride "stride" Read,]

    /// `wmma.store.d`: Stores the warp's accumulator to memory. `stride` is the distance between its rows or columns, in elements.
    213 WmmaStoreD "wmma.store.d"
        [layout "layout" Layout,
         shape "shape" Shape,
         ty "type" Type,]
        [space "space" Space,]
        [aligned "aligned",]
        [#[doc = "Operand: address written to."] p "p" Store,
         #[doc = "Operand: read."] d "d" Read,]
        [#[doc = "Operand: read."] stride "stride" Read,]

    /// `wmma.mma`: Computes D = A * B + C across the warp, on fragments that `wmma.load` made.
    214 WmmaMma "wmma.mma"
        [alayout "alayout" Alayout,
         blayout "blayout" Blayout,
         shape "shape" Shape,
         dtype "dtype" Type,
         ctype "ctype" Type,]
        [atype "atype" Type,
         btype "btype" Type,
         rnd "rnd" Rounding,
         op "op" Operator,]
        [aligned "aligned",
         satfinite "satfinite",
         popc "popc",]
        [#[doc = "Operand: written."] d "d" Write,
         #[doc = "Operand: read."] a "a" Read,
         #[doc = "Operand: read."] b "b" Read,
         #[doc = "Operand: read."] c "c" Read,]
        []
}

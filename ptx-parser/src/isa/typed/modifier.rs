//! The modifiers of typed instructions. An enum holds what any instruction takes in that place.

// Written by `cargo codegen` from `ptx-parser/isa`. Do not edit.

#![allow(non_camel_case_types)]

modifiers! {
    /// A choice among modifiers such as `.collector::a::fill`.
    ACollector {
        CollectorAFill "collector::a::fill",
        CollectorAUse "collector::a::use",
        CollectorALastuse "collector::a::lastuse",
        CollectorADiscard "collector::a::discard",
    }

    /// A choice among modifiers such as `.acc::f16`.
    Accumulator {
        AccF16 "acc::f16",
        AccF32 "acc::f32",
    }

    /// A choice among modifiers such as `.sync`.
    Action {
        Sync "sync",
        Arrive "arrive",
        Red "red",
        LaunchDependents "launch_dependents",
        Wait "wait",
        Inc "inc",
        Dec "dec",
    }

    /// A choice among modifiers such as `.row`.
    Alayout {
        Row "row",
        Col "col",
    }

    /// A choice among modifiers such as `.collector::b::fill`.
    BCollector {
        CollectorBFill "collector::b::fill",
        CollectorBUse "collector::b::use",
        CollectorBLastuse "collector::b::lastuse",
        CollectorBDiscard "collector::b::discard",
        CollectorB0Fill "collector::b0::fill",
        CollectorB1Fill "collector::b1::fill",
        CollectorB2Fill "collector::b2::fill",
        CollectorB3Fill "collector::b3::fill",
        CollectorB0Use "collector::b0::use",
        CollectorB1Use "collector::b1::use",
        CollectorB2Use "collector::b2::use",
        CollectorB3Use "collector::b3::use",
        CollectorB0Lastuse "collector::b0::lastuse",
        CollectorB1Lastuse "collector::b1::lastuse",
        CollectorB2Lastuse "collector::b2::lastuse",
        CollectorB3Lastuse "collector::b3::lastuse",
        CollectorB0Discard "collector::b0::discard",
        CollectorB1Discard "collector::b1::discard",
        CollectorB2Discard "collector::b2::discard",
        CollectorB3Discard "collector::b3::discard",
    }

    /// A choice among modifiers such as `.layout::v0`.
    BarrierLayout {
        LayoutV0 "layout::v0",
        LayoutV1 "layout::v1",
    }

    /// A choice among modifiers such as `.row`.
    Blayout {
        Row "row",
        Col "col",
    }

    /// A choice among modifiers such as `.trap`.
    Bounds {
        Trap "trap",
        Clamp "clamp",
        Zero "zero",
    }

    /// A choice among modifiers such as `.L1`.
    Cache {
        L1 "L1",
        L2 "L2",
    }

    /// A choice among modifiers such as `.ca`.
    CacheOp {
        Ca "ca",
        Cg "cg",
    }

    /// A choice among modifiers such as `.ca`.
    CacheOperator {
        Ca "ca",
        Cg "cg",
        Cs "cs",
        Lu "lu",
        Cv "cv",
        Wb "wb",
        Wt "wt",
    }

    /// A choice among modifiers such as `.is_canceled`.
    CancelQuery {
        IsCanceled "is_canceled",
        GetFirstCtaid "get_first_ctaid",
        GetFirstCtaidX "get_first_ctaid::x",
        GetFirstCtaidY "get_first_ctaid::y",
        GetFirstCtaidZ "get_first_ctaid::z",
    }

    /// A choice among modifiers such as `.eq`.
    Comparison {
        Eq "eq",
        Ne "ne",
        Lt "lt",
        Le "le",
        Gt "gt",
        Ge "ge",
        Lo "lo",
        Ls "ls",
        Hi "hi",
        Hs "hs",
        Equ "equ",
        Neu "neu",
        Ltu "ltu",
        Leu "leu",
        Gtu "gtu",
        Geu "geu",
        Num "num",
        Nan "nan",
    }

    /// A choice among modifiers such as `.mbarrier::complete_tx::bytes`.
    Completion {
        MbarrierCompleteTxBytes "mbarrier::complete_tx::bytes",
        BulkGroup "bulk_group",
    }

    /// A choice among modifiers such as `.r`.
    Component {
        R "r",
        G "g",
        B "b",
        A "a",
    }

    /// A choice among modifiers such as `.cta_group::1`.
    CtaGroup {
        CtaGroup1 "cta_group::1",
        CtaGroup2 "cta_group::2",
    }

    /// A choice among modifiers such as `.1d`.
    Dim {
        _1d "1d",
        _2d "2d",
        _3d "3d",
        _4d "4d",
        _5d "5d",
    }

    /// A choice among modifiers such as `.l`.
    Direction {
        L "l",
        R "r",
    }

    /// A choice among modifiers such as `.global_address`.
    Field {
        GlobalAddress "global_address",
        Rank "rank",
        BoxDim "box_dim",
        GlobalDim "global_dim",
        ElementStride "element_stride",
        GlobalStride "global_stride",
        Elemtype "elemtype",
        InterleaveLayout "interleave_layout",
        SwizzleMode "swizzle_mode",
        SwizzleAtomicity "swizzle_atomicity",
        FillMode "fill_mode",
    }

    /// A choice among modifiers such as `.b`.
    Format {
        B "b",
        P "p",
    }

    /// A choice among modifiers such as `.1d`.
    Geometry {
        _1d "1d",
        _2d "2d",
        _3d "3d",
        Cube "cube",
        A1d "a1d",
        A2d "a2d",
        Acube "acube",
        _2dms "2dms",
        A2dms "a2dms",
    }

    /// A choice among modifiers such as `.texref`.
    Handle {
        Texref "texref",
        Samplerref "samplerref",
        Surfref "surfref",
    }

    /// A choice among modifiers such as `.kind::f8f6f4`.
    Kind {
        KindF8f6f4 "kind::f8f6f4",
        KindMxf8f6f4 "kind::mxf8f6f4",
        KindMxf4 "kind::mxf4",
        KindMxf4nvf4 "kind::mxf4nvf4",
        KindF16 "kind::f16",
        KindTf32 "kind::tf32",
        KindI8 "kind::i8",
        KindTi16 "kind::ti16",
    }

    /// A choice among modifiers such as `.L1::evict_normal`.
    L1Eviction {
        L1EvictNormal "L1::evict_normal",
        L1EvictUnchanged "L1::evict_unchanged",
        L1EvictFirst "L1::evict_first",
        L1EvictLast "L1::evict_last",
        L1NoAllocate "L1::no_allocate",
    }

    /// A choice among modifiers such as `.L2::evict_last`.
    L2Eviction {
        L2EvictLast "L2::evict_last",
        L2EvictNormal "L2::evict_normal",
        L2EvictFirst "L2::evict_first",
    }

    /// A choice among modifiers such as `.row`.
    Layout {
        Row "row",
        Col "col",
    }

    /// A choice among modifiers such as `.cta`.
    MembarLevel {
        Cta "cta",
        Gl "gl",
        Sys "sys",
    }

    /// A choice among modifiers such as `.base`.
    Mipmap {
        Base "base",
        Level "level",
        Grad "grad",
    }

    /// A choice among modifiers such as `.lo`.
    Mode {
        Lo "lo",
        Hi "hi",
        Wide "wide",
        Clamp "clamp",
        Wrap "wrap",
        F4e "f4e",
        B4e "b4e",
        Rc8 "rc8",
        Ecl "ecl",
        Ecr "ecr",
        Rc16 "rc16",
        Range "range",
        Fractional "fractional",
        Cvt "cvt",
        Up "up",
        Down "down",
        Bfly "bfly",
        Idx "idx",
        All "all",
        Any "any",
        Uni "uni",
        Ballot "ballot",
    }

    /// A choice among modifiers such as `.multicast::cluster`.
    Multicast {
        MulticastCluster "multicast::cluster",
        MulticastCluster16b "multicast::cluster::16b",
        MulticastCluster32b "multicast::cluster::32b",
        MulticastClusterAll "multicast::cluster::all",
    }

    /// A choice among modifiers such as `.x1`.
    Num {
        X1 "x1",
        X2 "x2",
        X4 "x4",
        X8 "x8",
        X16 "x16",
        X32 "x32",
        X64 "x64",
        X128 "x128",
    }

    /// A choice among modifiers such as `.and`.
    Operator {
        And "and",
        Or "or",
        Xor "xor",
        Add "add",
        Inc "inc",
        Dec "dec",
        Min "min",
        Max "max",
        Exch "exch",
        Cas "cas",
        Popc "popc",
    }

    /// A choice among modifiers such as `.override::global_dim`.
    OverrideSize {
        OverrideGlobalDim "override::global_dim",
        OverrideGlobalDimStride "override::global_dim_stride",
    }

    /// A choice among modifiers such as `.phase_type::primary`.
    PhaseType {
        PhaseTypePrimary "phase_type::primary",
        PhaseTypeConditional "phase_type::conditional",
    }

    /// A choice among modifiers such as `.L2::64B`.
    PrefetchSize {
        L2_64B "L2::64B",
        L2_128B "L2::128B",
        L2_256B "L2::256B",
        L1_32B "L1::32B",
    }

    /// A choice among modifiers such as `.L2::evict_last`.
    Primary {
        L2EvictLast "L2::evict_last",
        L2EvictNormal "L2::evict_normal",
        L2EvictFirst "L2::evict_first",
        L2EvictUnchanged "L2::evict_unchanged",
    }

    /// A choice among modifiers such as `.alias`.
    ProxyKind {
        Alias "alias",
        Async "async",
        TensormapGeneric "tensormap::generic",
        AsyncGeneric "async::generic",
        GenericFabric "generic::fabric",
        FabricGeneric "fabric::generic",
        FabricFabric "fabric::fabric",
    }

    /// A choice among modifiers such as `.width`.
    Query {
        Width "width",
        Height "height",
        Depth "depth",
        ChannelDataType "channel_data_type",
        ChannelOrder "channel_order",
        NormalizedCoords "normalized_coords",
        ArraySize "array_size",
        NumMipmapLevels "num_mipmap_levels",
        NumSamples "num_samples",
        FilterMode "filter_mode",
        AddrMode0 "addr_mode_0",
        AddrMode1 "addr_mode_1",
        AddrMode2 "addr_mode_2",
        ForceUnnormalizedCoords "force_unnormalized_coords",
        MemoryLayout "memory_layout",
    }

    /// A choice among modifiers such as `.mbarrier::report::disabled`.
    Report {
        MbarrierReportDisabled "mbarrier::report::disabled",
        MbarrierReportValidityPerElementFf "mbarrier::report::validity::per_element::ff",
        MbarrierReportValidityPer16bytes8 "mbarrier::report::validity::per_16bytes::8",
        MbarrierReportValidityPer16bytes80 "mbarrier::report::validity::per_16bytes::80",
        MbarrierReportValidityPer16bytes8000 "mbarrier::report::validity::per_16bytes::8000",
        MbarrierReportValidityPer16bytes80000000 "mbarrier::report::validity::per_16bytes::80000000",
    }

    /// A choice among modifiers such as `.rn`.
    Rounding {
        Rn "rn",
        Rz "rz",
        Rm "rm",
        Rp "rp",
        Rni "rni",
        Rzi "rzi",
        Rmi "rmi",
        Rpi "rpi",
        Rs "rs",
        Rna "rna",
    }

    /// A choice among modifiers such as `.scale_vec::1X`.
    ScaleVec {
        ScaleVec1X "scale_vec::1X",
        ScaleVec2X "scale_vec::2X",
        ScaleVec4X "scale_vec::4X",
        Block16 "block16",
        Block32 "block32",
    }

    /// A choice among modifiers such as `.scaled::n1::ue8m0`.
    Scaled {
        ScaledN1Ue8m0 "scaled::n1::ue8m0",
        ScaledN2Ue8m0 "scaled::n2::ue8m0",
    }

    /// A choice among modifiers such as `.cta`.
    Scope {
        Cta "cta",
        Cluster "cluster",
        Gpu "gpu",
        Sys "sys",
    }

    /// A choice among modifiers such as `.L2::evict_first`.
    Secondary {
        L2EvictFirst "L2::evict_first",
        L2EvictUnchanged "L2::evict_unchanged",
    }

    /// A choice among modifiers such as `.weak`.
    Semantics {
        Weak "weak",
        Relaxed "relaxed",
        Release "release",
        Acquire "acquire",
        AcqRel "acq_rel",
        Sc "sc",
        Volatile "volatile",
    }

    /// A choice among modifiers such as `.m8n8k4`.
    Shape {
        M8n8k4 "m8n8k4",
        M16n8k8 "m16n8k8",
        M16n8k16 "m16n8k16",
        M16n8k4 "m16n8k4",
        M16n8k32 "m16n8k32",
        M8n8k16 "m8n8k16",
        M8n8k32 "m8n8k32",
        M16n8k64 "m16n8k64",
        M8n8k128 "m8n8k128",
        M16n8k128 "m16n8k128",
        M16n8k256 "m16n8k256",
        M8n8 "m8n8",
        M16n16 "m16n16",
        M8n16 "m8n16",
        M16n8 "m16n8",
        _16x64b "16x64b",
        _16x128b "16x128b",
        _16x256b "16x256b",
        _32x32b "32x32b",
        _16x32bx2 "16x32bx2",
        _128x256b "128x256b",
        _4x256b "4x256b",
        _128x128b "128x128b",
        _64x128b "64x128b",
        _32x128b "32x128b",
        M64n8k8 "m64n8k8",
        M64n16k8 "m64n16k8",
        M64n24k8 "m64n24k8",
        M64n32k8 "m64n32k8",
        M64n40k8 "m64n40k8",
        M64n48k8 "m64n48k8",
        M64n56k8 "m64n56k8",
        M64n64k8 "m64n64k8",
        M64n72k8 "m64n72k8",
        M64n80k8 "m64n80k8",
        M64n88k8 "m64n88k8",
        M64n96k8 "m64n96k8",
        M64n104k8 "m64n104k8",
        M64n112k8 "m64n112k8",
        M64n120k8 "m64n120k8",
        M64n128k8 "m64n128k8",
        M64n136k8 "m64n136k8",
        M64n144k8 "m64n144k8",
        M64n152k8 "m64n152k8",
        M64n160k8 "m64n160k8",
        M64n168k8 "m64n168k8",
        M64n176k8 "m64n176k8",
        M64n184k8 "m64n184k8",
        M64n192k8 "m64n192k8",
        M64n200k8 "m64n200k8",
        M64n208k8 "m64n208k8",
        M64n216k8 "m64n216k8",
        M64n224k8 "m64n224k8",
        M64n232k8 "m64n232k8",
        M64n240k8 "m64n240k8",
        M64n248k8 "m64n248k8",
        M64n256k8 "m64n256k8",
        M64n8k16 "m64n8k16",
        M64n16k16 "m64n16k16",
        M64n24k16 "m64n24k16",
        M64n32k16 "m64n32k16",
        M64n40k16 "m64n40k16",
        M64n48k16 "m64n48k16",
        M64n56k16 "m64n56k16",
        M64n64k16 "m64n64k16",
        M64n72k16 "m64n72k16",
        M64n80k16 "m64n80k16",
        M64n88k16 "m64n88k16",
        M64n96k16 "m64n96k16",
        M64n104k16 "m64n104k16",
        M64n112k16 "m64n112k16",
        M64n120k16 "m64n120k16",
        M64n128k16 "m64n128k16",
        M64n136k16 "m64n136k16",
        M64n144k16 "m64n144k16",
        M64n152k16 "m64n152k16",
        M64n160k16 "m64n160k16",
        M64n168k16 "m64n168k16",
        M64n176k16 "m64n176k16",
        M64n184k16 "m64n184k16",
        M64n192k16 "m64n192k16",
        M64n200k16 "m64n200k16",
        M64n208k16 "m64n208k16",
        M64n216k16 "m64n216k16",
        M64n224k16 "m64n224k16",
        M64n232k16 "m64n232k16",
        M64n240k16 "m64n240k16",
        M64n248k16 "m64n248k16",
        M64n256k16 "m64n256k16",
        M64n8k32 "m64n8k32",
        M64n16k32 "m64n16k32",
        M64n24k32 "m64n24k32",
        M64n32k32 "m64n32k32",
        M64n40k32 "m64n40k32",
        M64n48k32 "m64n48k32",
        M64n56k32 "m64n56k32",
        M64n64k32 "m64n64k32",
        M64n72k32 "m64n72k32",
        M64n80k32 "m64n80k32",
        M64n88k32 "m64n88k32",
        M64n96k32 "m64n96k32",
        M64n104k32 "m64n104k32",
        M64n112k32 "m64n112k32",
        M64n120k32 "m64n120k32",
        M64n128k32 "m64n128k32",
        M64n136k32 "m64n136k32",
        M64n144k32 "m64n144k32",
        M64n152k32 "m64n152k32",
        M64n160k32 "m64n160k32",
        M64n168k32 "m64n168k32",
        M64n176k32 "m64n176k32",
        M64n184k32 "m64n184k32",
        M64n192k32 "m64n192k32",
        M64n200k32 "m64n200k32",
        M64n208k32 "m64n208k32",
        M64n216k32 "m64n216k32",
        M64n224k32 "m64n224k32",
        M64n232k32 "m64n232k32",
        M64n240k32 "m64n240k32",
        M64n248k32 "m64n248k32",
        M64n256k32 "m64n256k32",
        M64n8k64 "m64n8k64",
        M64n16k64 "m64n16k64",
        M64n24k64 "m64n24k64",
        M64n32k64 "m64n32k64",
        M64n40k64 "m64n40k64",
        M64n48k64 "m64n48k64",
        M64n56k64 "m64n56k64",
        M64n64k64 "m64n64k64",
        M64n72k64 "m64n72k64",
        M64n80k64 "m64n80k64",
        M64n88k64 "m64n88k64",
        M64n96k64 "m64n96k64",
        M64n104k64 "m64n104k64",
        M64n112k64 "m64n112k64",
        M64n120k64 "m64n120k64",
        M64n128k64 "m64n128k64",
        M64n136k64 "m64n136k64",
        M64n144k64 "m64n144k64",
        M64n152k64 "m64n152k64",
        M64n160k64 "m64n160k64",
        M64n168k64 "m64n168k64",
        M64n176k64 "m64n176k64",
        M64n184k64 "m64n184k64",
        M64n192k64 "m64n192k64",
        M64n200k64 "m64n200k64",
        M64n208k64 "m64n208k64",
        M64n216k64 "m64n216k64",
        M64n224k64 "m64n224k64",
        M64n232k64 "m64n232k64",
        M64n240k64 "m64n240k64",
        M64n248k64 "m64n248k64",
        M64n256k64 "m64n256k64",
        M64n8k256 "m64n8k256",
        M64n16k256 "m64n16k256",
        M64n24k256 "m64n24k256",
        M64n32k256 "m64n32k256",
        M64n48k256 "m64n48k256",
        M64n64k256 "m64n64k256",
        M64n80k256 "m64n80k256",
        M64n96k256 "m64n96k256",
        M64n112k256 "m64n112k256",
        M64n128k256 "m64n128k256",
        M64n144k256 "m64n144k256",
        M64n160k256 "m64n160k256",
        M64n176k256 "m64n176k256",
        M64n192k256 "m64n192k256",
        M64n208k256 "m64n208k256",
        M64n224k256 "m64n224k256",
        M64n240k256 "m64n240k256",
        M64n256k256 "m64n256k256",
        M16n16k16 "m16n16k16",
        M8n32k16 "m8n32k16",
        M32n8k16 "m32n8k16",
        M16n16k8 "m16n16k8",
    }

    /// A choice among modifiers such as `.shr7`.
    Shift {
        Shr7 "shr7",
        Shr15 "shr15",
    }

    /// A choice among modifiers such as `.shared`.
    Space {
        Shared "shared",
        SharedCta "shared::cta",
        SharedCluster "shared::cluster",
        Global "global",
        Const "const",
        Local "local",
        Param "param",
        ParamEntry "param::entry",
        ParamFunc "param::func",
    }

    /// A choice among modifiers such as `.sp`.
    Sparse {
        Sp "sp",
        SpOrderedMetadata "sp::ordered_metadata",
    }

    /// A choice among modifiers such as `.sp::1:2`.
    Sparsity {
        Sp1_2 "sp::1:2",
        Sp1_4 "sp::1:4",
        Sp2_4 "sp::2:4",
        Sp1_8 "sp::1:8",
        Sp2_8 "sp::2:8",
        Sp4_8 "sp::4:8",
        Sp1_16 "sp::1:16",
        Sp2_16 "sp::2:16",
        Sp4_16 "sp::4:16",
    }

    /// A choice among modifiers such as `.sync_restrict::proxy::async`.
    SyncRestrict {
        SyncRestrictProxyAsync "sync_restrict::proxy::async",
        SyncRestrictSharedCluster "sync_restrict::shared::cluster",
        SyncRestrictSharedCta "sync_restrict::shared::cta",
        SyncRestrictRead "sync_restrict::read",
        SyncRestrictSharedClusterRead "sync_restrict::shared::cluster::read",
        SyncRestrictReads "sync_restrict::reads",
        SyncRestrictSharedReadMmaA "sync_restrict::shared::read::mma::a",
    }

    /// A choice among modifiers such as `.tile`.
    TensorMode {
        Tile "tile",
        TileGather4 "tile::gather4",
        Im2col "im2col",
        Im2colW "im2col::w",
        Im2colW128 "im2col::w::128",
        TileScatter4 "tile::scatter4",
        Im2colNoOffs "im2col_no_offs",
        Im2colNoOffsW "im2col_no_offs::w",
    }

    /// A choice among modifiers such as `.finite`.
    Test {
        Finite "finite",
        Infinite "infinite",
        Number "number",
        Notanumber "notanumber",
        Normal "normal",
        Subnormal "subnormal",
    }

    /// A choice among modifiers such as `.u16`.
    Type {
        U16 "u16",
        U32 "u32",
        U64 "u64",
        S16 "s16",
        S32 "s32",
        S64 "s64",
        U16x2 "u16x2",
        S16x2 "s16x2",
        U8x4 "u8x4",
        S8x4 "s8x4",
        F32 "f32",
        F32x2 "f32x2",
        F64 "f64",
        F16 "f16",
        F16x2 "f16x2",
        Bf16 "bf16",
        Bf16x2 "bf16x2",
        E4m3x4 "e4m3x4",
        E5m2x4 "e5m2x4",
        E3m2x4 "e3m2x4",
        E2m3x4 "e2m3x4",
        E2m1x4 "e2m1x4",
        E2m1p4x4 "e2m1p4x4",
        Ue8m0x4 "ue8m0x4",
        B128 "b128",
        B32 "b32",
        B64 "b64",
        B8 "b8",
        U8 "u8",
        S8 "s8",
        B16 "b16",
        Pred "pred",
        Tf32 "tf32",
        E4m3x2 "e4m3x2",
        E5m2x2 "e5m2x2",
        E2m3x2 "e2m3x2",
        E3m2x2 "e3m2x2",
        E2m1x2 "e2m1x2",
        Ue8m0x2 "ue8m0x2",
        S2f6x2 "s2f6x2",
        Ue5m3x2 "ue5m3x2",
        U2 "u2",
        S2 "s2",
        U4 "u4",
        S4 "s4",
        E4m3 "e4m3",
        E5m2 "e5m2",
        E3m2 "e3m2",
        E2m3 "e2m3",
        E2m1 "e2m1",
        B1 "b1",
        Ue8m0 "ue8m0",
        Ue4m3 "ue4m3",
        B8x16 "b8x16",
        B6x16P32 "b6x16_p32",
        B4x16P64 "b4x16_p64",
        B2 "b2",
        B4 "b4",
    }

    /// A choice among modifiers such as `.v2`.
    Vector {
        V2 "v2",
        V4 "v4",
        V8 "v8",
    }

    /// A choice among modifiers such as `.warpx2::02_13`.
    Warps {
        Warpx2_02_13 "warpx2::02_13",
        Warpx2_01_23 "warpx2::01_23",
        Warpx4 "warpx4",
    }
}

//! The Rust examples of the first release's manual and API documentation.

pub(crate) type Snippet = fn() -> Result<(), Box<dyn std::error::Error>>;

macro_rules! snippets {
    ($list:ident: $($name:ident $body:block)*) => {
        pub(crate) const $list: &[(&str, Snippet)] = &[$((stringify!($name), || { $body; Ok(()) })),*];
    };
}

snippets! { RUNNABLE:
    fatbin_arch {
        use fatbin_writer::ArchRequest;

        let nvcc: ArchRequest = "-gencode arch=compute_90,code=compute_90".parse()?;
        assert_eq!(nvcc, "90-virtual".parse()?);
        assert!("sm_80a".parse::<ArchRequest>().is_err());
    }

    fatbin_driver {
        use fatbin_writer::{Compression, Driver};

        let driver: Driver = "535.183.01".parse()?;
        assert_eq!(driver.to_string(), "driver 535 (CUDA 12.2)");
        assert_eq!(driver.ptx_version().to_string(), "8.2");
        assert!(!driver.reads(Compression::Zstd));
        assert!(driver.loads_cubins_from(12) && !driver.loads_cubins_from(13));
    }

    fatbin_fatbin_write {
        use fatbin_writer::{Compression, Container, FatbinWriter, Image};
        use ptx_parser::Source;

        let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry nothing() { ret; }\n";
        let mut writer = FatbinWriter::new(Compression::Lz4);
        writer.add(Image::ptx(&Source::new("nothing.ptx", ptx))?)?;
        let bytes = writer.finish()?;

        let fatbin = Container::parse(&bytes)?;
        assert_eq!(fatbin.entries()[0].target().to_string(), "sm_80");
        assert_eq!(fatbin.entries()[0].contents()?, ptx.as_bytes());
    }

    fatbin_gpu_coverage {
        use fatbin_writer::{Coverage, find_device_code};

        let containers = find_device_code(b".version 8.0\n.target sm_80\n")?;
        assert_eq!(
            Coverage::of(&containers, None).to_string(),
            "sm_50 to sm_75   nothing (error 209): all code is for later GPUs\n\
             sm_80 and later  JIT from PTX compute_80; needs driver 525 (CUDA 12.0), later on some GPUs\n",
        );
    }

    fatbin_gpu_load {
        use fatbin_writer::{Failure, Load, find_device_code};

        let ptx = &find_device_code(b".version 9.1\n.target sm_80\n")?[0];
        assert!(matches!(ptx.load("H100".parse()?, None), Load::Jit(_)));
        let on_580 = ptx.load("H100".parse()?, Some("580".parse()?));
        assert!(matches!(on_580, Load::Fails(Failure::PtxTooNew(_))));
    }

    fatbin_gpu_occupancy {
        use fatbin_writer::{Gpu, Kernel, Limiter};

        let mut kernel = Kernel::default();
        kernel.registers = 128;
        let occupancy = "H100".parse::<Gpu>()?.occupancy(&kernel, 256, 0).unwrap();
        assert_eq!((occupancy.percent(), occupancy.limited_by), (25, Limiter::Registers));
    }

    fatbin_host {
        use fatbin_writer::{Compression, FatbinWriter, HostObject, Image};

        let mut writer = FatbinWriter::new(Compression::Lz4);
        writer.add(Image::ptx_unchecked(".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }")?)?;
        let fatbin = writer.finish()?;

        let embedded = HostObject::new("kernels", &fatbin)?;
        assert!(embedded.archive()?.starts_with(b"!<arch>"));
        assert!(embedded.header().contains("extern const unsigned char kernels_fatbin[];"));
    }

    fatbin_lib {
        use fatbin_writer::{Compression, Container, FatbinWriter, Image, Load};
        use ptx_parser::Source;

        let ptx = Source::new("k.ptx", ".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }");
        let mut writer = FatbinWriter::new(Compression::Lz4);
        writer.add(Image::ptx(&ptx)?)?;
        let fatbin = writer.finish()?;

        assert_eq!(Container::parse(&fatbin)?.load("H100".parse()?, None), Load::Jit("sm_80".parse()?));
    }

    link_build_settings_2 {
        let built = ptx_link::Build::new()
            .text("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(.param .u64 p) { ret; }")
            .arch("compute_80")
            .build()?;
        assert_eq!(built.kernels()[0].parameters[0].size, 8);
        assert!(built.ptx().is_some_and(|ptx| ptx.contains(".entry k")));
    }

    link_build_settings_3 {
        use ptx_link::{Build, Cache};

        Build::new().cache(Some(Cache::new("target/cubins").with_limit(100 << 20)));
    }

    link_build_settings_4 {
        use ptx_link::{Build, Cancel, Error};

        let cancel = Cancel::new();
        let mut build = Build::new();
        build.text("k.ptx", ".version 8.0 .target sm_80").arch("compute_80").cancel_with(cancel.clone());
        cancel.cancel();
        assert_eq!(build.build().unwrap_err(), Error::Cancelled);
    }

    link_error {
        use ptx_link::{Error, Input, Linker};

        let input = [Input::from_text("k.ptx", ".version 8.0 .target sm_80 .entry {")];
        assert!(matches!(Linker::new().link(&input), Err(Error::Input(_))));

        let error = Linker::new().library("absent").link(&input).unwrap_err();
        assert!(matches!(error, Error::Environment(_)));
        assert_eq!(error.diagnostics()[0].code.name(), "library-not-found");
    }

    link_input {
        use ptx_link::Input;

        let input = Input::from_text("empty.ptx", ".version 8.0 .target sm_80");
        assert_eq!(input.name(), "empty.ptx");
    }

    link_linker {
        use ptx_link::{Input, Linker};

        let header = ".version 8.0 .target sm_80 .address_size 64";
        let library = Input::from_text("lib.ptx", format!("{header} .visible .func stop() {{ trap; }}"));
        let main = Input::from_text("main.ptx", format!("{header} .extern .func stop(); .entry k() {{ call stop; }}"));

        let linked = Linker::new().link(&[main, library])?;
        let ptx = linked.module.to_string();
        assert!(ptx.contains("trap;") && !ptx.contains("call"));
    }

    link_optimise_decision {
        use ptx_link::{Input, Linker, Outcome, Reason};

        let header = ".version 8.0 .target sm_80 .address_size 64";
        let library = Input::from_text("lib.ptx", format!("{header} .visible .func f() {{ call f; }}"));
        let main = Input::from_text("main.ptx", format!("{header} .extern .func f(); .entry k() {{ call f; }}"));

        let decisions = Linker::new().link(&[main, library])?.decisions;
        assert_eq!(decisions[0].outcome, Outcome::Kept(Reason::Recursive));
        assert_eq!(decisions[0].to_string(), "k -> f (1x): not inlined: the callee is recursive");
    }

    parser_ast_variable {
        use ptx_parser::ast::Variable;
        use ptx_parser::{Source, parse};

        let text = ".version 8.0 .target sm_80 .entry k(.param .u32 n, .param .u64 out) {}";
        let module = parse(&Source::new("k.ptx", text)).into_result()?;
        let kernel = module.functions().find(|function| function.is_kernel()).unwrap();
        assert!(Variable::lay_out(&kernel.signature.parameters).eq([0..4, 8..16]));
    }

    parser_ast_visit {
        use ptx_parser::ast::{Function, Instruction, Module, Visitor};
        use ptx_parser::{Source, parse};

        struct Mnemonics<'m>(&'m Module, Vec<&'m str>);

        impl<'m> Visitor<'m> for Mnemonics<'m> {
            fn instruction(&mut self, _: &'m Function, instruction: &'m Instruction) {
                self.1.push(self.0.names.text(instruction.mnemonic));
            }
        }

        let text = ".version 8.0 .target sm_80 .entry k() { { bar.sync 0; } ret; }";
        let module = parse(&Source::new("k.ptx", text)).into_result()?;
        let mut found = Mnemonics(&module, Vec::new());
        module.visit(&mut found);
        assert_eq!(found.1, ["bar.sync", "ret"]);
    }

    parser_builder_calls {
        use ptx_parser::Target;
        use ptx_parser::builder::{ModuleBuilder, Scalar};

        let mut module = ModuleBuilder::new(Target::sm(80));
        let square = module.declare("square", &[f32::TYPE], Some(f32::TYPE));

        let mut k = module.kernel("k");
        let out = k.pointer_param::<f32>("out");
        let nine = k.call::<f32>(square, &[3.0_f32.into()]);
        k.store(out, nine);

        let mut f = module.define(square);
        let x = f.argument::<f32>(0);
        let squared = f.mul(x, x);
        f.return_value(squared);
        module.finish()?;
    }

    parser_builder_escape {
        use ptx_parser::isa::typed::{Popc, modifier::Type};
        let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
        let mut k = module.kernel("k");

        let (bits, count) = (k.param::<u64>("bits"), k.register::<u32>());
        k.emit(Popc::new(Type::B64, count.arg(), bits.arg()));
        assert!(module.finish()?.to_string().contains("popc.b64 %r0, %rd0;"));
    }

    parser_builder_escape_2 {
        let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
        let mut k = module.kernel("k");
        let (values, value) = (k.pointer_param::<f32>("values"), k.register::<f32>());
        k.raw(".reg .f32 t; ld.global.nc.f32 t, [$1 + 4]; tanh.approx.f32 $0, t;", &[value.arg(), values.arg()]);
        assert!(module.finish()?.to_string().contains("ld.global.nc.f32 t, [%rd1+4];"));
    }

    parser_builder {
        use ptx_parser::Target;
        use ptx_parser::builder::ModuleBuilder;

        let mut module = ModuleBuilder::new(Target::sm(80));
        let mut k = module.kernel("double");
        let values = k.pointer_param::<f32>("values");
        let i = k.global_thread_index();
        let place = k.index(values, i);
        let value = k.load(place);
        let twice = k.mul(value, 2.0);
        k.store(place, twice);

        let ptx = module.finish()?.to_string();
        assert!(ptx.starts_with(".version 7.0") && ptx.contains("mul.rn.f32 %f1, %f0, 0f40000000;"));
    }

    parser_builder_names {
        use ptx_parser::builder::legal_name;

        assert_eq!(legal_name("saxpy"), "saxpy");
        assert_eq!(legal_name("blur.2d"), "$blur$2e$2d");
    }

    parser_builder_rewrite {
        use ptx_parser::builder::{ModuleBuilder, Placement};
        use ptx_parser::{Source, parse};

        let text = ".version 8.0 .target sm_80 .entry k() { .reg .pred p; @p brkpt; }";
        let mut module = ModuleBuilder::from_module(parse(&Source::new("k.ptx", text)).into_result()?);
        module.rewrite(|k, found| match found.mnemonic.opcode() {
            Some("brkpt") => {
                k.raw("@$0 trap;", &[found.condition.into()]);
                Placement::Instead
            }
            _ => Placement::Before,
        });
        assert!(module.finish()?.to_string().contains("@p trap;"));
    }

    parser_diagnostic_fix {
        use ptx_parser::diagnostic::apply_fixes;
        use ptx_parser::{Code, Diagnostic, Source};

        static TYPO: Code = Code::new("typo", "A word is misspelt.");
        let source = Source::new("a.ptx", "rte;");
        let fix = |range, text| Diagnostic::warning(&TYPO, "").with_fix(source.place(range), text);
        assert_eq!(apply_fixes(&source, &[fix(1..3, "et"), fix(2..4, "")]), ("ret;".to_owned(), 1));
    }

    parser_diagnostic_printable {
        assert_eq!(ptx_parser::diagnostic::printable("a\x1b[2J\n"), "a␛[2J␊");
    }

    parser_diagnostic_render {
        use ptx_parser::diagnostic::Style;
        use ptx_parser::{Code, Diagnostic, Source};

        static TYPO: Code = Code::new("typo", "A word is misspelt.");
        let place = Source::new("a.ptx", "rte;").place(0..3);
        let report = Diagnostic::error(&TYPO, "no such word").at(place, "here").render(Style::Plain);
        assert!(report.contains("a.ptx:1:1") && report.contains("1 │ rte;"));
    }

    parser_flow {
        use ptx_parser::flow::{Block, Cfg, Dominators, Effects, Liveness};
        use ptx_parser::isa::Mnemonics;
        use ptx_parser::scope::{Bindings, Globals};

        let text = "
            .version 8.0
            .target sm_80
            .func (.reg .b32 magnitude) absolute(.reg .b32 x) {
                .reg .pred positive;
                mov.b32 magnitude, 0;
                mov.b32 magnitude, x;
                setp.ge.s32 positive, x, 0;
                @positive bra DONE;
                neg.s32 magnitude, x;
            DONE:
                ret;
            }";
        let module = ptx_parser::parse(&ptx_parser::Source::new("absolute.ptx", text)).module;
        let function = module.functions().next().unwrap();
        let body = function.body.as_ref().unwrap();

        let bindings = Bindings::new(function, &Globals::new(&module), &module.names);
        let cfg = Cfg::new(body, &bindings, &module.names);
        let done = cfg.block_of(body.statements.len() - 1);
        assert_eq!(Dominators::post(&cfg).immediate(Block::ENTRY), Some(done));

        let effects = Effects::new(body, &bindings, &module.names, &mut Mnemonics::default());
        let liveness = Liveness::new(&bindings, &cfg, &effects);
        let useless = body.instructions().filter(|&(at, _)| effects.is_pure(at) && liveness.is_dead(at));
        assert_eq!(useless.map(|(at, _)| at).collect::<Vec<_>>(), [1]);
    }

    parser_format {
        use ptx_parser::{Source, format};

        let source = Source::new("k.ptx", ".version 8.0 .target sm_80 .entry k(){ret ; // done\n}");
        assert_eq!(format(&source)?, ".version 8.0\n.target sm_80\n.entry k()\n{\n    ret; // done\n}\n");
    }

    parser_isa_mnemonic {
        use ptx_parser::isa::Mnemonic;

        let load = Mnemonic::new("ld.v4.global.f32");
        assert_eq!(load.opcode(), Some("ld"));
        assert_eq!(load.modifier("space"), Some("global"));
        assert_eq!(Mnemonic::new("ld.global.f31").opcode(), None);
    }

    parser_isa {
        let text = ptx_parser::isa::explain("popc.b64").unwrap();
        assert!(text.contains("popc.type d, a"));
    }

    parser_isa_special {
        use ptx_parser::isa::SpecialRegister;

        assert!(SpecialRegister::named("%tid").is_some_and(|tid| tid.is_vector() && tid.is_constant()));
        assert!(SpecialRegister::named("%envreg32").is_none());
    }

    parser_isa_typed {
        use ptx_parser::ast::{Names, Operand, Operands};
        use ptx_parser::isa::typed::modifier::{Space, Type};
        use ptx_parser::isa::typed::{Codec, Instruction, Ld};

        let (mut names, mut pool, mut codec) = (Names::default(), Operands::default(), Codec::default());
        let [value, pointer] = ["%f1", "%rd1"].map(|name| Operand::Name(names.name(name)));

        let load = Ld::new(Type::F32, value, pointer).space(Space::Global).nc();
        let compact = codec.encode(&load, &mut names, &mut pool)?;
        assert_eq!(names.text(compact.mnemonic), "ld.global.nc.f32");

        let Some(Instruction::Ld(load)) = codec.decode(&compact, &names, &pool) else { panic!() };
        assert_eq!((load.space, pool.get(load.d)), (Some(Space::Global), value));
    }

    parser_lib {
        use ptx_parser::{CheckOptions, Source, check};

        let source = Source::new("k.ptx", ".version 8.0 .target sm_90 .entry k() { wgmma.fence.sync.aligned; }");
        let checked = check(&source, &CheckOptions::default());
        assert!(checked.diagnostics[0].to_string().contains("sm_90a"));
    }

    parser_lint {
        use ptx_parser::lint::{Level, Levels, lint};

        let text = "
            .version 8.0
            .target sm_80
            .visible .entry scale() .reqntid 2048 { ret; }";
        let module = ptx_parser::parse(&ptx_parser::Source::new("scale.ptx", text)).module;

        let mut levels = Levels::default();
        assert_eq!(lint(&module, &levels)[0].code.name(), "impossible-launch-bounds");

        levels.set("impossible-launch-bounds", Level::Allow)?;
        assert!(lint(&module, &levels).is_empty());
    }

    parser_lint_2 {
        use ptx_parser::lint::{Levels, check_and_lint};
        use ptx_parser::{CheckOptions, Source};

        let text = ".version 8.0 .target sm_80 .entry k() .reqntid 2048 { ret; }";
        let source = Source::new("k.ptx", text);
        let (checked, findings) = check_and_lint(&source, &CheckOptions::default(), &Levels::default());
        assert!(checked.is_valid());
        assert_eq!(findings[0].code.name(), "impossible-launch-bounds");
    }

    parser_print {
        use ptx_parser::print::Printer;
        use ptx_parser::{Source, parse};

        let module = parse(&Source::new("k.ptx", ".version 8.0 .target sm_80 .global .u32 n = 2 * 3;")).into_result()?;
        let printed = Printer::module(&module);
        assert_eq!(printed.text.lines().last(), Some(".global .u32 n = 6;"));
        let origin = module.place(printed.origin(3)).unwrap();
        assert_eq!(origin.text(), ".global .u32 n");
    }

    parser_scope_references {
        use ptx_parser::scope::{Globals, References};
        use ptx_parser::{Source, parse};

        let text = ".version 8.0 .target sm_80 .func unused() {} .func f() {} .entry k() { call f; }";
        let module = parse(&Source::new("k.ptx", text)).into_result()?;
        let globals = Globals::new(&module);
        let kernel = module.names.find_name("k").and_then(|name| globals.find(name));
        let reached = References::new(&module, &globals).reachable(kernel);
        let names: Vec<_> = reached.iter().map(|&id| module.names.string(globals[id].name)).collect();
        assert_eq!(names, ["k", "f"]);
    }

    parser_syntax {
        use ptx_parser::{Source, parse};

        let source = Source::new("k.ptx", ".version 8.0 .target sm_80 .entry k() { ret; }");
        let module = parse(&source).into_result()?;
        assert_eq!(module.target().to_string(), "sm_80");
        assert_eq!(module.functions().count(), 1);
    }

    parser_target {
        use ptx_parser::{Target, Version};

        let family: Target = "sm_100f".parse()?;
        assert_eq!(family.first_version(), Some(Version::new(8, 8)));
        assert!(family.assembles_for("sm_103".parse()?));
        assert!(!family.assembles_for("sm_120".parse()?));
    }

    parser_target_version {
        use ptx_parser::Version;

        let version: Version = "8.7".parse()?;
        assert!(version.is_known() && version < Version::LATEST);
    }

    parser_validate {
        use ptx_parser::{CheckOptions, Source, check};

        let source = Source::new("k.ptx", ".version 8.0 .target sm_90a .entry k() { ret; }");
        assert!(check(&source, &CheckOptions::default()).is_valid());

        let on_blackwell = check(&source, &CheckOptions::default().arch("sm_100".parse()?));
        assert_eq!(on_blackwell.diagnostics[0].code.name(), "wrong-architecture");
    }

    parser_validate_requirements {
        use ptx_parser::{Requirements, Source, Target, Version, parse};

        let text = ".version 9.0 .target sm_90 .entry k() { .reg .b32 r; redux.sync.add.s32 r, r, -1; }";
        let module = parse(&Source::new("k.ptx", text)).into_result()?;
        let needs = Requirements::of(&module);
        assert_eq!(needs.targets().next(), Some(Target::sm(80)));
        assert_eq!(needs.lowest_version(Target::sm(80)), Some(Version::new(7, 0)));

        let obstacle = needs.unmet(module.version(), Target::sm(75)).next().unwrap();
        assert!(obstacle.subject().contains("redux"));
    }
}

// These need files, Cargo or a GPU.
snippets! { ONLY_COMPILED:
    fatbin_cubin {
        let cubin = fatbin_writer::Cubin::parse(&std::fs::read("kernels.cubin")?)?;
        for kernel in cubin.kernels() {
            println!("{} on {}: {} registers", kernel.name, cubin.target(), kernel.registers);
        }
    }

    fatbin_find {
        let library = std::fs::read("libkernels.so")?;
        for container in fatbin_writer::find_device_code(&library)? {
            for entry in container.entries() {
                println!("{} for {}, {} bytes", entry.kind(), entry.target(), entry.size());
            }
        }
    }

    build_script {
        ptx_link::Build::new().input("kernels").compile("kernels");
    }

    device_code_from_another_crate {
        ptx_link::Build::new().input("device").include("include").export();
        ptx_link::Build::new().input("kernels").dependency("complex-math").compile("kernels");
    }

    outside_a_build_script {
        use cudarc::{driver::CudaContext, nvrtc::Ptx};

        let (context, generated) = (CudaContext::new(0)?, String::new());
        let built = ptx_link::Build::new()
            .text("generated.ptx", generated)
            .input("library.ptx")
            .arch("compute_90")
            .build()?;
        let module = context.load_module(Ptx::from_binary(built.fatbin().to_vec()))?;
    }

    tutorial {
        use cudarc::{driver::CudaContext, nvrtc::Ptx};
        use ptx_link::{Build, Inline};

        let (context, module) = (CudaContext::new(0)?, super::expression::compile("x")?);
        let built = Build::new().module("formula", module).inline(Inline::All).arch("sm_90").build()?;
        let kernels = context.load_module(Ptx::from_binary(built.fatbin().to_vec()))?;
    }
}

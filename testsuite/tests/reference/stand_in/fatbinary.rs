//! `ptx fatbinary`.

use std::fs;

use anyhow::{Result, ensure};
use fatbin_writer::Container;
use testsuite::drop_in::Workspace;
use testsuite::{Trial, data, test};

use super::{section, workspace};

const IMAGES: &str = "--image3=kind=elf,sm=90a,file=90a.cubin --image3=kind=ptx,sm=50,file=k.ptx \
                      --image3=kind=elf,sm=100f,file=100f.cubin";

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("stand_in::fatbinary::writes_the_same_fatbins", writes_the_same_fatbins),
        test("stand_in::fatbinary::embeds_alike", embeds_alike),
    ]
}

fn with_images() -> Result<Workspace> {
    let workspace = workspace()?;
    fs::copy(data::folder()?.join("containers/resources.ptx"), workspace.path("k.ptx"))?;
    workspace.run("for sm in 90a 100f; do ptxas -arch=sm_$sm k.ptx -o $sm.cubin; done")?;
    Ok(workspace)
}

fn writes_the_same_fatbins() -> Result<()> {
    let workspace = with_images()?;
    // With no toolkit in reach, nothing can be handed over.
    let pack = |options: &str| -> Result<_> {
        workspace.run(&format!(
            "fatbinary --create=theirs -64 {options}
             ptx=$(command -v ptx); env -i \"$ptx\" fatbinary --create=ours -64 {options}"
        ))?;
        Ok((fs::read(workspace.path("ours"))?, fs::read(workspace.path("theirs"))?))
    };
    let named = r#"--ident="a b.cu " --cmdline="-O2 --compile-only  " --cicc-cmdline="-ftz=0 ""#;
    for options in ["", named, "-g --device-c --ident=12345678", "-link"] {
        for off in ["-compress=false", "--compress-mode=none"] {
            let (ours, theirs) = pack(&format!("{off} {options} {IMAGES}"))?;
            ensure!(ours == theirs, "the files differ with {off} {options}");
        }
    }
    let (ours, theirs) = pack("-link")?;
    ensure!(ours == theirs, "the empty files differ");

    let modes = ["default", "balance", "speed", "size"].map(|it| format!("--compress-mode={it}"));
    for options in modes.iter().map(String::as_str).chain(["", "-g", "-c", "--compress-all"]) {
        let (ours, theirs) = pack(&format!("{options} {IMAGES}"))?;
        let entries = |bytes| -> Result<Vec<_>> {
            let entries = Container::parse(bytes)?.entries().to_vec().into_iter();
            entries.map(|it| Ok((it.compression(), it.contents()?.into_owned()))).collect()
        };
        ensure!(entries(&ours)? == entries(&theirs)?, "the entries differ with {options}");
        ensure!(ours.len() * 100 <= theirs.len() * 105, "ours is larger with {options}");
    }
    Ok(())
}

fn embeds_alike() -> Result<()> {
    let workspace = with_images()?;
    let stub = "#define __NV_MODULE_ID _id\nvoid *__cudaPrelinkedFatbins[1];\n#include FILE\n\
                #ifndef RELOCATABLE\nconst void *used = &__fatDeviceText;\n#endif\n";
    fs::write(workspace.path("stub.cpp"), stub)?;
    for options in ["", "-link", "--device-c", "-no-asm", "-no-asm --device-c"] {
        let define = if options.contains("device-c") { "-DRELOCATABLE" } else { "" };
        let symbols = [("ours", "ptx fatbinary"), ("theirs", "fatbinary")].map(|(name, tool)| {
            workspace.run(&format!(
                "{tool} -compress=false {options} {IMAGES} --embedded-fatbin={name}.c
                 c++ -c stub.cpp -Wall -Werror {define} -DFILE='\"{name}.c\"' -o {name}.o \
                     -I\"$(dirname \"$(command -v nvcc)\")/../include\"
                 nm {name}.o"
            ))
        });
        let [ours, theirs] = symbols;
        assert_eq!(ours?, theirs?, "{options}");
        for name in [".nv_fatbin", "__nv_relfatbin", ".nvFatBinSegment"] {
            let ours = section(&workspace, "ours.o", name)?;
            ensure!(
                ours == section(&workspace, "theirs.o", name)?,
                "{name} differs with {options}"
            );
        }
    }
    Ok(())
}

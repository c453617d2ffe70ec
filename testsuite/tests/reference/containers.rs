//! `ptx pack` and `ptx inspect` against fatbinary and cuobjdump.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fatbin_writer::{Compression, EntryKind, FatbinWriter, Image, find_device_code};
use tempfile::{TempDir, tempdir};
use testsuite::{CommandExt, Release, Trial, corpus, data, ptx, reference_library, test};

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = vec![
        test("containers::corpus_text_is_stored_as_by_fatbinary", corpus_text_is_stored_alike),
        test("containers::groups_extract_as_in_cuobjdump", groups_extract_alike),
        test("containers::relocatable_objects_extract_as_in_cuobjdump", objects_extract_alike),
        test("containers::cuobjdump_reads_programs_linked_with_ours", linked_programs_are_read),
    ];
    for release in Release::ALL {
        let name = format!("containers::pack_is_identical_to_fatbinary::{}", release.name());
        tests.push(test(name, move || pack_is_identical(release)));
    }
    for (codec, mode) in [("lz4", "speed"), ("zstd", "default")] {
        tests.push(test(format!("containers::compresses_as_well::{codec}"), move || {
            compresses_as_well(codec, mode)
        }));
    }
    for name in ["libcurand.so.10", "libnvjpeg.so.13"] {
        let body = move || extracts_alike(&reference_library(name)?);
        tests.push(test(format!("containers::extracts_as_cuobjdump::{name}"), body));
    }
    tests
}

/// Inputs in a folder of their own, as both tools name them.
struct Inputs {
    folder: TempDir,
    files: Vec<PathBuf>,
    images: Vec<String>,
}

impl Inputs {
    /// A cubin of `source` for each of `archs`, then the source itself, which is for `target`.
    fn new(release: Release, source: &Path, target: &str, archs: &[&str]) -> Result<Self> {
        let mut inputs = Self { folder: tempdir()?, files: Vec::new(), images: Vec::new() };
        let (ptxas, text) = (release.tool("ptxas")?, fs::read(source)?);
        for arch in archs {
            inputs.add("elf", arch, &ptxas.assemble(&text, &format!("sm_{arch}"), &[])?)?;
        }
        inputs.add("ptx", target, &text)?;
        Ok(inputs)
    }

    fn resources(release: Release, archs: &[&str]) -> Result<Self> {
        Self::new(release, &data::folder()?.join("containers/resources.ptx"), "50", archs)
    }

    fn add(&mut self, kind: &str, arch: &str, bytes: &[u8]) -> Result<()> {
        let name = format!("{arch}.{kind}");
        fs::write(self.folder.path().join(&name), bytes)?;
        self.images.push(format!("--image3=kind={kind},sm={arch},file={name}"));
        self.files.push(name.into());
        Ok(())
    }

    fn pack(&self, output: &str, options: &[&str]) -> Result<PathBuf> {
        let mut pack = ptx()?.command();
        pack.current_dir(&self.folder)
            .arg("pack")
            .args(&self.files)
            .args(["-o", output])
            .args(options)
            .run()?;
        Ok(self.folder.path().join(output))
    }

    fn fatbinary(&self, options: &[&str]) -> Result<PathBuf> {
        let mut fatbinary = Release::REFERENCE.tool("fatbinary")?.command();
        fatbinary.current_dir(&self.folder).args(["--64", "--create=theirs.fatbin"]);
        fatbinary.args(options).args(&self.images).run()?;
        Ok(self.folder.path().join("theirs.fatbin"))
    }
}

fn pack_is_identical(release: Release) -> Result<()> {
    let archs = ["80", "90", "90a", "100", "100a", "103f", "120"];
    let inputs = Inputs::resources(release, &archs)?;
    let variants: [(&[&str], &[&str]); 2] = [(&[], &[]), (&["-g"], &["-g"])];
    for (our_options, their_options) in variants {
        let ours = inputs.pack("ours.fatbin", &[&["--compress", "none"], our_options].concat())?;
        let theirs = inputs.fatbinary(&[&["--compress=false"], their_options].concat())?;
        ensure!(fs::read(ours)? == fs::read(theirs)?, "the files differ with {our_options:?}");
    }
    Ok(())
}

fn corpus_text_is_stored_alike() -> Result<()> {
    for entry in corpus::entries()? {
        let text = fs::read(&entry.path)?;
        let image = Image::ptx_unchecked(&text)?.with_ptxas_options("-O2");
        let mut inputs = Inputs { folder: tempdir()?, files: Vec::new(), images: Vec::new() };
        inputs.add(
            "ptx",
            &image.target().to_string()["sm_".len()..],
            text.strip_suffix(&[0]).unwrap_or(&text),
        )?;
        let theirs = fs::read(inputs.fatbinary(&["--compress=false", "--cmdline=-O2"])?)?;
        let mut writer = FatbinWriter::new(Compression::None);
        writer.add(image)?;
        ensure!(writer.finish()? == theirs, "{} differs", entry.path.display());
    }
    Ok(())
}

fn compresses_as_well(codec: &str, mode: &str) -> Result<()> {
    let large = data::folder()?.join("xmodule/vec.ptx");
    let samples = [
        Inputs::resources(Release::REFERENCE, &["80", "90", "90a", "100", "120"])?,
        Inputs::new(Release::REFERENCE, &large, "80", &[])?,
    ];
    for inputs in samples {
        let ours = inputs.pack("ours.fatbin", &["--compress", codec])?;
        let theirs = inputs.fatbinary(&["--compress-all", "--compress-mode", mode])?;
        let (our_size, their_size) = (ours.metadata()?.len(), theirs.metadata()?.len());
        ensure!(our_size * 10 <= their_size * 11, "{our_size} bytes against {their_size}");
        let contents =
            |file| Ok::<Vec<_>, anyhow::Error>(by_cuobjdump(file)?.into_values().collect());
        ensure!(contents(&ours)? == contents(&theirs)?, "cuobjdump extracts other bytes from ours");
        extracts_alike(&theirs)?;
    }
    Ok(())
}

fn groups_extract_alike() -> Result<()> {
    let inputs = Inputs::resources(Release::REFERENCE, &["80", "86", "100", "120"])?;
    extracts_alike(&inputs.fatbinary(&["--concat", "--compress-all"])?)?;

    // An identifier makes each member's header longer, and changes cuobjdump's file names.
    let named = inputs.fatbinary(&["--concat", "--compress-all", "--ident=a_name.cu"])?;
    let sorted = |files: Files| files.into_values().collect::<BTreeSet<_>>();
    ensure!(sorted(by_us(&named)?) == sorted(by_cuobjdump(&named)?), "the named entries differ");
    Ok(())
}

fn objects_extract_alike() -> Result<()> {
    let (scratch, mut nvcc) = (tempdir()?, Release::REFERENCE.tool("nvcc")?.command());
    let object = scratch.path().join("squares.o");
    nvcc.args(["-dc", "-arch=sm_90a", "-o"]).arg(&object);
    nvcc.arg(data::folder()?.join("containers/squares.cu")).run()?;
    let bytes = fs::read(&object)?;
    let found = find_device_code(&bytes)?;
    ensure!(
        found[0].is_relocatable()
            && found[0].entries().iter().any(|it| it.kind() == EntryKind::Ptx)
    );
    extracts_alike(&object)?;
    extracts_alike(&Release::REFERENCE.root()?.join("lib/libcudadevrt.a"))
}

fn linked_programs_are_read() -> Result<()> {
    let inputs = Inputs::resources(Release::REFERENCE, &["80", "120"])?;
    let source = "#include \"k.h\"\nint main(void) { return k_fatbin[k_fatbin_size - 1]; }";
    fs::write(inputs.folder.path().join("main.c"), source)?;
    for (embedded, options) in [("k.o", ["-pie", "-fPIE"]), ("k.a", ["-shared", "-fPIC"])] {
        extracts_alike(&inputs.pack(embedded, &[])?)?;
        let mut cc = std::process::Command::new("cc");
        cc.current_dir(&inputs.folder).args(["main.c", embedded, "-o", "linked.bin"]).args(options);
        cc.args(["-Wall", "-Werror", "-Wl,--fatal-warnings,--gc-sections,-z,defs"]).run()?;
        extracts_alike(&inputs.folder.path().join("linked.bin"))?;
    }
    if cfg!(target_arch = "x86_64") {
        // The linker complains of each object that would switch control-flow protection off.
        let mut ld = std::process::Command::new("ld");
        ld.current_dir(&inputs.folder).args(["-r", "-z", "cet-report=error", "k.o"]).run()?;
    }
    Ok(())
}

type Files = BTreeMap<OsString, Vec<u8>>;

fn files_in(folder: &Path) -> Result<Files> {
    let read = |entry: fs::DirEntry| Ok((entry.file_name(), fs::read(entry.path())?));
    fs::read_dir(folder)?.map(|entry| read(entry?)).collect()
}

fn by_cuobjdump(file: &Path) -> Result<Files> {
    let (folder, mut cuobjdump) = (tempdir()?, Release::REFERENCE.tool("cuobjdump")?.command());
    cuobjdump.current_dir(&folder).args(["-xelf", "all", "-xptx", "all"]).arg(file).run()?;
    let files = files_in(folder.path())?;
    ensure!(!files.is_empty(), "cuobjdump finds nothing in {}", file.display());
    Ok(files)
}

fn by_us(file: &Path) -> Result<Files> {
    let folder = tempdir()?;
    ptx()?.command().arg("inspect").arg(file).arg("--extract").arg(folder.path()).run()?;
    files_in(folder.path())
}

/// The names give each entry's kind, position and target.
fn extracts_alike(file: &Path) -> Result<()> {
    let (ours, theirs) = (by_us(file)?, by_cuobjdump(file)?);
    ensure!(ours.keys().eq(theirs.keys()), "we find {:?}, not {:?}", ours.keys(), theirs.keys());
    ours.iter().try_for_each(|(name, bytes)| {
        ensure!(*bytes == theirs[name], "{} differs", name.display());
        Ok(())
    })
}

//! The spellings of architectures.

use fatbin_writer::Architectures;
use fatbin_writer::{ArchRequest, Error};
use ptx_parser::Target;

fn resolve(text: &str) -> Result<Architectures, Error> {
    let supported = [75, 80, 86, 90, 100, 101, 110, 120, 121].map(Target::sm);
    let supported = [&supported[..], &["sm_90a".parse().unwrap()]].concat();
    text.parse::<ArchRequest>()?.resolve(&supported, &[Target::sm(86), Target::sm(86)])
}

#[test]
fn each_spelling_has_its_meaning() {
    let cases = [
        ("sm_90,sm_80,sm_80", "sm_80,sm_90,compute_90"),
        ("sm_80,sm_90a", "sm_80,sm_90a,compute_80"),
        ("sm_90a", "sm_90a"),
        ("sm_80,sm_90,compute_75", "sm_80,sm_90,compute_75"),
        ("compute_100f", "compute_100f"),
        ("sm_130", "sm_130,compute_130"),
        ("8.0;9.0+PTX", "sm_80,sm_90,compute_90"),
        ("8.6 9.0a 12.0", "sm_86,sm_90a,sm_120"),
        ("Ampere;10.0f", "sm_80,sm_86,sm_100f,compute_86"),
        ("80-real;90-virtual", "sm_80,compute_90"),
        ("75;90a-real", "sm_75,sm_90a,compute_75"),
        ("all", "sm_75,sm_80,sm_86,sm_90,sm_100,sm_110,sm_120,sm_121,compute_120"),
        ("all-major", "sm_75,sm_80,sm_90,sm_100,sm_110,sm_120,compute_120"),
        ("native", "sm_86"),
        ("-arch=sm_80", "sm_80,compute_80"),
        ("-arch sm_90a", "sm_90a,compute_90,compute_90a"),
        ("-arch=compute_80 -code=sm_86,sm_90", "sm_86,sm_90"),
        ("arch=compute_80,code=[sm_80,compute_80]", "sm_80,compute_80"),
        (
            "-gencode=arch=compute_80,code=\\\"sm_80,sm_86\\\" -arch=sm_90",
            "sm_80,sm_86,sm_90,compute_90",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(resolve(text).unwrap().to_string(), expected, "{text}");
    }
}

#[test]
fn nvcc_spellings_keep_the_virtual_architecture() {
    let wanted = resolve("-gencode arch=compute_80,code=sm_90 -arch=compute_100f").unwrap();
    assert_eq!(wanted.cubins()[0].source, Some(Target::sm(80)));
    let optional: Vec<_> = wanted.ptx().iter().map(|ptx| ptx.optional).collect();
    assert_eq!(optional, [true, false]);
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("", "not a list of architectures"),
        ("sm80", "`sm80` is not an architecture"),
        ("8.10", "not an architecture"),
        ("12", "not an architecture"),
        ("compute_80-real", "not an architecture"),
        ("sm_80a", "sm_80 has no `a` form"),
        ("sm_100,sm_100f", "two cubins for the same GPUs"),
        ("-code=sm_80", "needs `-arch`"),
        ("-arch=all -code=sm_80", "cannot be used with `-code`"),
        ("-arch=sm_80 -code=sm_80", "write compute_80 for sm_80"),
        ("arch=compute_90,code=sm_80", "below the virtual one"),
        ("arch=compute_90a,code=sm_90", "serves only itself"),
        ("arch=compute_100f,code=sm_120", "only its family"),
        ("arch=compute_80,code=compute_90", "keeps its virtual architecture"),
        ("arch=compute_80,code=lto_80", "no LTO IR"),
        ("arch=compute_80,code=[sm_80", "not a `-gencode` value"),
        (
            "arch=compute_80,code=sm_90 arch=compute_90,code=sm_90",
            "sm_90 from compute_80 and sm_90 from compute_90",
        ),
    ];
    for (text, expected) in cases {
        let error = resolve(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
    for text in ["all", "native"] {
        assert!(text.parse::<ArchRequest>().unwrap().resolve(&[], &[]).is_err());
    }
}

#[test]
fn variables_take_what_cudaforge_cmake_and_pytorch_take() {
    for (value, expected) in [
        (" SM_90A ", "sm_90a"),
        ("8", "sm_80,compute_80"),
        ("sm_12f", "sm_120f"),
        ("80-real;90a-virtual;", "sm_80,compute_90a"),
        ("100-real;100f-real", "sm_100f"),
        ("\"7.5 9.0a+PTX\"", "sm_75,sm_90a,compute_90a"),
        ("Ampere+Tegra;Blackwell+Tegra;Rubin", "sm_87,sm_107,sm_110,compute_107"),
        ("Kepler+Tesla Hopper+PTX", "sm_37,sm_90,compute_90"),
        ("8.6(8.0)+PTX", "sm_86,compute_80"),
        ("Auto", "sm_89"),
        ("OFF", ""),
        ("Common", ""),
    ] {
        let request = ArchRequest::from_variable(value).unwrap();
        let entries = request.resolve(&[], &["sm_89".parse().unwrap()]).unwrap();
        assert_eq!(entries.to_string(), expected, "{value}");
    }
    for wrong in ["fast", "8.0(8.6)", "8a", "Hopper+Tegra"] {
        assert!(ArchRequest::from_variable(wrong).is_err(), "{wrong}");
    }
}

//! Products, by the names that nvidia-smi prints.

/// Words that settle the matter wherever they stand, with `#` for any digit. The first row that fits counts, since
/// many names are reused: `RTX 6000` is Turing, Ada or Blackwell.
const PRODUCTS: [(u16, &str); 26] = [
    (121, "gb10, dgx spark"),
    (110, "thor"),
    (87, "orin"),
    (72, "xavier"),
    (62, "tx2, tx2i"),
    (53, "tx1, tegra x1, jetson nano"),
    (103, "b300, gb300"),
    (100, "b100, b200, gb200"),
    (120, "rtx pro, rtx 5050, rtx 5060, rtx 5070, rtx 5080, rtx 5090"),
    (90, "h100, h200, h800, h20, gh200"),
    (89, "ada, rtx 4050, rtx 4060, rtx 4070, rtx 4080, rtx 4090, l2, l4, l20, l40"),
    (86, "rtx a###, rtx a####, rtx 2050, rtx 3050, rtx 3060, rtx 3070, rtx 3080, rtx 3090"),
    (86, "a2, a10, a16, a40, mx 570"),
    (80, "a100, a800, a30, pg506"),
    (75, "rtx 2060, rtx 2070, rtx 2080, quadro rtx, titan rtx, gtx 16##, mx 450, mx 550"),
    (75, "t4, t10, t###, t1000, t1200, t2000"),
    (70, "v100, gv100, titan v"),
    (60, "p100, gp100"),
    (52, "gtx titan x"),
    (61, "gtx 10##, gt 10##, titan x, titan xp, p4, p6, p40, p###, p####, mx 150, mx 250, mx 350"),
    (50, "gtx 745, gtx 750, gtx 850 m, gtx 860 m, gtx 950 m, gtx 960 m, m10, k620, k1200, k2200"),
    (50, "m500 m, m600 m, m1000 m, m2000 m, m1200"),
    (52, "gtx 9##, m4, m6, m40, m60, m####"),
    (37, "k80"),
    (35, "k20, k40, gtx 780, gtx titan"),
    (30, "k10, k520"),
];

/// The compute capability of a product.
pub(super) fn number_of(name: &str) -> Option<u16> {
    let name = words(name);
    let has = |pattern: &str| {
        let pattern = words(pattern);
        name.windows(pattern.len()).any(|it| it.iter().zip(&pattern).all(|(a, b)| fits(a, b)))
    };
    let (number, _) = PRODUCTS.iter().find(|(_, patterns)| patterns.split(',').any(has))?;
    Some(*number)
}

/// The runs of letters and the runs of digits, so that `RTX4090`, `RTX 4090` and `rtx-4090` are alike.
fn words(name: &str) -> Vec<Vec<u8>> {
    let class = |byte: &u8| (byte.is_ascii_alphabetic(), byte.is_ascii_digit() || *byte == b'#');
    let runs = name.as_bytes().chunk_by(|a, b| class(a) == class(b));
    runs.filter(|run| class(&run[0]) != (false, false)).map(<[u8]>::to_ascii_lowercase).collect()
}

fn fits(word: &[u8], pattern: &[u8]) -> bool {
    let same = |(a, b): (&u8, &u8)| a == b || *b == b'#' && a.is_ascii_digit();
    word.len() == pattern.len() && word.iter().zip(pattern).all(same)
}

#[cfg(test)]
mod tests {
    use crate::Gpu;

    #[test]
    fn names_are_read_as_nvidia_smi_prints_them() {
        for (number, names) in [
            (37, "Tesla K80"),
            (52, "GeForce GTX TITAN X; Tesla M60; Quadro M4000"),
            (60, "Tesla P100-PCIE-16GB; Quadro GP100"),
            (61, "NVIDIA GeForce GTX 1080 Ti; TITAN X (Pascal); Quadro P4000; NVIDIA TITAN Xp"),
            (70, "Tesla V100-SXM2-32GB; Tesla V100S-PCIE-32GB; NVIDIA TITAN V"),
            (
                75,
                "Tesla T4; NVIDIA T4G; Quadro RTX 6000; NVIDIA GeForce GTX 1660 SUPER; NVIDIA T1000 8GB",
            ),
            (
                80,
                "NVIDIA A100-SXM4-80GB; NVIDIA A800 40GB Active; NVIDIA A100-SXM4-40GB MIG 1g.5gb",
            ),
            (
                86,
                "NVIDIA A10G; NVIDIA RTX A6000; NVIDIA RTX A400; NVIDIA GeForce RTX 2050; NVIDIA A40-8Q",
            ),
            (87, "Orin (nvgpu); Jetson Orin Nano"),
            (89, "NVIDIA GeForce RTX 4080; NVIDIA RTX 6000 Ada Generation; NVIDIA L40S; rtx4090"),
            (90, "NVIDIA H100 80GB HBM3; NVIDIA H200 NVL; NVIDIA GH200 480GB; NVIDIA H20-3e"),
            (100, "NVIDIA B200; NVIDIA GB200"),
            (103, "NVIDIA B300 SXM6 AC"),
            (110, "NVIDIA Thor"),
            (
                120,
                "NVIDIA RTX PRO 6000 Blackwell Server Edition; NVIDIA GeForce RTX 5070 Ti Laptop GPU",
            ),
            (121, "NVIDIA GB10"),
        ] {
            for name in names.split("; ") {
                assert_eq!(name.parse::<Gpu>().unwrap().target().number(), number, "{name}");
            }
        }
        for gpu in Gpu::known() {
            assert!(gpu.products().iter().all(|name| name.parse::<Gpu>().unwrap() == gpu), "{gpu}");
        }
        for unknown in ["RTX 6000", "NVIDIA", "Radeon RX 7900", "H1000", ""] {
            assert!(unknown.parse::<Gpu>().is_err(), "{unknown}");
        }
    }
}

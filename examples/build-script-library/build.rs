fn main() {
    ptx_link::Build::new()
        .input("cuda/*.cu")
        .nvcc_options_for("curve.cu", ["-DSLOPE=3"])
        .compile_library("curves");
}

fn main() {
    ptx_link::Build::new().input("kernels/**/*.cu").cudarc_loader(true).compile_modules("kernels");
}

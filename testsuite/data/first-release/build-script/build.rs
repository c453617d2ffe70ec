fn main() {
    ptx_link::Build::new().input("kernels").cudarc_loader(true).compile("kernels");
}

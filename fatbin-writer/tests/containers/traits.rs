//! What callers may assume of the public types. The compiler does the checking.

use fatbin_writer::{ArchRequest, Container, Coverage, Cubin, Error, FatbinWriter, HostObject};

#[test]
fn the_public_types_can_cross_threads() {
    fn error<T: std::error::Error + Clone + PartialEq + Send + Sync + 'static>() {}
    fn value<T: std::fmt::Debug + Clone + Send + Sync>() {}
    error::<Error>();
    value::<(ArchRequest, Container<'_>, Coverage, Cubin, FatbinWriter, HostObject<'_>)>();
}

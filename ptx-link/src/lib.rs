//! Link and inline PTX modules, and build fatbins from build scripts.

//! Comparisons with NVIDIA's tools, GPU runs and benchmarks.

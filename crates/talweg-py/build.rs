fn main() {
    // For a plain `cargo build` on macOS.
    pyo3_build_config::add_extension_module_link_args();
}

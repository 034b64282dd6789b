fn main() {
    // `include_dir!` does not tell Cargo which files it read.
    println!("cargo::rerun-if-changed=../../engines/js/dist");
    println!("cargo::rerun-if-changed=../../engines/python/dist");
}

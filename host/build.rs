fn main() {
    // `include_dir!` does not tell Cargo which files it read.
    println!("cargo::rerun-if-changed=../sdk");
    println!("cargo::rerun-if-changed=../wit");
    println!("cargo::rerun-if-changed=dashboard");
}

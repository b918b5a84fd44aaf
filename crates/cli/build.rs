//! Finds the page that the binary serves.
//!
//! A debug binary reads `dist/` as it runs. A release binary carries the page inside: the folder that
//! `COUNTERSIGN_PAGE` names, or else one that is built here, as `cargo install` needs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    println!("cargo::rerun-if-env-changed=COUNTERSIGN_PAGE");
    // For an agent, the same variable holds the page's address.
    let folder =
        env::var_os("COUNTERSIGN_PAGE").filter(|value| !value.to_string_lossy().contains("://"));
    let page = match folder {
        Some(folder) => PathBuf::from(folder),
        None if env::var("PROFILE").as_deref() == Ok("debug") => root.join("dist"),
        None => return build_page(&root),
    };
    if env::var("PROFILE").as_deref() != Ok("debug") {
        println!("cargo::rerun-if-changed={}", page.display());
    }
    println!("cargo::rustc-env=PAGE_FOLDER={}", page.display());
}

fn build_page(root: &Path) {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut build = Command::new(root.join("scripts/build"));
    // What cargo sets for this build would misdirect the page's own.
    let ours = [
        "CARGO_ENCODED_",
        "CARGO_CFG_",
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "RUSTC_WORKSPACE_",
        "OUT_DIR",
    ];
    for (name, _) in env::vars() {
        if ours.iter().any(|prefix| name.starts_with(prefix)) {
            build.env_remove(name);
        }
    }
    build
        .arg(out.join("page"))
        .env("CARGO_TARGET_DIR", out.join("target"))
        .env("COUNTERSIGN_NO_SYSTEM_INSTALL", "1");
    let output = build.output().expect("bash runs scripts/build");
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        eprintln!("{said}");
        println!(
            "cargo::error=The page could not be built. {}",
            said.lines().last().unwrap_or_default()
        );
    }
    for source in [
        "src",
        "style",
        "public",
        "index.html",
        "crates/core/src",
        "crates/reactive/src",
        "crates/view/src",
        "crates/worker/src",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    println!(
        "cargo::rustc-env=PAGE_FOLDER={}",
        out.join("page").display()
    );
}

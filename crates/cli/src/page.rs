//! The built page, which `build.rs` has found.

use countersign_core::json::Json;
use countersign_server::{File, Site};
use rust_embed::Embed;

#[derive(Embed)]
#[folder = "$PAGE_FOLDER"]
#[allow_missing = true]
struct Files;

pub fn site(settings: Json) -> Site {
    Site {
        files: file,
        settings,
        public_url: None,
        local_url: String::new(),
        relay_query: String::new(),
        extra_head: "",
    }
}

fn file(name: &str) -> Option<File> {
    let file = Files::get(name)?;
    Some(File {
        media_type: file.metadata.mimetype().to_owned(),
        bytes: file.data,
    })
}

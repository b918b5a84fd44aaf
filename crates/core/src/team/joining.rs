//! The links by which people and agents join, and the code that an owner compares.

use crate::PublicKey;
use crate::event::sha256;
use crate::protocol::words;

words!(
    /// What a link is for. The word stands before the token in its fragment, as in `#invite=…`.
    Purpose { Setup = "setup", Person = "invite", Device = "device", Agent = "agent" }
);

/// The part of a link after `#`. Browsers send it to no server, and put it in no `Referer`.
pub fn fragment(purpose: Purpose, token: &str) -> String {
    format!("{}={token}", purpose.word())
}

/// The purpose and the token of a link, or of its fragment.
pub fn read_link(link: &str) -> Option<(Purpose, &str)> {
    let (word, token) = link.rsplit('#').next()?.split_once('=')?;
    Some((Purpose::from_word(word)?, token.trim()))
}

/// Six digits, such as "482 913". The newcomer's page and the owner's each work them out from the key itself.
pub fn code(key: &PublicKey) -> String {
    let [a, b, c, d, ..] = sha256(&format!("countersign join code {key}"));
    let number = u32::from_be_bytes([a, b, c, d]) % 1_000_000;
    format!("{:03} {:03}", number / 1000, number % 1000)
}

//! A recovery key: a secret key that an owner keeps in a file, and pastes for each signing.

use std::cell::OnceCell;

use countersign_core::{PublicKey, keys};
use futures::future::LocalBoxFuture;
use leptos::prelude::window;
use zeroize::Zeroizing;

use super::secret::{Secret, Unlock};
use super::{Method, SignerError};
use crate::platform::browser;

#[derive(Default)]
pub struct RecoveryKey(OnceCell<Secret>);

impl Unlock for RecoveryKey {
    fn method(&self) -> Method {
        Method::RecoveryKey
    }

    fn unlock(&self) -> LocalBoxFuture<'_, Result<Secret, SignerError>> {
        let pasted = window()
            .prompt_with_message("Paste your recovery key. It is used once, and not stored.");
        let pasted = Zeroizing::new(pasted.ok().flatten().unwrap_or_default());
        let secret = Secret::made_by(&|bytes| {
            *bytes = keys::from_nsec(&pasted).ok_or(SignerError::NoRecoveryKey)?;
            Ok(())
        });
        Box::pin(std::future::ready(secret))
    }

    fn unlocked(&self) -> &OnceCell<Secret> {
        &self.0
    }
}

/// Makes a key, and hands it to the person as a file.
pub fn new_recovery_key() -> Result<PublicKey, SignerError> {
    let secret = Secret::made_by(&|bytes| {
        browser::fill_with_random(bytes);
        Ok(())
    })?;
    browser::download_text("countersign-recovery-key.txt", &secret.nsec());
    secret.public_key()
}

//! A secret key, for the moments in which it is in the page's memory.

use std::cell::OnceCell;
use std::hint::black_box;

use countersign_core::{Draft, Event, PublicKey, keys};
use futures::future::LocalBoxFuture;
use zeroize::Zeroizing;

use super::{Method, Signer, SignerError};

/// More than deriving a key or signing with it takes.
const STACK_BYTES: usize = 32 * 1024;

/// It stays at one address, and is wiped when dropped.
pub struct Secret(Box<Zeroizing<[u8; 32]>>);

impl Secret {
    pub fn made_by(
        make: &dyn Fn(&mut [u8; 32]) -> Result<(), SignerError>,
    ) -> Result<Self, SignerError> {
        let mut bytes = Box::new(Zeroizing::new([0; 32]));
        without_traces(&mut || make(&mut bytes))?;
        Ok(Self(bytes))
    }

    pub fn public_key(&self) -> Result<PublicKey, SignerError> {
        without_traces(&mut || keys::public_key_of(&self.0)).ok_or(SignerError::NoPublicKey)
    }

    pub fn nsec(&self) -> Zeroizing<String> {
        without_traces(&mut || Zeroizing::new(keys::nsec(&self.0)))
    }

    fn sign(&self, draft: &Draft) -> Result<Event, SignerError> {
        without_traces(&mut || draft.sign_with_secret(&self.0)).ok_or(SignerError::NoEvent)
    }
}

/// Hashing and signing leave copies of their input on the stack, so that is overwritten afterwards.
fn without_traces<T>(work: &mut dyn FnMut() -> T) -> T {
    let result = black_box(work)();
    overwrite_stack();
    result
}

#[inline(never)]
fn overwrite_stack() {
    black_box(&mut [0_u8; STACK_BYTES]);
}

/// A way to get the key from a person.
pub trait Unlock {
    fn method(&self) -> Method;

    fn unlock(&self) -> LocalBoxFuture<'_, Result<Secret, SignerError>>;

    /// Where the key is kept once it is unlocked.
    fn unlocked(&self) -> &OnceCell<Secret>;
}

async fn secret_of(source: &dyn Unlock) -> Result<&Secret, SignerError> {
    if let Some(secret) = source.unlocked().get() {
        return Ok(secret);
    }
    let secret = source.unlock().await?;
    Ok(source.unlocked().get_or_init(|| secret))
}

impl<T: Unlock> Signer for T {
    fn method(&self) -> Method {
        Unlock::method(self)
    }

    fn public_key(&self) -> LocalBoxFuture<'_, Result<PublicKey, SignerError>> {
        Box::pin(async { secret_of(self).await?.public_key() })
    }

    fn sign<'a>(&'a self, draft: &'a Draft) -> LocalBoxFuture<'a, Result<Event, SignerError>> {
        Box::pin(async { secret_of(self).await?.sign(draft) })
    }
}

//! NIP-42. Each signature costs a person a prompt, so one is asked for only after a refusal, and a failure
//! waits for that person to try again.

use crate::{Event, EventId, Millis};

const ANSWER_TIMEOUT: Millis = 10_000;
/// A relay that keeps dropping us may cause this many prompts within `PROMPT_WINDOW`.
const MAX_PROMPTS: usize = 2;
const PROMPT_WINDOW: Millis = 120_000;
/// A refusal this soon after signing in is taken for the answer to an earlier frame.
const STRAGGLERS: Millis = 2000;

#[derive(Default)]
enum Step {
    #[default]
    Idle,
    Wanted,
    /// With the challenge.
    Signing(String),
    Sent(EventId, Millis),
    Done(Millis),
    Failed(String),
}

#[derive(Default)]
pub(super) struct Auth {
    step: Step,
    challenge: Option<String>,
    prompts: Vec<Millis>,
}

impl Auth {
    /// The relay refused something for want of AUTH.
    pub fn want(&mut self, now: Millis) {
        if matches!(self.step, Step::Idle)
            || matches!(self.step, Step::Done(at) if at + STRAGGLERS <= now)
        {
            self.step = Step::Wanted;
        }
    }

    pub fn challenged(&mut self, challenge: &str) {
        self.challenge = Some(challenge.to_owned());
    }

    /// The challenge to sign, once for each attempt.
    pub fn prompt(&mut self, now: Millis) -> Option<String> {
        let (Step::Wanted, Some(challenge)) = (&self.step, self.challenge.clone()) else {
            return None;
        };
        self.prompts.retain(|&at| at + PROMPT_WINDOW > now);
        if self.prompts.len() >= MAX_PROMPTS {
            self.fail("The relay keeps asking you to sign in again.".into());
            return None;
        }
        self.prompts.push(now);
        self.step = Step::Signing(challenge.clone());
        Some(challenge)
    }

    pub fn is_signing(&self) -> bool {
        matches!(self.step, Step::Signing(_))
    }

    pub fn is_for_this_prompt(&self, signed: &Event) -> bool {
        matches!(&self.step, Step::Signing(challenge) if signed.tag("challenge") == Some(challenge))
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.step, Step::Signing(_) | Step::Sent(..))
    }

    pub fn sent(&mut self, id: EventId, now: Millis) {
        self.step = Step::Sent(id, now + ANSWER_TIMEOUT);
    }

    /// Says whether this `OK` was for our AUTH, and accepted it.
    pub fn answered(&mut self, now: Millis, id: EventId, accepted: bool, message: &str) -> bool {
        if !matches!(self.step, Step::Sent(sent, _) if sent == id) {
            return false;
        }
        self.step = if accepted {
            Step::Done(now)
        } else {
            Step::Failed(format!("The relay refused the sign-in: {message}"))
        };
        accepted
    }

    pub fn deadline(&self) -> Option<Millis> {
        if let Step::Sent(_, deadline) = self.step {
            Some(deadline)
        } else {
            None
        }
    }

    pub fn fail(&mut self, cause: String) {
        self.step = Step::Failed(cause);
    }

    pub fn failure(&self) -> Option<&String> {
        if let Step::Failed(cause) = &self.step {
            Some(cause)
        } else {
            None
        }
    }

    pub fn socket_closed(&mut self) {
        self.challenge = None;
        self.step = match std::mem::take(&mut self.step) {
            Step::Signing(_) | Step::Sent(..) => Step::Failed(
                "The relay closed the connection before your signer answered. Approve its prompt sooner.".into(),
            ),
            failed @ Step::Failed(_) => failed,
            Step::Idle | Step::Wanted | Step::Done(_) => Step::Idle,
        };
    }
}

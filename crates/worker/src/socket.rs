//! One WebSocket. Dropping it closes it, and nothing more is heard from it.

use countersign_core::relay::{MAX_FRAME_BYTES, Refused};
use js_sys::JsString;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, WebSocket};

pub enum Heard {
    Opened,
    Frame(String),
    Refused(Refused),
    Closed,
}

pub struct Socket {
    socket: WebSocket,
    _listener: Closure<dyn Fn(MessageEvent)>,
}

impl Socket {
    pub fn open(url: &str, hear: impl Fn(Heard) + 'static) -> Result<Self, JsValue> {
        let socket = WebSocket::new(url)?;
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            hear(match event.data().dyn_ref::<JsString>() {
                // Checked here too, so that a huge frame is never copied.
                Some(text) if text.length() as usize > MAX_FRAME_BYTES => Heard::Refused(Refused::TooLarge),
                Some(text) => Heard::Frame(text.into()),
                None => match event.type_().as_str() {
                    "open" => Heard::Opened,
                    "close" => Heard::Closed,
                    _ => Heard::Refused(Refused::Malformed),
                },
            });
        });
        listen(&socket, Some(listener.as_ref().unchecked_ref()));
        Ok(Self { socket, _listener: listener })
    }

    /// A failed send shows as a close or a timeout.
    pub fn send(&self, frame: &str) {
        let _ = self.socket.send_with_str(frame);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        listen(&self.socket, None);
        let _ = self.socket.close();
    }
}

fn listen(socket: &WebSocket, listener: Option<&js_sys::Function>) {
    socket.set_onopen(listener);
    socket.set_onmessage(listener);
    socket.set_onclose(listener);
}

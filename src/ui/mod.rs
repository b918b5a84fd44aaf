//! Pieces that draw what they are given, and read no context. Many take boxed closures, so that each is compiled once.

mod controls;
mod display;
mod flow;
pub mod json_view;
mod sideways;
mod text;
mod typed_input;

pub use controls::*;
pub use display::*;
pub use flow::*;
pub use sideways::sideways;
pub use text::*;
pub use typed_input::TypedInput;

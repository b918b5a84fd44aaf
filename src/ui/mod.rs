//! Pieces that draw what they are given, and read no context. Many take boxed closures, so that each is compiled once.

mod code_view;
mod controls;
mod display;
mod flow;
mod icon;
pub mod json_view;
mod popup;
mod resize;
mod sideways;
mod task;
mod text;
mod typed_input;

pub use code_view::{code_view, folded_code_view};
pub use controls::*;
pub use display::*;
pub use flow::*;
pub use icon::{Icon, icon};
pub use popup::popup;
pub use resize::size_and_top;
pub use sideways::sideways;
pub use task::Task;
pub use text::*;
pub use typed_input::TypedInput;

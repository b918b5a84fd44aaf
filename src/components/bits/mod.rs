//! Small pieces that many views share. They take boxed closures, so that each is compiled once.

mod controls;
mod display;
mod flow;
mod signing;

pub use controls::*;
pub use display::*;
pub use flow::*;
pub use signing::*;

//! The strip at the top of a screen.

use crate::prelude::*;

/// `rest` goes after the title, and its last part at the far end.
pub fn screen_bar(title: &'static str, rest: impl IntoAny) -> AnyView {
    fn erased(title: &'static str, rest: AnyView) -> AnyView {
        view! {
            <header class="screen-bar">
                <h2>{title}</h2>
                {rest}
            </header>
        }
    }
    erased(title, rest.into_any())
}

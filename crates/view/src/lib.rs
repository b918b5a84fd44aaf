//! Leptos's `view!`, with the same syntax, for a smaller page.
//!
//! Leptos gives each element and attribute a type of its own, and compiles about 200 bytes for each use. This one
//! turns an element into calls on `Parts` in the page's `src/element.rs`, and always gives an `AnyView`. Components and
//! SVG go to Leptos's own macro unchanged.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use rstml::node::{Infallible, KeyedAttribute, Node, NodeAttribute, NodeElement};
use syn::{Block, Error, Expr, ExprLit, Ident, Lit, Result, Stmt};

#[proc_macro]
pub fn view(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = rstml::parse2(input.into()).and_then(|nodes| roots(&nodes));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

fn roots(nodes: &[Node]) -> Result<TokenStream> {
    if let [Node::Element(only)] = nodes {
        return element(only);
    }
    let children = children(nodes)?;
    Ok(quote!(crate::element::Parts::new() #children .into_fragment()))
}

fn element(element: &NodeElement<Infallible>) -> Result<TokenStream> {
    let tag = element.name().to_string();
    if tag == "svg" || tag.starts_with(char::is_uppercase) {
        return Ok(quote!(::leptos::prelude::IntoAny::into_any(
            ::leptos::view! { #element }
        )));
    }
    let mut calls = TokenStream::new();
    for each in element.attributes() {
        match each {
            NodeAttribute::Attribute(keyed) => calls.extend(attribute(keyed)?),
            NodeAttribute::Block(block) => {
                return Err(Error::new_spanned(block, "an attribute needs a name"));
            }
        }
    }
    calls.extend(children(&element.children)?);
    // That is how the DOM spells it, so Leptos knows an element again when it is redrawn.
    let tag = tag.to_uppercase();
    Ok(quote!(crate::element::Parts::new() #calls .into_element(#tag)))
}

fn attribute(attribute: &KeyedAttribute) -> Result<TokenStream> {
    let name = attribute.key.to_string();
    let value = match attribute.value() {
        None => return Ok(quote!(.fixed(#name, ""))),
        Some(Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        })) if !name.contains(':') => {
            return Ok(quote!(.fixed(#name, #text)));
        }
        Some(Expr::Block(braced)) => without_braces(&braced.block),
        Some(value) => value.to_token_stream(),
    };
    Ok(match name.split_once(':') {
        None if name == "node_ref" => quote!(.node_ref(#value)),
        None => quote!(.attribute(#name, #value)),
        Some(("class", class)) => quote!(.class(#class, #value)),
        Some(("style", property)) => quote!(.style(#property, #value)),
        Some(("prop", property)) => quote!(.property(#property, #value)),
        // The page's own event, which its keyboard sends.
        Some(("on", "sign")) => quote!(.on(::leptos::ev::Custom::new("sign"), #value)),
        Some(("on", event)) => {
            let event: Ident = syn::parse_str(event)?;
            quote!(.on(::leptos::ev::#event, #value))
        }
        Some(_) => {
            return Err(Error::new_spanned(
                &attribute.key,
                "use class:, style:, prop: or on:",
            ));
        }
    })
}

fn children(nodes: &[Node]) -> Result<TokenStream> {
    let mut calls = TokenStream::new();
    for node in nodes {
        calls.extend(match node {
            Node::Text(text) => quote!(.words(#text)),
            Node::Element(child) => {
                let child = element(child)?;
                quote!(.view(#child))
            }
            Node::Block(block) => {
                let value = block.try_block().map(without_braces);
                quote!(.child(#value))
            }
            other => return Err(Error::new_spanned(other, "put text in quotes")),
        });
    }
    Ok(calls)
}

/// Braces around one expression would get a warning where it is an argument.
fn without_braces(block: &Block) -> TokenStream {
    match &block.stmts[..] {
        [Stmt::Expr(only, None)] => only.to_token_stream(),
        _ => block.to_token_stream(),
    }
}

//! What `view!` expands to. `crates/view` says why it is not Leptos's own.
//!
//! Each generic method only boxes its argument, and hands it to one that is compiled once.

use leptos::attr::any_attribute::{AnyAttribute, IntoAnyAttribute};
use leptos::attr::custom::custom_attribute;
use leptos::ev::{self, EventDescriptor};
use leptos::html::{self, ElementType};
use leptos::tachys::html::node_ref::{NodeRefContainer, node_ref};
use leptos::tachys::html::property::prop;
use leptos::tachys::html::{class, style};
use leptos::tachys::view::iterators::StaticVec;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Event;

use crate::prelude::*;

/// An attribute's text. With nothing, the attribute is left out.
type Text = Option<String>;
type Live<T> = Box<dyn FnMut() -> T + Send>;

/// What an attribute can be set to, or a closure can give for it.
pub trait IntoText {
    fn into_text(self) -> Text;
}

impl IntoText for String {
    fn into_text(self) -> Text {
        Some(self)
    }
}

impl IntoText for &str {
    fn into_text(self) -> Text {
        Some(self.to_owned())
    }
}

impl IntoText for usize {
    fn into_text(self) -> Text {
        Some(self.to_string())
    }
}

impl IntoText for bool {
    fn into_text(self) -> Text {
        self.then(String::new)
    }
}

impl<T: IntoText> IntoText for Option<T> {
    fn into_text(self) -> Text {
        self?.into_text()
    }
}

pub enum Value {
    Fixed(Text),
    /// It is read again whenever a signal that it reads changes.
    Live(Live<Text>),
}

/// `Kind` only keeps the two implementations apart.
pub trait IntoValue<Kind> {
    fn into_value(self) -> Value;
}

impl<T: IntoText> IntoValue<()> for T {
    fn into_value(self) -> Value {
        Value::Fixed(self.into_text())
    }
}

impl<T: IntoText, F: FnMut() -> T + Send + 'static> IntoValue<fn()> for F {
    fn into_value(mut self) -> Value {
        Value::Live(Box::new(move || self().into_text()))
    }
}

/// What can stand between braces: a view, text, an option or a list of them, or a closure that gives one.
pub trait IntoChild<Kind> {
    fn into_child(self) -> AnyView;
}

impl IntoChild<()> for AnyView {
    fn into_child(self) -> AnyView {
        self
    }
}

impl IntoChild<()> for String {
    #[inline(never)]
    fn into_child(self) -> AnyView {
        self.into_any()
    }
}

impl IntoChild<()> for &str {
    fn into_child(self) -> AnyView {
        self.to_owned().into_child()
    }
}

impl IntoChild<()> for Vec<AnyView> {
    fn into_child(self) -> AnyView {
        self.into_any()
    }
}

/// What `collect_view` gives.
impl IntoChild<()> for StaticVec<AnyView> {
    fn into_child(self) -> AnyView {
        self.into_any()
    }
}

impl<Kind, T: IntoChild<Kind>> IntoChild<Option<Kind>> for Option<T> {
    fn into_child(self) -> AnyView {
        self.map_or_else(nothing, T::into_child)
    }
}

impl<Kind, T: IntoChild<Kind>, F: FnMut() -> T + Send + 'static> IntoChild<fn(Kind)> for F {
    fn into_child(mut self) -> AnyView {
        redrawn(Box::new(move || self().into_child()))
    }
}

#[inline(never)]
fn nothing() -> AnyView {
    ().into_any()
}

#[inline(never)]
fn redrawn(view: Live<AnyView>) -> AnyView {
    view.into_any()
}

/// An element's attributes and children. It is one pointer, so that passing it on costs next to no code.
pub struct Parts(Box<Lists>);

#[derive(Default)]
struct Lists {
    attributes: Vec<AnyAttribute>,
    children: Vec<AnyView>,
}

impl Parts {
    #[inline(never)]
    pub fn new() -> Self {
        Self(Box::default())
    }

    #[inline(never)]
    pub fn fixed(self, name: &'static str, text: &'static str) -> Self {
        self.add(custom_attribute(name, text).into_any_attr())
    }

    pub fn attribute<Kind>(self, name: &'static str, value: impl IntoValue<Kind>) -> Self {
        self.any_attribute(name, value.into_value())
    }

    #[inline(never)]
    fn any_attribute(self, name: &'static str, value: Value) -> Self {
        self.add(match value {
            Value::Fixed(text) => custom_attribute(name, text).into_any_attr(),
            Value::Live(text) => custom_attribute(name, text).into_any_attr(),
        })
    }

    /// The element has the class while the value is true.
    pub fn class<Kind>(self, name: &'static str, is_on: impl IntoValue<Kind>) -> Self {
        self.any_class(name, is_on.into_value())
    }

    #[inline(never)]
    fn any_class(self, name: &'static str, is_on: Value) -> Self {
        self.add(match is_on {
            Value::Fixed(text) => class::class((name, text.is_some())).into_any_attr(),
            Value::Live(mut text) => class::class((name, move || text().is_some())).into_any_attr(),
        })
    }

    pub fn style(self, name: &'static str, value: impl FnMut() -> String + Send + 'static) -> Self {
        let value: Live<String> = Box::new(value);
        self.add(style::style((name, value)).into_any_attr())
    }

    pub fn property<T: Into<JsValue>>(
        self,
        name: &'static str,
        mut value: impl FnMut() -> T + Send + 'static,
    ) -> Self {
        let value: Live<JsValue> = Box::new(move || value().into());
        self.add(prop(name, value).into_any_attr())
    }

    pub fn on<E: EventDescriptor>(
        self,
        event: E,
        mut handle: impl FnMut(E::EventType) + 'static,
    ) -> Self
    where
        E::EventType: JsCast,
    {
        let handle = move |event: Event| handle(event.unchecked_into());
        self.on_any(ev::Custom::new(event.name()), Box::new(handle))
    }

    #[inline(never)]
    fn on_any(self, event: ev::Custom<Event>, handle: Box<dyn FnMut(Event)>) -> Self {
        self.add(ev::on(event, handle).into_any_attr())
    }

    pub fn node_ref<E: ElementType>(self, target: NodeRef<E>) -> Self
    where
        NodeRef<E>: NodeRefContainer<E>,
        E::Output: JsCast,
    {
        self.add(node_ref(target).into_any_attr())
    }

    #[inline(never)]
    fn add(mut self, attribute: AnyAttribute) -> Self {
        self.0.attributes.push(attribute);
        self
    }

    #[inline(never)]
    pub fn words(self, text: &'static str) -> Self {
        self.view(text.into_any())
    }

    pub fn child<Kind>(self, child: impl IntoChild<Kind>) -> Self {
        self.view(child.into_child())
    }

    #[inline(never)]
    pub fn view(mut self, child: AnyView) -> Self {
        self.0.children.push(child);
        self
    }

    #[inline(never)]
    pub fn into_fragment(self) -> AnyView {
        StaticVec::from(self.0.children).into_any()
    }

    #[inline(never)]
    pub fn into_element(self, tag: &'static str) -> AnyView {
        let Lists {
            attributes,
            children,
        } = *self.0;
        let element = html::custom(tag).add_any_attr(attributes);
        let mut children = children.into_iter();
        match children.next() {
            Some(first) => children
                .fold(element.child(first), ElementChild::child)
                .into_any(),
            None => element.into_any(),
        }
    }
}

//! What a struct of options gets for each of its fields, so that a new option is one more field.

/// A field of a struct of options, or a struct of them within another.
pub trait Field: Clone + Default + PartialEq {
    /// Sets the field named `wanted`, if that is this one, whose name is `own`, or is within it.
    fn set(&mut self, own: &str, wanted: &str, texts: &[&str]) -> Option<Result<(), String>>;

    /// Takes the value of `defaults` wherever it has none.
    fn merge(&mut self, defaults: &Self) {
        if *self == Self::default() {
            self.clone_from(defaults);
        }
    }
}

/// A value as users type it. An error says what was expected.
pub trait FromText: Sized {
    fn from_text(text: &str) -> Result<Self, String>;

    /// From the values of a repeated flag, or the items of a list.
    fn from_texts(texts: &[&str]) -> Result<Self, String> {
        Self::from_text(&texts.join(","))
    }
}

impl<T: FromText + Clone + Default + PartialEq> Field for T {
    fn set(&mut self, own: &str, wanted: &str, texts: &[&str]) -> Option<Result<(), String>> {
        (own == wanted).then(|| T::from_texts(texts).map(|value| *self = value))
    }
}

/// Declares a struct of options, and implements [`Field`] for it.
macro_rules! options {
    ($(#[$outer:meta])* pub struct $name:ident { $($(#[$inner:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$outer])*
        pub struct $name { $($(#[$inner])* pub $field: $type,)* }

        #[cfg(feature = "train")]
        impl $crate::option::fields::Field for $name {
            fn set(&mut self, _: &str, wanted: &str, texts: &[&str]) -> Option<std::result::Result<(), String>> {
                None$(.or_else(|| self.$field.set(stringify!($field), wanted, texts)))*
            }

            fn merge(&mut self, defaults: &Self) {
                $(self.$field.merge(&defaults.$field);)*
            }
        }
    };
}
pub(crate) use options;

//! What a file of an array says of its elements and its shape.

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Unsigned,
    Signed,
    Float,
    Utf8,
    Utf32,
}

#[derive(Clone, Copy)]
pub struct Element {
    pub sort: Sort,
    pub bytes: usize,
    pub big_endian: bool,
}

pub struct Header {
    /// The size of each axis, the rows first.
    pub sizes: Vec<usize>,
    pub element: Element,
    /// Whether the first axis changes fastest.
    pub column_major: bool,
}

//! The arithmetic that formulas are written in, so that one text serves an f64 and a SIMD vector of f32.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// A number, or several side by side. Nothing here branches.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// A constant of the same type. A vector can only be made from another, which proves that the processor has it.
    fn like(self, value: f64) -> Self;
    /// `then` where `self <= limit`, and `otherwise` elsewhere, NaN included.
    fn if_at_most(self, limit: Self, then: Self, otherwise: Self) -> Self;
    /// `self * factor + term`
    fn times_plus(self, factor: Self, term: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn exp(self) -> Self;
    fn ln(self) -> Self;
    fn ln_1p(self) -> Self;
    fn tanh(self) -> Self;

    /// Keeps a NaN in `self`.
    #[inline(always)]
    fn at_least(self, floor: Self) -> Self {
        self.if_at_most(floor, floor, self)
    }

    /// Moves it into `-bound..=bound`, and keeps a NaN.
    #[inline(always)]
    fn within(self, bound: f64) -> Self {
        self.like(bound).if_at_most(self, self.like(bound), self.at_least(self.like(-bound)))
    }
}

macro_rules! from_std {
    ($($name:ident),*) => {
        $(fn $name(self) -> Self { f64::$name(self) })*
    };
}

impl Real for f64 {
    from_std!(abs, sqrt, exp, ln, ln_1p, tanh);

    fn like(self, value: f64) -> Self {
        value
    }

    fn if_at_most(self, limit: Self, then: Self, otherwise: Self) -> Self {
        if self <= limit { then } else { otherwise }
    }

    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }
}

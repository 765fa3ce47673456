//! The experiments by name.

/// Something that the lab can show.
#[derive(
    Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Experiment {
    Subgradient,
    Lms,
    Sign,
    RobbinsMonro,
    KieferWolfowitz,
    Perceptron,
    Approximate,
    Depth,
    Saddle,
    Overparameterize,
    Backprop,
}

impl Experiment {
    /// The question that it answers.
    pub fn question(self) -> &'static str {
        match self {
            Self::Subgradient => "How fast do noisy subgradients find a minimum, and how tight is the bound?",
            Self::Lms => "How fast does least mean squares learn from one sample at a time?",
            Self::Sign => "What does a filter lose by using only the sign of its error?",
            Self::RobbinsMonro => "In which senses does a search for a root from noisy samples converge?",
            Self::KieferWolfowitz => "What does it cost to descend with noisy values and no gradient?",
            Self::Perceptron => "How many mistakes does a perceptron make, and what if no line separates the points?",
            Self::Approximate => "How well do N sigmoids fit a curve, built by hand or trained?",
            Self::Depth => "What can a deep network do that a shallow one of its size cannot?",
            Self::Saddle => "How soon does noise lead away from a saddle, as the dimension grows?",
            Self::Overparameterize => "Which of many exact solutions does SGD find?",
            Self::Backprop => "What is each value and gradient of a small network, and each new weight?",
        }
    }
}

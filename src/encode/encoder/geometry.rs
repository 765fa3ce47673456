//! The shape of an image.

/// The layout of an image's values: row after row, with a pixel's channels together.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Geometry {
    pub width: usize,
    pub height: usize,
    /// 1 for grey, or 3 for red, green and blue.
    pub channels: usize,
}

impl Geometry {
    /// That of an array's shape, if it is an image's.
    pub fn of(shape: &[usize]) -> Option<Self> {
        match *shape {
            [height, width] | [1, height, width] => Some(Self { width, height, channels: 1 }),
            [height, width, channels @ (1 | 3)] => Some(Self { width, height, channels }),
            _ => None,
        }
    }

    pub fn shape(self) -> Vec<usize> {
        [self.height, self.width].into_iter().chain((self.channels > 1).then_some(self.channels)).collect()
    }

    pub fn values(self) -> usize {
        self.width * self.height * self.channels
    }

    pub(crate) fn size(self) -> [usize; 2] {
        [self.width, self.height]
    }

    pub(crate) fn sized(self, [width, height]: [usize; 2]) -> Self {
        Self { width, height, ..self }
    }

    /// Whether it would be visibly stretched to fill the other.
    pub(crate) fn stretches_to(self, other: Self) -> bool {
        let ratio = (self.width * other.height) as f64 / (self.height * other.width) as f64;
        !(0.9..=1.1).contains(&ratio)
    }

    pub(crate) fn transposed(self) -> Self {
        self.sized([self.height, self.width])
    }

    /// For each value of the transposed image, its place in this one.
    pub(crate) fn transposed_places(self) -> impl Iterator<Item = usize> {
        let Self { width, height, channels } = self;
        let pixels = (0..width).flat_map(move |x| (0..height).map(move |y| y * width + x));
        pixels.flat_map(move |pixel| pixel * channels..(pixel + 1) * channels)
    }
}

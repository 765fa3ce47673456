//! The problems that the descent kernel can take steps on. Each has a twin of the same name in `shaders/lab/`.

mod differences;
mod equations;
mod filter;
mod perceptron;
mod piecewise;
mod quantile;
mod saddle;

pub use differences::Differences;
pub use equations::Equations;
pub use filter::{Filter, Samples};
pub use perceptron::Perceptron;
pub use piecewise::Piecewise;
pub use quantile::Quantile;
pub use saddle::Saddle;

//! From a data set to a model. Each module uses only those before it in this list.
//!
//! | Module | Owns |
//! |---|---|
//! | `config` | Options, recipes, resolved settings and the budget |
//! | `data` | Encoding once, splits and folds, and sampling |
//! | `checkpoint` | The stored records, and when they are written |
//! | `fit` | One population's steps, early stopping, divergence, and recovery from a device's fault |
//! | `select` | Comparing candidates, and the result of a run |
//! | `search` | `perc tune` |

mod checkpoint;
mod config;
mod data;
mod fit;
mod search;
mod select;

pub use self::checkpoint::{Checkpoints, Earlier};
pub use self::config::by_name::parse as parse_option;
pub use self::config::{
    Batch, ClassWeights, Distort, Options, Problem, Sampling, Settings, Shape, Solution, set_option,
};
pub use self::data::{Holdout, Pools};
pub use self::fit::{Incremental, Outcome, Run};
pub use self::search::{LeaderboardEntry, Limit, SearchResult, Tuner, work};
pub use self::select::{Attempt, Baselines, Scored, TrainingResult, train};

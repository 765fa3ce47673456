//! Results as text for people. Everything here is a pure function.

mod data;
mod layout;
mod scores;
mod search;
mod training;

#[cfg(feature = "cli")]
mod answers;
#[cfg(feature = "cli")]
mod contact_sheet;
#[cfg(feature = "cli")]
mod export;
#[cfg(feature = "cli")]
mod lab;
#[cfg(feature = "cli")]
mod machine;
#[cfg(feature = "cli")]
mod model;
#[cfg(feature = "cli")]
mod page;

pub use self::data::{schema, schema_json};
pub use self::scores::{evaluation, threshold};
pub use self::search::leaderboard;
pub use self::training::{account, summary, summary_json};
#[cfg(feature = "cli")]
pub use self::{
    answers::{AnswerColumns, AnswerWriter},
    contact_sheet::{contact_rows, contact_sheet},
    export::export,
    lab::{experiments, findings, findings_files, findings_json},
    machine::{check, devices, timings},
    model::{model, model_json, stored_columns},
    page::{evaluation_page, training_page},
};

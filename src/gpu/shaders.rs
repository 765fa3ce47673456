//! The WGSL templates of `shaders/`, which are embedded in the binary.
//!
//! A template is WGSL with Jinja's `{{ value }}`, and with statements on lines that begin with `#`.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};

macro_rules! embed {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../shaders/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = SyntaxConfig::builder()
        .line_statement_prefix("#")
        .line_comment_prefix("##")
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the syntax is valid"));
    let sources = embed![
        "common/activation.wgsl",
        "common/bindings.wgsl",
        "common/chain.wgsl",
        "common/augmentation.wgsl",
        "common/examples.wgsl",
        "common/layers.wgsl",
        "common/loss.wgsl",
        "common/macros.wgsl",
        "common/loss_gradient.wgsl",
        "common/noise.wgsl",
        "common/operands.wgsl",
        "common/optimizer.wgsl",
        "embedding/embed.wgsl",
        "embedding/sum_slopes.wgsl",
        "embedding/tables.wgsl",
        "embedding/update_tables.wgsl",
        "fused/rows.wgsl",
        "fused/weights.wgsl",
        "lab/descent.wgsl",
        "lab/differences.wgsl",
        "lab/equations.wgsl",
        "lab/filter.wgsl",
        "lab/macros.wgsl",
        "lab/perceptron.wgsl",
        "lab/piecewise.wgsl",
        "lab/quantile.wgsl",
        "lab/saddle.wgsl",
        "lab/script.wgsl",
        "lab/sums.wgsl",
        "layered/backward.wgsl",
        "layered/cooperative.wgsl",
        "layered/factors.wgsl",
        "layered/forward.wgsl",
        "layered/gradient.wgsl",
        "layered/halve.wgsl",
        "layered/lasso.wgsl",
        "layered/loss.wgsl",
        "layered/registers.wgsl",
        "layered/slices.wgsl",
        "layered/stage.wgsl",
        "muon/muon.wgsl",
        "muon/polynomial.wgsl",
        "resident/steps.wgsl",
    ];
    for (name, source) in sources {
        environment.add_template(name, source).unwrap_or_else(|error| panic!("{error:#}"));
    }
    environment
});

/// The most workgroups along one side of a grid.
pub const MOST_GROUPS: usize = 65_535;

/// A shader, and the workgroups that one dispatch of it launches.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: &'static str,
    /// The number of its layer, if it serves only one.
    pub layer: Option<usize>,
    pub source: String,
    pub grid: [usize; 3],
}

impl Kernel {
    /// # Panics
    /// If the template and its values disagree, which no input can cause.
    pub(crate) fn render(template: &'static str, values: Value, grid: [usize; 3]) -> Self {
        let rendered = TEMPLATES.get_template(template).and_then(|template| template.render(values));
        let name = template.rsplit(['/', '.']).nth(1).unwrap_or(template);
        Self { name, layer: None, source: rendered.unwrap_or_else(|error| panic!("{error:#}")), grid }
    }
}

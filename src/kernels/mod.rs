//! Writes the WGSL for a [`Key`] from the templates in `shaders/`. `shaders/module.wgsl` is the entry.

mod dialect;
mod key;

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::caps::Caps;
use crate::error::{Error, Result};
use crate::graph::format::{BUNDLE_BLOCKS, Kind};
pub use dialect::Dialect;
pub use key::{BindingKey, Choice, Element, Key, Name, OperandKey, ParamType};

static SHADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/shaders");

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().line_statement_prefix("#").keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("the delimiters are distinct"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_loader(|name| Ok(SHADERS.get_file(name).and_then(|file| file.contents_utf8()).map(str::to_owned)));
    templates
});

pub fn render(key: &Key, caps: &Caps) -> Result<String> {
    render_in(Dialect::Naga, key, caps)
}

pub fn render_in(dialect: Dialect, key: &Key, caps: &Caps) -> Result<String> {
    let fields = fields(key);
    let variables = variables(dialect, key, &fields, caps);
    let source =
        TEMPLATES.get_template("module.wgsl").and_then(|module| module.render(variables)).map_err(|error| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            Error::Compile {
                kernel: key.kernel,
                reason: causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
            }
        })?;
    let fixed: Vec<_> = fields.into_iter().filter(|field| !field.words.is_empty()).map(|field| field.name).collect();
    Ok(if dialect == Dialect::Naga { source } else { dialect::call_fixed_params(&source, &fixed) })
}

fn variables(dialect: Dialect, key: &Key, fields: &[Field], caps: &Caps) -> Value {
    let options = Value::from_pairs(key.options.iter().map(|(name, choice)| {
        let value = match *choice {
            Choice::Flag(flag) => Value::from(flag),
            Choice::Number(number) => Value::from(number),
            Choice::Text(text) => Value::from(text),
        };
        (name.to_string(), value)
    }));
    let uses_matrices = key.options.contains(&("uses_matrices".into(), true.into()));
    context! {
        kernel => key.kernel,
        threads => key.threads,
        browser => dialect != Dialect::Naga,
        packed_dots => dialect != Dialect::Browser { packed_dots: false },
        params => Value::from_iter(fields.iter().map(field)),
        specialised => !key.fixed.is_empty() && dialect == Dialect::Naga,
        immediates => key.immediates,
        bindings => Value::from_iter(key.bindings.iter().map(binding)),
        operands => Value::from_pairs(key.operands.iter().map(|key| (key.name.to_string(), operand(key)))),
        decodes => key.operands.iter().any(|operand| operand.decodes),
        codebooks => key.bindings.iter().position(|binding| binding.element == Element::Codes),
        uses_matrices,
        uses_f16 => uses_matrices || key.bindings.iter().any(|binding| binding.element == Element::Half),
        bundle_blocks => BUNDLE_BLOCKS,
        caps => context! { subgroup => caps.subgroup, matrix => caps.matrix, scalar_tiles => caps.scalar_tiles },
        options => options.clone(),
        ..options
    }
}

/// A field of the parameter block.
struct Field {
    name: String,
    kind: ParamType,
    /// Its value if that is compiled in, and otherwise empty.
    words: Vec<u32>,
}

fn fields(key: &Key) -> Vec<Field> {
    let operands = key.operands.iter().flat_map(|operand| {
        let strides = operand.strided_axes().map(|axis| format!("{}_stride{axis}", operand.name));
        [format!("{}_at", operand.name)].into_iter().chain(strides)
    });
    let implicit = ["groups".to_owned()].into_iter().chain(operands).map(|name| (name, ParamType::U32(1)));
    let mut fixed = key.fixed.iter();
    let all = key.params.iter().map(|(name, kind)| (name.to_string(), *kind)).chain(implicit);
    all.map(|(name, kind)| Field { name, kind, words: fixed.by_ref().take(kind.words()).flatten().copied().collect() })
        .collect()
}

fn field(field: &Field) -> Value {
    let words = field.words.iter().map(|word| format!("{word}u")).collect::<Vec<_>>().join(", ");
    let (kind, maker) = match field.kind {
        ParamType::F32 => ("f32".to_owned(), "bitcast<f32>"),
        ParamType::U32(1) => ("u32".to_owned(), ""),
        ParamType::U32(words) => (format!("vec{words}<u32>"), if words == 2 { "vec2" } else { "vec4" }),
    };
    let value = (!words.is_empty()).then(|| format!("{maker}({words})"));
    context! { name => field.name.clone(), kind, words, value }
}

fn binding(key: &BindingKey) -> Value {
    context! {
        access => if key.writable { "read_write" } else { "read" },
        element => match key.element {
            Element::Vector => "vec4<u32>",
            Element::Word => "u32",
            Element::Half => "f16",
            Element::Codes => "vec2<u32>",
            Element::Atomic => "atomic<u32>",
        },
    }
}

fn operand(key: &OperandKey) -> Value {
    let format = key.format;
    context! {
        binding => key.binding,
        strides => Value::from_iter(key.strided_axes()),
        wide => key.wide,
        written => key.written,
        decodes => key.decodes,
        packed => key.packed,
        kind => match format.kind {
            Kind::Float => "float",
            Kind::Integer => "integer",
            Kind::Quant | Kind::Unknown => "quant",
        },
        format => format.name,
        bytes => format.bytes,
        block => format.block,
        codebook => format.codebook.map(|codebook| codebook.offset()),
        body_start => format.body.start,
        body_bytes => format.body.end - format.body.start,
    }
}

{% import "rust/macros.rs" as print -%}
use ::bindgen_fut_runtime::{self as runtime, typed};

pub use ::bindgen_fut_runtime::typed::Array;
pub use ::bindgen_fut_runtime::{Config, Error, Result};

/// Facts about the library, and the traits and structs in its signatures.
pub mod futhark {
    pub use ::bindgen_fut_runtime::f16;
    pub use ::bindgen_fut_runtime::typed::{Arg, Columns, Consumable, Data};

    /// The back end that the library was compiled for.
    pub const BACKEND: &str = "{{ backend }}";

    /// Each entry that has tuning parameters, with their names.
    pub const TUNING_PARAMS: &[(&str, &[&str])] = &[
        {%- for entry in entries if !entry.tuning_params.is_empty() %}
        ("{{ entry.name }}", &{{ entry.tuning_params|fmt("{:?}") }}),
        {%- endfor %}
    ];

    /// Whether a function symbol, such as `gemm`, had an implementation when the library was compiled.
    pub fn is_registered(symbol: &str) -> bool {
        const REGISTERED: &[&str] = &{{ registered|fmt("{:?}") }};
        REGISTERED.contains(&symbol)
    }
    {%- for carrier in carriers %}

    /// The fields of a [`{{ carrier.record }}`](super::{{ carrier.record }}), or the columns of an array of them, as arguments.
    #[derive(Clone, Copy, Debug)]
    pub struct {{ carrier.name }}<{% for field in carrier.fields %}T{{ loop.index0 }}{% if !loop.last %}, {% endif %}{% endfor %}> {
        {%- for field in carrier.fields %}
        /// For `{{ field.futhark }}`.
        pub {{ field.name }}: T{{ loop.index0 }},
        {%- endfor %}
    }
    {%- for alias in carrier.aliases %}
    pub use self::{{ carrier.name }} as {{ alias }};
    {%- endfor %}
    {%- endfor %}
}

{% include "rust/context.rs" %}
{% for class in classes %}
{% call print::docs(class.docs, "") %}{% endcall -%}
{% match class.body -%}
{% when Body::Struct { fields } -%}
{% include "rust/struct.rs" %}
{% when Body::Enum(sum) -%}
{% include "rust/enum.rs" %}
{% when Body::Record(fields) -%}
{% include "rust/handle.rs" %}

impl {{ class.name }} {
{% include "rust/fields.rs" %}
}
{% when Body::Sum(sum) -%}
{% include "rust/handle.rs" %}

{% include "rust/sum.rs" %}
{% when Body::Array { element, rank, columns: fields } -%}
{% include "rust/handle.rs" %}

{% include "rust/array.rs" %}
{% when Body::Opaque -%}
{% include "rust/handle.rs" %}
{% endmatch -%}
{% for alias in class.aliases %}
/// Another name for [`{{ class.name }}`].
pub type {{ alias }} = {{ class.name }};
{% endfor -%}
{% endfor -%}

//! Reading manifests of every generation, and refusing wrong ones.

use std::fs;

use bindgen_fut_manifest::{Checked, MAX_NESTING};
use bindgen_fut_tests::{Form, Library, sample_manifest};
use serde_json::{Value, json};

fn faults(manifest: &Value) -> Vec<String> {
    Checked::parse(&manifest.to_string()).err().iter().flatten().map(ToString::to_string).collect()
}

fn sim() -> Value {
    serde_json::from_str(&fs::read_to_string(sample_manifest("sim")).unwrap()).unwrap()
}

/// Records `t0` to `t{count - 1}`, whose `width` fields each hold the next, and the last one's hold `end`.
fn chain(count: usize, width: usize, end: &str) -> Value {
    let record = |at: usize| {
        let inner = if at + 1 == count { end.to_owned() } else { format!("t{}", at + 1) };
        let field = |field| json!({"name": format!("f{field}"), "project": format!("p{at}_{field}"), "type": inner});
        let ops =
            json!({"free": format!("free{at}"), "store": format!("store{at}"), "restore": format!("restore{at}")});
        let record = json!({"new": format!("new{at}"), "fields": Vec::from_iter((0..width).map(field))});
        (format!("t{at}"), json!({"kind": "opaque", "ctype": format!("struct t{at} *"), "ops": ops, "record": record}))
    };
    json!({"backend": "c", "entry_points": {}, "types": Value::Object((0..count).map(record).collect())})
}

#[test]
fn every_generation_is_written_back_without_loss() {
    let awkward = Library::bundled("awkward");
    let libraries = [
        awkward,
        awkward.as_form(Form::Earliest),
        Library::DOCUMENTED,
        #[cfg(feature = "upstream")]
        Library::upstream("sim", bindgen_fut::Backend::OpenCl),
        #[cfg(feature = "upstream")]
        awkward.by(bindgen_fut_tests::Compiler::OldestUpstream),
    ];
    for path in libraries.map(Library::manifest).into_iter().chain(["sim", "awkward"].map(sample_manifest)) {
        let mut manifest: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        manifest["from_the_future"] = json!([1, {"a": null}]);
        for group in ["types", "entry_points"] {
            manifest[group].as_object_mut().unwrap().values_mut().for_each(|it| it["from_the_future"] = json!(true));
        }
        let checked = Checked::parse(&manifest.to_string()).unwrap();
        assert!(serde_json::to_value(&*checked).unwrap() == manifest, "{}", path.display());
    }
}

#[test]
fn each_kind_of_fault_has_its_path() {
    for (pointer, value, expected) in [
        ("/backend", json!(3), "$.backend: "),
        ("/entry_points/add/cfun", json!("1st"), "$.entry_points.add.cfun: \"1st\" is not a C identifier"),
        ("/entry_points/add/cfun", json!("futhark_entry_dot"), "is already that of $.entry_points.add.cfun"),
        ("/entry_points/add/output/type", json!("i33"), "$.entry_points.add.output.type: the type \"i33\""),
        ("/entry_points/add/inputs/1", json!({"type": "i32"}), "$.entry_points.add.inputs[1]: an input needs"),
        ("/types/[]f32/rank", json!(0), "$.types[\"[]f32\"].rank: "),
        ("/types/[]f32/rank", json!(-1), "$.types[\"[]f32\"]"),
        ("/types/[]f32/ctype", json!("int"), "is not of the form \"struct NAME *\""),
        ("/types/vec2/record/fields/1/name", json!("x"), "$.types.vec2.record.fields[1].name: the name \"x\" is used"),
        ("/types/force/sum/variants", json!([]), "$.types.force.sum.variants: a sum has from 1 to 256"),
        ("/types/[]force/opaque_array/elemtype", json!("f32"), "the elements must be opaque"),
    ] {
        let mut manifest = sim();
        *manifest.pointer_mut(pointer).unwrap() = value;
        let faults = faults(&manifest);
        assert!(faults.len() == 1 && faults[0].contains(expected), "{pointer}: {faults:?}");
    }
}

#[test]
fn a_record_named_like_a_scalar_is_refused() {
    let mut manifest = chain(1, 1, "u32");
    manifest["types"] = json!({"u64": manifest["types"]["t0"]});
    assert!(faults(&manifest)[0].contains("can't be told from the scalar"));
}

#[test]
fn types_are_finite_and_within_the_limits() {
    assert_eq!(faults(&chain(MAX_NESTING, 1, "i32")), [""; 0]);
    for (manifest, expected) in
        [(chain(1, 1, "t0"), "itself"), (chain(5000, 1, "i32"), "256"), (chain(60, 2, "i32"), "65536")]
    {
        let faults = faults(&manifest);
        assert!(faults.len() == 1 && faults[0].contains(expected), "{faults:?}");
    }
}

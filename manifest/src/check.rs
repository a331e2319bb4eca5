//! The checks of single entries and types that a schema can't make.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};

use crate::fault::is_identifier;
use crate::place::Place;
use crate::{ArrayType, EntryPoint, Fault, Field, JsonPath, Manifest, OpaqueType, SCALARS, Sum, Type, link};

/// C keeps a sum's tag in one byte.
const MAX_VARIANTS: usize = 256;

struct Checker<'m> {
    manifest: &'m Manifest,
    /// Types that are defined, but so badly that they were not read.
    unreadable: &'m BTreeSet<String>,
    hasher: RandomState,
    /// The hash of each C function and struct. There may be very many, and these sort far faster than names.
    hashes: Vec<u64>,
    /// The hashes that are known to repeat.
    repeated: BTreeSet<u64>,
    /// The names that have those, with the first place that names each.
    c_names: BTreeMap<(&'static str, &'m str), JsonPath>,
    faults: Vec<Fault>,
}

pub(crate) fn faults(manifest: &Manifest, unreadable: &BTreeSet<String>) -> Vec<Fault> {
    let (hasher, hashes, repeated, c_names, faults) = Default::default();
    let mut checker = Checker { manifest, unreadable, hasher, hashes, repeated, c_names, faults };
    checker.all();
    // Names seldom repeat, so it is left to a second pass to find their places.
    checker.hashes.sort_unstable();
    checker.repeated.extend(checker.hashes.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]));
    if !checker.repeated.is_empty() {
        checker.faults.clear();
        checker.all();
    }
    checker.faults.extend(manifest.link.iter().flat_map(link::faults));
    checker.faults
}

impl<'m> Checker<'m> {
    fn all(&mut self) {
        for (name, entry) in &self.manifest.entry_points {
            self.entry(&Place::new(JsonPath::of_entry, name), entry);
        }
        for (name, ty) in &self.manifest.types {
            self.ty(name, ty);
        }
    }

    fn fault(&mut self, path: &Place<'_>, message: impl Into<String>) {
        self.faults.push(path.path().fault(message));
    }

    fn c_name(&mut self, path: Place<'_>, namespace: &'static str, name: &'m str) {
        if !is_identifier(name) {
            return self.fault(&path, format!("{name:?} is not a C identifier"));
        }
        let hash = self.hasher.hash_one((namespace, name));
        if !self.repeated.contains(&hash) {
            self.hashes.push(hash);
        } else if let Some(first) = self.c_names.get(&(namespace, name)) {
            let message = format!("the C {namespace} `{name}` is already that of {first}; rename one in the program");
            self.fault(&path, message);
        } else {
            self.c_names.insert((namespace, name), path.path());
        }
    }

    fn functions<const N: usize>(&mut self, path: &Place<'_>, functions: [(&'static str, Option<&'m String>); N]) {
        for (key, name) in functions {
            if let Some(name) = name {
                self.c_name(path.key(key), "function", name);
            }
        }
    }

    fn reference(&mut self, path: &Place<'_>, name: &str) {
        if !SCALARS.contains(&name) && !self.manifest.types.contains_key(name) && !self.unreadable.contains(name) {
            self.fault(path, format!("the type {name:?} is neither a scalar nor a key of $.types"));
        }
    }

    fn rank(&mut self, path: &Place<'_>, rank: u8) {
        if rank == 0 {
            self.fault(&path.key("rank"), "an array's rank is at least 1");
        }
    }

    fn distinct<'n>(&mut self, path: &Place<'_>, names: impl Iterator<Item = &'n String>) {
        let mut seen = BTreeSet::new();
        for (at, name) in names.enumerate().filter(|&(_, name)| !seen.insert(name)) {
            self.fault(&path.index(at).key("name"), format!("the name {name:?} is used twice"));
        }
    }

    fn entry(&mut self, path: &Place<'_>, entry: &'m EntryPoint) {
        self.functions(path, [("cfun", Some(&entry.cfun))]);
        for (at, input) in entry.inputs.iter().enumerate() {
            let path = path.key("inputs").index(at);
            self.reference(&path.key("type"), &input.ty);
            if input.unique.is_none() && input.consumed.is_none() {
                self.fault(&path, "an input needs `unique` or `consumed`, to say whether the entry may overwrite it");
            }
        }
        if entry.outputs.is_some() == entry.output.is_some() {
            self.fault(path, "an entry needs exactly one of `outputs` and `output`");
        }
        for (at, output) in entry.results().iter().enumerate() {
            let path = if entry.outputs.is_some() { path.key("outputs").index(at) } else { path.key("output") };
            self.reference(&path.key("type"), &output.ty);
        }
    }

    fn ty(&mut self, name: &str, ty: &'m Type) {
        let path = Place::new(JsonPath::of_type, name);
        if SCALARS.contains(&name) {
            self.fault(&path, format!("a type named `{name}` can't be told from the scalar; rename it in the program"));
        }
        match ty.struct_tag() {
            Some(tag) => self.c_name(path.key("ctype"), "struct", tag),
            None => self.fault(&path.key("ctype"), format!("{:?} is not of the form \"struct NAME *\"", ty.ctype())),
        }
        match ty {
            Type::Array(array) => self.array(&path, array),
            Type::Opaque(opaque) => self.opaque(&path, opaque),
        }
    }

    fn array(&mut self, path: &Place<'_>, ArrayType { rank, ops, .. }: &'m ArrayType) {
        self.rank(path, *rank);
        let path = path.key("ops");
        self.functions(&path, [("free", Some(&ops.free)), ("new", Some(&ops.new)), ("shape", Some(&ops.shape))]);
        self.functions(&path, [("values", Some(&ops.values)), ("index", ops.index.as_ref())]);
        self.functions(&path, [("new_raw", ops.new_raw.as_ref()), ("values_raw", ops.values_raw.as_ref())]);
    }

    fn opaque(&mut self, path: &Place<'_>, opaque: &'m OpaqueType) {
        let OpaqueType { ops, record, sum, record_array, opaque_array, .. } = opaque;
        let functions = [("free", Some(&ops.free)), ("store", Some(&ops.store)), ("restore", Some(&ops.restore))];
        self.functions(&path.key("ops"), functions);
        let structures = [record.is_some(), sum.is_some(), record_array.is_some(), opaque_array.is_some()];
        if structures.into_iter().filter(|&present| present).count() > 1 {
            self.fault(path, "a type has at most one of `record`, `sum`, `record_array` and `opaque_array`");
        }
        if let Some(record) = record {
            let path = path.key("record");
            self.functions(&path, [("new", Some(&record.new))]);
            self.fields(&path, &record.fields);
        }
        if let Some(sum) = sum {
            self.sum(&path.key("sum"), sum);
        }
        if let Some(array) = record_array {
            let path = path.key("record_array");
            self.functions(&path, [("zip", Some(&array.zip)), ("index", Some(&array.index))]);
            self.functions(
                &path,
                [("shape", Some(&array.shape)), ("new", array.new.as_ref()), ("set", array.set.as_ref())],
            );
            self.fields(&path, &array.fields);
            self.elements(&path, &array.elemtype, array.rank);
        }
        if let Some(array) = opaque_array {
            let path = path.key("opaque_array");
            self.functions(&path, [("index", Some(&array.index)), ("shape", Some(&array.shape))]);
            self.functions(&path, [("new", array.new.as_ref()), ("set", array.set.as_ref())]);
            self.elements(&path, &array.elemtype, array.rank);
        }
    }

    fn fields(&mut self, path: &Place<'_>, fields: &'m [Field]) {
        let path = path.key("fields");
        self.distinct(&path, fields.iter().map(|field| &field.name));
        for (at, field) in fields.iter().enumerate() {
            self.reference(&path.index(at).key("type"), &field.ty);
            self.functions(&path.index(at), [("project", Some(&field.project))]);
        }
    }

    fn sum(&mut self, path: &Place<'_>, sum: &'m Sum) {
        self.functions(path, [("variant", Some(&sum.variant))]);
        let path = path.key("variants");
        if !(1..=MAX_VARIANTS).contains(&sum.variants.len()) {
            self.fault(&path, format!("a sum has from 1 to {MAX_VARIANTS} variants"));
        }
        self.distinct(&path, sum.variants.iter().map(|variant| &variant.name));
        for (at, variant) in sum.variants.iter().enumerate() {
            let path = path.index(at);
            self.functions(&path, [("construct", Some(&variant.construct)), ("destruct", Some(&variant.destruct))]);
            for (at, ty) in variant.payload.iter().enumerate() {
                self.reference(&path.key("payload").index(at), ty);
            }
        }
    }

    fn elements(&mut self, path: &Place<'_>, element: &str, rank: u8) {
        self.rank(path, rank);
        let path = path.key("elemtype");
        self.reference(&path, element);
        let fits = match self.manifest.types.get(element) {
            Some(Type::Opaque(opaque)) => opaque.record_array.is_none() && opaque.opaque_array.is_none(),
            Some(Type::Array(_)) => false,
            None => !SCALARS.contains(&element),
        };
        if !fits {
            self.fault(&path, format!("the elements must be opaque and not arrays, which {element:?} is not"));
        }
    }
}

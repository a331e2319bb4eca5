//! The functions of arrays and opaque types.

use bindgen_fut_manifest::{
    self as manifest, ArrayOps, ArrayType, Field, OpaqueArray, OpaqueOps, OpaqueType, Record, RecordArray, Sum, Variant,
};

use super::types::{Structure, Type, TypeId};
use super::{Writer, names};

/// What the runtime takes for the variant of something that is not a sum.
const NO_VARIANT: isize = -1;

/// A parameter for each dimension, and an array of them.
fn per_axis(prefix: &str, rank: usize) -> (Vec<String>, String) {
    let names: Vec<String> = (0..rank).map(|axis| format!("{prefix}{axis}")).collect();
    (names.iter().map(|name| format!("int64_t {name}")).collect(), format!("(int64_t[]){{{}}}", names.join(", ")))
}

impl Writer {
    /// Writes the functions of a type that is not a scalar, and gives its key and its part of the manifest.
    pub(super) fn value_type(&mut self, id: TypeId) -> Option<(String, manifest::Type)> {
        let ty = self.types.list[id].clone();
        if ty.is_scalar() {
            return None;
        }
        self.declarations += "\n";
        let listed = match ty.structure {
            Structure::Array { rank, element } if self.types.list[element].is_scalar() => {
                manifest::Type::Array(self.array(id, &ty, rank, element).into())
            }
            _ => manifest::Type::Opaque(self.opaque(id, &ty).into()),
        };
        Some((ty.key, listed))
    }

    /// A function named for a verb and a type, which returns what a call of the runtime does.
    fn operation(&mut self, returns: &str, verb: &str, ty: &Type, params: &[String], call: &str) -> String {
        self.function(returns, format!("{verb}_{}", ty.stem), params, &format!("return {call}"))
    }

    fn free(&mut self, ty: &Type) -> String {
        self.operation("int ", "free", ty, &[ty.declarator() + "value"], "fut_free(ctx, value)")
    }

    fn shape(&mut self, ty: &Type) -> String {
        self.operation("const int64_t *", "shape", ty, &[ty.declarator() + "array"], "fut_shape(ctx, array)")
    }

    fn array(&mut self, id: TypeId, ty: &Type, rank: usize, element: TypeId) -> ArrayType {
        let (this, described, element) = (ty.declarator(), self.describe(id), self.types.list[element].clone());
        let ((dims, shape), (indices, position)) = (per_axis("dim", rank), per_axis("i", rank));
        let (array, scalar) = (format!("{this}array"), element.declarator());
        let mut constructor = |verb, data: String, is_raw| {
            let call = format!("fut_new_array(ctx, {described}, data, {shape}, {is_raw})");
            self.operation(&this, verb, ty, &[&[data], &dims[..]].concat(), &call)
        };
        let new = constructor("new", format!("const {scalar}*data"), false);
        let new_raw = Some(constructor("new_raw", "unsigned char *data".to_owned(), true));
        let params = [array.clone(), format!("{scalar}*data")];
        let values = self.operation("int ", "values", ty, &params, "fut_values(ctx, array, data)");
        let values_raw =
            Some(self.operation("unsigned char *", "values_raw", ty, &params[..1], "fut_values_raw(ctx, array)"));
        let params = [vec![format!("{scalar}*out"), array], indices].concat();
        let index = Some(self.operation(
            "int ",
            "index",
            ty,
            &params,
            &format!("fut_index_scalar(ctx, out, array, {position})"),
        ));
        let (shape, free) = (self.shape(ty), self.free(ty));
        let ops = ArrayOps { free, new, shape, values, new_raw, values_raw, index, ..ArrayOps::default() };
        ArrayType { ctype: this, elemtype: element.key, rank: rank as u8, ops, ..ArrayType::default() }
    }

    fn opaque(&mut self, id: TypeId, ty: &Type) -> OpaqueType {
        let (this, described, free) = (ty.declarator(), self.describe(id), self.free(ty));
        let params = [format!("const {this}value"), "void **bytes".to_owned(), "size_t *size".to_owned()];
        let store = self.operation("int ", "store", ty, &params, "fut_store(ctx, value, bytes, size)");
        let call = format!("fut_restore(ctx, {described}, bytes)");
        let restore = self.operation(&this, "restore", ty, &["const void *bytes".to_owned()], &call);
        let mut opaque = OpaqueType {
            ctype: this,
            ops: OpaqueOps { free, store, restore, ..OpaqueOps::default() },
            doc: (!ty.doc.is_empty()).then(|| Some(ty.doc.clone())),
            ..OpaqueType::default()
        };
        match &ty.structure {
            Structure::Scalar(_) => {}
            Structure::Record(fields) => {
                let (new, fields) = self.record(id, "new", fields);
                opaque.record = Some(Record { new, fields, ..Record::default() });
            }
            Structure::Sum(variants) => opaque.sum = Some(self.sum(id, ty, variants)),
            &Structure::Array { rank, element } => {
                let (array, columns) = (self.elements(id, ty, rank, element), self.types.columns(rank, element));
                if columns.is_empty() {
                    opaque.opaque_array = Some(array);
                } else {
                    let (zip, fields) = self.record(id, "zip", &columns);
                    let OpaqueArray { elemtype, rank, index, shape, new, set, unknown } = array;
                    opaque.record_array =
                        Some(RecordArray { elemtype, rank, fields, zip, index, shape, new, set, unknown });
                }
            }
        }
        opaque
    }

    /// A function that makes a value whose leaves, from `first` on, are those of some parts.
    fn join(&mut self, name: String, id: TypeId, variant: isize, first: usize, parts: &[TypeId]) -> String {
        let (described, parts) = (self.describe(id), self.arguments(parts.iter().map(|&part| (part, false))));
        let params = [vec![self.types.list[id].declarator() + "*out"], parts.params].concat();
        let body = format!("return fut_join(ctx, out, {described}, {variant}, {first}, {})", parts.list);
        self.function("int ", name, &params, &body)
    }

    /// The reverse of [`Self::join`].
    fn split(&mut self, name: String, id: TypeId, variant: isize, first: usize, parts: &[TypeId]) -> String {
        let parts = self.results(parts);
        let params = [parts.params, vec![format!("const {}value", self.types.list[id].declarator())]].concat();
        self.function(
            "int ",
            name,
            &params,
            &format!("return fut_split(ctx, value, {variant}, {first}, {})", parts.list),
        )
    }

    /// The constructor and the fields of a record, or of an array of records.
    fn record(&mut self, id: TypeId, verb: &str, fields: &[(String, TypeId)]) -> (String, Vec<Field>) {
        let (stem, types) = (self.types.list[id].stem.clone(), Vec::from_iter(fields.iter().map(|(_, ty)| *ty)));
        let (new, mut first) = (self.join(format!("{verb}_{stem}"), id, NO_VARIANT, 0, &types), 0);
        let field = |(name, ty): &(String, TypeId)| {
            let project = self.split(format!("project_{stem}_{}", names::mangle(name)), id, NO_VARIANT, first, &[*ty]);
            first += self.types.list[*ty].leaves.len();
            Field { name: name.clone(), ty: self.types.list[*ty].key.clone(), project, ..Field::default() }
        };
        (new, fields.iter().map(field).collect())
    }

    fn sum(&mut self, id: TypeId, ty: &Type, variants: &[(String, Vec<TypeId>)]) -> Sum {
        let params = [format!("const {}value", ty.declarator())];
        let (variant, mut first) = (self.operation("int ", "variant", ty, &params, "fut_variant(ctx, value)"), 1);
        let variants = variants.iter().zip(0..).map(|((name, payload), tag)| {
            let stem = format!("{}_{}", ty.stem, names::mangle(name));
            let construct = self.join(format!("new_{stem}"), id, tag, first, payload);
            let destruct = self.split(format!("destruct_{stem}"), id, tag, first, payload);
            let payload = payload.iter().map(|&part| &self.types.list[part]);
            first += payload.clone().map(|part| part.leaves.len()).sum::<usize>();
            let payload = payload.map(|part| part.key.clone()).collect();
            Variant { name: name.clone(), construct, destruct, payload, ..Variant::default() }
        });
        Sum { variant, variants: variants.collect(), ..Sum::default() }
    }

    /// The functions that every array of opaques has.
    fn elements(&mut self, id: TypeId, ty: &Type, rank: usize, element: TypeId) -> OpaqueArray {
        let (this, one) = (ty.declarator(), self.types.list[element].declarator());
        let ((dims, shape), (indices, position)) = (per_axis("dim", rank), per_axis("i", rank));
        let params = [&[format!("{one}*out"), format!("{this}array")], &indices[..]].concat();
        let call = format!("fut_index(ctx, out, {}, array, {rank}, {position})", self.describe(element));
        let index = self.operation("int ", "index", ty, &params, &call);
        let params = [vec![format!("{this}array"), format!("{one}element")], indices].concat();
        let set =
            self.operation("int ", "set", ty, &params, &format!("fut_set(ctx, array, element, {rank}, {position})"));
        let params = [vec![format!("{this}*out"), format!("{one}*elements")], dims].concat();
        let call = format!("fut_stack(ctx, out, {}, elements, {rank}, {shape})", self.describe(id));
        let new = self.operation("int ", "new", ty, &params, &call);
        let (elemtype, shape) = (self.types.list[element].key.clone(), self.shape(ty));
        OpaqueArray {
            elemtype,
            rank: rank as u8,
            index,
            shape,
            new: Some(new),
            set: Some(set),
            ..OpaqueArray::default()
        }
    }
}

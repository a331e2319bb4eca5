//! The functions of arrays and opaque types.

use bindgen_fut_manifest::{
    self as manifest, ArrayOps, ArrayType, Field, OpaqueArray, OpaqueOps, OpaqueType, Record, RecordArray, Sum, Variant,
};

use super::types::{Structure, Type, TypeId};
use super::{Builder, names};

/// A function of one type.
pub struct ValueFunction {
    pub name: String,
    pub ty: TypeId,
    pub operation: Operation,
}

/// What such a function does. Its parameters are those of Futhark's C API.
#[derive(Clone, Debug)]
pub enum Operation {
    Free,
    Shape,
    NewArray {
        is_raw: bool,
    },
    Values,
    ValuesRaw,
    IndexScalar,
    Store,
    Restore,
    Variant,
    /// Makes a record, an array of records or a sum of its parts.
    Join(Run),
    /// The reverse of that.
    Split(Run),
    /// The rest are those of an array of opaques.
    Index,
    Set,
    Stack,
}

/// Parts whose leaves are those of the whole from `first` on.
#[derive(Clone, Debug)]
pub struct Run {
    /// [`NO_VARIANT`], unless the whole is a sum.
    pub variant: i32,
    pub first: usize,
    pub parts: Vec<TypeId>,
}

const NO_VARIANT: i32 = -1;

impl Builder {
    /// Adds the functions of a type that is not a scalar, and gives its key and its part of the manifest.
    pub(super) fn value_type(&mut self, id: TypeId) -> Option<(String, manifest::Type)> {
        let ty = self.types.list[id].clone();
        if ty.is_scalar() {
            return None;
        }
        let listed = match ty.structure {
            Structure::Array { rank, element } if self.types.list[element].is_scalar() => {
                manifest::Type::Array(self.array(id, &ty, rank, element).into())
            }
            _ => manifest::Type::Opaque(self.opaque(id, &ty).into()),
        };
        Some((ty.key, listed))
    }

    /// Gives its name.
    fn function(&mut self, name: &str, ty: TypeId, operation: Operation) -> String {
        let name = self.function_name(name);
        self.of_values.push(ValueFunction { name: name.clone(), ty, operation });
        name
    }

    /// A function named for a verb and a type.
    fn operation(&mut self, verb: &str, id: TypeId, operation: Operation) -> String {
        self.function(&format!("{verb}_{}", self.types.list[id].stem), id, operation)
    }

    fn array(&mut self, id: TypeId, ty: &Type, rank: usize, element: TypeId) -> ArrayType {
        let ops = ArrayOps {
            new: self.operation("new", id, Operation::NewArray { is_raw: false }),
            new_raw: Some(self.operation("new_raw", id, Operation::NewArray { is_raw: true })),
            values: self.operation("values", id, Operation::Values),
            values_raw: Some(self.operation("values_raw", id, Operation::ValuesRaw)),
            index: Some(self.operation("index", id, Operation::IndexScalar)),
            shape: self.operation("shape", id, Operation::Shape),
            free: self.operation("free", id, Operation::Free),
            ..ArrayOps::default()
        };
        let elemtype = self.types.list[element].key.clone();
        ArrayType { ctype: ty.declarator(), elemtype, rank: rank as u8, ops, ..ArrayType::default() }
    }

    fn opaque(&mut self, id: TypeId, ty: &Type) -> OpaqueType {
        let mut opaque = OpaqueType {
            ctype: ty.declarator(),
            ops: OpaqueOps {
                free: self.operation("free", id, Operation::Free),
                store: self.operation("store", id, Operation::Store),
                restore: self.operation("restore", id, Operation::Restore),
                ..OpaqueOps::default()
            },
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
                let (array, columns) = (self.elements(id, rank, element), self.types.columns(rank, element));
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

    /// The constructor and the fields of a record, or of an array of records.
    fn record(&mut self, id: TypeId, verb: &str, fields: &[(String, TypeId)]) -> (String, Vec<Field>) {
        let (stem, parts) = (self.types.list[id].stem.clone(), Vec::from_iter(fields.iter().map(|(_, ty)| *ty)));
        let (new, mut first) =
            (self.operation(verb, id, Operation::Join(Run { variant: NO_VARIANT, first: 0, parts })), 0);
        let field = |(name, ty): &(String, TypeId)| {
            let run = Run { variant: NO_VARIANT, first, parts: vec![*ty] };
            let project = self.function(&format!("project_{stem}_{}", names::mangle(name)), id, Operation::Split(run));
            first += self.types.list[*ty].leaves.len();
            Field { name: name.clone(), ty: self.types.list[*ty].key.clone(), project, ..Field::default() }
        };
        (new, fields.iter().map(field).collect())
    }

    fn sum(&mut self, id: TypeId, ty: &Type, variants: &[(String, Vec<TypeId>)]) -> Sum {
        let (variant, mut first) = (self.operation("variant", id, Operation::Variant), 1);
        let variants = variants.iter().zip(0..).map(|((name, payload), variant)| {
            let (stem, run) =
                (format!("{}_{}", ty.stem, names::mangle(name)), Run { variant, first, parts: payload.clone() });
            let construct = self.function(&format!("new_{stem}"), id, Operation::Join(run.clone()));
            let destruct = self.function(&format!("destruct_{stem}"), id, Operation::Split(run));
            let payload = payload.iter().map(|&part| &self.types.list[part]);
            first += payload.clone().map(|part| part.leaves.len()).sum::<usize>();
            let payload = payload.map(|part| part.key.clone()).collect();
            Variant { name: name.clone(), construct, destruct, payload, ..Variant::default() }
        });
        Sum { variant, variants: variants.collect(), ..Sum::default() }
    }

    /// The functions that every array of opaques has.
    fn elements(&mut self, id: TypeId, rank: usize, element: TypeId) -> OpaqueArray {
        OpaqueArray {
            elemtype: self.types.list[element].key.clone(),
            rank: rank as u8,
            index: self.operation("index", id, Operation::Index),
            set: Some(self.operation("set", id, Operation::Set)),
            new: Some(self.operation("new", id, Operation::Stack)),
            shape: self.operation("shape", id, Operation::Shape),
            ..OpaqueArray::default()
        }
    }
}

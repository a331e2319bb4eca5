//! Any number of values of one type, column by column in host memory.
//!
//! This is the form in which rows become an array and values are stored. Unlike C's it wastes no room on a sum's unused
//! variants, so it has no uninitialised data, and its columns can't disagree about their length.

use crate::description::{Kind, TypeId};
use crate::{Error, Library, Result, Shape};

/// Some *rows*, each a value of the same type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Packed {
    /// One scalar for each row.
    Scalars(Vec<u8>),
    /// Each field of a record or tuple, with all the rows.
    Fields(Vec<Packed>),
    /// One tag for each row, and for each variant the payloads of just its rows.
    Variants { tags: Vec<u8>, payloads: Vec<Packed> },
    /// Arrays of one shape, whose elements are the rows of `elements`. With no rows there is still a shape.
    Arrays { rows: usize, shape: Shape, elements: Box<Packed> },
    /// The library's own bytes for one value whose structure we don't fully know.
    Foreign(Vec<u8>),
}

impl Library {
    /// Whether values of this type are packed as [`Packed::Foreign`].
    pub(crate) fn packs_whole(&self, ty: TypeId) -> bool {
        let ty = self.ty(ty);
        ty.foreign && !matches!(ty.kind, Kind::Tuple(_) | Kind::Record(_))
    }

    /// Whether the type has a sum with arrays in it.
    pub(crate) fn has_unused_arrays(&self, ty: TypeId) -> bool {
        let ty = self.ty(ty);
        match &ty.kind {
            Kind::Sum(_) => !ty.plain && !ty.foreign,
            Kind::Tuple(_) | Kind::Record(_) => ty.kind.parts().into_iter().any(|part| self.has_unused_arrays(part)),
            Kind::Array { element, .. } => self.has_unused_arrays(*element),
            _ => false,
        }
    }
}

impl Packed {
    /// No rows.
    pub(crate) fn empty(library: &Library, ty: TypeId) -> Self {
        let fields = |types: &[TypeId]| Self::Fields(types.iter().map(|&ty| Self::empty(library, ty)).collect());
        match &library.ty(ty).kind {
            _ if library.packs_whole(ty) => Self::Foreign(Vec::new()),
            Kind::Scalar(_) => Self::Scalars(Vec::new()),
            Kind::Sum(variants) => {
                Self::Variants { tags: Vec::new(), payloads: variants.iter().map(|it| fields(&it.payload)).collect() }
            }
            Kind::Array { element, rank, .. } => Self::Arrays {
                rows: 0,
                shape: Shape::from_elem(0, *rank),
                elements: Self::empty(library, *element).into(),
            },
            kind => fields(&kind.parts()),
        }
    }

    /// One array.
    pub(crate) fn array(shape: &[usize], elements: Self) -> Self {
        Self::Arrays { rows: 1, shape: shape.into(), elements: elements.into() }
    }

    /// Adds the rows of `other`, which has the same type. Where one side has no rows, the other's shapes win.
    pub(crate) fn append(&mut self, other: Self) -> Result<()> {
        let each =
            |ours: &mut Vec<Self>, theirs: Vec<Self>| ours.iter_mut().zip(theirs).try_for_each(|(a, b)| a.append(b));
        match (self, other) {
            (Self::Scalars(ours), Self::Scalars(theirs)) | (Self::Foreign(ours), Self::Foreign(theirs)) => {
                if ours.is_empty() {
                    *ours = theirs;
                } else {
                    ours.extend(theirs);
                }
                Ok(())
            }
            (Self::Fields(ours), Self::Fields(theirs)) => each(ours, theirs),
            (Self::Variants { tags, payloads }, Self::Variants { tags: more_tags, payloads: more }) => {
                tags.extend(more_tags);
                each(payloads, more)
            }
            (Self::Arrays { rows, shape, elements }, Self::Arrays { rows: added, shape: theirs, elements: more }) => {
                if *rows > 0 && added > 0 && *shape != theirs {
                    return Err(Error::Argument(format!(
                        "the elements must have arrays of one shape, but one has {shape:?} and another {theirs:?}"
                    )));
                }
                if *rows == 0 && (added > 0 || is_blank(shape)) {
                    *shape = theirs;
                }
                *rows += added;
                elements.append(*more)
            }
            _ => Err(Error::Argument("the elements have different types".into())),
        }
    }

    /// Whether every shape in it is all zeros, as those of the unused variants are when C constructs a sum.
    pub(crate) fn has_only_blank_shapes(&self) -> bool {
        match self {
            Self::Scalars(_) | Self::Foreign(_) => true,
            Self::Fields(parts) | Self::Variants { payloads: parts, .. } => {
                parts.iter().all(Self::has_only_blank_shapes)
            }
            Self::Arrays { shape, elements, .. } => is_blank(shape) && elements.has_only_blank_shapes(),
        }
    }

    /// Lists the shapes of its arrays.
    pub(crate) fn list_shapes(&self, shapes: &mut Vec<Shape>) {
        match self {
            Self::Scalars(_) | Self::Foreign(_) => {}
            Self::Fields(parts) | Self::Variants { payloads: parts, .. } => {
                parts.iter().for_each(|part| part.list_shapes(shapes));
            }
            Self::Arrays { shape, elements, .. } => {
                shapes.push(shape.clone());
                elements.list_shapes(shapes);
            }
        }
    }

    /// A copy in which the outermost arrays of unused variants, where still blank, begin with the dimensions `sizes`.
    pub(crate) fn with_unused_shape(&self, sizes: &[usize]) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.with_unused_shape(sizes)).collect();
        match self {
            Self::Fields(parts) => Self::Fields(each(parts)),
            Self::Variants { tags, payloads } => Self::Variants { tags: tags.clone(), payloads: each(payloads) },
            Self::Arrays { rows: 0, shape, elements } if is_blank(shape) => {
                let shape = (0..shape.len()).map(|at| sizes.get(at).copied().unwrap_or(0)).collect();
                Self::Arrays { rows: 0, shape, elements: elements.clone() }
            }
            Self::Arrays { rows, shape, elements } => {
                Self::Arrays { rows: *rows, shape: shape.clone(), elements: elements.with_unused_shape(sizes).into() }
            }
            other => other.clone(),
        }
    }
}

fn is_blank(shape: &[usize]) -> bool {
    shape.iter().all(|&size| size == 0)
}

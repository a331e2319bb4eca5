//! The types that the API mentions, each once, with their names.

use rustc_hash::FxHashMap;

use super::names::{self, Namespace};
use crate::ir::{ApiKind, ApiType, tag_type};
use crate::scalar::Scalar;

/// An index into [`Types::list`].
pub type TypeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Structure {
    Scalar(Scalar),
    Array { rank: usize, element: TypeId },
    Record(Vec<(String, TypeId)>),
    Sum(Vec<(String, Vec<TypeId>)>),
}

/// What the bytes of a leaf may be. The runtime's `enum fut_meaning` has the same order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub enum Meaning {
    Number,
    Bool,
    Unit,
    Tag,
}

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub element: Scalar,
    pub rank: usize,
    /// How many outer dimensions it has in common with the leaf before it.
    pub shared: usize,
    pub meaning: Meaning,
    /// How many a tag has.
    pub variants: usize,
}

#[derive(Clone, Debug)]
pub struct Type {
    /// Its name in the manifest.
    pub key: String,
    /// What the names of its struct and functions end in.
    pub stem: String,
    pub doc: String,
    pub structure: Structure,
    pub leaves: Vec<Leaf>,
    /// What stands for it in the stem of a tuple or array, if C can spell it.
    word: Option<String>,
    /// Equal for types that differ only in names.
    class: usize,
}

#[derive(Default)]
pub struct Types {
    /// Each comes after its parts.
    pub list: Vec<Type>,
    /// By spelling and class.
    known: FxHashMap<(String, usize), TypeId>,
    classes: FxHashMap<Structure, usize>,
    keys: Namespace,
    stems: Namespace,
}

pub fn is_tuple<T>(fields: &[(String, T)]) -> bool {
    fields.len() != 1 && fields.iter().enumerate().all(|(at, (name, _))| *name == at.to_string())
}

impl Type {
    pub fn is_scalar(&self) -> bool {
        matches!(self.structure, Structure::Scalar(_))
    }

    /// The rank and the element type of an array. Anything else is its own element.
    pub fn as_array(&self, own: TypeId) -> (usize, TypeId) {
        if let Structure::Array { rank, element } = self.structure { (rank, element) } else { (0, own) }
    }

    /// What comes right before the name in a declaration.
    pub fn declarator(&self) -> String {
        match self.structure {
            Structure::Scalar(scalar) => format!("{} ", scalar.c_name()),
            _ => format!("struct futhark_{} *", self.stem),
        }
    }
}

impl Types {
    pub fn new() -> Self {
        let mut types = Self::default();
        Scalar::ALL.iter().for_each(|scalar| _ = types.keys.claim(scalar.name().to_owned()));
        types
    }

    pub fn add(&mut self, ApiType { name, doc, kind }: &ApiType) -> TypeId {
        let structure = match kind {
            ApiKind::Scalar(scalar) => Structure::Scalar(*scalar),
            ApiKind::Array { rank, element } => Structure::Array { rank: *rank, element: self.add(element) },
            ApiKind::Record(fields) => {
                Structure::Record(fields.iter().map(|(name, ty)| (name.clone(), self.add(ty))).collect())
            }
            ApiKind::Sum(variants) => {
                let variant = |(name, payload): &(String, Vec<ApiType>)| {
                    (name.clone(), payload.iter().map(|ty| self.add(ty)).collect())
                };
                Structure::Sum(variants.iter().map(variant).collect())
            }
        };
        let id = self.intern(name.as_deref(), structure);
        if self.list[id].doc.is_empty() {
            self.list[id].doc.clone_from(doc);
        }
        id
    }

    /// The columns of an array of records.
    pub fn columns(&mut self, rank: usize, element: TypeId) -> Vec<(String, TypeId)> {
        let Structure::Record(fields) = self.list[element].structure.clone() else { return Vec::new() };
        let column = |(name, field): (String, TypeId)| {
            let (inner, element) = self.list[field].as_array(field);
            (name, self.intern(None, Structure::Array { rank: rank + inner, element }))
        };
        fields.into_iter().map(column).collect()
    }

    fn intern(&mut self, name: Option<&str>, structure: Structure) -> TypeId {
        // The stem of a scalar or an array of scalars, which no name changes.
        let primitive = match structure {
            Structure::Scalar(scalar) => Some(scalar.name().to_owned()),
            Structure::Array { rank, element } if self.list[element].is_scalar() => {
                Some(format!("{}_{rank}d", self.list[element].stem))
            }
            _ => None,
        };
        let (name, class) = (name.filter(|_| primitive.is_none()), self.class(&structure));
        let spelling = name.map_or_else(|| self.spell(&structure), str::to_owned);
        let identity = (spelling.clone(), class);
        if let Some(&id) = self.known.get(&identity) {
            return id;
        }
        // Columns come first, so that the list only has to be gone through once.
        if let Structure::Array { rank, element } = structure {
            self.columns(rank, element);
        }
        let key = if let Structure::Scalar(_) = structure { spelling } else { self.keys.claim(spelling) };
        let word = match name {
            Some(_) => Some(key.replace('.', "_"))
                .filter(|word| names::fits_c(word))
                .or_else(|| self.word_if_unnamed(&key, &structure)),
            None => self.word(&structure),
        };
        let stem = primitive.unwrap_or_else(|| {
            let word = if key == "()" { Some("unit".to_owned()) } else { word.clone() };
            self.stems.claim(format!("opaque_{}", word.unwrap_or_else(|| names::hash(&key))))
        });
        let leaves = self.leaves(&structure);
        self.known.insert(identity, self.list.len());
        self.list.push(Type { key, stem, doc: String::new(), structure, leaves, word, class });
        self.list.len() - 1
    }

    fn class(&mut self, structure: &Structure) -> usize {
        let mut nameless = structure.clone();
        let forget = |part: &mut TypeId| *part = self.list[*part].class;
        match &mut nameless {
            Structure::Scalar(_) => {}
            Structure::Array { element, .. } => forget(element),
            Structure::Record(fields) => fields.iter_mut().for_each(|(_, ty)| forget(ty)),
            Structure::Sum(variants) => variants.iter_mut().flat_map(|(_, payload)| payload).for_each(forget),
        }
        let next = self.classes.len();
        *self.classes.entry(nameless).or_insert(next)
    }

    fn spell(&self, structure: &Structure) -> String {
        let key = |ty: &TypeId| self.list[*ty].key.clone();
        let tight = |ty: &TypeId| if key(ty).starts_with('#') { format!("({})", key(ty)) } else { key(ty) };
        match structure {
            Structure::Scalar(scalar) => scalar.name().to_owned(),
            Structure::Array { rank, element } => "[]".repeat(*rank) + &tight(element),
            Structure::Record(fields) if is_tuple(fields) => {
                format!("({})", fields.iter().map(|(_, ty)| key(ty)).collect::<Vec<_>>().join(", "))
            }
            Structure::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, ty)| format!("{name}: {}", key(ty))).collect();
                format!("{{{}}}", fields.join(", "))
            }
            Structure::Sum(variants) => {
                let variant = |(name, payload): &(String, Vec<TypeId>)| {
                    payload.iter().fold(format!("#{name}"), |text, ty| text + " " + &tight(ty))
                };
                variants.iter().map(variant).collect::<Vec<_>>().join(" | ")
            }
        }
    }

    /// A name may be nothing but the type's structure, written out.
    fn word_if_unnamed(&self, name: &str, structure: &Structure) -> Option<String> {
        self.word(structure).filter(|_| name == self.spell(structure))
    }

    fn word(&self, structure: &Structure) -> Option<String> {
        match structure {
            Structure::Scalar(scalar) => Some(scalar.name().to_owned()),
            Structure::Array { rank, element } => Some(format!("arr{rank}d_{}", self.list[*element].word.as_ref()?)),
            Structure::Record(fields) if is_tuple(fields) => {
                let words: Option<Vec<_>> = fields.iter().map(|(_, ty)| self.list[*ty].word.as_deref()).collect();
                Some(format!("tup{}_{}", fields.len(), words?.join("_")))
            }
            Structure::Record(_) | Structure::Sum(_) => None,
        }
    }

    /// Those of [`ApiType::leaves`].
    fn leaves(&self, structure: &Structure) -> Vec<Leaf> {
        let lone = |element, meaning| Leaf { element, rank: 0, shared: 0, meaning, variants: 0 };
        let of = |ty: &TypeId| self.list[*ty].leaves.iter().copied();
        match structure {
            Structure::Scalar(Scalar::Bool) => vec![lone(Scalar::Bool, Meaning::Bool)],
            Structure::Scalar(scalar) => vec![lone(*scalar, Meaning::Number)],
            Structure::Array { rank, element } => {
                let stacked = |(at, leaf): (usize, Leaf)| Leaf {
                    rank: leaf.rank + rank,
                    shared: if at == 0 { 0 } else { leaf.shared + rank },
                    ..leaf
                };
                of(element).enumerate().map(stacked).collect()
            }
            Structure::Record(fields) if fields.is_empty() => vec![lone(Scalar::Bool, Meaning::Unit)],
            Structure::Record(fields) => fields.iter().flat_map(|(_, ty)| of(ty)).collect(),
            Structure::Sum(variants) => {
                let tag = Leaf { variants: variants.len(), ..lone(tag_type(variants.len()), Meaning::Tag) };
                [tag].into_iter().chain(variants.iter().flat_map(|(_, payload)| payload).flat_map(of)).collect()
            }
        }
    }
}

//! Where a library keeps each part of a sum among its stored components.
//!
//! The manifest doesn't say. A sum is a tag and then the components of each variant in turn, except that in
//! upstream's libraries a scalar reuses a component of an earlier variant that has its type, signs aside. An array of
//! sums has the same components, with its own dimensions in front. We work this out, and trust it only if a sum that
//! the library stores agrees.

use std::ops::Range;

use crate::components::Components;
use crate::description::{Kind, TypeId};
use crate::packed::Packed;
use crate::value::element_count;
use crate::{Error, Library, Result, ScalarType, Shape};

/// The layout of one sum type.
#[derive(Debug)]
pub(crate) struct Layout {
    root: Node,
    /// The element type and rank of each component.
    components: Vec<(ScalarType, usize)>,
}

/// A type, with the component that holds each of its scalars.
#[derive(Debug)]
enum Node {
    Scalar(usize),
    Unit(usize),
    Fields(Vec<Node>),
    Sum { tag: Option<usize>, variants: Vec<Node> },
    Array { rank: usize, element: Box<Node> },
}

/// A component's rank and signless element type. Unit has none, and shares only with unit.
type Class = (Option<ScalarType>, usize);

/// Which positions of a component some rows are at.
type Lanes = Vec<Range<usize>>;

/// How one compiler lays out sums.
#[derive(Clone, Copy)]
struct Rules {
    always_tagged: bool,
    reuses_scalars: bool,
}

/// Upstream's before 0.25.33, upstream's since, and our own compiler's.
const KNOWN_RULES: [Rules; 3] = [
    Rules { always_tagged: true, reuses_scalars: true },
    Rules { always_tagged: false, reuses_scalars: true },
    Rules { always_tagged: true, reuses_scalars: false },
];

impl Node {
    fn of(library: &Library, ty: TypeId, rules: Rules, classes: &mut Vec<Class>) -> Self {
        let add = |classes: &mut Vec<Class>, element| {
            classes.push((element, 0));
            classes.len() - 1
        };
        let fields = |types: &[TypeId], classes: &mut Vec<Class>| {
            Self::Fields(types.iter().map(|&ty| Self::of(library, ty, rules, classes)).collect())
        };
        match &library.ty(ty).kind {
            Kind::Scalar(element) => Self::Scalar(add(classes, Some(element.signed()))),
            kind if kind.is_unit() => Self::Unit(add(classes, None)),
            Kind::Array { element, rank, .. } => {
                let first = classes.len();
                let element = Self::of(library, *element, rules, classes).into();
                classes[first..].iter_mut().for_each(|(_, inner)| *inner += rank);
                Self::Array { rank: *rank, element }
            }
            Kind::Sum(variants) => {
                let tag = (rules.always_tagged || variants.len() > 1).then(|| add(classes, Some(ScalarType::I8)));
                let first = classes.len();
                let variants = variants.iter().map(|variant| {
                    let mut own = Vec::new();
                    let mut node = fields(&variant.payload, &mut own);
                    let mut reusable: Vec<usize> =
                        (first..classes.len()).filter(|&at| rules.reuses_scalars && classes[at].1 == 0).collect();
                    let places =
                        own.into_iter().map(|class| match reusable.iter().position(|&at| classes[at] == class) {
                            Some(found) => reusable.remove(found),
                            None => {
                                classes.push(class);
                                classes.len() - 1
                            }
                        });
                    node.renumber(&places.collect::<Vec<_>>());
                    node
                });
                Self::Sum { tag, variants: variants.collect() }
            }
            kind => fields(&kind.parts(), classes),
        }
    }

    fn renumber(&mut self, places: &[usize]) {
        match self {
            Self::Scalar(at) | Self::Unit(at) => *at = places[*at],
            Self::Fields(nodes) => nodes.iter_mut().for_each(|node| node.renumber(places)),
            Self::Sum { tag, variants } => {
                *tag = tag.map(|at| places[at]);
                variants.iter_mut().for_each(|node| node.renumber(places));
            }
            Self::Array { element, .. } => element.renumber(places),
        }
    }

    fn first_component(&self) -> Option<usize> {
        match self {
            Self::Scalar(at) | Self::Unit(at) | Self::Sum { tag: Some(at), .. } => Some(*at),
            Self::Fields(nodes) | Self::Sum { variants: nodes, .. } => nodes.iter().find_map(Self::first_component),
            Self::Array { element, .. } => element.first_component(),
        }
    }

    /// Reads the rows at `lanes`, which lie below `depth` dimensions.
    fn gather(&self, from: &Components, depth: usize, lanes: &Lanes) -> Option<Packed> {
        let bytes = |at: usize| {
            let (data, size) = (from.data(at), from.list[at].element.size());
            let runs = lanes.iter().map(|lane| data.get(lane.start * size..lane.end * size));
            runs.collect::<Option<Vec<_>>>().map(|runs| runs.concat())
        };
        Some(match self {
            Self::Scalar(at) => Packed::Scalars(bytes(*at)?),
            Self::Unit(_) => Packed::Fields(Vec::new()),
            Self::Fields(nodes) => {
                Packed::Fields(nodes.iter().map(|node| node.gather(from, depth, lanes)).collect::<Option<_>>()?)
            }
            Self::Sum { tag, variants } => {
                let tags = tag.map_or_else(|| Some(vec![0; row_count(lanes)]), bytes)?;
                let lanes = split_by_tag(lanes, &tags, variants.len())?;
                let payloads = variants.iter().zip(&lanes).map(|(node, lanes)| node.gather(from, depth, lanes));
                Packed::Variants { tags, payloads: payloads.collect::<Option<_>>()? }
            }
            Self::Array { rank, element } => {
                let shape: Shape = from.list[element.first_component()?].shape.get(depth..depth + rank)?.into();
                let elements = element.gather(from, depth + rank, &spread(lanes, &shape)?)?.into();
                Packed::Arrays { rows: row_count(lanes), shape, elements }
            }
        })
    }

    /// Finds the shape of each component, for rows that lie below the dimensions `outer`.
    fn measure(&self, packed: &Packed, outer: &[usize], shapes: &mut [Shape]) {
        if let Self::Scalar(at) | Self::Unit(at) | Self::Sum { tag: Some(at), .. } = self {
            shapes[*at] = outer.into();
        }
        match (self, packed) {
            (Self::Fields(nodes), Packed::Fields(parts))
            | (Self::Sum { variants: nodes, .. }, Packed::Variants { payloads: parts, .. }) => {
                nodes.iter().zip(parts).for_each(|(node, part)| node.measure(part, outer, shapes));
            }
            (Self::Array { element, .. }, Packed::Arrays { shape, elements, .. }) => {
                element.measure(elements, &[outer, shape].concat(), shapes);
            }
            _ => {}
        }
    }

    /// Writes rows to `lanes`.
    fn scatter(&self, packed: &Packed, to: &mut Components, lanes: &Lanes) -> Option<()> {
        let write = |to: &mut Components, at: usize, mut bytes: &[u8]| {
            let size = to.list[at].element.size();
            lanes.iter().try_for_each(|lane| {
                let target = to.data_mut(at).get_mut(lane.start * size..lane.end * size)?;
                target.copy_from_slice(bytes.split_off(..target.len())?);
                Some(())
            })
        };
        match (self, packed) {
            (Self::Scalar(at), Packed::Scalars(bytes)) => write(to, *at, bytes),
            (Self::Unit(_), _) => Some(()),
            (Self::Fields(nodes), Packed::Fields(parts)) => {
                nodes.iter().zip(parts).try_for_each(|(node, part)| node.scatter(part, to, lanes))
            }
            (Self::Sum { tag, variants }, Packed::Variants { tags, payloads }) => {
                tag.map_or(Some(()), |at| write(to, at, tags))?;
                let lanes = split_by_tag(lanes, tags, variants.len())?;
                variants
                    .iter()
                    .zip(payloads)
                    .zip(&lanes)
                    .try_for_each(|((node, it), lanes)| node.scatter(it, to, lanes))
            }
            (Self::Array { element, .. }, Packed::Arrays { shape, elements, .. }) => {
                element.scatter(elements, to, &spread(lanes, shape)?)
            }
            _ => None,
        }
    }
}

fn row_count(lanes: &Lanes) -> usize {
    lanes.iter().map(Range::len).sum()
}

/// The lanes of the elements of arrays that are at `lanes`.
fn spread(lanes: &[Range<usize>], shape: &[usize]) -> Option<Lanes> {
    let count = element_count(shape).ok()?;
    lanes.iter().map(|lane| Some(lane.start.checked_mul(count)?..lane.end.checked_mul(count)?)).collect()
}

/// The lanes of each variant.
fn split_by_tag(lanes: &Lanes, tags: &[u8], variants: usize) -> Option<Vec<Lanes>> {
    let mut split = vec![Lanes::new(); variants];
    for (lane, &tag) in lanes.iter().cloned().flatten().zip(tags) {
        let own = split.get_mut(usize::from(tag))?;
        match own.last_mut() {
            Some(run) if run.end == lane => run.end += 1,
            _ => own.push(lane..lane + 1),
        }
    }
    Some(split)
}

impl Layout {
    /// The layout of `sum` that fits `sample`, which is one of its values as the library stores it.
    pub(crate) fn confirm(library: &Library, sum: TypeId, sample: &Components) -> Option<Self> {
        let components: Vec<_> = sample.list.iter().map(|it| (it.element, it.shape.len())).collect();
        KNOWN_RULES.into_iter().find_map(|rules| {
            let mut classes = Vec::new();
            let root = Node::of(library, sum, rules, &mut classes);
            let expected = classes.iter().map(|&(element, rank)| (element.unwrap_or(ScalarType::Bool), rank));
            let found = components.iter().map(|&(element, rank)| (element.signed(), rank));
            expected.eq(found).then(|| Self { root, components: components.clone() })
        })
    }

    /// Reads the sums of an array of shape `outer`, as rows. A lone sum has no dimensions.
    pub(crate) fn gather(&self, from: &Components, outer: &[usize]) -> Result<Packed> {
        let expected = self.components.iter().map(|&(element, rank)| (element, outer.len() + rank));
        let fits = expected.eq(from.list.iter().map(|it| (it.element, it.shape.len())));
        let rows = 0..element_count(outer)?;
        fits.then(|| self.root.gather(from, outer.len(), &vec![rows])).flatten().ok_or_else(unknown_layout)
    }

    /// The reverse of [`Self::gather`]. What no row uses is zero.
    pub(crate) fn scatter(&self, packed: &Packed, outer: &[usize]) -> Result<Components> {
        let mut shapes = vec![Shape::new(); self.components.len()];
        self.root.measure(packed, outer, &mut shapes);
        let wanted = self.components.iter().zip(&shapes).map(|(&(element, _), shape)| (element, &shape[..]));
        let (mut components, rows) = (Components::zeroed(wanted)?, 0..element_count(outer)?);
        self.root.scatter(packed, &mut components, &vec![rows]).ok_or_else(unknown_layout)?;
        Ok(components)
    }
}

pub(crate) fn unknown_layout() -> Error {
    Error::Unsupported("this library lays out its sums in a way that bindgen-fut doesn't know".into())
}

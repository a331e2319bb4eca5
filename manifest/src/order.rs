//! The checks of the types as a graph: no cycles, and bounded depth and size. None of them recurses.

use std::collections::BTreeMap;

use crate::{Fault, JsonPath, Manifest, Type};

/// How deeply types may nest.
pub const MAX_NESTING: usize = 256;
/// How many scalars and arrays one type may have when written out. A few dozen pairs of pairs would exceed memory.
pub const MAX_COMPONENTS: usize = 65_536;

/// The types that `ty` is made of, and then those that merely come with it: an array's columns.
fn references(ty: &Type) -> (Vec<&String>, Vec<&String>) {
    let Type::Opaque(opaque) = ty else { return Default::default() };
    let mut parts: Vec<&String> = opaque.record.iter().flat_map(|it| &it.fields).map(|field| &field.ty).collect();
    parts.extend(opaque.sum.iter().flat_map(|it| &it.variants).flat_map(|variant| &variant.payload));
    parts.extend(opaque.record_array.iter().map(|it| &it.elemtype));
    parts.extend(opaque.opaque_array.iter().map(|it| &it.elemtype));
    (parts, opaque.record_array.iter().flat_map(|it| &it.fields).map(|field| &field.ty).collect())
}

/// Removes, one after another, the nodes that have no edges left, and lists them.
fn peel(edges: &[Vec<usize>], reverse: &[Vec<usize>]) -> Vec<usize> {
    let mut left: Vec<usize> = edges.iter().map(Vec::len).collect();
    let mut order: Vec<usize> = (0..edges.len()).filter(|&node| left[node] == 0).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        for &user in &reverse[node] {
            left[user] -= 1;
            if left[user] == 0 {
                order.push(user);
            }
        }
        next += 1;
    }
    order
}

/// Orders the keys of the types so that each comes after those that it refers to.
pub(crate) fn parts_first(manifest: &Manifest, faults: &mut Vec<Fault>) -> Vec<String> {
    let names: Vec<&String> = manifest.types.keys().collect();
    let ids: BTreeMap<&String, usize> = names.iter().enumerate().map(|(id, &name)| (name, id)).collect();
    let references: Vec<_> = manifest.types.values().map(references).collect();
    let mut uses = vec![Vec::new(); names.len()];
    let mut users = uses.clone();
    for (user, (parts, columns)) in references.iter().enumerate() {
        for &used in parts.iter().chain(columns).filter_map(|name| ids.get(name)) {
            uses[user].push(used);
            users[used].push(user);
        }
    }

    let order = peel(&uses, &users);
    let mut cyclic = vec![true; names.len()];
    order.iter().chain(&peel(&users, &uses)).for_each(|&id| cyclic[id] = false);
    for id in (0..names.len()).filter(|&id| cyclic[id]) {
        faults.push(JsonPath::of_type(names[id]).fault("the type contains itself"));
    }

    // Only the innermost type that passes a limit is reported.
    let (mut depths, mut sizes) = (vec![0; names.len()], vec![0usize; names.len()]);
    for &id in &order {
        depths[id] = 1 + uses[id].iter().map(|&used| depths[used]).max().unwrap_or(0);
        let parts = || references[id].0.iter().map(|name| ids.get(name).map_or(1, |&part| sizes[part]));
        let inner_is_too_large = parts().any(|size| size > MAX_COMPONENTS);
        sizes[id] = parts().fold(0, usize::saturating_add).max(1);
        let path = || JsonPath::of_type(names[id]);
        if depths[id] == MAX_NESTING + 1 {
            faults.push(path().fault(format!("types nest more deeply here than the limit of {MAX_NESTING}")));
        }
        if sizes[id] > MAX_COMPONENTS && !inner_is_too_large {
            faults
                .push(path().fault(format!("the type has more scalars and arrays than the limit of {MAX_COMPONENTS}")));
        }
    }
    order.into_iter().map(|id| names[id].clone()).collect()
}

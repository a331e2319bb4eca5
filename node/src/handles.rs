//! The native side of the handle classes. Each function takes the JavaScript object first, and trusts nothing about it.

use std::rc::Rc;

use bindgen_fut_runtime::description::{Kind, TypeId, Variant};
use bindgen_fut_runtime::{Array, Handle, ScalarType, Value};

use crate::addon::{Addon, Native};
use crate::arguments::Argument;
use crate::array_buffers::{copy_bytes, copy_elements, hand_over};
use crate::failure::{Failure, Result};
use crate::node_api::{Call, Js};
use crate::read::Given;
use crate::scalars::{read_scalar, read_size};
use crate::wrapped::{Held, Memory};
use crate::write::Writer;

pub(crate) const NATIVES: &[(&str, Native)] = &[
    ("arrayType", array_type),
    ("build", build),
    ("fromBytes", from_bytes),
    ("toBytes", |addon, call| copy_bytes(addon, call.env(), &this(addon, call)?.shared.get()?.to_bytes()?)),
    ("typeOf", |addon, call| call.env().number(this(addon, call)?.ty as f64)),
    ("isLive", |addon, call| call.env().boolean(this(addon, call)?.shared.is_live())),
    ("element", element),
    ("free", free),
    ("part", part),
    ("tag", tag),
    ("payload", payload),
    ("shape", shape),
    ("get", get),
    ("set", set),
    ("copyElements", |addon, call| copy_elements(addon, call.env(), &scalar_array(this(addon, call)?)?)),
    ("takeElements", take_elements),
];

fn this<'s>(addon: &Addon, call: &Call<'s>) -> Result<&'s Held> {
    addon.held(call.argument(0)?).map_err(|failure| failure.at(format_args!("`this`")))
}

fn wrong_this(expected: &str) -> Failure {
    Failure::Type(format!("`this`: expected {expected}, but got a handle of another kind"))
}

fn read_type(addon: &Addon, value: Js<'_>) -> Result<TypeId> {
    let known = |&ty: &TypeId| ty < addon.library.description().types.len();
    Some(read_size(value)?).filter(known).ok_or_else(|| Failure::Internal("there is no such type".into()))
}

fn read_index(value: Js<'_>) -> Result<Vec<usize>> {
    let sizes = value.list(Ok)?.into_iter().map(read_size);
    sizes.collect::<Result<_>>().map_err(|failure| failure.in_parameter("index"))
}

fn take<'v>(values: &mut [Value<'v>], at: usize) -> Value<'v> {
    std::mem::replace(&mut values[at], Value::Parts(Vec::new()))
}

fn array_type<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let name = call.argument(0)?;
    let element = name.as_string().as_deref().and_then(ScalarType::from_name);
    let element = element.ok_or_else(|| name.unexpected("a scalar type such as \"f32\"").in_parameter("element"))?;
    let rank = read_scalar(call.argument(1)?, ScalarType::U8).map_err(|it| it.in_parameter("rank"))?;
    call.env().number(addon.library.array_type(element, rank.word() as usize)? as f64)
}

fn build<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (ty, context) = (read_type(addon, call.argument(1)?)?, addon.optional_context(call.argument(3)?)?);
    let given = addon.read(ty, call.argument(2)?).map_err(|failure| failure.in_parameter("value"))?;
    let (_, handle) = addon.with_borrowed(
        context,
        &[],
        &[Argument { name: "value", consumed: false, given }],
        |context, values, _| Handle::build(context, ty, take(values, 0)).map_err(|error| error.in_parameter("value")),
    )?;
    addon.wrap_handle(call.argument(0)?, handle, Memory::New)
}

fn from_bytes<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (ty, stored) = (call.argument(0)?, call.argument(1)?);
    let ty = (!ty.is_undefined()).then(|| read_type(addon, ty)).transpose()?;
    let stored = (stored.as_typed_array().filter(|array| array.element == ScalarType::U8))
        .ok_or_else(|| stored.unexpected("a Uint8Array").in_parameter("bytes"))?;
    let context = addon.optional_context(call.argument(2)?)?.map_or_else(|| addon.default_context(), Ok)?;
    let handle = {
        // SAFETY: the bytes end with this block, which runs no JavaScript.
        let bytes = unsafe { stored.bytes() }.map_err(|failure| failure.in_parameter("bytes"))?;
        Handle::from_bytes(&context, ty.map_or_else(|| addon.library.stored_array_type(&bytes), Ok)?, &bytes)?
    };
    Writer::new(addon, call.env(), &context, Memory::New).write(handle.ty(), handle.into_value())
}

fn free<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let held = this(addon, call)?;
    held.shared.free();
    held.release_memory();
    call.env().undefined()
}

fn part<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (held, ty, at) = (this(addon, call)?, read_type(addon, call.argument(1)?)?, read_size(call.argument(2)?)?);
    let owner = addon.library.ty(ty);
    let part =
        owner.kind.parts().get(at).copied().filter(|_| held.ty == ty).ok_or_else(|| wrong_this(&owner.futhark))?;
    let handle = held.shared.get()?;
    Writer::new(addon, call.env(), handle.context(), Memory::PartOf(held)).write(part, handle.part(at)?)
}

/// The variant of a sum, and its payload.
fn variant<'a>(addon: &'a Addon, handle: &Handle) -> Result<(&'a Variant, Vec<Value<'static>>)> {
    let Kind::Sum(variants) = &addon.library.ty(handle.ty()).kind else { return Err(wrong_this("a sum")) };
    let (tag, payload) = handle.variant()?;
    Ok((&variants[tag], payload))
}

fn tag<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    call.env().string(&variant(addon, &this(addon, call)?.shared.get()?)?.0.name)
}

fn payload<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let held = this(addon, call)?;
    let handle = held.shared.get()?;
    let (variant, payload) = variant(addon, &handle)?;
    Writer::new(addon, call.env(), handle.context(), Memory::PartOf(held)).items(&variant.payload, payload)
}

/// The handle of an array, and the type of its elements.
fn array(addon: &Addon, held: &Held) -> Result<(Handle, TypeId)> {
    match addon.library.ty(held.ty).kind {
        Kind::Array { element, .. } => Ok((held.shared.get()?, element)),
        _ => Err(wrong_this("an array")),
    }
}

fn shape<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (handle, _) = array(addon, this(addon, call)?)?;
    call.env().array(handle.shape().iter().map(|&size| call.env().number(size as f64)))
}

fn get<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (handle, element) = array(addon, this(addon, call)?)?;
    let value = handle.get(&read_index(call.argument(1)?)?)?;
    Writer::new(addon, call.env(), handle.context(), Memory::New).write(element, value)
}

fn set<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let (held, index) = (this(addon, call)?, read_index(call.argument(1)?)?);
    let (ty, element) = (held.ty, array(addon, held)?.1);
    if addon.library.scalar_array(ty).is_some() {
        return Err(wrong_this("an array of records or other opaques"));
    }
    let given = addon.read(element, call.argument(2)?).map_err(|failure| failure.in_parameter("value"))?;
    let arguments = [
        Argument { name: "this", consumed: true, given: Given::Handle(held) },
        Argument { name: "value", consumed: false, given },
    ];
    let array = held.shared.get()?;
    addon.with_borrowed(Some(array.context().clone()), &[], &arguments[1..], |_, values, _| {
        // This reference must go before the array is consumed, or that would be done on a copy.
        { array }.check_set(&index, &values[0]).map_err(|error| error.in_parameter("value"))
    })?;
    let (context, changed) = addon.with_borrowed(None, &[], &arguments, |context, values, consumed| {
        consumed.confirm();
        let array = Handle::new(context.clone(), ty, take(values, 0).into_owned()?);
        array.set(&index, take(values, 1)).map_err(|error| error.in_parameter("value"))
    })?;
    Writer::new(addon, call.env(), &context, Memory::New).write(ty, changed.into_value())
}

fn element<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let scalars = addon.library.scalar_array(this(addon, call)?.ty);
    call.env().string(scalars.ok_or_else(|| wrong_this("an array of scalars"))?.0.name())
}

fn scalar_array(held: &Held) -> Result<Array> {
    match held.shared.get()?.into_value() {
        Value::Array(array) => Ok(array),
        _ => Err(wrong_this("an array of scalars")),
    }
}

fn take_elements<'s>(addon: &Rc<Addon>, call: &Call<'s>) -> Result<Js<'s>> {
    let held = this(addon, call)?;
    let array = scalar_array(held)?;
    drop(held.shared.take()?);
    held.release_memory();
    hand_over(addon, call.env(), array)
}

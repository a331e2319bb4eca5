//! Making and reading ordinary JavaScript values.

use std::ptr::{null, null_mut};

use napi_sys::{self as sys, PropertyAttributes, ValueType};

use super::{Env, check, output};
use crate::failure::{Failure, Result};

/// A JavaScript value, which stays alive for `'s`.
#[derive(Clone, Copy)]
pub struct Js<'s> {
    pub(crate) env: Env<'s>,
    pub(super) raw: sys::napi_value,
}

impl<'s> Env<'s> {
    pub(crate) fn undefined(self) -> Result<Js<'s>> {
        // SAFETY: the environment is current.
        self.make(|out| unsafe { sys::napi_get_undefined(self.raw, out) })
    }

    pub(crate) fn boolean(self, value: bool) -> Result<Js<'s>> {
        // SAFETY: the environment is current.
        self.make(|out| unsafe { sys::napi_get_boolean(self.raw, value, out) })
    }

    #[inline]
    pub(crate) fn number(self, value: f64) -> Result<Js<'s>> {
        // SAFETY: the environment is current.
        self.make(|out| unsafe { sys::napi_create_double(self.raw, value, out) })
    }

    /// `value` fits an `i64` or a `u64`.
    pub(crate) fn bigint(self, value: i128) -> Result<Js<'s>> {
        // SAFETY: the environment is current.
        self.make(|out| unsafe {
            match i64::try_from(value) {
                Ok(signed) => sys::napi_create_bigint_int64(self.raw, signed, out),
                Err(_) => sys::napi_create_bigint_uint64(self.raw, value as u64, out),
            }
        })
    }

    /// A copy of `text`.
    pub fn string(self, text: &str) -> Result<Js<'s>> {
        let (start, len) = (text.as_ptr().cast(), text.len().cast_signed());
        // SAFETY: Node copies these `len` bytes.
        self.make(|out| unsafe { sys::napi_create_string_utf8(self.raw, start, len, out) })
    }

    /// An `Array`, unless an item is a failure.
    pub fn array(self, items: impl IntoIterator<Item = Result<Js<'s>>>) -> Result<Js<'s>> {
        // SAFETY: the environment is current.
        let array = self.make(|out| unsafe { sys::napi_create_array(self.raw, out) })?;
        for (at, item) in (0..).zip(items) {
            // SAFETY: both values are in scope.
            check(unsafe { sys::napi_set_element(self.raw, array.raw, at, item?.raw) })?;
        }
        Ok(array)
    }

    /// As an object literal does, this defines the properties and so runs no inherited setter.
    pub fn object<'k>(self, members: impl IntoIterator<Item = (&'k str, Result<Js<'s>>)>) -> Result<Js<'s>> {
        // SAFETY: the environment is current.
        let object = self.make(|out| unsafe { sys::napi_create_object(self.raw, out) })?;
        for (key, value) in members {
            let value = value?.raw;
            let property = sys::napi_property_descriptor {
                utf8name: null(),
                name: self.string(key)?.raw,
                method: None,
                getter: None,
                setter: None,
                value,
                attributes: PropertyAttributes::writable
                    | PropertyAttributes::enumerable
                    | PropertyAttributes::configurable,
                data: null_mut(),
            };
            // SAFETY: there is one descriptor, whose values are in scope.
            check(unsafe { sys::napi_define_properties(self.raw, object.raw, 1, &property) })?;
        }
        Ok(object)
    }
}

/// None of these runs JavaScript.
impl Js<'_> {
    fn type_of(self) -> Option<sys::napi_valuetype> {
        // SAFETY: the value is in scope.
        output(|out| unsafe { sys::napi_typeof(self.env.raw, self.raw, out) }).ok()
    }

    pub(crate) fn is_undefined(self) -> bool {
        self.type_of() == Some(ValueType::napi_undefined)
    }

    pub(crate) fn is_object(self) -> bool {
        self.type_of() == Some(ValueType::napi_object)
    }

    pub(crate) fn is_function(self) -> bool {
        self.type_of() == Some(ValueType::napi_function)
    }

    /// Whether it is an object, but not an array of any kind.
    pub(crate) fn is_record(self) -> bool {
        self.is_object() && self.array_len().is_none() && self.as_typed_array().is_none()
    }

    pub(crate) fn as_bool(self) -> Option<bool> {
        // SAFETY: the value is in scope.
        output(|out| unsafe { sys::napi_get_value_bool(self.env.raw, self.raw, out) }).ok()
    }

    #[inline]
    pub(crate) fn as_number(self) -> Option<f64> {
        // SAFETY: the value is in scope.
        output(|out| unsafe { sys::napi_get_value_double(self.env.raw, self.raw, out) }).ok()
    }

    /// Fails for a bigint that fits neither an `i64` nor a `u64`.
    pub(crate) fn as_bigint(self) -> Option<Result<i128>> {
        let (mut signed, mut unsigned) = (0, 0);
        // SAFETY: the value is in scope.
        unsafe {
            if output(|exact| sys::napi_get_value_bigint_int64(self.env.raw, self.raw, &mut signed, exact)).ok()? {
                return Some(Ok(signed.into()));
            }
            if output(|exact| sys::napi_get_value_bigint_uint64(self.env.raw, self.raw, &mut unsigned, exact)).ok()? {
                return Some(Ok(unsigned.into()));
            }
        }
        Some(Err(Failure::range("the bigint does not fit in 64 bits".into())))
    }

    /// Its text, if it is a string.
    pub fn as_string(self) -> Option<String> {
        let read = |start: *mut u8, room| {
            // SAFETY: the value is in scope, and `start` is null, which asks for the length, or has that much room.
            output(|len| unsafe { sys::napi_get_value_string_utf8(self.env.raw, self.raw, start.cast(), room, len) })
        };
        let mut bytes = vec![0; read(null_mut(), 0).ok()? + 1];
        let len = read(bytes.as_mut_ptr(), bytes.len()).ok()?;
        Some(String::from_utf8_lossy(&bytes[..len]).into_owned())
    }

    /// Its length, if it is an `Array`.
    pub(crate) fn array_len(self) -> Option<usize> {
        // SAFETY: the value is in scope.
        output(|out| unsafe { sys::napi_get_array_length(self.env.raw, self.raw, out) }).ok().map(|len| len as usize)
    }

    /// The failure for finding this value where something else was `expected`.
    #[cold]
    pub(crate) fn unexpected(self, expected: &str) -> Failure {
        let found = match self.type_of() {
            Some(ValueType::napi_undefined) => "undefined",
            Some(ValueType::napi_null) => "null",
            Some(ValueType::napi_boolean) => "a boolean",
            Some(ValueType::napi_number) => "a number",
            Some(ValueType::napi_bigint) => "a bigint",
            Some(ValueType::napi_string) => "a string",
            Some(ValueType::napi_symbol) => "a symbol",
            Some(ValueType::napi_function) => "a function",
            _ if self.array_len().is_some() => "an array",
            _ if self.as_typed_array().is_some() => "a typed array",
            _ => "an object",
        };
        Failure::Type(format!("expected {expected}, but got {found}"))
    }
}

/// Each of these may run any JavaScript, through a getter or a proxy.
impl<'s> Js<'s> {
    pub(crate) fn get(self, key: &str) -> Result<Js<'s>> {
        let key = self.env.string(key)?;
        // SAFETY: both values are in scope.
        self.env.make(|out| unsafe { sys::napi_get_property(self.env.raw, self.raw, key.raw, out) })
    }

    /// `at` is below the length that the array once had.
    pub(crate) fn element(self, at: usize) -> Result<Js<'s>> {
        // SAFETY: the value is in scope.
        self.env.make(|out| unsafe { sys::napi_get_element(self.env.raw, self.raw, at as u32, out) })
    }

    /// Reads each element, if this is an `Array`.
    pub fn list<T>(self, mut read: impl FnMut(Js<'s>) -> Result<T>) -> Result<Vec<T>> {
        let len = self.array_len().ok_or_else(|| self.unexpected("an array"))?;
        let mut item = |at| read(self.element(at)?);
        (0..len).map(|at| item(at).map_err(|failure| failure.at(format_args!("index {at}")))).collect()
    }

    /// The keys that `for … in` visits, with their values, if this is an object.
    pub(crate) fn members(self) -> Result<Vec<(String, Js<'s>)>> {
        if !self.is_record() {
            return Err(self.unexpected("an object"));
        }
        // SAFETY: the value is in scope.
        let keys = self.env.make(|out| unsafe { sys::napi_get_property_names(self.env.raw, self.raw, out) })?;
        keys.list(|key| {
            let key = key.as_string().unwrap_or_default();
            self.get(&key).map(|value| (key, value))
        })
    }
}

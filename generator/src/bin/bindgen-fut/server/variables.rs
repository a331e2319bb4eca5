//! The values that a server holds by name.

use std::collections::{HashMap, HashSet};

use bindgen_fut_runtime::description::TypeId;
use bindgen_fut_runtime::{Context, Handle, Value};

use crate::Result;

#[derive(Default)]
pub struct Variables(HashMap<String, Handle>);

impl Variables {
    pub fn get(&self, name: &str) -> Result<&Handle> {
        Ok(self.0.get(name).ok_or_else(|| unknown(name))?)
    }

    /// The value of a variable that must have this type.
    pub fn value(&self, name: &str, ty: TypeId) -> Result<Value<'static>> {
        let handle = self.get(name)?;
        if handle.ty() != ty {
            let [found, expected] = [handle.ty(), ty].map(|ty| &handle.context().library().ty(ty).futhark);
            return Err(format!("the variable `{name}` has type {found}, but {expected} is needed").into());
        }
        Ok(handle.value().clone())
    }

    /// Fails unless each name is unused and differs from the others.
    pub fn check_new<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        let mut seen = HashSet::new();
        match names.into_iter().find(|&name| self.0.contains_key(name) || !seen.insert(name)) {
            Some(name) => Err(format!("the variable `{name}` already exists").into()),
            None => Ok(()),
        }
    }

    pub fn set(&mut self, name: &str, handle: Handle) {
        self.0.insert(name.to_owned(), handle);
    }

    pub fn free(&mut self, name: &str) -> Result<()> {
        Ok(self.0.remove(name).map(drop).ok_or_else(|| unknown(name))?)
    }

    pub fn rename(&mut self, old: &str, new: &str) -> Result<()> {
        self.check_new([new])?;
        let handle = self.0.remove(old).ok_or_else(|| unknown(old))?;
        self.0.insert(new.to_owned(), handle);
        Ok(())
    }

    /// Copies of them all in another context.
    pub fn copy_to(&self, context: &Context) -> Result<Self> {
        let copy = |it: &Handle| context.adopt(it.value()).map(|value| Handle::new(context.clone(), it.ty(), value));
        let copies = self.0.iter().map(|(name, handle)| Ok((name.clone(), copy(handle)?)));
        copies.collect::<Result<_>>().map(Self)
    }
}

fn unknown(name: &str) -> String {
    format!("there is no variable `{name}`")
}

//! Node.

use std::path::Path;

pub(super) use super::rust::CONVENTION;
use crate::model::Model;
use crate::output::Files;
use crate::{Error, Result};

pub(super) fn files(_: &Model<'_>) -> Result<Files> {
    Err(Error::new("Node packages can't be generated yet"))
}

pub(super) fn build(_: &Path) -> Result<()> {
    Err(Error::new("Node packages can't be built yet"))
}

//! Built npm packages.

use std::fs;
use std::io;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use regex::Regex;

use super::Archive;
use crate::lang::node::{self, Platform};
use crate::{Error, Package, Result, output};

/// Any fixed date makes the same package give the same bytes, but some tools take zero for none.
const DATE: u64 = 315_532_800;

fn addon_name(package: &Package) -> String {
    format!("{}.node", package.prefix)
}

/// Does what the install script would, so that a project which links to the folder gets the new code at once.
pub(super) fn install_addon(package: &Package, folder: &Path, code: &[u8]) -> Result<()> {
    let addon = addon_name(package);
    output::replace(&folder.join(&addon), code)?;
    let ours = Regex::new(r"(?-u)^bf_\w+_[0-9a-f]{8}\.node$").expect("our own pattern is valid");
    let found = fs::read_dir(folder).map_err(|cause| Error::io("list", folder, &cause))?.flatten();
    let mut earlier =
        found.filter(|it| it.file_name().to_str().is_some_and(|name| name != addon && ours.is_match(name)));
    earlier.try_for_each(|it| fs::remove_file(it.path()).map_err(|cause| Error::io("remove", &it.path(), &cause)))
}

/// It has the addon and the scripts that use it, and nothing to build with.
pub(super) fn pack(package: &Package, code: &[u8], platform: &Platform) -> Result<Archive> {
    let (identity, addon) = (&package.identity, addon_name(package));
    let manifest = node::package_json(identity, &package.prefix, Some(platform))?;
    let builds = |path: &str| path.ends_with("/build.cjs") || path.ends_with("/cargo.cjs");
    let is_script = |path: &str| (path.ends_with("js") || path.ends_with("ts")) && !builds(path);
    let scripts = package.files().filter(|(path, _)| is_script(path)).map(|(path, text)| (path, text.as_bytes()));
    let files = [("package.json", manifest.as_bytes()), (addon.as_str(), code)].into_iter().chain(scripts);
    let bytes = tar(files).map_err(|cause| Error::new(format!("can't pack the tarball: {cause}")))?;
    Ok(Archive { file_name: format!("{}-{}.tgz", package.file_stem(), identity.version), bytes })
}

fn tar<'f>(files: impl Iterator<Item = (&'f str, &'f [u8])>) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(DATE);
        archive.append_data(&mut header, format!("package/{path}"), bytes)?;
    }
    archive.into_inner()?.finish()
}

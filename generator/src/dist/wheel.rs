//! Wheels, in the "binary distribution format" of the Python packaging specifications.

use std::io::{Cursor, Write};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::Archive;
use crate::identity::{Identity, underscored};
use crate::lang::common::VERSION;
use crate::lang::python;
use crate::{Error, Package, Result};

pub(super) fn pack(package: &Package, code: &[u8], platform: &str) -> Result<Archive> {
    let Identity { name, module, version, .. } = &package.identity;
    let (stem, tag) = (format!("{}-{version}", underscored(name)), format!("cp311-abi3-{platform}"));
    let metadata = python::wheel_metadata(&package.identity)?;
    let wheel = format!("Wheel-Version: 1.0\nGenerator: bindgen-fut {VERSION}\nRoot-Is-Purelib: false\nTag: {tag}\n");

    let sources =
        package.files().filter_map(|(path, text)| Some((path.strip_prefix("python/")?.to_owned(), text.as_bytes())));
    let mut files: Vec<(String, &[u8])> = sources.collect();
    files.push((format!("{module}/futhark/_native.abi3.so"), code));
    files.push((format!("{stem}.dist-info/METADATA"), metadata.as_bytes()));
    files.push((format!("{stem}.dist-info/WHEEL"), wheel.as_bytes()));

    let record_path = format!("{stem}.dist-info/RECORD");
    let line = |(path, bytes): &(String, &[u8])| {
        format!("{path},sha256={},{}\n", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes)), bytes.len())
    };
    let record = files.iter().map(line).collect::<String>() + &record_path + ",,\n";
    files.push((record_path, record.as_bytes()));
    let bytes = zip(&files).map_err(|cause| Error::new(format!("can't pack the wheel: {cause}")))?;
    Ok(Archive { file_name: format!("{stem}-{tag}.whl"), bytes })
}

/// PyPI refuses data descriptors, which a writer does without only if it can seek.
fn zip(files: &[(String, &[u8])]) -> ZipResult<Vec<u8>> {
    // This is the earliest date that a zip file can hold, so that the same package gives the same bytes.
    let dated = SimpleFileOptions::default().last_modified_time(DateTime::default());
    let options = dated.compression_method(CompressionMethod::Deflated).unix_permissions(0o644);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        archive.start_file(path, options)?;
        archive.write_all(bytes)?;
    }
    archive.finish().map(Cursor::into_inner)
}

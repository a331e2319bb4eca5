//! Saying which machines a built package runs on.

use std::env;

use elf::endian::AnyEndian;
use elf::{ElfBytes, abi};

use crate::lang::node::Platform;
use crate::{Error, Result};

/// The libraries that every `manylinux` system has, among those that we might link.
const MANYLINUX_LIBRARIES: [&str; 8] =
    ["ld-linux", "libc.so.", "libdl.so.", "libgcc_s.so.", "libm.so.", "libpthread.so.", "librt.so.", "libutil.so."];

/// The `N` of glibc 2.N in the oldest `manylinux` that Rust supports, and the latest GCC whose `libgcc_s` that has.
const OLDEST_GLIBC: u32 = 17;
const OLDEST_GCC: u32 = 4;

fn architecture(target: &str) -> &str {
    target.split('-').next().unwrap_or(target)
}

/// The oldest macOS to build for: the user's choice, or else rustc's.
pub(super) fn macos_version(target: &str) -> String {
    let default = if architecture(target) == "aarch64" { "11.0" } else { "10.12" };
    env::var("MACOSX_DEPLOYMENT_TARGET").unwrap_or_else(|_| default.to_owned())
}

/// The platform tag of a wheel with this `code`. A plain `linux` tag promises only this machine, and PyPI refuses it.
pub(super) fn wheel_tag(target: &str, code: &[u8], is_baseline: bool) -> String {
    let machine = match architecture(target) {
        "aarch64" if target.contains("-apple-") => "arm64",
        "powerpc64le" => "ppc64le",
        "riscv64gc" => "riscv64",
        other => other,
    };
    if target.contains("-apple-") {
        let version = macos_version(target);
        // From macOS 11 on, pip looks only for whole versions, so a later one is rounded up.
        let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
        return match (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) {
            (10, minor) => format!("macosx_10_{minor}_{machine}"),
            (major, minor) => format!("macosx_{}_0_{machine}", major + u32::from(minor > 0)),
        };
    }
    let needs = (is_baseline && target.ends_with("-linux-gnu")).then(|| Needs::of(code)).flatten();
    match needs.and_then(|needs| needs.manylinux_glibc()) {
        Some(minor) => format!("manylinux_2_{minor}_{machine}"),
        None => format!("{}_{machine}", env::consts::OS),
    }
}

/// What a shared library needs of the system.
struct Needs<'c> {
    libraries: Vec<&'c str>,
    versions: Vec<&'c str>,
}

impl<'c> Needs<'c> {
    fn of(code: &'c [u8]) -> Option<Self> {
        let file = ElfBytes::<AnyEndian>::minimal_parse(code).ok()?;
        let (_, strings) = file.dynamic_symbol_table().ok()??;
        let needed = file.dynamic().ok()??.iter().filter(|it| it.d_tag == abi::DT_NEEDED);
        let libraries = needed.map(|it| strings.get(it.d_val() as usize).ok()).collect::<Option<_>>()?;
        let section = file.section_headers()?.iter().find(|it| it.sh_type == abi::SHT_GNU_VERNEED)?;
        let (data, _) = file.section_data(&section).ok()?;
        let files = elf::gnu_symver::VerNeedIterator::new(
            file.ehdr.endianness,
            file.ehdr.class,
            section.sh_info.into(),
            0,
            data,
        );
        let versions = files.flat_map(|(_, versions)| versions).map(|it| strings.get(it.vna_name as usize).ok());
        Some(Self { libraries, versions: versions.collect::<Option<_>>()? })
    }

    /// The `N` of the oldest glibc 2.N that will do, if nothing is needed that a `manylinux` system may lack.
    fn manylinux_glibc(&self) -> Option<u32> {
        let first_number = |text: &str| text.split('.').next()?.parse::<u32>().ok();
        let glibc = |&version: &&str| match version.split_once('_')? {
            ("GLIBC", "ABI_DT_RELR") => Some(36),
            ("GLIBC", number) => first_number(number.strip_prefix("2.")?),
            ("GCC", number) => (first_number(number)? <= OLDEST_GCC).then_some(OLDEST_GLIBC),
            _ => None,
        };
        let is_everywhere = |library: &&str| MANYLINUX_LIBRARIES.iter().any(|start| library.starts_with(start));
        let latest = self.versions.iter().try_fold(OLDEST_GLIBC, |latest, it| Some(glibc(it)?.max(latest)));
        latest.filter(|_| self.libraries.iter().all(is_everywhere))
    }
}

pub(super) fn for_npm(target: &str) -> Result<Platform> {
    let cpu = match architecture(target) {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        "loongarch64" => "loong64",
        "powerpc64" | "powerpc64le" => "ppc64",
        "riscv64gc" => "riscv64",
        "s390x" => "s390x",
        _ => return Err(Error::new(format!("can't build a Node package for {target}, only for 64-bit Unix"))),
    };
    let libc = target.contains("-linux-").then_some(if target.ends_with("musl") { "musl" } else { "glibc" });
    Ok(Platform { os: if target.contains("-apple-") { "darwin" } else { env::consts::OS }, cpu, libc })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manylinux_is_claimed_only_for_what_every_such_system_has() {
        let glibc = |library, versions: &[&str]| {
            Needs { libraries: vec!["libc.so.6", library], versions: versions.to_vec() }.manylinux_glibc()
        };
        assert_eq!(glibc("libm.so.6", &["GLIBC_2.2.5", "GCC_4.2.0"]), Some(17));
        assert_eq!(glibc("libm.so.6", &["GLIBC_2.34", "GLIBC_2.4"]), Some(34));
        assert_eq!(glibc("libm.so.6", &["GLIBC_2.34", "GLIBC_ABI_DT_RELR"]), Some(36));
        assert_eq!(glibc("libgcc_s.so.1", &["GCC_12.0.0"]), None);
        assert_eq!(glibc("libm.so.6", &["GLIBC_PRIVATE"]), None);
        assert_eq!(glibc("libOpenCL.so.1", &["GLIBC_2.4"]), None);
    }
}

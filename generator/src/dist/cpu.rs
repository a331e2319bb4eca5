//! Keeping a package to its platform's baseline. A user's flags are mostly meant for their own machine, not for all that
//! the package is installed on, so those that choose a processor are left out.

use std::ffi::OsStr;

/// The C options for a machine that enable no instructions.
const HARMLESS: [&str; 12] = [
    "-m32",
    "-m64",
    "-mabi=",
    "-mbranch-protection=",
    "-mcmodel=",
    "-mfloat-abi=",
    "-mllvm",
    "-mmacos",
    "-mno-",
    "-momit-",
    "-mtls-",
    "-mtune=",
];

pub(super) fn is_portable_c_flag(flag: &OsStr) -> bool {
    let flag = flag.to_string_lossy();
    !flag.starts_with("-m") || HARMLESS.iter().any(|start| flag.starts_with(start))
}

/// The C option for `cpu`, or for the baseline: a compiler's own default may be later than that.
pub(super) fn c_flag(target: &str, cpu: Option<&str>) -> Option<String> {
    match (target.split('-').next(), cpu) {
        (Some("x86_64"), cpu) => Some(format!("-march={}", cpu.unwrap_or("x86-64"))),
        (Some("aarch64"), None) if !target.contains("-apple-") => Some("-march=armv8-a".to_owned()),
        (_, cpu) => cpu.map(|cpu| format!("-mcpu={cpu}")),
    }
}

pub(super) fn rust_flags<'f>(flags: impl Iterator<Item = &'f str>) -> Vec<String> {
    let (mut flags, mut kept) = (flags.filter(|flag| !flag.is_empty()), Vec::new());
    while let Some(flag) = flags.next() {
        let option = match flag {
            "-C" | "--codegen" => flags.next(),
            _ => flag.strip_prefix("-C").or(flag.strip_prefix("--codegen=")),
        };
        match option.map(|option| (option, option.replace('_', "-"))) {
            Some((_, name)) if name.starts_with("target-cpu") || name.starts_with("target-feature") => {}
            Some((option, _)) => kept.push(format!("-C{option}")),
            None => kept.push(flag.to_owned()),
        }
    }
    kept
}

/// ISPC compiles for the machine that it runs on, unless it is told otherwise.
pub(super) fn ispc_flags<'f>(flags: &'f str, target: &str, cpu: Option<&str>) -> Vec<&'f str> {
    let (mut flags, mut kept) = (flags.split_whitespace(), Vec::new());
    while let Some(flag) = flags.next() {
        match flag.split('=').next() {
            Some("--target" | "--cpu" | "--device") if flag.contains('=') => {}
            Some("--target" | "--cpu" | "--device") => _ = flags.next(),
            _ => kept.push(flag),
        }
    }
    let baseline = if target.starts_with("aarch64") { "--target=neon-i32x4" } else { "--target=sse2-i32x4" };
    kept.extend((cpu != Some("native")).then_some(baseline));
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_processor_is_left_out() {
        let c = "-O2 -march=native -mavx2 -mcpu=native -mfma -mtune=native -mno-omit-leaf-frame-pointer -m64";
        let kept: Vec<_> = c.split(' ').filter(|flag| is_portable_c_flag(flag.as_ref())).collect();
        assert_eq!(kept, ["-O2", "-mtune=native", "-mno-omit-leaf-frame-pointer", "-m64"]);

        let rust =
            "-C target-cpu=native -g -Ctarget_feature=+avx2 --codegen target-cpu=x --codegen=target-cpu=x -C lto";
        assert_eq!(rust_flags(rust.split(' ')), ["-g", "-Clto"]);

        let ispc = "--target=avx2 -g --cpu skx";
        assert_eq!(ispc_flags(ispc, "x86_64-unknown-linux-gnu", None), ["-g", "--target=sse2-i32x4"]);
        assert_eq!(ispc_flags(ispc, "x86_64-unknown-linux-gnu", Some("native")), ["-g"]);
    }
}

//! The version of the compiler that wrote a manifest.

/// A compiler version. It tells only what a manifest's keys can't.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    /// Major, minor and patch.
    pub number: (u32, u32, u32),
    /// Whether it is a development build. Those state the next minor version, which they may not yet resemble.
    pub prerelease: bool,
}

impl Version {
    /// Reads the start of text such as `"0.25.32.\nCompiled with GHC"`.
    pub fn parse(text: &str) -> Option<Self> {
        let line = text.lines().next()?.trim();
        let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(line.len()));
        let mut parts = digits.split('.').map(|part| part.parse().ok());
        let number = (parts.next()??, parts.next()??, parts.next()??);
        // Only development builds have ever had patch 0.
        Some(Self { number, prerelease: number.2 == 0 || rest.contains("prerelease") })
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn reads_each_generation_of_the_text() {
        let read = |text| Version::parse(text).map(|version| (version.number, version.prerelease));
        assert_eq!(read("0.25.32.\nCompiled with GHC 9.10.3.\n"), Some(((0, 25, 32), false)));
        assert_eq!(read("0.22.0\ngit: e8b7244"), Some(((0, 22, 0), true)));
        assert_eq!(read("0.26.1 (prerelease - include info below).\n"), Some(((0, 26, 1), true)));
        assert_eq!((read(""), read("nightly"), read("1.2")), (None, None, None));
    }
}

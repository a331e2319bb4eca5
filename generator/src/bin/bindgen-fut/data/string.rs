//! Strings in data. Upstream's reader takes their escapes from Haskell, and gives their characters as UTF-8.

/// The names of the characters from 0.
const CONTROLS: [&str; 33] = [
    "NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "BEL", "BS", "HT", "LF", "VT", "FF", "CR", "SO", "SI", "DLE",
    "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB", "CAN", "EM", "SUB", "ESC", "FS", "GS", "RS", "US", "SP",
];

const LETTERS: [(&str, u8); 11] = [
    ("a", 7),
    ("b", 8),
    ("t", 9),
    ("n", 10),
    ("v", 11),
    ("f", 12),
    ("r", 13),
    ("\"", b'"'),
    ("'", b'\''),
    ("\\", b'\\'),
    ("DEL", 127),
];

/// Reads what follows a backslash. Gives any character that it stands for, and its length.
pub fn read_escape(text: &[u8]) -> Option<(Option<char>, usize)> {
    let number = |start: usize, radix: u32| {
        let digits = text[start..].iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
        let code = u32::from_str_radix(str::from_utf8(&text[start..start + digits]).ok()?, radix).ok()?;
        Some((Some(char::from_u32(code)?), start + digits))
    };
    match *text {
        // It ends a number that a digit follows.
        [b'&', ..] => Some((None, 1)),
        [b'0'..=b'9', ..] => number(0, 10),
        [b'x' | b'X', ..] => number(1, 16),
        [b'o' | b'O', ..] => number(1, 8),
        [b'^', letter @ b'@'..=b'_', ..] => Some((Some(char::from(letter - b'@')), 2)),
        // `SOH` comes before `SO`.
        _ => {
            let (name, code) =
                CONTROLS.into_iter().zip(0..).chain(LETTERS).find(|(name, _)| text.starts_with(name.as_bytes()))?;
            Some((Some(char::from(code)), name.len()))
        }
    }
}

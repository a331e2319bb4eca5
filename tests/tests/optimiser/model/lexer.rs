//! The words of a program.

#[derive(Clone, Copy)]
pub struct Token<'t> {
    /// Empty at the end of the program.
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }
}

pub fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn is_symbol(letter: char) -> bool {
    "+-*/%=!<>&|^".contains(letter)
}

/// A number and its suffix are one token, and so are a type and its function, as in `i32.max` and `u8.>>>`.
fn length_of_first(text: &str) -> usize {
    let run =
        |from: usize, fits: fn(char) -> bool| text[from..].find(|it| !fits(it)).map_or(text.len(), |it| from + it);
    let (word, symbol) = (run(0, is_word), run(0, is_symbol));
    let is_number = text.starts_with(|it: char| it.is_ascii_digit());
    let has_part = text[word..].starts_with('.') && !text[word..].starts_with("..");
    match ["..<", ":>"].iter().find(|it| text.starts_with(**it)) {
        Some(mark) => mark.len(),
        None if has_part && (is_number || super::Type::named(&text[..word]).is_some()) => {
            run(word + 1, is_word).max(run(word + 1, is_symbol))
        }
        None => word.max(symbol).max(1),
    }
}

pub fn tokens(program: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), program.trim_start());
    while !rest.is_empty() {
        let (text, after) = rest.split_at(length_of_first(rest));
        tokens.push(Token { text, start: program.len() - rest.len() });
        rest = after.trim_start();
    }
    tokens.push(Token { text: "", start: program.len() });
    tokens
}

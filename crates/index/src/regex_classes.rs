//! The sets of characters that Java's regular expressions have names for.
//!
//! Each is given as the inside of a `[…]` for our engine.

/// A name, with its characters by default, and under the flag `U`.
const POSIX: [(&str, &str, &str); 13] = [
    ("Alnum", "[:alnum:]", r"\p{Alphabetic}\d"),
    ("Alpha", "[:alpha:]", r"\p{Alphabetic}"),
    ("ASCII", "[:ascii:]", "[:ascii:]"),
    ("Blank", "[:blank:]", r"\p{Zs}\t"),
    ("Cntrl", "[:cntrl:]", r"\p{Cc}"),
    ("Digit", "[:digit:]", r"\d"),
    ("Graph", "[:graph:]", r"[^\s\p{Cc}\p{Cn}]"),
    ("Lower", "[:lower:]", r"\p{Lowercase}"),
    ("Print", "[:print:]", r"[^\s\p{Cc}\p{Cn}]\p{Zs}"),
    ("Punct", "[:punct:]", r"\p{P}"),
    ("Space", "[:space:]", r"\s"),
    ("Upper", "[:upper:]", r"\p{Uppercase}"),
    ("XDigit", "[:xdigit:]", r"\d\p{Hex_Digit}"),
];

const OTHERS: [(&str, &str); 16] = [
    ("all", r"\s\S"),
    ("L1", r"\x00-\xff"),
    ("LD", r"\p{L}\d"),
    ("javaAlphabetic", r"\p{Alphabetic}"),
    ("javaDefined", r"\P{Cn}"),
    ("javaDigit", r"\d"),
    ("javaIdeographic", r"\p{Ideographic}"),
    ("javaISOControl", r"\p{Cc}"),
    ("javaLetter", r"\p{L}"),
    ("javaLetterOrDigit", r"\p{L}\d"),
    ("javaLowerCase", r"\p{Lowercase}"),
    ("javaMirrored", r"\p{Bidi_Mirrored}"),
    ("javaSpaceChar", r"\p{Z}"),
    ("javaTitleCase", r"\p{Lt}"),
    ("javaUpperCase", r"\p{Uppercase}"),
    ("javaWhitespace", r"[\s\x1c-\x1f&&[^\x85\xa0\x{2007}\x{202f}]]"),
];

/// What `\d` and its like stand for. `letter` is in lower case.
pub(super) fn shorthand(letter: char, is_unicode: bool) -> Option<&'static str> {
    Some(match (letter, is_unicode) {
        ('d', false) => "[:digit:]",
        ('s', false) => "[:space:]",
        ('w', false) => "[:word:]",
        ('d', true) => r"\d",
        ('s', true) => r"\s",
        ('w', true) => r"\w",
        ('h', _) => r"\p{Zs}\t\x{180e}",
        ('v', _) => r"\n-\r\x85\x{2028}\x{2029}",
        _ => return None,
    })
}

/// What `\p{name}` stands for, if our engine may know it.
pub(super) fn property(name: &str, is_unicode: bool, ignores_case: bool) -> Option<String> {
    let (name, is_unicode, is_open) = match name.strip_prefix("Is") {
        Some(name) => (name, true, true),
        None => (name, is_unicode, name.len() <= 2 || name.contains('=')),
    };
    let is_named = |known: &str| known == name || (is_unicode && known.eq_ignore_ascii_case(name));
    let posix = POSIX.iter().find(|(known, ..)| is_named(known));
    let posix = posix.map(|&(_, ascii, unicode)| if is_unicode { unicode } else { ascii });
    let listed = posix.or_else(|| Some(OTHERS.iter().find(|(known, _)| *known == name)?.1));
    let is_block = name.starts_with("blk=") || name.starts_with("block=");
    let set = match listed {
        Some(set) => set.to_owned(),
        None if is_open && !is_block => format!(r"\p{{{name}}}"),
        None => return None,
    };
    Some(match set.as_str() {
        "[:lower:]" | "[:upper:]" if ignores_case => "[:alpha:]".to_owned(),
        r"\p{Ll}" | r"\p{Lu}" | r"\p{Lt}" if ignores_case => r"\p{LC}".to_owned(),
        r"\p{Lowercase}" | r"\p{Uppercase}" if ignores_case => r"\p{Cased}".to_owned(),
        _ => set,
    })
}

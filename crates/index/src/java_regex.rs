//! Java's regular expressions, restated for an engine whose defaults are Unicode's.
//!
//! No flag is handed on, since each means something else there. Each part is written out as the
//! flags at its place have it.

use fancy_regex::{CompileError, Regex};
use limno_types::{Error, Result, class, quote_string};

use super::regex_classes::{property, shorthand};

/// The ends of a line other than `\n` and `\r`.
const RARE_ENDS: &str = r"\x85\x{2028}\x{2029}";

pub fn compile(pattern: &str) -> Result<Regex> {
    let unquoted = without_quotes(pattern);
    let mut reader = Reader { pattern, rest: &unquoted, flags: String::new(), groups: 0 };
    Regex::new(&reader.translate()?).map_err(|cause| match cause {
        fancy_regex::Error::CompileError(CompileError::LookBehindNotConst) => {
            Error::unsupported("in a regular expression, a look-behind whose length varies")
        }
        fancy_regex::Error::ParseError(_, cause) => reader.invalid(&cause.to_string()),
        _ => reader.invalid("it is too large, or has a bad range, name or reference"),
    })
}

pub fn gave_up(cause: fancy_regex::Error) -> Error {
    Error::statement(format!("a regular expression failed: {cause}. Simplify the pattern"))
}

/// Escapes each character between `\Q` and `\E`.
fn without_quotes(pattern: &str) -> String {
    let (mut plain, mut letters) = (String::new(), pattern.chars());
    while let Some(c) = letters.next() {
        match (c, letters.as_str().strip_prefix('Q')) {
            ('\\', Some(rest)) => {
                let (quoted, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
                plain.extend(quoted.chars().map(code));
                letters = rest.chars();
            }
            ('\\', None) => plain.extend([c].into_iter().chain(letters.next())),
            _ => plain.push(c),
        }
    }
    plain
}

fn code(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}

/// What an escape that may stand in a class means.
enum Item {
    One(char),
    Set(String),
}

struct Reader<'a> {
    pattern: &'a str,
    rest: &'a str,
    /// The letters of those that are on.
    flags: String,
    /// The capturing groups that have begun.
    groups: u32,
}

impl<'a> Reader<'a> {
    fn translate(&mut self) -> Result<String> {
        let (mut out, mut outer_flags) = (String::new(), Vec::new());
        while let Some(c) = self.next_token() {
            out += &match c {
                '\\' => self.escape()?,
                '[' => self.class().map(|class| self.folded(class))?,
                '(' => self.group(&mut outer_flags)?,
                ')' => {
                    self.flags = outer_flags.pop().ok_or_else(|| self.invalid("a ) has no ("))?;
                    c.into()
                }
                '{' => self.repetition()?,
                '|' | '*' | '+' | '?' => c.into(),
                '.' if self.has('s') => "(?s:.)".into(),
                '.' if self.has('d') => ".".into(),
                '.' => format!(r"[^\n\r{RARE_ENDS}]"),
                '^' => self.line_start(),
                '$' => self.line_end(self.has('m')),
                _ => self.literal(c),
            };
        }
        Ok(out)
    }

    fn invalid(&self, cause: &str) -> Error {
        let pattern = quote_string(self.pattern);
        Error::of(
            class::INVALID_PARAMETER_VALUE,
            format!("{pattern} is not a valid regular expression: {cause}"),
        )
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Under the flag `x`, it skips white space and comments.
    fn next_token(&mut self) -> Option<char> {
        loop {
            match self.next()? {
                ' ' | '\t'..='\r' if self.has('x') => {}
                '#' if self.has('x') => {
                    self.rest = self.rest.split_once(['\n', '\r']).unzip().1.unwrap_or("")
                }
                c => return Some(c),
            }
        }
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let missing = || self.invalid(&format!("a {end} is missing"));
        let inside;
        (inside, self.rest) = self.rest.split_once(end).ok_or_else(missing)?;
        Ok(inside)
    }

    /// Reads more digits of a number, for as long as it stays within `most`.
    fn number(&mut self, mut number: u32, radix: u32, digits: usize, most: u32) -> u32 {
        for _ in 0..digits {
            match self.rest.chars().next().and_then(|c| Some(number * radix + c.to_digit(radix)?)) {
                Some(longer) if longer <= most => (number, _) = (longer, self.next()),
                _ => break,
            }
        }
        number
    }

    fn line_start(&self) -> String {
        match (self.has('m'), self.has('d')) {
            (false, _) => "^".into(),
            (true, true) => r"(?:(?m:^)(?!\z))".into(),
            (true, false) => format!(r"(?:(?:^|(?<=[\n{RARE_ENDS}])|(?<=\r)(?!\n))(?!\z))"),
        }
    }

    /// Without `on_any_line`, it still matches before the end of the last one.
    fn line_end(&self, on_any_line: bool) -> String {
        let end = match self.has('d') {
            true => r"\n".to_owned(),
            false => format!(r"\r\n|[\r{RARE_ENDS}]|(?<!\r)\n"),
        };
        if on_any_line { format!(r"(?:(?={end}|\z))") } else { format!(r"(?:(?=(?:{end})?\z))") }
    }

    fn repetition(&mut self) -> Result<String> {
        let counts = self.until('}')?;
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        match !least.is_empty() && least.chars().chain(most.chars()).all(|c| c.is_ascii_digit()) {
            true => Ok(format!("{{{counts}}}")),
            false => Err(self.invalid("a { starts no count. Put a backslash before a plain one")),
        }
    }

    /// Reads what follows a `(`, up to the group's own pattern.
    fn group(&mut self, outer_flags: &mut Vec<String>) -> Result<String> {
        outer_flags.push(self.flags.clone());
        if let Some(kind) = ["?=", "?!", "?>", "?<=", "?<!"].iter().find(|kind| self.take(kind)) {
            return Ok(format!("({kind}"));
        }
        let name = if self.take("?<") { format!("?<{}>", self.until('>')?) } else { String::new() };
        if !name.is_empty() || !self.take("?") {
            self.groups += 1;
            return Ok(format!("({name}"));
        }
        let mut turns_on = true;
        loop {
            match self.next() {
                Some(':') => return Ok("(?:".into()),
                Some(')') => {
                    // These flags last to the end of the group around them.
                    outer_flags.pop();
                    return Ok(String::new());
                }
                Some('-') if turns_on => turns_on = false,
                Some(flag @ ('i' | 'd' | 'm' | 's' | 'u' | 'x' | 'U')) => {
                    let changed = [flag, if flag == 'U' { 'u' } else { flag }];
                    self.flags.retain(|on| !changed.contains(&on));
                    self.flags.extend(changed.iter().filter(|_| turns_on));
                }
                _ => return Err(self.invalid("a (? starts no known kind of group")),
            }
        }
    }

    /// Under the flags `i` and `u`, the engine matches every letter in either case.
    fn folded(&self, part: String) -> String {
        if self.has('i') && self.has('u') { format!("(?i:{part})") } else { part }
    }

    fn literal(&self, c: char) -> String {
        match self.has('i') && c.is_ascii_alphabetic() {
            true => self.folded(format!("[{}]", self.range(c, c))),
            false => self.folded(code(c)),
        }
    }

    /// Under the flag `i`, it has the other case of its ASCII letters too.
    fn range(&self, first: char, last: char) -> String {
        let mut range = format!("{}-{}", code(first), code(last));
        if self.has('i') {
            let letters = (first..=last.min('z')).filter(char::is_ascii_alphabetic);
            range.extend(letters.flat_map(|c| [c.to_ascii_lowercase(), c.to_ascii_uppercase()]));
        }
        range
    }

    /// Reads what follows a `[`.
    fn class(&mut self) -> Result<String> {
        let (mut out, mut depth) = (String::from(if self.take("^") { "[^" } else { "[" }), 1);
        while depth > 0 {
            let is_empty = out.ends_with(['[', '^']);
            match self.next_token().ok_or_else(|| self.invalid("a ] is missing"))? {
                '[' => (depth, out) = (depth + 1, out + if self.take("^") { "[^" } else { "[" }),
                ']' if !is_empty => (depth, out) = (depth - 1, out + "]"),
                '&' if self.take("&") => {
                    out += if is_empty || self.rest.starts_with(']') { "" } else { "&&" }
                }
                c => out += &self.class_member(c)?,
            }
        }
        Ok(out)
    }

    fn class_member(&mut self, c: char) -> Result<String> {
        let first = match if c == '\\' { self.item()? } else { Item::One(c) } {
            Item::Set(set) => return Ok(set),
            Item::One(first) => first,
        };
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.take("-") {
            return Ok(self.range(first, first));
        }
        let last = match self.next_token() {
            Some('\\') => Some(self.item()?),
            other => other.map(Item::One),
        };
        match last {
            Some(Item::One(last)) if first <= last => Ok(self.range(first, last)),
            _ => Err(self.invalid("a range does not go from a character to a later one")),
        }
    }

    /// Reads what follows a backslash outside a class.
    fn escape(&mut self) -> Result<String> {
        let before = self.rest;
        let reference = match self.next() {
            Some(c @ ('A' | 'z' | 'b' | 'B' | 'G')) => return Ok(format!(r"(?:\{c})")),
            Some('Z') => return Ok(self.line_end(false)),
            Some('R') => return Ok(format!(r"(?:\r\n|[\n-\r{RARE_ENDS}])")),
            Some('k') if self.take("<") => format!("k<{}>", self.until('>')?),
            Some(c @ '1'..='9') => {
                self.number(u32::from(c) - u32::from('0'), 10, 5, self.groups).to_string()
            }
            _ => {
                self.rest = before;
                return Ok(match self.item()? {
                    Item::One(c) => self.literal(c),
                    Item::Set(set) => set,
                });
            }
        };
        Ok(format!(r"(?{}:\{reference})", if self.has('i') { "i" } else { "" }))
    }

    /// Reads what follows a backslash anywhere.
    fn item(&mut self) -> Result<Item> {
        let c = self.next().ok_or_else(|| self.invalid("it ends in a backslash"))?;
        let set =
            |set: &str| Item::Set(format!("[{}{set}]", if c.is_uppercase() { "^" } else { "" }));
        let refused = |what| Error::unsupported(format!(r"in a regular expression, \{c}{what}"));
        let code = match c {
            _ if let Some(known) = shorthand(c.to_ascii_lowercase(), self.has('U')) => {
                return Ok(set(known));
            }
            'p' | 'P' => {
                let name = match self.take("{") {
                    true => self.until('}')?.to_owned(),
                    false => String::from_iter(self.next()),
                };
                let known = property(&name, self.has('U'), self.has('i'));
                return known
                    .map(|known| set(&known))
                    .ok_or_else(|| refused(format!("{{{name}}}")));
            }
            'X' | 'N' => return Err(refused(String::new())),
            'a' => Some(0x07),
            'e' => Some(0x1b),
            'f' => Some(0x0c),
            'n' => Some(0x0a),
            'r' => Some(0x0d),
            't' => Some(0x09),
            'c' => self.next().map(|letter| u32::from(letter) ^ 0x40),
            '0' => {
                self.rest.starts_with(|c: char| c.is_digit(8)).then(|| self.number(0, 8, 3, 0o377))
            }
            'x' if self.take("{") => u32::from_str_radix(self.until('}')?, 16).ok(),
            'x' => self.hexadecimal(2),
            'u' => self.code_point(),
            _ => (!c.is_ascii_alphanumeric()).then_some(c.into()),
        };
        match code {
            Some(0xd800..=0xdfff) => Err(refused(" with half a surrogate pair".to_owned())),
            _ => code
                .and_then(char::from_u32)
                .map(Item::One)
                .ok_or_else(|| self.invalid(&format!(r"\{c} starts no known escape"))),
        }
    }

    fn hexadecimal(&mut self, digits: usize) -> Option<u32> {
        let (number, rest) = self.rest.split_at_checked(digits)?;
        self.rest = rest;
        number.chars().try_fold(0, |high, low| Some(high * 16 + low.to_digit(16)?))
    }

    /// Four digits, or two such escapes for a pair of surrogates.
    fn code_point(&mut self) -> Option<u32> {
        let high = self.hexadecimal(4)?;
        if !(0xd800..0xdc00).contains(&high) || !self.take(r"\u") {
            return Some(high);
        }
        let pair = [high as u16, self.hexadecimal(4)? as u16];
        Some(char::decode_utf16(pair).next()?.map_or(high, u32::from))
    }
}

//! Reads a statement's literals and keywords as Spark does.

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

const NUMBER_SUFFIXES: [&str; 6] = ["L", "S", "Y", "D", "F", "BD"];

/// One statement without its spaces and comments.
pub(super) fn normalize(raw: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let mut tokens: Vec<TokenWithSpan> = Vec::with_capacity(raw.len());
    for TokenWithSpan { token, mut span } in raw.iter().cloned() {
        let touching = tokens.last_mut().filter(|last| last.span.end == span.start);
        let token = match (token, touching.map(|last| &mut last.token)) {
            (Token::Whitespace(_), _) => continue,
            (Token::Word(suffix), Some(Token::Number(digits, false)))
                if suffix.quote_style.is_none()
                    && NUMBER_SUFFIXES.contains(&suffix.value.to_ascii_uppercase().as_str()) =>
            {
                let number =
                    Token::Number(digits.clone() + &suffix.value.to_ascii_uppercase(), false);
                span = tokens.pop().map_or(span, |digits| digits.span.union(&span));
                number
            }
            (Token::Number(digits, true), _) => Token::Number(digits + "L", false),
            (Token::Word(mut word), _) if word.quote_style.is_some() => {
                word.value = word.value.replace("``", "`");
                Token::Word(word)
            }
            (
                Token::SingleQuotedString(raw) | Token::DoubleQuotedString(raw),
                Some(Token::Word(prefix)),
            ) if prefix.quote_style.is_none() && prefix.value.eq_ignore_ascii_case("r") => {
                span = tokens.pop().map_or(span, |prefix| prefix.span.union(&span));
                Token::SingleQuotedString(raw)
            }
            (Token::SingleQuotedString(text), _) => {
                Token::SingleQuotedString(unescape(&text, '\''))
            }
            (Token::DoubleQuotedString(text), _) => Token::SingleQuotedString(unescape(&text, '"')),
            (Token::DoubleEq, _) => Token::Eq,
            (other, _) => other,
        };
        tokens.push(TokenWithSpan { token, span });
        respell_time_travel(&mut tokens);
    }
    tokens
}

/// Brings `[FOR] SYSTEM_VERSION AS OF '3'` and its kin to the two forms that the parser knows.
fn respell_time_travel(tokens: &mut Vec<TokenWithSpan>) {
    let is = |token: &TokenWithSpan, keyword| matches!(&token.token, Token::Word(w) if w.keyword == keyword);
    let [.., before, kind, as_, of, value] = &mut tokens[..] else { return };
    let Token::Word(word) = &kind.token else { return };
    if !is(as_, Keyword::AS) || !is(of, Keyword::OF) {
        return;
    }
    match word.value.to_ascii_uppercase().as_str() {
        "VERSION" | "SYSTEM_VERSION" => {
            kind.token = Token::make_keyword("VERSION");
            if let Token::SingleQuotedString(text) = &value.token {
                value.token = Token::Number(text.clone(), false);
            }
        }
        "TIMESTAMP" | "SYSTEM_TIME" => kind.token = Token::make_keyword("TIMESTAMP"),
        _ => return,
    }
    if is(before, Keyword::FOR) {
        tokens.remove(tokens.len() - 5);
    }
}

fn unescape(raw: &str, quote: char) -> String {
    let mut text = String::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(at) = rest.find(['\\', quote]) {
        text.push_str(&rest[..at]);
        let (is_doubled_quote, after) = (rest[at..].starts_with(quote), &rest[at + 1..]);
        let (c, length) = match after.chars().next() {
            _ if is_doubled_quote => (quote, 1),
            _ if let Some(code) = code_point(after) => code,
            Some('0') => ('\0', 1),
            Some('b') => ('\u{8}', 1),
            Some('n') => ('\n', 1),
            Some('r') => ('\r', 1),
            Some('t') => ('\t', 1),
            Some('Z') => ('\u{1a}', 1),
            // These keep their backslash, for LIKE.
            Some('%' | '_') | None => ('\\', 0),
            Some(other) => (other, other.len_utf8()),
        };
        text.push(c);
        rest = after.get(length..).unwrap_or_default();
    }
    text + rest
}

/// Reads `uXXXX`, a surrogate pair of them, `UXXXXXXXX` or three octal digits, with its length.
fn code_point(text: &str) -> Option<(char, usize)> {
    let number = |start: usize, digits: usize, radix: u32| {
        let digits =
            text.get(start..start + digits).filter(|d| d.chars().all(|c| c.is_digit(radix)))?;
        u32::from_str_radix(digits, radix).ok()
    };
    match text.as_bytes().first()? {
        b'U' => Some((char::from_u32(number(1, 8, 16)?)?, 9)),
        b'u' => {
            let first = number(1, 4, 16)?;
            let second = number(7, 4, 16).filter(|_| text.get(5..7) == Some("\\u"));
            let units = [Some(first), second].into_iter().flatten().map(|unit| unit as u16);
            let c = char::decode_utf16(units).next()?.unwrap_or('?');
            Some((c, if c.len_utf16() == 2 { 11 } else { 5 }))
        }
        b'0' | b'1' => Some((char::from_u32(number(0, 3, 8)?)?, 3)),
        _ => None,
    }
}

//! The parts of a URL, and the encoding of a web form.

use limno_index::java_regex::{compile, gave_up};
use limno_types::{Error, Result, class, quote_string};
use url::form_urlencoded::byte_serialize;

use super::characters::digit_value;
use super::java_uri::Uri;
use crate::Typed;
use crate::call::{Call, Function, TEXT, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "url_encode",
        "str",
        "The string as a web form sends it, with `+` for a space and `%` escapes.",
        |call| {
            call.taking(&[TEXT])?
                .rows(|row| String::from_iter(byte_serialize(row.text(0).as_bytes())))
        },
    ),
    function("url_decode", "str", "The string that `url_encode` was given.", |call| {
        call.taking(&[TEXT])?.try_rows(|row| {
            decode(row.text(0)).map(Some).ok_or_else(|| {
                let text = quote_string(row.text(0));
                Error::of(
                    class::CANNOT_DECODE_URL,
                    format!("{text} has a % without two hexadecimal digits. Use try_url_decode to get NULL"),
                )
            })
        })
    }),
    function("try_url_decode", "str", "As `url_decode`, but NULL where that fails.", |call| {
        call.taking(&[TEXT])?.try_rows(|row| Ok(decode(row.text(0))))
    }),
    function(
        "parse_url",
        "url, partToExtract, [key]",
        "The PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF of a URL, or the value of one key \
         of its QUERY. A bad URL fails, or with ANSI mode off gives NULL.",
        |call| parse(call, !call.dialect.is_ansi),
    ),
    function(
        "try_parse_url",
        "url, partToExtract, [key]",
        "As `parse_url`, but NULL for a bad URL.",
        |call| parse(call, true),
    ),
];

fn decode(text: &str) -> Option<String> {
    let (mut bytes, mut letters) = (Vec::with_capacity(text.len()), text.chars());
    while let Some(c) = letters.next() {
        match c {
            '+' => bytes.push(b' '),
            '%' => bytes.push(escaped_byte(letters.next()?, letters.next()?)?),
            _ => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Some(String::from_utf8(bytes).unwrap_or_else(|invalid| mended(invalid.as_bytes())))
}

/// Java reads the two as any number, so a sign may come first.
fn escaped_byte(high: char, low: char) -> Option<u8> {
    let digit = |c: char| c.to_digit(16).or_else(|| digit_value(c)).map(|value| value as u8);
    match (high, digit(low)?) {
        ('+', low) | ('-', low @ 0) => Some(low),
        (_, low) => Some(digit(high)? << 4 | low),
    }
}

/// Java puts one U+FFFD for an encoded surrogate, where Rust puts one for each of its bytes.
fn mended(mut bytes: &[u8]) -> String {
    let mut text = String::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        text.extend((!chunk.invalid().is_empty()).then_some(char::REPLACEMENT_CHARACTER));
        bytes = match &bytes[chunk.valid().len()..] {
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..] | [0xed, 0xa0..=0xbf, rest @ ..] => rest,
            rest => &rest[chunk.invalid().len()..],
        };
    }
    text
}

fn parse(call: &Call, or_null: bool) -> Result<Typed> {
    call.taking(&[TEXT])?.try_rows(move |row| {
        let has_key = row.len() == 3;
        if has_key && row.text(1) != "QUERY" {
            return Ok(None);
        }
        match Uri::parse(row.text(0)) {
            Some(Uri { query: Some(query), .. }) if has_key => {
                // To Spark the key is a regular expression.
                let pair = row.compiled(2, |key| compile(&format!("(&|^){key}=([^&]*)")))?;
                let found = pair.captures(query).map_err(gave_up)?;
                Ok(found.and_then(|groups| Some(groups.get(2)?.as_str().to_owned())))
            }
            Some(uri) => Ok(part(&uri, row.text(1))),
            None if or_null => Ok(None),
            None => Err(Error::of(
                class::INVALID_URL,
                format!(
                    "{} is not a URL. Use try_parse_url to get NULL",
                    quote_string(row.text(0))
                ),
            )),
        }
    })
}

fn part(uri: &Uri, name: &str) -> Option<String> {
    let part = match (name, uri.query) {
        ("FILE", Some(query)) => return Some(format!("{}?{query}", uri.path?)),
        ("FILE" | "PATH", _) => uri.path,
        ("PROTOCOL", _) => uri.scheme,
        ("AUTHORITY", _) => uri.authority,
        ("USERINFO", _) => uri.user,
        ("HOST", _) => uri.host,
        ("QUERY", query) => query,
        ("REF", _) => uri.fragment,
        _ => None,
    };
    part.map(str::to_owned)
}

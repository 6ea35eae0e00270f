//! Strings and bytes.

mod aes;
mod characters;
mod charsets;
mod decimal_format;
mod digits;
mod encodings;
mod format;
mod hashes;
mod java_uri;
mod like;
mod mask;
mod number_template;
pub(crate) mod patterns;
mod pieces;
mod printf;
mod search;
mod sentences;
mod strings;
mod urls;

use crate::call::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    aes::FUNCTIONS,
    charsets::FUNCTIONS,
    encodings::FUNCTIONS,
    format::FUNCTIONS,
    hashes::FUNCTIONS,
    like::FUNCTIONS,
    mask::FUNCTIONS,
    patterns::FUNCTIONS,
    pieces::FUNCTIONS,
    search::FUNCTIONS,
    sentences::FUNCTIONS,
    strings::FUNCTIONS,
    urls::FUNCTIONS,
];

//! What can be told of a statement before its `${name}` variables are filled in: where it ends,
//! where they may stand, and which variable it changes.

use std::ops::Range;

use limno_plan::{Command, Read};
use limno_types::Result;

use crate::escapes::{name_value, string_value};
use crate::lexer::{Kind, Token};
use crate::parser::Parser;
use crate::script::next_tokens;

/// Hive keeps these apart. In Spark they are all one with its settings.
const NAMESPACES: [&str; 4] = ["hivevar:", "hiveconf:", "spark:", "sparkconf:"];
const WIDGETS: [&str; 4] = ["TEXT", "DROPDOWN", "COMBOBOX", "MULTISELECT"];

pub struct Outline {
    /// From the first token to the last.
    pub code: Range<usize>,
    /// Each `$` that is not in a comment.
    pub dollars: Vec<usize>,
    pub effect: Option<Effect>,
}

/// What a statement does to the variables.
#[derive(Clone, Debug)]
pub enum Effect {
    /// The value keeps its quotes, since it will be pasted into SQL.
    Set {
        name: String,
        value: String,
    },
    /// The value is known only once the statement has run.
    Compute(String),
    SetLocalZone,
    Reset(Option<String>),
    /// An input of a Databricks notebook.
    CreateWidget {
        name: String,
        default: String,
    },
    RemoveWidget(String),
}

/// That of the next statement after `offset`, which it moves past the statement.
pub fn next_outline(script: &str, offset: &mut usize) -> Option<Result<Outline>> {
    Some(next_tokens(script, offset)?.map(|tokens| {
        let dollars = tokens
            .iter()
            .flat_map(|token| token.text.match_indices('$').map(|(at, _)| token.start + at));
        let start = |token: Option<&Token>| token.map_or(0, |token| token.start);
        Outline {
            code: start(tokens.first())..start(tokens.last()),
            dollars: dollars.collect(),
            effect: effect(script, tokens),
        }
    }))
}

/// The name of a variable or a setting, without a prefix such as `hivevar:`.
pub fn bare_name(name: &str) -> &str {
    NAMESPACES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name).trim()
}

/// `SET hivevar:x = 1` sets `x`.
pub(crate) fn drop_namespace(command: &mut Command) {
    if let Command::Set { key, .. }
    | Command::Reset(Some(key))
    | Command::Read(Read::ShowSettings(Some(key))) = command
    {
        *key = bare_name(key).to_owned();
    }
}

fn effect(script: &str, tokens: Vec<Token>) -> Option<Effect> {
    let name = |token: &Token| match token.kind {
        Kind::Quoted => name_value(token.text),
        _ => token.text.to_owned(),
    };
    match &tokens[..] {
        [first, ..] if first.is_any(&["SET", "RESET"]) => setting(script, tokens),
        [first, rest @ ..] if first.is("EXECUTE") => {
            rest.iter().find(|token| token.kind == Kind::String).and_then(computed)
        }
        [create, widget, kind, named, default, value, ..]
            if create.is("CREATE")
                && widget.is("WIDGET")
                && kind.is_any(&WIDGETS)
                && default.is("DEFAULT")
                && value.kind == Kind::String =>
        {
            Some(Effect::CreateWidget { name: name(named), default: string_value(value.text) })
        }
        [remove, widget, named, _] if remove.is("REMOVE") && widget.is("WIDGET") => {
            Some(Effect::RemoveWidget(name(named)))
        }
        _ => None,
    }
}

/// A statement that does not parse has no effect, and its error comes when the script is parsed.
fn setting(script: &str, tokens: Vec<Token>) -> Option<Effect> {
    let quoted = match tokens.iter().position(|token| token.is("=")).and_then(|at| tokens.get(at..))
    {
        Some([_, only, _]) if only.kind == Kind::String => Some(only.text),
        _ => None,
    };
    let mut command = Parser::new(script, tokens, None).whole(Parser::command).ok()?;
    drop_namespace(&mut command);
    match command {
        Command::Set { key, value, .. } => {
            Some(Effect::Set { name: key, value: quoted.map_or(value, str::to_owned) })
        }
        Command::SetLocalZone => Some(Effect::SetLocalZone),
        Command::Reset(key) => Some(Effect::Reset(key)),
        _ => None,
    }
}

/// From the string of `EXECUTE IMMEDIATE 'SET x = ' || y`.
fn computed(string: &Token) -> Option<Effect> {
    let text = string_value(string.text);
    let (verb, rest) = text.trim_start().split_once(char::is_whitespace)?;
    let (name, _) = rest.split_once('=')?;
    verb.eq_ignore_ascii_case("SET").then(|| Effect::Compute(bare_name(name.trim()).to_owned()))
}

/// The words that say what a statement does, such as `INSERT OVERWRITE`.
pub(crate) fn verb(tokens: &[Token]) -> String {
    let mut at = 0;
    if tokens.first().is_some_and(|first| first.is_any(&["WITH", "FROM"])) {
        while let Some(token) = tokens.get(at)
            && !token.is_any(&["INSERT", "UPDATE", "DELETE", "ERASE", "MERGE"])
        {
            at += 1 + token.to_close as usize;
        }
    }
    let mut words = tokens.iter().skip(at);
    let first = words.next();
    let further = [
        "OR",
        "REPLACE",
        "EXTERNAL",
        "REPAIR",
        "TABLE",
        "OVERWRITE",
        "CHANGES",
        "DATA",
        "IMMEDIATE",
        "MATERIALIZED",
    ];
    let is_insert = first.is_some_and(|first| first.is("INSERT"));
    let is_materialized = tokens.iter().take(4).any(|token| token.is("MATERIALIZED"));
    let rest = words.take_while(|word| {
        word.is_any(&further) && !(is_insert && word.is("TABLE"))
            || is_materialized && word.is("VIEW")
    });
    Vec::from_iter(first.into_iter().chain(rest).map(|word| word.text)).join(" ").to_uppercase()
}

//! Picks the wanted values out of each file's JSON statistics in one pass, with no tree.
//!
//! Statistics that do not parse count as absent, so their file is read.

use std::borrow::Cow;

use limno_storage::Result;

use super::values::{parse_values, unquote};
use super::{LoggedColumn, LoggedStats, WantedStats};

/// The wanted columns by physical name, nested as the JSON nests them.
#[derive(Default)]
pub(super) struct KeyTree {
    children: Vec<(String, KeyTree)>,
    slot: Option<usize>,
}

impl KeyTree {
    pub(super) fn new<'a>(paths: impl Iterator<Item = &'a [String]>) -> Self {
        let mut root = Self::default();
        for (slot, path) in paths.enumerate() {
            let leaf = path.iter().fold(&mut root, |node, name| {
                let known = node.children.iter().position(|(key, _)| key == name);
                let position = known.unwrap_or_else(|| {
                    node.children.push((name.clone(), Self::default()));
                    node.children.len() - 1
                });
                &mut node.children[position].1
            });
            leaf.slot = Some(slot);
        }
        root
    }
}

/// One file's values, as JSON text.
#[derive(Default)]
struct Tokens<'a> {
    num_records: Option<&'a str>,
    tight_bounds: Option<&'a str>,
    /// The minimums, maximums and null counts, each with a place for every wanted column.
    sections: [Vec<Option<&'a str>>; 3],
}

impl WantedStats {
    pub(crate) fn read_json<'a>(
        &self,
        files: impl ExactSizeIterator<Item = Option<&'a str>>,
    ) -> Result<LoggedStats> {
        let (rows, width) = (files.len(), self.columns.len());
        let mut num_records = Vec::with_capacity(rows);
        let mut tight_bounds = Vec::with_capacity(rows);
        let mut columns: Vec<[Vec<Option<&str>>; 3]> =
            (0..width).map(|_| std::array::from_fn(|_| Vec::with_capacity(rows))).collect();
        let mut tokens =
            Tokens { sections: std::array::from_fn(|_| vec![None; width]), ..Tokens::default() };
        for json in files {
            let parsed = json.and_then(|json| self.scan(json, &mut tokens)).is_some();
            let take = |token: &mut Option<&'a str>| token.take().filter(|_| parsed);
            num_records.push(take(&mut tokens.num_records).and_then(|n| n.parse::<i64>().ok()));
            tight_bounds.push(take(&mut tokens.tight_bounds).and_then(|b| b.parse::<bool>().ok()));
            for (slot, column) in columns.iter_mut().enumerate() {
                for (values, section) in column.iter_mut().zip(&mut tokens.sections) {
                    values.push(take(&mut section[slot]));
                }
            }
        }
        let columns = self.columns.iter().zip(&columns).map(|(wanted, [mins, maxes, nulls])| {
            Ok(LoggedColumn {
                min: parse_values(mins, &wanted.data_type)?,
                max: parse_values(maxes, &wanted.data_type)?,
                null_count: nulls.iter().map(|count| (*count)?.parse::<i64>().ok()).collect(),
            })
        });
        Ok(LoggedStats {
            num_records: num_records.into(),
            tight_bounds: tight_bounds.into(),
            columns: columns.collect::<Result<_>>()?,
        })
    }

    fn scan<'a>(&self, json: &'a str, tokens: &mut Tokens<'a>) -> Option<()> {
        // Writers put the count first, so a count need not look any further.
        if self.columns.is_empty()
            && let Some(rest) = json.strip_prefix("{\"numRecords\":")
            && json.ends_with('}')
        {
            tokens.num_records = Scanner { text: rest, at: 0 }.value();
            return Some(());
        }
        Scanner { text: json, at: 0 }.object(|scanner, key| {
            match key {
                "numRecords" => tokens.num_records = Some(scanner.value()?),
                "tightBounds" => tokens.tight_bounds = Some(scanner.value()?),
                "minValues" => scanner.columns(&self.keys, &mut tokens.sections[0])?,
                "maxValues" => scanner.columns(&self.keys, &mut tokens.sections[1])?,
                "nullCount" => scanner.columns(&self.keys, &mut tokens.sections[2])?,
                _ => _ = scanner.value()?,
            }
            Some(())
        })
    }
}

/// Every method gives `None` if the text is not the JSON that it expects.
struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    fn columns(&mut self, wanted: &KeyTree, found: &mut [Option<&'a str>]) -> Option<()> {
        if wanted.children.is_empty() || self.peek()? != b'{' {
            let value = self.value()?;
            wanted.slot.inspect(|&slot| found[slot] = Some(value));
            return Some(());
        }
        self.object(|scanner, key| match wanted.children.iter().find(|(name, _)| name == key) {
            Some((_, child)) => scanner.columns(child, found),
            None => scanner.value().map(drop),
        })
    }

    /// Calls `member` at each value, which it must consume.
    fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Option<()>) -> Option<()> {
        self.expect(b'{')?;
        if self.expect(b'}').is_some() {
            return Some(());
        }
        loop {
            self.expect(b'"')?;
            let start = self.at;
            let key = match self.finish_string()? {
                true => unquote(self.text.get(start - 1..self.at)?)?,
                false => Cow::Borrowed(self.text.get(start..self.at - 1)?),
            };
            self.expect(b':')?;
            member(self, &key)?;
            if self.expect(b',').is_none() {
                return self.expect(b'}');
            }
        }
    }

    /// Steps over any value and gives its text.
    fn value(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let start = self.at;
        self.at += 1;
        match first {
            b'"' => _ = self.finish_string()?,
            b'{' | b'[' => self.finish_container()?,
            _ => {
                let rest = self.text.as_bytes().get(self.at..)?;
                self.at += rest.iter().position(|&b| matches!(b, b',' | b'}' | ..=b' '))?;
            }
        }
        self.text.get(start..self.at)
    }

    /// Steps past the closing quote, and says whether the string has escapes.
    fn finish_string(&mut self) -> Option<bool> {
        let mut escaped = false;
        loop {
            let rest = self.text.as_bytes().get(self.at..)?;
            let stop = rest.iter().position(|&byte| byte == b'"' || byte == b'\\')?;
            self.at += stop + 1;
            if rest[stop] == b'"' {
                return Some(escaped);
            }
            escaped = true;
            self.at += 1;
        }
    }

    fn finish_container(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            let byte = *self.text.as_bytes().get(self.at)?;
            self.at += 1;
            match byte {
                b'"' => _ = self.finish_string()?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }
}

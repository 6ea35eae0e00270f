//! The clauses of CREATE TABLE that choose its files: USING, OPTIONS, ROW FORMAT, STORED AS and
//! CLUSTERED BY. INSERT OVERWRITE DIRECTORY has all but the last.

use std::collections::BTreeMap;

use limno_plan::{Buckets, Creation, HiveFormat, Layout, NewTable, Properties, SortColumn};
use limno_types::{Error, Result, class, grouped};

use crate::parser::Parser;

/// Each with the SerDe's property that it sets. Hive 2 misspells one, which Hive 3 still reads.
const DELIMITERS: [(&str, &str); 6] = [
    ("FIELDS TERMINATED BY", "field.delim"),
    ("ESCAPED BY", "escape.delim"),
    ("COLLECTION ITEMS TERMINATED BY", "colelction.delim"),
    ("MAP KEYS TERMINATED BY", "mapkey.delim"),
    ("LINES TERMINATED BY", "line.delim"),
    ("NULL DEFINED AS", "serialization.null.format"),
];

/// As in Spark.
const MOST_BUCKETS: usize = 100_000;

#[derive(Default)]
pub(super) struct StorageClauses {
    provider: Option<String>,
    options: Properties,
    row_format: Option<Layout>,
    stored_as: Option<HiveFormat>,
    buckets: Option<Buckets>,
}

impl Parser<'_, '_> {
    /// False if none comes next.
    pub(super) fn storage_clause(&mut self, clauses: &mut StorageClauses) -> Result<bool> {
        if !self.words("CLUSTERED BY") {
            return self.format_clause(clauses);
        }
        clauses.buckets = Some(self.buckets()?);
        Ok(true)
    }

    fn buckets(&mut self) -> Result<Buckets> {
        let columns = self.parenthesized(|parser| Ok(parser.identifier()?.value))?;
        let key = |parser: &mut Self| {
            let name = parser.identifier()?.value;
            Ok(SortColumn { name, is_descending: !parser.words("ASC") && parser.words("DESC") })
        };
        let sorted_by = self.after("SORTED BY", |parser| parser.parenthesized(key))?;
        self.expect("INTO")?;
        let (span, count) = (self.span(), self.whole_number()?);
        if !(1..=MOST_BUCKETS).contains(&count) {
            let message = format!("a table has from 1 to {} buckets", grouped(MOST_BUCKETS));
            return Err(Error::of(class::INVALID_BUCKET_COUNT, message).at(span));
        }
        self.expect("BUCKETS")?;
        Ok(Buckets { count: count as i32, columns, sorted_by: sorted_by.unwrap_or_default() })
    }

    /// False if none comes next.
    pub(super) fn format_clause(&mut self, clauses: &mut StorageClauses) -> Result<bool> {
        if self.words("USING") {
            let known = ["delta", "parquet", "orc", "csv", "json", "hive"]
                .into_iter()
                .find(|word| self.words(word));
            let unknown = || self.unsupported(&format!("a table USING {}", self.peek(0).text));
            clauses.provider = Some(known.ok_or_else(unknown)?.to_owned());
        } else if self.words("OPTIONS") {
            clauses.options = self.properties()?;
        } else if self.words("ROW FORMAT") {
            clauses.row_format = Some(self.row_format()?);
        } else if self.words("STORED AS INPUTFORMAT") {
            clauses.stored_as = Some(self.class(1, "the input format")?);
            self.expect("OUTPUTFORMAT")?;
            self.class(2, "the output format")?;
        } else if self.words("STORED AS") {
            let word = self.peek(0).text;
            clauses.stored_as = Some(
                HiveFormat::named(word)
                    .ok_or_else(|| self.unsupported(&format!("STORED AS {word}")))?,
            );
            self.advance();
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn row_format(&mut self) -> Result<Layout> {
        if self.words("SERDE") {
            let format = self.class(0, "the SerDe")?;
            let options = self.after("WITH SERDEPROPERTIES", Self::properties)?.unwrap_or_default();
            return Ok(Layout { format, options: options.into_iter().collect() });
        }
        self.expect("DELIMITED")?;
        let mut options = BTreeMap::new();
        for (words, key) in DELIMITERS {
            options.extend(self.after(words, Self::string)?.map(|text| (key.to_owned(), text)));
        }
        for (from, also) in
            [("field.delim", "serialization.format"), ("colelction.delim", "collection.delim")]
        {
            options.extend(options.get(from).cloned().map(|text| (also.to_owned(), text)));
        }
        Ok(Layout { format: HiveFormat::Text, options })
    }

    /// The format that has the class which comes next, at this position among its classes.
    fn class(&mut self, position: usize, what: &str) -> Result<HiveFormat> {
        let (span, name) = (self.span(), self.string()?);
        HiveFormat::of_class(position, &name)
            .ok_or_else(|| Error::unsupported(format!("{what} {name}")).at(span))
    }
}

impl StorageClauses {
    pub(super) fn take_option(&mut self, name: &str) -> Option<String> {
        let taken = self.options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case(name));
        taken.last().map(|(_, value)| value)
    }

    /// `is_lines` is for `USING text`, which has no layout.
    pub(super) fn for_directory(mut self, is_lines: bool) -> Result<Option<Layout>> {
        let has_format = self.row_format.is_some() || self.stored_as.is_some();
        match (self.provider.as_deref(), self.options.first()) {
            (Some("delta"), _) => {
                let message = "INSERT OVERWRITE DIRECTORY does not write Delta. Use CREATE OR \
                               REPLACE TABLE delta.`path` AS …";
                return Err(Error::of(class::DELTA_OPERATION_NOT_ALLOWED, message));
            }
            (provider, _) if is_lines && (has_format || provider.is_some()) => {
                return Err(Error::statement("the format is given twice. Keep one"));
            }
            (_, Some((key, _))) if is_lines => {
                return Err(Error::unsupported(format!("the option `{key}`")));
            }
            _ if is_lines => return Ok(None),
            (None, _) if !has_format => self.provider = Some("hive".to_owned()),
            _ => {}
        }
        let mut table = NewTable::new(Creation::New);
        self.apply(&mut table).map(|()| table.layout)
    }

    pub(super) fn apply(self, table: &mut NewTable) -> Result<()> {
        let Self { provider, options, row_format, mut stored_as, buckets } = self;
        let is_hive = row_format.is_some() || stored_as.is_some();
        if is_hive && provider.is_some() {
            return Err(Error::statement("USING cannot go with ROW FORMAT or STORED AS. Keep one"));
        }
        let has_serde = row_format.as_ref().is_some_and(|rows| rows.format != HiveFormat::Text);
        let has_provider = provider.as_ref().is_some_and(|provider| provider != "hive");
        let provider = match (provider.as_deref(), &buckets) {
            (Some("delta"), Some(_)) => {
                let message = "a Delta table has no buckets. Use CLUSTER BY, or USING parquet";
                return Err(Error::of(class::DELTA_OPERATION_NOT_ALLOWED, message));
            }
            (Some(provider), _) => provider,
            (None, _) if is_hive => "hive",
            (None, Some(_)) => "parquet",
            (None, None) => "delta",
        };
        let mut kept = BTreeMap::new();
        for (key, value) in options {
            match (provider, key.to_lowercase().as_str()) {
                (_, "path") if table.location.is_none() => table.location = Some(value),
                ("delta", name) if name.starts_with("delta.") => {
                    table.properties.push((key, value))
                }
                ("hive", "fileformat") if let Some(format) = HiveFormat::named(&value) => {
                    stored_as = Some(format)
                }
                ("parquet" | "orc", "mergeschema" | "partitionoverwritemode") => {
                    _ = kept.insert(key, value)
                }
                ("orc", "compression" | "orc.compress") => _ = kept.insert(key, value),
                ("parquet", "compression") if value.eq_ignore_ascii_case("snappy") => {}
                // Those who read the files know their options.
                ("csv" | "json", name) if name != "path" => _ = kept.insert(key, value),
                _ => return Err(Error::unsupported(format!("the option `{key}`"))),
            }
        }
        table.has_format = has_provider || has_serde || stored_as.is_some();
        (table.is_data_source, table.buckets) = (provider != "hive", buckets);
        table.layout = match (HiveFormat::provided_by(provider), row_format, stored_as) {
            (Some(format), ..) => Some(Layout { format, options: kept }),
            // As in Hive, these have no use for delimiters.
            (_, Some(rows), Some(format))
                if rows.format == HiveFormat::Text && !format.is_text() =>
            {
                Some(Layout { format, options: kept })
            }
            (_, Some(rows), Some(files)) => {
                let format = rows.format.stored_as(files).ok_or_else(|| {
                    Error::statement("ROW FORMAT and STORED AS name different formats. Keep one")
                })?;
                Some(Layout { format, ..rows })
            }
            (_, Some(rows), _) => Some(rows),
            _ if provider == "delta" => None,
            (_, None, format) => {
                Some(Layout { format: format.unwrap_or(HiveFormat::Text), options: kept })
            }
        };
        Ok(())
    }
}

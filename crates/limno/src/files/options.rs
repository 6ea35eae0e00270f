//! The options of `read_files`.

use std::sync::Arc;

use arrow::datatypes::{DataType, Fields};
use encoding_rs::Encoding;

use crate::error::{Error, Result};
use crate::sql::parse_type;

const NAMES: &str = "format, schema, encoding and, for CSV, sep, header, skipRows, \
                     skipFooter, quote, escape, nullValue, decimal, dateFormat and inferSchema";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    Json,
    Parquet,
}

/// The order of the numbers in a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// What is `None` is detected.
#[derive(Clone, Debug)]
pub(crate) struct ReadOptions {
    pub(crate) format: Format,
    pub(super) zone: Arc<str>,
    /// Types for some columns, or names and types for all of a file without a header.
    pub(super) schema: Fields,
    pub(super) encoding: Option<&'static Encoding>,
    pub(super) separator: Option<String>,
    pub(super) header: Option<bool>,
    pub(super) skip_rows: Option<usize>,
    pub(super) skip_footer: usize,
    pub(super) quote: Option<u8>,
    pub(super) escape: Option<u8>,
    pub(super) null_value: Option<String>,
    pub(super) decimal_comma: Option<bool>,
    pub(super) date_order: Option<DateOrder>,
    pub(super) infers_types: bool,
}

impl Format {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "csv" | "tsv" | "txt" | "psv" => Self::Csv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }

    /// By a file's extension, under any `.gz`.
    pub(crate) fn of_file(name: &str) -> Option<Self> {
        Self::named(name.to_lowercase().trim_end_matches(".gz").rsplit_once('.')?.1)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Parquet => "parquet",
        }
    }
}

impl ReadOptions {
    pub(crate) fn new(format: Format, zone: &str) -> Self {
        Self {
            format,
            zone: zone.into(),
            schema: Fields::empty(),
            encoding: None,
            separator: None,
            header: None,
            skip_rows: None,
            skip_footer: 0,
            quote: Some(b'"'),
            escape: None,
            null_value: None,
            decimal_comma: None,
            date_order: None,
            infers_types: true,
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let invalid = |expected: &str| {
            Error::statement(format!("the option {name} must be {expected}, not '{value}'"))
        };
        let flag = || value.to_lowercase().parse::<bool>().map_err(|_| invalid("true or false"));
        let character = || match value.as_bytes() {
            [] => Ok(None),
            [only] if only.is_ascii_punctuation() => Ok(Some(*only)),
            _ => Err(invalid("one punctuation mark, or '' for none")),
        };
        match (name.to_lowercase().as_str(), self.format) {
            (_, Format::Parquet) => {
                return Err(Error::statement(format!(
                    "Parquet files take no option {name}. Leave it out"
                )));
            }
            ("schema" | "schemahints", _) => match parse_type(value, &self.zone)? {
                DataType::Struct(fields) => self.schema = fields,
                _ => return Err(invalid("names and types, such as 'id BIGINT, day DATE'")),
            },
            ("encoding" | "charset", _) => {
                self.encoding = Some(
                    Encoding::for_label_no_replacement(value.as_bytes())
                        .ok_or_else(|| invalid("one such as 'windows-1250'"))?,
                );
            }
            // Line breaks inside a value are always understood.
            ("multiline", _) => _ = flag()?,
            ("sep" | "delimiter", Format::Csv) if value.contains(['\n', '\r']) => {
                return Err(invalid("a separator such as ';'"));
            }
            ("sep" | "delimiter", Format::Csv) => self.separator = Some(value.to_owned()),
            ("header", Format::Csv) => self.header = Some(flag()?),
            ("skiprows", Format::Csv) => {
                self.skip_rows = Some(value.parse().map_err(|_| invalid("a number of lines"))?)
            }
            ("skipfooter", Format::Csv) => {
                self.skip_footer = value.parse().map_err(|_| invalid("a number of lines"))?
            }
            ("quote", Format::Csv) => self.quote = character()?,
            ("escape", Format::Csv) => self.escape = character()?,
            ("nullvalue", Format::Csv) => self.null_value = Some(value.to_owned()),
            ("decimal", Format::Csv) if value == "." || value == "," => {
                self.decimal_comma = Some(value == ",")
            }
            ("decimal", Format::Csv) => return Err(invalid("'.' or ','")),
            ("dateformat" | "timestampformat", Format::Csv) => {
                let order = match value
                    .chars()
                    .filter(|c| "dMy".contains(*c))
                    .fold(
                        String::new(),
                        |all, c| if all.contains(c) { all } else { format!("{all}{c}") },
                    )
                    .as_str()
                {
                    "dMy" => DateOrder::Dmy,
                    "Mdy" => DateOrder::Mdy,
                    "yMd" => DateOrder::Ymd,
                    _ => return Err(invalid("a pattern such as 'dd/MM/yyyy' or 'MM/dd/yy'")),
                };
                self.date_order = Some(order);
            }
            ("inferschema" | "infercolumntypes", Format::Csv) => self.infers_types = flag()?,
            _ => {
                return Err(Error::statement(format!(
                    "{} files take no option {name}. There are {NAMES}",
                    self.format.name().to_uppercase()
                )));
            }
        }
        Ok(())
    }

    pub(super) fn declared(&self, name: &str) -> Option<DataType> {
        let field =
            self.schema.iter().find(|own| own.name().to_lowercase() == name.to_lowercase())?;
        Some(field.data_type().clone())
    }

    /// A declared column that no file has is likely a slip, and would read as NULL.
    pub(super) fn check_declared(&self, names: &[&str], path: &str) -> Result<()> {
        let is_there =
            |own: &str| names.iter().any(|name| name.to_lowercase() == own.to_lowercase());
        match self.schema.iter().find(|own| !is_there(own.name())) {
            Some(own) => Err(Error::statement(format!(
                "the option schema has `{}`, and {path} has only {}",
                own.name(),
                names.join(", ")
            ))),
            None => Ok(()),
        }
    }
}

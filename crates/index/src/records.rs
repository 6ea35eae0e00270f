//! Spark's tables `USING csv` and `USING json`, whose columns are declared.
//!
//! This crate finds the records. Their values are read by the kernels of `from_csv` and `from_json`,
//! which a higher crate lends it as a [`RecordDecoder`].

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use encoding_rs::{Encoding, UTF_8};
use limno_storage::{Location, Result, Warnings};
use limno_types::{SparkType, class};
use serde::{Deserialize, Serialize};

use crate::{BadRows, Column};

/// The options that the kernels take, in lower case.
const OF_BOTH: &str = "dateformat timestampformat timestampntzformat timezone locale";
const OF_CSV: &str = "sep delimiter nullvalue emptyvalue quote escape comment nanvalue positiveinf \
    negativeinf ignoreleadingwhitespace ignoretrailingwhitespace unescapedquotehandling quoteall \
    escapequotes";
const OF_JSON: &str = "allowcomments allowunquotedfieldnames allowsinglequotes \
    allownumericleadingzeros allownonnumericnumbers allowbackslashescapinganycharacter \
    allowunquotedcontrolchars ignorenullfields";
/// These guide inference, set a limit, or say nothing of what is in a file.
const WITHOUT_EFFECT: &str = "partitionoverwritemode serialization.format compression inferschema \
    mergeschema samplingratio preferdate prefersdecimal primitivesasstring dropfieldifallnull \
    infertimestamp maxcolumns maxcharspercolumn";

/// Gives the wanted columns of some records. It may leave out those that are bad.
pub type RecordDecoder = fn(&Records, &RecordLines) -> Result<RecordBatch>;

/// Some records of one file, for a [`RecordDecoder`].
pub struct RecordLines<'a> {
    pub lines: &'a [&'a [u8]],
    pub columns: &'a [Column],
    /// Positions among them, in order. There are none only if the layout judges rows.
    pub wanted: &'a [usize],
    pub file: &'a Location,
    /// How many of the file's records come before these.
    pub before: usize,
    pub warnings: &'a Warnings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notation {
    Csv,
    Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Records {
    pub notation: Notation,
    pub has_header: bool,
    /// Those for the kernels, by their names in lower case.
    pub options: BTreeMap<String, String>,
    /// Of a timestamp that names none.
    pub time_zone: String,
    /// Whether a record may span lines.
    pub is_multi_line: bool,
    /// With none, any line break ends a line.
    pub line_separator: Option<String>,
    /// With none, UTF-8.
    pub encoding: Option<String>,
    pub bad_rows: BadRows,
}

impl Notation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
        }
    }
}

impl Records {
    pub fn new(
        notation: Notation,
        given: &BTreeMap<String, String>,
        time_zone: &str,
    ) -> limno_types::Result<Self> {
        let mut layout = Self {
            notation,
            has_header: false,
            options: BTreeMap::new(),
            time_zone: time_zone.to_owned(),
            is_multi_line: false,
            line_separator: None,
            encoding: None,
            bad_rows: BadRows::default(),
        };
        given.iter().try_for_each(|(key, value)| layout.set(key, value))?;
        match layout.is_multi_line && layout.line_separator.is_some() {
            true => Err(limno_types::Error::unsupported("multiLine with such a lineSep")),
            false => Ok(layout),
        }
    }

    fn set(&mut self, key: &str, value: &str) -> limno_types::Result<()> {
        let (name, is_csv) = (key.to_lowercase(), self.notation == Notation::Csv);
        let is_among = |names: &str| names.split_whitespace().any(|known| known == name);
        let invalid = |wanted: &str| {
            let message = format!("the option `{key}` must be {wanted}, not '{value}'");
            limno_types::Error::of(class::INVALID_OPTIONS, message)
        };
        let flag = || value.to_lowercase().parse::<bool>().map_err(|_| invalid("true or false"));
        match name.as_str() {
            _ if is_among(WITHOUT_EFFECT) || self.bad_rows.set(&name, value)? => {}
            "header" if is_csv => self.has_header = flag()?,
            "enforceschema" if is_csv && flag()? => {}
            "multiline" => self.is_multi_line = flag()?,
            "linesep" if value.is_empty() => return Err(invalid("some characters")),
            "linesep" if ["\n", "\r\n", "\r"].contains(&value) => {}
            "linesep" => self.line_separator = Some(value.to_owned()),
            "encoding" | "charset" => {
                let encoding = Encoding::for_label_no_replacement(value.as_bytes())
                    .ok_or_else(|| invalid("one such as 'windows-1250'"))?;
                self.encoding = (encoding != UTF_8).then(|| value.to_lowercase());
            }
            _ if is_among(OF_BOTH) || is_among(if is_csv { OF_CSV } else { OF_JSON }) => {
                if value.contains(['\n', '\r']) {
                    let what = format!("a line break in the option `{key}`");
                    return Err(limno_types::Error::unsupported(what));
                }
                self.options.insert(name, value.to_owned());
            }
            _ => {
                let what = format!("the option `{key}` of a table USING {}", self.notation.name());
                return Err(limno_types::Error::unsupported(what));
            }
        }
        Ok(())
    }

    /// Takes note of the table's columns. Fails if the files cannot hold one.
    pub fn declare(&mut self, columns: &[Column]) -> limno_types::Result<()> {
        for column in columns {
            self.bad_rows.declare(&column.name, column.data_type().is_string())?;
            self.check(column)?;
        }
        let options = &mut self.bad_rows;
        // As in Spark, the text of bad rows is kept only in a column that is declared.
        if !columns.iter().any(|column| options.is_corrupt_column(&column.name))
            && options.corrupt_column.is_some()
        {
            (options.stated_mode, options.corrupt_column) = (Some(options.mode()), None);
        }
        match &options.rescued_column {
            Some(name) if !columns.iter().any(|column| options.is_rescued_column(&column.name)) => {
                let message = format!("rescuedDataColumn names `{name}`. Declare it, as a STRING");
                Err(limno_types::Error::of(class::INVALID_OPTIONS, message))
            }
            _ => Ok(()),
        }
    }

    /// Whether every value of a row is checked, whichever columns a query reads. The rows of such
    /// files cannot be counted without reading them.
    pub fn judges_rows(&self) -> bool {
        self.bad_rows.is_stated()
    }

    /// Whether a record's start can be found only by reading all that is before it.
    pub(crate) fn is_read_in_order(&self) -> bool {
        self.is_multi_line || self.line_separator.is_some() || self.encoding.is_some()
    }

    pub fn separator(&self) -> String {
        let given = self.options.get("sep").or(self.options.get("delimiter"));
        given.map_or(",", String::as_str).replace("\\t", "\t")
    }

    pub(crate) fn comment(&self) -> Option<&str> {
        self.options.get("comment").map(String::as_str).filter(|mark| !["", "\0"].contains(mark))
    }

    /// Fails if the files cannot hold a column.
    pub fn check(&self, column: &Column) -> limno_types::Result<()> {
        let (name, data_type) = (&column.name, column.data_type());
        let values = SparkType::of(&data_type);
        let has_other_keys =
            |part: &SparkType| matches!(part, SparkType::Map(key, _) if **key != SparkType::String);
        if self.notation == Notation::Csv && data_type.is_nested() {
            let message = format!(
                "CSV cannot hold the {} of `{name}`. Use JSON or Parquet",
                values.to_string().to_uppercase()
            );
            return Err(limno_types::Error::of(
                class::UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                message,
            ));
        }
        match values.has(&has_other_keys) {
            true => Err(limno_types::Error::unsupported(format!(
                "for the column `{name}` of a table USING {}, a map whose keys are not strings",
                self.notation.name()
            ))),
            false => Ok(()),
        }
    }

    /// Spark passes over such a line.
    pub fn is_blank(&self, line: &[u8]) -> bool {
        match self.notation {
            Notation::Csv => line.iter().all(|byte| *byte <= b' '),
            Notation::Json => line.iter().all(|byte| b" \t\r\n".contains(byte)),
        }
    }
}

//! What a statement says of a catalog, a database, a view, a function or a table's files.
//!
//! Catalogs keep these as they are. Users' warehouses have them as JSON, so a change needs a migration.

use std::collections::BTreeMap;
use std::fmt;

use limno_delta::FieldType;
use limno_types::quote_name;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredCatalog {
    pub comment: Option<String>,
    /// The folder around its own, if that is not the warehouse.
    pub location: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Database {
    pub comment: Option<String>,
    /// The folder for its managed tables, if that is not in the warehouse.
    pub location: Option<String>,
    pub properties: BTreeMap<String, String>,
    /// It grants nothing. The warehouse has one only after ALTER DATABASE.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

/// How a hash of some columns deals the rows of each partition out to files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buckets {
    pub count: i32,
    pub columns: Vec<String>,
    /// The order of the rows in each file.
    pub sorted_by: Vec<SortColumn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortColumn {
    pub name: String,
    pub is_descending: bool,
}

/// How a Hive table's files hold their rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub format: HiveFormat,
    /// The SerDe's properties, or the data source's options.
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HiveFormat {
    Parquet,
    Orc,
    Text,
    /// Text that Hive's OpenCSVSerde reads, whose every column is a string.
    OpenCsv,
    /// Text whose columns are the groups of a regular expression.
    Regex,
    /// The same in Hive's `contrib`, which has only strings.
    ContribRegex,
    /// Hive's JsonSerDe, by its two names, and that of OpenX.
    HiveJson,
    HCatalogJson,
    OpenxJson,
    /// The lines of [`Self::Text`], as the values of a SequenceFile.
    Sequence,
    /// Only Spark knows these two, and by no SerDe.
    Csv,
    Json,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredView {
    pub sql: String,
    /// Where the query's unqualified names are.
    pub database: String,
    /// That database's, unless it is the default one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalog: Option<String>,
    pub columns: Vec<ViewColumn>,
    /// What the query called each column at first. A `*` does not take in columns added later.
    pub query_columns: Vec<String>,
    /// A view from before these were kept ran in ANSI mode, and in its reader's zone.
    #[serde(default)]
    pub settings: KeptSettings,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
}

/// The settings that a view or a function was made under, and runs under.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptSettings {
    pub is_ansi: bool,
    /// With none, it is the session's.
    pub time_zone: Option<String>,
}

/// A SQL function. Its parts are SQL, as in Spark's own record of one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredFunction {
    /// What stands between the brackets.
    pub parameters: String,
    /// A type, or a table's columns. It is empty until it has been inferred.
    pub returns: String,
    pub is_table: bool,
    pub body: String,
    /// Whether the body is a query, and not an expression.
    pub is_query: bool,
    pub comment: Option<String>,
    pub is_deterministic: Option<bool>,
    pub reads_data: Option<bool>,
    /// Where the body's unqualified names are.
    pub database: String,
    /// That database's, unless it is the default one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalog: Option<String>,
    pub settings: KeptSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewColumn {
    pub name: String,
    pub comment: Option<String>,
    /// Known when the view is made, for a catalog that records it.
    #[serde(skip)]
    pub field_type: Option<FieldType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Table,
    View,
}

impl Default for KeptSettings {
    fn default() -> Self {
        Self { is_ansi: true, time_zone: None }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Table { "table" } else { "view" })
    }
}

/// As CREATE TABLE has it.
impl fmt::Display for Buckets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = Vec::from_iter(self.columns.iter().map(|name| quote_name(name)));
        writeln!(f, "CLUSTERED BY ({})", columns.join(", "))?;
        let keys = Vec::from_iter(self.sorted_by.iter().map(|key| {
            format!("{}{}", quote_name(&key.name), if key.is_descending { " DESC" } else { "" })
        }));
        if !keys.is_empty() {
            writeln!(f, "SORTED BY ({})", keys.join(", "))?;
        }
        write!(f, "INTO {} BUCKETS", self.count)
    }
}

const LAZY_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

/// Older names of classes, and those that Hive replaces with its own.
const SYNONYMS: [(&str, HiveFormat); 8] = [
    ("parquet.hive.serde.ParquetHiveSerDe", HiveFormat::Parquet),
    ("parquet.hive.DeprecatedParquetInputFormat", HiveFormat::Parquet),
    ("parquet.hive.DeprecatedParquetOutputFormat", HiveFormat::Parquet),
    ("parquet.hive.MapredParquetInputFormat", HiveFormat::Parquet),
    ("parquet.hive.MapredParquetOutputFormat", HiveFormat::Parquet),
    ("org.apache.hadoop.hive.ql.io.IgnoreKeyTextOutputFormat", HiveFormat::Text),
    ("org.apache.hadoop.mapred.TextOutputFormat", HiveFormat::Text),
    ("org.apache.hadoop.mapred.SequenceFileOutputFormat", HiveFormat::Sequence),
];

const fn of_text(serde: &str) -> [&str; 3] {
    [
        serde,
        "org.apache.hadoop.mapred.TextInputFormat",
        "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
    ]
}

impl HiveFormat {
    /// With the SerDe, the input format and the output format that Hive has for it.
    pub const CLASSES: [(Self, [&str; 3]); 10] = [
        (
            Self::Parquet,
            [
                "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
                "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
                "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
            ],
        ),
        (
            Self::Orc,
            [
                "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
                "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
                "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
            ],
        ),
        (Self::Text, of_text(LAZY_SERDE)),
        (Self::OpenCsv, of_text("org.apache.hadoop.hive.serde2.OpenCSVSerde")),
        (Self::Regex, of_text("org.apache.hadoop.hive.serde2.RegexSerDe")),
        (Self::ContribRegex, of_text("org.apache.hadoop.hive.contrib.serde2.RegexSerDe")),
        (Self::HiveJson, of_text("org.apache.hadoop.hive.serde2.JsonSerDe")),
        (Self::HCatalogJson, of_text("org.apache.hive.hcatalog.data.JsonSerDe")),
        (Self::OpenxJson, of_text("org.openx.data.jsonserde.JsonSerDe")),
        (
            Self::Sequence,
            [
                LAZY_SERDE,
                "org.apache.hadoop.mapred.SequenceFileInputFormat",
                "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
            ],
        ),
    ];

    pub fn classes(self) -> Option<[&'static str; 3]> {
        Self::CLASSES.get(self as usize).map(|(_, classes)| *classes)
    }

    /// The first that has a class at this position among its own.
    pub fn of_class(position: usize, name: &str) -> Option<Self> {
        let usual =
            Self::CLASSES.into_iter().filter_map(|(it, all)| Some((*all.get(position)?, it)));
        usual.chain(SYNONYMS).find(|(class, _)| *class == name).map(|(_, format)| format)
    }

    /// The format of a SerDe's rows in another's kind of file, if the two go together.
    pub fn stored_as(self, files: Self) -> Option<Self> {
        match (self, files) {
            (Self::Text, Self::Sequence) => Some(files),
            _ => (self.word() == files.word()).then_some(self),
        }
    }

    /// Whether a SerDe makes each row of a line of text.
    pub fn is_text(self) -> bool {
        !matches!(self, Self::Parquet | Self::Orc | Self::Csv | Self::Json)
    }

    /// Whether each line of a file is a record of CSV or JSON.
    pub fn has_records(self) -> bool {
        matches!(self, Self::Csv | Self::Json)
    }

    /// As STORED AS and USING spell it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Orc => "orc",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Sequence => "sequencefile",
            _ => "textfile",
        }
    }

    /// The one that USING names.
    pub fn provided_by(word: &str) -> Option<Self> {
        let all = [Self::Parquet, Self::Orc, Self::Csv, Self::Json];
        all.into_iter().find(|format| format.word().eq_ignore_ascii_case(word))
    }

    /// The one that STORED AS names.
    pub fn named(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "textfile" => Some(Self::Text),
            "orc" | "orcfile" => Some(Self::Orc),
            "parquet" | "parquetfile" => Some(Self::Parquet),
            "sequencefile" => Some(Self::Sequence),
            "jsonfile" => Some(Self::HiveJson),
            _ => None,
        }
    }
}

//! The statements that write to a table.

use limno_delta::Field;

use crate::{
    Apply, Creation, Expr, Ident, Key, Layout, ObjectName, PartitionSpec, Query, TableName,
    TableVersion, With,
};

#[derive(Debug)]
pub struct Write {
    pub table: TableName,
    /// What expressions call the table: its alias, or else the last part of its name.
    pub alias: Ident,
    pub with: Option<With>,
    pub action: Action,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a statement has one, and boxes it")]
pub enum Action {
    Create(NewTable),
    Alter(Alteration),
    Insert(Insert),
    Truncate,
    Delete(Option<Condition>),
    Update(Vec<Assignment>, Option<Condition>),
    Merge(Merge),
    Apply(Apply),
    Copy(crate::CopyInto),
    Optimize(crate::Optimize),
    Purge(Option<Condition>),
    Vacuum {
        retained_hours: Option<f64>,
        dry_run: bool,
        is_lite: bool,
    },
    Fsck {
        dry_run: bool,
    },
    Erase {
        condition: Condition,
        dry_run: bool,
    },
    /// ANALYZE TABLE … COMPUTE DELTA STATISTICS
    MendStatistics,
    /// CREATE MATERIALIZED VIEW. The table has no columns and no query of its own.
    CreateView(NewTable, crate::StoredView),
    Refresh {
        is_full: bool,
    },
    GenerateManifests,
    Restore(TableVersion),
    Partitions(PartitionChange),
    Convert {
        partitioning: Vec<Field>,
        has_statistics: bool,
    },
    LoadData(crate::LoadData),
    InsertDirectory(crate::DirectoryInsert),
    SetLocation(String),
}

/// What only a Hive table's partitions can undergo.
#[derive(Debug)]
pub enum PartitionChange {
    /// Each with its LOCATION.
    Add {
        partitions: Vec<(PartitionSpec, Option<String>)>,
        if_not_exists: bool,
    },
    Drop {
        partitions: Vec<PartitionSpec>,
        if_exists: bool,
    },
    Rename(PartitionSpec, PartitionSpec),
    Truncate(PartitionSpec),
    SetLocation(PartitionSpec, String),
    Repair {
        adds: bool,
        drops: bool,
    },
}

/// An expression with its text, which the log keeps.
#[derive(Clone, Debug)]
pub struct Condition {
    pub expr: Expr,
    pub text: String,
}

/// A column, or a field inside one.
pub type FieldName = Vec<Ident>;
pub type Properties = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub struct NewTable {
    pub creation: Creation,
    pub columns: Vec<Field>,
    pub partitioning: Vec<String>,
    pub clustering: Vec<FieldName>,
    pub location: Option<String>,
    pub comment: Option<String>,
    pub properties: Properties,
    pub query: Option<Box<Query>>,
    pub origin: Option<crate::Origin>,
    /// `None` for a Delta table.
    pub layout: Option<Layout>,
    /// Whether it has USING, and not Hive's own clauses.
    pub is_data_source: bool,
    /// Whether the statement names a format. If not, a setting may choose another than `layout`.
    pub has_format: bool,
    /// Whether it says EXTERNAL.
    pub is_external: bool,
    pub buckets: Option<crate::Buckets>,
}

#[derive(Debug)]
pub enum Alteration {
    AddColumns(Vec<NewColumn>),
    RenameColumn(FieldName, Ident),
    DropColumns {
        names: Vec<FieldName>,
        if_exists: bool,
    },
    /// They are made in order, and one column may have several.
    ChangeColumns(Vec<(FieldName, ColumnChange)>),
    ReplaceColumns(Vec<Field>),
    AddKey(Key),
    /// The primary key, or the foreign key on some columns.
    DropKey {
        foreign_columns: Option<Vec<Ident>>,
        if_exists: bool,
    },
    DropFeature {
        name: String,
        truncates_history: bool,
    },
    SetProperties(Properties),
    UnsetProperties {
        keys: Vec<String>,
        if_exists: bool,
    },
    AddConstraint(Ident, Box<Condition>),
    DropConstraint {
        name: Ident,
        if_exists: bool,
    },
    ClusterBy(Vec<FieldName>),
}

#[derive(Debug)]
pub struct NewColumn {
    /// The struct that it goes into, or nothing.
    pub parent: FieldName,
    pub field: Field,
    pub place: Option<Place>,
    pub if_not_exists: bool,
}

#[derive(Debug)]
pub enum Place {
    First,
    After(Ident),
}

#[derive(Debug)]
pub enum ColumnChange {
    Comment(Option<String>),
    Nullable(bool),
    Default(Option<String>),
    Move(Place),
    /// To the type of this field, with its CHAR or VARCHAR.
    Type(Field),
    Rename(Ident),
    SyncIdentity,
}

#[derive(Clone, Debug)]
pub struct Insert {
    pub evolves_schema: bool,
    pub overwrite: bool,
    pub spec: PartitionSpec,
    /// Whether it does nothing if the partition exists.
    pub if_not_exists: bool,
    /// Those that the query fills, if the statement lists them.
    pub columns: Vec<Ident>,
    pub by_name: bool,
    pub replace_where: Option<Condition>,
    pub query: Box<Query>,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub column: FieldName,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Merge {
    pub evolves_schema: bool,
    pub source: Box<Query>,
    pub on: Condition,
    pub matched: Vec<Clause>,
    pub not_matched: Vec<Clause>,
    pub not_matched_by_source: Vec<Clause>,
}

#[derive(Debug)]
pub struct Clause {
    pub condition: Option<Condition>,
    pub effect: Effect,
}

/// What a clause does. Its kind says whether values are for an update or an insert.
#[derive(Debug)]
pub enum Effect {
    Delete,
    /// `UPDATE SET *` or `INSERT *`
    AllColumns,
    Columns(Vec<Assignment>),
}

impl NewTable {
    pub fn new(creation: Creation) -> Self {
        Self {
            creation,
            columns: Vec::new(),
            partitioning: Vec::new(),
            clustering: Vec::new(),
            location: None,
            comment: None,
            properties: Vec::new(),
            query: None,
            origin: None,
            layout: None,
            is_data_source: false,
            has_format: false,
            is_external: false,
            buckets: None,
        }
    }
}

impl Action {
    /// Whether it is one that an application's id and version make idempotent.
    pub fn changes_rows(&self) -> bool {
        match self {
            Self::Create(table) => table.query.is_some(),
            Self::Copy(copy) => copy.validation.is_none(),
            Self::Insert(_)
            | Self::Truncate
            | Self::Delete(_)
            | Self::Update(..)
            | Self::Merge(_)
            | Self::Apply(_) => true,
            Self::Alter(_)
            | Self::Optimize(_)
            | Self::Purge(_)
            | Self::Vacuum { .. }
            | Self::Fsck { .. }
            | Self::Erase { .. }
            | Self::MendStatistics
            | Self::CreateView(..)
            | Self::Refresh { .. }
            | Self::GenerateManifests
            | Self::Restore(_)
            | Self::Partitions(_)
            | Self::LoadData(_)
            | Self::InsertDirectory(_)
            | Self::SetLocation(_)
            | Self::Convert { .. } => false,
        }
    }
}

impl Write {
    pub fn new(name: ObjectName, action: Action) -> Self {
        let alias = name.0.last().cloned().unwrap_or_else(|| Ident::new("target"));
        Self { table: TableName::newest(name), alias, with: None, action }
    }

    /// A query, with the statement's common tables.
    pub fn within(&self, query: Query) -> Query {
        match &self.with {
            Some(with) => Query::With(with.clone(), query.into()),
            None => query,
        }
    }
}

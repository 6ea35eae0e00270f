//! Statements, by what they do.

use limno_types::SparkType;

use crate::{
    Condition, Database, Expr, Ident, Inserts, Kind, ObjectName, Query, StoredCatalog,
    StoredFunction, StoredView, TableName, Write,
};

#[derive(Debug)]
pub enum Command {
    Read(Read),
    Name(Naming),
    Write(Box<Write>),
    Inserts(Box<Inserts>),
    /// It names a database, or else a catalog.
    Use(ObjectName),
    UseDatabase(ObjectName),
    UseCatalog(Ident),
    /// REFRESH, CACHE or ANALYZE. Nothing is kept between statements, so it only checks the name.
    Refresh(ObjectName),
    /// A statement that has nothing to do here, with a read that checks its names.
    Check(Option<Read>),
    Set {
        key: String,
        value: String,
    },
    /// SET TIME ZONE LOCAL
    SetLocalZone,
    Reset(Option<String>),
    Declare(Box<NewVariables>),
    /// The variables take the columns of the query's only row.
    Assign(Vec<ObjectName>, Box<Query>),
    DropVariable {
        name: ObjectName,
        if_exists: bool,
    },
    Execute(Box<Execute>),
}

/// It has a type, a default or both.
#[derive(Debug)]
pub struct NewVariables {
    pub names: Vec<ObjectName>,
    pub replaces: bool,
    pub values: Option<SparkType>,
    pub default: Option<Expr>,
}

/// EXECUTE IMMEDIATE
#[derive(Debug)]
pub struct Execute {
    pub text: Expr,
    pub into: Vec<ObjectName>,
    /// One that is for a named marker has an alias, or is a variable of that name.
    pub using: Vec<Expr>,
}

/// A statement that has a result and changes nothing.
#[derive(Debug)]
pub enum Read {
    Relational(Relational),
    Explain { analyze: bool, subject: Relational },
    ExplainWrites(Vec<Write>),
    Describe(Box<Describe>),
    DescribeAsJson(Box<Describe>),
    DescribeQuery(Box<Query>),
    DescribeDetail(Box<TableName>),
    Verify { table: Box<TableName>, is_full: bool },
    Show(Show),
    ShowSettings(Option<String>),
}

#[derive(Debug)]
pub struct Describe {
    pub table: TableName,
    pub is_extended: bool,
    pub partition: PartitionSpec,
    /// A column, or a field inside one. With none, it is about the whole table.
    pub column: Vec<Ident>,
}

/// A statement that runs as a plan.
#[derive(Debug)]
pub enum Relational {
    Query(Box<Query>),
    ShowPartitions(Box<ShowPartitions>),
}

/// `PARTITION (key = value, …)`, in which a key may stand alone. A value has its text, since
/// `month = 01` names the string '01'.
pub type PartitionSpec = Vec<(Ident, Option<Condition>)>;

#[derive(Debug)]
pub struct ShowPartitions {
    pub table: TableName,
    pub spec: PartitionSpec,
    pub filter: Option<Expr>,
    pub latest: bool,
}

/// A question to the catalog.
#[derive(Debug)]
pub enum Show {
    Catalogs {
        pattern: Option<String>,
    },
    Catalog(Ident),
    CurrentDatabase,
    Databases {
        catalog: Option<Ident>,
        pattern: Option<String>,
    },
    Database(ObjectName),
    Relations {
        only_views: bool,
        database: Option<ObjectName>,
        pattern: Option<String>,
    },
    /// SHOW TABLE EXTENDED
    Information {
        database: Option<ObjectName>,
        pattern: Option<String>,
        partition: PartitionSpec,
    },
    Columns(Box<TableName>),
    Create(Box<TableName>),
    Properties {
        table: Box<TableName>,
        key: Option<String>,
    },
    Functions(ShowFunctions),
    /// The name is as a call has it.
    Function {
        name: String,
        is_extended: bool,
    },
}

#[derive(Debug)]
pub struct ShowFunctions {
    pub has_built_in: bool,
    pub has_users: bool,
    pub database: Option<ObjectName>,
    pub pattern: Option<String>,
}

/// What CREATE does about its name being taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Creation {
    New,
    IfNotExists,
    OrReplace,
    /// Fails if there is nothing to replace.
    Replace,
}

/// A statement that changes what names stand for, and no table's log.
#[derive(Debug)]
pub enum Naming {
    CreateCatalog { name: Ident, creation: Creation, catalog: StoredCatalog },
    CommentOnCatalog { name: Ident, comment: Option<String> },
    DropCatalog { name: Ident, if_exists: bool, cascade: bool },
    CreateDatabase { name: ObjectName, creation: Creation, database: Database },
    CommentOnDatabase { name: ObjectName, comment: Option<String> },
    AlterDatabase { name: ObjectName, change: crate::DatabaseChange },
    AlterView { name: ObjectName, change: crate::PropertyChange },
    DropDatabase { name: ObjectName, if_exists: bool, cascade: bool },
    CreateView(Box<NewView>),
    Drop { kind: Kind, name: ObjectName, if_exists: bool },
    DropMaterializedView { name: ObjectName, if_exists: bool },
    Rename { kind: Kind, from: ObjectName, to: ObjectName },
    CreateFunction(Box<NewFunction>),
    DropFunction { name: ObjectName, is_temporary: bool, if_exists: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Stored,
    Temporary,
    /// Temporary, and in the database `global_temp`.
    Global,
}

#[derive(Debug)]
pub struct NewView {
    pub name: ObjectName,
    pub creation: Creation,
    pub lifetime: Lifetime,
    pub columns: Vec<Ident>,
    pub query: Query,
    /// All that the statement's text says of it.
    pub stored: StoredView,
}

#[derive(Debug)]
pub struct NewFunction {
    pub name: ObjectName,
    pub creation: Creation,
    pub is_temporary: bool,
    /// All that the statement's text says of it.
    pub stored: StoredFunction,
}

/// A SQL function's parameter, or a column of the table that it gives.
#[derive(Clone, Debug)]
pub struct FunctionParameter {
    pub name: Ident,
    pub values: SparkType,
    pub default: Option<Expr>,
}

//! A statement as it was asked, before any name in it is looked up: the *unresolved* plan.
//!
//! The `sql` crate makes one from text, and writes build small ones of their own. A query is a tree
//! of relational steps and not of SQL's clauses, so a DataFrame can be said in it too. The
//! `resolver` crate gives it columns and types.

mod apply;
pub mod build;
mod clones;
mod column_name;
mod command;
mod copy;
mod definitions;
mod expr;
mod hive;
mod inserts;
mod keys;
mod names;
mod optimize;
mod query;
mod write;

pub use apply::{Apply, ColumnChoice, Feed};
pub use clones::Origin;
pub use command::{
    Command, Creation, Describe, Execute, FunctionParameter, Lifetime, Naming, NewFunction,
    NewVariables, NewView, PartitionSpec, Read, Relational, Show, ShowFunctions, ShowPartitions,
};
pub use copy::{COPIED_FILES, ColumnMatch, CopyInto, FileChoice, Validation};
pub use definitions::{
    Buckets, Database, HiveFormat, KeptSettings, Kind, Layout, SortColumn, StoredCatalog,
    StoredFunction, StoredView, ViewColumn,
};
pub use expr::{
    Call, Expr, ExprKind, Frame, FrameBound, FrameUnits, Literal, Over, SortKey, Star, Subquery,
    SubqueryUse, WindowSpec,
};
pub use hive::{DatabaseChange, DirectoryInsert, LoadData, OwnerKind, PropertyChange};
pub use inserts::{InsertTarget, Inserts, Label};
pub use keys::{KEY_PREFIX, Key, KeyKind};
pub use names::{Ident, ObjectName, TableName, TableVersion};
pub use optimize::Optimize;
pub use query::{
    CommonTable, DECLARED_FILES, Grouping, Join, JoinCondition, JoinKind, Pivot, PlanId, Query,
    Select, SetOperation, SetOperator, Source, Values, ValuesTarget, With,
};
pub use write::{
    Action, Alteration, Assignment, Clause, ColumnChange, Condition, Effect, FieldName, Insert,
    Merge, NewColumn, NewTable, PartitionChange, Place, Properties, Write,
};

//! Hive's form of INSERT, in which several follow one FROM.

use std::sync::Arc;

use crate::{Action, DirectoryInsert, Insert, ObjectName, Query, With, Write};

#[derive(Debug)]
pub struct Inserts {
    pub with: Option<With>,
    pub source: Query,
    /// Each query has [`Self::SOURCE`] in place of a FROM.
    pub targets: Vec<InsertTarget>,
}

#[derive(Debug)]
pub enum InsertTarget {
    Table(ObjectName, Box<Insert>),
    Directory(ObjectName, DirectoryInsert),
}

/// One of the names by which a column of a FROM clause is known.
#[derive(Clone, Debug)]
pub struct Label {
    pub name: String,
    /// What may stand before the name, in lower case.
    pub qualifier: Arc<[String]>,
    /// Whether only a qualified name reaches it, as for one side's key of a USING.
    pub is_hidden: bool,
    /// Its position among the columns.
    pub column: usize,
}

impl InsertTarget {
    /// That of the table, or the path.
    pub fn name(&self) -> &ObjectName {
        let (Self::Table(name, _) | Self::Directory(name, _)) = self;
        name
    }

    pub fn query(&self) -> &Query {
        match self {
            Self::Table(_, insert) => &insert.query,
            Self::Directory(_, insert) => &insert.query,
        }
    }
}

impl Inserts {
    pub const SOURCE: Query = Query::Bound(0);

    /// A query, with the statement's common tables.
    pub fn within(&self, query: Query) -> Query {
        match &self.with {
            Some(with) => Query::With(with.clone(), query.into()),
            None => query,
        }
    }

    /// One of the targets as a statement of its own, which writes the rows of `query`.
    pub fn write(&self, target: &InsertTarget, query: Query) -> Write {
        let query = query.into();
        let action = match target {
            InsertTarget::Table(_, it) => Action::Insert(Insert { query, ..Insert::clone(it) }),
            InsertTarget::Directory(_, it) => {
                Action::InsertDirectory(DirectoryInsert { query, ..it.clone() })
            }
        };
        Write { with: self.with.clone(), ..Write::new(target.name().clone(), action) }
    }
}

impl Query {
    /// A SELECT and its clauses, with `source` in place of [`Inserts::SOURCE`].
    pub fn reading(mut self, source: &Self) -> Self {
        let mut step = &mut self;
        loop {
            step = match step {
                Self::Sort { input, .. }
                | Self::Limit { input, .. }
                | Self::Filter { input, .. } => input,
                Self::Select(select) => &mut select.input,
                Self::Join(lateral_view) => &mut lateral_view.left,
                bottom => {
                    *bottom = source.clone();
                    return self;
                }
            }
        }
    }
}

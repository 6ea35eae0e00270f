//! Queries, as trees of steps that each take the rows of those below.

use std::sync::Arc;

use limno_types::{Span, SparkType};

use crate::{Call, Expr, ExprKind, Ident, Over, SortKey, TableName};

/// Tells apart the DataFrames in a query, so that `a.id == b.id` can name two columns.
pub type PlanId = i64;

/// The table function behind a view of files that declares its columns.
pub const DECLARED_FILES: &str = "declared files";

#[derive(Clone, Debug)]
pub enum Query {
    /// What a SELECT with no FROM reads.
    OneRow,
    /// It is shared so that each copy of a query stands for the same opened relation.
    Source(Arc<Source>),
    /// Rows that the caller has at hand, by their position among those that it gives the resolver.
    Bound(usize),
    Values(Values),
    /// With no name, it only hides the names of the tables inside it.
    Alias {
        input: Box<Query>,
        name: Option<Ident>,
        columns: Vec<Ident>,
    },
    Identified {
        input: Box<Query>,
        id: PlanId,
    },
    /// Its columns under the names that those of a FROM clause had.
    Labelled {
        input: Box<Query>,
        labels: Arc<[crate::Label]>,
    },
    Filter {
        input: Box<Query>,
        condition: Expr,
    },
    Select(Box<Select>),
    /// Each value takes the place of the column of its name, or else comes last.
    WithColumns {
        input: Box<Query>,
        columns: Vec<(Ident, Expr)>,
    },
    Pivot(Box<Pivot>),
    Join(Box<Join>),
    SetOperation(SetOperation),
    Sort {
        input: Box<Query>,
        keys: Vec<SortKey>,
    },
    Limit {
        input: Box<Query>,
        count: Option<Box<Expr>>,
        offset: Option<Box<Expr>>,
    },
    With(With, Box<Query>),
}

#[derive(Debug)]
pub enum Source {
    Table(TableName),
    /// A table function or a generator.
    Function(Call, Span),
}

#[derive(Clone, Debug)]
pub struct Values {
    pub rows: Arc<Vec<Vec<Expr>>>,
    /// The columns that an INSERT puts them in. Each value then takes its column's type by itself.
    pub targets: Vec<ValuesTarget>,
}

#[derive(Clone, Debug)]
pub struct ValuesTarget {
    pub name: String,
    pub stored_as: SparkType,
    /// What the keyword DEFAULT stands for.
    pub default: Expr,
}

/// Computes columns. Its clauses are one step because they may name each other's values.
#[derive(Clone, Debug)]
pub struct Select {
    pub input: Query,
    pub items: Vec<Expr>,
    pub grouping: Option<Grouping>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub windows: Vec<(Ident, Over)>,
    /// With no keys, rows are told apart by all their columns.
    pub distinct_on: Option<Vec<Expr>>,
}

#[derive(Clone, Debug, Default)]
pub struct Grouping {
    pub keys: Vec<Expr>,
    /// For ROLLUP, CUBE and GROUPING SETS: the positions in `keys` of each set's own.
    pub sets: Option<Vec<Vec<usize>>>,
}

/// Gives a column for each aggregate and each of the `values`, over the rows whose `column` has it.
#[derive(Clone, Debug)]
pub struct Pivot {
    pub input: Query,
    /// With none listed, it groups by every column that it does not otherwise read.
    pub keys: Option<Vec<Expr>>,
    pub aggregates: Vec<Expr>,
    pub column: Expr,
    pub values: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub left: Query,
    pub right: Query,
    pub kind: JoinKind,
    pub condition: JoinCondition,
    /// Whether the right side may read the columns of the left.
    pub is_lateral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<Ident>),
    Natural,
}

#[derive(Clone, Debug)]
pub struct SetOperation {
    pub operator: SetOperator,
    pub keeps_duplicates: bool,
    /// Whether columns are matched by name, with NULL for those that an input lacks.
    pub is_by_name: bool,
    /// It is applied to these from left to right.
    pub inputs: Vec<Query>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug)]
pub struct With {
    pub tables: Vec<CommonTable>,
    pub is_recursive: bool,
}

#[derive(Clone, Debug)]
pub struct CommonTable {
    pub name: Ident,
    pub columns: Vec<Ident>,
    /// From MAX RECURSION LEVEL.
    pub most_levels: Option<usize>,
    pub query: Query,
}

impl Select {
    pub fn new(input: Query, items: Vec<Expr>) -> Self {
        let (grouping, having, qualify, windows, distinct_on) = Default::default();
        Self { input, items, grouping, having, qualify, windows, distinct_on }
    }

    /// Those of all its clauses.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all = Vec::from_iter(&self.items);
        all.extend(self.grouping.iter().flat_map(|grouping| &grouping.keys));
        all.extend(self.having.iter().chain(&self.qualify));
        all.extend(self.windows.iter().flat_map(|(_, window)| window.operands()));
        all.extend(self.distinct_on.iter().flatten());
        all
    }

    /// Whether it is `SELECT *`, with no clause that joins or drops rows.
    fn is_bare_star(&self) -> bool {
        let is_star = matches!(&self.items[..], [Expr { kind: ExprKind::Star(star), .. }]
            if star.target.is_empty() && star.except.is_empty());
        is_star
            && (self.grouping.is_none() && self.having.is_none())
            && (self.qualify.is_none() && self.distinct_on.is_none())
    }
}

impl Query {
    /// The queries directly below it. Those of a WITH come before its body.
    pub fn inputs(&self) -> Vec<&Self> {
        use Query::*;
        match self {
            OneRow | Source(_) | Bound(_) | Values(_) => Vec::new(),
            Alias { input, .. } | Identified { input, .. } | Filter { input, .. } => vec![input],
            WithColumns { input, .. } | Sort { input, .. } | Limit { input, .. } => vec![input],
            Labelled { input, .. } => vec![input],
            Select(select) => vec![&select.input],
            Pivot(pivot) => vec![&pivot.input],
            Join(join) => vec![&join.left, &join.right],
            SetOperation(operation) => operation.inputs.iter().collect(),
            With(with, body) => {
                with.tables.iter().map(|table| &table.query).chain([&**body]).collect()
            }
        }
    }

    /// The expressions of this step alone.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Source(source) if let Source::Function(call, _) = &**source => {
                call.args.iter().collect()
            }
            Self::Values(values) => values.rows.iter().flatten().collect(),
            Self::Filter { condition, .. } => vec![condition],
            Self::WithColumns { columns, .. } => columns.iter().map(|(_, value)| value).collect(),
            Self::Join(join) if let JoinCondition::On(condition) = &join.condition => {
                vec![condition]
            }
            Self::Pivot(pivot) => {
                let lists = [&pivot.aggregates, &pivot.values].into_iter().chain(&pivot.keys);
                lists.flatten().chain([&pivot.column]).collect()
            }
            Self::Sort { keys, .. } => keys.iter().map(|key| &key.value).collect(),
            Self::Limit { count, offset, .. } => count.iter().chain(offset).map(|n| &**n).collect(),
            Self::Select(select) => select.expressions(),
            _ => Vec::new(),
        }
    }

    /// Every part of every expression in it, at any level.
    pub fn parts_of_expressions(&self) -> Vec<&Expr> {
        let (mut parts, mut pending) = (Vec::new(), vec![self]);
        while let Some(query) = pending.pop() {
            parts.extend(query.expressions().into_iter().flat_map(Expr::parts_at_any_level));
            pending.extend(query.inputs());
        }
        parts
    }

    /// The one relation that it reads, if it is no more than `SELECT * FROM relation`.
    pub fn whole_source(&self) -> Option<&Source> {
        match self {
            Self::Source(source) => Some(source),
            Self::Select(select) if select.is_bare_star() => select.input.whole_source(),
            Self::Alias { input, columns, .. } if columns.is_empty() => input.whole_source(),
            _ => None,
        }
    }

    /// Whether it has the columns of one relation as they are, and perhaps not all of its rows.
    pub fn keeps_columns_of_one(&self) -> bool {
        let has_subquery = |value: &&Expr| value.parts().any(Expr::is_subquery);
        let passes_columns_on = match self {
            Self::Source(_) | Self::Filter { .. } | Self::Sort { .. } | Self::Limit { .. } => true,
            Self::Alias { columns, .. } => columns.is_empty(),
            Self::Select(select) => {
                matches!(&select.items[..], [Expr { kind: ExprKind::Star(star), .. }]
                if star.target.is_empty())
            }
            _ => false,
        };
        passes_columns_on
            && !self.expressions().iter().any(has_subquery)
            && self.inputs().into_iter().all(Self::keeps_columns_of_one)
    }

    /// What expressions call it, as a relation in FROM.
    pub fn name(&self) -> Option<&Ident> {
        match self {
            Self::Alias { name, .. } => name.as_ref(),
            Self::Source(source) if let Source::Table(table) = &**source => table.name.0.last(),
            _ => None,
        }
    }
}

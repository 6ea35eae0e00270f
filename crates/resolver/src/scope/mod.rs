//! What the resolver keeps track of: the columns that can be named, and the values that a query block
//! has still to compute.

mod ids;
mod level;
mod steps;

use std::cell::OnceCell;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};
use foldhash::{HashMap, HashSet};
use limno_exec::files::AssumedHeader;
use limno_exec::rules::plans::{columns, project};
use limno_functions::Typed;
use limno_plan::{Ident, PlanId};
use limno_types::{Error, Result, class};

pub(crate) use self::ids::Ids;
pub(crate) use self::level::{Clause, GroupingCall, Level, Precedence, too_many_operations};
pub(crate) use self::steps::{Steps, Work, needed_by};

/// A column as a query sees it.
#[derive(Clone)]
pub(crate) struct Attribute {
    /// As it is shown.
    pub(crate) name: String,
    /// What may stand before its name, in lower case: an alias, or a catalog, a database and a table.
    pub(crate) qualifier: Arc<[String]>,
    /// Its type, and its id as a column of the plan.
    pub(crate) value: Typed,
    /// Only a qualified name reaches it, as for one side's key of a USING.
    pub(crate) is_hidden: bool,
    /// A hidden one that needs no qualifier, and that no `*` stands for, such as `_metadata`.
    pub(crate) is_implicit: bool,
    /// The DataFrames that it has come through.
    pub(crate) plan_ids: Vec<PlanId>,
    /// Set if its name may be a file's first row.
    pub(crate) header: Option<Arc<AssumedHeader>>,
}

#[derive(Clone, Default)]
pub(crate) struct Scope {
    attributes: Vec<Attribute>,
    /// The positions of each name, in lower case.
    by_name: OnceCell<HashMap<String, Vec<usize>>>,
}

/// A resolved query. The plan may have more columns than the scope, and has them in any order.
#[derive(Clone)]
pub(crate) struct Rows {
    pub(crate) plan: LogicalPlan,
    pub(crate) scope: Scope,
}

impl Attribute {
    pub(crate) fn new(name: impl Into<String>, value: Typed) -> Self {
        let (qualifier, is_hidden, is_implicit, plan_ids, header) = Default::default();
        Self { name: name.into(), qualifier, value, is_hidden, is_implicit, plan_ids, header }
    }

    /// Whether these names, which may be none, can stand before its own.
    pub(crate) fn has_qualifier(&self, written: &[Ident]) -> bool {
        let mut parts = self.qualifier.iter().rev();
        let is_next = |(before, part): (usize, &Ident)| {
            // The third from the end is a catalog, which may have two names.
            let part =
                if before == 2 { limno_catalog::catalog_name(&part.value) } else { part.lower() };
            parts.next().is_some_and(|known| *known == part)
        };
        let needs_one = self.is_hidden && !self.is_implicit;
        written.iter().rev().enumerate().all(is_next) && !(needs_one && written.is_empty())
    }

    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

impl FromIterator<Attribute> for Scope {
    fn from_iter<T: IntoIterator<Item = Attribute>>(attributes: T) -> Self {
        Self { attributes: attributes.into_iter().collect(), by_name: OnceCell::new() }
    }
}

impl Scope {
    pub(crate) fn all(&self) -> &[Attribute] {
        &self.attributes
    }

    pub(crate) fn into_all(self) -> Vec<Attribute> {
        self.attributes
    }

    /// Those that `*` stands for.
    pub(crate) fn visible(&self) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(|attribute| !attribute.is_hidden)
    }

    pub(crate) fn push(&mut self, attribute: Attribute) {
        if let Some(by_name) = self.by_name.get_mut() {
            by_name.entry(attribute.name.to_lowercase()).or_default().push(self.attributes.len());
        }
        self.attributes.push(attribute);
    }

    pub(crate) fn map(self, mut change: impl FnMut(&mut Attribute)) -> Self {
        let mut attributes = self.attributes;
        attributes.iter_mut().for_each(&mut change);
        Self::from_iter(attributes)
    }

    fn called(&self, name: &Ident) -> impl Iterator<Item = &Attribute> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for (position, attribute) in self.attributes.iter().enumerate() {
                by_name.entry(attribute.name.to_lowercase()).or_default().push(position);
            }
            by_name
        });
        by_name.get(&name.lower()).into_iter().flatten().map(|position| &self.attributes[*position])
    }

    /// The attribute that a dotted name starts with, and the fields that follow. As in Spark, the
    /// reading with the longest qualifier wins.
    pub(crate) fn find<'a>(
        &self,
        parts: &'a [Ident],
        plan_id: Option<PlanId>,
    ) -> Result<Option<(&Attribute, &'a [Ident])>> {
        for (position, name) in parts.iter().enumerate().rev() {
            let is_meant = |attribute: &&Attribute| {
                attribute.has_qualifier(&parts[..position])
                    && plan_id.is_none_or(|id| attribute.plan_ids.contains(&id))
            };
            let is_implicit = self.called(name).filter(is_meant).all(|it| it.is_implicit);
            let mut found =
                self.called(name).filter(is_meant).filter(|it| it.is_implicit == is_implicit);
            let Some(first) = found.next() else { continue };
            if found.any(|other| other.value.expr != first.value.expr) {
                let name = dotted(&parts[..=position]);
                let message = format!(
                    "the column `{name}` is ambiguous. Qualify it with its table's alias, or rename one"
                );
                return Err(Error::of(class::AMBIGUOUS_REFERENCE, message).at(parts[0].span));
            }
            return Ok(Some((first, &parts[position + 1..])));
        }
        Ok(None)
    }
}

pub(crate) fn dotted(parts: &[Ident]) -> String {
    Vec::from_iter(parts.iter().map(|part| part.value.as_str())).join(".")
}

impl Rows {
    /// Leaves in the plan only what the scope has.
    pub(crate) fn narrowed(self) -> Result<Self> {
        let mut seen = HashSet::<&Column>::default();
        let ids = self.scope.all().iter().filter_map(|attribute| attribute.value.expr.try_as_col());
        let ids = Vec::from_iter(ids.filter(|id| seen.insert(id)).cloned().map(Expr::Column));
        match ids.len() == self.plan.schema().fields().len() {
            true => Ok(self),
            false => Ok(Self { plan: project(self.plan, ids)?, scope: self.scope }),
        }
    }

    /// For a step that must tell apart two columns which are aliases of one value.
    pub(crate) fn with_separate_ids(self, ids: &mut Ids) -> Result<Self> {
        let (mut seen, mut copies) = (HashSet::default(), Vec::new());
        let scope = self.scope.map(|attribute| {
            if !attribute.is_hidden && !seen.insert(attribute.value.expr.clone()) {
                copies.push(ids.define(&attribute.name, &mut attribute.value));
            }
        });
        if copies.is_empty() {
            return Ok(Self { plan: self.plan, scope });
        }
        let values = [columns(&self.plan), copies].concat();
        Ok(Self { plan: project(self.plan, values)?, scope })
    }

    /// For a step that takes columns by position: the plan has the visible ones, in order, and no others.
    pub(crate) fn by_position(self, ids: &mut Ids) -> Result<Self> {
        let (mut seen, mut values) = (HashSet::default(), Vec::new());
        let mut attributes = Vec::from_iter(self.scope.visible().cloned());
        for attribute in &mut attributes {
            values.push(match seen.insert(attribute.value.expr.clone()) {
                true => attribute.value.expr.clone(),
                false => ids.define(&attribute.name, &mut attribute.value),
            });
        }
        let columns = self.plan.schema().iter().map(|column| Expr::Column(column.into()));
        let plan = if columns.eq(values.iter().cloned()) {
            self.plan
        } else {
            project(self.plan, values)?
        };
        Ok(Self { plan, scope: Scope::from_iter(attributes) })
    }
}

//! Lets other rows stand in for a FROM clause, with every name that its columns had.

use foldhash::HashMap;
use limno_exec::relation::Relation;
use limno_plan::{Label, Query};
use limno_types::{Error, Result};

use crate::resolver::Resolver;
use crate::scope::{Attribute, Rows, Scope};

impl Resolver<'_> {
    /// All that can be named in a FROM clause, which is more than its `*`, and the names.
    pub(crate) fn with_labels(mut self, from: &Query) -> Result<(Relation, Vec<Label>)> {
        self.find_headers();
        let Rows { plan, scope } = self.query(from)?;
        let (mut columns, mut labels, mut positions) = (Vec::new(), Vec::new(), HashMap::default());
        for attribute in scope.into_all().into_iter().filter(|attribute| !attribute.is_implicit) {
            let Attribute { name, qualifier, value, is_hidden, .. } = attribute;
            let column = *positions.entry(value.expr.clone()).or_insert_with(|| {
                columns.push(Attribute::new(&name, value));
                columns.len() - 1
            });
            labels.push(Label { name, qualifier, is_hidden, column });
        }
        Ok((self.result(Rows { plan, scope: Scope::from_iter(columns) })?, labels))
    }

    pub(super) fn labelled(&mut self, input: &Query, labels: &[Label]) -> Result<Rows> {
        let Rows { plan, scope } = self.query(input)?;
        let attributes =
            labels.iter().cloned().map(|Label { name, qualifier, is_hidden, column }| {
                let found = scope.all().get(column).cloned();
                let found = found.ok_or_else(|| Error::internal("a label has no column"))?;
                Ok(Attribute { name, qualifier, is_hidden, ..found })
            });
        Ok(Rows { plan, scope: attributes.collect::<Result<_>>()? })
    }
}

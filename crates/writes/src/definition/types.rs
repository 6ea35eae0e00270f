//! Changes the types of a table's columns, in the ways that leave its files readable.

use limno_catalog::type_text;
use limno_delta::fields::key;
use limno_delta::{Field, FieldType};
use limno_plan::Ident;
use limno_types::{Error, Result, class};

use super::columns::{Columns, dotted, not_found};
use crate::rows::expressions::lower;
use crate::rows::shape::Shape;

impl Columns<'_> {
    /// Gives a column, a field or a part such as `tags.element` the type of `new`.
    pub(crate) fn retype(&mut self, shape: &Shape, name: &[Ident], new: &Field) -> Result<()> {
        let may_widen = self.metadata.widens_types();
        let is_free = self.check_unnoted(name.split_last().map_or(name, |(_, outer)| outer));
        let (field, steps) = self.owner(name)?;
        let old = part(field, &steps).ok_or_else(|| not_found(name))?.clone();
        let declared = field.text(key::DECLARED_TYPE).filter(|_| steps.is_empty());
        let new_declared = new.text(key::DECLARED_TYPE);
        if old.outline() == new.field_type.outline() && is_length_same(declared, new_declared) {
            return Ok(());
        }
        is_free?;
        let shown = |declared: Option<&str>, stored| {
            declared.map_or_else(|| type_text(stored), str::to_uppercase)
        };
        let (from, to) = (shown(declared, &old), shown(new_declared, &new.field_type));
        let refused = |class, why: &str| {
            Err(Error::of(
                class,
                format!("{} cannot change from {from} to {to}{why}", dotted(name)),
            ))
        };
        match () {
            () if field.is_identity() => {
                let class = class::DELTA_IDENTITY_COLUMNS_ALTER_COLUMN_NOT_SUPPORTED;
                refused(class, ", since it is an identity column. Keep its type")
            }
            () if !matches!(old, FieldType::Named(_)) => refused(
                class::CANNOT_UPDATE_FIELD,
                " as a whole. Change each field, or the `element`, `key` or `value`",
            ),
            () if old == new.field_type && holds_text(new_declared, declared) => {
                match new_declared {
                    Some(text) => field.set_text(key::DECLARED_TYPE, text),
                    None => _ = field.metadata.remove(key::DECLARED_TYPE),
                }
                Ok(())
            }
            () if !old.widens_to(&new.field_type) => refused(
                class::NOT_SUPPORTED_CHANGE_COLUMN,
                " in place. Rewrite the table with CREATE OR REPLACE TABLE … AS SELECT and a CAST",
            ),
            () if !may_widen => refused(
                class::DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP,
                " without type widening. First set the table property \
                 'delta.enableTypeWidening' = 'true'",
            ),
            () if field.text(key::GENERATED).is_some() => refused(
                class::DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE,
                ", since it has the type of the expression that generates it. Keep that",
            ),
            () => {
                field.record_widening(&steps, &old, &new.field_type);
                part(field, &steps).into_iter().for_each(|part| *part = new.field_type.clone());
                self.check_unused(shape, name)
            }
        }
    }

    /// The innermost field along a name, and the steps through arrays and maps that follow it.
    fn owner(&mut self, name: &[Ident]) -> Result<(&mut Field, Vec<String>)> {
        let length = (1..=name.len()).rev().find(|length| self.has(&name[..*length]));
        let (start, steps) = name.split_at(length.ok_or_else(|| not_found(name))?);
        Ok((self.field(start)?, lower(steps)))
    }

    /// REPLACE COLUMNS, for the struct at `parent`. Fields are matched by name, and those that stay
    /// keep their data, their comment and their default.
    pub(crate) fn replace(
        &mut self,
        shape: &Shape,
        parent: &[Ident],
        new: &[Field],
        drop: &dyn Fn(&mut Self, &[Ident]) -> Result<()>,
    ) -> Result<()> {
        let old = self.fields_of(parent)?.clone();
        let below = |field: &Field| [parent, &[Ident::new(&field.name)]].concat();
        let lacks =
            |fields: &[Field], one: &Field| !fields.iter().any(|it| it.is_called(&one.name));
        let gone = Vec::from_iter(old.iter().filter(|field| lacks(new, field)));
        if let (Some(gone), Some(added)) = (gone.first(), new.iter().find(|it| lacks(&old, it))) {
            let message = format!(
                "the list leaves out `{}` and adds `{}`, which may or may not be its new name. Use \
                 RENAME, DROP or ADD COLUMN",
                gone.name, added.name
            );
            return Err(Error::of(class::DELTA_AMBIGUOUS_DATA_TYPE_CHANGE, message));
        }
        gone.into_iter().try_for_each(|field| drop(self, &below(field)))?;
        let mut fields = Vec::new();
        for wanted in new {
            let name = below(wanted);
            if lacks(&old, wanted) {
                self.check_addable(parent, wanted)?;
                fields.push(wanted.clone());
                continue;
            }
            self.replace_type(shape, &name, wanted, drop)?;
            let mut field = self.field(&name)?.clone();
            let restates = |key| wanted.text(key).is_some_and(|sql| field.text(key) != Some(sql));
            if field.nullable && !wanted.nullable
                || restates(key::DEFAULT)
                || restates(key::GENERATED)
            {
                let message = format!(
                    "REPLACE COLUMNS cannot give {} NOT NULL, DEFAULT or GENERATED. Use ALTER COLUMN",
                    dotted(&name)
                );
                return Err(Error::of(
                    class::DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP,
                    message,
                ));
            }
            field.nullable = wanted.nullable;
            wanted.text(key::COMMENT).iter().for_each(|text| field.set_text(key::COMMENT, *text));
            fields.push(field);
        }
        *self.fields_of(parent)? = fields;
        Ok(())
    }

    fn replace_type(
        &mut self,
        shape: &Shape,
        name: &[Ident],
        new: &Field,
        drop: &dyn Fn(&mut Self, &[Ident]) -> Result<()>,
    ) -> Result<()> {
        let (field, steps) = self.owner(name)?;
        let is_noted = [&*field, new].iter().any(|it| it.text(key::DECLARED_TYPE).is_some());
        let inner = match (part(field, &steps), &new.field_type) {
            _ if is_noted => return self.retype(shape, name, new),
            (Some(FieldType::Struct { .. }), FieldType::Struct { fields }) => {
                return self.replace(shape, name, fields, drop);
            }
            (Some(FieldType::Array { .. }), FieldType::Array { element_type, .. }) => {
                vec![("element", element_type)]
            }
            (Some(FieldType::Map { .. }), FieldType::Map { key_type, value_type, .. }) => {
                vec![("key", key_type), ("value", value_type)]
            }
            _ => return self.retype(shape, name, new),
        };
        inner.into_iter().try_for_each(|(step, wanted)| {
            let name = [name, &[Ident::new(step)]].concat();
            self.replace_type(shape, &name, &Field::new(step, FieldType::clone(wanted)), drop)
        })
    }
}

fn part<'a>(field: &'a mut Field, steps: &[String]) -> Option<&'a mut FieldType> {
    steps.iter().try_fold(&mut field.field_type, |outer, step| outer.step(step))
}

/// Spark also notes the whole type of an array or a map with CHAR inside, which is no length.
fn is_length_same(old: Option<&str>, new: Option<&str>) -> bool {
    old == new || old.filter(|text| !text.contains('<')) == new
}

/// Whether a STRING, for `None`, or a `varchar(n)` has room for every value of another such type.
fn holds_text(new: Option<&str>, old: Option<&str>) -> bool {
    let length = |text: &str| text.split(['(', ')']).nth(1)?.parse::<usize>().ok();
    new.is_none_or(|new| {
        new.starts_with("varchar")
            && old.and_then(length).is_some_and(|old| Some(old) <= length(new))
    })
}

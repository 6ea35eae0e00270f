//! Finds and changes columns in a table's definition.

use arrow::datatypes::DataType;
use limno_delta::fields::key;
use limno_delta::properties::{MAPPING_MODE, STATS_COLUMNS};
use limno_delta::{Field, FieldType, Metadata, column_paths};
use limno_index::{ColumnPath, TableSchema};
use limno_plan::{ColumnChange, FieldName, Ident, NewColumn, Place};
use limno_sql::parse_expr;
use limno_types::{Error, Result, class, quote_name, type_name};

use crate::rows::assign::{position_of, unknown_column};
use crate::rows::expressions::{lower, names_in};
use crate::rows::keys;
use crate::rows::shape::Shape;

const MOST_CLUSTERING_COLUMNS: usize = 4;

/// A table's columns, while ALTER TABLE works on them.
pub(crate) struct Columns<'a> {
    pub(crate) metadata: &'a mut Metadata,
    pub(crate) schema: FieldType,
}

pub(crate) fn dotted(name: &[Ident]) -> String {
    Vec::from_iter(name.iter().map(|part| quote_name(&part.value))).join(".")
}

pub(crate) fn storable(name: &str, data_type: &DataType) -> Result<FieldType> {
    FieldType::from_arrow(data_type).ok_or_else(|| {
        let shown = type_name(data_type).to_uppercase();
        Error::statement(format!(
            "a table cannot store `{name}`, which has the type {shown}. Add a CAST"
        ))
    })
}

pub(crate) fn path_of(schema: &TableSchema, name: &[Ident]) -> Result<ColumnPath> {
    let (mut level, mut path) = (&schema.columns[..], Vec::new());
    for part in name {
        let position = position_of(level, &part.value);
        let position = position.ok_or_else(|| unknown_column(part, level))?;
        path.push(position);
        level = level[position].children();
    }
    Ok(path)
}

pub(crate) fn clustering(schema: &TableSchema, names: &[FieldName]) -> Result<Vec<ColumnPath>> {
    let mut paths = Vec::new();
    for name in names {
        let path = path_of(schema, name)?;
        let data_type = schema.data_type(&path);
        let (class, why) = match () {
            () if data_type.is_nested()
                || matches!(data_type, DataType::Boolean | DataType::Binary) =>
            {
                (
                    class::DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED,
                    "files keep no bounds for its type",
                )
            }
            () if paths.contains(&path) => (class::COLUMN_ALREADY_EXISTS, "it is named twice"),
            () if paths.len() == MOST_CLUSTERING_COLUMNS => {
                (class::DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS, "four columns are the most")
            }
            () if !schema.partition_columns.is_empty() => (
                class::DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE_NOT_ALLOWED,
                "the table is partitioned",
            ),
            () => {
                paths.push(path);
                continue;
            }
        };
        return Err(Error::of(class, format!("cannot cluster by {}: {why}", dotted(name))));
    }
    Ok(paths)
}

pub(super) fn not_found(name: &[Ident]) -> Error {
    let error = Error::of(
        class::UNRESOLVED_COLUMN,
        format!("the table has no column {}. See DESCRIBE", dotted(name)),
    );
    name.last().into_iter().fold(error, |error, last| error.at(last.span))
}

fn place(fields: &mut Vec<Field>, field: Field, place: Option<&Place>) -> Result<()> {
    let position = match place {
        None => fields.len(),
        Some(Place::First) => 0,
        Some(Place::After(other)) => {
            let found = fields.iter().position(|field| field.is_called(&other.value));
            1 + found.ok_or_else(|| not_found(std::slice::from_ref(other)))?
        }
    };
    fields.insert(position, field);
    Ok(())
}

impl Columns<'_> {
    pub(crate) fn add(&mut self, new: &NewColumn) -> Result<()> {
        self.check_addable(&new.parent, &new.field)?;
        place(self.fields_of(&new.parent)?, new.field.clone(), new.place.as_ref())
    }

    pub(super) fn check_addable(&self, parent: &[Ident], field: &Field) -> Result<()> {
        if !field.nullable
            || field.field_type.any_field(|inner| !inner.nullable)
            || [key::DEFAULT, key::GENERATED].iter().any(|key| field.text(key).is_some())
        {
            return Err(Error::statement(format!(
                "the rows that exist will have NULL for `{}`. Add it without NOT NULL, DEFAULT or \
                 GENERATED",
                field.name
            )));
        }
        if !parent.is_empty() && field.text(key::DECLARED_TYPE).is_some() {
            return Err(Error::unsupported("adding CHAR or VARCHAR to a struct (add a STRING)"));
        }
        self.check_unnoted(parent)
    }

    /// Spark takes a column's type from its note of the lengths, so the two must stay alike.
    pub(super) fn check_unnoted(&self, outer: &[Ident]) -> Result<()> {
        let column = outer.first().and_then(|name| {
            self.schema.fields().iter().find(|field| field.is_called(&name.value))
        });
        match column.filter(|column| column.text(key::DECLARED_TYPE).is_some()) {
            Some(Field { name, .. }) => Err(Error::unsupported(format!(
                "changing the inside of `{name}`, which has CHAR or VARCHAR in it,"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn has(&mut self, name: &[Ident]) -> bool {
        self.find(name).is_ok()
    }

    pub(crate) fn field(&mut self, name: &[Ident]) -> Result<&mut Field> {
        let (fields, position) = self.find(name)?;
        fields.get_mut(position).ok_or_else(|| not_found(name))
    }

    /// Renames a column, or with no new name drops it.
    pub(crate) fn rename(
        &mut self,
        shape: &Shape,
        name: &[Ident],
        new: Option<&str>,
    ) -> Result<()> {
        self.find(name)?;
        if self.metadata.property(MAPPING_MODE).is_none_or(|mode| mode.eq_ignore_ascii_case("none"))
        {
            return Err(Error::statement(format!(
                "renaming or dropping a column needs column mapping. First set the table property \
                 '{MAPPING_MODE}' = 'name'"
            )));
        }
        let path = lower(name);
        self.check_unnoted(name.split_last().map_or(name, |(_, outer)| outer))?;
        self.check_unused(shape, name)?;
        for key in self
            .metadata
            .partition_columns
            .iter_mut()
            .flatten()
            .filter(|key| path == [key.to_lowercase()])
        {
            *key = new
                .ok_or_else(|| {
                    Error::statement(format!(
                        "`{key}` is a partition column, and cannot be dropped"
                    ))
                })?
                .to_owned();
        }
        if let Some(listed) = self.metadata.property(STATS_COLUMNS).map(column_paths) {
            let kept = listed.into_iter().filter_map(|mut listed| {
                if Vec::from_iter(listed.iter().map(|part| part.to_lowercase())).starts_with(&path)
                {
                    listed[path.len() - 1] = new?.to_owned();
                }
                Some(Vec::from_iter(listed.iter().map(|part| quote_name(part))).join("."))
            });
            self.metadata.set_property(STATS_COLUMNS, Vec::from_iter(kept).join(","));
        }
        if let [column] = name {
            keys::rename_column(self.metadata, column, new);
        }
        let (fields, position) = self.find(name)?;
        match new {
            Some(new) => fields[position].name = new.to_owned(),
            None if fields.len() == 1 => {
                return Err(Error::statement("the last column or field cannot be dropped"));
            }
            None => _ = fields.remove(position),
        }
        Ok(())
    }

    /// For the changes that depend on nothing but the field.
    pub(crate) fn change(&mut self, name: &[Ident], change: &ColumnChange) -> Result<()> {
        let field = self.field(name)?;
        match change {
            ColumnChange::Default(Some(_)) if name.len() > 1 => {
                return Err(Error::statement("only a whole column can have a default"));
            }
            ColumnChange::Default(Some(_)) if field.is_identity() => {
                return Err(Error::of(
                    class::DELTA_IDENTITY_COLUMNS_ALTER_COLUMN_NOT_SUPPORTED,
                    format!(
                        "the identity column {} has its own values, and no default",
                        dotted(name)
                    ),
                ));
            }
            ColumnChange::Comment(Some(text)) => field.set_text(key::COMMENT, text),
            ColumnChange::Comment(None) => _ = field.metadata.remove(key::COMMENT),
            ColumnChange::Default(Some(sql)) => field.set_text(key::DEFAULT, sql),
            ColumnChange::Default(None) => _ = field.metadata.remove(key::DEFAULT),
            ColumnChange::Nullable(nullable) => field.nullable = *nullable,
            ColumnChange::Move(Place::After(other)) if field.is_called(&other.value) => {}
            ColumnChange::Move(to) => {
                self.check_unnoted(name.split_last().map_or(name, |(_, outer)| outer))?;
                let (fields, position) = self.find(name)?;
                let field = fields.remove(position);
                place(fields, field, Some(to))?;
            }
            ColumnChange::Type(_) | ColumnChange::Rename(_) | ColumnChange::SyncIdentity => {
                return Err(Error::internal("a change needs more than its field"));
            }
        }
        Ok(())
    }

    pub(super) fn check_unused(&self, shape: &Shape, name: &[Ident]) -> Result<()> {
        let mut users = Vec::from_iter(shape.checks.iter().map(|check| {
            (
                class::DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE,
                check.title.clone(),
                check.expr.clone(),
            )
        }));
        for field in self.schema.fields() {
            if let Some(sql) = field.text(key::GENERATED) {
                let class = class::DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE;
                users.push((
                    class,
                    format!("the generated column `{}`", field.name),
                    parse_expr(sql)?,
                ));
            }
        }
        let path = lower(name);
        // An expression reaches the fields of an array's items without naming the `element`.
        let direct = path.iter().enumerate().filter(|(n, step)| *n == 0 || *step != "element");
        let direct = Vec::from_iter(direct.map(|(_, step)| step.clone()));
        let overlaps = |used: &Vec<String>| {
            [&path, &direct].iter().any(|path| used.starts_with(path) || path.starts_with(used))
        };
        match users.iter().find(|(.., expr)| names_in(expr).iter().any(overlaps)) {
            Some((class, user, _)) => {
                Err(Error::of(*class, format!("{user} uses {}. Drop that first", dotted(name))))
            }
            None => Ok(()),
        }
    }

    pub(super) fn fields_of(&mut self, parent: &[Ident]) -> Result<&mut Vec<Field>> {
        match parent.iter().try_fold(&mut self.schema, |outer, part| outer.step(&part.value)) {
            Some(FieldType::Struct { fields }) => Ok(fields),
            Some(_) => Err(Error::statement(format!(
                "{} is not a struct. The items of an array are its `element`",
                dotted(parent)
            ))),
            None => Err(not_found(parent)),
        }
    }

    /// The fields that a column is among, and its position there.
    fn find(&mut self, name: &[Ident]) -> Result<(&mut Vec<Field>, usize)> {
        let (last, parent) = name.split_last().ok_or_else(|| not_found(name))?;
        let fields = self.fields_of(parent)?;
        let position = fields.iter().position(|field| field.is_called(&last.value));
        Ok((fields, position.ok_or_else(|| not_found(name))?))
    }
}

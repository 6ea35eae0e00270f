//! The table functions: metadata as relations.

mod files;
mod history;
mod last_step;
mod listed_partitions;
mod partition_predicate;
mod partitions;
mod range;

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::{Expr, LogicalPlan, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use limno_index::batch_of;
use limno_types::Result;

pub use self::files::files;
pub use self::history::history;
pub use self::last_step::LastStep;
pub use self::listed_partitions::listed_partitions;
pub use self::partitions::partitions;
pub use self::range::range;
use crate::operators::KnownRowsExec;
use crate::relation::{Relation, declared_type};
use crate::scan::{can_evaluate, partition_only};
use crate::table::Table;

/// What a query asks of a listing.
struct Wanted<'a> {
    state: &'a dyn Session,
    /// Positions in the listing's columns.
    columns: Vec<usize>,
    /// Conditions on the table's partition keys, which the listing must apply.
    filters: &'a [Expr],
    limit: Option<usize>,
}

/// A relation that is made from one table's metadata.
#[async_trait]
trait Listing: Debug + Send + Sync + 'static {
    /// Whether the table's partition keys are among the columns.
    const HAS_KEYS: bool;

    /// The wanted columns of some runs of rows, each with its length.
    async fn list(
        &self,
        table: &Arc<Table>,
        wanted: &Wanted<'_>,
    ) -> Result<Vec<(Vec<ArrayRef>, usize)>>;
}

#[derive(Debug)]
struct Listed<L> {
    listing: L,
    name: String,
    table: Arc<Table>,
    schema: SchemaRef,
}

/// `fields` are spelled as they are shown.
fn listed(
    function: &str,
    table: Arc<Table>,
    fields: Vec<Field>,
    listing: impl Listing,
) -> Result<Relation> {
    let names = fields.iter().map(|field| field.name().clone()).collect();
    let fields =
        fields.into_iter().map(|field| field.clone().with_name(field.name().to_lowercase()));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let name = format!("{function}({})", table.scan_name());
    let keys =
        Vec::from_iter(table.schema().keys().map(|key| (key.name.clone(), declared_type(key))));
    let mut relation =
        Relation::scan(name.clone(), Listed { listing, name, table, schema }, names)?;
    // A key is compared by its collation here too.
    for (name, column_type) in relation.names.iter().zip(&mut relation.types) {
        let key = keys.iter().find(|(key, known)| key == name && known.values.has_collation());
        key.iter().for_each(|(_, known)| *column_type = known.clone());
    }
    Ok(relation)
}

#[async_trait]
impl<L: Listing> TableProvider for Listed<L> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::common::Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match L::HAS_KEYS
            && can_evaluate(filter)
            && partition_only(&self.table, filter)
        {
            true => TableProviderFilterPushDown::Exact,
            false => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
        let columns =
            projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let runs =
            self.listing.list(&self.table, &Wanted { state, columns, filters, limit }).await?;
        let batches =
            runs.into_iter().map(|(columns, rows)| batch_of(schema.clone(), columns, rows));
        let batches = batches.collect::<Result<Vec<_>, _>>()?;
        Ok(Arc::new(KnownRowsExec::new(self.name.clone(), schema, &batches)))
    }
}

/// The partition keys as they are spelled.
fn key_fields(table: &Table) -> Vec<Field> {
    let keys = table.schema().keys();
    keys.map(|key| key.field().with_name(&key.name)).collect()
}

/// A column of ours, which gives way to a partition key of the same name.
fn metadata_field(table: &Table, name: &str, data_type: DataType) -> Field {
    let mut name = name.to_owned();
    while table.column(&name).is_some_and(|column| table.schema().is_partition(column)) {
        name.push_str("_2");
    }
    Field::new(name, data_type, true)
}

pub fn timestamp_type(time_zone: &str) -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some(time_zone.into()))
}

pub fn timestamps(millis: &Int64Array, time_zone: &str) -> ArrayRef {
    let micros: TimestampMicrosecondArray = millis.unary_opt(|millis| millis.checked_mul(1000));
    Arc::new(micros.with_timezone(time_zone))
}

pub(crate) fn is_last_step(node: &LogicalPlan) -> bool {
    LastStep::of(node).is_some()
}

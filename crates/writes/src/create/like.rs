//! CREATE TABLE … LIKE: spells out what the new table takes from its source.

use limno_catalog::StoredHive;
use limno_delta::properties::MAPPING_MODE;
use limno_delta::{Field, Metadata};
use limno_plan::build::table as all_of;
use limno_plan::{Ident, NewTable, ObjectName, TableName, Write};
use limno_resolver::{Context, Named, Surroundings};
use limno_types::Result;

use crate::definition::columns::storable;

/// The statement as if it had listed the source's columns and clauses. A Delta table also starts
/// from a definition, whose properties need not be ones that a statement could set.
pub(super) async fn spell_out(
    context: &Context,
    write: &Write,
    stated: &NewTable,
    source: &ObjectName,
    has_format: bool,
) -> Result<(NewTable, Metadata)> {
    let mut table = NewTable {
        location: stated.location.clone(),
        properties: stated.properties.clone(),
        layout: stated.layout.clone(),
        is_data_source: stated.is_data_source,
        ..NewTable::new(stated.creation)
    };
    let name = TableName::newest(source.clone());
    let definition = match context.resolve(source, &Surroundings::default()).await? {
        Named::Hive(_, stored) => {
            let keeps_format =
                !has_format && context.names.path_of(&write.table.name).await?.is_none();
            take_layout(&mut table, &stored, keeps_format);
            table.buckets = stored.buckets.clone().filter(|_| table.layout.is_some());
            definition_of_hive(&stored)?
        }
        Named::Delta(..) => like_delta(context, &name, &mut table).await?,
        Named::Path { format, .. } if format == "delta" => {
            like_delta(context, &name, &mut table).await?
        }
        Named::View(_) | Named::Path { .. } => {
            let rows = context.plan_query(&all_of(name)).await?;
            let columns = rows.names.iter().zip(rows.plan.schema().fields());
            let fields =
                columns.map(|(name, it)| Ok(Field::new(name, storable(name, it.data_type())?)));
            Metadata::new(fields.collect::<Result<_>>()?, Vec::new())?
        }
    };
    table.columns = definition.fields()?.fields().to_vec();
    table.partitioning = definition.partition_columns.clone().unwrap_or_default();
    Ok((table, definition))
}

async fn like_delta(context: &Context, name: &TableName, new: &mut NewTable) -> Result<Metadata> {
    let source = context.require_table(name, "LIKE").await?;
    let snapshot = source.delta("LIKE")?;
    if new.layout.take().is_some() {
        context.tables.storage.warnings().add(format!(
            "a table LIKE the Delta table {} is a Delta table too, as in Spark. For another format, \
             list its columns",
            name.name
        ));
    }
    let paths = snapshot.clustering_names().await?.into_iter();
    new.clustering = paths.map(|path| path.iter().map(Ident::new).collect()).collect();
    Ok(snapshot.blank_definition()?)
}

/// With `keeps_format`, the statement has no format, or only USING hive.
fn take_layout(new: &mut NewTable, source: &StoredHive, keeps_format: bool) {
    let is_taken = match &new.layout {
        None => keeps_format,
        Some(_) if keeps_format => source.layout.format.classes().is_some(),
        Some(own) => {
            new.is_data_source && source.is_data_source && own.format == source.layout.format
        }
    };
    if is_taken {
        new.is_data_source &= source.is_data_source;
        let mut layout = source.layout.clone();
        layout.options.retain(|key, _| !key.eq_ignore_ascii_case("path"));
        new.layout = Some(layout);
    }
}

/// That of a Delta table which is modelled on a Hive table.
pub(super) fn definition_of_hive(source: &StoredHive) -> Result<Metadata> {
    // Nothing has held a Hive table's rows to NOT NULL.
    let columns = source.columns.iter().map(|field| Field { nullable: true, ..field.clone() });
    let mut metadata = Metadata::new(columns.collect(), source.partitioning.clone())?;
    metadata.description.clone_from(&source.comment);
    source.properties.iter().for_each(|(key, value)| metadata.set_property(key, value));
    // Its files have their columns under the plain names.
    metadata.unset_property(MAPPING_MODE);
    Ok(metadata)
}

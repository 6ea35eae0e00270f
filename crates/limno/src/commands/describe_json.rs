//! DESCRIBE EXTENDED … AS JSON: the same facts as one object, with Spark's keys.

use arrow::array::RecordBatch;
use limno_exec::rows::text_rows;
use limno_exec::table::{Concrete, Table};
use limno_plan::{Describe, StoredView};
use limno_resolver::{Context, Named, Surroundings};
use limno_types::{Result, SparkType, shown_value, without_secrets};
use serde_json::{Map, Value, json};

use super::information;
use super::show::stored_view;

type Object = Map<String, Value>;

/// Those of [`information`] that are plain text, with their keys.
const FACTS: [(&str, &str); 11] = [
    ("Type", "type"),
    ("Provider", "provider"),
    ("Comment", "comment"),
    ("Location", "location"),
    ("Serde Library", "serde_library"),
    ("InputFormat", "input_format"),
    ("OutputFormat", "output_format"),
    ("Partition Provider", "partition_provider"),
    ("View Text", "view_text"),
    ("View Original Text", "view_original_text"),
    ("View Catalog and Namespace", "view_catalog_and_namespace"),
];

pub(super) async fn answer(context: &Context, describe: &Describe) -> Result<RecordBatch> {
    let Describe { table: name, partition, .. } = describe;
    let (mut all, mut comments, mut required) = (Object::new(), Vec::new(), Vec::new());
    let last = name.name.0.last().map(|part| without_secrets(&part.value)).unwrap_or_default();
    let named = context.resolve(&name.name, &Surroundings::default()).await?;
    if matches!(&named, Named::Delta(..) | Named::Hive(..))
        || matches!(&named, Named::Path { format, .. } if format == "delta")
    {
        let table = context.require_table(name, "DESCRIBE").await?;
        comments.extend(table.schema().columns.iter().map(|column| column.comment.clone()));
        required = table.required_columns()?;
        of_table(&table, &mut all).await?;
    }
    let place = match named {
        Named::Delta(full, _) | Named::Hive(full, _) => Some(full.parts()),
        Named::Path { .. } => None,
        Named::View(_) => {
            put(&mut all, "type", "VIEW");
            Some(match stored_view(context, &name.name).await? {
                Some((full, view)) => {
                    comments.extend(view.columns.iter().map(|column| column.comment.clone()));
                    of_view(&view, &mut all);
                    full.parts()
                }
                None => ["system".to_owned(), "session".to_owned(), last.clone()],
            })
        }
    };
    put(&mut all, "table_name", last);
    if let Some([catalog, database, table]) = place {
        put(&mut all, "catalog_name", catalog);
        put(&mut all, "namespace", [database.clone()]);
        put(&mut all, "schema_name", database);
        put(&mut all, "table_name", table);
    }
    let mut facts = information::of_table(context, name, true).await?;
    if !partition.is_empty() {
        let [own, _] = information::of_partition(context, name, partition).await?;
        facts.extend(own);
        let values = partition.iter().filter_map(|(key, value)| {
            Some((key.lower(), information::spelling(value.as_ref()?).into()))
        });
        put(&mut all, "partition_values", Object::from_iter(values));
    }
    for (label, value) in facts {
        let key = FACTS.iter().find(|(known, _)| *known == label);
        all.extend(key.map(|(_, key)| ((*key).to_owned(), value.into())));
    }
    let rows = context.plan_query(&limno_plan::build::table(name.clone())).await?;
    let columns = rows.names.iter().zip(&rows.types).enumerate().map(|(n, (name, column))| {
        let comment = comments.get(n).and_then(Option::as_deref);
        field(name, &column.values, column.is_nullable && !required.contains(name), comment)
    });
    put(&mut all, "columns", Vec::from_iter(columns));
    text_rows(["json_metadata"], vec![[Some(Value::from(all).to_string())]])
}

fn put(object: &mut Object, key: &str, value: impl Into<Value>) {
    object.insert(key.to_owned(), value.into());
}

/// As in Spark, a list with nothing in it is left out.
fn put_list(object: &mut Object, key: &str, items: Vec<String>) {
    object.extend((!items.is_empty()).then(|| (key.to_owned(), items.into())));
}

fn put_pairs<'a>(
    object: &mut Object,
    key: &str,
    pairs: impl IntoIterator<Item = (&'a String, &'a String)>,
) {
    let shown = pairs.into_iter().map(|(key, value)| (key.clone(), shown_value(key, value).into()));
    let shown = Object::from_iter(shown);
    object.extend((!shown.is_empty()).then(|| (key.to_owned(), shown.into())));
}

async fn of_table(table: &Table, all: &mut Object) -> Result<()> {
    put_list(all, "partition_columns", table.schema().keys().map(|key| key.name.clone()).collect());
    put_list(all, "clustering_columns", table.format.clustering_columns().await?);
    let Concrete::Hive(_, entry) = table.format.concrete() else {
        put_pairs(all, "table_properties", &table.format.properties().unwrap_or_default());
        return Ok(());
    };
    put_pairs(all, "table_properties", &entry.stored.properties);
    put_pairs(all, "storage_properties", &entry.stored.layout.options);
    if let Some(buckets) = &entry.stored.buckets {
        put(all, "num_buckets", buckets.count);
        put_list(all, "bucket_columns", buckets.columns.clone());
        put_list(all, "sort_columns", buckets.sorted_by.iter().map(|it| it.name.clone()).collect());
    }
    Ok(())
}

fn of_view(view: &StoredView, all: &mut Object) {
    put_list(all, "view_query_output_columns", view.query_columns.clone());
    put_pairs(all, "table_properties", &view.properties);
}

fn field(name: &str, values: &SparkType, is_nullable: bool, comment: Option<&str>) -> Value {
    let mut object = Object::new();
    put(&mut object, "name", name);
    put(&mut object, "type", type_object(values));
    put(&mut object, "nullable", is_nullable);
    comment.into_iter().for_each(|text| put(&mut object, "comment", without_secrets(text)));
    object.into()
}

fn type_object(values: &SparkType) -> Value {
    match values {
        SparkType::String | SparkType::Char(_) | SparkType::Varchar(_) => {
            json!({"name": "string", "collation": "UTF8_BINARY"})
        }
        SparkType::Collated(collation) => {
            json!({"name": "string", "collation": collation.to_string()})
        }
        SparkType::Decimal(precision, scale) => {
            json!({"name": "decimal", "precision": precision, "scale": scale})
        }
        SparkType::Timestamp => json!({"name": "timestamp_ltz"}),
        SparkType::Interval(fields) => {
            let units = fields.to_string();
            let (start, end) = units.split_once(" to ").unwrap_or((&units, &units));
            json!({"name": "interval", "start_unit": start, "end_unit": end})
        }
        SparkType::Array(item) => {
            json!({"name": "array", "element_type": type_object(item), "element_nullable": true})
        }
        SparkType::Map(key, value) => json!({
            "name": "map",
            "key_type": type_object(key),
            "value_type": type_object(value),
            "value_nullable": true,
        }),
        SparkType::Struct(fields) => {
            let fields = fields
                .iter()
                .map(|it| field(&it.name, &it.values, it.is_nullable, it.comment.as_deref()));
            json!({"name": "struct", "fields": Vec::from_iter(fields)})
        }
        other => json!({"name": other.to_string()}),
    }
}

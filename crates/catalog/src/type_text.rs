//! A table's columns and types, as CREATE TABLE spells them.

use limno_delta::fields::key;
use limno_delta::{Field, FieldType, Identity};
use limno_types::{quote_name, quote_string, without_secrets};

pub fn column_text(field: &Field) -> String {
    let declared = field.text(key::DECLARED_TYPE);
    // The names of a struct's fields keep their case.
    let spelled =
        |text: &str| if text.contains(':') { text.to_owned() } else { text.to_uppercase() };
    let words = [
        Some(quote_name(&field.name)),
        Some(declared.map_or_else(|| type_text(&field.field_type), spelled)),
        (!field.nullable).then(|| "NOT NULL".to_owned()),
        field.text(key::DEFAULT).map(|sql| format!("DEFAULT {}", without_secrets(sql))),
        field.text(key::GENERATED).map(|sql| format!("GENERATED ALWAYS AS ({sql})")),
        field.identity().ok().flatten().map(
            |Identity { start, step, takes_given_values, .. }| {
                let when = if takes_given_values { "BY DEFAULT" } else { "ALWAYS" };
                format!("GENERATED {when} AS IDENTITY (START WITH {start} INCREMENT BY {step})")
            },
        ),
        field
            .text(key::COMMENT)
            .map(|text| format!("COMMENT {}", quote_string(&without_secrets(text)))),
    ];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}

pub fn type_text(field_type: &FieldType) -> String {
    match field_type {
        FieldType::Struct { fields } => {
            format!("STRUCT<{}>", Vec::from_iter(fields.iter().map(column_text)).join(", "))
        }
        FieldType::Array { element_type, .. } => format!("ARRAY<{}>", type_text(element_type)),
        FieldType::Map { key_type, value_type, .. } => {
            format!("MAP<{}, {}>", type_text(key_type), type_text(value_type))
        }
        FieldType::Named(name) => match name.as_str() {
            "byte" => "TINYINT".to_owned(),
            "short" => "SMALLINT".to_owned(),
            "integer" => "INT".to_owned(),
            "long" => "BIGINT".to_owned(),
            other => other.to_uppercase(),
        },
        FieldType::Other(custom) => serde_json::from_value(custom["sqlType"].clone())
            .ok()
            .filter(|stored| !matches!(stored, FieldType::Other(_)))
            .map_or_else(|| custom.to_string(), |stored| type_text(&stored)),
    }
}

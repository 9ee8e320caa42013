//! Annotations that Arrow has no type for, to and from field metadata.

use std::collections::HashMap;

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field};
use serde_json::{Value, json};

use super::stored::StoredField;
use crate::metadata::{Annotation, Element};

// The first two keys are those that other Arrow libraries use.
pub const FIELD_ID: &str = "PARQUET:field_id";
pub const TIME_IN_UTC: &str = "adjusted_to_utc";
const LOGICAL_TYPE: &str = "PARQUET:logical_type";

const WELL_KNOWN_BINARY: &str = "geoarrow.wkb";
/// What Parquet means by no coordinate system, and how it says that the system is unknown.
const USUAL_CRS: &str = "OGC:CRS84";
const UNKNOWN_CRS: &str = "srid:0";
const EDGES: [&str; 5] = ["spherical", "vincenty", "thomas", "andoyer", "karney"];

static NAMES: [(Annotation, &str, &str); 6] = [
    (Annotation::Uuid, EXTENSION_TYPE_NAME_KEY, "arrow.uuid"),
    (Annotation::Json, EXTENSION_TYPE_NAME_KEY, "arrow.json"),
    (Annotation::Variant, EXTENSION_TYPE_NAME_KEY, "arrow.parquet.variant"),
    (Annotation::Enum, LOGICAL_TYPE, "ENUM"),
    (Annotation::Bson, LOGICAL_TYPE, "BSON"),
    (Annotation::File, LOGICAL_TYPE, "FILE"),
];

fn suits(annotation: &Annotation, data_type: &DataType) -> bool {
    match annotation {
        Annotation::Uuid => *data_type == DataType::FixedSizeBinary(16),
        Annotation::Json | Annotation::Enum => *data_type == DataType::Utf8,
        Annotation::Bson | Annotation::Spatial { .. } => *data_type == DataType::Binary,
        Annotation::Variant | Annotation::File => matches!(data_type, DataType::Struct(_)),
        Annotation::Time { .. } => matches!(data_type, DataType::Time32(_) | DataType::Time64(_)),
        _ => false,
    }
}

pub fn field_metadata(element: &Element, data_type: &DataType, stored: Option<StoredField>) -> HashMap<String, String> {
    let mut metadata = HashMap::new();
    let mut set = |key: &str, value: &str| drop(metadata.insert(key.to_owned(), value.to_owned()));
    match element.annotation.as_ref().filter(|annotation| suits(annotation, data_type)) {
        None | Some(Annotation::Time { utc: false, .. }) => {}
        Some(Annotation::Time { .. }) => set(TIME_IN_UTC, ""),
        Some(Annotation::Spatial { crs, edges }) => {
            set(EXTENSION_TYPE_NAME_KEY, WELL_KNOWN_BINARY);
            set(EXTENSION_TYPE_METADATA_KEY, &spatial_json(crs.as_deref(), *edges));
        }
        Some(annotation) => {
            for (_, key, name) in NAMES.iter().filter(|(named, ..)| named == annotation) {
                set(key, name);
                if *key == EXTENSION_TYPE_NAME_KEY {
                    set(EXTENSION_TYPE_METADATA_KEY, "");
                }
            }
        }
    }
    if let Some(stored) = stored {
        let holds = |key: &str| !key.starts_with("ARROW:extension:") || stored.keeps_its_storage();
        stored.metadata().filter(|(key, _)| holds(key)).for_each(|(key, value)| set(key, value));
    }
    if let Some(id) = element.field_id.filter(|&id| id >= 0) {
        set(FIELD_ID, &id.to_string());
    }
    metadata
}

fn spatial_json(crs: Option<&str>, edges: Option<i32>) -> String {
    let mut described = json!({});
    if crs != Some(UNKNOWN_CRS) {
        described["crs"] = crs.filter(|crs| !crs.is_empty()).unwrap_or(USUAL_CRS).into();
    }
    if let Some(edges) = edges {
        described["edges"] = EDGES.get(edges as usize).map_or(edges.into(), |&name| name.into());
    }
    described.to_string()
}

/// The annotation that a field's metadata asks for.
pub fn annotation_of(field: &Field) -> Option<Annotation> {
    let named = NAMES.iter().find(|(_, key, name)| field.metadata().get(*key).is_some_and(|held| held == name));
    let spatial = || (field.extension_type_name() == Some(WELL_KNOWN_BINARY)).then(|| spatial_annotation(field));
    named.map(|(annotation, ..)| annotation.clone()).or_else(spatial).filter(|found| suits(found, field.data_type()))
}

fn spatial_annotation(field: &Field) -> Annotation {
    let described: Value =
        serde_json::from_str(field.extension_type_metadata().unwrap_or_default()).unwrap_or_default();
    let crs = match &described["crs"] {
        Value::Null => Some(UNKNOWN_CRS.to_owned()),
        Value::String(name) => Some(name.clone()).filter(|name| name != USUAL_CRS),
        definition => Some(definition.to_string()),
    };
    let edges = &described["edges"];
    let number = EDGES.iter().position(|name| edges == name).map(|known| known as i64).or(edges.as_i64());
    Annotation::Spatial { crs, edges: number.map(|number| number as i32) }
}

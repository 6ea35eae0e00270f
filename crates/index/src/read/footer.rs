//! Column statistics from a Parquet footer, with an entry for each row group.

use arrow::array::{Array, ArrayRef, BooleanArray, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::nullif;
use arrow::datatypes::{DataType, FieldRef};
use limno_storage::ParquetFile;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{SortOrder, Type as PhysicalType};
use parquet::file::statistics::Statistics;

use super::conform::find_field;
use super::{DataReader, convert_stored};
use crate::stats::float_lower_bounds;
use crate::{ColumnStats, is_valid};

enum Stored {
    /// The file predates the column.
    Absent,
    Leaf(usize, FieldRef),
    /// Not a plain leaf.
    Other,
}

impl DataReader {
    pub(super) fn footer_stats(&self, file: &ParquetFile, path: &[usize]) -> ColumnStats {
        let data_type = self.table.data_type(path);
        let unknown = ColumnStats::unknown(&data_type, self.row_groups.len());
        match self.locate(file, path) {
            Stored::Absent => ColumnStats { null_count: self.row_group_live_rows(), ..unknown },
            Stored::Other => unknown,
            Stored::Leaf(leaf, field) => {
                let bounded =
                    limno_storage::catch_panic(|| self.bounds(file, leaf, &field, &data_type));
                let null_count = self.null_counts(file, leaf);
                ColumnStats { null_count, ..bounded.ok().flatten().unwrap_or(unknown) }
            }
        }
    }

    fn locate(&self, file: &ParquetFile, path: &[usize]) -> Stored {
        let mut level = DataType::Struct(file.schema().fields().clone());
        let mut found: Vec<FieldRef> = Vec::new();
        for column in self.table.along(path) {
            let DataType::Struct(fields) = &level else { return Stored::Other };
            let Some(position) = find_field(fields, column) else { return Stored::Absent };
            found.push(fields[position].clone());
            level = fields[position].data_type().clone();
        }
        let leaf = file.leaves().iter().position(|leaf| {
            leaf.max_rep_level() == 0
                && leaf.path().parts().iter().eq(found.iter().map(|f| f.name()))
        });
        leaf.zip(found.pop()).map_or(Stored::Other, |(leaf, field)| Stored::Leaf(leaf, field))
    }

    fn null_counts(&self, file: &ParquetFile, leaf: usize) -> Int64Array {
        let counts = chunk_stats(file, leaf).zip(&self.row_groups).map(|(stats, group)| {
            let stored_rows = group.rows.end - group.rows.start;
            match stats?.null_count_opt()? {
                nulls if nulls == stored_rows => Some(group.live_rows as i64),
                nulls if nulls == 0 || group.live_rows == stored_rows => Some(nulls as i64),
                _ => None,
            }
        });
        counts.collect()
    }

    fn bounds(
        &self,
        file: &ParquetFile,
        leaf: usize,
        field: &FieldRef,
        data_type: &DataType,
    ) -> Option<ColumnStats> {
        let descriptor = &file.leaves()[leaf];
        if descriptor.physical_type() == PhysicalType::INT96
            || self.calendar.affects(field.data_type())
        {
            return None;
        }
        // Old writers compared bytes as signed, in fields that are now deprecated.
        let old_order_holds = descriptor.sort_order() == SortOrder::SIGNED
            && !matches!(
                descriptor.physical_type(),
                PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY
            );
        let each = |test: &dyn Fn(&Statistics) -> bool| -> BooleanBuffer {
            chunk_stats(file, leaf).map(|stats| stats.is_some_and(test)).collect()
        };
        let untrusted = each(&|stats| stats.is_min_max_deprecated() && !old_order_holds);
        let untrusted = BooleanArray::new(untrusted, None);
        let footer = file.footer();
        let schema = footer.file_metadata().schema_descr();
        let converter = StatisticsConverter::from_column_index(leaf, field, schema).ok()?;
        let typed =
            |stored: ArrayRef| convert_stored(&nullif(&stored, &untrusted).ok()?, data_type).ok();
        let lower = typed(converter.row_group_mins(footer.row_groups()).ok()?)?;
        let upper = typed(converter.row_group_maxes(footer.row_groups()).ok()?)?;
        let whole: BooleanBuffer =
            self.row_groups.iter().map(|g| g.live_rows == g.rows.end - g.rows.start).collect();
        // Only strings and binary values are ever cut short.
        let may_be_cut =
            matches!(data_type, DataType::Utf8 | DataType::Utf8View | DataType::Binary);
        let lower_exact = &whole & &each(&|stats| !may_be_cut || stats.min_is_exact());
        let upper_exact = &whole & &each(&|stats| !may_be_cut || stats.max_is_exact());
        let unknown = ColumnStats::unknown(data_type, lower.len());
        if data_type.is_floating() {
            let (lower, exact) = float_lower_bounds(&lower, false);
            return Some(ColumnStats { lower, lower_exact: &lower_exact & &exact, ..unknown });
        }
        let (lower_exact, upper_exact) =
            (&lower_exact & &is_valid(&lower), &upper_exact & &is_valid(&upper));
        Some(ColumnStats { lower, upper, lower_exact, upper_exact, ..unknown })
    }
}

fn chunk_stats(file: &ParquetFile, leaf: usize) -> impl Iterator<Item = Option<&Statistics>> {
    file.footer().row_groups().iter().map(move |group| group.column(leaf).statistics())
}

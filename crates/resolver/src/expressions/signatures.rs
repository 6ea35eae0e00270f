//! The manual's entries for the functions that the resolver itself expands, since they need more than
//! their arguments' values.

use limno_functions::Signature;

const fn entry(names: &'static str, parameters: &'static str, about: &'static str) -> Signature {
    Signature { names, parameters, about }
}

pub(super) const WINDOWS: &[Signature] = &[
    entry("row_number", "", "The row's position in its partition, from 1."),
    entry("rank", "", "One more than the number of rows that sort before this one."),
    entry("dense_rank", "", "As `rank`, with no gaps after ties."),
    entry("percent_rank", "", "The rank, scaled to run from 0 to 1."),
    entry("cume_dist", "", "The share of rows that sort no later than this one."),
    entry("ntile", "buckets", "Which of so many equal parts the row is in, from 1."),
    entry("lag|lead", "input, [offset], [default]", "A value from an earlier or a later row."),
    entry("nth_value", "input, offset", "The value in one row of the frame, counting from 1."),
];

pub(super) const OF_THE_QUERY: &[Signature] = &[
    entry("current_catalog", "", "The name of the current catalog."),
    entry("current_database|current_schema", "", "The name of the current database."),
    entry("current_user|session_user|user", "", "The name of the user who runs limno."),
    entry("grouping", "key", "1 if the row's grouping set lacks a key, and otherwise 0."),
    entry("grouping_id", "[key…]", "A number with the `grouping` of each key as a bit."),
    entry("input_file_block_length", "", "The size of the row's file, or -1 if it has none."),
    entry("input_file_block_start", "", "0, or -1 if the row is from no file."),
    entry("input_file_name", "", "The URI of the row's file, or '' if it has none."),
    entry("struct", "[expr…]", "A struct whose fields are named as columns would be."),
];

pub(super) const TABLES: &[Signature] = &[
    entry("diff", "table, start, [end], [keys]", "The rows in which two versions differ."),
    entry("files", "table", "A row for each data file, with its statistics."),
    entry("history", "table", "A row for each commit."),
    entry("partitions", "table", "A row for each partition, with typed keys."),
    entry("range", "[start], end, [step]", "Whole numbers, in the column `id`."),
    entry("read_files", "path, [option…]", "The rows of text files and workbooks."),
    entry("table_changes", "table, start, [end]", "The change feed between two versions."),
    entry("table_changes_by_path", "path, start, [end]", "The same, for a table in a folder."),
];

//! VERIFY TABLE, which checks what a log says against the files, and ANALYZE, which mends statistics.

mod file;
mod measure;
mod mend;
mod statistics;

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use foldhash::HashSet;
use futures::TryStreamExt;
use limno_delta::{Field, FileEntry};
use limno_exec::rows::{Rows, text_rows};
use limno_exec::scan::{Piece, Pieces};
use limno_exec::table::Table;
use limno_index::{ColumnPath, TableSchema};
use limno_plan::build::{and, boolean, call, named, select};
use limno_plan::{Ident, Query, TableName};
use limno_resolver::{Context, Surroundings};
use limno_storage::{ErrorKind, at_once, threads};
use limno_types::{Error, Result, counted};

use self::file::Checker;
pub(crate) use self::mend::mend_statistics;
use crate::rows::shape::Check;

/// So many are also in the error, for a caller that sees no rows.
const MOST_QUOTED: usize = 3;

struct Finding {
    kind: &'static str,
    file: Option<String>,
    column: Option<String>,
    detail: String,
}

impl Finding {
    fn new(file: &FileEntry, kind: &'static str, detail: String) -> Self {
        Self { kind, file: Some(file.path.clone()), column: None, detail }
    }

    fn about(self, schema: &TableSchema, path: &[usize]) -> Self {
        let names =
            Vec::from_iter(schema.along(path).into_iter().map(|column| column.name.as_str()));
        Self { column: Some(names.join(".")), ..self }
    }
}

fn data_leaves(schema: &TableSchema) -> Vec<ColumnPath> {
    schema.leaves().into_iter().filter(|path| !schema.is_partition(path[0])).collect()
}

pub async fn verify(context: &Context, name: &TableName, is_full: bool) -> Result<Rows> {
    context.runs_locally("run VERIFY");
    let table = context.require_table(name, "VERIFY").await?;
    let (snapshot, root) = (table.delta("VERIFY")?, table.index.root());
    let checksum = Some(snapshot.checksum_file().relative_to(root));
    let faults = snapshot.checksum_faults().await?.into_iter();
    let faults = faults.map(|detail| Finding {
        kind: "checksum",
        file: checksum.clone(),
        column: None,
        detail,
    });
    let (mut all, mut files) = (Vec::from_iter(faults), snapshot.live_entries().await?);
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    let mut seen = HashSet::default();
    for file in
        files.iter().filter(|file| root.resolve(&file.path).is_ok_and(|it| !seen.insert(it)))
    {
        all.push(Finding::new(
            file,
            "repeated_file",
            "it is live twice, so its rows are too".into(),
        ));
    }
    let required =
        table.required_columns()?.into_iter().filter_map(|it| table.column(&it.to_lowercase()));
    let (paths, required) = (data_leaves(table.schema()), Vec::from_iter(required));
    let checker = Arc::new(Checker { table: table.clone(), reads_rows: is_full, paths, required });
    let jobs = files.into_iter().map(|file| {
        let checker = checker.clone();
        async move { Ok((checker.check(&file).await, file)) }
    });
    let at_a_time = if is_full { threads() } else { root.concurrency() };
    let (mut checked, mut sound) =
        (std::pin::pin!(at_once(at_a_time, Vec::from_iter(jobs))), Vec::new());
    while let Some((outcome, file)) = checked.try_next().await? {
        let (findings, is_readable) = outcome?;
        all.extend(findings);
        if is_readable && is_full {
            sound.push(Piece::of(table.schema(), &file)?);
        }
    }
    if is_full {
        all.extend(broken_constraints(context, name, &table, sound).await?);
    }
    result(&table, all)
}

async fn broken_constraints(
    context: &Context,
    name: &TableName,
    table: &Arc<Table>,
    files: Vec<Piece>,
) -> Result<Vec<Finding>> {
    let metadata = table.delta("VERIFY")?.metadata();
    let mut checks = Check::all_of(metadata)?;
    add_required_parts(metadata.fields()?.fields(), &[], &mut checks);
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let mut pieces = Pieces::new(table.clone(), table.schema(), Vec::new(), files);
    pieces.is_rewritten = false;
    let breaks =
        |check: &Check| call("not", [call("has truth", [check.expr.clone(), boolean(true)])]);
    let query =
        select(checks.iter().map(|check| call("count_if", [breaks(check)])), Query::Bound(0));
    let counts =
        context.plan_in(&query, &Surroundings::binding(name, vec![pieces.relation()?])).await?;
    let counts = context.rows_of(counts).await?;
    let each = checks.iter().zip(counts.columns()).filter_map(|(check, count)| {
        let rows = Some(count.as_primitive::<Int64Type>().value(0)).filter(|rows| *rows > 0)?;
        let detail = format!("{} is broken by {}", check.title, counted(rows as usize, "row"));
        Some(Finding { kind: "constraint", file: None, column: None, detail })
    });
    Ok(each.collect())
}

/// NOT NULL on a struct or on a field inside one, which statistics do not tell.
fn add_required_parts(fields: &[Field], above: &[&str], checks: &mut Vec<Check>) {
    let is_null = |path: &[&str]| call("isnull", [named(path.iter().copied().map(Ident::new))]);
    for field in fields {
        let (path, inner) = ([above, &[&field.name]].concat(), field.field_type.fields());
        if !(field.nullable || above.is_empty() && inner.is_empty()) {
            let has_parent = (!above.is_empty()).then(|| call("not", [is_null(above)]));
            let breaks = and(has_parent.into_iter().chain([is_null(&path)]));
            let title = format!("`{}` NOT NULL", path.join("."));
            checks.extend(breaks.map(|it| Check { title, expr: call("not", [it]), alias: None }));
        }
        add_required_parts(inner, &path, checks);
    }
}

fn result(table: &Table, all: Vec<Finding>) -> Result<Rows> {
    let quoted = all.iter().take(MOST_QUOTED).map(|Finding { kind, file, column, detail }| {
        let place = [("of", column), ("in", file)].into_iter();
        let place = place.filter_map(|(word, name)| Some(format!(" {word} {}", name.as_ref()?)));
        format!("\n  {kind}{}: {detail}", String::from_iter(place))
    });
    let message = format!(
        "the log of {} is not true: VERIFY has {}. ANALYZE TABLE … COMPUTE DELTA STATISTICS mends \
         statistics, and FSCK REPAIR TABLE drops missing files{}",
        table.name,
        counted(all.len(), "finding"),
        String::from_iter(quoted)
    );
    let failure = (!all.is_empty()).then(|| Error::new(ErrorKind::Corrupt, message));
    let rows =
        all.into_iter().map(|it| [Some(it.kind.to_owned()), it.file, it.column, Some(it.detail)]);
    Ok(Rows {
        failure,
        ..Rows::of(text_rows(["finding", "file", "column", "detail"], rows.collect())?)
    })
}

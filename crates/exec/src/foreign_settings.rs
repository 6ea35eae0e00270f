//! The reviewed list of other engines' settings: what a script may SET that limno has no use for.
//!
//! A key that only tunes is accepted. A key that changes answers is accepted with the value that
//! describes limno. Any other key of an engine is refused, since it might change an answer.

use limno_types::{Error, Result};

/// A key that starts otherwise is the user's own, which a script can read back as a variable.
const ENGINES: &str = "databricks. datanucleus. delta. dfs. fs. hadoop. hbase. hive. io. javax. limno. \
    mapred. mapreduce. metastore. orc. parquet. pipelines. spark. textinputformat. tez. yarn.";

/// Resources, plans, the sizes and codecs of files, logs, locks and display. One that ends in `*`
/// stands for all that start so.
const TUNING: &str = "
    dfs.block.size dfs.blocksize dfs.replication io.sort.* io.seqfile.* io.file.buffer.size
    io.compression.codecs orc.compress* orc.stripe.size orc.block.* orc.row.index.stride orc.bloom.*
    parquet.compression* parquet.block.size parquet.page.size parquet.enable.dictionary
    parquet.memory.* parquet.bloom.* tez.* yarn.*

    mapred.child.* mapred.compress.* mapred.inmem.* mapred.job.* mapred.map.* mapred.max.* mapred.min.*
    mapred.output.compress* mapred.queue.* mapred.reduce.* mapred.task.* mapreduce.job.* mapreduce.map.*
    mapreduce.reduce.* mapreduce.task.* mapreduce.framework.name mapreduce.fileoutputcommitter.*
    mapreduce.input.fileinputformat.split.* mapreduce.input.fileinputformat.list-status.*
    mapreduce.output.fileoutputformat.compress* mapred.tasktracker.* mapred.jobtracker.* mapred.fairscheduler.*
    mapreduce.jobtracker.* mapreduce.tasktracker.* mapreduce.client.* mapreduce.shuffle.*

    hive.auto.* hive.cbo.* hive.cli.* hive.compactor.* hive.compute.* hive.convert.join.*
    hive.enforce.* hive.exec.compress.* hive.exec.counters.* hive.exec.max.created.files
    hive.exec.mode.local.* hive.exec.orc.* hive.exec.parallel* hive.exec.reducers.*
    hive.exec.scratchdir hive.exec.stagingdir hive.execution.* hive.explain.* hive.fetch.task.*
    hive.groupby.mapaggr.* hive.groupby.skewindata hive.hadoop.supports.splittable.*
    hive.ignore.mapjoin.hint hive.input.format hive.intermediate.compression.* hive.join.*
    hive.limit.optimize.* hive.limit.pushdown.* hive.llap.* hive.lock.* hive.log.* hive.map.aggr*
    hive.mapjoin.* hive.mapred.local.mem hive.mapred.mode hive.mapred.reduce.* hive.merge.*
    hive.multigroupby.* hive.optimize.* hive.orc.* hive.prewarm.* hive.query.* hive.resultset.*
    hive.server2.* hive.skewjoin.* hive.smbjoin.* hive.spark.* hive.stats.* hive.strict.checks.*
    hive.support.concurrency hive.support.sql11.reserved.keywords hive.tez.* hive.txn.*
    hive.vectorized.* hive.analyze.* hive.async.log.* hive.aux.jars.path hive.blobstore.*
    hive.cache.* hive.counters.* hive.driver.* hive.exec.check.* hive.exec.copyfile.*
    hive.exec.failure.hooks hive.exec.infer.* hive.exec.input.listing.* hive.exec.job.*
    hive.exec.local.* hive.exec.perf.* hive.exec.post.hooks hive.exec.pre.hooks hive.exec.rcfile.*
    hive.exec.show.* hive.exec.submit* hive.exec.tasklog.* hive.exec.temporary.table.storage
    hive.fileformat.check hive.groupby.limit.* hive.hash* hive.heartbeat.* hive.index.*
    hive.io.sarg.* hive.jobname.* hive.limit.row.* hive.load.dynamic.partitions.thread hive.localize.*
    hive.map.groupby.* hive.mapper.* hive.materializedview.rewriting* hive.metastore.client.*
    hive.metastore.batch.* hive.metastore.try.direct.sql* hive.msck.repair.batch.* hive.multi.insert.*
    hive.mv.* hive.new.job.* hive.ppd.* hive.querylog.* hive.reorder.* hive.rpc.* hive.session.*
    hive.transpose.* hive.udtf.auto.progress hive.unlock.* hive.warehouse.subdir.inherit.perms
    hive.zookeeper.*

    spark.app.* spark.broadcast.* spark.cleaner.* spark.cores.* spark.default.parallelism
    spark.driver.* spark.dynamicallocation.* spark.eventlog.* spark.executor.* spark.io.* spark.job.*
    spark.kryo* spark.kubernetes.* spark.locality.* spark.master spark.memory.* spark.network.*
    spark.rdd.* spark.reducer.* spark.rpc.* spark.scheduler.* spark.serializer* spark.shuffle.*
    spark.speculation* spark.storage.* spark.task.* spark.ui.* spark.yarn.*

    spark.sql.adaptive.* spark.sql.autobroadcastjointhreshold spark.sql.broadcasttimeout
    spark.sql.cbo.* spark.sql.cli.* spark.sql.codegen.* spark.sql.constraintpropagation.*
    spark.sql.debug.* spark.sql.exchange.* spark.sql.execution.* spark.sql.files.maxpartition*
    spark.sql.files.maxrecordsperfile spark.sql.files.minpartitionnum spark.sql.files.opencostinbytes
    spark.sql.hive.convertmetastore* spark.sql.hive.filesourcepartitionfilecachesize
    spark.sql.hive.metastorepartitionpruning* spark.sql.inmemorycolumnarstorage.* spark.sql.join.*
    spark.sql.objecthashaggregate.* spark.sql.optimizer.* spark.sql.orc.compression.codec
    spark.sql.orc.enablevectorizedreader spark.sql.orc.filterpushdown spark.sql.orc.impl
    spark.sql.parquet.columnarreaderbatchsize spark.sql.parquet.compression.codec
    spark.sql.parquet.enablevectorizedreader spark.sql.parquet.filterpushdown* spark.sql.repl.*
    spark.sql.sources.bucketing.* spark.sql.sources.parallelpartitiondiscovery.*
    spark.sql.statistics.* spark.sql.streaming.* spark.sql.thriftserver.* spark.sql.ui.*
    spark.sql.legacy.allowhashonmaptype

    spark.databricks.adaptive.* spark.databricks.io.* spark.databricks.optimizer.*
    spark.databricks.photon.* spark.databricks.querywatchdog.* spark.databricks.delta.autocompact.*
    spark.databricks.delta.formatcheck.enabled spark.databricks.delta.merge.enablelowshuffle
    spark.databricks.delta.merge.optimize* spark.databricks.delta.merge.repartitionbeforewrite.*
    spark.databricks.delta.optimize.* spark.databricks.delta.optimizewrite.*
    spark.databricks.delta.preview.enabled spark.databricks.delta.snapshotpartitions
    spark.databricks.delta.stats.skipping spark.databricks.delta.vacuum.logging.enabled
    spark.databricks.delta.vacuum.paralleldelete.*

    max_file_partition_bytes statement_timeout use_cached_result
";

/// Settings that change answers, each with the values that say what limno does.
const FIXED: [(&str, &str); 41] = [
    ("hive.error.on.empty.partition", "false"),
    ("hive.exec.schema.evolution", "true"),
    ("hive.insert.into.external.tables", "true"),
    ("hive.insert.into.multilevel.dirs", "true"),
    ("hive.typecheck.on.insert", "true"),
    ("hive.exec.default.partition.name", "__HIVE_DEFAULT_PARTITION__"),
    ("hive.groupby.orderby.position.alias", "true"),
    ("hive.groupby.position.alias", "true"),
    ("hive.orderby.position.alias", "true"),
    ("hive.support.quoted.identifiers", "column"),
    ("hive.variable.substitute", "true or false"),
    ("legacy_time_parser_policy", "CORRECTED"),
    // A subfolder among a table's files is an error, so neither value can change an answer.
    ("hive.mapred.supports.subdirectories", "true or false"),
    ("mapred.input.dir.recursive", "true or false"),
    ("mapreduce.input.fileinputformat.input.dir.recursive", "true or false"),
    ("spark.databricks.delta.checkLatestSchemaOnRead", "true"),
    ("spark.databricks.delta.replaceWhere.constraintCheck.enabled", "true"),
    ("spark.sql.ansi.doubleQuotedIdentifiers", "false"),
    ("spark.sql.ansi.enforceReservedKeywords", "false"),
    ("spark.sql.caseSensitive", "false"),
    ("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog"),
    ("spark.sql.crossJoin.enabled", "true"),
    ("spark.sql.decimalOperations.allowPrecisionLoss", "true"),
    ("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension"),
    ("spark.sql.files.ignoreCorruptFiles", "false"),
    ("spark.sql.files.ignoreMissingFiles", "false"),
    ("spark.sql.groupByAliases", "true"),
    ("spark.sql.groupByOrdinal", "true"),
    ("spark.sql.legacy.createHiveTableByDefault", "false"),
    ("spark.sql.legacy.ctePrecedencePolicy", "CORRECTED"),
    ("spark.sql.legacy.timeParserPolicy", "CORRECTED"),
    ("spark.sql.mapKeyDedupPolicy", "EXCEPTION"),
    ("spark.sql.orderByOrdinal", "true"),
    ("spark.sql.parquet.binaryAsString", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.parser.quotedRegexColumnNames", "false"),
    ("spark.sql.sources.default", "delta"),
    ("spark.sql.storeAssignmentPolicy", "ANSI"),
    ("spark.sql.timeType.enabled", "true"),
    ("spark.sql.timestampType", "TIMESTAMP_LTZ"),
    ("spark.sql.variable.substitute", "true or false"),
];

/// Spark hands a key that starts so to Hadoop and Hive, without that start.
pub(crate) fn without_hadoop_prefix(key: &str) -> &str {
    key.strip_prefix("spark.hadoop.").unwrap_or(key)
}

/// The value that limno has for a setting that it cannot change.
pub(crate) fn fixed_value(key: &str) -> Option<&'static str> {
    FIXED.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, values)| *values)
}

/// Whether a key is the user's own or only tunes, so that it may have any value.
pub(crate) fn is_free(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let matches =
        |known: &str| known.strip_suffix('*').map_or(known == key, |start| key.starts_with(start));
    TUNING.split_whitespace().any(matches)
        || !ENGINES.split(' ').any(|engine| key.starts_with(engine))
}

/// False if the key is not on the list.
pub(crate) fn accepts(key: &str, value: &str) -> Result<bool> {
    match fixed_value(key) {
        None if value.contains("-Duser.timezone") && key.contains('.') => {
            Err(Error::unsupported(format!("a JVM's time zone in {key} (use SET TIME ZONE)")))
        }
        None => Ok(is_free(key)),
        Some(values) if values.split(" or ").any(|one| one.eq_ignore_ascii_case(value)) => Ok(true),
        Some(values) => Err(Error::unsupported(format!("{key} = {value} (it is always {values})"))),
    }
}

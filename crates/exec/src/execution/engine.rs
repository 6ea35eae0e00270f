//! Sets DataFusion up to behave as Spark does.

use std::sync::Arc;

use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::prelude::SessionConfig;
use limno_storage::threads;

use crate::rules::physical_rules;
use crate::settings::Settings;

pub fn new_state(settings: &Settings, runtime: Arc<RuntimeEnv>) -> SessionState {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    options.execution.target_partitions = threads();
    options.execution.time_zone = Some(settings.time_zone.clone());
    // Our rules replace subtrees with ones whose columns may be declared nullable.
    options.execution.skip_physical_aggregate_schema_check = true;
    // Spark's limit for a broadcast. Below it, one shared hash table beats a shuffle of both sides.
    options.optimizer.hash_join_single_partition_threshold = 10 << 20;
    SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        // The resolver puts functions into a plan itself, and registering them would slow every start.
        .with_table_function_list(SessionStateDefaults::default_table_functions())
        .with_analyzer_rules(Vec::new())
        .with_optimizer_rules(Vec::new())
        .with_physical_optimizer_rules(physical_rules(true))
        .build()
}

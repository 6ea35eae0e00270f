//! Everything that one statement is run with, and the steps from a typed plan to its rows.

mod cluster;
mod dispatch;
mod engine;
mod joins;
mod subqueries;

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::physical_plan::{
    ExecutionPlan, collect, execute_stream, execute_stream_partitioned,
};
use datafusion::physical_planner::PhysicalPlanner;
use futures::{StreamExt, TryStreamExt};
use limno_storage::Storage;
use limno_types::{Result, Secrets};

pub use self::cluster::{Cluster, Journal};
pub use self::dispatch::Dispatcher;
pub use self::engine::new_state;
use crate::files::is_scan_of_files;
use crate::operators::{InOrderExec, Stop, bounded};
use crate::relation::Relation;
use crate::rules::{self, Namer, Planning};
use crate::scan::{Batches, HasJoin};
use crate::settings::Settings;
use crate::tables::Tables;

pub struct Execution {
    pub state: SessionState,
    pub settings: Settings,
    pub tables: Arc<Tables>,
    pub dispatcher: Option<Dispatcher>,
    pub secrets: Arc<Secrets>,
    /// What ran during planning, for EXPLAIN.
    resolved_first: Mutex<Vec<String>>,
    is_only_explained: AtomicBool,
    keeps_order: AtomicBool,
    pub namer: Namer,
    stop: Stop,
}

impl Execution {
    pub fn new(
        state: &SessionState,
        settings: &Settings,
        storage: Storage,
        stop: Stop,
        dispatcher: Option<Dispatcher>,
    ) -> Self {
        let mut state = state.clone();
        state.mark_start_execution();
        Self {
            state,
            settings: settings.clone(),
            tables: Arc::new(Tables::new(storage, settings.clone())),
            dispatcher,
            secrets: Arc::default(),
            resolved_first: Mutex::default(),
            is_only_explained: AtomicBool::new(false),
            keeps_order: AtomicBool::new(false),
            namer: Namer::default(),
            stop,
        }
    }

    /// Fits a resolved plan to the signatures of DataFusion's own functions. It changes no column's type.
    pub fn analyze(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(TypeCoercion::new().analyze(plan, self.state.config_options())?)
    }

    /// Says that the plan will not run, so that no costly part of it is run to make it.
    pub fn only_explain(&self) {
        self.is_only_explained.store(true, Relaxed);
    }

    /// A plan that needs [`Self::start`] before it is executed.
    pub async fn physical_plan(&self, analyzed: LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        self.plan_optimized(rules::optimize(self, analyzed).await?, false).await
    }

    /// `is_written` says that executors will write the rows into files.
    pub async fn plan_optimized(
        &self,
        plan: LogicalPlan,
        is_written: bool,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let plan = rules::large_plans::ease(plan)?;
        let state = self.state_for(&plan)?;
        match &self.dispatcher {
            _ if self.keeps_order() => self.plan_in_order(&state, plan).await,
            Some(dispatcher) => dispatcher.plan(self, &state, plan, is_written).await,
            None => self.plan_here(&state, plan).await,
        }
    }

    async fn plan_in_order(
        &self,
        state: &SessionState,
        plan: LogicalPlan,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let rules = [&[rules::in_order_rule()], state.physical_optimizers()].concat();
        let mut state = SessionStateBuilder::new_from_existing(state.clone())
            .with_physical_optimizer_rules(rules)
            .build();
        state.config_mut().options_mut().execution.target_partitions = 1;
        let plan = self.plan_here(&state, rules::sequences::restart(plan, 0)?).await?;
        Ok(Arc::new(InOrderExec::new(plan, None)))
    }

    async fn plan_here(
        &self,
        state: &SessionState,
        plan: LogicalPlan,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.finish(rules::planner(false).create_physical_plan(&plan, state).await?)
    }

    fn finish(&self, plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(bounded(self.stop.watch(plan)?)?)
    }

    fn state_for(&self, plan: &LogicalPlan) -> Result<Cow<'_, SessionState>> {
        let mut state = Cow::Borrowed(&self.state);
        if plan.exists(|node| Ok(matches!(node, LogicalPlan::Join(_))))? {
            state.to_mut().config_mut().set_extension(Arc::new(HasJoin));
        }
        // Dealing out the batches of a text file would mix up its rows, and gain little: one thread
        // parses it.
        if plan.exists(|node| Ok(is_scan_of_files(node)))? {
            state.to_mut().config_mut().options_mut().optimizer.enable_round_robin_repartition =
                false;
        }
        if self.settings.optimizes() && !has_lambda(plan)? && !rules::large_plans::is_deep(plan) {
            return Ok(state);
        }
        // This rule renumbers an expression's columns, and forgets a lambda's parameters. It also
        // takes quadratic time on a deep plan.
        let mut kept = rules::physical_rules(self.settings.optimizes());
        kept.retain(|rule| rule.name() != "ProjectionPushdown");
        let state = SessionStateBuilder::new_from_existing(state.into_owned())
            .with_physical_optimizer_rules(kept);
        Ok(Cow::Owned(state.build()))
    }

    /// Runs the part of a plan that is for a cluster, if there is one, and gives the rest.
    pub async fn start(&self, plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
        match &self.dispatcher {
            Some(dispatcher) => self.finish(dispatcher.start(self, plan).await?),
            None => Ok(plan),
        }
    }

    /// Says that a cluster, if there is one, cannot do a `deed`.
    pub fn runs_locally(&self, deed: &str) {
        self.dispatcher.iter().for_each(|dispatcher| dispatcher.journal.ran_locally(deed));
    }

    pub async fn collect_plan(&self, plan: Arc<dyn ExecutionPlan>) -> Result<RecordBatch> {
        let plan = self.start(plan).await?;
        let batches = collect(plan.clone(), self.state.task_ctx()).await?;
        Ok(concat_batches(&plan.schema(), &batches)?)
    }

    /// Runs a relation whose rows are few.
    pub async fn rows_of(&self, relation: Relation) -> Result<RecordBatch> {
        self.collect(self.analyze(relation.plan)?).await
    }

    /// Runs a relation, and gives a stream for each thread.
    pub async fn streams(&self, relation: Relation) -> Result<Vec<Batches>> {
        let plan = self.start(self.physical_plan(self.analyze(relation.plan)?).await?).await?;
        let streams = execute_stream_partitioned(plan, self.state.task_ctx())?;
        Ok(streams.into_iter().map(|stream| stream.err_into().boxed()).collect())
    }

    /// Runs a relation, and gives its batches in no order.
    pub async fn stream(&self, relation: Relation) -> Result<(SchemaRef, Batches)> {
        self.batches(self.analyze(relation.plan)?).await
    }

    pub fn resolved_first(&self) -> Vec<String> {
        self.resolved_first.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[async_trait]
impl Planning for Execution {
    fn state(&self) -> &SessionState {
        &self.state
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn namer(&self) -> &Namer {
        &self.namer
    }

    async fn collect(&self, analyzed: LogicalPlan) -> Result<RecordBatch> {
        self.collect_plan(self.physical_plan(analyzed).await?).await
    }

    async fn batches(&self, analyzed: LogicalPlan) -> Result<(SchemaRef, Batches)> {
        let plan = self.start(self.physical_plan(analyzed).await?).await?;
        Ok((plan.schema(), execute_stream(plan, self.state.task_ctx())?.err_into().boxed()))
    }

    fn may_share(&self) -> bool {
        self.dispatcher.is_none() && !self.is_only_explained.load(Relaxed)
    }

    fn note_resolved(&self, note: String) {
        self.resolved_first.lock().unwrap_or_else(PoisonError::into_inner).push(note);
    }

    fn runs_locally(&self, deed: &str) {
        Execution::runs_locally(self, deed);
    }

    fn keep_order(&self) {
        self.keeps_order.store(true, Relaxed);
    }

    fn keeps_order(&self) -> bool {
        self.keeps_order.load(Relaxed)
    }

    fn for_later(&self) -> Box<dyn Planning + Send> {
        Box::new(Self {
            state: self.state.clone(),
            settings: self.settings.clone(),
            tables: self.tables.clone(),
            dispatcher: None,
            secrets: self.secrets.clone(),
            resolved_first: Mutex::default(),
            is_only_explained: AtomicBool::new(false),
            keeps_order: AtomicBool::new(self.keeps_order()),
            namer: self.namer.continued(),
            stop: self.stop.clone(),
        })
    }
}

fn has_lambda(plan: &LogicalPlan) -> Result<bool> {
    let walk = plan.apply_with_subqueries(|node| {
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                Ok(if matches!(part, Expr::Lambda(_)) {
                    TreeNodeRecursion::Stop
                } else {
                    TreeNodeRecursion::Continue
                })
            })
        })
    });
    Ok(walk? == TreeNodeRecursion::Stop)
}

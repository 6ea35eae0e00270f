//! Keeps the first rows of each key.
//!
//! The rows that came are ranked together with the stored rows of their keys. A key is read again from
//! the sources if that is not enough: if it lost a row, or has winners that the result does not show.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{ScalarValue, plan_err};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Window, cast, lit};
use futures::TryStreamExt;
use limno_types::{Error, Result};
use roaring::RoaringTreemap;

use super::linear::follow;
use super::{Change, Edits, Method, Stored};
use crate::changes::{Bag, Signed};
use crate::execution::Execution;
use crate::rules::branches::{Branch, branches, substitute};
use crate::rules::plans::columns;
use crate::rules::{cap, rankings};

const OTHER_WINDOW: &str = "the query has a window other than the first rows of each key";

/// Its expressions are on the window's columns.
pub struct Latest {
    window: Window,
    ranking: WindowFunction,
    limit: usize,
    outputs: Vec<Expr>,
    /// What a winner must pass to be shown.
    condition: Option<Expr>,
}

impl Latest {
    pub(super) fn of(query: &LogicalPlan) -> Result<Method> {
        Ok(match <[Branch; 1]>::try_from(branches(query, columns(query))?) {
            Ok([Branch { leaf: LogicalPlan::Window(window), exprs, filters }]) => {
                Self::recognise(window, exprs, filters).unwrap_or(Method::Recompute(OTHER_WINDOW))
            }
            _ => Method::Recompute(OTHER_WINDOW),
        })
    }

    fn recognise(window: Window, outputs: Vec<Expr>, filters: Vec<Expr>) -> Option<Method> {
        let (kinds, _) = rankings(&window)?;
        let Expr::WindowFunction(ranking) = window.window_expr.first()?.clone().unalias() else {
            return None;
        };
        let mut latest = Self { window, ranking: *ranking, limit: 0, outputs, condition: None };
        let (caps, others): (Vec<Expr>, Vec<Expr>) =
            filters.into_iter().partition(|it| latest.uses_rank(it));
        let limits =
            caps.iter().map(|it| cap(it).filter(|cap| cap.says_no_more).map(|cap| cap.limit));
        latest.limit = limits.collect::<Option<Vec<_>>>()?.into_iter().min()?;
        latest.condition = conjunction(others);
        let is_mixed = |value: &Expr| {
            latest.uses_rank(value)
                && value.column_refs().iter().any(|it| latest.input().schema().has_column(it))
        };
        if kinds.iter().any(|kind| *kind != kinds[0]) || latest.outputs.iter().any(is_mixed) {
            return None;
        }
        Some(match latest.ranking.params.partition_by.iter().all(|key| latest.is_shown(key, &[])) {
            true => Method::Latest(latest),
            false => Method::Recompute("the view does not show the keys of its window"),
        })
    }

    pub(super) fn input(&self) -> &LogicalPlan {
        &self.window.input
    }

    fn uses_rank(&self, value: &Expr) -> bool {
        value.column_refs().iter().any(|column| !self.input().schema().has_column(column))
    }

    /// A value in terms of what is `shown` for each output, if it follows from those not `altered`.
    fn as_shown(&self, value: &Expr, shown: &[Expr], altered: &[usize]) -> Option<Expr> {
        let rewritten = value.clone().transform_down(|part| {
            let is_it = |n: &usize| self.outputs[*n] == part && !altered.contains(n);
            match (0..self.outputs.len()).find(is_it) {
                Some(n) => Ok(Transformed::new(shown[n].clone(), true, TreeNodeRecursion::Jump)),
                None if matches!(part, Expr::Column(_)) => plan_err!("it is not shown"),
                None => Ok(Transformed::no(part)),
            }
        });
        rewritten.ok().map(|it| it.data)
    }

    fn is_shown(&self, value: &Expr, altered: &[usize]) -> bool {
        self.as_shown(value, &self.outputs, altered).is_some()
    }

    /// Of the input's rows: the keys, the orders, the outputs that need no rank, and the condition.
    fn candidates<'a>(&self, input: Bag<'a>) -> Result<Bag<'a>> {
        let params = &self.ranking.params;
        let values = params.partition_by.iter().chain(params.order_by.iter().map(|it| &it.expr));
        let values = values.chain(self.outputs.iter().filter(|output| !self.uses_rank(output)));
        input.select(values.cloned().chain([self.condition.clone().unwrap_or(lit(true))]))
    }

    /// Whether a stored row that stays may get another rank to show.
    fn shows_ranks(&self) -> bool {
        self.limit > 1 && self.outputs.iter().any(|output| self.uses_rank(output))
    }

    /// The same of the stored rows, and their addresses. What is not needed or not shown is NULL.
    fn stored_candidates<'a>(&self, execution: &'a Execution, stored: &Stored) -> Result<Bag<'a>> {
        let window = Bag::new(execution, LogicalPlan::Window(self.window.clone()));
        let types = self.outputs.iter().map(|output| window.type_of(output));
        let types = types.chain([Ok(DataType::Int64)]).collect::<Result<Vec<_>>>()?;
        let rows = Bag::new(execution, stored.rows.plan.clone()).cast(&types)?;
        let ((address, shown), params) = (rows.split_last(), &self.ranking.params);
        let compared = params.partition_by.iter().chain(params.order_by.iter().map(|it| &it.expr));
        let values = compared.map(|value| {
            let found = self.as_shown(value, &shown, &stored.altered);
            found.map_or_else(|| window.null_like(value), Ok)
        });
        let mut values = values.collect::<Result<Vec<_>>>()?;
        for (_, value) in self.outputs.iter().zip(&shown).filter(|(it, _)| !self.uses_rank(it)) {
            values.push(if self.shows_ranks() { value.clone() } else { rows.null_like(value)? });
        }
        rows.select(values.into_iter().chain([lit(true), address]))
    }

    /// Also gives the number of keys that were read again.
    pub async fn edits(
        &self,
        execution: &Execution,
        changes: &[Change],
        mut stored: Stored,
    ) -> Result<(Edits, usize)> {
        let params = &self.ranking.params;
        // A key that is a partition value is stored as it is, unless it is empty.
        let mut text_keys = Vec::new();
        stored.altered.retain(|&output| {
            let key = params.partition_by.iter().position(|key| *key == self.outputs[output]);
            text_keys.extend(key);
            key.is_none()
        });
        if !params.partition_by.iter().all(|key| self.is_shown(key, &stored.altered)) {
            return Err(Error::statement("a key of the window depends on a partition column"));
        }
        let keys = |rows: &Bag| rows.columns()[..params.partition_by.len()].to_vec();
        let change = follow(execution, self.input(), changes)?.map(|rows| self.candidates(rows))?;
        let (touched, came, lost) = match change {
            Signed { came: Some(came), gone: None } => {
                let came = came.held().await?;
                (came.clone(), came.rows, None)
            }
            change => {
                let Some(net) = change.net()? else { return Ok(Default::default()) };
                let net = net.held().await?;
                let lost = net.rows.filter(net.rows.split_last().0.lt(lit(0_i64)))?;
                (net.clone(), net.rows.positive_copies()?, Some(lost))
            }
        };
        if touched.count == 0 {
            return Ok(Default::default());
        }
        for key in text_keys {
            let key = keys(&touched.rows).swap_remove(key);
            let empty = cast(lit(""), touched.rows.type_of(&key)?);
            if touched.rows.filter(key.not_eq(empty).is_not_true())?.held().await?.count > 0 {
                return Err(Error::statement("a partition's key is NULL or empty"));
            }
        }
        let old = self.stored_candidates(execution, &stored)?;
        let old = old.among(&keys(&old), &touched).await?.held().await?.rows;

        let shows_orders =
            params.order_by.iter().all(|it| self.is_shown(&it.expr, &stored.altered));
        let is_plain = self.condition.is_none();
        let doubtful = match () {
            () if shows_orders && is_plain => vec![lost],
            () if shows_orders && self.limit == 1 && !keys(&old).is_empty() => {
                vec![lost, Some(came.join(&keys(&came), JoinType::RightAnti, &old)?)]
            }
            () => vec![Some(touched.rows)],
        };
        let doubtful = doubtful.into_iter().flatten().map(|rows| rows.select(keys(&rows)));
        let doubtful = match Bag::union(doubtful.collect::<Result<Vec<_>>>()?)? {
            Some(all) => Some(all.distinct()?.held().await?).filter(|all| all.count > 0),
            None => None,
        };
        let no_address = || [lit(ScalarValue::Int64(None))];
        let mut all = came.with(no_address())?.and(old.clone())?;
        if let Some(doubtful) = &doubtful {
            let input = Bag::new(execution, self.input().clone());
            let again = self.candidates(input.among(&params.partition_by, doubtful).await?)?;
            all = match &keys(&all)[..] {
                [] => again.with(no_address())?,
                keys => all
                    .join(keys, JoinType::RightAnti, &doubtful.rows)?
                    .and(again.with(no_address())?)?,
            };
        }
        let edits = self.edits_for(&old, &self.winners(&all)?.held().await?.rows).await?;
        Ok((edits, doubtful.map_or(0, |keys| keys.count)))
    }

    /// The candidates that rank within the limit, and then their ranks.
    fn winners<'a>(&self, all: &Bag<'a>) -> Result<Bag<'a>> {
        let (mut ranking, mut columns) = (self.ranking.clone(), all.columns().into_iter());
        let params = &mut ranking.params;
        let compared =
            params.partition_by.iter_mut().chain(params.order_by.iter_mut().map(|it| &mut it.expr));
        compared.zip(&mut columns).for_each(|(value, column)| *value = column);
        let rank = Expr::from(ranking).alias(all.execution.namer.fresh("rank"));
        let window = Window::try_new(vec![rank], Arc::new(all.plan.clone()))?;
        let ranked = Bag::new(all.execution, LogicalPlan::Window(window));
        let (rank, _) = ranked.split_last();
        ranked.filter(rank.clone().lt_eq(lit(self.limit as u64)))?.select(columns.chain([rank]))
    }

    /// The `winners` have the outputs that need no rank, the condition, the address and the rank.
    async fn edits_for(&self, old: &Bag<'_>, winners: &Bag<'_>) -> Result<Edits> {
        let mut values = winners.columns();
        let [passes, address, rank] = <[Expr; 3]>::try_from(values.split_off(values.len() - 3))
            .map_err(|_| Error::internal("the winners lack a column"))?;
        let (mut removed, mut new) =
            (addresses(old, old.split_last().0).await?, winners.filter(passes)?);
        if !self.shows_ranks() {
            removed -= addresses(winners, address.clone()).await?;
            new = new.filter(address.is_null())?;
        }
        let (ranks, mut values) =
            (vec![rank; self.window.schema.fields().len()], values.into_iter());
        let mut outputs = Vec::new();
        for output in &self.outputs {
            match self.uses_rank(output) {
                true => outputs.extend(substitute(
                    std::slice::from_ref(output),
                    &self.window.schema,
                    &ranks,
                )?),
                false => outputs.extend(values.next()),
            }
        }
        Ok(Edits { removed, added: Some(new.select(outputs)?.relation()) })
    }
}

async fn addresses(rows: &Bag<'_>, address: Expr) -> Result<RoaringTreemap> {
    let (_, mut batches) = rows.execution.stream(rows.select([address])?.relation()).await?;
    let mut all = RoaringTreemap::new();
    while let Some(batch) = batches.try_next().await? {
        all.extend(
            batch.column(0).as_primitive::<Int64Type>().iter().flatten().map(|it| it as u64),
        );
    }
    Ok(all)
}

//! Cancels the rows that both came and went.

use datafusion::common::{NullHandling, UnnestOptions};
use datafusion::functions_aggregate::sum::sum;
use datafusion::logical_expr::builder::unnest_with_options;
use datafusion::logical_expr::{Expr, lit};
use limno_types::Result;

use super::Bag;

/// A row's copies are made so many at a time, since there may be billions.
const COPIES_AT_ONCE: i64 = 1024;

/// Rows to add to some others, and rows to take from them. Both have the same columns.
#[derive(Clone, Default)]
pub(crate) struct Signed<'a> {
    pub(crate) came: Option<Bag<'a>>,
    pub(crate) gone: Option<Bag<'a>>,
}

pub(crate) fn exact_key(rows: &Bag, value: Expr) -> Result<Expr> {
    rows.call("exact key", [value])
}

impl<'a> Signed<'a> {
    pub(crate) fn map(self, change: impl Fn(Bag<'a>) -> Result<Bag<'a>>) -> Result<Self> {
        let [came, gone] = [self.came, self.gone].map(|side| side.map(&change).transpose());
        Ok(Self { came: came?, gone: gone? })
    }

    pub(crate) fn sum(all: Vec<Self>) -> Result<Self> {
        let (came, gone): (Vec<_>, Vec<_>) = all.into_iter().map(|it| (it.came, it.gone)).unzip();
        let [came, gone] = [came, gone].map(|side| Bag::union(side.into_iter().flatten()));
        Ok(Self { came: came?, gone: gone? })
    }

    /// All of them, with a last column that is 1 or -1.
    fn weighted(self) -> Result<Option<Bag<'a>>> {
        let sides = [(self.came, 1_i64), (self.gone, -1)].into_iter();
        let sides = sides.filter_map(|(rows, sign)| Some(rows?.with([lit(sign)])));
        Bag::union(sides.collect::<Result<Vec<_>>>()?)
    }

    /// Each different row once, with a last column of how many more copies came than went. That is
    /// never 0.
    pub(crate) fn net(self) -> Result<Option<Bag<'a>>> {
        let Some(all) = self.weighted()? else { return Ok(None) };
        let ((weight, values), types) = (all.split_last(), all.types());
        let keys = values.into_iter().map(|value| exact_key(&all, value));
        let keyed = all.select(keys.chain([Ok(weight)]).collect::<Result<Vec<_>>>()?)?;
        let totals = keyed.group(types.len() - 1, vec![sum(keyed.split_last().0)])?;
        let changed = totals.filter(totals.split_last().0.not_eq(lit(0_i64)))?;
        let values = changed.columns().into_iter().zip(&types).map(|(key, original)| {
            if original.is_floating() { changed.call("float of key", [key]) } else { Ok(key) }
        });
        changed.select(values.collect::<Result<Vec<_>>>()?).map(Some)
    }

    /// The copies that are left after cancelling, with a last column that is positive for those that came.
    pub(crate) fn cancelled(self) -> Result<Option<Bag<'a>>> {
        match self.came.is_some() && self.gone.is_some() {
            true => self.net()?.map(|net| net.copies()).transpose(),
            false => self.weighted(),
        }
    }
}

impl Bag<'_> {
    /// Each row as often as the size of its last column says.
    pub(crate) fn copies(&self) -> Result<Self> {
        let width = self.columns().len();
        let mut rows = self.clone();
        for size in [COPIES_AT_ONCE, 1] {
            let parts = rows.call("in parts", [rows.split_last().0, lit(size)])?;
            rows = rows.select(rows.columns().into_iter().take(width).chain([parts]))?;
            let list = rows.plan.schema().columns().split_off(width);
            let options = UnnestOptions::new().with_null_handling(NullHandling::Drop);
            rows.plan = unnest_with_options(rows.plan, list, options)?;
        }
        rows.select(rows.split_last().1)
    }

    /// Of rows whose last column is a weight, the copies that came, without that column.
    pub(crate) fn positive_copies(&self) -> Result<Self> {
        let copies = self.filter(self.split_last().0.gt(lit(0_i64)))?.copies()?;
        copies.select(copies.split_last().1)
    }
}

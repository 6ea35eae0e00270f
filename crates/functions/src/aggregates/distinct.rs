//! DISTINCT for an aggregate that has none of its own, or that overlooks it under GROUP BY.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::row::{RowConverter, SortField};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature,
};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};

pub(crate) fn deduplicating(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(Deduplicating(function).into())
}

/// The arguments as the state lists them: one as it is, and several as a struct.
pub fn as_one_value(args: &[ArrayRef]) -> ArrayRef {
    if let [only] = args {
        return only.clone();
    }
    let field = |n: usize| Arc::new(Field::new(n.to_string(), args[n].data_type().clone(), true));
    Arc::new(StructArray::from(Vec::from_iter((0..args.len()).map(field).zip(args.to_vec()))))
}

/// The other way round, for a function of so many arguments.
pub fn as_arguments(values: &ArrayRef, count: usize) -> &[ArrayRef] {
    if count == 1 { std::slice::from_ref(values) } else { values.as_struct().columns() }
}

/// Without DISTINCT, it is the aggregate that it holds.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deduplicating(pub(crate) Arc<AggregateUDF>);

impl AggregateUDFImpl for Deduplicating {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if !args.is_distinct {
            return self.0.state_fields(args);
        }
        let none = args.input_fields.iter().map(|field| new_empty_array(field.data_type()));
        let rows =
            DataType::new_list(as_one_value(&Vec::from_iter(none)).data_type().clone(), true);
        Ok(vec![Field::new(format!("{}[rows]", args.name), rows, true).into()])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if !args.is_distinct {
            return self.0.accumulator(args);
        }
        let aggregate = AggregateExprBuilder::new(self.0.clone(), args.exprs.to_vec())
            .schema(Arc::new(args.schema.clone()))
            .alias(args.name)
            .build()?;
        let fields = args.expr_fields.iter().map(|field| SortField::new(field.data_type().clone()));
        let converter = RowConverter::new(fields.collect())?;
        Ok(Box::new(DistinctRows { aggregate, converter, rows: BTreeSet::new(), bytes: 0 }))
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        !args.is_distinct && self.0.groups_accumulator_supported(args)
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        self.0.create_groups_accumulator(args)
    }
}

#[derive(Debug)]
struct DistinctRows {
    aggregate: AggregateFunctionExpr,
    converter: RowConverter,
    /// In order, so that doubles are added the same way each time.
    rows: BTreeSet<Box<[u8]>>,
    bytes: usize,
}

impl DistinctRows {
    fn arguments(&self) -> Result<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        Ok(self.converter.convert_rows(self.rows.iter().map(|row| parser.parse(row)))?)
    }
}

impl Accumulator for DistinctRows {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        for row in self.converter.convert_columns(args)?.iter().map(|row| row.data()) {
            if !self.rows.contains(row) {
                self.bytes += row.len() + size_of::<Box<[u8]>>();
                self.rows.insert(row.into());
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let count = self.aggregate.expressions().len();
        let mut lists = states[0].as_list::<i32>().iter().flatten();
        lists.try_for_each(|values| self.update_batch(as_arguments(&values, count)))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let values = as_one_value(&self.arguments()?);
        Ok(vec![SingleRowListArrayBuilder::new(values).build_list_scalar()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut fresh = self.aggregate.create_accumulator()?;
        fresh.update_batch(&self.arguments()?)?;
        fresh.evaluate()
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}

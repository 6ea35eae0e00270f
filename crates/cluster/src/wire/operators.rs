//! Encodes and decodes one of DataFusion's operators at a time, without its inputs.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::{Result as FusionResult, internal_datafusion_err};
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{PhysicalExpr, WindowExpr};
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt,
    PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{PhysicalExprNode, PhysicalExtensionNode, PhysicalPlanNode};
use prost::Message;

use super::Codec;
use super::same::same_operators;
use crate::{Plan, Result, internal};

/// An operator's inputs, which are encoded as their positions.
struct Inputs<'a>(&'a [Plan]);

impl Codec {
    /// Gives the bytes, and the operator that they decode to.
    pub(crate) fn encode_operator(&self, operator: &Plan) -> Result<(Vec<u8>, Plan)> {
        let inputs: Vec<Plan> = operator.children().into_iter().cloned().collect();
        let mut node = PhysicalPlanNode::try_from_physical_plan_with_converter(
            operator.clone(),
            &self.functions,
            &Inputs(&inputs),
        )?;
        complete_windows(operator, &mut node)?;
        // Once decoded, it would still make its one column.
        if matches!(node.physical_plan_type, Some(PhysicalPlanType::GenerateSeries(_)))
            && operator.schema().fields().is_empty()
        {
            return Err(internal("a range has no column"));
        }
        let bytes = node.encode_to_vec();
        let decoded = self.decode_operator(&bytes, &inputs)?;
        same_operators(operator, &decoded).map(|()| (bytes, decoded))
    }

    pub(crate) fn decode_operator(&self, bytes: &[u8], inputs: &[Plan]) -> Result<Plan> {
        let node = PhysicalPlanNode::decode(bytes).map_err(internal)?;
        Ok(node.try_into_physical_plan_with_converter(
            &self.context,
            &self.functions,
            &Inputs(inputs),
        )?)
    }
}

/// The encoding drops these three details of a window function, and only `Debug` shows them.
fn complete_windows(operator: &Plan, node: &mut PhysicalPlanNode) -> Result<()> {
    let Some(PhysicalPlanType::Window(encoded)) = &mut node.physical_plan_type else {
        return Ok(());
    };
    let whole = operator.downcast_ref().map(WindowAggExec::window_expr);
    let functions: Option<&[Arc<dyn WindowExpr>]> =
        whole.or(operator.downcast_ref().map(BoundedWindowAggExec::window_expr));
    for (function, encoded) in functions.into_iter().flatten().zip(&mut encoded.window_expr) {
        let details = format!("{function:?}");
        if details.contains("filter: Some(") || details.contains("is_reversed: true") {
            return Err(internal("a window function is filtered or reversed"));
        }
        let last = details.split(", partition_by: [").next().unwrap_or_default();
        encoded.ignore_nulls |= last.ends_with("ignore_nulls: true }");
    }
    Ok(())
}

impl PhysicalProtoConverterExtension for Inputs<'_> {
    fn proto_to_execution_plan(
        &self,
        node: &PhysicalPlanNode,
        _: &PhysicalPlanDecodeContext<'_>,
    ) -> FusionResult<Plan> {
        let input = match &node.physical_plan_type {
            Some(PhysicalPlanType::Extension(extension)) if let [position] = extension.node[..] => {
                self.0.get(usize::from(position))
            }
            _ => None,
        };
        input.cloned().ok_or_else(|| internal_datafusion_err!("an operator lacks an input"))
    }

    fn execution_plan_to_proto(
        &self,
        input: &Plan,
        _: &dyn PhysicalExtensionCodec,
    ) -> FusionResult<PhysicalPlanNode> {
        let known = self.0.iter().zip(0..=u8::MAX).find(|(plan, _)| Arc::ptr_eq(plan, input));
        let (_, position) = known.ok_or_else(|| internal_datafusion_err!("an input is hidden"))?;
        let node = PhysicalExtensionNode { node: vec![position], inputs: Vec::new() };
        Ok(PhysicalPlanNode { physical_plan_type: Some(PhysicalPlanType::Extension(node)) })
    }

    fn proto_to_physical_expr(
        &self,
        node: &PhysicalExprNode,
        input: &Schema,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> FusionResult<Arc<dyn PhysicalExpr>> {
        self.default_proto_to_physical_expr(node, input, context)
    }

    fn physical_expr_to_proto(
        &self,
        expr: &Arc<dyn PhysicalExpr>,
        codec: &dyn PhysicalExtensionCodec,
    ) -> FusionResult<PhysicalExprNode> {
        serialize_physical_expr_with_converter(expr, codec, self)
    }
}

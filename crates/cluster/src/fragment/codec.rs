//! Adds fragments to the operators that Ballista can send.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use prost::Message;

use super::{FragmentExec, Program};
use crate::{Plan, internal};

/// No message of Ballista's begins with it, since protobuf has no field 0.
const FRAGMENT: u8 = 0;

#[derive(Debug, Default)]
pub(crate) struct FragmentCodec(BallistaPhysicalExtensionCodec);

impl PhysicalExtensionCodec for FragmentCodec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let [FRAGMENT, program @ ..] = bytes else {
            return self.0.try_decode(bytes, inputs, context, converter);
        };
        let program = Arc::new(Program::decode(program).map_err(internal)?);
        Ok(Arc::new(FragmentExec::new(program, inputs.to_vec())?))
    }

    fn try_encode(
        &self,
        node: Plan,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(fragment) = node.downcast_ref::<FragmentExec>() else {
            return self.0.try_encode(node, bytes, converter);
        };
        bytes.push(FRAGMENT);
        Ok(fragment.program.encode(bytes).map_err(internal)?)
    }
}

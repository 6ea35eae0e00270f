//! What the `cluster` crate needs of the engine. Any of it may change.

use limno_exec::operators::{ExtremesExec, FenceExec, KnownRowsExec, TopNExec};
use limno_exec::portable::{Kind, Kinds};
use limno_exec::scan::{PiecesExec, ScanExec};
use limno_writes::WriteExec;

pub use limno_exec::execution::{Cluster, Journal};
pub use limno_exec::operators::{InOrderExec, bounded, streams_right};
pub use limno_exec::portable::{Exprs, Parcel, Reads, Unpacking, reads_text};
pub use limno_exec::spill::runtime;
pub use limno_functions::{
    decode_aggregate, decode_function, encode_aggregate, encode_function, higher_order_function,
};

/// Our operators that executors can run.
pub const OPERATORS: Kinds = Kinds(&[
    Kind::of::<ScanExec>(),
    Kind::of::<PiecesExec>(),
    Kind::of::<KnownRowsExec>(),
    Kind::of::<ExtremesExec>(),
    Kind::of::<TopNExec>(),
    Kind::of::<WriteExec>(),
    Kind::of::<FenceExec>(),
]);

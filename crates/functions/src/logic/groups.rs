//! Databricks's tests for a group of users. limno has no groups.

use limno_types::Result;

use crate::Typed;
use crate::call::{Call, Function, TEXT, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function("is_account_group_member", "group", "False, as limno has no groups.", is_member),
    function("is_member", "group", "False, as limno has no groups.", is_member),
];

fn is_member(call: &Call) -> Result<Typed> {
    call.taking(&[TEXT])?.rows(|_| false)
}

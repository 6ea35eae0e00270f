//! Chooses the text in a CSV file that is kept from running as a spreadsheet's formula.

use limno::console::export::{has_inner_formula, is_formula, starts_like_formula};

/// What gets a `'` before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    Nothing,
    /// Formulas, but not phone numbers or handles.
    Calls,
    /// All that starts as a formula can.
    Signs,
}

impl Guard {
    pub fn covers(self, text: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Signs => starts_like_formula(text) || has_inner_formula(text),
            Self::Calls => is_formula(text) || has_inner_formula(text),
        }
    }
}

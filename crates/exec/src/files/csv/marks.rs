//! Finds the columns that an export has marked as text.
//!
//! An export quotes only what needs quotes, and one more field in each STRING column that would pass
//! for numbers, dates or booleans: the first such value, or the name if that value needs quotes
//! anyway. A name that needs them too ends in a space instead, as does one like `2024`. Where a file
//! has any other needless quotes, they are its writer's habit and mean nothing.

use super::evidence::Likeness;
use super::layout::Layout;
use super::records::Cell;
use super::spelling::is_typed;
use super::totals::is_total_label;

/// The first value of a column that has a say in its type.
#[derive(Clone, Copy)]
struct First {
    is_marked: bool,
    shows_habit: bool,
    /// That shows a habit, if an earlier chunk turns out to have the first value.
    has_needless_quotes: bool,
}

/// Those of some rows.
pub(super) struct Marks {
    columns: Vec<Option<First>>,
    /// Whether anything but the first values shows that.
    are_habit: bool,
}

impl Marks {
    pub(super) fn new(layout: &Layout) -> Self {
        let is_exported = matches!(layout.dialect.separator.as_deref(), None | Some("," | "\t"));
        let are_habit = layout.header.is_none() || !is_exported;
        Self { columns: vec![None; layout.width], are_habit }
    }

    /// Takes a field that is not NULL.
    #[inline]
    pub(super) fn note(&mut self, layout: &Layout, column: usize, cell: &Cell) {
        if !self.are_habit && (cell.is_quoted || self.columns[column].is_none()) {
            self.weigh(layout, column, cell);
        }
    }

    fn weigh(&mut self, layout: &Layout, column: usize, cell: &Cell) {
        let Some(header) = &layout.header else { return };
        let is_needless = layout.dialect.has_needless_quotes(cell)
            && cell.text.trim() != header.names[column]
            && !is_total_label(&cell.text);
        let has_marked_name = header.are_marked[column];
        let likeness = self.columns[column].is_none().then(|| Likeness::of(&cell.text));
        let (is_marked, shows_habit) = match likeness {
            Some(Likeness::Typed) => {
                let is_marked = match is_typed(&header.names[column]) {
                    true => has_marked_name,
                    false => cell.is_quoted && is_needless != has_marked_name,
                };
                (is_marked, has_marked_name && !is_marked)
            }
            Some(Likeness::Text) => (false, is_needless || has_marked_name),
            Some(Likeness::Either) | None => {
                self.are_habit |= is_needless;
                return;
            }
        };
        self.columns[column] =
            Some(First { is_marked, shows_habit, has_needless_quotes: is_needless });
    }

    /// Takes those of the rows that follow.
    pub(super) fn merge(&mut self, later: Self) {
        self.are_habit |= later.are_habit;
        for (first, later) in self.columns.iter_mut().zip(later.columns) {
            self.are_habit |= first.and(later).is_some_and(|later| later.has_needless_quotes);
            *first = first.or(later);
        }
    }

    pub(super) fn are_habit(&self) -> bool {
        self.are_habit || self.columns.iter().flatten().any(|first| first.shows_habit)
    }

    /// Whether each column is marked.
    pub(super) fn texts(&self) -> impl Iterator<Item = bool> {
        let are_habit = self.are_habit();
        self.columns.iter().map(move |first| !are_habit && first.is_some_and(|it| it.is_marked))
    }
}

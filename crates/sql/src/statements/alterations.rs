//! ALTER and COMMENT ON.

use limno_delta::fields::key;
use limno_plan::{
    Action, Alteration, ColumnChange, Command, Condition, Creation, FieldName, Ident, Kind,
    Lifetime, Naming, NewColumn, ObjectName, Place, Write,
};
use limno_types::{Error, Result, class};

use crate::lexer;
use crate::parser::Parser;

impl Parser<'_, '_> {
    pub(super) fn alteration(&mut self) -> Result<Option<Command>> {
        let (table, alteration) = if self.words("COMMENT ON TABLE") {
            let (table, key) = (self.name()?, "comment".to_owned());
            let alteration = match self.is_comment()? {
                Some(text) => Alteration::SetProperties(vec![(key, text)]),
                None => Alteration::UnsetProperties { keys: vec![key], if_exists: true },
            };
            (table, alteration)
        } else if self.words("COMMENT ON COLUMN") {
            let mut table = self.dotted()?;
            let column = table.split_off(table.len() - 1);
            let change = ColumnChange::Comment(self.is_comment()?);
            (ObjectName(table), Alteration::ChangeColumns(vec![(column, change)]))
        } else if self.database_word("COMMENT ON") {
            let (name, comment) = (self.name()?, self.is_comment()?);
            return Ok(Some(Command::Name(Naming::CommentOnDatabase { name, comment })));
        } else if self.words("ALTER VIEW") {
            let name = self.name()?;
            if let Some(change) = self.property_change("TBLPROPERTIES")? {
                return Ok(Some(Command::Name(Naming::AlterView { name, change })));
            }
            return match self.words("RENAME TO") {
                true => self.rename(Kind::View, name),
                false => self.view(name, Creation::Replace, Lifetime::Stored).map(Some),
            };
        } else if self.words("ALTER TABLE") {
            let name = self.name()?;
            if self.words("RENAME TO") {
                return self.rename(Kind::Table, name);
            }
            if let Some(action) = self.change_of_places()? {
                return Ok(Some(Command::Write(Box::new(Write::new(name, action)))));
            }
            (name, self.table_alteration()?)
        } else {
            return Ok(None);
        };
        Ok(Some(Command::Write(Box::new(Write::new(table, Action::Alter(alteration))))))
    }

    /// `name CHECK (condition)`
    pub(super) fn constraint(&mut self) -> Result<(Ident, Condition)> {
        let name = self.identifier()?;
        self.expect("CHECK")?;
        Ok((name, self.enclosed(Self::condition)?))
    }

    /// `IS 'text'` or `IS NULL`
    pub(super) fn is_comment(&mut self) -> Result<Option<String>> {
        self.expect("IS")?;
        (!self.words("NULL")).then(|| self.string()).transpose()
    }

    fn rename(&mut self, kind: Kind, from: ObjectName) -> Result<Option<Command>> {
        Ok(Some(Command::Name(Naming::Rename { kind, from, to: self.name()? })))
    }

    fn table_alteration(&mut self) -> Result<Alteration> {
        self.refuse(&["SET SERDE", "SET SERDEPROPERTIES", "SET FILEFORMAT"])?;
        if let Some(alteration) = self.key_alteration()? {
            return Ok(alteration);
        }
        Ok(if self.words("ADD COLUMNS") || self.words("ADD COLUMN") {
            let if_not_exists = self.words("IF NOT EXISTS");
            let columns = self.loose_list(|parser| parser.new_column(if_not_exists))?;
            self.cascade_or_restrict();
            Alteration::AddColumns(columns)
        } else if self.words("REPLACE COLUMNS") {
            let columns = self.parenthesized(|parser| {
                parser.identifier().and_then(|name| parser.column(&name.value))
            })?;
            self.cascade_or_restrict();
            Alteration::ReplaceColumns(columns)
        } else if self.words("DROP FEATURE") {
            let name = self.feature_name()?;
            Alteration::DropFeature { name, truncates_history: self.words("TRUNCATE HISTORY") }
        } else if self.words("RENAME COLUMN") {
            let column = self.dotted()?;
            self.expect("TO")?;
            Alteration::RenameColumn(column, self.identifier()?)
        } else if self.words("DROP COLUMNS") || self.words("DROP COLUMN") {
            let if_exists = self.words("IF EXISTS");
            Alteration::DropColumns { names: self.loose_list(Self::dotted)?, if_exists }
        } else if self.words("ALTER") || self.words("CHANGE") {
            self.words("COLUMN");
            let changes = self.column_changes()?;
            self.cascade_or_restrict();
            Alteration::ChangeColumns(changes)
        } else if self.words("SET TBLPROPERTIES") {
            Alteration::SetProperties(self.properties()?)
        } else if self.words("UNSET TBLPROPERTIES") {
            let if_exists = self.words("IF EXISTS");
            Alteration::UnsetProperties { keys: self.parenthesized(Self::property_key)?, if_exists }
        } else if self.words("ADD CONSTRAINT") {
            let (name, condition) = self.constraint()?;
            Alteration::AddConstraint(name, Box::new(condition))
        } else if self.words("DROP CONSTRAINT") {
            let (if_exists, name) = (self.words("IF EXISTS"), self.identifier()?);
            self.cascade_or_restrict();
            Alteration::DropConstraint { name, if_exists }
        } else if self.words("CLUSTER BY") {
            Alteration::ClusterBy(self.clustering_columns()?)
        } else {
            return self.expected("a change, such as ADD COLUMNS or SET TBLPROPERTIES");
        })
    }

    /// Neither makes a difference: columns always reach the partitions that exist, and no other
    /// table's keys are looked at.
    pub(super) fn cascade_or_restrict(&mut self) {
        _ = self.words("CASCADE") || self.words("RESTRICT");
    }

    fn feature_name(&mut self) -> Result<String> {
        let name = self.property_key()?;
        Ok(if self.words("- preview") { name + "-preview" } else { name })
    }

    fn new_column(&mut self, if_not_exists: bool) -> Result<NewColumn> {
        let if_not_exists = self.words("IF NOT EXISTS") || if_not_exists;
        let mut parent = self.dotted()?;
        let name = parent.pop().map(|name| name.value).unwrap_or_default();
        Ok(NewColumn { parent, field: self.column(&name)?, place: self.place()?, if_not_exists })
    }

    fn place(&mut self) -> Result<Option<Place>> {
        if self.words("FIRST") {
            return Ok(Some(Place::First));
        }
        Ok(self.after("AFTER", Self::identifier)?.map(Place::After))
    }

    /// Those of each column in a list.
    fn column_changes(&mut self) -> Result<Vec<(FieldName, ColumnChange)>> {
        let mut all: Vec<(FieldName, ColumnChange)> = Vec::new();
        self.list(|parser| {
            let (span, name) = (parser.span(), parser.dotted()?);
            let overlaps =
                |other: &FieldName| other.iter().zip(&name).all(|(a, b)| a.lower() == b.lower());
            if all.iter().any(|(other, _)| overlaps(other)) {
                let message = "the column is changed twice, or along with a field of it. Use two \
                               statements";
                return Err(Error::of(class::NOT_SUPPORTED_CHANGE_SAME_COLUMN, message).at(span));
            }
            let mut changes = Vec::new();
            while let Some(change) = parser.column_change()? {
                changes.push(change);
            }
            if changes.is_empty() {
                changes = parser.restated_column(&name)?;
            }
            all.extend(changes.into_iter().map(|change| (name.clone(), change)));
            Ok(())
        })?;
        Ok(all)
    }

    /// `None` also where the next word is a column's new name, as `comment` may be.
    fn column_change(&mut self) -> Result<Option<ColumnChange>> {
        self.refuse(&["SET MASK", "DROP MASK", "SET TAGS", "UNSET TAGS"])?;
        let next = self.peek(1);
        let is_last = next.kind == lexer::Kind::End || next.is_any(&[",", "COMMENT", "CASCADE"]);
        Ok(Some(if !next.is_name() && self.words("COMMENT") {
            ColumnChange::Comment(Some(self.string()?))
        } else if self.words("TYPE") || self.words("SET DATA TYPE") {
            ColumnChange::Type(self.typed_field("")?)
        } else if self.words("SET NOT NULL") {
            ColumnChange::Nullable(false)
        } else if self.words("DROP NOT NULL") {
            ColumnChange::Nullable(true)
        } else if self.words("SET DEFAULT") {
            ColumnChange::Default(Some(self.condition()?.text))
        } else if self.words("DROP DEFAULT") {
            ColumnChange::Default(None)
        } else if self.words("SYNC IDENTITY") {
            ColumnChange::SyncIdentity
        } else if is_last || self.ahead("AFTER") {
            return Ok(self.place()?.map(ColumnChange::Move));
        } else {
            return Ok(None);
        }))
    }

    /// Hive's `new_name type [COMMENT '…'] [FIRST | AFTER other]`. What it leaves out stays.
    fn restated_column(&mut self, old: &[Ident]) -> Result<Vec<ColumnChange>> {
        if !self.peek(0).is_name() || !self.peek(1).is_name() {
            return self.expected("a change, such as TYPE, COMMENT or SET NOT NULL");
        }
        let name = self.identifier()?;
        let field = self.column(&name.value)?;
        if field.text(key::GENERATED).is_some() {
            return Err(self.unsupported("making a column a generated one"));
        }
        let text = |key| field.text(key).map(|text| Some(text.to_owned()));
        let is_renamed = old.last().is_some_and(|old| old.lower() != name.lower());
        let changes = [
            Some(ColumnChange::Type(field.clone())),
            text(key::COMMENT).map(ColumnChange::Comment),
            text(key::DEFAULT).map(ColumnChange::Default),
            (!field.nullable).then_some(ColumnChange::Nullable(false)),
            self.place()?.map(ColumnChange::Move),
            is_renamed.then_some(ColumnChange::Rename(name)),
        ];
        Ok(changes.into_iter().flatten().collect())
    }
}

//! The statements on whole catalogs.

use limno_plan::{Command, Creation, Ident, Naming, StoredCatalog};
use limno_types::{Error, Result};

use crate::lexer::Kind;
use crate::parser::Parser;

impl Parser<'_, '_> {
    pub(super) fn catalog_command(&mut self) -> Result<Option<Command>> {
        if self.starts_choice_of_catalog() {
            return Ok(Some(Command::UseCatalog(self.catalog()?)));
        }
        Ok(Some(Command::Name(if self.words("CREATE CATALOG") {
            self.new_catalog()?
        } else if self.words("DROP CATALOG") {
            let (if_exists, name) = (self.words("IF EXISTS"), self.catalog()?);
            let cascade = !self.words("RESTRICT") && self.words("CASCADE");
            Naming::DropCatalog { name, if_exists, cascade }
        } else if self.words("COMMENT ON CATALOG") {
            Naming::CommentOnCatalog { name: self.catalog()?, comment: self.is_comment()? }
        } else {
            return Ok(None);
        })))
    }

    fn starts_choice_of_catalog(&mut self) -> bool {
        let name = self.peek(2);
        (name.is_name() || name.kind == Kind::String)
            && (self.words("USE CATALOG") || self.words("SET CATALOG"))
    }

    /// A catalog's name, which may be a string.
    pub(super) fn catalog(&mut self) -> Result<Ident> {
        let span = self.span();
        if self.peek(0).kind == Kind::String {
            return Ok(Ident { span, ..Ident::new(self.string()?) });
        }
        let only = <[Ident; 1]>::try_from(self.dotted()?).map(|[only]| only);
        only.map_err(|_| Error::statement("a catalog's name has one part").at(span))
    }

    fn new_catalog(&mut self) -> Result<Naming> {
        let (creation, name) = (self.if_not_exists(Creation::New)?, self.catalog()?);
        let mut catalog = StoredCatalog::default();
        loop {
            self.refuse(&["USING SHARE", "DEFAULT COLLATION", "OPTIONS"])?;
            if self.words("COMMENT") {
                catalog.comment = Some(self.string()?);
            } else if self.words("MANAGED LOCATION") {
                catalog.location = Some(self.string()?);
            } else {
                return Ok(Naming::CreateCatalog { name, creation, catalog });
            }
        }
    }
}

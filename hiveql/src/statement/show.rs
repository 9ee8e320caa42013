//! `SHOW` and `DESCRIBE`.

use pilaster_scan::Result;
use sqlparser::tokenizer::Token;

use super::Cursor;
use crate::syntax::{Show, Statement};

impl Cursor<'_> {
    pub(super) fn show(&mut self) -> Result<Show> {
        if self.eat("create table") {
            return self.table_name().map(Show::CreateTable);
        }
        let refusal = self.refuse(&format!("show {}", self.peek()));
        Ok(match self.name()?.as_str() {
            "databases" | "schemas" => Show::Databases { like: self.pattern()? },
            "functions" => Show::Functions { like: self.pattern()? },
            what @ ("tables" | "views") => Show::Tables {
                only_views: what == "views",
                database: self.after("in|from", Self::name)?,
                like: self.pattern()?,
            },
            "partitions" => Show::Partitions { table: self.table_name()?, partition: self.partition()? },
            "columns" => {
                self.expect("in|from")?;
                let mut table = self.table_name()?;
                table.database = self.after("in|from", Self::name)?.or(table.database);
                Show::Columns(table)
            }
            "tblproperties" => {
                let table = self.table_name()?;
                let keys = (*self.peek() == Token::LParen).then(|| self.list(Self::string)).transpose()?;
                Show::Properties { table, key: keys.map(|keys| keys.concat()) }
            }
            _ => return Err(refusal),
        })
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        let is_announced = self.eat("like");
        match self.peek() {
            Token::EOF if !is_announced => Ok(None),
            Token::Word(_) => self.name().map(Some),
            _ => self.string().map(Some),
        }
    }

    pub(super) fn describe(&mut self) -> Result<Statement> {
        self.refuse_any(&["function"])?;
        if self.eat("database|schema") {
            self.eat("extended");
            return self.name().map(Statement::DescribeDatabase);
        }
        let (detailed, table, partition) = (self.eat("formatted|extended"), self.table_name()?, self.partition()?);
        let column = (*self.peek() != Token::EOF).then(|| self.name()).transpose()?;
        Ok(Statement::Describe { table, partition, column, detailed })
    }
}

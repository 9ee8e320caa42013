//! `INSERT`, with any `WITH` or `FROM` before it.

use pilaster_scan::Result;
use sqlparser::tokenizer::Token;

use super::Cursor;
use crate::query::parse_query;
use crate::syntax::{Insert, Statement, Target};
use crate::tokens::{is_word, nesting};

impl Cursor<'_> {
    /// How many tokens come before the next `INSERT` outside parentheses, or else the end.
    fn distance_to_insert(&self) -> usize {
        let mut depth = 0;
        let is_insert = |own: &sqlparser::tokenizer::TokenWithSpan| {
            depth += nesting(&own.token);
            depth == 0 && is_word(&own.token, "insert")
        };
        self.rest.iter().position(is_insert).unwrap_or(self.rest.len() - 1)
    }

    pub(super) fn query_or_insert(&mut self) -> Result<Statement> {
        let shared = &self.rest[..self.distance_to_insert()];
        if shared.len() == self.rest.len() - 1 {
            return Ok(Statement::Query(Box::new(self.query()?)));
        }
        if !self.sees("with|from|insert") {
            self.skip(shared.len());
            return Err(self.expected("a semicolon"));
        }
        let mut depth = 0;
        let has_from = shared.iter().any(|own| {
            depth += nesting(&own.token);
            depth == 0 && is_word(&own.token, "from")
        });
        self.skip(shared.len());
        let mut inserts = Vec::new();
        while self.sees("insert") {
            if !inserts.is_empty() && !has_from {
                return Err(self.expected("a semicolon"));
            }
            self.skip(1);
            let (target, length) = (self.target()?, self.distance_to_insert());
            inserts.push(Insert { target, query: parse_query(&[shared, &self.rest[..=length]].concat())? });
            self.skip(length);
        }
        Ok(Statement::Insert(inserts))
    }

    fn target(&mut self) -> Result<Target> {
        let overwrite = self.sees("overwrite");
        self.expect("into|overwrite")?;
        if overwrite && (self.eat("local directory") || self.eat("directory")) {
            return Ok(Target::Directory { path: self.string()?, storage: self.storage()? });
        }
        self.eat("table");
        let (name, partition, if_not_exists) = (self.table_name()?, self.partition()?, self.eat("if not exists"));
        let opens_query =
            |own: &Token| *own == Token::LParen || ["select", "with", "from"].iter().any(|word| is_word(own, word));
        let has_columns = *self.peek() == Token::LParen && !opens_query(&self.rest[1].token);
        let columns = if has_columns { self.list(Self::name)? } else { Vec::new() };
        Ok(Target::Table { name, partition, columns, overwrite, if_not_exists })
    }
}

//! `CREATE`, and the clauses that describe a table.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use pilaster_scan::hive_type::{parse_schema, quoted};
use pilaster_scan::{Error, Result, SortKey};
use sqlparser::tokenizer::Token;

use super::Cursor;
use crate::syntax::*;
use crate::tokens::nesting;

const DELIMITERS: [(&str, &str); 6] = [
    ("fields terminated by", "field.delim"),
    ("escaped by", "escape.delim"),
    ("collection items terminated by", "collection.delim"),
    ("map keys terminated by", "mapkey.delim"),
    ("lines terminated by", "line.delim"),
    ("null defined as", "serialization.null.format"),
];

impl Cursor<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        self.refuse_any(&[
            "function",
            "temporary function",
            "temporary macro",
            "index",
            "role",
            "materialized view",
            "transactional table",
        ])?;
        if self.eat("database|schema") {
            return Ok(Statement::CreateDatabase {
                if_not_exists: self.eat("if not exists"),
                name: self.name()?,
                comment: self.comment()?,
                location: self.after("location", Self::string)?,
                properties: self.properties_after("with dbproperties")?,
            });
        }
        let replace = self.eat("or replace view");
        if replace || self.eat("view") {
            let (if_not_exists, name) = (self.eat("if not exists"), self.table_name()?);
            return self.view(name, replace, if_not_exists);
        }
        let (temporary, external) = (self.eat("temporary"), self.eat("external"));
        self.expect("table")?;
        let (if_not_exists, name) = (self.eat("if not exists"), self.table_name()?);
        let like = self.after("like", Self::table_name)?;
        let columns =
            if like.is_none() && *self.peek() == Token::LParen { self.list(Self::column)? } else { Vec::new() };
        let comment = self.comment()?;
        let partitioned_by =
            self.after("partitioned by", |cursor| cursor.list(Self::partition_column))?.unwrap_or_default();
        let clustering = self.after("clustered by", Self::clustering)?;
        self.refuse_any(&["skewed by"])?;
        let (storage, location) = (self.storage()?, self.after("location", Self::string)?);
        let (properties, query) = (self.properties_after("tblproperties")?, self.after("as", Self::query)?);
        Ok(Statement::CreateTable(Box::new(CreateTable {
            name,
            temporary,
            external,
            if_not_exists,
            like,
            columns,
            comment,
            partitioned_by,
            clustering,
            storage,
            location,
            properties,
            query,
        })))
    }

    pub(super) fn view(&mut self, name: TableName, replace: bool, if_not_exists: bool) -> Result<Statement> {
        let column = |cursor: &mut Self| Ok((cursor.name()?, cursor.comment()?));
        let columns = if *self.peek() == Token::LParen { self.list(column)? } else { Vec::new() };
        let comment = self.comment()?;
        self.refuse_any(&["partitioned on"])?;
        let properties = self.properties_after("tblproperties")?;
        self.expect("as")?;
        let (text, query) = (self.remaining_text().to_owned(), self.query()?);
        Ok(Statement::CreateView(Box::new(CreateView {
            name,
            replace,
            if_not_exists,
            columns,
            comment,
            properties,
            query,
            text,
        })))
    }

    fn comment(&mut self) -> Result<Option<String>> {
        self.after("comment", Self::string)
    }

    fn partition_column(&mut self) -> Result<ColumnDefinition> {
        if self.rest.get(1).is_some_and(|next| matches!(next.token, Token::Comma | Token::RParen)) {
            return Ok(ColumnDefinition {
                field: Arc::new(Field::new(self.name()?, DataType::Null, true)),
                comment: None,
            });
        }
        self.column()
    }

    pub(super) fn column(&mut self) -> Result<ColumnDefinition> {
        self.refuse_any(&["primary key", "foreign key", "constraint"])?;
        let (name, at, spelled) = (self.name()?, self.at(), self.type_text()?);
        let wrong = |_| Error::invalid_argument(format!("`{spelled}` is not a type")).in_script(at);
        let field = parse_schema(&format!("c {spelled}")).map_err(wrong)?.field(0).clone().with_name(name);
        self.refuse_any(&["not null", "primary key", "unique", "default", "check", "references"])?;
        Ok(ColumnDefinition { field: Arc::new(field), comment: self.comment()? })
    }

    /// A type in lower case, without the comments of a struct's fields.
    fn type_text(&mut self) -> Result<String> {
        let (mut text, mut depth) = (self.name()?, 0);
        self.eat(if text == "double" { "precision" } else { "with local time zone" });
        while depth > 0 || matches!(self.peek(), Token::Lt | Token::LParen) {
            depth += match self.peek() {
                Token::EOF => return Err(self.expected("`>`")),
                Token::Lt => 1,
                Token::Gt => -1,
                Token::ShiftRight => -2,
                other => nesting(other),
            };
            match self.peek() {
                _ if self.sees("comment") && matches!(self.rest[1].token, Token::SingleQuotedString(_)) => self.skip(1),
                Token::Word(word) if word.quote_style.is_some() => text += &quoted(&word.value.to_lowercase()),
                other => text += &other.to_string().to_lowercase(),
            }
            self.skip(1);
        }
        Ok(text)
    }

    /// What follows `CLUSTERED BY`.
    pub(super) fn clustering(&mut self) -> Result<Clustering> {
        let columns = self.list(Self::name)?;
        let key = |cursor: &mut Self| {
            Ok(SortKey { column: cursor.name()?, descending: !cursor.eat("asc") && cursor.eat("desc") })
        };
        let sorted_by = self.after("sorted by", |cursor| cursor.list(key))?.unwrap_or_default();
        self.expect("into")?;
        let buckets = self.count()?;
        self.expect("buckets").map(|()| Clustering { columns, sorted_by, buckets })
    }

    pub(super) fn storage(&mut self) -> Result<Storage> {
        let mut storage = Storage::default();
        if self.eat("row format serde") {
            (storage.serde, storage.serde_properties) =
                (Some(self.string()?), self.properties_after("with serdeproperties")?);
        } else if self.eat("row format delimited") {
            for (phrase, key) in DELIMITERS {
                storage.serde_properties.extend(self.after(phrase, Self::string)?.map(|value| (key.to_owned(), value)));
            }
        }
        self.refuse_any(&["stored by"])?;
        storage.format = self.after("stored as", Self::file_format)?;
        Ok(storage)
    }

    pub(super) fn file_format(&mut self) -> Result<String> {
        let Some(input) = self.after("inputformat", Self::string)? else { return self.name() };
        self.expect("outputformat")?;
        self.string().map(|_| input)
    }
}

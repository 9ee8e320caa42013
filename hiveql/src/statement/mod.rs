//! Statements. Only the queries in them go through `sqlparser`.

mod alter;
mod create;
mod cursor;
mod insert;
mod show;
#[cfg(test)]
mod tests;

use pilaster_scan::{Error, Result};
use sqlparser::tokenizer::Token;

use self::cursor::Cursor;
use crate::query::parse_query;
use crate::script::is_setting;
use crate::syntax::{Load, Position, Query, Statement};
use crate::tokens::{DoubledQuote, tokenize};

/// How Hive's other statements start.
const REFUSED: [&str; 19] = [
    "update",
    "delete jar",
    "delete",
    "merge",
    "add jar",
    "add file",
    "add archive",
    "list",
    "dfs",
    "grant",
    "revoke",
    "import",
    "export",
    "lock",
    "unlock",
    "start transaction",
    "commit",
    "rollback",
    "reload",
];

/// Parses one statement, which lies at `start` of its script and has its variables put in.
pub fn parse_statement(text: &str, start: Position) -> Result<Statement> {
    parse(text, start).map_err(|error| error.in_script(start))
}

fn parse(text: &str, start: Position) -> Result<Statement> {
    // These take the rest as it stands, which need not be made of tokens.
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    if is_setting(text) {
        let rest = &rest.lines().filter(|line| !line.trim_start().starts_with("--")).collect::<Vec<_>>().join("\n")[..];
        let (key, value) = rest.split_once('=').map_or((rest, None), |(key, value)| (key, Some(value)));
        return Ok(Statement::Set {
            key: key.trim().to_owned(),
            value: value.map(|own| own.trim().replace("\\;", ";")),
        });
    }
    if first.eq_ignore_ascii_case("source") {
        return Ok(Statement::Source(rest.trim().to_owned()));
    }
    if text.starts_with('!') {
        return Err(Error::unsupported("shell commands are not supported"));
    }
    let tokens = tokenize(text, start, DoubledQuote::IsNothing)?;
    if let Some(unset) =
        tokens.windows(2).find(|pair| pair[0].token.to_string() == "$" && pair[1].token == Token::LBrace)
    {
        let cursor = Cursor { rest: unset, text, start };
        let variable = cursor.remaining_text().split_inclusive('}').next().unwrap_or_default();
        return Err(Error::invalid_argument(format!("the variable {variable} is not set"))
            .with_help("give it with --hivevar or SET")
            .in_script(cursor.at()));
    }
    let mut cursor = Cursor { rest: &tokens, text, start };
    let statement = cursor.statement()?;
    if *cursor.peek() == Token::EOF { Ok(statement) } else { Err(cursor.expected("the end of the statement")) }
}

impl Cursor<'_> {
    fn statement(&mut self) -> Result<Statement> {
        self.refuse_any(&REFUSED)?;
        if self.sees("select|with|from|insert|values") || *self.peek() == Token::LParen {
            return self.query_or_insert();
        }
        let wrong = self.expected("a statement");
        match self.name().map_err(|_| wrong.clone())?.as_str() {
            "create" => self.create(),
            "alter" => self.alter(),
            "drop" => self.drop(),
            "show" => self.show().map(Statement::Show),
            "describe" | "desc" => self.describe(),
            "load" => self.load(),
            "use" => self.name().map(Statement::Use),
            "reset" => Ok(Statement::Reset),
            "quit" | "exit" => Ok(Statement::Quit),
            "explain" => {
                self.refuse_any(&["dependency", "authorization", "vectorization", "ast", "cbo", "locks", "formatted"])?;
                self.eat("extended");
                let analyze = self.eat("analyze");
                if self.sees("explain") {
                    return Err(self.expected("a query"));
                }
                Ok(Statement::Explain { analyze, statement: Box::new(self.statement()?) })
            }
            "truncate" => {
                self.eat("table");
                Ok(Statement::Truncate { table: self.table_name()?, partition: self.partition()? })
            }
            "msck" => {
                self.expect("repair table")?;
                let table = self.table_name()?;
                let only_drops = self.eat("drop partitions");
                let drops = only_drops || !self.eat("add partitions") && self.eat("sync partitions");
                Ok(Statement::Repair { table, adds: !only_drops, drops })
            }
            "analyze" => {
                self.expect("table")?;
                let table = self.table_name()?;
                self.partition()?;
                self.expect("compute statistics")?;
                if !self.eat("noscan") && self.eat("for columns") && *self.peek() != Token::EOF {
                    self.separated(Self::name)?;
                }
                Ok(Statement::Analyze(table))
            }
            _ => Err(wrong),
        }
    }

    /// The rest of the statement.
    fn query(&mut self) -> Result<Query> {
        let tokens = self.rest;
        self.skip(usize::MAX);
        parse_query(tokens)
    }

    fn drop(&mut self) -> Result<Statement> {
        self.refuse_any(&["function", "temporary function", "temporary macro", "index", "role", "materialized view"])?;
        if self.eat("database|schema") {
            let (if_exists, name) = (self.eat("if exists"), self.name()?);
            return Ok(Statement::DropDatabase { name, if_exists, cascade: self.cascade() });
        }
        let is_view = self.eat("view");
        if !is_view {
            self.expect("table")?;
        }
        let (if_exists, name) = (self.eat("if exists"), self.table_name()?);
        self.eat("purge");
        Ok(Statement::Drop { name, is_view, if_exists })
    }

    fn load(&mut self) -> Result<Statement> {
        self.expect("data")?;
        let local = self.eat("local");
        self.expect("inpath")?;
        let (path, overwrite) = (self.string()?, self.eat("overwrite"));
        self.expect("into table")?;
        Ok(Statement::Load(Load { local, path, overwrite, table: self.table_name()?, partition: self.partition()? }))
    }
}

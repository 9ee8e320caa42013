//! Reads the small parts that statements are made of.

use pilaster_scan::{Error, Result};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::syntax::{PartitionSpec, Position, Properties, TableName};
use crate::tokens::{is_word, position};

pub(super) struct Cursor<'a> {
    /// The last token is the end, and is never passed.
    pub rest: &'a [TokenWithSpan],
    pub text: &'a str,
    /// Where `text` starts.
    pub start: Position,
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> &'a Token {
        &self.rest[0].token
    }

    pub fn at(&self) -> Position {
        position(self.rest[0].span.start)
    }

    pub fn skip(&mut self, count: usize) {
        self.rest = &self.rest[count.min(self.rest.len() - 1)..];
    }

    /// The statement's text from here on.
    pub fn remaining_text(&self) -> &'a str {
        let (line, column) = self.at();
        let lines: usize = self.text.split_inclusive('\n').take((line - self.start.0) as usize).map(str::len).sum();
        let before = column - if line == self.start.0 { self.start.1 } else { 1 };
        self.text[lines..].char_indices().nth(before as usize).map_or("", |(offset, _)| &self.text[lines + offset..])
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = if *self.peek() == Token::EOF { "the end".to_owned() } else { self.peek().to_string() };
        Error::invalid_argument(format!("expected {what}, but found {found}")).in_script(self.at())
    }

    pub fn refuse(&self, what: &str) -> Error {
        Error::unsupported(format!("{} is not supported", what.to_uppercase())).in_script(self.at())
    }

    /// Fails if one of `phrases` comes next.
    pub fn refuse_any(&self, phrases: &[&str]) -> Result<()> {
        phrases.iter().find(|phrase| self.sees(phrase)).map_or(Ok(()), |phrase| Err(self.refuse(phrase)))
    }

    /// True if the words of `phrase` come next. `a|b` is either word.
    pub fn sees(&self, phrase: &str) -> bool {
        let is_at = |(ahead, words): (usize, &str)| {
            self.rest.get(ahead).is_some_and(|own| words.split('|').any(|word| is_word(&own.token, word)))
        };
        phrase.split(' ').enumerate().all(is_at)
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        let is_there = self.sees(phrase);
        self.skip(if is_there { phrase.split(' ').count() } else { 0 });
        is_there
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.expected(&phrase.to_uppercase().replace('|', " or "))) }
    }

    pub fn eat_token(&mut self, token: &Token) -> bool {
        let is_there = self.peek() == token;
        self.skip(usize::from(is_there));
        is_there
    }

    pub fn expect_token(&mut self, token: &Token) -> Result<()> {
        if self.eat_token(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// `part`, if `phrase` comes first.
    pub fn after<T>(&mut self, phrase: &str, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(phrase).then(|| part(self)).transpose()
    }

    fn take<T>(&mut self, what: &str, read: impl FnOnce(&Token) -> Option<T>) -> Result<T> {
        let value = read(self.peek()).ok_or_else(|| self.expected(what))?;
        self.skip(1);
        Ok(value)
    }

    pub fn name(&mut self) -> Result<String> {
        self.take("a name", |token| if let Token::Word(word) = token { Some(word.value.to_lowercase()) } else { None })
    }

    pub fn string(&mut self) -> Result<String> {
        self.take(
            "a string",
            |token| if let Token::SingleQuotedString(text) = token { Some(text.clone()) } else { None },
        )
    }

    pub fn count(&mut self) -> Result<u32> {
        self.take("a count", |token| token.to_string().parse().ok())
    }

    pub fn table_name(&mut self) -> Result<TableName> {
        let at = self.at();
        let first = self.name()?;
        TableName::of(&if self.eat_token(&Token::Period) { format!("{first}.{}", self.name()?) } else { first }, at)
    }

    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items between parentheses.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_token(&Token::LParen)?;
        let items = self.separated(item)?;
        if self.eat_token(&Token::RParen) { Ok(items) } else { Err(self.expected("`,` or `)`")) }
    }

    pub fn properties(&mut self) -> Result<Properties> {
        self.list(|cursor| Ok((cursor.string()?, cursor.expect_token(&Token::Eq).and_then(|()| cursor.string())?)))
    }

    pub fn properties_after(&mut self, phrase: &str) -> Result<Properties> {
        Ok(self.after(phrase, Self::properties)?.unwrap_or_default())
    }

    /// A constant as the name of a folder spells it.
    pub fn partition_value(&mut self) -> Result<String> {
        self.eat("date|timestamp");
        let sign = if self.eat_token(&Token::Minus) { "-" } else { "" };
        self.take("a constant", |token| match token {
            Token::SingleQuotedString(text) if sign.is_empty() => Some(text.clone()),
            Token::Number(digits, _) => {
                Some(format!("{sign}{}", digits.trim_end_matches(|c: char| c.is_ascii_uppercase())))
            }
            token => ["true", "false"].into_iter().find(|word| is_word(token, word)).map(str::to_owned),
        })
    }

    /// Empty if there is no `PARTITION` here.
    pub fn partition(&mut self) -> Result<PartitionSpec> {
        let pair = |cursor: &mut Self| {
            let key = cursor.name()?;
            let has_value = cursor.eat_token(&Token::Eq) || cursor.eat_token(&Token::DoubleEq);
            Ok((key, has_value.then(|| cursor.partition_value()).transpose()?))
        };
        Ok(self.after("partition", |cursor| cursor.list(pair))?.unwrap_or_default())
    }
}
